/* The map from pointers, on the C library's search tree. */
#include "ndarray/trees/pointer_map.h"

#include <search.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
    uintptr_t key;
    void *value;
} pair;

static int compare_keys(const void *left, const void *right) {
    const pair *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

void **tarry__pointer_map_place(tarry__pointer_map *map, const void *key) {
    pair *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return NULL;
    *fresh = (pair){(uintptr_t)key, NULL};
    pair **found = tsearch(fresh, &map->root, compare_keys);
    if (!found || *found != fresh)
        free(fresh);
    return found ? &(*found)->value : NULL;
}

void tarry__pointer_map_free(tarry__pointer_map *map) {
    tdestroy(map->root, free);
    map->root = NULL;
}
