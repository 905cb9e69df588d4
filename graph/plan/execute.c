/* Going through a plan's steps. */
#include "graph/plan/execute.h"

#include <stdlib.h>

#include "graph/node/eval.h"
#include "ndarray/core/array.h"
#include "ndarray/ops/scope.h"

/* The arrays of one pass through a plan. Each slot holds a reference or NULL. */
typedef struct {
    const tarry__graph_plan *plan;
    tarry_array **slots;
    tarry_array **arrays; /* with `wanted`, room for any step's operands */
    bool *wanted;
} frame;

/* A last use takes the slot's own reference. From then on only queued work keeps the chunk. */
static tarry_array *fetch(frame *self, tarry__slot_use operand) {
    if (operand.slot == TARRY__NO_SLOT)
        return NULL;
    tarry_array *array = self->slots[operand.slot];
    if (!operand.is_last)
        return tarry_array_retain(array);
    self->slots[operand.slot] = NULL;
    return array;
}

/* A plan cannot see where its feeds come from, nor what control flow gives. Shapes that arrive in
 * those ways, and the counters of loops, are known only by their dtype. */
static bool is_on_integers(const tarry__graph_node *node, tarry_array *const *inputs) {
    for (size_t i = 0; i < node->input_count; i++) {
        if (inputs[i] && tarry__is_inexact(inputs[i]->dtype))
            return false;
    }
    return !(node->flags & TARRY__GRAPH_NODE_VARIES);
}

static tarry_error *take_step(frame *self, tarry__graph_run *run, const tarry__graph_step *step) {
    const tarry__graph_node *node = step->node;
    const tarry__slot_use *inputs = tarry__graph_step_operands(self->plan, step);
    const tarry__slot_use *outputs = inputs + node->input_count;
    for (size_t i = 0; i < node->input_count; i++)
        self->arrays[i] = fetch(self, inputs[i]);
    for (size_t i = 0; i < node->output_count; i++)
        self->wanted[i] = outputs[i].slot != TARRY__NO_SLOT;
    const bool runs_inline = step->runs_inline || is_on_integers(node, self->arrays);
    tarry_error *error = tarry__eval_node(run, node, runs_inline, self->arrays, self->wanted);
    for (size_t i = 0; i < node->output_count; i++) {
        if (self->wanted[i])
            self->slots[outputs[i].slot] = self->arrays[node->input_count + i];
    }
    return error;
}

/* A recorder that follows a weight has to see it being moved. */
static tarry_array *array_for(const tarry__graph_run *run, const tarry__graph_constant *constant) {
    if (!constant->copy)
        return constant->array;
    tarry__recorder *follower = tarry__recorder_newest(run->scope, &constant->array, 1);
    tarry__recorder_release(follower);
    return follower ? constant->array : constant->copy;
}

tarry_error *tarry__graph_plan_execute(tarry__graph_run *run, const tarry__graph_plan *plan,
                                       tarry_array **feeds, tarry_array **outputs) {
    frame self = {plan, calloc(plan->slot_count + 2 * plan->widest + 1, sizeof(tarry_array *)),
                  NULL, NULL};
    for (size_t i = 0; i < plan->key.feed_count; i++) {
        if (self.slots)
            self.slots[i] = feeds[i];
        else
            tarry_array_release(feeds[i]);
        feeds[i] = NULL;
    }
    if (!self.slots)
        return tarry__no_memory();
    self.arrays = self.slots + plan->slot_count;
    self.wanted = (bool *)(self.arrays + plan->widest);
    for (size_t i = 0; i < plan->constants.count; i++) {
        const tarry__graph_constant *constant = &tarry__graph_plan_constants(plan)[i];
        self.slots[constant->slot] = tarry_array_retain(array_for(run, constant));
    }

    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < plan->steps.count; i++)
        error = take_step(&self, run, &tarry__graph_plan_steps(plan)[i]);
    for (size_t i = 0; !error && i < plan->key.output_count; i++)
        outputs[i] = tarry_array_retain(self.slots[plan->output_slots[i]]);
    for (size_t i = 0; i < plan->slot_count; i++)
        tarry_array_release(self.slots[i]);
    free(self.slots);
    return error;
}
