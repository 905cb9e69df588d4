/* A short way for the commonest small op: an elementwise one on dense arrays of one shape and
 * dtype, whose time would otherwise go almost all to checking and planning. */
#ifndef TARRY_PLAN_QUICK_H
#define TARRY_PLAN_QUICK_H

#include "ndarray/core/array.h"
#include "ndarray/ops/table.h"

/* For an elementwise op on an open engine, with no attributes given. Runs it here and now and gives
 * its new result, or gives NULL with nothing done, and then the usual way finds out why. */
tarry_array *tarry__run_quickly(tarry_engine *engine, const tarry__op_row *row,
                                tarry_array *const *inputs, size_t count);

#endif
