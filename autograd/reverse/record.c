/* A tape as a recorder: making one, and recording an op. The op's inputs are looked up and saved
 * before it runs, since it may overwrite them. */
#include <stdlib.h>

#include "autograd/reverse/checkpoint.h"
#include "autograd/reverse/tape.h"
#include "autograd/rules/table.h"

static tarry_tape *tape_of(const tarry__offer *offer) {
    return (tarry_tape *)offer->recorder;
}

/* Tells whether the op matters to the tape, and finds out what its rule needs. */
static bool survey(tarry__offer *offer) {
    const tarry__call *call = offer->call;
    tarry__tape_node *node = NULL;
    for (size_t i = 0; !tarry__offer_is_constant(offer) && i < call->input_count; i++) {
        if (!call->arrays[i])
            continue;
        if (!tarry__offer_check(offer, tarry__tape_use(tape_of(offer), call->arrays[i], &node)))
            return false;
        if (node)
            tarry__offer_note_followed_input(offer, i);
    }
    if (call->to && !tarry__offer_check(offer, tarry__tape_use(tape_of(offer), call->to, &node)))
        return false;
    return offer->has_gradient || (call->to && node);
}

/* Gives the following of the destination, if that has one. */
static tarry__following *before(tarry__offer *offer) {
    tarry_tape *tape = tape_of(offer);
    if (tape->is_spent || !survey(offer) || !tarry__offer_open(offer))
        return NULL;
    tarry__tape_entry *entry = offer->entry;
    for (size_t i = 0; offer->has_gradient && i < entry->input_count; i++) {
        const tarry_array *input = tarry__offer_array(offer, i);
        if (input)
            tarry__offer_check(offer, tarry__tape_find(tape, input, &entry->operands[i].node));
    }
    tarry__offer_save_unrounded(offer);
    if (offer->scope->checkpoint)
        tarry__region_admit(offer);
    for (size_t i = 0; !entry->region && i < entry->input_count; i++) {
        if (tarry__tape_entry_needs(entry, i))
            tarry__offer_save(offer, i);
    }

    tarry_array *to = offer->call->to;
    if (!tarry__has_gradient(to))
        return NULL;
    tarry__following *written = tarry__tape_follow(tape, to);
    tarry__offer_check(offer, written ? NULL : tarry__no_memory());
    return written;
}

static void after(tarry__offer *offer) {
    tarry_tape *tape = tape_of(offer);
    tarry__tape_entry *entry = offer->entry;
    const size_t count = entry->input_count + entry->output_count;
    bool any_float = false;
    for (size_t i = entry->input_count; i < count; i++)
        any_float |= tarry__has_gradient(tarry__offer_array(offer, i));
    if (!any_float || tape->is_spent)
        return;
    if (offer->has_gradient && !tarry__offer_is_inexact(offer)) {
        for (size_t i = 0; i < entry->input_count; i++)
            entry->operands[i].node = NULL;
    }
    for (size_t i = entry->input_count; i < count; i++) {
        tarry_array *output = tarry__offer_array(offer, i);
        if (!entry->region && tarry__tape_entry_needs(entry, i))
            tarry__offer_save(offer, i);
        if (!tarry__has_gradient(output))
            continue;
        tarry__following *following = tarry__tape_follow(tape, output);
        if (!tarry__offer_check(offer, following ? NULL : tarry__no_memory()) || !following)
            break;
        tarry__tape_node *node = entry->operands[i].node = following->note;
        node->region = NULL;
    }
    if (offer->scope->error) {
        tape->is_spent = true; /* the op has run, so the record has a hole */
        return;
    }
    if (entry->region)
        tarry__region_append(entry);
    if (offer->scope->has_priority) {
        tape->has_priority = true;
        tape->priority = offer->scope->priority;
    }
    tarry__list_append(&tape->entries, &entry->link);
    offer->entry = NULL;
}

static void record(tarry__offer *offer) {
    tarry_tape *tape = tape_of(offer);
    tarry__following *written = NULL;
    if (!tarry__tape_is_reentered(tape) && tarry__tape_enter(tape)) {
        written = before(offer);
        tarry__tape_leave(tape);
    }
    if (!tarry__offer_pass_on(offer, written) || !offer->entry)
        return;
    if (tarry__tape_enter(tape)) {
        after(offer);
        tarry__tape_leave(tape);
    } else if (written) {
        written->version--; /* the write is not on record after all */
        offer->written = NULL;
    }
}

static bool take_offer(tarry__recorder *recorder, tarry_scope *scope, tarry__call *call) {
    return tarry__offer_take(recorder, scope, call, tarry__find_rule(call->op), record);
}

static void destroy(tarry__recorder *recorder) {
    tarry__tape_destroy((tarry_tape *)recorder);
}

static tarry_error *create(tarry_engine *engine, bool starts, const char *function,
                           tarry_tape **out) {
    static const tarry__recorder_kind kind = {.record = take_offer, .destroy = destroy};
    if (!out)
        return tarry__invalid("%s: out is NULL", function);
    *out = NULL;
    tarry_error *error = tarry__engine_check(engine, function);
    if (error)
        return error;
    if (!(*out = malloc(sizeof **out)))
        return tarry__no_memory();
    tarry__tape_init(*out, starts);
    tarry__recorder_init(&(*out)->recorder, &kind, engine, starts);
    return NULL;
}

tarry_error *tarry_tape_create(tarry_engine *engine, tarry_tape **out) {
    return create(engine, false, __func__, out);
}

tarry_error *tarry_tape_start(tarry_engine *engine, tarry_tape **out) {
    return create(engine, true, __func__, out);
}
