#include "autograd/checkpoint.h"

#include <stdlib.h>

#include "autograd/mirror.h"
#include "ndarray/ops/table.h"

void tarry_scope_set_checkpoint(tarry_scope *scope, uint64_t number) {
    if (scope)
        scope->checkpoint = number;
}

static tarry__region *region_for(tarry_tape *tape, uint64_t number) {
    if (tape->newest_region && tape->newest_region->number == number)
        return tape->newest_region;
    tarry__region *region = malloc(sizeof *region);
    if (region) {
        *region = (tarry__region){.older = tape->newest_region, .number = number};
        tape->newest_region = region;
    }
    return region;
}

/* The array's node, if the region has made its value. */
static tarry__tape_node *source_of(const tarry__offer *offer, const tarry__region *region,
                                   const tarry_array *array) {
    tarry__following *following =
        array ? tarry__following_find(offer->recorder, array->chunk) : NULL;
    tarry__tape_node *node = following ? following->note : NULL;
    bool is_as_seen = node && node->dtype == array->dtype &&
                      tarry__variable_version(&array->chunk->variable) <= following->version;
    return is_as_seen && node->region == region ? node : NULL;
}

void tarry__region_admit(tarry__offer *offer) {
    tarry__tape_entry *entry = offer->entry;
    const tarry_array *to = offer->request->to;
    tarry__region *region = region_for((tarry_tape *)offer->recorder, offer->scope->checkpoint);
    if (!tarry__offer_check(offer, region ? NULL : tarry__no_memory()) ||
        (entry->rule && entry->rule->is_custom) || tarry__op_draws(entry->op) ||
        (to && !source_of(offer, region, to)))
        return;
    entry->region = region;
    for (size_t i = 0; i < entry->input_count; i++) {
        entry->slots[i].source = source_of(offer, region, tarry__offer_operand(offer, i));
        if (!entry->slots[i].source)
            tarry__offer_save(offer, i);
    }
}

void tarry__region_append(tarry__tape_entry *entry) {
    tarry__region *region = entry->region;
    for (size_t i = 0; i < entry->input_count + entry->output_count; i++) {
        tarry__slot *slot = &entry->slots[i];
        if (i >= entry->input_count && (slot->source = slot->node))
            slot->source->region = region;
        if (slot->source)
            slot->source->last_user = entry;
    }
    *(region->last ? &region->last->next_in_region : &region->first) = entry;
    region->last = entry;
}

static void set_replica(tarry__tape_node *node, tarry_array *replica) {
    tarry_array_release(node->replica);
    node->replica = tarry_array_retain(replica);
}

static void save(tarry_scope *scope, tarry__tape_entry *entry, size_t index, tarry_array *value) {
    if (!entry->slots[index].saved && tarry__entry_needs(entry, index))
        entry->slots[index].saved = tarry_array_retain(tarry_op_clone(scope, value));
}

static bool has_useful_outputs(const tarry__tape_entry *entry) {
    bool is_useful = entry->saves & TARRY__SAVES_OUTPUTS;
    for (size_t i = entry->input_count; i < entry->input_count + entry->output_count; i++)
        is_useful |= entry->slots[i].source && entry->slots[i].source->last_user != entry;
    return is_useful;
}

static void run_again(tarry_scope *scope, tarry__tape_entry *entry, tarry_array **inputs) {
    const tarry_op *op = entry->op;
    tarry__slot *outputs = entry->slots + entry->input_count;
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
    for (size_t i = 0; i < entry->input_count; i++) {
        const tarry__slot *slot = &entry->slots[i];
        inputs[i] =
            slot->source ? tarry__mirror_part(scope, slot->source->replica, slot) : slot->saved;
        save(scope, entry, i, inputs[i]);
    }
    if (has_useful_outputs(entry))
        run_again(scope, entry, inputs);
    free(inputs);
    tarry__scope_drop_since(scope, owned, NULL, 0);
}

static void drop_replicas(const tarry__tape_entry *entry, bool only_if_last) {
    for (size_t i = 0; i < entry->input_count + entry->output_count; i++) {
        tarry__tape_node *source = entry->slots[i].source;
        if (source && (!only_if_last || source->last_user == entry))
            set_replica(source, NULL);
    }
}

/* The entries after the last one may have been freed. */
static tarry__tape_entry *next_up_to(const tarry__tape_entry *entry,
                                     const tarry__tape_entry *last) {
    return entry == last ? NULL : entry->next_in_region;
}

void tarry__region_replay(tarry_scope *scope, const tarry__tape_entry *last) {
    tarry__tape_entry *first = last->region->first;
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
