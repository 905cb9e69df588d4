/* Makes jemalloc's arenas, and allocates from them. */
#include "engine/memory/allocator_jemalloc.h"

#include <stdatomic.h>
#include <stdio.h>

#include "engine/system/jemalloc.h"

/* The flags of mallocx are part of jemalloc's ABI. The low bits hold the alignment's logarithm. */
enum {
    FLAG_ZERO = 0x40,
    FLAG_NO_THREAD_CACHE = 0x100,
    FLAG_ARENA_SHIFT = 20,
};

enum {
    ARENA_SLOTS = 1024, /* as many nodes as Linux allows */
    CONTROL_NAME_BYTES = 64,
};

/* By node. Arena 0 is jemalloc's own, so 0 means none yet. */
static atomic_uint arenas[ARENA_SLOTS];

static int control_arena(unsigned arena, const char *setting, void *value, size_t size) {
    char name[CONTROL_NAME_BYTES];
    (void)snprintf(name, sizeof name, "arena.%u.%s", arena, setting);
    return tarry__jemalloc_find()->mallctl(name, NULL, NULL, value, size);
}

static unsigned arena_of(uint32_t node) {
    atomic_uint *slot = &arenas[node % ARENA_SLOTS];
    unsigned arena = atomic_load_explicit(slot, memory_order_acquire);
    if (arena != 0)
        return arena;
    unsigned made = 0;
    size_t size = sizeof made;
    if (tarry__jemalloc_find()->mallctl("arenas.create", &made, &size, NULL, 0) != 0)
        return 0;
    ssize_t at_once = 0;
    control_arena(made, "dirty_decay_ms", &at_once, sizeof at_once);
    control_arena(made, "muzzy_decay_ms", &at_once, sizeof at_once);
    if (atomic_compare_exchange_strong(slot, &arena, made))
        return made;
    control_arena(made, "destroy", NULL, 0);
    return arena;
}

static void *obtain(uint32_t node, size_t size, size_t alignment, bool zeroed) {
    unsigned arena = arena_of(node);
    if (arena == 0)
        return NULL;
    unsigned flags = (unsigned)__builtin_ctzll(alignment) | (zeroed ? FLAG_ZERO : 0) |
                     FLAG_NO_THREAD_CACHE | (arena + 1) << FLAG_ARENA_SHIFT;
    return tarry__jemalloc_find()->mallocx(size, (int)flags);
}

static void release(void *start, size_t size) {
    (void)size;
    tarry__jemalloc_find()->dallocx(start, FLAG_NO_THREAD_CACHE);
}

/* Pages freed while another thread was purging wait for the next purge. */
static void purge(void) {
    for (size_t node = 0; node < ARENA_SLOTS; node++) {
        unsigned arena = atomic_load_explicit(&arenas[node], memory_order_acquire);
        if (arena != 0)
            control_arena(arena, "purge", NULL, 0);
    }
}

const tarry__allocator *tarry__jemalloc_allocator(void) {
    static const tarry__allocator allocator = {"jemalloc", obtain, release, purge};
    return tarry__jemalloc_find() ? &allocator : NULL;
}
