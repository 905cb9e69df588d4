/* A growable array of items of one size. Zero is an empty list, and `items` is freed with free. */
#ifndef TARRY_ENGINE_BASE_GROWABLE_H
#define TARRY_ENGINE_BASE_GROWABLE_H

#include <stddef.h>

typedef struct {
    void *items;
    size_t count, capacity;
} tarry__growable;

/* Adds `count` items that are not filled in, and gives the first, or NULL when out of memory. */
void *tarry__growable_extend(tarry__growable *list, size_t item_size, size_t count);

#endif
