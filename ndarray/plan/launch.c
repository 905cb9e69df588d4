/* Running a call inside its caller, or keeping it and pushing it as a task. */
#include "ndarray/plan/launch.h"

#include <stdlib.h>

#include "engine/hold.h"
#include "engine/parallel.h"
#include "engine/push.h"
#include "engine/system/thread.h"
#include "ndarray/core/generator.h"
#include "ndarray/core/lender.h"
#include "ndarray/core/priority.h"
#include "ndarray/device/call_task.h"
#include "ndarray/plan/call_task.h"
#include "ndarray/plan/host_copy.h"
#include "ndarray/plan/layout.h"
#include "ndarray/plan/rows.h"
#include "ndarray/plan/window.h"

enum {
    FEW_INPUTS = 8,
    AWAITED_ELEMENTS = 2 * TARRY_MAX_NDIM,
    INLINE_PRODUCT_ELEMENTS = 1 << 10,
    /* However small the op, its kernel keeps whole tiles on the stack. */
    INLINE_STACK_BYTES = 128 << 10,
    /* Below this, a lone map or reduction takes less time than a hand-over and a wait. */
    LONE_ELEMENTS = 1 << 15,
    /* Ops on operands up to here take well under a millisecond. */
    GUEST_ELEMENTS = 1 << 18,
    GUEST_HEAVY_ELEMENTS = 1 << 16,
    GUEST_WORK = 1 << 26,
    /* And those from here on may take many. */
    LONG_ELEMENTS = 1 << 22,
    LONG_HEAVY_ELEMENTS = 1 << 19,
    LONG_WORK = 1 << 29,
    /* A short op does not queue behind large ones that have this many times its elements. */
    DWARFING_FACTOR = 64,
};

/* A map of this size takes too little scratch to count. */
static tarry_error *run(tarry__call *call) {
    for (size_t i = 0, count = tarry__call_operand_count(call); i < count; i++)
        tarry__call_locate(call, i);
    if (call->rules->step)
        return tarry__call_run(call, NULL);
    tarry__storage_lender scratch;
    tarry__lender_open(&scratch, call->engine->storage);
    const tarry__team team = {.workers = 1, .lender = &scratch.lender};
    return tarry__lender_close(&scratch, tarry__call_run(call, &team));
}

/* Tells whether all the dependencies that read, or all those that write, could be prepared quickly.
 */
static inline bool prepare_in_the_call(const tarry__call *call, bool writes) {
    for (size_t i = 0; i < call->dep_count; i++) {
        tarry__chunk *chunk = tarry__chunk_of(call->deps[i].variable);
        tarry_access access = call->deps[i].access;
        if ((access != TARRY_READ) != writes || tarry__chunk_is_ready(chunk, access))
            continue;
        if (chunk->variable.bytes > TARRY__INLINE_BYTES || call->deps[i].variable->partition)
            return false;
        tarry_error *error = tarry__chunk_prepare(chunk, access);
        if (error) {
            tarry_error_release(error);
            return false;
        }
    }
    return true;
}

/* After a failure a task runs the op again and reports it. Until that push, which may itself fail,
 * other threads can read a caller's destination, so it must keep its value. Preparing to overwrite
 * discards the value, and therefore comes last. */
static bool run_in_the_call(void *call) {
    if (!prepare_in_the_call(call, false) || !prepare_in_the_call(call, true))
        return false;
    tarry_error *error = run(call);
    if (error)
        tarry_error_release(error);
    return !error;
}

/* Whether a failed run leaves no trace that anyone could see. A map that stores its own dtype fails
 * only in copying an overlapping input, which is before it discards anything. */
static bool fails_unseen(const tarry__call *call) {
    return !call->to || (call->rules->step && call->to->dtype == call->result_dtype) ||
           tarry__call_updates_in_place(call);
}

static bool is_tiny_product(const tarry__call *call, int64_t largest) {
    return call->op->flags & TARRY_OP_PRODUCT && !(call->rules->flags & TARRY__OF_USER) &&
           largest <= INLINE_PRODUCT_ELEMENTS && tarry__has_stack_for_work();
}

static bool may_run_in_the_call(const tarry__call *call, int64_t largest) {
    if ((call->rules->flags & TARRY__HEAVY && !is_tiny_product(call, largest)) ||
        !fails_unseen(call) || !tarry__thread_has_stack(INLINE_STACK_BYTES))
        return false;
    if (call->is_awaited && largest <= AWAITED_ELEMENTS && call->input_count <= AWAITED_ELEMENTS)
        return tarry__has_spare_memory(call->engine);
    return call->input_count < FEW_INPUTS && largest <= TARRY__INLINE_ELEMENTS &&
           tarry__may_run_inline(call->engine);
}

