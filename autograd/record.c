/* Recording one op. Its inputs are looked up and saved before it runs, since it may overwrite them.
 */
#include <stdlib.h>
#include <string.h>

#include "autograd/tape.h"
#include "ndarray/attrs.h"
#include "ndarray/clone.h"
#include "ndarray/invoke.h"
#include "ndarray/table.h"

enum {
    FEW_INPUTS = 16
};

/* An op on its way onto the tape. */
typedef struct {
    tarry_tape *tape;
    const tarry__request *request;
    const tarry__gradient_rule *rule;
    tarry__entry *entry; /* NULL if the tape has no interest in the op */
    int64_t *room;       /* in the entry, for shapes and lists */
    bool
        has_gradient; /* some input depends on a watched array, and the results are not constants */
    unsigned saves;
    uint64_t version; /* of the destination's chunk, before the op */
} recording;

static const int64_t *keep_list(recording *self, const int64_t *list, size_t count) {
    int64_t *kept = self->room;
    self->room += count;
    return count > 0 ? memcpy(kept, list, count * sizeof *list) : kept;
}

static void describe(recording *self, tarry__slot *slot, const tarry_array *array) {
    const int64_t *dimensions = keep_list(self, array->shape, 2 * (size_t)array->ndim);
    slot->view =
        (tarry__view){NULL, dimensions, dimensions + array->ndim, array->ndim, array->dtype};
    slot->offset = array->offset;
}

/* Finds out whether the op matters to the tape, and what its rule needs. */
static tarry_error *survey(recording *self, bool *matters) {
    const tarry__request *request = self->request;
    tarry__tape_node *node = NULL;
    bool is_constant = self->rule && !self->rule->fn;
    for (size_t i = 0; !is_constant && i < request->input_count; i++) {
        tarry_error *error =
            request->inputs[i] ? tarry__tape_use(self->tape, request->inputs[i], &node) : NULL;
        if (error)
            return error;
        if (request->inputs[i] && node) {
            self->has_gradient = true;
            self->saves |= self->rule ? self->rule->saves[i < 2 ? i : 2] : 0;
        }
    }
    tarry_error *error = request->to ? tarry__tape_use(self->tape, request->to, &node) : NULL;
    if (request->to)
        self->version =
            node ? node->version : tarry__variable_version(&request->to->chunk->variable);
    *matters = self->has_gradient || (request->to && node);
    return error;
}

/* The op has not run yet, so this is only a bound. */
static size_t result_rank(const tarry__request *request) {
    if (request->to)
        return request->to->ndim;
    if (!(request->op->flags & TARRY_OP_ELEMENTWISE))
        return TARRY_MAX_NDIM;
    size_t rank = 0;
    for (size_t i = 0; i < request->input_count; i++) {
        if (request->inputs[i] && request->inputs[i]->ndim > rank)
            rank = request->inputs[i]->ndim;
    }
    return rank;
}

static tarry_error *create_entry(recording *self) {
    const tarry__request *request = self->request;
    const tarry_op *op = request->op;
    tarry_value attrs[TARRY__MAX_ATTRS];
    tarry_error *error = tarry__attrs_resolve(attrs, op, request->attrs, request->attr_count);
    if (error)
        return error;
    size_t inputs = request->input_count > op->input_count ? request->input_count : op->input_count;
    size_t slots = inputs + op->output_count;
    size_t numbers = op->output_count * 2 * result_rank(request);
    for (size_t i = 0; i < request->input_count; i++)
        numbers += request->inputs[i] ? 2 * (size_t)request->inputs[i]->ndim : 0;
    for (size_t i = 0; i < op->attr_count; i++)
        numbers += attrs[i].count;
    tarry__entry *entry = malloc(sizeof *entry + slots * sizeof(tarry__slot) +
                                 op->attr_count * sizeof *attrs + numbers * sizeof(int64_t));
    if (!entry)
        return tarry__no_memory();

    *entry = (tarry__entry){
        NULL, op, self->rule, inputs, op->output_count, (tarry_value *)(entry->slots + slots)};
    memset(entry->slots, 0, slots * sizeof(tarry__slot));
    self->entry = entry;
    self->room = (int64_t *)(entry->attrs + op->attr_count);
    for (size_t i = 0; i < op->attr_count; i++) {
        entry->attrs[i] = tarry__unless(attrs[i].kind == TARRY_VALUE_GENERATOR, attrs[i]);
        entry->attrs[i].list = keep_list(self, attrs[i].list, attrs[i].count);
    }
    return NULL;
}

static tarry_error *note_input(recording *self, size_t index) {
    tarry_array *array = self->request->inputs[index];
    tarry__slot *slot = &self->entry->slots[index];
    describe(self, slot, array);
    tarry_error *error = tarry__tape_find(self->tape, array, &slot->node);
    unsigned reasons = (index < 2 ? TARRY__SAVES_FIRST << index : TARRY__SAVES_REST) |
                       (tarry__has_gradient(array) ? 0 : TARRY__SAVES_INDICES);
    if (error || !(self->saves & reasons) || tarry__array_engine(array) != self->tape->engine)
        return error;
    return tarry__array_clone(array, &slot->saved);
}

/* Whether the destination may not hold the very result, which a rule may compare with an input. An
 * op that draws random numbers cannot be asked for it again. */
