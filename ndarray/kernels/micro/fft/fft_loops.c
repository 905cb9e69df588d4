/* A vector source: the loops of Fourier transforms, in both precisions. */
#include "ndarray/kernels/micro/fft/fft_loops.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/simd/lanes.h"
#include "ndarray/kernels/simd/real.h"

#define LANES PICK(TARRY__F32_LANES, TARRY__F64_LANES)
#define COMPLEX NAME(complex_vector)
#define UNROLLED _Pragma("GCC unroll 16")

#define LIST_2(source, x, i) source(i, x), source((i) + 1, x)
#define LIST_4(source, x, i) LIST_2(source, x, i), LIST_2(source, x, (i) + 2)
#define LIST_8(source, x, i) LIST_4(source, x, i), LIST_4(source, x, (i) + 4)
#define LIST_16(source, x, i) LIST_8(source, x, i), LIST_8(source, x, (i) + 8)
#if TARRY__VECTOR_BYTES == 64
#define LIST(source, x) PICK(LIST_16, LIST_8)(source, x, 0)
#elif TARRY__VECTOR_BYTES == 32
#define LIST(source, x) PICK(LIST_8, LIST_4)(source, x, 0)
#else
#define LIST(source, x) PICK(LIST_4, LIST_2)(source, x, 0)
#endif

/* Lane i of the result is lane source(i, x) of `a` followed by `b`. */
#ifdef __clang__
#define SHUFFLE(a, b, source, x) __builtin_shufflevector(a, b, LIST(source, x))
#else
#define SHUFFLE(a, b, source, x) __builtin_shuffle(a, b, (MASK){LIST(source, x)})
#endif

#define TEMPLATE "ndarray/kernels/micro/fft/complex_template.h"
#include "ndarray/kernels/simd/each_real.h"
#define TEMPLATE "ndarray/kernels/micro/fft/pass_template.h"
#include "ndarray/kernels/simd/each_real.h"
#define TEMPLATE "ndarray/kernels/micro/fft/move_template.h"
#include "ndarray/kernels/simd/each_real.h"
#define TEMPLATE "ndarray/kernels/micro/fft/line_template.h"
#include "ndarray/kernels/simd/each_real.h"
#define TEMPLATE "ndarray/kernels/micro/fft/job_template.h"
#include "ndarray/kernels/simd/each_real.h"

const tarry__fft_loops TARRY__ISA_NAME(tarry__ffts)[2] = {
    {TARRY__F32_LANES, run_job_f32, tangle_line_f32, multiply_line_f32, mirror_line_f32,
     pair_rows_f32},
    {TARRY__F64_LANES, run_job_f64, tangle_line_f64, multiply_line_f64, mirror_line_f64,
     pair_rows_f64}};
