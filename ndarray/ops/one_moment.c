/* Watches the versions of a call's inputs, and clones them if those have changed. */
#include "ndarray/ops/one_moment.h"

#include <stdlib.h>

#include "ndarray/ops/check.h"

typedef tarry_array *cloner(tarry_scope *scope, tarry_array *array);

typedef struct {
    uint64_t version;
    bool is_first; /* of the inputs on its variable */
} watch;

static uint64_t count_writes(const tarry__call *call) {
    uint64_t writes = 0;
    for (size_t i = 0; i < call->input_count; i++)
        writes += tarry_array_version(call->arrays[i]);
    return writes;
}

static tarry_array *view_on(tarry_scope *scope, tarry__chunk *chunk, const tarry__layout *layout) {
    tarry_array *made = NULL;
    return !scope->error && tarry__scope_check(scope, tarry__scope_reserve(scope, 1)) &&
                   tarry__scope_check(
                       scope, tarry__array_on_chunk(chunk, layout,
                                                    tarry__writability_on(chunk, layout), &made))
               ? tarry__scope_own(scope, made)
               : NULL;
}

static tarry_array *clone_chunk(tarry_scope *scope, const tarry_array *array, cloner *clone) {
    const int64_t size = (int64_t)(array->chunk->variable.bytes / tarry__dtype_size(array->dtype));
    const tarry__layout whole = {.dtype = array->dtype, .ndim = 1, .shape = {size}, .strides = {1}};
    return clone(scope, view_on(scope, array->chunk, &whole));
}

/* The order of a sum follows the strides, so each input keeps its own, on a clone of its chunk. A
 * tile must not wait for the others, and is copied. Tells whether the clones are of one moment, as
 * they are if at most one of them was written meanwhile. */
static bool clone_inputs(tarry_scope *scope, const tarry__call *call, cloner *clone,
                         tarry_array **clones, watch *watches) {
    for (size_t i = 0; i < call->input_count; i++)
        watches[i].version = tarry_array_version(call->arrays[i]);
    for (size_t i = 0; i < call->input_count && !scope->error; i++) {
        tarry_array *input = call->arrays[i];
        watches[i].is_first = input;
        if (!input || tarry__array_is_on_tile(input) || tarry__array_is_number(input)) {
            clones[i] = input ? clone(scope, input) : NULL;
            continue;
        }
        size_t first = 0;
        while (!call->arrays[first] || call->arrays[first]->variable != input->variable ||
               tarry__array_is_number(call->arrays[first]))
            first++;
        watches[i].is_first = first == i;
        const tarry_array *base =
            watches[i].is_first ? clone_chunk(scope, input, clone) : clones[first];
        tarry__layout layout;
        tarry__array_layout(input, &layout);
        layout.offset = input->offset;
        clones[i] = base ? view_on(scope, base->chunk, &layout) : NULL;
    }
    size_t written = 0;
    for (size_t i = 0; i < call->input_count && !scope->error; i++)
        written +=
            watches[i].is_first && watches[i].version != tarry_array_version(call->arrays[i]);
    return written <= 1;
}

static tarry_error *compose_from_clones(tarry_scope *scope, const tarry__call *call, size_t owned,
                                        cloner *clone, tarry_array **clones, watch *watches) {
    do
        tarry__scope_drop_since(scope, owned, NULL, 0);
    while (!clone_inputs(scope, call, clone, clones, watches));
    if (scope->error)
        return NULL;
    tarry__call_frame again;
    tarry_error *error = tarry__call_open(&again, call->engine, call->op, NULL, clones,
                                          call->input_count, call->attrs, call->op->attr_count);
    if (!error)
        error = call->rules->compose(&again.call, scope, clones, call->results);
    tarry__call_close(&again);
    return error;
}

/* A result that is a view of the first input has read nothing, and has to stay one. */
tarry_error *tarry__compose_from_one_moment(tarry_scope *scope, const tarry__call *call,
                                            size_t result_count, cloner *clone) {
    const size_t owned = scope->count;
    const uint64_t writes = count_writes(call);
    tarry_error *error = call->rules->compose(call, scope, call->arrays, call->results);
    if (error || scope->error || writes == count_writes(call) ||
        (call->arrays[0] && call->results[0]->chunk == call->arrays[0]->chunk))
        return error;
    for (size_t i = 0; i < result_count; i++)
        call->results[i] = NULL;
    tarry_array **clones = calloc(call->input_count, sizeof(tarry_array *) + sizeof(watch));
    if (!clones)
        return tarry__no_memory();
    error = compose_from_clones(scope, call, owned, clone, clones,
                                (watch *)(clones + call->input_count));
    free(clones);
    return error;
}
