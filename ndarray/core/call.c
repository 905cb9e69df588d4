/* Inferring a call, keeping it, and running it on memory. */
#include "ndarray/core/call.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/core/channels_last.h"
#include "ndarray/core/emitted_code.h"
#include "ndarray/core/origin.h"
#include "ndarray/core/overlap.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/map/program.h"

/* It names the given inputs up to the one that does not fit, or the last three of them. */
static tarry_error *refuse_shapes(const tarry__call *call, size_t misfit) {
    const tarry__view *shown[3] = {call->inputs, call->inputs, call->inputs};
    size_t count = 0;
    for (size_t i = misfit + 1; count < 3 && i-- > 0;) {
        if (tarry__is_given(&call->inputs[i]))
            shown[count++] = &call->inputs[i];
    }
    if (count == 2)
        return tarry__invalid("shapes %s and %s do not broadcast", TARRY__SHAPE(shown[1]),
                              TARRY__SHAPE(shown[0]));
    return tarry__invalid("shapes %s, %s and %s do not broadcast", TARRY__SHAPE(shown[2]),
                          TARRY__SHAPE(shown[1]), TARRY__SHAPE(shown[0]));
}

/* An input that was left out has no axes. */
tarry_error *tarry__call_broadcast_shape(const tarry__call *call, tarry_dtype dtype,
                                         tarry__layout *result) {
    const tarry__view *inputs = call->inputs;
    tarry__layout_set(result, dtype, inputs->shape, inputs->ndim);
    for (size_t i = 1; i < call->input_count; i++) {
        if (!TARRY__SAME_SHAPE(&inputs[i], inputs) &&
            !tarry__broadcast_with(result, inputs[i].shape, inputs[i].ndim))
            return refuse_shapes(call, i);
    }
    return NULL;
}

tarry_error *tarry__call_infer(tarry__call *call, tarry__layout *results) {
    const tarry__op_rules *rules = call->rules;
    if (rules->step)
        rules->step(call, &call->step);
    tarry_error *error = rules->infer
                             ? rules->infer(call, results)
                             : tarry__call_broadcast_shape(call, call->step.dtype, results);
    call->result_dtype = error ? TARRY_NO_DTYPE : results->dtype;
    return error;
}

static const int64_t *keep_list(int64_t **room, const int64_t *list, size_t count) {
    int64_t *kept = *room;
    for (size_t i = 0; i < count; i++)
        kept[i] = list[i];
    *room += count;
    return kept;
}

tarry__call *tarry__call_keep(const tarry__call *call) {
    size_t count = tarry__call_operand_count(call), attr_count = call->op->attr_count;
    size_t numbers = 0;
    for (size_t i = 0; i < count; i++)
        numbers += 2 * call->views[i].ndim;
    for (size_t i = 0; i < attr_count; i++)
        numbers += call->attrs[i].count;
    const tarry__origin *origin = tarry__queuing_origin;
    tarry__call *kept = malloc(
        sizeof *kept + count * (sizeof(tarry__view) + sizeof(tarry__location)) +
        attr_count * sizeof(tarry_value) + numbers * sizeof(int64_t) + (origin ? origin->size : 0));
    if (!kept)
        return NULL;

    tarry__view *views = (tarry__view *)(kept + 1);
    tarry__location *locations = memcpy(views + count, call->locations, count * sizeof *locations);
    tarry_value *attrs = (tarry_value *)(locations + count);
    int64_t *room = (int64_t *)(attrs + attr_count);
    for (size_t i = 0; i < count; i++) {
        views[i] = call->views[i];
        views[i].shape = keep_list(&room, views[i].shape, views[i].ndim);
        views[i].strides = keep_list(&room, views[i].strides, views[i].ndim);
    }
    for (size_t i = 0; i < attr_count; i++) {
        attrs[i] = call->attrs[i];
        attrs[i].list = keep_list(&room, attrs[i].list, attrs[i].count);
    }
    *kept = (tarry__call){.engine = call->engine,
                          .op = call->op,
                          .rules = call->rules,
                          .attrs = attrs,
                          .device = call->device,
                          .input_count = call->input_count,
                          .views = views,
                          .inputs = views,
                          .outputs = views + call->input_count,
                          .result_dtype = call->result_dtype,
                          .locations = locations,
                          .priority = call->priority,
                          .is_into = call->is_into,
                          .replaces_value = call->replaces_value,
                          .computes_aside = call->computes_aside,
                          .is_flat = call->is_flat,
                          .origin = origin ? memcpy(room, origin->text, origin->size) : NULL};
    if (kept->rules->step)
        kept->rules->step(kept, &kept->step);
    return kept;
}

