/* A routine: a listing that is prepared to run on tiles, from any number of threads. Its user cuts
 * the tiles and may do other work on them in between. No function allocates or fails. */
#ifndef TARRY_KERNELS_MAP_ROUTINE_H
#define TARRY_KERNELS_MAP_ROUTINE_H

#include "ndarray/kernels/map/stages.h"
#include "ndarray/kernels/map/tiling.h"

/* It holds the smallest tile of every value. */
#define TARRY__SMALLEST_TILE 16
#define TARRY__POOL_BYTES                                                                          \
    ((size_t)TARRY__MAX_ELEMENT_BYTES * TARRY__SMALLEST_TILE * (size_t)TARRY__MAX_VALUES)

#define TARRY__NO_BUFFER UINT16_MAX

typedef struct {
    const tarry__listing *listing;
    tarry__stages stages;
    int64_t capacity; /* the most elements in a tile */
    bool prefetches;  /* the dense memory that follows a tile; its user may set this */

    /* Whether a stage needs the value dense, and where that is for a capacity of 1. */
    bool is_needed_dense[TARRY__MAX_VALUES];
    uint16_t buffers[TARRY__MAX_VALUES];
    /* The values that are needed dense, and have a view. */
    size_t bound_count;
    uint8_t bound[TARRY__MAX_VALUES];
} tarry__routine;

/* The arguments are those of tarry__stages_init. The routine borrows the listing. */
void tarry__routine_prepare(tarry__routine *routine, const tarry__listing *listing,
                            const tarry__tile_form *forms, tarry__code_cache *code, int64_t size);

void tarry__routine_release(const tarry__routine *routine);

#endif
