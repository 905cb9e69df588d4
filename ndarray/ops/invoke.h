/* The one way in for every op. A call is checked (check.h), offered to recorders, and performed: as
 * a view, as other ops, or by launching it (plan/launch.h, or for the commonest plan/small_map.h).
 */
#ifndef TARRY_OPS_INVOKE_H
#define TARRY_OPS_INVOKE_H

#include "ndarray/ops/scope.h"
#include "ndarray/ops/table.h"

/* Offers a checked call to the next recorder, or with none left performs it. The scope owns the
 * results, or has the error. */
bool tarry__dispatch(tarry_scope *scope, tarry__call *call);

/* The same without offering it to recorders, which still get the ops inside a composed one. */
bool tarry__perform(tarry_scope *scope, tarry__call *call);

/* A dense copy that no recorder sees, of an array whose engine is open. */
tarry_error *tarry__array_copy_new(tarry_array *array, tarry_array **out);

#endif
