/* Writing the host's bytes into an array without waiting for the work queued on it. */
#ifndef TARRY_CORE_WRITE_H
#define TARRY_CORE_WRITE_H

#include "ndarray/core/array.h"

/* Writes all of a new, dense array that nobody else has seen, without a task if there is memory. */
tarry_error *tarry__array_initialise(tarry_array *array, const void *bytes);

#endif
