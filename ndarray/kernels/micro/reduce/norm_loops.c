/* A vector source: layer normalisation, in three passes over a row that usually stays in the cache.
 *
 * The first finds a center near the mean. The second measures the deviations from it, which gives
 * the variance and the part of the mean that the center is too coarse to hold. So the error depends
 * on the row's spread, however large its mean. A row whose squares leave the range is first scaled
 * by a power of two. */
#include "ndarray/kernels/micro/reduce/norm_loops.h"

#include <float.h>
#include <math.h>

#include "ndarray/kernels/simd/lanes.h"
#include "ndarray/kernels/simd/real.h"

/* Vectors that are summed in the row's own precision, before the total moves to a double. */
#define BLOCK_VECTORS 64

/* Up to this length, the work for each row would outweigh that for its elements. */
#define SHORT_ROW 128

typedef struct {
    double sum, squares;
} moments;

/* The mean is `center` plus `rest`. The variance includes epsilon. */
typedef struct {
    double center, rest, variance;
} statistics;

#define REAL float
#define LIMIT(name) FLT_##name
#define VECTOR tarry__vf32
#define NAME(name) name##_f32
#include "ndarray/kernels/micro/reduce/norm_template.h"

#define REAL double
#define LIMIT(name) DBL_##name
#define VECTOR tarry__vf64
#define NAME(name) name##_f64
#include "ndarray/kernels/micro/reduce/norm_template.h"

const tarry__norm_fn TARRY__ISA_NAME(tarry__norms)[TARRY__DTYPE_COUNT] = {
    [TARRY_F32] = normalise_f32, [TARRY_F64] = normalise_f64};
