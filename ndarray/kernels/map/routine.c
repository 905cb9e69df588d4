/* Gives buffers to the values that need them, and chooses the size of a tile. */
#include "ndarray/kernels/map/routine.h"

#include <string.h>

/* A tile is made smaller for the sake of the first-level cache, but not so far that starting each
 * loop would cost more. One that is touched only once need not fit any cache. */
enum {
    CACHED_BYTES = 24 << 10,
    SHORTEST_CACHED_TILE = 1024,
    LONGEST_CACHED_TILE = 4096,
    UNCACHED_TILE = 1 << 14
};

/* Buffers that are free again, by the logarithm of their elements' size. */
typedef struct {
    uint16_t used;
    uint8_t counts[5];
    uint16_t free[5][TARRY__MAX_VALUES];
} buffer_pool;

static size_t value_size(const tarry__routine *routine, uint8_t value) {
    return tarry__dtype_size(routine->listing->values[value].dtype);
}

static void find_dense_values(tarry__routine *routine) {
    const tarry__stages *stages = &routine->stages;
    for (size_t value = 0; value < routine->listing->value_count; value++) {
        routine->is_needed_dense[value] = false;
        routine->buffers[value] = TARRY__NO_BUFFER;
    }
    for (size_t i = 0; i < stages->port_count; i++)
        routine->is_needed_dense[stages->ports[i].value] |= !stages->ports[i].is_in_view;
    for (const tarry__stage *stage = stages->at; stage < stages->at + stages->count; stage++) {
        if (stage->emitted)
            continue;
        const tarry__instruction *instruction = &routine->listing->instructions[stage->first];
        routine->is_needed_dense[instruction->result] = true;
        for (size_t i = 0; i < instruction->operand_count; i++)
            routine->is_needed_dense[instruction->operands[i]] = true;
    }
}

static void take_buffer(tarry__routine *routine, buffer_pool *pool, uint8_t value) {
    const size_t size = value_size(routine, value), kind = (size_t)__builtin_ctzl(size);
    if (pool->counts[kind] > 0) {
        routine->buffers[value] = pool->free[kind][--pool->counts[kind]];
    } else {
        routine->buffers[value] = pool->used;
        pool->used = (uint16_t)(pool->used + size);
    }
}

/* These keep their buffers, so that a broadcast is spread out once for many tiles. */
static void bind_views(tarry__routine *routine, buffer_pool *pool, const tarry__tile_form *forms) {
    const tarry__listing *listing = routine->listing;
    routine->bound_count = 0;
    for (uint8_t value = 0; value < (uint8_t)listing->value_count; value++) {
        const tarry__listed_value *listed = &listing->values[value];
        if (listed->view == TARRY__UNLISTED || !routine->is_needed_dense[value])
            continue;
        routine->bound[routine->bound_count++] = value;
        if (forms[listed->view] != TARRY__DENSE_TILES ||
            listing->views[listed->view]->dtype != listed->dtype)
            take_buffer(routine, pool, value);
    }
}

static bool is_temporary(const tarry__routine *routine, uint8_t value) {
    return routine->is_needed_dense[value] &&
           routine->listing->values[value].view == TARRY__UNLISTED;
}

static void free_if_last(const tarry__routine *routine, buffer_pool *pool, uint8_t value,
                         size_t index) {
    if (is_temporary(routine, value) && routine->listing->values[value].last_use == index) {
        const int kind = __builtin_ctzl(value_size(routine, value));
        pool->free[kind][pool->counts[kind]++] = routine->buffers[value];
    }
}

static void free_operands(const tarry__routine *routine, buffer_pool *pool, size_t index) {
    const tarry__instruction *instruction = &routine->listing->instructions[index];
    const uint8_t *operands = instruction->operands;
    for (size_t i = 0; i < instruction->operand_count; i++) {
        if ((i < 1 || operands[i] != operands[0]) && (i < 2 || operands[i] != operands[1]))
            free_if_last(routine, pool, operands[i], index);
    }
}

/* A loop may write exactly on an operand that ends with it. A cast may not. */
static void place_temporaries(tarry__routine *routine, buffer_pool *pool,
                              const tarry__stage *stage) {
    const tarry__instruction *instructions = routine->listing->instructions;
    const bool may_overwrite = stage->emitted || instructions[stage->first].loop;
    for (size_t index = stage->first; may_overwrite && index < stage->end; index++)
        free_operands(routine, pool, index);
    for (size_t index = stage->first; index < stage->end; index++) {
        if (is_temporary(routine, instructions[index].result))
            take_buffer(routine, pool, instructions[index].result);
    }
    if (!may_overwrite)
        free_operands(routine, pool, stage->first);
    free_if_last(routine, pool, instructions[stage->first].result, stage->first);
}

static int64_t choose_capacity(const tarry__routine *routine, size_t buffered_bytes) {
    if (buffered_bytes == 0 && routine->stages.count == 1)
        return UNCACHED_TILE;
    size_t bytes = buffered_bytes, capacity = LONGEST_CACHED_TILE;
    for (size_t i = 0; routine->stages.count > 1 && i < routine->listing->view_count; i++) {
        const tarry__view *view = routine->listing->views[i];
        bytes += tarry__view_size(view) > 1 ? tarry__dtype_size(view->dtype) : 0;
    }
    while (capacity * buffered_bytes > TARRY__POOL_BYTES ||
           (capacity > SHORTEST_CACHED_TILE && capacity * bytes > CACHED_BYTES))
        capacity /= 2;
    return (int64_t)capacity;
}

void tarry__routine_prepare(tarry__routine *routine, const tarry__listing *listing,
                            const tarry__tile_form *forms, tarry__code_cache *code, int64_t size) {
    routine->listing = listing;
    routine->prefetches = false;
    tarry__stages_init(&routine->stages, listing, forms, code, size);
    find_dense_values(routine);
    buffer_pool pool;
    pool.used = 0;
    memset(pool.counts, 0, sizeof pool.counts);
    bind_views(routine, &pool, forms);
    for (size_t i = 0; i < routine->stages.count; i++)
        place_temporaries(routine, &pool, &routine->stages.at[i]);
    routine->capacity = choose_capacity(routine, pool.used);
}

void tarry__routine_release(const tarry__routine *routine) {
    tarry__stages_release(&routine->stages);
}
