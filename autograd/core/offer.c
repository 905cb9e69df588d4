/* Describing an offered op in an entry, saving its values and having it run. */
#include "autograd/core/offer.h"

#include <stdlib.h>
#include <string.h>

#include "autograd/core/custom.h"
#include "autograd/core/mirror.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/invoke.h"

bool tarry__offer_take(tarry__recorder *recorder, tarry_scope *scope, tarry__call *call,
                       const tarry__gradient_rule *rule, void (*record)(tarry__offer *offer)) {
    tarry__offer offer = {recorder, scope, call, .rule = rule};
    if (call->rules->compose && !rule) /* the recorders get the steps of such an op */
        return tarry__perform(scope, call);
    tarry__recorder *inner = scope->inner;
    size_t owned = scope->count;
    TARRY__ON_DEVICE(scope, call->device);
    if (inner)
        tarry__recorder_meet(recorder, inner);
    scope->inner = recorder;
    record(&offer);
    scope->inner = inner;
    tarry__tape_entry_free(offer.entry);
    bool done = !scope->error;
    if (!done && offer.written) /* should the write have happened, the next use finds that out */
        offer.written->version--;
    tarry__scope_drop_since(scope, owned, call->results,
                            done && !call->to ? call->op->output_count : 0);
    return done;
}

bool tarry__offer_check(const tarry__offer *offer, tarry_error *error) {
    if (error)
        tarry__scope_check(offer->scope, tarry__error_wrap(error, "%s", offer->call->op->name));
    return !offer->scope->error;
}

void tarry__offer_note_followed_input(tarry__offer *offer, size_t index) {
    offer->has_gradient = true;
    offer->saves |= offer->rule ? offer->rule->saves[index < 2 ? index : 2] : 0;
}

static const int64_t *keep_list(tarry__offer *offer, const int64_t *list, size_t count) {
    int64_t *kept = offer->room;
    offer->room += count;
    return count > 0 ? memcpy(kept, list, count * sizeof *list) : kept;
}

static void describe(tarry__offer *offer, size_t index) {
    const tarry_array *array = tarry__offer_array(offer, index);
    if (!array)
        return;
    tarry__tape_operand *operand = &offer->entry->operands[index],
                        now = tarry__tape_operand_of(array, NULL);
    now.view.shape = keep_list(offer, array->shape, 2 * (size_t)array->ndim);
    now.view.strides = now.view.shape + array->ndim;
    now.saved = operand->saved;
    *operand = now;
}

/* The op has not run yet, so this is only a bound. */
static size_t result_rank(const tarry__call *call) {
    if (call->to)
        return call->to->ndim;
    if (!(call->op->flags & TARRY_OP_ELEMENTWISE))
        return TARRY_MAX_NDIM;
    size_t rank = 0;
    for (size_t i = 0; i < call->input_count; i++) {
        if (call->arrays[i] && call->arrays[i]->ndim > rank)
            rank = call->arrays[i]->ndim;
    }
    return rank;
}

bool tarry__offer_open(tarry__offer *offer) {
    const tarry__call *call = offer->call;
    const tarry_op *op = call->op;
    const tarry_value *attrs = call->attrs;
    size_t inputs = call->input_count;
    size_t operands = inputs + op->output_count;
    size_t numbers = op->output_count * 2 * result_rank(call);
    for (size_t i = 0; i < call->input_count; i++)
        numbers += call->arrays[i] ? 2 * (size_t)call->arrays[i]->ndim : 0;
    for (size_t i = 0; i < op->attr_count; i++)
        numbers += attrs[i].count;
    tarry__tape_entry *entry = malloc(sizeof *entry + operands * sizeof(tarry__tape_operand) +
                                      op->attr_count * sizeof *attrs + numbers * sizeof(int64_t));
    if (!entry) {
        tarry__offer_check(offer, tarry__no_memory());
        return false;
    }

    *entry = (tarry__tape_entry){.op = op,
                                 .rule = offer->rule,
                                 .input_count = inputs,
                                 .output_count = op->output_count,
                                 .attrs = (tarry_value *)(entry->operands + operands),
                                 .saves = offer->saves,
                                 .device = call->device,
                                 .is_in_place = call->to};
    memset(entry->operands, 0, operands * sizeof(tarry__tape_operand));
    if (offer->rule && offer->rule->is_custom)
        tarry__custom_retain(op);
    offer->entry = entry;
    offer->room = (int64_t *)(entry->attrs + op->attr_count);
    for (size_t i = 0; i < op->attr_count; i++) {
        entry->attrs[i] = tarry__unless(attrs[i].kind == TARRY_VALUE_GENERATOR, attrs[i]);
        entry->attrs[i].list = keep_list(offer, attrs[i].list, attrs[i].count);
    }
    for (size_t i = 0; i < inputs; i++)
        describe(offer, i);
    return true;
}

