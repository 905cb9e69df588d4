/* Looks jemalloc's functions up in the process, and failing that loads it. */
#include "engine/system/jemalloc.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>

#ifdef TARRY_SANITIZE
#define IS_WANTED false
#else
#define IS_WANTED true
#endif

static tarry__jemalloc jemalloc;
static bool is_found;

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

static void look(void) {
    is_found = resolve(RTLD_DEFAULT);
    if (!is_found) {
        void *library = dlopen("libjemalloc.so.2", RTLD_NOW | RTLD_LOCAL);
        is_found = library && resolve(library);
    }
    dlerror(); /* the host must not find our failure there */
}

const tarry__jemalloc *tarry__jemalloc_find(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (IS_WANTED)
        pthread_once(&once, look);
    return is_found ? &jemalloc : NULL;
}

/* Looks while the library loads, because the child of a threaded process cannot trust dlopen. */
__attribute__((constructor)) static void find_before_any_fork(void) {
    tarry__jemalloc_find();
}
