/* Finding the tangents of an op, in one way for each kind. */
#include "autograd/forward/tangent_rules.h"

#include <stdlib.h>

#include "autograd/core/backward_step.h"
#include "ndarray/ops/compose.h"
#include "ndarray/ops/table.h"

typedef struct {
    const tarry__offer *offer;
    tarry_scope *scope;
    const tarry__tape_entry *entry;
    tarry_array *const *given;
    tarry_array **room; /* two NULLs for each input, and one for each output */
} search;

/* Nobody has checked that a user's op is what it says, and any op can be transposed. */
static tarry__tangent_kind kind_of(const tarry__offer *offer) {
    const tarry_op *op = offer->call->op;
    if (!offer->rule || !tarry__is_builtin(op))
        return TARRY__TRANSPOSED;
    if (op->flags & TARRY_OP_ELEMENTWISE)
        return offer->rule->tangent == TARRY__LINEAR ? TARRY__LINEAR : TARRY__SYMMETRIC;
    if (op->flags & TARRY_OP_PRODUCT)
        return TARRY__PRODUCT;
    for (size_t i = 0; !(offer->rule->saves[0] & TARRY__SAVES_OUTPUTS) && i < op->input_count;
         i++) {
        if (op->inputs[i].flags & (TARRY_PARAM_INDICES | TARRY_PARAM_MASK))
            return TARRY__SELECTING;
    }
    return offer->rule->tangent;
}

bool tarry__tangents_need_clones(const tarry__offer *offer) {
    return kind_of(offer) == TARRY__TRANSPOSED;
}

static tarry_array *sum_of(tarry_scope *scope, tarry_array *a, tarry_array *b) {
    return a && b ? tarry_op_add(scope, a, b) : a ? a : b;
}

/* The reverse rule does the same to a tangent as to a seed. */
static tarry_array *of_symmetric(const search *self) {
    size_t count = self->entry->input_count;
    tarry_array **wanted = self->room, **terms = self->room + count, *sum = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!(wanted[i] = self->given[i]))
            continue;
        tarry_array *seed = tarry__widened(self->scope, self->given[i]);
        tarry__backward_run(&(tarry_backward){self->scope, self->entry, &seed, .wanted = wanted,
                                              .given = terms, .is_forward = true});
        sum = sum_of(self->scope, sum, terms[i]);
        wanted[i] = NULL;
    }
    return sum;
}

static tarry_array *tangent_or_zeros(const search *self, size_t index) {
    const tarry__view *input = &self->entry->operands[index].view;
    if (self->given[index] || !tarry__is_given(input))
        return self->given[index];
    return tarry_op_zeros(self->scope, input->shape, input->ndim, input->dtype);
}

/* Calls the op on what the room holds. */
static tarry_array *call_op(const search *self, tarry_array *to) {
    const tarry__call *call = self->offer->call;
    size_t count = self->entry->input_count;
    if (to)
        tarry_invoke_into(self->scope, call->op, to, self->room, count, call->attrs,
                          call->op->attr_count);
    else
        tarry_invoke(self->scope, call->op, self->room, count, call->attrs, call->op->attr_count,
                     &to);
    return to;
}

static tarry_array *of_linear(const search *self, tarry_array *to) {
    size_t count = self->entry->input_count;
    for (size_t i = 0; i < count; i++) {
        bool is_value = tarry_table_role(self->entry->op, i, count) == TARRY_ROLE_VALUES;
        self->room[i] = is_value ? tangent_or_zeros(self, i) : tarry__offer_array(self->offer, i);
    }
    return call_op(self, to);
}

static tarry_array *of_product(const search *self) {
    const tarry__tape_operand *operands = self->entry->operands;
    tarry_array *bias = self->entry->input_count > 2 ? self->given[2] : NULL, *sum = NULL;
    for (size_t i = 0; i < 2; i++) {
        if (!self->given[i] && !(bias && i == 1))
            continue;
        self->room[i] = tangent_or_zeros(self, i);
        self->room[1 - i] = self->given[i] ? operands[1 - i].saved : tangent_or_zeros(self, 1 - i);
        self->room[2] = bias;
        sum = sum_of(self->scope, sum, call_op(self, NULL));
        bias = NULL;
    }
    return sum;
}

/* Runs the rule on seeds that the tape watches, and then the backward pass from what it gives. */
static tarry_error *transpose(const search *self, tarry_scope *scope, tarry_tape *tape) {
    const tarry__tape_entry *entry = self->entry;
    tarry_array **gradients = self->room, **tangents = gradients + entry->input_count,
                **seeds = tangents + entry->input_count;
    for (size_t i = 0; i < entry->output_count; i++) {
        const tarry__view *output = &entry->operands[entry->input_count + i].view;
        TARRY__ON_DEVICE(scope, entry->operands[entry->input_count + i].device);
        if (tarry__is_inexact(output->dtype) &&
            (seeds[i] =
                 tarry_op_zeros(scope, output->shape, output->ndim, tarry__seed_dtype(entry, i))))
            tarry__scope_check(scope, tarry_tape_watch(tape, seeds[i]));
    }
    tarry__backward_run(
        &(tarry_backward){scope, entry, seeds, .wanted = self->given, .given = gradients});
    size_t count = 0;
    for (size_t i = 0; i < entry->input_count; i++) {
        tangents[count] = self->given[i];
        if ((gradients[count] = gradients[i]))
            count++;
    }
    return scope->error ? NULL : tarry_tape_backward_many(tape, gradients, tangents, count, 0);
}

/* A reverse rule is linear in its seeds, so its own gradient with respect to them is the tangent.
 */
static void of_any(const search *self, tarry_array **found) {
    const tarry__tape_entry *entry = self->entry;
    tarry_array **seeds = self->room + 2 * entry->input_count;
    tarry_scope *scope = tarry_scope_open(self->scope->engine);
    tarry_tape *tape = NULL;
    tarry_error *error = scope ? tarry_tape_start(scope->engine, &tape) : tarry__no_memory();
    if (!error)
        error = tarry__scope_reserve(self->scope, entry->output_count);
    if (scope && !error)
        error = transpose(self, scope, tape);
    for (size_t i = 0; !error && !tarry_scope_error(scope) && i < entry->output_count; i++) {
        if (seeds[i] && !(error = tarry_tape_gradient(tape, seeds[i], &found[i])))
            tarry__scope_own(self->scope, found[i]);
    }
    tarry_tape_release(tape);
    tarry__offer_check(self->offer, tarry_scope_close(scope));
    tarry__offer_check(self->offer, error);
}

void tarry__find_tangents(const tarry__offer *offer, tarry_array *const *given, tarry_array *to,
                          tarry_array **found) {
    const tarry__tape_entry *entry = offer->entry;
    search self = {offer, offer->scope, entry, given,
                   calloc(2 * entry->input_count + entry->output_count, sizeof(tarry_array *))};
    tarry__tangent_kind kind = kind_of(offer);
    if (!self.room)
        tarry__offer_check(offer, tarry__no_memory());
    else if (kind == TARRY__TRANSPOSED)
        of_any(&self, found);
    else if (kind == TARRY__SYMMETRIC)
        *found = of_symmetric(&self);
    else if (kind == TARRY__PRODUCT)
        *found = of_product(&self);
    else
        *found = of_linear(&self, to);
    free(self.room);
}