/* Being the only one to know a new result is as good as holding it, so those take no lock. They are
 * the last of the dependencies, and stay so. */
static bool try_in_the_call(tarry__call *call) {
    size_t new_count = call->to ? 0 : call->op->output_count;
    const tarry__dep *results = call->deps + call->dep_count - new_count;
    size_t shared_count = tarry__deps_merge(call->deps, call->dep_count - new_count);
    for (size_t i = 0; i < new_count; i++)
        call->deps[shared_count + i] = results[i];
    call->dep_count = shared_count + new_count;
    if (!tarry__run_inline(call->deps, shared_count, run_in_the_call, call))
        return false;
    for (size_t i = shared_count; i < call->dep_count; i++)
        tarry__variable_count_use(call->deps[i].variable, TARRY_OVERWRITE);
    return true;
}

static void free_large(void *data) {
    tarry__call *call = data;
    atomic_fetch_sub_explicit(call->large_work, call->weight, memory_order_relaxed);
    free(call);
}

/* Large ops are counted until they end. */
static void weigh(tarry_engine *engine, tarry__call *kept, int64_t largest,
                  tarry__task_spec *spec) {
    const uint64_t most = UINT64_C(1) << 32; /* so that the sum cannot wrap */
    kept->large_work = &engine->pressure.large_work;
    kept->weight = (uint64_t)largest < most ? (uint64_t)largest : most;
    atomic_fetch_add_explicit(kept->large_work, kept->weight, memory_order_relaxed);
    spec->destroy = free_large;
}

/* For a short op that is ready: it would wait for all the large ones that are, or else have nothing
 * to overlap with. */
static bool suits_the_caller(const tarry__call *call, int64_t largest) {
    tarry_engine *engine = call->engine;
    if (call->rules->flags & TARRY__OF_USER || call->priority < 0)
        return false;
    if ((uint64_t)largest * DWARFING_FACTOR <
        atomic_load_explicit(&engine->pressure.large_work, memory_order_relaxed))
        return true;
    return largest < LONE_ELEMENTS && call->op->flags & (TARRY_OP_ELEMENTWISE | TARRY_OP_REDUCE) &&
           tarry__admission_pending(&engine->admission) ==
               atomic_load_explicit(&engine->window.count, memory_order_relaxed);
}

/* A user's kernel may wait for anything, unless it has promised to be a map. */
static tarry_error *hand_on(tarry_engine *engine, tarry__op_push *op) {
    const tarry__op_rules *rules = op->call->rules;
    if (rules->flags & TARRY__OF_USER && !rules->cut)
        return tarry__push(engine, &op->spec, op->deps, op->dep_count);
    tarry_error *error = tarry__push_await_room(engine, &op->spec, op->deps, op->dep_count);
    if (!error)
        tarry__window_push(engine, op, &error);
    return error;
}

/* The dependencies may have been merged already. */
static void note_latitudes(const tarry__call *call, tarry__layout_taste taste) {
    for (tarry__dep *dep = call->deps;
         call->outputs->ndim > 2 && dep < call->deps + call->dep_count; dep++) {
        dep->latitude = UINT8_MAX;
        for (size_t i = 0; i <= call->input_count; i++) {
            if (!call->arrays[i] || call->arrays[i]->variable != dep->variable)
                continue;
            const uint8_t own = tarry__layout_latitude(call, taste, i);
            dep->latitude = own < dep->latitude ? own : dep->latitude;
        }
    }
}

static tarry_error *push(tarry__call *call, int64_t largest) {
    bool is_heavy = call->rules->flags & TARRY__HEAVY;
    call->priority = tarry__queuing_priority;
    tarry__call *kept = tarry__call_keep(call);
    if (!kept)
        return tarry__no_memory();
    const double work = kept->rules->work ? kept->rules->work(kept) : 0;
    kept->takes_guests = call->input_count < FEW_INPUTS && work <= GUEST_WORK &&
                         !(call->rules->flags & TARRY__MAY_BLOCK) &&
                         largest <= (is_heavy ? GUEST_HEAVY_ELEMENTS : GUEST_ELEMENTS);
    tarry__task_spec spec = {tarry__call_task_run,
                             kept,
                             free,
                             call->op->name,
                             call->priority,
                             .flags = TARRY__TASK_STATIC_NAME | TARRY__TASK_BORROWS,
                             .origin = kept->origin};
    spec.scratch_bytes = tarry__call_task_foresee(call, call->engine->pressure.memory_limit);
    if (largest >= (is_heavy ? LONG_HEAVY_ELEMENTS : LONG_ELEMENTS) || work >= LONG_WORK)
        spec.flags |= TARRY__TASK_LONG;
    if (!kept->takes_guests)
        weigh(call->engine, kept, largest, &spec);
    else if (suits_the_caller(call, largest))
        spec.flags |= TARRY__TASK_AT_ONCE;
    const bool has_rows =
        !(call->engine->flags & TARRY_ENGINE_NO_FUSION) && tarry__rows_find_rule(kept);
    if (has_rows)
        note_latitudes(call, kept->rows.taste);
    tarry__op_push op = {spec,
                         call->deps,
                         tarry__deps_merge(call->deps, call->dep_count),
                         .call = kept,
                         .has_rows = has_rows,
                         .is_tiny = largest <= TARRY__INLINE_ELEMENTS,
                         .is_gathered = call->is_gathered};
    tarry_error *error = hand_on(call->engine, &op);
    if (error)
        spec.destroy(kept);
    return error;
}

