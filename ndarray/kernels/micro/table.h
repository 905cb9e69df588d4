/* The kernel table: all the microkernels of one instruction set, and the facts about them that
 * their callers choose by. A microkernel does a little work on one thread, in memory that it is
 * given. */
#ifndef TARRY_KERNELS_MICRO_TABLE_H
#define TARRY_KERNELS_MICRO_TABLE_H

#include "ndarray/kernels/micro/conv/bundle_loops.h"
#include "ndarray/kernels/micro/conv/channelwise.h"
#include "ndarray/kernels/micro/conv/listed.h"
#include "ndarray/kernels/micro/conv/window_loops.h"
#include "ndarray/kernels/micro/fft/fft_loops.h"
#include "ndarray/kernels/micro/index/offset_loops.h"
#include "ndarray/kernels/micro/index/slice_loops.h"
#include "ndarray/kernels/micro/index/sort_loops.h"
#include "ndarray/kernels/micro/map/cast_loops.h"
#include "ndarray/kernels/micro/map/move_loops.h"
#include "ndarray/kernels/micro/map/rotate_loops.h"
#include "ndarray/kernels/micro/product/multiplier.h"
#include "ndarray/kernels/micro/quantized/affine_loops.h"
#include "ndarray/kernels/micro/quantized/integer_tiles.h"
#include "ndarray/kernels/micro/quantized/quantized_loops.h"
#include "ndarray/kernels/micro/random/random_loops.h"
#include "ndarray/kernels/micro/reduce/norm_loops.h"
#include "ndarray/kernels/micro/reduce/reduce_loops.h"
#include "ndarray/kernels/micro/reduce/scan_loops.h"

typedef struct {
    const char *name;
    bool has_fma;         /* multiply-adds round once, and take one instruction */
    int64_t pass_columns; /* of a block: as many as the registers hold at once */

    /* No two of these have a loop for the same function and dtype. */
    const tarry__loop_table *loops[6];
    const tarry__cast_table *casts;
    const tarry__mover *movers; /* by the logarithm of the size */

    /* These are indexed by dtype. */
    const tarry__accumulator *const *accumulators;
    const tarry__reduce_kernel *widening_sums;
    const tarry__scan_loops *scans;
    const tarry__norm_fn *norms;
    const tarry__rotate_fn *rotations;
    const tarry__window_loops *windows;
    const tarry__bundle_loops *bundles;

    void (*multiply_block)(const tarry__panel_block *block);
    const tarry__multiplier *multipliers[2][2]; /* by whether sums are floats, and have 64 bits */
    const tarry__multiplier *(*find_pair_multiplier)(void);
    void (*slide_block)(const tarry__channel_block *block);
    void (*slide_line)(const tarry__channel_line *line);
    void (*multiply_listed)(const tarry__listed_product *product, tarry_dtype dtype);
    const tarry__quantized_loops *quantized;
    const tarry__integer_tiles *integer_products;
    const tarry__affine_loops *affine_products;
    const tarry__factor_loops *factors;
    const tarry__random_loops *random;
    const tarry__sort_loops *sorts;
    const tarry__offset_loops *offsets;
    const tarry__slice_loops *slicing;
    const tarry__fft_loops *ffts; /* by whether they have 64 bits */
} tarry__kernel_table;

/* The last two exist only on x86-64. */
extern const tarry__kernel_table tarry__table_for_baseline, tarry__table_for_avx2,
    tarry__table_for_avx512;

#endif
