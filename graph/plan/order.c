/* Finding a plan's steps, by a depth-first walk from the requested values. Each node comes right
 * after the last of its inputs, which keeps the lives of values short. */
#include "graph/plan/order.h"

#include <stdlib.h>
#include <string.h>

#define UNSEEN TARRY__NO_SLOT
#define UNDER_WAY (TARRY__NO_SLOT - 1) /* its producer is on the stack */

typedef struct {
    const tarry__graph_value *value; /* for whose sake the node is there */
    size_t next_input;
} visit;

typedef struct {
    tarry__graph_plan *plan;
    tarry__growable *captures;
    uint32_t *slots;       /* by the id of each value */
    tarry__growable stack; /* of visit */
} walk;

static visit *top(const walk *self) {
    return self->stack.count > 0 ? (visit *)self->stack.items + self->stack.count - 1 : NULL;
}

static tarry_error *lacking(const walk *self, const tarry__graph_value *value) {
    const char *problem = value->is_input ? "is an input, but was not fed" : "is not defined";
    if (!top(self))
        return tarry__invalid("'%s' %s", value->name, problem);
    return tarry__invalid("'%s' %s, and '%s' needs it", value->name, problem,
                          top(self)->value->name);
}

/* Gives the value a slot, or else puts its producer on the stack. */
static tarry_error *require(walk *self, tarry__graph_value *value) {
    uint32_t *slot = &self->slots[value->id];
    if (*slot == UNDER_WAY)
        return tarry__invalid("'%s' depends on itself, by way of '%s'", value->name,
                              top(self)->value->name);
    if (*slot != UNSEEN)
        return NULL;
    if (value->producer) {
        visit *next = tarry__growable_extend(&self->stack, sizeof *next, 1);
        if (!next)
            return tarry__no_memory();
        *next = (visit){value, 0};
        for (size_t i = 0; i < value->producer->output_count; i++) {
            const tarry__graph_value *output = value->producer->outputs[i];
            if (output && self->slots[output->id] == UNSEEN)
                self->slots[output->id] = UNDER_WAY;
        }
        return NULL;
    }
    *slot = self->plan->slot_count++;
    if (value->weight)
        return tarry__graph_plan_add_constant(self->plan, *slot, tarry_array_retain(value->weight),
                                              false);
    if (!self->captures || value->is_hidden)
        return lacking(self, value);
    return tarry__graph_values_add(self->captures, value) ? NULL : tarry__no_memory();
}

/* An output that is fed keeps the feed's slot. */
static tarry_error *add_step(walk *self, const tarry__graph_node *node) {
    tarry__graph_plan *plan = self->plan;
    tarry__graph_step made = {.node = node, .first = plan->operands.count};
    tarry__slot_use *operand = tarry__growable_extend(&plan->operands, sizeof *operand,
                                                      node->input_count + node->output_count);
    tarry__graph_step *step =
        operand ? tarry__growable_extend(&plan->steps, sizeof *step, 1) : NULL;
    if (!step)
        return tarry__no_memory();
    *step = made;
    for (size_t i = 0; i < node->input_count; i++) {
        const tarry__graph_value *input = node->inputs[i];
        *operand++ = (tarry__slot_use){.slot = input ? self->slots[input->id] : TARRY__NO_SLOT};
    }
    for (size_t i = 0; i < node->output_count; i++, operand++) {
        const tarry__graph_value *output = node->outputs[i];
        *operand = (tarry__slot_use){.slot = TARRY__NO_SLOT};
        if (output && self->slots[output->id] == UNDER_WAY)
            operand->slot = self->slots[output->id] = plan->slot_count++;
    }
    return NULL;
}

static tarry_error *reach(walk *self, tarry__graph_value *value) {
    tarry_error *error = require(self, value);
    for (visit *at; !error && (at = top(self));) {
        const tarry__graph_node *node = at->value->producer;
        if (at->next_input < node->input_count) {
            tarry__graph_value *input = node->inputs[at->next_input++];
            error = input ? require(self, input) : NULL;
        } else {
            self->stack.count--;
            error = add_step(self, node);
        }
    }
    return error;
}

static tarry_error *drop_unused_outputs(tarry__graph_plan *plan) {
    uint32_t *uses = tarry__graph_plan_count_uses(plan);
    if (!uses)
        return tarry__no_memory();
    tarry__slot_use *operands = plan->operands.items;
    for (size_t i = 0; i < plan->operands.count; i++) {
        if (operands[i].slot != TARRY__NO_SLOT && uses[operands[i].slot] == 0)
            operands[i].slot = TARRY__NO_SLOT;
    }
    free(uses);
    return NULL;
}

static tarry_error *walk_graph(walk *self, const tarry__graph_plan_key *key) {
    for (size_t i = 0; i < key->feed_count; i++)
        self->slots[key->feeds[i]->id] = self->plan->slot_count++;
    for (size_t i = 0; i < key->output_count; i++) {
        tarry_error *error = reach(self, key->outputs[i]);
        if (error)
            return error;
        self->plan->output_slots[i] = self->slots[key->outputs[i]->id];
    }
    return drop_unused_outputs(self->plan);
}

tarry_error *tarry__graph_plan_order(const tarry__graph_plan_key *key, size_t value_count,
                                     tarry__growable *captures, tarry__graph_plan **out) {
    const size_t size = (value_count + 1) * sizeof(uint32_t);
    walk self = {
        .plan = tarry__graph_plan_create(key), .captures = captures, .slots = malloc(size)};
    if (self.slots)
        memset(self.slots, 0xff, size);
    tarry_error *error = self.plan && self.slots ? walk_graph(&self, key) : tarry__no_memory();
    free(self.slots);
    free(self.stack.items);
    *out = self.plan;
    return error;
}
