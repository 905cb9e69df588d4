/* Looking at a plan's steps and constants, and adding shortcuts to it. */
#include "graph/rewrites/rewriter.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/ops/scope.h"

static size_t index_of(const tarry__rewriter *self, const tarry__graph_step *step) {
    return (size_t)(step - tarry__graph_plan_steps(self->plan));
}

static const tarry__graph_step *step_at(const tarry__rewriter *self, uint32_t number) {
    return number > 0 ? &tarry__graph_plan_steps(self->plan)[number - 1] : NULL;
}

static tarry__slot_facts facts_of(const tarry__rewriter *self, uint32_t slot) {
    return slot < self->slot_count ? self->slots[slot] : (tarry__slot_facts){0};
}

const tarry__graph_step *tarry__rewriter_match(const tarry__rewriter *self,
                                               const tarry__graph_step *step,
                                               const tarry__op_row *op) {
    return step && step->node->op == &op->op && !self->replaced_by[index_of(self, step)] ? step
                                                                                         : NULL;
}

uint32_t tarry__rewriter_input(const tarry__rewriter *self, const tarry__graph_step *step,
                               size_t index) {
    return step && index < step->node->own_input_count
               ? tarry__graph_step_operands(self->plan, step)[index].slot
               : TARRY__NO_SLOT;
}

uint32_t tarry__rewriter_source(const tarry__rewriter *self, const tarry__graph_step *step,
                                size_t attr) {
    if (!step || !step->node->sources || !step->node->sources[attr])
        return TARRY__NO_SLOT;
    size_t index = step->node->own_input_count;
    for (size_t i = 0; i < attr; i++)
        index += step->node->sources[i] != NULL;
    return tarry__graph_step_operands(self->plan, step)[index].slot;
}

uint32_t tarry__rewriter_output(const tarry__rewriter *self, const tarry__graph_step *step) {
    return step ? tarry__graph_step_operands(self->plan, step)[step->node->input_count].slot
                : TARRY__NO_SLOT;
}

uint32_t tarry__rewriter_other(const tarry__rewriter *self, const tarry__graph_step *step,
                               uint32_t slot) {
    if (!step || step->node->own_input_count != 2)
        return TARRY__NO_SLOT;
    uint32_t first = tarry__rewriter_input(self, step, 0),
             second = tarry__rewriter_input(self, step, 1);
    return first == slot ? second : second == slot ? first : TARRY__NO_SLOT;
}

const tarry__graph_step *tarry__rewriter_producer(const tarry__rewriter *self, uint32_t slot) {
    return step_at(self, facts_of(self, slot).producer);
}

const tarry__graph_step *tarry__rewriter_sole_user(const tarry__rewriter *self,
                                                   const tarry__graph_step *step) {
    uint32_t slot = tarry__rewriter_output(self, step);
    return slot != TARRY__NO_SLOT && self->uses[slot] == 1
               ? step_at(self, self->slots[slot].last_user)
               : NULL;
}

bool tarry__may_lie_channels_last(const tarry__rewriter *self, uint32_t slot) {
    return slot < self->slot_count && self->slots[slot].channels_last_uses == self->uses[slot];
}

static tarry__graph_constant *constant_at(const tarry__rewriter *self, uint32_t slot) {
    uint32_t number = facts_of(self, slot).constant;
    return number > 0 ? &tarry__graph_plan_constants(self->plan)[number - 1] : NULL;
}

const tarry_array *tarry__rewriter_peek(const tarry__rewriter *self, uint32_t slot) {
    const tarry__graph_constant *constant = constant_at(self, slot);
    return constant ? constant->array : NULL;
}

tarry_array *tarry__rewriter_fixed(tarry__rewriter *self, uint32_t slot) {
    tarry__graph_constant *constant = constant_at(self, slot);
    bool may = false;
    if (constant)
        tarry__scope_check(self->scope, tarry__graph_plan_rely_on(self->plan, constant, &may));
    return may ? constant->array : NULL;
}

bool tarry__rewriter_fixed_element(tarry__rewriter *self, uint32_t slot, tarry_dtype dtype,
                                   void *element) {
    const tarry_array *seen = tarry__rewriter_peek(self, slot);
    tarry_array *array =
        seen && seen->dtype == dtype && seen->size == 1 ? tarry__rewriter_fixed(self, slot) : NULL;
    tarry_mapping *mapping = NULL;
    if (array && !tarry__variable_is_marked(&array->chunk->variable))
        tarry_error_release(tarry_array_map(array, TARRY_READ, 0, &mapping));
    if (!mapping)
        return false;
    memcpy(element, tarry_mapping_data(mapping), tarry__dtype_size(dtype));
    tarry_mapping_release(mapping);
    return true;
}