/* Each block starts with its link. */
void *tarry__call_scratch(tarry__call *call, size_t size) {
    tarry__link *scratch =
        tarry__scratch_borrow(call->team, size < PTRDIFF_MAX ? TARRY__LINE_BYTES + size : size);
    if (!scratch)
        return NULL;
    tarry__list_append(&call->scratch, scratch);
    return (char *)scratch + TARRY__LINE_BYTES;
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

tarry_error *tarry__call_broadcast(tarry__call *call, const tarry__view *input,
                                   const tarry__view *like, tarry_dtype dtype, tarry__view *dense) {
    if (tarry__view_size(input) == tarry__view_size(like))
        return tarry__call_dense(call, input, dtype, dense);
    tarry_error *error = tarry__call_temporary(call, like, dtype, dense);
    if (!error)
        tarry__copy(call->team, dense, input);
    return error;
}

static bool overlaps(const tarry__view *input, const tarry__view *output) {
    return tarry__is_given(input) && tarry__views_may_overlap(input, output);
}

static bool is_same_memory(const tarry__view *a, const tarry__view *b) {
    return a->data == b->data && tarry__same_layout(a, b);
}

/* Copies the inputs that the output would run over. The first `sharing` may be its very view. */
static tarry_error *set_inputs_apart(tarry__call *call, size_t sharing) {
    const tarry__view *inputs = call->inputs;
    tarry__view *apart = NULL;
    for (size_t i = 0; i < call->input_count; i++) {
        if ((i < sharing && is_same_memory(&inputs[i], call->outputs)) ||
            !overlaps(&inputs[i], call->outputs))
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

/* Tells whether the step was just its loop on dense memory, which needs no tiles. */
static bool run_as_one_loop(const tarry__call *call) {
    const tarry__step *step = &call->step;
    const void *operands[TARRY__MAX_OPERANDS];
    bool fits = step->loop.result == step->dtype && step->store->dtype == step->dtype;
    for (size_t i = 0; i < step->loop.operand_count; i++) {
        operands[i] = step->operands[i].view->data;
        fits &= step->operands[i].view->dtype == step->loop.operands[i];
    }
    if (fits)
        tarry__loop_run(&step->loop, step->store->data, operands, tarry__view_size(step->store));
    return fits;
}

static inline bool may_write_output(tarry__call *call) {
    call->has_begun_output = !call->replaces_value || tarry__team_commit(call->team);
    return call->has_begun_output;
}

static tarry_error *run_map(tarry__call *call) {
    tarry_error *error = call->is_into ? set_inputs_apart(call, call->input_count) : NULL;
    if (error || !may_write_output(call))
        return error;
    if (call->rules->run)
        return call->rules->run(call);
    if (call->inputs != call->views)
        call->rules->step(call, &call->step);
    if (call->team || !call->is_flat || !run_as_one_loop(call))
        tarry__program_run(call->team, tarry__emitted_code(call->engine), &call->step, 1);
    return NULL;
}

static tarry_error *run_update(tarry__call *call) {
    tarry_error *error = set_inputs_apart(call, 1);
    if (error)
        return error;
    if (!is_same_memory(call->inputs, call->outputs))
        tarry__copy(call->team, call->outputs, call->inputs);
    return call->rules->run(call);
}

/* A destination that the op cannot write directly gets a copy of the result. */
static tarry_error *run_general(tarry__call *call) {
    tarry_dtype result_dtype = call->result_dtype;
    const tarry__view *to = call->outputs;
    bool updates = call->op->flags & TARRY_OP_UPDATES;
    tarry_error *(*run)(tarry__call *) = updates ? run_update : call->rules->run;
    if (call->rules->flags & TARRY__WIDENS && tarry__is_inexact(result_dtype))
        result_dtype = tarry_dtype_promote(result_dtype, tarry__real_dtype(to->dtype));
    const bool has_layout =
        updates || tarry__view_is_dense(to) ||
        (call->rows.taste != TARRY__CHANNELS_FIRST && tarry__lies_channels_last(to));
    bool direct = !call->computes_aside && to->dtype == result_dtype && has_layout;
    /* The copy of the first input would come before the op has its scratch. */
    if (updates && call->replaces_value && !is_same_memory(call->inputs, to))
        direct = false;
    for (size_t i = 0; direct && !updates && i < call->input_count; i++)
        direct = !overlaps(&call->inputs[i], to);
    if (direct)
        return may_write_output(call) ? run(call) : NULL;

    tarry__view result = *to;
    call->epilogue = (tarry__epilogue){0};
    tarry_error *error = tarry__call_temporary(call, to, result_dtype, &result);
    call->outputs = &result;
    if (!error)
        error = run(call);
    if (!error && may_write_output(call))
        tarry__copy(call->team, to, &result);
    call->outputs = to;
    return error;
}

tarry_error *tarry__call_run(tarry__call *call, const tarry__team *team) {
    bool empty = true;
    for (size_t i = 0; i < call->op->output_count; i++)
        empty &= tarry__view_size(&call->outputs[i]) == 0;
    if (empty && !(call->rules->flags & TARRY__CHECKS_DATA))
        return NULL;

    call->team = team;
    call->scratch = (tarry__list){0};
    call->has_begun_output = false;
    tarry_error *error = call->rules->step ? run_map(call) : run_general(call);
    call->inputs = call->views;
    while (!tarry__list_is_empty(&call->scratch))
        tarry__scratch_return(tarry__list_take(&call->scratch));
    return error;
}
