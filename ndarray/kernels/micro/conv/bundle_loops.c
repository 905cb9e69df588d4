/* A vector source: the loops of bundle_loops.h. */
#include "ndarray/kernels/micro/conv/bundle_loops.h"

#include <math.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/simd/lanes.h"
#include "ndarray/kernels/simd/real.h"

enum {
    OUTPUTS = 8, /* of a block: enough sums to hide the latency of their additions */
    ROUTED_OUTPUTS = 4,
    TAPS = 9,
    LONGEST_CHAIN = 256, /* of a weight's products, that are added one after another */
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `i` */
#define EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; (i) < (count); (i)++)

#define TEMPLATE "ndarray/kernels/micro/conv/bundle_template.h"
#include "ndarray/kernels/simd/each_real.h"

const tarry__bundle_loops TARRY__ISA_NAME(tarry__bundles)[TARRY__DTYPE_COUNT] = {
    [TARRY_F32] = {TARRY__F32_LANES, load_f32, store_f32, fill_f32, slide_f32, spread_f32,
                   route_f32, correlate_f32, route_squares_f32, route_planes_f32},
    [TARRY_F64] = {TARRY__F64_LANES, load_f64, store_f64, fill_f64, slide_f64, spread_f64,
                   route_f64, correlate_f64, route_squares_f64, route_planes_f64},
};
