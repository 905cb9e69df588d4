/* Errors: immutable, reference-counted, and free to cross threads. */
#ifndef TARRY_ERROR_H
#define TARRY_ERROR_H

#include <tarry/base.h>

typedef struct tarry_error tarry_error;

typedef enum {
    TARRY_OK = 0,
    TARRY_ERR_INVALID,     /* a bad argument, shape, dtype or index */
    TARRY_ERR_NO_MEMORY,   /* the system's memory or the engine's limit ran out */
    TARRY_ERR_TIMEOUT,     /* a wait ended first; the work goes on */
    TARRY_ERR_DEADLOCK,    /* a task tried to wait */
    TARRY_ERR_CANCELLED,   /* the task was cancelled before it ended */
    TARRY_ERR_TASK,        /* for failures of your own tasks */
    TARRY_ERR_IO,          /* the system refused a file or another resource */
    TARRY_ERR_FORMAT,      /* a file is truncated or inconsistent */
    TARRY_ERR_LIMIT,       /* input is past a stated limit */
    TARRY_ERR_UNSUPPORTED, /* valid input that Tarry cannot handle */
    TARRY_ERR_FORKED,      /* the handle was inherited across a fork */
    TARRY_ERR_CLOSED       /* the engine was closed, or the process is exiting */
} tarry_code;

/* What an error is about, for languages whose exceptions tell these apart. */
typedef enum {
    TARRY_ABOUT_OTHER = 0,
    TARRY_ABOUT_DTYPE,  /* a dtype that the call does not take */
    TARRY_ABOUT_INDEX,  /* an index that does not fit its array */
    TARRY_ABOUT_AXIS,   /* an axis that is out of range */
    TARRY_ABOUT_NUMBER, /* a number that does not fit its dtype */
    TARRY_ABOUT_MATRIX  /* a matrix that the op cannot take, such as a singular one */
} tarry_subject;

/* Makes an error with a copy of `message`. Never NULL: out of memory, it gives a static error. */
TARRY_API tarry_error *tarry_error_create(tarry_code code, const char *message);

/* The same, for an error that carries a host's exception. It owns `payload`: `destroy`, if given,
 * runs once, on the thread that lets go of the error last, or at once if memory has run out. */
TARRY_API tarry_error *tarry_error_create_with_payload(tarry_code code, const char *message,
                                                       void *payload,
                                                       void (*destroy)(void *payload));

/* TARRY_OK for NULL. */
TARRY_API tarry_code tarry_error_code(const tarry_error *error);

TARRY_API tarry_subject tarry_error_subject(const tarry_error *error);

/* The system's errno behind a TARRY_ERR_IO, or 0. */
TARRY_API int tarry_error_errno(const tarry_error *error);

/* Whether the failure kept a write from running on an array that had a value, which
 * tarry_array_recover then gives back. The message says so too. */
TARRY_API bool tarry_error_is_recoverable(const tarry_error *error);

/* The text lives as long as the error. It is empty for NULL. */
TARRY_API const char *tarry_error_message(const tarry_error *error);

/* The borrowed payload of the error, or of the task's error that caused it. `destroy` tells whose
 * payload it is: the result is NULL unless the error was made with that function. */
TARRY_API void *tarry_error_payload(const tarry_error *error, void (*destroy)(void *payload));

TARRY_API tarry_error *tarry_error_retain(tarry_error *error);
TARRY_API void tarry_error_release(tarry_error *error);

#endif
