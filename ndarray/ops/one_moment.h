/* The steps of a composed op have to see its inputs as they were at one moment. */
#ifndef TARRY_OPS_ONE_MOMENT_H
#define TARRY_OPS_ONE_MOMENT_H

#include "ndarray/core/call.h"
#include "ndarray/ops/scope.h"

/* Composes a call with TARRY__READS_IN_TURN. If another
 * thread writes an input meanwhile, it starts again from clones. Cloning at once would end
 * pipelines and cost copies. `clone` is that op. */
tarry_error *tarry__compose_from_one_moment(tarry_scope *scope, const tarry__call *call,
                                            size_t result_count,
                                            tarry_array *(*clone)(tarry_scope *, tarry_array *));

#endif
