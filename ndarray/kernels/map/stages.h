/* Cuts a listing into stages. A stage is one instruction, or a run of them with an emitted loop. */
#ifndef TARRY_KERNELS_MAP_STAGES_H
#define TARRY_KERNELS_MAP_STAGES_H

#include "ndarray/kernels/emit/code_cache.h"
#include "ndarray/kernels/map/listing.h"

/* What holds for all of a view's tiles. The last is right for any view, and the slowest. */
typedef enum {
    TARRY__DENSE_TILES,
    TARRY__DENSE_ROWS,
    TARRY__ONE_PER_ROW, /* the column stride is 0 */
    TARRY__ANY_STRIDES
} tarry__tile_form;

/* A value that an emitted loop takes or gives. */
typedef struct {
    uint8_t value;
    bool is_in_view; /* the loop can use the value's view where it lies */
} tarry__stage_port;

typedef struct {
    tarry__cached_loop *emitted; /* pinned, or NULL */
    uint8_t first, end;          /* instructions */
    uint16_t first_port, port_count;
} tarry__stage;

typedef struct {
    size_t count, port_count;
    tarry__stage at[TARRY__MAX_VALUES];
    tarry__stage_port ports[(TARRY__MAX_OPERANDS + 1) * TARRY__MAX_VALUES];
} tarry__stages;

/* `forms` has one for each view. The stages are to run on `size` elements in all, which decides
 * whether emitting pays. */
void tarry__stages_init(tarry__stages *stages, const tarry__listing *listing,
                        const tarry__tile_form *forms, tarry__code_cache *code, int64_t size);

void tarry__stages_release(const tarry__stages *stages);

#endif
