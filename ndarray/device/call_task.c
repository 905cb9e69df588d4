/* Enqueues a call so that its result is that of reading all inputs first, as core/call.c has it. */
#include "ndarray/device/call_task.h"

#include <stdlib.h>

#include "engine/task.h"
#include "ndarray/core/device_buffer.h"
#include "ndarray/core/overlap.h"
#include "ndarray/device/indices.h"
#include "ndarray/device/on_cpu.h"
#include "ndarray/device/work.h"
#include "ndarray/kernels/device/map.h"

static bool is_same_memory(const tarry__view *a, const tarry__view *b) {
    return a->data == b->data && tarry__same_layout(a, b);
}

/* The first `sharing` inputs may be the output's very view. */
static bool would_be_run_over(const tarry__call *call, size_t sharing) {
    for (size_t i = 0; call->is_into && i < call->input_count; i++) {
        const tarry__view *input = &call->inputs[i];
        if (call->locations[i].chunk == call->locations[call->input_count].chunk &&
            !(i < sharing && is_same_memory(input, call->outputs)) &&
            tarry__views_may_overlap(input, call->outputs))
            return true;
    }
    return false;
}

static bool enqueue_map(tarry__call *call) {
    call->rules->step(call, &call->step);
    tarry__device_map(call->launcher, &call->step, 1);
    if (call->rules->flags & TARRY__COPIES && call->outputs->dtype == call->inputs->dtype &&
        call->result_dtype == call->inputs->dtype)
        call->result_bounds = tarry__call_bounds(call, 0);
    return true;
}

/* A destination that the op cannot write directly gets a copy of the result. */
static bool enqueue(tarry__call *call) {
    const tarry__op_rules *rules = call->rules;
    const tarry__view *to = call->outputs;
    const bool updates = call->op->flags & TARRY_OP_UPDATES;
    tarry_dtype dtype = call->result_dtype;
    if (rules->flags & TARRY__WIDENS && tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT)
        dtype = tarry_dtype_promote(dtype, to->dtype);
    bool (*const fn)(tarry__call *) = rules->step ? enqueue_map : rules->enqueue;
    const bool fits = rules->step || (to->dtype == dtype && (updates || tarry__view_is_dense(to)));
    if (fits && !would_be_run_over(call, rules->step ? call->input_count : updates))
        return fn(call);
    int64_t strides[TARRY_MAX_NDIM];
    const tarry__view result = tarry__device_temporary(call->launcher, to, dtype, strides);
    call->outputs = &result;
    const bool is_done = fn(call);
    call->outputs = to;
    if (is_done)
        tarry__device_copy(call->launcher, to, &result);
    call->result_bounds.is_known &= to->dtype == dtype;
    return is_done;
}

static bool place_operands(tarry__device_work *work, tarry__call *call, const tarry__view *kept) {
    for (size_t i = 0; i < tarry__call_operand_count(call); i++) {
        const tarry__chunk *chunk = call->locations[i].chunk;
        call->views[i] = kept[i];
        if (chunk && !tarry__work_place(work, &call->views[i], chunk, tarry__chunk_data(chunk),
                                        call->locations[i].offset))
            return false;
    }
    return true;
}

static void remember_bounds(const tarry__call *call) {
    const tarry__chunk *chunk = call->locations[call->input_count].chunk;
    const tarry__view *result = call->outputs;
    if (call->result_bounds.is_known && chunk->buffer &&
        (size_t)tarry__view_size(result) * tarry__dtype_size(result->dtype) ==
            chunk->variable.bytes)
        tarry__device_buffer_remember(chunk->buffer,
                                      (tarry__known_integers){call->result_bounds, result->dtype});
}

/* Tells whether there is nothing left for the CPU to do. The kept views stay as they are, since the
 * task may run again. */
