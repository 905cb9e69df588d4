/* Checking and copying a row that a user wrote for the op table. */
#ifndef TARRY_OPS_DEFINITION_H
#define TARRY_OPS_DEFINITION_H

#include <tarry/op.h>

/* `copy` owns all that it points to, and has its flags worked out. */
tarry_error *tarry__row_copy(tarry_op *copy, const tarry_op *given);
void tarry__row_free(tarry_op *copy);

#endif
