/* Finding the true elements of a mask whose count is known. */
#ifndef TARRY_OPS_INDEX_MASK_H
#define TARRY_OPS_INDEX_MASK_H

#include <tarry/scope.h>

/* As `nonzero` of a mask of bools, with no wait, for a caller who knows its count of true elements.
 */
tarry_array *tarry__true_coordinates(tarry_scope *scope, tarry_array *mask, int64_t count);

#endif
