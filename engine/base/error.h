/* Making errors inside the library. None of these functions returns NULL for lack of memory. */
#ifndef TARRY_ENGINE_BASE_ERROR_H
#define TARRY_ENGINE_BASE_ERROR_H

#include <stdatomic.h>
#include <tarry/error.h>

struct tarry_error {
    atomic_size_t references; /* 0 in the static out-of-memory error */
    tarry_code code;
    atomic_uint listing; /* where the engine's failure list has put it; see failures.c */
    uint64_t sequence;   /* of the task whose failure it is, or 0 */
    tarry_subject subject;
    int number; /* an errno */
    bool is_recoverable;
    const char *message;
    tarry_error *cause; /* owned */
    void *payload;
    void (*destroy)(void *payload);
};

#define TARRY__PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define TARRY__MAKES_ERROR __attribute__((returns_nonnull, cold))

TARRY__MAKES_ERROR TARRY__PRINTF(2) tarry_error *tarry__errorf(tarry_code code, const char *format,
                                                               ...);

#define tarry__invalid(...) tarry__errorf(TARRY_ERR_INVALID, __VA_ARGS__)
#define tarry__malformed(...) tarry__errorf(TARRY_ERR_FORMAT, __VA_ARGS__)

/* Sets the subject of an error that has just been made, and gives it back. */
TARRY__MAKES_ERROR tarry_error *tarry__about(tarry_subject subject, tarry_error *error);

/* A TARRY_ERR_IO for an errno: "cannot action: its text". */
TARRY__MAKES_ERROR tarry_error *tarry__system_error(const char *action, int number);

/* "function: argument is NULL". */
#define tarry__null_argument(argument) tarry__invalid("%s: %s is NULL", __func__, argument)

/* Consumes `cause`, and gives "context: its message" with the same code and payload. */
TARRY__MAKES_ERROR TARRY__PRINTF(2) tarry_error *tarry__error_wrap(tarry_error *cause,
                                                                   const char *context, ...);

/* Consumes a failure, and gives it with the advice to recover at the end of its message. */
TARRY__MAKES_ERROR tarry_error *tarry__error_advise(tarry_error *failure);

/* The failure without that advice. */
static inline tarry_error *tarry__error_unadvised(tarry_error *error) {
    return error->is_recoverable && !error->cause->is_recoverable ? error->cause : error;
}

/* The static error for a failed malloc. */
TARRY__MAKES_ERROR tarry_error *tarry__no_memory(void);

#endif
