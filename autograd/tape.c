/* A tape's life, its nodes and what it watches. */
#include "autograd/tape.h"

#include <stdlib.h>

#include "ndarray/trees/walk.h"

static void release_recorder(tarry__recorder *recorder) {
    tarry_tape_release((tarry_tape *)recorder);
}

tarry_error *tarry_tape_create(tarry_engine *engine, tarry_tape **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    tarry_error *error = tarry__engine_check(engine, __func__);
    if (error)
        return error;
    if (!(*out = malloc(sizeof **out)))
        return tarry__no_memory();
    **out = (tarry_tape){.recorder = {tarry__tape_record, release_recorder},
                         .references = 1,
                         .engine = tarry_engine_retain(engine),
                         .mutex = PTHREAD_MUTEX_INITIALIZER};
    return NULL;
}

tarry_tape *tarry_tape_retain(tarry_tape *tape) {
    if (tape)
        atomic_fetch_add_explicit(&tape->references, 1, memory_order_relaxed);
    return tape;
}

void tarry__entry_free(tarry__entry *entry) {
    for (size_t i = 0; entry && i < entry->input_count + entry->output_count; i++)
        tarry_array_release(entry->slots[i].saved);
    free(entry);
}

void tarry_tape_release(tarry_tape *tape) {
    if (!tape || tarry__engine_is_forked(tape->engine) || !tarry__drop_reference(&tape->references))
        return;
    for (tarry__entry *entry = tape->newest_entry, *older; entry; entry = older) {
        older = entry->older;
        tarry__entry_free(entry);
    }
    for (tarry__tape_node *node = tape->newest_node, *older; node; node = older) {
        older = node->older;
        tarry_array_release(node->result);
        free(node);
    }
    tarry__pointer_map_free(&tape->nodes_by_serial);
    pthread_mutex_destroy(&tape->mutex);
    tarry_engine_release(tape->engine);
    free(tape);
}

void tarry__tape_lock(tarry_tape *tape) {
    if (pthread_mutex_trylock(&tape->mutex) != 0) {
        tarry__engine_will_block(tape->engine);
        pthread_mutex_lock(&tape->mutex);
    }
    atomic_store_explicit(&tape->holder, pthread_self(), memory_order_relaxed);
}

void tarry__tape_unlock(tarry_tape *tape) {
    atomic_store_explicit(&tape->holder, 0, memory_order_relaxed);
    pthread_mutex_unlock(&tape->mutex);
}

tarry_error *tarry__tape_check(const tarry_tape *tape, const char *function) {
    if (tape && tarry__tape_is_reentered(tape))
        return tarry__invalid("%s: a rule cannot use the tape that called it", function);
    return tape ? tarry__engine_check(tape->engine, function)
                : tarry__invalid("%s: tape is NULL", function);
}

tarry_error *tarry__tape_check_array(const tarry_tape *tape, const tarry_array *array,
                                     const char *function) {
    tarry_error *error = tarry__tape_check(tape, function);
    if (error || !array)
        return error ? error : tarry__invalid("%s: array is NULL", function);
    if (!tarry__has_gradient(array))
        return tarry__bad_dtype("%s: an array of %s has no gradient", function,
                                tarry_dtype_name(array->dtype));
    return NULL;
}

void tarry_scope_set_tape(tarry_scope *scope, tarry_tape *tape) {
    if (!scope)
        return;
    if (tape && tape->engine != scope->engine) {
        tarry__scope_check(scope, tarry__engine_mismatch(tape->engine, __func__, "the tape"));
        return;
    }
    tarry__recorder *former = scope->recorder;
    scope->recorder = (tarry__recorder *)tarry_tape_retain(tape);
    tarry_tape_release((tarry_tape *)former);
}

/* A chunk's address may be reused once it is freed, but its serial number never is. */
static void **slot_for(tarry_tape *tape, uint64_t serial) {
    return tarry__pointer_map_slot(&tape->nodes_by_serial, (const void *)(uintptr_t)serial);
}

