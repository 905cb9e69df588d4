/* What the rules of the linalg_ ops share. A function that takes a scope accepts NULL arrays after
 * an error. */
#ifndef TARRY_AUTOGRAD_RULES_MATRIX_STEPS_H
#define TARRY_AUTOGRAD_RULES_MATRIX_STEPS_H

#include "autograd/core/backward_step.h"
#include "ndarray/ops/linalg/matrices.h"

/* a^H b */
tarry_array *tarry__adjoint_times(tarry_scope *scope, tarry_array *a, tarry_array *b);

/* a b^H */
tarry_array *tarry__times_adjoint(tarry_scope *scope, tarry_array *a, tarry_array *b);

/* left diag(values) right */
tarry_array *tarry__recompose(tarry_scope *scope, tarry_array *left, tarry_array *values,
                              tarry_array *right);

/* (x + sign x^H) / 2 */
tarry_array *tarry__mirrored(tarry_scope *scope, tarry_array *x, int sign);

/* A square matrix of bools, as wide as `like`, that is true on its diagonal. */
tarry_array *tarry__diagonal_mask(tarry_scope *scope, const tarry_array *like);

tarry_array *tarry__diagonal_of(tarry_scope *scope, tarry_array *x);
tarry_array *tarry__diagonal_matrix(tarry_scope *scope, tarry_array *values);

/* Each number of a batch as a matrix. */
tarry_array *tarry__as_matrix(tarry_scope *scope, tarry_array *x);

/* x where the mask is false, and the number elsewhere. */
tarry_array *tarry__filled(tarry_scope *scope, tarry_array *x, tarry_array *mask, double number);

/* Turns the seed of orthonormal columns into one for the first `count` of them. The others merely
 * complete the basis, and can turn freely unless there is one real one. A seed for those makes the
 * result infinite or NaN, and so are their tangents. */
tarry_array *tarry__leading_seed(tarry_scope *scope, tarry_array *columns, tarry_array *seed,
                                 int64_t count);

#endif
