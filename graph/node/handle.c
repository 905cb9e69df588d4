/* A sequence is a range of a store, which it shares with those that it was made from. The store has
 * room at both ends, and the first sequence to grow into a place takes it. */
#include "graph/node/handle.h"

#include <stdlib.h>

#include "ndarray/ops/scope.h"

enum {
    LEAST_ROOM = 4
};

typedef struct {
    size_t begin, end;
} range;

typedef struct {
    size_t handles, capacity;
    range used; /* these items are retained */
    tarry_array *items[];
} store;

/* It lies where an array has its shape. */
typedef struct {
    store *store; /* NULL for an absent optional */
    range own;
} contents;

static contents *contents_of(tarry_array *handle) {
    return (contents *)handle->shape;
}

static void keep_only(store *self, range kept) {
    while (self->used.begin < kept.begin)
        tarry_array_release(self->items[self->used.begin++]);
    while (self->used.end > kept.end)
        tarry_array_release(self->items[--self->used.end]);
}

static void free_if_unused(store *self) {
    if (!self || self->handles > 0)
        return;
    keep_only(self, (range){self->used.end, self->used.end});
    free(self);
}

static void destroy(tarry__variable *variable) {
    tarry__chunk *chunk = (tarry__chunk *)variable;
    store *shared = contents_of((tarry_array *)(chunk + 1))->store;
    if (shared)
        shared->handles--;
    free_if_unused(shared);
    free(chunk);
}

/* It frees a new store if it fails. */
static tarry_array *make(tarry_scope *scope, contents value) {
    static const tarry__variable_hooks hooks = {.destroy = destroy};
    tarry__chunk *chunk = NULL;
    if (!scope->error && tarry__scope_check(scope, tarry__scope_reserve(scope, 1)) &&
        !(chunk = tarry__chunk_create(scope->engine, 0, sizeof(tarry_array) + sizeof value)))
        tarry__scope_fail(scope, tarry__no_memory());
    if (!chunk) {
        free_if_unused(value.store);
        return NULL;
    }
    chunk->variable.hooks = &hooks;
    tarry_array *handle = (tarry_array *)(chunk + 1);
    *handle = (tarry_array){.chunk = chunk, .variable = &chunk->variable};
    *contents_of(handle) = value;
    if (value.store)
        value.store->handles++;
    return tarry__scope_own(scope, handle);
}

static uint32_t kind_of(tarry_array *array) {
    if (!tarry__is_handle(array))
        return TARRY_GRAPH_TENSOR;
    return contents_of(array)->store ? TARRY_GRAPH_SEQUENCE : TARRY_GRAPH_ABSENT;
}

tarry_graph_data tarry__data_of(tarry_array *array) {
    tarry_graph_data data = {.kind = kind_of(array)};
    if (data.kind == TARRY_GRAPH_TENSOR) {
        data.array = array;
    } else if (data.kind == TARRY_GRAPH_SEQUENCE) {
        const contents *value = contents_of(array);
        data.items = value->store->items + value->own.begin;
        data.count = value->own.end - value->own.begin;
    }
    return data;
}

const char *tarry__kind_text(uint32_t kind) {
    return kind & TARRY_GRAPH_ABSENT     ? "absent"
           : kind & TARRY_GRAPH_SEQUENCE ? "a sequence"
                                         : "a tensor";
}

tarry_error *tarry__expect_kind(tarry_array *array, uint32_t kind, const char *name) {
    if (kind_of(array) == kind)
        return NULL;
    return tarry__invalid("'%s' must be %s, but is %s", name, tarry__kind_text(kind),
                          tarry__kind_text(kind_of(array)));
}

tarry_array *tarry__handle_absent(tarry_scope *scope) {
    return make(scope, (contents){0});
}

tarry_array *tarry__handle_share(tarry_scope *scope, tarry_array *handle) {
    return make(scope, *contents_of(handle));
}

/* Leaves out `removed` items at the position, and puts `added` there unless that is NULL. */
static tarry_array *copy_with(tarry_scope *scope, tarry_array *const *items, size_t count,
                              size_t position, size_t removed, tarry_array *added) {
    const size_t room = count / 2 + LEAST_ROOM, capacity = count + 2 * room;
    store *copy = scope->error ? NULL : malloc(sizeof *copy + capacity * sizeof(tarry_array *));
    if (!copy) {
        tarry__scope_fail(scope, tarry__no_memory());
        return NULL;
    }
    *copy = (store){.capacity = capacity, .used = {room, room}};
    for (size_t i = 0; i < position; i++)
        copy->items[copy->used.end++] = tarry_array_retain(items[i]);
    if (added)
        copy->items[copy->used.end++] = tarry_array_retain(added);
    for (size_t i = position + removed; i < count; i++)
        copy->items[copy->used.end++] = tarry_array_retain(items[i]);
    return make(scope, (contents){copy, copy->used});
}

tarry_array *tarry__sequence_create(tarry_scope *scope, tarry_array *const *items, size_t count) {
    return copy_with(scope, items, count, count, 0, NULL);
}

/* Once a sequence has its store to itself, the places of erased items are free again. */
static contents reclaim(tarry_array *sequence) {
    const contents value = *contents_of(sequence);
    if (value.store->handles == 1)
        keep_only(value.store, value.own);
    return value;
}

tarry_array *tarry__sequence_insert(tarry_scope *scope, tarry_array *sequence, size_t position,
                                    tarry_array *item) {
    contents value = reclaim(sequence);
    store *shared = value.store;
    const size_t count = value.own.end - value.own.begin;
    if (position == count && value.own.end == shared->used.end &&
        value.own.end < shared->capacity) {
        shared->items[shared->used.end++] = tarry_array_retain(item);
        value.own.end++;
    } else if (position == 0 && value.own.begin == shared->used.begin && value.own.begin > 0) {
        shared->items[--shared->used.begin] = tarry_array_retain(item);
        value.own.begin--;
    } else {
        return copy_with(scope, shared->items + value.own.begin, count, position, 0, item);
    }
    return make(scope, value);
}

tarry_array *tarry__sequence_erase(tarry_scope *scope, tarry_array *sequence, size_t position) {
    contents value = reclaim(sequence);
    const size_t count = value.own.end - value.own.begin;
    if (position == count - 1)
        value.own.end--;
    else if (position == 0)
        value.own.begin++;
    else
        return copy_with(scope, value.store->items + value.own.begin, count, position, 1, NULL);
    return make(scope, value);
}
