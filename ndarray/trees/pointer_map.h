/* A map from pointers to pointers, which owns neither. Zero is an empty map. */
#ifndef TARRY_NDARRAY_TREES_POINTER_MAP_H
#define TARRY_NDARRAY_TREES_POINTER_MAP_H

typedef struct {
    void *root;
} tarry__pointer_map;

/* Where the key's value is kept until the map is freed; it starts as NULL. Gives NULL when out of
 * memory. */
void **tarry__pointer_map_place(tarry__pointer_map *map, const void *key);

void tarry__pointer_map_free(tarry__pointer_map *map);

#endif
