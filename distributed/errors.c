/* The errors of libtarry-mpi. */
#include "distributed/errors.h"

#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>

tarry_error *tarry__comm_error(tarry_code code, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return tarry_error_create(code, message);
}

tarry_error *tarry__mpi_error(int status) {
    if (status == MPI_SUCCESS)
        return NULL;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(status, text, &length);
    return tarry__comm_error(TARRY_ERR_IO, "MPI failed: %s", text);
}

tarry_error *tarry__comm_wrap(tarry_error *error, const char *function) {
    tarry_error *wrapped = error ? tarry__comm_error(tarry_error_code(error), "%s: %s", function,
                                                     tarry_error_message(error))
                                 : NULL;
    tarry_error_release(error);
    return wrapped;
}

tarry_error *tarry__first_error(tarry_error *error, tarry_error *later) {
    if (error)
        tarry_error_release(later);
    return error ? error : later;
}

tarry_error *tarry__scope_refusal(tarry_scope *scope) {
    return tarry_scope_error(scope) ? tarry_scope_reset(scope) : NULL;
}
