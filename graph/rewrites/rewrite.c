/* The pass that offers each step of a plan to the rewrites, and puts their shortcuts in place. */
#include "graph/rewrites/rewrite.h"

#include <stdlib.h>

#include "graph/rewrites/layer_norm.h"
#include "graph/rewrites/layers.h"
#include "ndarray/ops/scope.h"

static tarry__rewrite *const rewrites[] = {
    tarry__rewrite_conv,
    tarry__rewrite_matmul,
    tarry__rewrite_pool,
    tarry__rewrite_layer_norm,
    NULL,
};

/* These ops have shortcuts that read such memory, and give the same bits for any strides. */
static bool likes_channels_last(const tarry__rewriter *self, const tarry__graph_step *step) {
    return tarry__rewriter_match(self, step, &tarry__op_conv) ||
           tarry__rewriter_match(self, step, &tarry__op_add) ||
           tarry__rewriter_match(self, step, &tarry__op_max_pool) ||
           tarry__rewriter_match(self, step, &tarry__op_avg_pool);
}

static void gather_facts(tarry__rewriter *self) {
    const tarry__graph_plan *plan = self->plan;
    for (uint32_t i = 0; i < plan->constants.count; i++)
        self->slots[tarry__graph_plan_constants(plan)[i].slot].constant = i + 1;
    for (uint32_t i = 0; i < plan->steps.count; i++) {
        const tarry__graph_step *step = &tarry__graph_plan_steps(plan)[i];
        const tarry__slot_use *operands = tarry__graph_step_operands(plan, step);
        for (size_t j = 0; j < step->node->input_count + step->node->output_count; j++) {
            if (operands[j].slot == TARRY__NO_SLOT)
                continue;
            tarry__slot_facts *facts = &self->slots[operands[j].slot];
            *(j < step->node->input_count ? &facts->last_user : &facts->producer) = i + 1;
            facts->channels_last_uses +=
                j < step->node->input_count && likes_channels_last(self, step);
        }
    }
}

/* Each shortcut goes where the latest of its steps was, and they all follow it. Nothing else reads
 * what the earlier ones make, so they can wait that long. The new list is filled from its end. */
static tarry_error *reorder(tarry__rewriter *self) {
    tarry__graph_plan *plan = self->plan;
    const tarry__graph_step *shortcuts = self->shortcuts.items;
    size_t count = plan->steps.count + self->shortcuts.count, next = count;
    tarry__graph_step *steps = malloc(count * sizeof *steps);
    size_t *ends = calloc(self->shortcuts.count, sizeof *ends);
    for (size_t i = plan->steps.count; steps && ends && i-- > 0;) {
        size_t *end = &next;
        if (self->replaced_by[i]) {
            const size_t owner = self->replaced_by[i] - 1;
            end = &ends[owner];
            if (*end == 0) {
                *end = next;
                next -= shortcuts[owner].replaces + 1;
                steps[next] = shortcuts[owner];
            }
        }
        steps[--*end] = tarry__graph_plan_steps(plan)[i];
    }
    const bool done = steps && ends;
    free(ends);
    free(done ? plan->steps.items : steps);
    if (done)
        plan->steps = (tarry__growable){steps, count, count};
    return done ? NULL : tarry__no_memory();
}

static tarry_error *rewrite_steps(tarry__rewriter *self, tarry__graph_run *run) {
    const size_t owned = self->scope->count;
    gather_facts(self);
    for (size_t i = 0; !self->scope->error && i < self->plan->steps.count; i++) {
        for (tarry__rewrite *const *each = rewrites; *each && !self->replaced_by[i]; each++)
            (*each)(self, &tarry__graph_plan_steps(self->plan)[i]);
        tarry__scope_drop_since(self->scope, owned, NULL, 0);
    }
    tarry_error *error = tarry__graph_run_take_error(run, NULL);
    return error || self->shortcuts.count == 0 ? error : reorder(self);
}

tarry_error *tarry__graph_plan_rewrite(tarry__graph_plan *plan, tarry__graph_run *run) {
    tarry__rewriter self = {.plan = plan,
                            .scope = run->scope,
                            .slots = calloc((size_t)plan->slot_count + 1, sizeof *self.slots),
                            .slot_count = plan->slot_count,
                            .uses = tarry__graph_plan_count_uses(plan),
                            .replaced_by = calloc(plan->steps.count + 1, sizeof(uint32_t))};
    tarry_error *error = self.slots && self.uses && self.replaced_by ? rewrite_steps(&self, run)
                                                                     : tarry__no_memory();
    free(self.slots);
    free(self.uses);
    free(self.replaced_by);
    free(self.shortcuts.items);
    return error;
}
