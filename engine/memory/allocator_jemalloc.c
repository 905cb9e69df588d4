/* Array memory from jemalloc, with one arena for each NUMA node.
 *
 * jemalloc is looked up at run time because some builds of it cannot be loaded by dlopen, and a
 * library linked to one of those could not be loaded by an interpreter either.
 *
 * The arenas belong to the process and are made on first use, without a lock. They purge pages as
 * soon as those are freed: an idle arena never decays, so anything it kept would sit outside the
 * storage's bounds. */
#include "engine/memory/allocator.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/types.h>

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

static struct {
    void *(*mallocx)(size_t size, int flags);
    void (*dallocx)(void *start, int flags);
    int (*mallctl)(const char *name, void *old, size_t *old_size, void *value, size_t size);
    bool found;
} jemalloc;

/* By node. Arena 0 is jemalloc's own, so 0 means none yet. */
static atomic_uint arenas[ARENA_SLOTS];

static int control_arena(unsigned arena, const char *setting, void *value, size_t size) {
    char name[CONTROL_NAME_BYTES];
    (void)snprintf(name, sizeof name, "arena.%u.%s", arena, setting);
    return jemalloc.mallctl(name, NULL, NULL, value, size);
}

static unsigned arena_of(uint32_t node) {
    atomic_uint *slot = &arenas[node % ARENA_SLOTS];
    unsigned arena = atomic_load_explicit(slot, memory_order_acquire);
    if (arena != 0)
        return arena;
    unsigned made = 0;
    size_t size = sizeof made;
    if (jemalloc.mallctl("arenas.create", &made, &size, NULL, 0) != 0)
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
    return jemalloc.mallocx(size, (int)flags);
}

static void release(void *start, size_t size) {
    (void)size;
    jemalloc.dallocx(start, FLAG_NO_THREAD_CACHE);
}

/* Pages freed while another thread was purging wait for the next purge. */
static void purge(void) {
    for (size_t node = 0; node < ARENA_SLOTS; node++) {
        unsigned arena = atomic_load_explicit(&arenas[node], memory_order_acquire);
        if (arena != 0)
            control_arena(arena, "purge", NULL, 0);
    }
}

static bool resolve(void *library) {
    *(void **)&jemalloc.mallocx = dlsym(library, "mallocx");
    *(void **)&jemalloc.dallocx = dlsym(library, "dallocx");
    *(void **)&jemalloc.mallctl = dlsym(library, "mallctl");
    /* Other allocators imitate these functions, but have no arenas. */
    unsigned count = 0;
    size_t size = sizeof count;
    return jemalloc.mallocx && jemalloc.dallocx && jemalloc.mallctl &&
           jemalloc.mallctl("arenas.narenas", &count, &size, NULL, 0) == 0;
}

static void find_jemalloc(void) {
    jemalloc.found = resolve(RTLD_DEFAULT);
    if (!jemalloc.found) {
        void *library = dlopen("libjemalloc.so.2", RTLD_NOW | RTLD_LOCAL);
        jemalloc.found = library && resolve(library);
    }
    dlerror(); /* the host must not find our failure there */
}

const tarry__allocator *tarry__jemalloc_allocator(void) {
    static const tarry__allocator allocator = {"jemalloc", obtain, release, purge};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_jemalloc);
    return jemalloc.found ? &allocator : NULL;
}

/* Looks while the library loads, because the child of a threaded process cannot trust dlopen. */
__attribute__((constructor)) static void find_before_any_fork(void) {
    tarry__allocator_default();
}