void tarry__offer_save(tarry__offer *offer, size_t index) {
    tarry_array *array = tarry__offer_array(offer, index);
    tarry__tape_operand *operand = &offer->entry->operands[index];
    if (!array || operand->saved)
        return;
    operand->saved = tarry_array_retain(
        index < offer->entry->input_count && tarry__tape_entry_moves(offer->entry, array)
            ? tarry_op_to_device(offer->scope, array, offer->entry->device)
            : tarry_op_clone(offer->scope, array));
}

/* A rule may compare the result with an input. An op that draws random numbers cannot be asked for
 * it again. */
void tarry__offer_save_unrounded(tarry__offer *offer) {
    const tarry__call *call = offer->call;
    if (!call->to || !(offer->saves & TARRY__SAVES_OUTPUTS) || tarry__op_draws(call->op))
        return;
    bool differs = false;
    for (size_t i = 0; i < call->input_count; i++) {
        const tarry_array *input = call->arrays[i];
        differs |= tarry__has_gradient(input) && input->dtype != call->to->dtype;
    }
    tarry_array *results[TARRY__MAX_OUTPUTS] = {0};
    if (differs && tarry_invoke(offer->scope, call->op, call->arrays, call->input_count,
                                call->attrs, call->op->attr_count, results))
        offer->entry->operands[offer->entry->input_count].saved = tarry_array_retain(results[0]);
}

/* Older recorders have followed the inside of a custom function, and so are not offered it. */
bool tarry__offer_pass_on(tarry__offer *offer, tarry__following *written) {
    if (offer->scope->error)
        return false;
    if ((offer->written = written))
        written->version++;
    bool done = offer->rule && offer->rule->is_custom ? tarry__perform(offer->scope, offer->call)
                                                      : tarry__dispatch(offer->scope, offer->call);
    tarry__tape_entry *entry = offer->entry;
    if (!done || !entry)
        return done;
    for (size_t i = 0; i < entry->output_count; i++)
        describe(offer, entry->input_count + i);
    entry->has_real_result = entry->is_in_place && !tarry__is_complex(offer->call->result_dtype);
    return true;
}

tarry_error *tarry__following_check(const tarry__following *following, const tarry_array *array,
                                    tarry_dtype dtype, const char *role) {
    if (!tarry__mirror_serves(dtype, array))
        return tarry__bad_dtype("an array of %s shares its memory with a watched one of %s%s",
                                tarry_dtype_name(array->dtype), tarry_dtype_name(dtype),
                                tarry__real_dtype(dtype) == tarry__real_dtype(array->dtype)
                                    ? ", which is no whole number of pairs"
                                    : "");
    uint64_t version = tarry__variable_version(&array->chunk->variable);
    if (!role || version <= following->version)
        return NULL;
    return tarry__invalid("the %s array of shape %s has had a write that the tape did not record, "
                          "through a mapping, a plain task, an export or another scope; write into "
                          "its stop_gradient instead",
                          role, TARRY__SHAPE(array));
}
