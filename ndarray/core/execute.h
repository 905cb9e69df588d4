/* Running an op on memory, so that the result is that of reading all inputs first. */
#ifndef TARRY_CORE_EXECUTE_H
#define TARRY_CORE_EXECUTE_H

#include "ndarray/ops/op.h"

/* `views` holds the call's inputs, then its outputs. The first output may
 * be a caller's destination, with any strides, another dtype than `result_dtype`, and overlap. */
tarry_error *tarry__execute(tarry__call *call, const tarry__view *views, size_t output_count,
                            tarry_dtype result_dtype);

#endif