tarry_error *tarry__tape_find(tarry_tape *tape, const tarry_array *array, tarry__tape_node **out) {
    *out = NULL;
    uint64_t serial = atomic_load_explicit(&array->chunk->serial, memory_order_relaxed);
    void **slot = serial ? slot_for(tape, serial) : NULL;
    if (!slot)
        return serial ? tarry__no_memory() : NULL;
    const tarry__tape_node *node = *slot;
    if (node && node->dtype != array->dtype)
        return tarry__bad_dtype("an array of %s shares its memory with a watched one of %s",
                                tarry_dtype_name(array->dtype), tarry_dtype_name(node->dtype));
    *out = *slot;
    return NULL;
}

tarry_error *tarry__tape_use(tarry_tape *tape, const tarry_array *array, tarry__tape_node **out) {
    tarry_error *error = tarry__tape_find(tape, array, out);
    if (*out && (*out)->version != tarry__variable_version(&array->chunk->variable))
        return tarry__invalid("the %s array of shape %s has had a write that the tape did not "
                              "record, through a mapping, a "
                              "plain task, an export or another scope",
                              (*out)->is_watched ? "watched" : "recorded", TARRY__SHAPE(array));
    return error;
}

tarry_error *tarry__tape_follow(tarry_tape *tape, const tarry_array *array,
                                tarry__tape_node **out) {
    static atomic_uint_fast64_t serials;
    tarry__chunk *chunk = array->chunk;
    if (!atomic_load_explicit(&chunk->serial, memory_order_relaxed))
        atomic_compare_exchange_strong(&chunk->serial, &(uint_fast64_t){0},
                                       atomic_fetch_add(&serials, 1) + 1);
    void **slot = slot_for(tape, atomic_load_explicit(&chunk->serial, memory_order_relaxed));
    if (slot && *slot)
        return tarry__tape_find(tape, array, out);
    tarry__tape_node *node = slot ? malloc(sizeof *node) : NULL;
    if (!node)
        return tarry__no_memory();
    *node = (tarry__tape_node){
        .older = tape->newest_node,
        .dtype = array->dtype,
        .size = (int64_t)(chunk->variable.bytes / tarry__dtype_size(array->dtype)),
        .version = tarry__variable_version(&chunk->variable)};
    *slot = *out = tape->newest_node = node;
    return NULL;
}

static tarry_error *watch(tarry_tape *tape, const tarry_array *array) {
    if (tarry__array_engine(array) != tape->engine)
        return tarry__engine_mismatch(tarry__array_engine(array), "watch", "the array");
    if (tape->is_spent)
        return tarry__invalid("the tape's record has been released; make a new tape");
    tarry__tape_node *node = NULL;
    tarry_error *error = tarry__tape_use(tape, array, &node);
    if (!error)
        error = tarry__tape_follow(tape, array, &node);
    if (error || !node || node->is_watched)
        return error;
    tarry__entry *entry = malloc(sizeof *entry + sizeof *entry->slots);
    if (!entry)
        return tarry__no_memory();
    *entry = (tarry__entry){.older = tape->newest_entry, .input_count = 1};
    entry->slots[0] = (tarry__slot){.node = node};
    tape->newest_entry = entry;
    tape->has_results = false;
    node->is_watched = true;
    return NULL;
}

tarry_error *tarry_tape_watch(tarry_tape *tape, tarry_array *array) {
    tarry_error *error = tarry__tape_check_array(tape, array, __func__);
    if (error)
        return error;
    tarry__tape_lock(tape);
    error = watch(tape, array);
    tarry__tape_unlock(tape);
    return error ? tarry__error_wrap(error, "%s", __func__) : NULL;
}

static tarry_error *watch_leaf(void *tape, const tarry__visit *visit) {
    const tarry__node *leaf = visit->node;
    bool is_float = leaf->kind == TARRY_NODE_ARRAY && tarry__has_gradient(leaf->array);
    return is_float ? watch(tape, leaf->array) : NULL;
}

/* The tape's mutex is always taken before a tree's. */
tarry_error *tarry_tape_watch_tree(tarry_tape *tape, tarry_tree *tree) {
    tarry_error *error = tarry__tape_check(tape, __func__);
    if (error || (error = tarry__tree_check(tree, __func__)))
        return error;
    tarry__tape_lock(tape);
    pthread_mutex_lock(&tree->mutex);
    error = tarry__tree_walk(tree, TARRY__WALK_NODES, watch_leaf, tape);
    pthread_mutex_unlock(&tree->mutex);
    tarry__tape_unlock(tape);
    return error ? tarry__error_wrap(error, "%s", __func__) : NULL;
}
