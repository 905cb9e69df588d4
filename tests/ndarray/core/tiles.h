/* A fixture for tests of partitions: tiles that the scope owns. */
#ifndef TARRY_TESTS_NDARRAY_CORE_TILES_H
#define TARRY_TESTS_NDARRAY_CORE_TILES_H

#include <string.h>

#include "ndarray/ops/scope.h"
#include "tests/support/arrays.h"

#define OP(name, ...) tarry_op_##name(scope, __VA_ARGS__)
#define VAR(array) tarry_array_var(array)

typedef struct {
    tarry_array *at[12];
} tiles;

/* TILES(x, 2, 3) cuts x into tiles of that shape. */
#define TILES(array, ...) cut(array, DIMS(__VA_ARGS__))
static inline tiles cut(tarry_array *array, const int64_t *tile_shape, size_t ndim) {
    tiles made = {0};
    size_t count = 0;
    ASSERT_OK(tarry_array_count_tiles(array, tile_shape, ndim, &count));
    ASSERT(count <= sizeof made.at / sizeof(tarry_array *));
    ASSERT_OK(tarry_array_partition(array, tile_shape, ndim, made.at, count));
    ASSERT_OK(tarry__scope_reserve(scope, count));
    for (size_t i = 0; i < count; i++)
        tarry__scope_own(scope, made.at[i]);
    return made;
}

static inline void add_to(tarry_array *array, double number) {
    OP(add_into, array, array, SCALAR(tarry_array_dtype(array), number));
}

static inline void fill_with(tarry_array *array, double number) {
    OP(copy_into, array, SCALAR(tarry_array_dtype(array), number));
}

static inline tarry_mapping *map(tarry_array *array, tarry_access access) {
    tarry_mapping *mapping = NULL;
    ASSERT_OK(tarry_array_map(array, access, TARRY_FOREVER, &mapping));
    return mapping;
}

/* A wait for the array, and a read of it, are both held up by `blocker`. */
static inline void assert_behind(tarry_array *array, const char *blocker) {
    tarry_mapping *mapping = NULL;
    ASSERT_ERROR(tarry_array_wait_to_read(array, TEST_BRIEFLY), TARRY_ERR_TIMEOUT, blocker);
    ASSERT_ERROR(tarry_array_map(array, TARRY_READ, TEST_BRIEFLY, &mapping), TARRY_ERR_TIMEOUT,
                 blocker);
}

#endif
