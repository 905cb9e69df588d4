/* Cuts the views of a pass down to a box, and hands them to its kernel. */
#include "ndarray/plan/pass.h"

#include "ndarray/core/emitted_code.h"
#include "ndarray/kernels/device/map.h"
#include "ndarray/kernels/device/reduce.h"
#include "ndarray/kernels/map/activation.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/map/program.h"
#include "ndarray/kernels/map/strips.h"

enum {
    MOST_VIEWS = TARRY__MAX_STEPS * (TARRY__MAX_OPERANDS + 1) + TARRY__MAX_ROW_OPERANDS + 1
};

_Static_assert(TARRY__WINDOW_PLACES *TARRY__MAX_OPERANDS < TARRY__MAX_NUMBERS,
               "a launcher has room for a pipeline's numbers");

/* Room for the views of one pass. */
typedef struct {
    const tarry__pass_site *site;
    tarry__row_box box;
    int64_t first; /* the box's row */
    size_t view_count, number_count;
    tarry__view views[MOST_VIEWS];
    int64_t numbers[(MOST_VIEWS + 1) * TARRY_MAX_NDIM];
} cutter;

char *tarry__site_locate(const tarry__pass_site *site, const tarry__planned_chunk *chunk,
                         int64_t offset) {
    if (chunk->home != TARRY__IN_TILE)
        return (chunk->host ? chunk->host : chunk)->data + offset;
    const tarry__tile_slot *slot = &site->blueprint->slots[chunk->slot];
    return site->slots + (slot->offset + offset - site->rows.first * slot->pitch);
}

static int64_t *take_numbers(cutter *self, size_t count) {
    self->number_count += count;
    return self->numbers + self->number_count - count;
}

static tarry__view *cut(cutter *self, const tarry__planned_op *op, size_t operand) {
    tarry__view part;
    const int64_t offset = tarry__box_cut(&self->box, (tarry__row_use){op->call, operand}, &part,
                                          take_numbers(self, op->call->views[operand].ndim));
    const tarry__planned_chunk *chunk = op->chunks[operand];
    if (chunk && self->site->on_gpu)
        tarry__work_place(self->site->on_gpu, &part, chunk->chunk, chunk->data, (size_t)offset);
    else if (chunk)
        part.data = tarry__site_locate(self->site, chunk, offset);
    self->views[self->view_count] = part;
    return &self->views[self->view_count++];
}

static const tarry__view *cut_store(cutter *self, size_t member) {
    const tarry__blueprint *blueprint = self->site->blueprint;
    const tarry__planned_op *op = &blueprint->ops[member];
    tarry__view *part = cut(self, op, op->call->input_count);
    if ((int)member == blueprint->lagging) {
        int64_t *strides = take_numbers(self, op->call->outputs->ndim);
        tarry__dense_strides(strides, part->shape, op->call->outputs->ndim);
        part->strides = strides;
        part->data = self->site->aside + (self->first - self->site->rows.first) *
                                             tarry__row_bytes(op->call, blueprint->plan.rows);
    }
    return part;
}

static size_t list_steps(cutter *self, uint32_t members, tarry__step *steps) {
    const tarry__planned_op *ops = self->site->blueprint->ops;
    uint8_t places[TARRY__WINDOW_PLACES];
    size_t count = 0;
    TARRY__EACH_PLACE (member, members) {
        const tarry__planned_op *op = &ops[member];
        tarry__step *step = &steps[count];
        *step = op->call->step;
        for (size_t i = 0; i < step->loop.operand_count; i++) {
            const size_t operand = (size_t)(step->operands[i].view - op->call->views);
            step->operands[i] = op->sources[operand] == TARRY__NO_MEMBER
                                    ? (tarry__step_input){.view = cut(self, op, operand)}
                                    : (tarry__step_input){.step = places[op->sources[operand]]};
        }
        step->store = op->stores ? cut_store(self, member) : NULL;
        places[member] = (uint8_t)count++;
    }
    return count;
}

static void run_program(cutter *self, uint32_t members) {
    const tarry__call *first = self->site->blueprint->ops[__builtin_ctz(members)].call;
    tarry__step steps[TARRY__MAX_STEPS];
    const size_t count = list_steps(self, members, steps);
    if (count == 1 && first->rules->flags & TARRY__COPIES && steps->store &&
        steps->store->data != steps->operands->view->data)
        tarry__copy(self->site->team, steps->store, steps->operands->view); /* it can transpose */
    else
        tarry__program_run(self->site->team, tarry__emitted_code(first->engine), steps, count);
}

