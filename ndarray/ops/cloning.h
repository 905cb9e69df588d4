/* Clones of arrays, on top of plan/clone.h. */
#ifndef TARRY_OPS_CLONING_H
#define TARRY_OPS_CLONING_H

#include "ndarray/core/array.h"

/* As tarry_array_clone, for an array that has been checked, but no recorder sees it. */
tarry_error *tarry__array_clone(tarry_array *array, tarry_array **out);

/* Clones the array's whole chunk, however small the view, and gives some array on the clone.
 * Whoever makes views of that chunk gives each the writability of its original, and drops that
 * array. */
tarry_error *tarry__array_clone_chunk(tarry_array *array, tarry_array **out);

#endif
