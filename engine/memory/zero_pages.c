/* Keeps one read-only mapping of zeros for each power of two that has been asked for. None is ever
 * unmapped, so readers need no lock. */
#include "engine/memory/zero_pages.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>

#include "engine/system/pages.h"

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
    void *made = tarry__pages_map_read_only(length);
    if (!made)
        return NULL;
    if (atomic_compare_exchange_strong(&mappings[power], &zeros, made))
        return made;
    tarry__pages_unmap(made, length);
    return zeros;
}
