/* Launching an op that has been checked: as a task, or inside the call if it is small and ready. */
#ifndef TARRY_PLAN_LAUNCH_H
#define TARRY_PLAN_LAUNCH_H

#include "ndarray/core/array.h"
#include "ndarray/ops/table.h"

/* Up to here an op costs about as much as handing it to a worker. */
#define TARRY__INLINE_ELEMENTS 2048

/* How to launch. */
enum {
    TARRY__LAUNCH_INTO = 1 << 0, /* the output is the caller's destination, not a new array */
    /* The caller is about to read the result. So a tiny op that is ready runs in the call, even on
     * an engine that queues everything else. */
    TARRY__LAUNCH_EAGER = 1 << 1,
    TARRY__LAUNCH_STEP =
        1 << 2, /* of a composed op, whose destinations have no value of their own */
};

/* Whether the output gets its first value, or a part of it; see tarry__dep. */
static inline bool tarry__launch_is_first(unsigned how) {
    return !(how & TARRY__LAUNCH_INTO) || how & TARRY__LAUNCH_STEP;
}

/* `arrays` holds the inputs, then the outputs. `views` has room for as many, and describes the
 * inputs. Both it and `attrs` may be changed. `result_dtype` is what the first output was inferred
 * to be. */
tarry_error *tarry__launch(tarry_engine *engine, const tarry__op_row *row,
                           tarry_array *const *arrays, tarry__view *views, size_t input_count,
                           tarry_value *attrs, tarry_dtype result_dtype, unsigned how);

#endif
