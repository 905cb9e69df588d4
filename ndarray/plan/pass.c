/* Cuts the views of a pass down to a box, and hands them to its kernel. */
#include "ndarray/plan/pass.h"

#include "ndarray/core/emitted_code.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/map/program.h"

enum {
    MOST_VIEWS = TARRY__MAX_STEPS * (TARRY__MAX_OPERANDS + 1)
};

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
    if (chunk->home == TARRY__IN_MEMORY)
        return chunk->data + offset;
    const tarry__tile_slot *slot = &site->blueprint->slots[chunk->slot];
    return site->slots + (slot->offset + offset - site->rows.first * slot->pitch);
}

static int64_t *take_numbers(cutter *self, size_t count) {
    self->number_count += count;
    return self->numbers + self->number_count - count;
}

static tarry__view *cut(cutter *self, const tarry__planned_op *op, size_t operand) {
    tarry__view *part = &self->views[self->view_count++];
    const int64_t offset = tarry__box_cut(&self->box, (tarry__row_use){op->call, operand}, part,
                                          take_numbers(self, op->call->views[operand].ndim));
    if (op->chunks[operand])
        part->data = tarry__site_locate(self->site, op->chunks[operand], offset);
    return part;
}

static const tarry__view *cut_store(cutter *self, size_t member) {
    const tarry__blueprint *blueprint = self->site->blueprint;
    const tarry__planned_op *op = &blueprint->ops[member];
    tarry__view *part = cut(self, op, op->call->input_count);
    if ((int)member == blueprint->lagging) {
        int64_t *strides = take_numbers(self, part->ndim);
        tarry__dense_strides(strides, part->shape, part->ndim);
        part->strides = strides;
        part->data = self->site->aside + (self->first - self->site->rows.first) *
                                             tarry__row_bytes(op->call, blueprint->plan.rows);
    }
    return part;
}

static void run_program(cutter *self, uint32_t members) {
    const tarry__planned_op *ops = self->site->blueprint->ops;
    const tarry__call *first = ops[__builtin_ctz(members)].call;
    tarry__step steps[TARRY__MAX_STEPS];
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
    if (count == 1 && first->rules->flags & TARRY__COPIES && steps->store &&
        steps->store->data != steps->operands->view->data)
        tarry__copy(self->site->team, steps->store, steps->operands->view); /* it can transpose */
    else
        tarry__program_run(self->site->team, tarry__emitted_code(first->engine), steps, count);
}

/* Whoever runs the pass sees to it that no value is left half overwritten. */
static tarry_error *run_call(cutter *self, const tarry__planned_op *op) {
    tarry__call part = *op->call;
    for (size_t i = 0; i <= part.input_count; i++)
        cut(self, op, i);
    part.inputs = part.views = self->views;
    part.outputs = self->views + part.input_count;
    part.replaces_value = part.computes_aside = false;
    return tarry__call_run(&part, self->site->team);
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
            error = run_call(&self, op);
        self.first += self.box.rows;
    } while (!error && self.first < end);
    return error;
}