static bool rounds_saved_output(const recording *self) {
    const tarry__request *request = self->request;
    if (!request->to || !(self->saves & TARRY__SAVES_OUTPUTS))
        return false;
    for (size_t i = 0; i < request->op->attr_count; i++) {
        if (request->op->attrs[i].type == TARRY_PARAM_GENERATOR)
            return false;
    }
    bool differs = false;
    for (size_t i = 0; i < request->input_count; i++) {
        const tarry_array *input = request->inputs[i];
        differs |= input && tarry__has_gradient(input) && input->dtype != request->to->dtype;
    }
    return differs;
}

/* The op itself reports a bad call. */
static tarry_error *save_unrounded_output(recording *self) {
    const tarry__request *request = self->request;
    tarry_error *error =
        tarry__invoke(self->tape->engine, (const tarry__op_row *)request->op, NULL, request->inputs,
                      request->input_count, request->attrs, request->attr_count,
                      &self->entry->slots[self->entry->input_count].saved);
    tarry_code code = tarry_error_code(error);
    if (code == TARRY_ERR_NO_MEMORY || code == TARRY_ERR_CANCELLED)
        return error;
    tarry_error_release(error);
    return NULL;
}

static tarry_error *before(recording *self) {
    const tarry__request *request = self->request;
    bool matters = false;
    tarry_error *error = self->tape->is_spent ? NULL : survey(self, &matters);
    if (error || !matters || (error = create_entry(self)))
        return error;
    for (size_t i = 0; !error && self->has_gradient && i < request->input_count; i++)
        error = request->inputs[i] ? note_input(self, i) : NULL;
    return error || !rounds_saved_output(self) ? error : save_unrounded_output(self);
}

static tarry_error *note_output(recording *self, tarry__slot *slot, tarry_array *array) {
    describe(self, slot, array);
    tarry_error *error =
        tarry__has_gradient(array) ? tarry__tape_follow(self->tape, array, &slot->node) : NULL;
    /* If some other write has slipped in beside ours, the next use finds that out. */
    if (slot->node && self->request->to)
        slot->node->version = self->version + 1;
    bool saves = (self->saves & TARRY__SAVES_OUTPUTS) && !slot->saved;
    return !error && saves ? tarry__array_clone(array, &slot->saved) : error;
}

/* Integers and bools are constants, even when they are stored in a destination of floats. An op
 * with a long list of inputs joins them, and so gives floats if it takes any. */
static tarry_error *forget_inputs_unless_float(tarry__entry *entry) {
    if (entry->input_count > FEW_INPUTS)
        return NULL;
    tarry__view views[FEW_INPUTS];
    for (size_t i = 0; i < entry->input_count; i++)
        views[i] = entry->slots[i].view;
    const tarry__op_rules *rules = ((const tarry__op_row *)entry->op)->rules;
    tarry__call call = {
        .rules = rules, .attrs = entry->attrs, .inputs = views, .input_count = entry->input_count};
    tarry__layout results[TARRY__MAX_OUTPUTS];
    tarry_error *error = rules->infer(&call, results);
    if (error || tarry__dtype_kind(results->dtype) == TARRY__KIND_FLOAT)
        return error;
    for (size_t i = 0; i < entry->input_count; i++)
        entry->slots[i].node = NULL;
    return NULL;
}

static tarry_error *after(recording *self) {
    tarry__entry *entry = self->entry;
    tarry_array *const *outputs = self->request->to ? &self->request->to : self->request->outputs;
    bool any_float = false;
    for (size_t i = 0; i < entry->output_count; i++)
        any_float |= tarry__has_gradient(outputs[i]);
    if (!any_float || self->tape->is_spent)
        return NULL;
    tarry_error *error =
        self->request->to && self->has_gradient ? forget_inputs_unless_float(entry) : NULL;
    for (size_t i = 0; !error && i < entry->output_count; i++)
        error = note_output(self, &entry->slots[entry->input_count + i], outputs[i]);
    if (error) {
        self->tape->is_spent = true; /* the op has run, so the record has a hole */
        return error;
    }
    entry->older = self->tape->newest_entry;
    self->tape->newest_entry = entry;
    self->entry = NULL;
    return NULL;
}

static bool under_the_mutex(tarry_error *(*phase)(recording *self), recording *self,
                            tarry_scope *scope) {
    tarry__tape_lock(self->tape);
    tarry_error *error = phase(self);
    tarry__tape_unlock(self->tape);
    return tarry__scope_check(scope, error ? tarry__error_wrap(error, "%s", self->request->op->name)
                                           : NULL);
}

bool tarry__tape_record(tarry_scope *scope, const tarry__request *request) {
    recording self = {.tape = (tarry_tape *)scope->recorder,
                      .request = request,
                      .rule = tarry__find_rule(request->op)};
    const tarry__op_rules *rules = ((const tarry__op_row *)request->op)->rules;
    bool is_malformed = request->input_count > 0 && !request->inputs;
    if (is_malformed || rules->view || (rules->compose && !self.rule) ||
        tarry__tape_is_reentered(self.tape))
        return tarry__perform(scope, request);

    /* The ops inside one that has a rule are not recorded. */
    bool done = under_the_mutex(before, &self, scope);
    scope->recorder = NULL;
    done = done && tarry__perform(scope, request);
    scope->recorder = &self.tape->recorder;
    if (done && self.entry)
        done = under_the_mutex(after, &self, scope);
    tarry__entry_free(self.entry);
    return done;
}
