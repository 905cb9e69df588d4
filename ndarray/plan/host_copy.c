#include "ndarray/plan/host_copy.h"

#include <stdlib.h>
#include <string.h>

#include "engine/hold.h"
#include "engine/push.h"
#include "engine/room.h"
#include "ndarray/core/crew.h"
#include "ndarray/core/execute.h"
#include "ndarray/core/host_data.h"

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
        if (buffer && (chunk->host.buffer != buffer ||
                       chunk->host.version != tarry__variable_version(&chunk->variable)))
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
    tarry__task_spec spec = {run_as_task, kept, destroy, name, .flags = TARRY__TASK_STATIC_NAME};
    bool is_pushed = tarry__push_if(engine, &spec, deps, count, &condition);
    if (!is_pushed)
        destroy(kept);
    return is_pushed;
}

static bool take_place(host_copy *copy, const char *name, tarry_array *const *arrays,
                       tarry__dep *deps, unsigned how) {
    size_t inputs = copy->source_count;
    for (size_t i = 0; i <= inputs; i++) {
        deps[i] = tarry__array_dep(arrays[i], i < inputs ? TARRY_READ : TARRY_OVERWRITE);
        deps[i].unprepared = true;
    }
    deps[inputs].is_first = tarry__launch_is_first(how);
    size_t count = tarry__deps_merge(deps, inputs + 1);
    bool is_here =
        how & TARRY__LAUNCH_EAGER || tarry__may_run_inline(copy->output->variable.engine);
    return (is_here && tarry__run_inline(deps, count, run_in_the_call, copy)) ||
           push(copy, name, deps, count);
}

/* Fills in the sources up to the first input that is not host data, and gives their count. */
static size_t find_sources(size_t count, tarry_array *const *inputs, tarry__view *views,
                           source *sources) {
    for (size_t i = 0; i < count; i++) {
        tarry__chunk *chunk = inputs[i]->chunk;
        sources[i] = (source){chunk, tarry__host_data_get(chunk).buffer};
        if (sources[i].buffer)
            views[i] = tarry__host_data_view(sources[i].buffer, inputs[i]);
        else if (inputs[i]->size > 0)
            return i;
    }
    return count;
}

/* NULL after a failure, which the op's own task can meet and report. */
static tarry__buffer *make_result(tarry__call call, tarry__view *views, const tarry_array *output) {
    tarry__buffer *result = NULL;
    tarry_error *error = tarry__buffer_create(tarry__array_engine(output),
                                              tarry__array_bytes(output), false, &result);
    if (!error) {
        views[call.input_count] = tarry__host_data_view(result, output);
        tarry__team team = tarry__crew_team(tarry__array_engine(output));
        call.team = &team;
        error = tarry__execute(&call, views, 1, output->dtype);
    }
    if (!error)
        return result;
    tarry_error_release(error);
    tarry__buffer_release(result);
    return NULL;
}

static bool fills_chunk_with_integers(const tarry_array *output, const tarry__layout *result) {
    tarry__kind kind = tarry__dtype_kind(output->dtype);
    return (kind == TARRY__KIND_SIGNED || kind == TARRY__KIND_UNSIGNED) && output->size > 0 &&
           tarry__array_bytes(output) == output->chunk->variable.bytes &&
           output->dtype == result->dtype && TARRY__SAME_SHAPE(output, result);
}

bool tarry__host_copy_launch(const tarry__op_row *row, const tarry__call *call,
                             tarry_array *const *arrays, tarry__view *views,
                             const tarry__layout *result, unsigned how, tarry_error **error) {
    size_t count = call->input_count;
    if (!(row->rules->flags & TARRY__COPIES) || !fills_chunk_with_integers(arrays[count], result))
        return false;
    source one;
    tarry__dep two[2];
    source *many = NULL;
    if (count > 1 && !(many = malloc(count * sizeof *many + (count + 1) * sizeof(tarry__dep))))
        return false;
    source *sources = many ? many : &one;
    tarry__dep *deps = many ? (tarry__dep *)(many + count) : two;

    size_t found = find_sources(count, arrays, views, sources);
    host_copy copy = {.output = arrays[count]->chunk, .sources = sources, .source_count = count};
    if (found == count)
        *error = tarry__room_await(
            copy.output->variable.engine,
            &(tarry__demand){NULL, 0, .extra_bytes = copy.output->variable.bytes});
    if (found == count && !*error)
        copy.result = make_result(*call, views, arrays[count]);
    bool is_launched = copy.result && take_place(&copy, row->op.name, arrays, deps, how);
    tarry__buffer_release(copy.result);
    for (size_t i = 0; i < found; i++) {
        views[i].data = NULL;
        tarry__buffer_release(sources[i].buffer);
    }
    free(many);
    return is_launched || *error;
}