uint32_t tarry__rewriter_add_constant(tarry__rewriter *self, tarry_array *array) {
    const uint32_t slot = self->plan->slot_count;
    if (!array ||
        !tarry__scope_check(self->scope, tarry__graph_plan_add_constant(
                                             self->plan, slot, tarry_array_retain(array), true)))
        return TARRY__NO_SLOT;
    return self->plan->slot_count++;
}

static size_t count_reads(const tarry__rewriter *self, const tarry__graph_step *const *steps,
                          size_t count, uint32_t slot) {
    size_t reads = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < steps[i]->node->input_count; j++)
            reads += tarry__graph_step_operands(self->plan, steps[i])[j].slot == slot;
    }
    return reads;
}

/* Whether the steps keep to themselves all that they make, but for the first output of `last`. */
static bool is_closed(const tarry__rewriter *self, const tarry__graph_step *const *steps,
                      size_t count, const tarry__graph_step *last) {
    for (size_t i = 0; i < count; i++) {
        const tarry__graph_node *node = steps[i]->node;
        const tarry__slot_use *outputs =
            tarry__graph_step_operands(self->plan, steps[i]) + node->input_count;
        if (self->replaced_by[index_of(self, steps[i])])
            return false;
        for (size_t j = steps[i] == last; j < node->output_count; j++) {
            uint32_t slot = outputs[j].slot;
            if (slot != TARRY__NO_SLOT && self->uses[slot] != count_reads(self, steps, count, slot))
                return false;
        }
    }
    return tarry__rewriter_output(self, last) != TARRY__NO_SLOT;
}

static tarry_error *create_node(tarry__graph_plan *plan, const tarry__shortcut *shortcut,
                                const tarry__graph_step *last, const tarry__graph_node **out) {
    static tarry__graph_value *const unnamed[TARRY__MAX_REPLACED];
    tarry__graph_node node = {.kind = shortcut->kind,
                              .inputs = unnamed,
                              .input_count = shortcut->input_count,
                              .outputs = last->node->outputs,
                              .output_count = 1,
                              .fn = shortcut->fn};
    if (shortcut->data_size > 0 && (node.data = malloc(shortcut->data_size)))
        memcpy(node.data, shortcut->data, shortcut->data_size);
    else if (shortcut->data_size > 0)
        return tarry__no_memory();
    tarry__graph_node *copy = NULL;
    tarry_error *error = tarry__graph_node_create(&node, NULL, &copy);
    if (error)
        return error;
    tarry__graph_node **place =
        tarry__growable_extend(&plan->nodes, sizeof(tarry__graph_node *), 1);
    if (!place) {
        tarry__graph_node_free(copy);
        return tarry__no_memory();
    }
    *out = *place = copy;
    return NULL;
}

static tarry_error *create_step(tarry__rewriter *self, const tarry__shortcut *shortcut,
                                const tarry__graph_step *last, size_t count) {
    tarry__graph_plan *plan = self->plan;
    tarry__graph_step made = {.first = plan->operands.count, .replaces = (uint32_t)count};
    tarry_error *error = create_node(plan, shortcut, last, &made.node);
    if (error)
        return error;
    tarry__slot_use *operands =
        tarry__growable_extend(&plan->operands, sizeof *operands, shortcut->input_count + 1);
    tarry__graph_step *step =
        operands ? tarry__growable_extend(&self->shortcuts, sizeof *step, 1) : NULL;
    if (!step)
        return tarry__no_memory();
    *step = made;
    for (size_t i = 0; i < shortcut->input_count; i++)
        operands[i] = (tarry__slot_use){.slot = shortcut->inputs[i]};
    operands[shortcut->input_count] = (tarry__slot_use){.slot = tarry__rewriter_output(self, last)};
    return NULL;
}

bool tarry__rewriter_add_shortcut(tarry__rewriter *self, const tarry__shortcut *shortcut) {
    const tarry__graph_step *steps[TARRY__MAX_REPLACED], *last = NULL;
    size_t count = 0;
    for (size_t i = 0; i < TARRY__MAX_REPLACED; i++) {
        const tarry__graph_step *step = shortcut->steps[i];
        for (size_t j = 0; j < count; j++)
            step = steps[j] == step ? NULL : step;
        if (step)
            steps[count++] = step;
        if (step && (!last || step > last))
            last = step;
    }
    if (self->scope->error || !last || !is_closed(self, steps, count, last) ||
        !tarry__scope_check(self->scope, create_step(self, shortcut, last, count)))
        return false;
    for (size_t i = 0; i < count; i++)
        self->replaced_by[index_of(self, steps[i])] = (uint32_t)self->shortcuts.count;
    return true;
}