/* However small, it is left to a worker, since a launch takes longer than a push. */
__attribute__((noinline)) static tarry_error *push_to_gpu(tarry__call *call) {
    call->priority = tarry__queuing_priority;
    tarry__call *kept = tarry__call_keep(call);
    if (!kept)
        return tarry__no_memory();
    tarry__op_push op = {
        {tarry__device_call_run, kept, free, call->op->name, call->priority,
         .flags = TARRY__TASK_STATIC_NAME | TARRY__TASK_BORROWS, .origin = kept->origin},
        call->deps,
        tarry__deps_merge(call->deps, call->dep_count),
        .call = kept,
        .has_rows = !(call->engine->flags & TARRY_ENGINE_NO_FUSION) &&
                    tarry__call_has_device_kernel(kept) &&
                    (call->rules->step || call->rules->reduction) && tarry__rows_find_rule(kept) &&
                    (call->rules->step || kept->rows.takes_prologue),
        .is_gathered = call->is_gathered};
    tarry_error *error = hand_on(call->engine, &op);
    if (error)
        free(kept);
    return error;
}

/* Fills in the locations and the dependencies, and gives the size of the largest operand. */
static int64_t list_operands(tarry__call *call) {
    const int64_t size = call->arrays[call->input_count]->size;
    int64_t largest = 0;
    size_t dep_count = 0;
    bool is_flat = true;
    for (size_t i = 0, count = tarry__call_operand_count(call); i < count; i++) {
        const tarry_array *array = call->arrays[i];
        if (!array) {
            call->locations[i] = (tarry__location){0};
            continue;
        }
        call->locations[i] = (tarry__location){array->chunk, tarry__array_byte_offset(array)};
        call->deps[dep_count] = tarry__call_dep(call, i);
        call->deps[dep_count].may_back_out = !call->deps[dep_count].is_first;
        dep_count++;
        is_flat &= array->is_dense & (array->size == size);
        largest = array->size > largest ? array->size : largest;
    }
    call->dep_count = dep_count;
    call->is_into = call->to;
    call->replaces_value = call->to && !call->is_step;
    call->is_flat = is_flat;
    return largest;
}

static tarry_error *take_place(tarry__call *call) {
    int64_t largest = list_operands(call);
    if (call->device)
        return push_to_gpu(call);
    return may_run_in_the_call(call, largest) && try_in_the_call(call) ? NULL : push(call, largest);
}

/* The caller's record keeps its generators. */
static tarry_error *draw_and_take_place(tarry__call *call) {
    const tarry_value *given = call->attrs;
    tarry_value attrs[TARRY__MAX_ATTRS];
    int64_t draws[TARRY__MAX_ATTRS][2];
    for (size_t i = 0; i < call->op->attr_count; i++) {
        attrs[i] = given[i];
        if (given[i].kind == TARRY_VALUE_GENERATOR) {
            tarry__generator_draw(given[i].generator, draws[i]);
            attrs[i] = (tarry_value){.kind = TARRY_VALUE_LIST, .count = 2, .list = draws[i]};
        }
    }
    call->attrs = attrs;
    tarry_error *error = take_place(call);
    call->attrs = given;
    return error;
}

/* As in the last step of Python's `x[1:] += y`. */
static bool copies_onto_itself(const tarry__call *call) {
    const tarry_array *from = call->arrays[0], *to = call->to;
    return to && call->rules->step && from->chunk == to->chunk && to->dtype == call->result_dtype &&
           tarry__array_byte_offset(from) == tarry__array_byte_offset(to) &&
           tarry__same_layout(call->inputs, call->outputs);
}

tarry_error *tarry__launch(tarry__call *call) {
    tarry_error *error = NULL;
    if (call->rules->flags & TARRY__COPIES && copies_onto_itself(call))
        return NULL;
    if (call->rules->flags & TARRY__COPIES && !call->device &&
        tarry__host_copy_launch(call, &error))
        return error;
    return call->op->attr_count > 0 ? draw_and_take_place(call) : take_place(call);
}
