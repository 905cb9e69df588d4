/* Maps pages, fills them, and then trades the right to write for the right to run. That is enough
 * on x86-64, whose instruction caches follow memory. */
#include "engine/system/code_pages.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

static atomic_bool is_forbidden;

bool tarry__code_pages_are_forbidden(void) {
    return atomic_load_explicit(&is_forbidden, memory_order_relaxed);
}

const void *tarry__code_pages_create(const void *bytes, size_t size) {
    if (tarry__code_pages_are_forbidden())
        return NULL;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    memcpy(pages, bytes, size);
    if (mprotect(pages, size, PROT_READ | PROT_EXEC) == 0)
        return pages;
    if (errno != ENOMEM)
        atomic_store_explicit(&is_forbidden, true, memory_order_relaxed);
    munmap(pages, size);
    return NULL;
}

void tarry__code_pages_destroy(const void *pages, size_t size) {
    munmap((void *)pages, size);
}
