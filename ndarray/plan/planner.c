/* Sorts the members into passes, and then goes backwards to find those that are needed. */
#include "ndarray/plan/planner.h"

#include "ndarray/kernels/base/counts.h"

enum {
    NONE = -1 /* of members, passes and moments alike */
};

typedef struct {
    const tarry__op_outline *ops;
    tarry__plan *plan;
    uint32_t passes[TARRY__WINDOW_PLACES];
    int8_t last_passes_to_write[TARRY__MAX_PLANNED_CHUNKS];
    bool is_needed[TARRY__MAX_PLANNED_CHUNKS]; /* going backwards: its value has to be stored */
} planner;

static uint32_t inputs_of(const tarry__op_outline *op) {
    return op->used & ~(UINT32_C(1) << op->output);
}

/* Whether the user meets the writer's output chunk only through the writer's own view. */
static bool respects(const tarry__op_outline *user, const tarry__op_outline *writer) {
    TARRY__EACH_PLACE (i, user->used) {
        if (user->chunks[i] == writer->chunks[writer->output] &&
            user->views[i] != writer->views[writer->output])
            return false;
    }
    return true;
}

static bool fits_program(const planner *self, const tarry__op_outline *op, int pass) {
    const tarry__op_outline *first = &self->ops[__builtin_ctz(self->passes[pass])];
    if (!op->is_map || !first->is_map || op->shape != first->shape)
        return false;
    TARRY__EACH_PLACE (other, self->passes[pass]) {
        if (!respects(op, &self->ops[other]) ||
            (!op->is_lagging && !respects(&self->ops[other], op)))
            return false;
    }
    return true;
}

/* A map joins the last pass that it has to follow, or failing that the last of all. */
static int choose_pass(planner *self, const tarry__op_outline *op) {
    tarry__plan *plan = self->plan;
    const int last = (int)plan->pass_count - 1;
    int earliest = (int)plan->chunks[op->chunks[op->output]].last_pass_to_use;
    TARRY__EACH_PLACE (i, inputs_of(op))
        earliest = (int)tarry__larger(earliest, self->last_passes_to_write[op->chunks[i]]);
    if (earliest != NONE && fits_program(self, op, earliest))
        return earliest;
    if (last > earliest && fits_program(self, op, last))
        return last;
    self->passes[plan->pass_count] = 0;
    return (int)plan->pass_count++;
}

static void place(planner *self, size_t member) {
    const tarry__op_outline *op = &self->ops[member];
    tarry__op_plan *placed = &self->plan->ops[member];
    *placed = (tarry__op_plan){.pass = (int8_t)choose_pass(self, op)};
    self->passes[placed->pass] |= UINT32_C(1) << member;
    for (size_t i = 0; i < TARRY__MAX_ROW_OPERANDS; i++)
        placed->sources[i] = NONE;
    TARRY__EACH_PLACE (i, op->used) {
        tarry__chunk_plan *chunk = &self->plan->chunks[op->chunks[i]];
        if (self->last_passes_to_write[op->chunks[i]] == placed->pass)
            placed->sources[i] = chunk->last_writer;
        if (chunk->last_pass_to_use < placed->pass)
            chunk->last_pass_to_use = placed->pass;
        self->is_needed[op->chunks[i]] = !(op->privates >> i & 1);
    }
    self->plan->chunks[op->chunks[op->output]].last_writer = (int8_t)member;
    self->last_passes_to_write[op->chunks[op->output]] = placed->pass;
}

static void settle(planner *self, size_t member) {
    const tarry__op_outline *op = &self->ops[member];
    tarry__op_plan *placed = &self->plan->ops[member];
    const int16_t moment = (int16_t)tarry__moment_in_pass(placed->pass, member);
    const uint8_t written = op->chunks[op->output];
    tarry__chunk_plan *output = &self->plan->chunks[written];
    const bool is_superseded =
        output->first_store != NONE && tarry__pass_of_moment(output->first_store) == placed->pass;
    placed->stores = (self->is_needed[written] && !is_superseded) || op->may_fail;
    placed->is_live |= placed->stores;
    if (placed->stores)
        output->first_store = moment;
    self->is_needed[written] &= !op->overwrites;
    TARRY__EACH_PLACE (i, placed->is_live ? inputs_of(op) : 0) {
        tarry__chunk_plan *input = &self->plan->chunks[op->chunks[i]];
        if (placed->sources[i] != NONE) {
            self->plan->ops[placed->sources[i]].is_live = true;
        } else {
            self->is_needed[op->chunks[i]] = true;
            input->last_load = (int16_t)tarry__larger(input->last_load, moment);
        }
    }
}

void tarry__plan_make(tarry__plan *plan, const tarry__outline *outline) {
    planner self = {outline->ops, .plan = plan};
    plan->pass_count = 0;
    for (size_t chunk = 0; chunk < outline->chunk_count; chunk++) {
        plan->chunks[chunk] = (tarry__chunk_plan){NONE, NONE, NONE, NONE};
        self.last_passes_to_write[chunk] = NONE;
    }
    for (size_t member = 0; member < outline->count; member++)
        place(&self, member);
    for (size_t member = outline->count; member-- > 0;)
        settle(&self, member);
}
