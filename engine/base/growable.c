/* Growing an array by doubling. */
#include "engine/base/growable.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 8
};

void *tarry__growable_extend(tarry__growable *list, size_t item_size, size_t count) {
    if (!list->items || count > list->capacity - list->count) {
        size_t capacity = 0;
        size_t bytes = 0;
        if (__builtin_add_overflow(2 * list->capacity + FIRST_CAPACITY, count, &capacity) ||
            __builtin_mul_overflow(capacity, item_size, &bytes))
            return NULL;
        void *items = realloc(list->items, bytes);
        if (!items)
            return NULL;
        list->items = items;
        list->capacity = capacity;
    }
    list->count += count;
    return (char *)list->items + (list->count - count) * item_size;
}
