/* A node's gradient, and the parts of it that operands stand for.
 *
 * The gradient of a whole chunk is passed on and added to without changing any array, which lets
 * fusion and donation do their work. A part is added to or cleared in place, at a cost that is that
 * of the part.
 *
 * So that its sums neither stall nor overflow, the gradient of 16-bit floats is kept and passed on
 * in float32, and a sum of many terms goes on in float64. The same holds for complex parts.
 * Widening a table costs more than all of a few lookups in it. So small terms that would call for
 * that are put aside in batches, which are summed in float64 and then count as one term. A GPU
 * has none, since summing one takes many small ops.
 *
 * These call ops in a scope that the node's tape does not record, and leave any error there. */
#ifndef TARRY_AUTOGRAD_CORE_GRADIENT_H
#define TARRY_AUTOGRAD_CORE_GRADIENT_H

#include "autograd/core/rows.h"

/* Adds to the operand's part, after moving, casting, and summing or broadcasting to its shape.
 * `is_own` promises that nothing else will use the array. */
void tarry__gradient_add(tarry_scope *scope, const tarry__tape_operand *operand,
                         tarry_array *gradient, bool is_own);

/* The same for some rows of a view of the operand's chunk. Only the rows' table says which view. */
void tarry__gradient_add_rows(tarry_scope *scope, const tarry__tape_operand *operand,
                              tarry__rows rows);

/* The node's whole gradient in the node's dtype, or NULL for zeros. It stays as it is through later
 * additions. */
tarry_array *tarry__gradient_share(tarry_scope *scope, tarry__tape_node *node);

/* The operand's part of the gradient as it stands, in any precision, or NULL for zeros. It is
 * good until the next addition. */
tarry_array *tarry__gradient_peek(tarry_scope *scope, const tarry__tape_operand *operand);

/* For an operand that was written: gives its part's gradient in its compute dtype, and
 * leaves zeros there, since the value before the write had no effect. NULL stands for zeros.
 * `*is_own` tells that the caller may change the array. */
tarry_array *tarry__gradient_take(tarry_scope *scope, const tarry__tape_operand *operand,
                                  bool *is_own);

/* Sums over the axes that `shape` lacks or has only one place on, and broadcasts along the others.
 */
tarry_array *tarry__gradient_fit(tarry_scope *scope, tarry_array *gradient, const int64_t *shape,
                                 size_t ndim);

/* Retains the gradient, which may be NULL, in place of the node's. NULL also drops its batches. */
void tarry__gradient_set(tarry__tape_node *node, tarry_array *gradient, bool is_own);

#endif
