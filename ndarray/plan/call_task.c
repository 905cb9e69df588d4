/* Runs a kept call on the engine's workers, and backs out of it or tries it again. */
#include "ndarray/plan/call_task.h"

#include <string.h>

#include "engine/end.h"
#include "engine/task.h"
#include "ndarray/core/lender.h"
#include "ndarray/core/task_team.h"
#include "ndarray/plan/layout.h"

enum {
    /* A sort has room for two copies of each key and index, and most ops take far less. */
    SCRATCH_PER_ELEMENT = 16,
};

typedef struct {
    tarry_error *error;
    size_t lacked; /* the bytes that were refused, if that is why it failed */
    bool has_stopped;
    bool has_spoilt; /* it was refused while it was writing its output */
} attempt;

/* What a destination was before it got a buffer of its own to be overwritten in. */
typedef struct {
    bool was_replaced;
    tarry__buffer *buffer; /* NULL for zeros */
} former_value;

static tarry__chunk *output_chunk(const tarry__call *call) {
    return call->locations[call->input_count].chunk;
}

static bool is_the_output(const tarry__call *call, size_t input) {
    const tarry__location *location = &call->locations[input];
    return location->chunk == output_chunk(call) &&
           location->offset == call->locations[call->input_count].offset &&
           tarry__same_layout(&call->inputs[input], call->outputs);
}

bool tarry__call_updates_in_place(const tarry__call *call) {
    return call->op->flags & TARRY_OP_UPDATES && is_the_output(call, 0);
}

static bool reads_its_output_chunk(const tarry__call *call) {
    for (size_t i = 0; i < call->input_count; i++) {
        if (call->locations[i].chunk == output_chunk(call))
            return true;
    }
    return false;
}

/* Only to copy an input that it would run over, or to round twice. */
static bool map_takes_scratch(const tarry__call *call) {
    for (size_t i = 0; i < call->input_count; i++) {
        if (call->locations[i].chunk == output_chunk(call) && !is_the_output(call, i))
            return true;
    }
    return call->rules->run && call->outputs->dtype != call->result_dtype;
}

uint64_t tarry__call_task_foresee(const tarry__call *call, uint64_t limit) {
    if (limit == 0 || (call->rules->step && !map_takes_scratch(call)))
        return 0;
    const bool only_reads =
        call->op->flags & TARRY_OP_REDUCE && !(call->rules->flags & TARRY__HEAVY);
    double bytes = 0;
    for (size_t i = 0; i < tarry__call_operand_count(call); i++) {
        const int factor = only_reads && i < call->input_count ? 1 : SCRATCH_PER_ELEMENT;
        bytes += factor * (double)tarry__view_size(&call->views[i]);
    }
    if (bytes <= TARRY__SMALL_SCRATCH)
        return 0;
    return bytes < (double)limit ? (uint64_t)bytes : limit;
}

static tarry_error *prepare_destination(const tarry_task *task, tarry__chunk *chunk,
                                        former_value *former) {
    for (uint32_t i = 0; i < task->claim_count; i++) {
        const tarry__claim *claim = &task->claims[i];
        if (!tarry__claim_is_left_to_function(claim))
            continue;
        if (claim->kind != TARRY__ORDINARY || tarry__chunk_is_ready(chunk, TARRY_OVERWRITE))
            return tarry__claim_prepare(claim);
        former->buffer = tarry__buffer_retain(chunk->buffer);
        tarry_error *error = tarry__claim_prepare(claim);
        former->was_replaced = chunk->buffer != former->buffer;
        return error;
    }
    return NULL;
}

static void restore(tarry__chunk *chunk, const former_value *former) {
    if (former->buffer)
        tarry__chunk_adopt(chunk, tarry__buffer_retain(former->buffer));
    else
        memset(tarry__chunk_data(chunk), 0, chunk->variable.bytes);
}

static bool should_stop(const void *task) {
    return tarry__task_should_stop(task);
}

static attempt run(tarry_task *task, tarry__call *call, bool is_alone, bool has_begun) {
    tarry__stop stop = {should_stop, task, .is_too_late = has_begun};
    tarry__storage_lender scratch;
    tarry__lender_open(&scratch, task->engine->storage);
    tarry__team team = tarry__task_team(task, call->takes_guests, &stop);
    team.lender = &scratch.lender;
    if (is_alone)
        team.workers = 1;
    for (size_t i = 0, count = tarry__call_operand_count(call); i < count; i++)
        tarry__call_locate(call, i);

    attempt made = {.error = tarry__lender_close(&scratch, tarry__call_run(call, &team))};
    made.has_stopped = tarry__has_stopped(&stop);
    if (made.has_stopped) {
        tarry_error_release(made.error);
        made.error = tarry__task_why_stopped(task);
    } else if (made.error && tarry_error_code(made.error) == TARRY_ERR_NO_MEMORY) {
        made.lacked = atomic_load_explicit(&scratch.lender.refused, memory_order_relaxed);
        made.has_spoilt =
            call->has_begun_output &&
            atomic_load_explicit(&scratch.lender.has_failed_late, memory_order_relaxed);
    }
    return made;
}

static attempt prepare_and_run(tarry_task *task, tarry__call *call, bool is_alone) {
    tarry__chunk *chunk = output_chunk(call);
    former_value former = {0};
    /* Should a helper then lack its own, this thread can finish the op alone. */
    if (call->replaces_value && !call->rules->step && !tarry__scratch_make_reserve())
        return (attempt){tarry__no_memory(), .lacked = TARRY__PIECE_SCRATCH};
    attempt made = {.error =
                        call->replaces_value ? prepare_destination(task, chunk, &former) : NULL};
    if (made.error)
        made.lacked = chunk->variable.bytes;
    else
        made = run(task, call, is_alone, former.was_replaced && !call->computes_aside);
    if (former.was_replaced && (made.has_stopped || made.lacked) && !made.has_spoilt)
        restore(chunk, &former);
    tarry__buffer_release(former.buffer);
    /* The next attempt overwrites it all again, but a cancellation may come first. */
    for (uint32_t i = 0; made.has_spoilt && i < task->claim_count; i++)
        task->claims[i].spoils = true;
    return made;
}

static bool is_worth_another(const tarry__call *call, const attempt *made) {
    return made->lacked > 0 && !(made->has_spoilt && reads_its_output_chunk(call));
}

static bool is_put_back(tarry_task *task, const tarry__call *call, const attempt *made) {
    return is_worth_another(call, made) && tarry__task_put_back(task, made->error, made->lacked);
}

tarry_error *tarry__call_task_run(tarry_task *task, void *data) {
    tarry__call *call = data;
    tarry__layout_follow(call);
    call->steady_inputs = reads_its_output_chunk(call) ? 0 : UINT32_MAX;
    attempt made = prepare_and_run(task, call, false);
    const bool has_helpers = task->engine->scheduler.workers.count > 1;
    if (!made.error || (!(made.has_spoilt && has_helpers) && is_put_back(task, call, &made)))
        return made.error;
    if (is_worth_another(call, &made) && has_helpers) {
        tarry_error_release(made.error);
        made = prepare_and_run(task, call, true);
        if (!made.error || is_put_back(task, call, &made))
            return made.error;
    }
    task->is_harmless =
        made.has_stopped || made.lacked ? call->replaces_value : tarry__call_updates_in_place(call);
    return made.error;
}
