/* The order of a reduction, which depends on shape, strides and dtypes, and its cut into pieces,
 * which also follows the number of workers.
 *
 * A tile is a run of results along one kept axis, or along two if the first is short. A leaf is a
 * run of elements along one reduced axis, for every result of a tile: one kernel call. A piece is a
 * run of one tile's leaves, which one thread reduces. */
#ifndef TARRY_KERNELS_REDUCE_REDUCE_ORDER_H
#define TARRY_KERNELS_REDUCE_REDUCE_ORDER_H

#include "ndarray/kernels/base/view.h"
#include "ndarray/kernels/reduce/reduction.h"

/* A piece has at most 2^(levels - 1) leaves, so that many tiles of partials can hold its tree. */
#define TARRY__PIECE_LEVELS 7

/* The most bytes in a leaf that must be gathered or cast. */
#define TARRY__GATHER_BYTES 16384

typedef struct {
    int64_t length;
    int64_t stride;
    int64_t result_stride; /* 0 on a reduced axis */
} tarry__reduce_axis;

/* One or more axes, innermost first. One of them is cut into runs, which take any before it whole.
 */
typedef struct {
    size_t count;
    size_t cut;         /* which that is: 0 or 1 */
    int64_t step;       /* along it, from run to run */
    int64_t run_length; /* in elements */
    int64_t runs_per_line;
    int64_t runs;
    tarry__reduce_axis axes[TARRY_MAX_NDIM];
} tarry__reduce_axes;

typedef struct {
    const tarry__accumulator *accumulator;
    const tarry__reduce_kernel *kernel;
    tarry_dtype accumulator_dtype;
    int64_t partial_size;
    bool ranked;     /* partials are tarry__ranked */
    bool by_rows;    /* a leaf's rows lie along the reduced axis, and not the kept one */
    bool gathers;    /* kernels cannot read the input where it is */
    int64_t origin;  /* the offset of the first element that is visited */
    int64_t abreast; /* how many rows of a leaf with few columns are taken as one: a power of two */
    int64_t leaves_per_piece;
    int64_t pieces_per_tile;
    int64_t grain;              /* pieces that are worth handing to a thread */
    tarry__reduce_axes kept;    /* its runs are tiles */
    tarry__reduce_axes reduced; /* its runs are leaves */
} tarry__reduce_order;

/* A tile or a leaf. Offsets count elements. */
typedef struct {
    int64_t offset, result_offset;
    int64_t length;
    int64_t first_place;
} tarry__reduce_run;

static inline tarry__reduce_run tarry__find_run(const tarry__reduce_axes *group, int64_t index) {
    const tarry__reduce_axis *inner = group->axes + group->cut;
    int64_t line = group->count > group->cut + 1 ? index / group->runs_per_line : 0;
    int64_t start = (index - line * group->runs_per_line) * group->step;
    int64_t steps = inner->length - start < group->step ? inner->length - start : group->step;
    tarry__reduce_run found = {.offset = start * inner->stride,
                               .result_offset = start * inner->result_stride,
                               .length = group->cut ? steps * group->axes->length : steps,
                               .first_place = line * inner->length + start};
    for (const tarry__reduce_axis *axis = inner + 1; line > 0; axis++) {
        found.offset += line % axis->length * axis->stride;
        found.result_offset += line % axis->length * axis->result_stride;
        line /= axis->length;
    }
    return found;
}

/* The input is not empty. */
void tarry__reduce_order_init(tarry__reduce_order *order, const tarry__view *input,
                              const tarry__reduction *reduction, int64_t workers);

#endif