/* Whoever runs the pass sees to it that no value is left half overwritten. */
static tarry_error *run_call(cutter *self, const tarry__planned_op *op, tarry__epilogue epilogue) {
    tarry__call part = *op->call;
    part.inputs = part.views = self->views + self->view_count;
    part.outputs = part.views + part.input_count;
    part.replaces_value = part.computes_aside = false;
    part.epilogue = epilogue;
    part.steady_inputs = 0;
    for (size_t i = 0; i <= part.input_count; i++) {
        const tarry__planned_chunk *chunk = op->chunks[i];
        cut(self, op, i);
        if (chunk && chunk->last_writer == TARRY__NO_MEMBER && !chunk->is_donor)
            part.steady_inputs |= UINT32_C(1) << i;
    }
    return tarry__call_run(&part, self->site->team);
}

typedef struct {
    tarry__strip_program program;
    atomic_bool has_begun;
} epilogue_run;

static void take_strip(void *data, tarry__strip strip) {
    epilogue_run *self = data;
    if (!atomic_load_explicit(&self->has_begun, memory_order_relaxed))
        atomic_store_explicit(&self->has_begun, true, memory_order_relaxed);
    if (strip.rows > 0)
        tarry__strip_program_run(&self->program, strip);
}

tarry_error *tarry__pass_run_head(const tarry__pass_site *site, bool *has_run_epilogue) {
    const tarry__blueprint *blueprint = site->blueprint;
    const tarry__planned_op *head = &blueprint->ops[blueprint->head];
    cutter self; /* not cleared, as below */
    self.site = site;
    self.first = 0;
    self.view_count = self.number_count = self.box.depth = 0;
    tarry__step steps[TARRY__MAX_STEPS];
    const size_t count = list_steps(&self, blueprint->passes[blueprint->epilogue], steps);
    epilogue_run run;
    atomic_init(&run.has_begun, false);
    const bool is_open =
        tarry__strip_program_open(&run.program, tarry__emitted_code(head->call->engine), steps,
                                  count, head->call->rows.column_axis);
    tarry__layer_activation activation;
    const bool is_activation =
        is_open &&
        tarry__find_activation(&activation, steps, count, cut(&self, head, head->call->input_count),
                               head->call->rows.column_axis);
    tarry_error *error = run_call(
        &self, head,
        (tarry__epilogue){is_open ? take_strip : NULL, &run, is_activation ? &activation : NULL});
    if (is_open)
        tarry__strip_program_close(&run.program);
    *has_run_epilogue = atomic_load_explicit(&run.has_begun, memory_order_relaxed);
    return error;
}

tarry_error *tarry__pass_run(const tarry__pass_site *site, uint32_t members) {
    const tarry__planned_op *op = &site->blueprint->ops[__builtin_ctz(members)];
    const int64_t end = site->rows.first + site->rows.count;
    const size_t depth = end ? tarry__rows_depth(op->call, site->blueprint->plan.rows) : 0;
    tarry_error *error = NULL;
    cutter self; /* not cleared: it is large, and most passes use little of it */
    self.site = site;
    self.first = site->rows.first;
    do {
        self.view_count = self.number_count = 0;
        tarry__box_find(&self.box, tarry__frame_of(op->call), depth, self.first, end - self.first);
        if (op->call->rules->step)
            run_program(&self, members);
        else
            error = run_call(&self, op, (tarry__epilogue){0});
        self.first += self.box.rows;
    } while (!error && self.first < end);
    return error;
}

void tarry__pass_enqueue(const tarry__pass_site *site, uint32_t maps,
                         const tarry__planned_op *reducer) {
    tarry__launcher *launcher = &site->on_gpu->launcher;
    cutter self; /* not cleared, as above */
    self.site = site;
    self.first = 0;
    self.view_count = self.number_count = self.box.depth = 0;
    tarry__step steps[TARRY__MAX_STEPS];
    const size_t count = list_steps(&self, maps, steps);
    if (!reducer) {
        tarry__device_map(launcher, steps, count);
        return;
    }
    tarry__reduction reduction;
    reducer->call->rules->reduction(reducer->call, &reduction);
    const tarry__view *input = count == 0               ? cut(&self, reducer, 0)
                               : steps[count - 1].store ? steps[count - 1].store
                                                        : reducer->call->inputs;
    tarry__device_reduce(launcher, cut(&self, reducer, 1), input, steps, count, &reduction);
}
