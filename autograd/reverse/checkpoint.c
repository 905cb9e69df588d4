/* Gathering entries into regions, and replaying them. */
#include "autograd/reverse/checkpoint.h"

#include <stdlib.h>

#include "autograd/core/mirror.h"
#include "autograd/reverse/tape.h"
#include "ndarray/ops/table.h"

void tarry_scope_set_checkpoint(tarry_scope *scope, uint64_t number) {
    if (scope)
        scope->checkpoint = number;
}

static tarry__region *region_for(tarry_tape *tape, uint64_t number) {
    tarry__region *region = TARRY__ITEM(tape->regions.last, tarry__region, link);
    if (region && region->number == number)
        return region;
    if ((region = malloc(sizeof *region))) {
        *region = (tarry__region){.number = number};
        tarry__list_append(&tape->regions, &region->link);
    }
    return region;
}

/* The array's node, if the region has made its value. */
static tarry__tape_node *source_of(const tarry__offer *offer, const tarry__region *region,
                                   const tarry_array *array) {
    tarry__following *following =
        array ? tarry__following_find(offer->recorder, array->chunk) : NULL;
    tarry__tape_node *node = following ? following->note : NULL;
    bool is_as_seen = node && tarry__mirror_serves(node->dtype, array) &&
                      tarry__variable_version(&array->chunk->variable) <= following->version;
    return is_as_seen && node->region == region ? node : NULL;
}

void tarry__region_admit(tarry__offer *offer) {
    tarry__tape_entry *entry = offer->entry;
    const tarry_array *to = offer->call->to;
    tarry__region *region = region_for((tarry_tape *)offer->recorder, offer->scope->checkpoint);
    if (!tarry__offer_check(offer, region ? NULL : tarry__no_memory()) ||
        (entry->rule && entry->rule->is_custom) || tarry__op_draws(entry->op) ||
        (to && !source_of(offer, region, to)))
        return;
    entry->region = region;
    for (size_t i = 0; i < entry->input_count; i++) {
        entry->operands[i].source = source_of(offer, region, tarry__offer_array(offer, i));
        if (!entry->operands[i].source)
            tarry__offer_save(offer, i);
    }
}

void tarry__region_append(tarry__tape_entry *entry) {
    tarry__region *region = entry->region;
    for (size_t i = 0; i < entry->input_count + entry->output_count; i++) {
        tarry__tape_operand *operand = &entry->operands[i];
        if (i >= entry->input_count && (operand->source = operand->node))
            operand->source->region = region;
        if (operand->source)
            operand->source->last_user = &entry->in_region;
    }
    tarry__list_append(&region->entries, &entry->in_region);
}

static void set_replica(tarry__tape_node *node, tarry_array *replica) {
    tarry_array_release(node->replica);
    node->replica = tarry_array_retain(replica);
}

static void save(tarry_scope *scope, tarry__tape_entry *entry, size_t index, tarry_array *value) {
    if (!entry->operands[index].saved && tarry__tape_entry_needs(entry, index))
        entry->operands[index].saved = tarry_array_retain(tarry_op_clone(scope, value));
}

static bool has_useful_outputs(const tarry__tape_entry *entry) {
    bool is_useful = entry->saves & TARRY__SAVES_OUTPUTS;
    for (size_t i = entry->input_count; i < entry->input_count + entry->output_count; i++)
        is_useful |=
            entry->operands[i].source && entry->operands[i].source->last_user != &entry->in_region;
    return is_useful;
}

static void run_again(tarry_scope *scope, tarry__tape_entry *entry, tarry_array **inputs) {
    const tarry_op *op = entry->op;
    tarry__tape_operand *outputs = entry->operands + entry->input_count;
    tarry_array *results[TARRY__MAX_OUTPUTS] = {0};
    if (entry->is_in_place) {
        results[0] = tarry__mirror_part(scope, outputs->source->replica, outputs);
        tarry_invoke_into(scope, op, results[0], inputs, entry->input_count, entry->attrs,
                          op->attr_count);
    } else {
        tarry_invoke(scope, op, inputs, entry->input_count, entry->attrs, op->attr_count, results);
    }
    for (size_t i = 0; i < entry->output_count; i++) {
        save(scope, entry, entry->input_count + i, results[i]);
        if (outputs[i].source && !entry->is_in_place)
            set_replica(outputs[i].source,
                        tarry__mirror_create(scope, results[i], &outputs[i], true));
    }
}

static void replay(tarry_scope *scope, tarry__tape_entry *entry) {
    tarry_array **inputs = malloc(entry->input_count * sizeof(tarry_array *));
    if (!inputs) {
        tarry__scope_check(scope, tarry__no_memory());
        return;
    }
    size_t owned = scope->count;
    TARRY__ON_DEVICE(scope, entry->device);
    for (size_t i = 0; i < entry->input_count; i++) {
        const tarry__tape_operand *operand = &entry->operands[i];
        inputs[i] = operand->source ? tarry__mirror_part(scope, operand->source->replica, operand)
                                    : operand->saved;
        inputs[i] = tarry__tape_entry_input(scope, entry, inputs[i]);
        save(scope, entry, i, inputs[i]);
    }
    if (has_useful_outputs(entry))
        run_again(scope, entry, inputs);
    free(inputs);
    tarry__scope_drop_since(scope, owned, NULL, 0);
}

static void drop_replicas(const tarry__tape_entry *entry, bool only_if_last) {
    for (size_t i = 0; i < entry->input_count + entry->output_count; i++) {
        tarry__tape_node *source = entry->operands[i].source;
        if (source && (!only_if_last || source->last_user == &entry->in_region))
            set_replica(source, NULL);
    }
}

/* The entries after the last one may have been freed. */
static tarry__tape_entry *next_up_to(const tarry__tape_entry *entry,
                                     const tarry__tape_entry *last) {
    return entry == last ? NULL : TARRY__ITEM(entry->in_region.next, tarry__tape_entry, in_region);
}

void tarry__region_replay(tarry_scope *scope, const tarry__tape_entry *last) {
    tarry__tape_entry *first =
        TARRY__ITEM(last->region->entries.first, tarry__tape_entry, in_region);
    for (tarry__tape_entry *entry = first; entry && !scope->error;
         entry = next_up_to(entry, last)) {
        replay(scope, entry);
        drop_replicas(entry, true);
    }
    for (tarry__tape_entry *entry = first; entry; entry = next_up_to(entry, last)) {
        drop_replicas(entry, false);
        if (!scope->error)
            entry->region = NULL;
    }
}
