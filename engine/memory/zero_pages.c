/* The zeros that never-written arrays read: one read-only mapping for each power of two that has
 * been asked for. They take address space but no memory, as the system backs them all with one
 * page. None is ever unmapped, so readers need no lock. */
#include "engine/memory/storage.h"

#include <limits.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum {
    SMALLEST_POWER = 21,
    POWERS = sizeof(size_t) * CHAR_BIT,
};

static _Atomic(void *) mappings[POWERS];

const void *tarry__zero_pages(size_t size) {
    if (size > SIZE_MAX / 2)
        return NULL;
    unsigned power = SMALLEST_POWER;
    while ((size_t)1 << power < size)
        power++;
    void *zeros = atomic_load_explicit(&mappings[power], memory_order_acquire);
    if (zeros)
        return zeros;
    size_t length = (size_t)1 << power;
    void *made = mmap(NULL, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (made == MAP_FAILED)
        return NULL;
    if (atomic_compare_exchange_strong(&mappings[power], &zeros, made))
        return made;
    munmap(made, length);
    return zeros;
}