static bool try_on_gpu(tarry_task *task, const tarry__call *kept, tarry_error **error,
                       size_t *lacked) {
    const size_t count = tarry__call_operand_count(kept);
    tarry__view few[TARRY__MAX_ROW_OPERANDS];
    tarry__call call = *kept;
    call.inputs = call.views = count > TARRY__MAX_ROW_OPERANDS ? malloc(count * sizeof *few) : few;
    if (!call.views)
        return false;
    call.outputs = call.views + call.input_count;
    tarry__device_work work;
    tarry__work_begin(&work, call.device, &task, 1);
    call.launcher = &work.launcher;
    const bool is_done = !work.error && place_operands(&work, &call, kept->views) && enqueue(&call);
    *error = tarry__work_end(&work);
    *lacked = work.lacked;
    if (is_done && !*error)
        remember_bounds(&call);
    if (call.views != few)
        free(call.views);
    return is_done || *error || work.is_suspended;
}

bool tarry__call_has_device_kernel(const tarry__call *call) {
    bool is_complex = tarry__is_complex(call->result_dtype);
    for (size_t i = 0; i < tarry__call_operand_count(call); i++)
        is_complex |= tarry__is_complex(call->views[i].dtype);
    return !is_complex && (call->rules->step || call->rules->enqueue);
}

static bool has_nothing_to_do(const tarry__call *call) {
    for (size_t i = 0; i < call->op->output_count; i++) {
        if (tarry__view_size(&call->outputs[i]) > 0)
            return false;
    }
    return true;
}

/* An empty result may still have indices to check, which the CPU does. Tells whether it may have
 * written its outputs. */
static bool run(tarry_task *task, const tarry__call *call, tarry_error **error, size_t *lacked) {
    const bool is_empty = has_nothing_to_do(call);
    if (is_empty && !(call->rules->flags & TARRY__CHECKS_DATA))
        return true;
    const bool has_kernel = !is_empty && tarry__call_has_device_kernel(call);
    const bool is_on_gpu = has_kernel && try_on_gpu(task, call, error, lacked);
    if (!is_on_gpu)
        *error = tarry__call_run_on_cpu(task, call);
    return *error ? is_on_gpu && *lacked == 0 : tarry__task_get_state(task) != TARRY__TASK_ON_GPU;
}

/* The destination keeps its value, in `*former` if that is a buffer that it shares. */
static tarry_error *prepare_destination(const tarry_task *task, tarry__chunk *chunk,
                                        tarry__buffer **former) {
    const tarry__claim *claim = tarry__task_find_claim(task, &chunk->variable);
    if (!tarry__claim_is_left_to_function(claim))
        return NULL;
    if (!chunk->buffer)
        return tarry__claim_prepare(
            &(tarry__claim){.variable = claim->variable, .access = TARRY_WRITE});
    if (!tarry__chunk_is_ready(chunk, TARRY_OVERWRITE))
        *former = tarry__buffer_retain(chunk->buffer);
    return tarry__claim_prepare(claim);
}

/* As on the CPU, where other failures may come once the output has been begun. */
static bool may_be_recovered(const tarry__call *call, const tarry_error *error) {
    return tarry_error_code(error) == TARRY_ERR_NO_MEMORY || tarry__is_cancellation(error) ||
           (call->op->flags & TARRY_OP_UPDATES &&
            call->locations[0].chunk == call->locations[call->input_count].chunk);
}

tarry_error *tarry__device_call_run(tarry_task *task, void *data) {
    const tarry__call *call = data;
    tarry__chunk *chunk = call->locations[call->input_count].chunk;
    tarry__buffer *former = NULL;
    tarry_error *error = prepare_destination(task, chunk, &former);
    size_t lacked = error ? chunk->variable.bytes : 0;
    const bool has_written = !error && run(task, call, &error, &lacked);
    if (former && !has_written)
        tarry__chunk_adopt(chunk, former);
    else
        tarry__buffer_release(former);
    if (!error || (!has_written && tarry__task_put_back(task, error, lacked)))
        return error;
    task->is_harmless = !has_written && may_be_recovered(call, error);
    return error;
}
