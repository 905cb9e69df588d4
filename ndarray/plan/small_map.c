/* Running a small map as one loop, with its inputs locked. */
#include "ndarray/plan/small_map.h"

#include "engine/hold.h"
#include "ndarray/core/synchronous.h"
#include "ndarray/plan/launch.h"

/* Being the only one to know the result is as good as holding it. NULL when out of memory. */
static tarry_array *create_result(const tarry__call *call) {
    tarry_array *result = tarry__array_create_like(call->arrays[0], call->step.dtype);
    if (!result)
        return NULL;
    tarry__buffer *buffer = NULL;
    tarry_error *error =
        tarry__buffer_create(call->engine, result->chunk->variable.bytes, false, &buffer);
    if (error) {
        tarry_error_release(error);
        tarry_array_release(result);
        return NULL;
    }
    tarry__chunk_adopt_result(result->chunk, buffer);
    tarry__variable_count_use(&result->chunk->variable, TARRY_OVERWRITE);
    return result;
}

static bool run(void *data) {
    const tarry__call *call = data;
    const tarry__step *step = &call->step;
    const void *operands[TARRY__MAX_OPERANDS];
    for (size_t i = 0; i < step->loop.operand_count; i++) {
        const tarry_array *input = call->arrays[step->operands[i].view - call->views];
        if (!input->chunk->buffer || input->dtype != step->loop.operands[i])
            return false;
        operands[i] = tarry__array_data(input);
    }
    tarry_array *result = *call->results = create_result(call);
    if (result)
        tarry__loop_run(&step->loop, tarry__chunk_data(result->chunk), operands, result->size);
    return result;
}

bool tarry__small_map_run(tarry__call *call) {
    const tarry_array *first = call->arrays[0], *last = call->arrays[call->input_count - 1];
    if (first->size == 0 || first->size > TARRY__INLINE_ELEMENTS ||
        tarry__chunk_is_synchronous(first->chunk) || tarry__chunk_is_synchronous(last->chunk) ||
        !tarry__may_run_inline(call->engine))
        return false;
    call->rules->step(call, &call->step);
    if (call->step.loop.result != call->step.dtype)
        return false;
    tarry__variable *a = tarry__array_dep(first, TARRY_READ).variable,
                    *b = tarry__array_dep(last, TARRY_READ).variable;
    const bool is_in_order = (uintptr_t)a < (uintptr_t)b;
    const tarry__dep deps[] = {{.variable = is_in_order ? a : b, .access = TARRY_READ},
                               {.variable = is_in_order ? b : a, .access = TARRY_READ}};
    return tarry__run_inline(deps, a == b ? 1 : 2, run, call);
}
