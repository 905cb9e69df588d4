/* Running once, for a plan, the steps that need only constants. What they make is released at its
 * last use here too, so only the constants that later steps read stay. */
#include "graph/plan/precompute.h"

#include <stdlib.h>

#include "graph/node/eval.h"

typedef struct {
    tarry__graph_plan *plan;
    uint32_t *uses;       /* that are left, for each slot */
    uint32_t *constants;  /* for each slot, its index among the plan's constants plus 1, or 0 */
    tarry__growable room; /* of tarry_array *, for one step's operands and flags */
} precomputation;

static tarry__graph_constant *constant_at(const precomputation *self, uint32_t slot) {
    return self->constants[slot]
               ? &tarry__graph_plan_constants(self->plan)[self->constants[slot] - 1]
               : NULL;
}

static tarry_error *can_precompute(precomputation *self, const tarry__graph_step *step, bool *can) {
    const tarry__graph_node *node = step->node;
    const tarry__slot_use *inputs = tarry__graph_step_operands(self->plan, step);
    *can = !(node->flags & TARRY__GRAPH_NODE_VARIES) && !node->bodies[0];
    for (size_t i = 0; *can && i < node->input_count; i++)
        *can = inputs[i].slot == TARRY__NO_SLOT || constant_at(self, inputs[i].slot);
    tarry_error *error = NULL;
    for (size_t i = 0; *can && i < node->input_count; i++) {
        if (inputs[i].slot != TARRY__NO_SLOT)
            error = tarry__graph_plan_rely_on(self->plan, constant_at(self, inputs[i].slot), can);
    }
    return error;
}

static tarry_array *use(precomputation *self, uint32_t slot) {
    if (slot == TARRY__NO_SLOT)
        return NULL;
    tarry__graph_constant *constant = constant_at(self, slot);
    tarry_array *array = constant->array;
    if (--self->uses[slot] > 0)
        return tarry_array_retain(array);
    constant->array = NULL;
    return array;
}

static tarry_error *precompute_step(precomputation *self, tarry__graph_run *run,
                                    const tarry__graph_step *step) {
    const tarry__graph_node *node = step->node;
    const tarry__slot_use *inputs = tarry__graph_step_operands(self->plan, step);
    const tarry__slot_use *outputs = inputs + node->input_count;
    self->room.count = 0;
    tarry_array **arrays = tarry__growable_extend(&self->room, sizeof(tarry_array *),
                                                  node->input_count + 2 * node->output_count);
    if (!arrays)
        return tarry__no_memory();
    tarry_array **results = arrays + node->input_count;
    bool *wanted = (bool *)(results + node->output_count);
    for (size_t i = 0; i < node->input_count; i++)
        arrays[i] = use(self, inputs[i].slot);
    for (size_t i = 0; i < node->output_count; i++)
        wanted[i] = outputs[i].slot != TARRY__NO_SLOT;

    tarry_error *error = tarry__eval_node(run, node, true, arrays, wanted);
    for (size_t i = 0; i < node->output_count; i++) {
        if (error || !wanted[i])
            tarry_array_release(results[i]);
        else if (!(error = tarry__graph_plan_add_constant(self->plan, outputs[i].slot, results[i],
                                                          true)))
            self->constants[outputs[i].slot] = (uint32_t)self->plan->constants.count;
    }
    return error;
}

static tarry_error *precompute_steps(precomputation *self, tarry__graph_run *run) {
    tarry__graph_plan *plan = self->plan;
    for (size_t i = 0; i < plan->constants.count; i++)
        self->constants[tarry__graph_plan_constants(plan)[i].slot] = (uint32_t)i + 1;
    tarry__graph_step *steps = tarry__graph_plan_steps(plan);
    size_t kept = 0;
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < plan->steps.count; i++) {
        bool can = false;
        error = can_precompute(self, &steps[i], &can);
        if (can)
            error = precompute_step(self, run, &steps[i]);
        else
            steps[kept++] = steps[i];
    }
    plan->steps.count = kept;
    return error;
}

tarry_error *tarry__graph_plan_precompute(tarry__graph_plan *plan, tarry__graph_run *run) {
    precomputation self = {.plan = plan,
                           .uses = tarry__graph_plan_count_uses(plan),
                           .constants = calloc((size_t)plan->slot_count + 1, sizeof(uint32_t))};
    tarry_error *error =
        self.uses && self.constants ? precompute_steps(&self, run) : tarry__no_memory();
    free(self.uses);
    free(self.constants);
    free(self.room.items);
    return error;
}
