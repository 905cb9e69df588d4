#include "ndarray/plan/launch.h"

#include <stdlib.h>

#include "engine/hold.h"
#include "engine/push.h"
#include "ndarray/core/generator.h"
#include "ndarray/core/task_team.h"
#include "ndarray/plan/fusion.h"

enum {
    FEW_OPERANDS = 8,
    EAGER_ELEMENTS = 2 * TARRY_MAX_NDIM,
    INLINE_PREPARED_BYTES = TARRY__INLINE_ELEMENTS * sizeof(double),
    /* Ops on operands up to here take well under a millisecond. */
    BRIEF_ELEMENTS = 1 << 18,
    BRIEF_HEAVY_ELEMENTS = 1 << 16,
};

/* A job that is being launched. */
typedef struct {
    tarry__job job;
    unsigned how; /* TARRY__LAUNCH_ flags */
    tarry__dep *deps;
    size_t dep_count;
} launching;

/* Tells whether all the dependencies that read, or all those that write, could be prepared quickly.
 */
static bool prepare_in_the_call(const launching *self, bool writes) {
    for (size_t i = 0; i < self->dep_count; i++) {
        tarry__chunk *chunk = (tarry__chunk *)self->deps[i].variable;
        tarry_access access = self->deps[i].access;
        if ((access != TARRY_READ) != writes || tarry__chunk_is_ready(chunk, access))
            continue;
        if (chunk->variable.bytes > INLINE_PREPARED_BYTES)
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
static bool run_in_the_call(void *data) {
    launching *self = data;
    if (!prepare_in_the_call(self, false) || !prepare_in_the_call(self, true))
        return false;
    tarry_error *error = tarry__job_run(&self->job, NULL);
    if (error)
        tarry_error_release(error);
    return !error;
}

/* Whether a failed run leaves no trace that anyone could see. An elementwise op that stores its own
 * dtype fails only in copying an overlapping input, which is before it discards anything. */
static bool fails_unseen(const launching *self) {
    const tarry__job *job = &self->job;
    return !(self->how & TARRY__LAUNCH_INTO) ||
           (job->call.rules->flags & TARRY__ELEMENTWISE &&
            job->views[job->call.input_count].dtype == job->result_dtype);
}

/* Such an op checks all its indices before it writes. */
static bool updates_in_place(const tarry__job *job) {
    size_t output = job->call.input_count;
    return job->call.rules->flags & TARRY__UPDATES &&
           job->operands[0].chunk == job->operands[output].chunk &&
           job->operands[0].offset == job->operands[output].offset &&
           tarry__same_layout(&job->views[0], &job->views[output]);
}

static tarry_error *run_as_task(tarry_task *task, void *job) {
    tarry__team team = tarry__task_team(task, ((tarry__job *)job)->is_brief);
    tarry_error *error = tarry__job_run(job, &team);
    if (error)
        task->is_harmless = updates_in_place(job);
    return error;
}

static tarry_error *push(tarry_engine *engine, const tarry_op *op, const launching *self) {
    tarry__job *kept = tarry__job_keep(&self->job, op->attr_count);
    if (!kept)
        return tarry__no_memory();
    tarry__task_spec spec = {run_as_task, kept, free, op->name, .flags = TARRY__TASK_STATIC_NAME};
    if (!(engine->flags & TARRY_ENGINE_NO_FUSION))
        tarry__fusion_offer(kept, &spec);
    tarry_error *error = tarry__push(engine, &spec, self->deps, self->dep_count);
    if (error)
        free(kept);
    return error;
}

/* Fills in the operands, the dependencies and the outputs' views, and gives the size of the largest
 * array.
 */
static int64_t describe(launching *self, tarry_array *const *arrays) {
    tarry__job *job = &self->job;
    int64_t largest = 0;
    for (size_t i = 0; i < job->call.input_count + job->output_count; i++) {
        const tarry_array *array = arrays[i];
        job->operands[i] = (tarry__job_operand){0};
        if (!array)
            continue;
        bool is_output = i >= job->call.input_count;
        job->operands[i] = (tarry__job_operand){array->chunk, tarry__array_byte_offset(array)};
        if (is_output)
            job->views[i] = tarry__array_describe(array, NULL);
        tarry__dep *dep = &self->deps[self->dep_count++];
        *dep = tarry__array_dep(array, is_output ? TARRY_OVERWRITE : TARRY_READ);
        dep->is_first = is_output && tarry__launch_is_first(self->how);
        largest = array->size > largest ? array->size : largest;
    }
    self->dep_count = tarry__deps_merge(self->deps, self->dep_count);
    return largest;
}

static tarry_error *launch(tarry_engine *engine, const tarry__op_row *row,
                           tarry_array *const *arrays, launching *self) {
    int64_t largest = describe(self, arrays);
    bool heavy = row->rules->flags & TARRY__HEAVY;
    bool few = self->job.call.input_count < FEW_OPERANDS;
    bool is_here = self->how & TARRY__LAUNCH_EAGER && largest <= EAGER_ELEMENTS &&
                           self->job.call.input_count <= EAGER_ELEMENTS
                       ? tarry__has_spare_memory(engine)
                       : few && largest <= TARRY__INLINE_ELEMENTS && tarry__may_run_inline(engine);
    if (is_here && !heavy && fails_unseen(self) &&
        tarry__run_inline(self->deps, self->dep_count, run_in_the_call, self))
        return NULL;
    self->job.is_brief = few && largest <= (heavy ? BRIEF_HEAVY_ELEMENTS : BRIEF_ELEMENTS);
    return push(engine, &row->op, self);
}

tarry_error *tarry__launch(tarry_engine *engine, const tarry__op_row *row,
                           tarry_array *const *arrays, tarry__view *views, size_t input_count,
                           tarry_value *attrs, tarry_dtype result_dtype, unsigned how) {
    int64_t draws[TARRY__MAX_ATTRS][2];
    for (size_t i = 0; i < row->op.attr_count; i++) {
        if (attrs[i].kind == TARRY_VALUE_GENERATOR) {
            tarry__generator_draw(attrs[i].generator, draws[i]);
            attrs[i] = (tarry_value){.kind = TARRY_VALUE_LIST, .count = 2, .list = draws[i]};
        }
    }

    size_t count = input_count + row->op.output_count;
    tarry__job_operand few_operands[FEW_OPERANDS];
    tarry__dep few_deps[FEW_OPERANDS];
    tarry__job_operand *many = NULL;
    if (count > FEW_OPERANDS && !(many = malloc(count * (sizeof *many + sizeof(tarry__dep)))))
        return tarry__no_memory();
    launching self = {
        .job = {.call = {.rules = row->rules,
                         .attrs = attrs,
                         .inputs = views,
                         .input_count = input_count},
                .output_count = row->op.output_count,
                .result_dtype = result_dtype,
                .views = views,
                .operands = many ? many : few_operands},
        .how = how,
        .deps = many ? (tarry__dep *)(many + count) : few_deps,
    };
    tarry_error *error = launch(engine, row, arrays, &self);
    if (many)
        free(many);
    return error;
}
