/* The one way in for every op: check the call, make the results, and launch it. */
#ifndef TARRY_OPS_INVOKE_H
#define TARRY_OPS_INVOKE_H

#include "ndarray/core/array.h"
#include "ndarray/ops/table.h"

/* For an op that is not composed, on an open engine and with no scope. With a destination `to`
 * there are no results; without, `results` receives new references. */
tarry_error *tarry__invoke(tarry_engine *engine, const tarry__op_row *row, tarry_array *to,
                           tarry_array *const *inputs, size_t input_count, const tarry_value *attrs,
                           size_t attr_count, tarry_array **results);

#endif
