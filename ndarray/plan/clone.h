/* Copy-on-write clones. */
#ifndef TARRY_PLAN_CLONE_H
#define TARRY_PLAN_CLONE_H

#include "ndarray/core/array.h"

/* Gives an array of the same layout, on a new chunk that shares the buffer of this one's. */
tarry_error *tarry__array_share(tarry_array *array, tarry_array **out);

#endif
