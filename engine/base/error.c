/* Errors. Each is one allocation that holds its message. */
#include "engine/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static tarry_error out_of_memory = {.code = TARRY_ERR_NO_MEMORY, .message = "out of memory"};

tarry_error *tarry__no_memory(void) {
    return &out_of_memory;
}

/* Gives NULL when out of memory. A `cause` adds its message, and is consumed only on success. */
static tarry_error *format_error(tarry_code code, tarry_error *cause, const char *format,
                                 va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0)
        return NULL;

    size_t tail_size = cause ? strlen(": ") + strlen(cause->message) + 1 : 1;
    tarry_error *error = malloc(sizeof *error + (size_t)length + tail_size);
    if (!error)
        return NULL;
    char *message = (char *)(error + 1);
    *error = (tarry_error){.references = 1, .code = code, .message = message, .cause = cause};
    (void)vsnprintf(message, (size_t)length + 1, format, arguments);
    if (cause) {
        (void)snprintf(message + length, tail_size, ": %s", cause->message);
        error->subject = cause->subject;
        error->number = cause->number;
        error->is_recoverable = cause->is_recoverable;
    }
    return error;
}

tarry_error *tarry__errorf(tarry_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tarry_error *error = format_error(code, NULL, format, arguments);
    va_end(arguments);
    return error ? error : &out_of_memory;
}

tarry_error *tarry__error_wrap(tarry_error *cause, const char *context, ...) {
    va_list arguments;
    va_start(arguments, context);
    tarry_error *error = format_error(cause->code, cause, context, arguments);
    va_end(arguments);
    return error ? error : cause;
}

tarry_error *tarry__error_advise(tarry_error *failure) {
    if (failure->is_recoverable)
        return failure;
    tarry_error *error = tarry__errorf(
        failure->code,
        "%s; arrays whose writes never ran keep their last good value, which tarry.recover(tree) "
        "gives back (tarry_array_recover in C)",
        failure->message);
    if (error == &out_of_memory)
        return failure;
    error->sequence = failure->sequence;
    error->subject = failure->subject;
    error->number = failure->number;
    error->is_recoverable = true;
    error->cause = failure;
    return error;
}

tarry_error *tarry__about(tarry_subject subject, tarry_error *error) {
    if (error != &out_of_memory)
        error->subject = subject;
    return error;
}

tarry_error *tarry__system_error(const char *action, int number) {
    char text[128];
    tarry_error *error =
        tarry__errorf(TARRY_ERR_IO, "cannot %s: %s", action, strerror_r(number, text, sizeof text));
    if (error != &out_of_memory)
        error->number = number;
    return error;
}

tarry_error *tarry_error_create(tarry_code code, const char *message) {
    /* An error that claimed success would be mistaken for NULL by whoever asks for its code. */
    return tarry__errorf(code == TARRY_OK ? TARRY_ERR_TASK : code, "%s", message ? message : "");
}

tarry_error *tarry_error_create_with_payload(tarry_code code, const char *message, void *payload,
                                             void (*destroy)(void *payload)) {
    tarry_error *error = tarry_error_create(code, message);
    if (error != &out_of_memory) {
        error->payload = payload;
        error->destroy = destroy;
    } else if (destroy) {
        destroy(payload);
    }
    return error;
}

tarry_code tarry_error_code(const tarry_error *error) {
    return error ? error->code : TARRY_OK;
}

tarry_subject tarry_error_subject(const tarry_error *error) {
    return error ? error->subject : TARRY_ABOUT_OTHER;
}

int tarry_error_errno(const tarry_error *error) {
    return error ? error->number : 0;
}

bool tarry_error_is_recoverable(const tarry_error *error) {
    return error && error->is_recoverable;
}

const char *tarry_error_message(const tarry_error *error) {
    return error ? error->message : "";
}

void *tarry_error_payload(const tarry_error *error, void (*destroy)(void *payload)) {
    for (; error; error = error->cause) {
        if (error->payload && error->destroy == destroy)
            return error->payload;
    }
    return NULL;
}

tarry_error *tarry_error_retain(tarry_error *error) {
    if (error && error != &out_of_memory)
        atomic_fetch_add_explicit(&error->references, 1, memory_order_relaxed);
    return error;
}

void tarry_error_release(tarry_error *error) {
    while (error && error != &out_of_memory &&
           atomic_fetch_sub_explicit(&error->references, 1, memory_order_acq_rel) == 1) {
        tarry_error *cause = error->cause;
        if (error->destroy)
            error->destroy(error->payload);
        free(error);
        error = cause;
    }
}
