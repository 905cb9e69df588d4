/* Making a copy of host data ahead of time, and handing it to its output in its turn. */
#include "ndarray/plan/host_copy.h"

#include <stdlib.h>
#include <string.h>

#include "engine/hold.h"
#include "engine/push.h"
#include "engine/room.h"
#include "ndarray/core/crew.h"
#include "ndarray/core/host_data.h"
#include "ndarray/core/lender.h"
#include "ndarray/core/priority.h"

/* An input, and the host data that the result was made from. */
typedef struct {
    tarry__chunk *chunk;
    tarry__buffer *buffer; /* retained; NULL for an empty input */
} source;

typedef struct {
    tarry__chunk *output;
    tarry__buffer *result; /* NULL once it is the output's */
    const source *sources; /* the caller's, and so not for the task */
    size_t source_count;
} host_copy;

/* With the variables locked. A buffer that we retain does not change. */
static bool is_current(void *data) {
    const host_copy *copy = data;
    for (size_t i = 0; i < copy->source_count; i++) {
        const tarry__chunk *chunk = copy->sources[i].chunk;
        const tarry__buffer *buffer = copy->sources[i].buffer;
        if (buffer && (chunk->host.buffer != buffer || !tarry__host_data_is_current(chunk)))
            return false;
    }
    return !tarry__chunk_is_pinned(copy->output);
}

static void hand_over(host_copy *copy) {
    tarry__chunk_adopt_result(copy->output, copy->result);
    copy->result = NULL;
}

/* With the variables locked, before the write is counted. */
static bool run_in_the_call(void *data) {
    host_copy *copy = data;
    tarry__chunk *output = copy->output;
    if (!is_current(copy))
        return false;
    output->host = (tarry__host_data){.buffer = copy->result,
                                      .version = tarry__variable_version(&output->variable) + 1};
    tarry__buffer *former = tarry__buffer_retain(output->buffer);
    hand_over(copy);
    copy->result = former; /* to be freed outside the locks */
    return true;
}

static void note_queued(void *data) {
    const host_copy *copy = data;
    copy->output->host = (tarry__host_data){
        .buffer = copy->result, .version = tarry__variable_version(&copy->output->variable)};
}

/* An export that was queued earlier may have pinned the output since the push. */
static tarry_error *run_as_task(tarry_task *task, void *data) {
    (void)task;
    host_copy *copy = data;
    if (tarry__chunk_is_pinned(copy->output))
        memcpy(tarry__chunk_data(copy->output), copy->result->allocation.data,
               copy->output->variable.bytes);
    else
        hand_over(copy);
    return NULL;
}

static void destroy(void *data) {
    host_copy *copy = data;
    const tarry__variable *output = &copy->output->variable;
    if (copy->result)
        tarry__host_data_forget(copy->output, copy->result);
    tarry__buffer_release(copy->result);
    atomic_fetch_sub(&output->engine->pressure.pending_bytes, output->bytes);
    free(copy);
}

/* Takes the result, unless there is no memory for a task. */
static bool push(host_copy *copy, const char *name, const tarry__dep *deps, size_t count) {
    static const tarry__push_condition condition = {is_current, note_queued};
    tarry_engine *engine = copy->output->variable.engine;
    host_copy *kept = malloc(sizeof *kept);
    if (!kept)
        return false;
    *kept = *copy;
    copy->result = NULL;
    atomic_fetch_add(&engine->pressure.pending_bytes, copy->output->variable.bytes);
    tarry__task_spec spec = {run_as_task,
                             kept,
                             destroy,
                             name,
                             tarry__queuing_priority,
                             .flags = TARRY__TASK_STATIC_NAME};
    bool is_pushed = tarry__push_if(engine, &spec, deps, count, &condition);
    if (!is_pushed)
        destroy(kept);
    return is_pushed;
}

static bool take_place(host_copy *copy, const tarry__call *call) {
    tarry__dep *deps = call->deps;
    for (size_t i = 0; i <= call->input_count; i++) {
        deps[i] = tarry__call_dep(call, i);
        deps[i].unprepared = true;
    }
    size_t count = tarry__deps_merge(deps, call->input_count + 1);
    bool is_here = call->is_awaited || tarry__may_run_inline(call->engine);
    return (is_here && tarry__run_inline(deps, count, run_in_the_call, copy)) ||
           push(copy, call->op->name, deps, count);
}

/* Fills in the sources up to the first input that is not host data, and gives their count. */
static size_t find_sources(const tarry__call *call, source *sources) {
    for (size_t i = 0; i < call->input_count; i++) {
        const tarry_array *input = call->arrays[i];
        sources[i] = (source){input->chunk, tarry__host_data_get(input->chunk).buffer};
        if (sources[i].buffer)
            call->views[i] = tarry__host_data_view(sources[i].buffer, input);
        else if (input->size > 0)
            return i;
    }
    return call->input_count;
}

/* NULL after a failure, which the op's own task can meet and report. */
static tarry__buffer *make_result(tarry__call *call, const tarry_array *output) {
    tarry__buffer *result = NULL;
    tarry_error *error =
        tarry__buffer_create(call->engine, tarry__array_bytes(output), false, &result);
    if (!error) {
        call->views[call->input_count] = tarry__host_data_view(result, output);
        call->is_into = call->is_flat = false;
        tarry__storage_lender scratch;
        tarry__lender_open(&scratch, call->engine->storage);
        tarry__team team = tarry__crew_team(call->engine);
        team.lender = &scratch.lender;
        error = tarry__lender_close(&scratch, tarry__call_run(call, &team));
    }
    if (!error)
        return result;
    tarry_error_release(error);
    tarry__buffer_release(result);
    return NULL;
}

/* Only a map's destination can differ from its result in shape. */
static bool fills_chunk_with_integers(const tarry__call *call, const tarry_array *output) {
    tarry__kind kind = tarry__dtype_kind(output->dtype);
    return (kind == TARRY__KIND_SIGNED || kind == TARRY__KIND_UNSIGNED) && output->size > 0 &&
           tarry__array_bytes(output) == output->chunk->variable.bytes &&
           output->dtype == call->result_dtype &&
           (!call->rules->step || TARRY__SAME_SHAPE(output, call->inputs));
}

bool tarry__host_copy_launch(tarry__call *call, tarry_error **error) {
    const size_t count = call->input_count;
    const tarry_array *output = call->arrays[count];
    if (!fills_chunk_with_integers(call, output))
        return false;
    source one, *sources = count > 1 ? malloc(count * sizeof *sources) : &one;
    if (!sources)
        return false;

    size_t found = find_sources(call, sources);
    host_copy copy = {.output = output->chunk, .sources = sources, .source_count = count};
    if (found == count)
        *error = tarry__room_await(call->engine,
                                   &(tarry__demand){.extra_bytes = copy.output->variable.bytes,
                                                    .priority = tarry__queuing_priority});
    if (found == count && !*error)
        copy.result = make_result(call, output);
    bool is_launched = copy.result && take_place(&copy, call);
    tarry__buffer_release(copy.result);
    for (size_t i = 0; i < found; i++)
        tarry__buffer_release(sources[i].buffer);
    if (sources != &one)
        free(sources);
    return is_launched || *error;
}
