#include "ndarray/core/execute.h"

#include <stdlib.h>
#include <string.h>

#include "engine/memory/allocator.h"
#include "engine/system/heap.h"
#include "ndarray/kernels/map/copy.h"

/* The head of one scratch allocation. */
struct tarry__scratch {
    struct tarry__scratch *next;
};

void *tarry__call_scratch(tarry__call *call, size_t size) {
    if (size > PTRDIFF_MAX - 2 * TARRY__ALIGNMENT)
        return NULL;
    size_t blocks = 1 + (size + TARRY__ALIGNMENT - 1) / TARRY__ALIGNMENT;
    struct tarry__scratch *scratch =
        tarry__malloc_aligned(TARRY__ALIGNMENT, blocks * TARRY__ALIGNMENT);
    if (!scratch)
        return NULL;
    scratch->next = call->scratch;
    call->scratch = scratch;
    return (char *)scratch + TARRY__ALIGNMENT;
}

tarry_error *tarry__call_temporary(tarry__call *call, const tarry__view *like, tarry_dtype dtype,
                                   tarry__view *temporary) {
    size_t bytes = 0;
    tarry_error *error = tarry__check_shape(dtype, like->shape, like->ndim, &bytes);
    if (error)
        return error;
    const size_t strides_size = TARRY_MAX_NDIM * sizeof(int64_t);
    int64_t *strides = tarry__call_scratch(call, strides_size + bytes);
    if (!strides)
        return tarry__errorf(TARRY_ERR_NO_MEMORY, "out of memory for a temporary of %zu bytes",
                             bytes);
    tarry__dense_strides(strides, like->shape, like->ndim);
    *temporary = (tarry__view){strides + TARRY_MAX_NDIM, like->shape, strides, like->ndim, dtype};
    return NULL;
}

static tarry_error *copy_to_scratch(tarry__call *call, const tarry__view *input, tarry_dtype dtype,
                                    tarry__view *copy) {
    tarry__view temporary = {0};
    tarry_error *error = tarry__call_temporary(call, input, dtype, &temporary);
    if (error)
        return error;
    tarry__copy(call->team, &temporary, input);
    *copy = temporary;
    return NULL;
}

tarry_error *tarry__call_dense(tarry__call *call, const tarry__view *input, tarry_dtype dtype,
                               tarry__view *dense) {
    if (input->dtype != dtype || !tarry__view_is_dense(input))
        return copy_to_scratch(call, input, dtype, dense);
    *dense = *input;
    return NULL;
}

/* The addresses that a view spans: from `low` up to, but not including, `high`. */
typedef struct {
    uintptr_t low, high;
} span;

static span span_of(const tarry__view *view) {
    if (!tarry__is_given(view))
        return (span){0};
    int64_t width = (int64_t)tarry__dtype_size(view->dtype);
    span result = {(uintptr_t)view->data, (uintptr_t)view->data + (uintptr_t)width};
    for (size_t axis = 0; axis < view->ndim; axis++) {
        if (view->shape[axis] == 0)
            return (span){0};
        int64_t reach = (view->shape[axis] - 1) * view->strides[axis] * width;
        *(reach < 0 ? &result.low : &result.high) += (uintptr_t)reach;
    }
    return result;
}

static bool overlaps(const tarry__view *view, span other) {
    span own = span_of(view);
    return own.low < other.high && other.low < own.high;
}

static bool is_same_view(const tarry__view *a, const tarry__view *b) {
    return a->data == b->data && tarry__same_layout(a, b);
}

/* Copies the inputs that the output would run over. The first `sharing` may be its very view. */
static tarry_error *set_inputs_apart(tarry__call *call, size_t sharing) {
    const tarry__view *inputs = call->inputs;
    span written = span_of(call->outputs);
    tarry__view *apart = NULL;
    for (size_t i = 0; i < call->input_count; i++) {
        if (!overlaps(&inputs[i], written) ||
            (i < sharing && is_same_view(&inputs[i], call->outputs)))
            continue;
        if (!apart) {
            apart = tarry__call_scratch(call, call->input_count * sizeof *apart);
            if (!apart)
                return tarry__no_memory();
            call->inputs = memcpy(apart, inputs, call->input_count * sizeof *apart);
        }
        tarry_error *error = copy_to_scratch(call, &inputs[i], inputs[i].dtype, &apart[i]);
        if (error)
            return error;
    }
    return NULL;
}

static tarry_error *run_elementwise(tarry__call *call) {
    tarry_error *error = set_inputs_apart(call, call->input_count);
    return error ? error : call->rules->run(call);
}

static tarry_error *run_update(tarry__call *call) {
    tarry_error *error = set_inputs_apart(call, 1);
    if (error)
        return error;
    if (!is_same_view(call->inputs, call->outputs))
        tarry__copy(call->team, call->outputs, call->inputs);
    return call->rules->run(call);
}

/* A destination that the op cannot write directly gets a copy of the result. */
static tarry_error *run_general(tarry__call *call, tarry_dtype result_dtype) {
    const tarry__view *to = call->outputs;
    span written = span_of(to);
    bool updates = call->rules->flags & TARRY__UPDATES;
    tarry_error *(*run)(tarry__call *) = updates ? run_update : call->rules->run;
    if (call->rules->flags & TARRY__WIDENS && tarry__dtype_kind(result_dtype) == TARRY__KIND_FLOAT)
        result_dtype = tarry_dtype_promote(result_dtype, to->dtype);
    bool direct = to->dtype == result_dtype && (updates || tarry__view_is_dense(to));
    for (size_t i = 0; direct && !updates && i < call->input_count; i++)
        direct = !overlaps(&call->inputs[i], written);
    if (direct)
        return run(call);

    tarry__view result = *to;
    tarry_error *error = tarry__call_temporary(call, to, result_dtype, &result);
    call->outputs = &result;
    if (!error)
        error = run(call);
    if (!error)
        tarry__copy(call->team, to, &result);
    call->outputs = to;
    return error;
}

tarry_error *tarry__execute(tarry__call *call, const tarry__view *views, size_t output_count,
                            tarry_dtype result_dtype) {
    call->outputs = views + call->input_count;
    bool empty = true;
    for (size_t i = 0; i < output_count; i++)
        empty &= tarry__view_size(&call->outputs[i]) == 0;
    if (empty && !(call->rules->flags & TARRY__CHECKS_DATA))
        return NULL;

    tarry_error *error = call->rules->flags & TARRY__ELEMENTWISE ? run_elementwise(call)
                                                                 : run_general(call, result_dtype);
    call->inputs = views;
    for (struct tarry__scratch *next; call->scratch; call->scratch = next) {
        next = call->scratch->next;
        free(call->scratch);
    }
    return error;
}
