/* Making errors. This library has only the public functions of libtarry. */
#ifndef TARRY_DISTRIBUTED_ERRORS_H
#define TARRY_DISTRIBUTED_ERRORS_H

#include <tarry/scope.h>

__attribute__((format(printf, 2, 3), returns_nonnull)) tarry_error *
tarry__comm_error(tarry_code code, const char *format, ...);

/* NULL for MPI_SUCCESS. */
tarry_error *tarry__mpi_error(int status);

/* Takes an error, which may be NULL, and puts the function's name in front. */
tarry_error *tarry__comm_wrap(tarry_error *error, const char *function);

/* Takes two errors, either of which may be NULL, and gives the first that there is. */
tarry_error *tarry__first_error(tarry_error *error, tarry_error *later);

/* If the scope has an error, resets it and gives that. */
tarry_error *tarry__scope_refusal(tarry_scope *scope);

#endif
