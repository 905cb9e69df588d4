/* A vector source: the loops of window_loops.h. */
#include "ndarray/kernels/micro/conv/window_loops.h"

#include <math.h>

#include "ndarray/kernels/micro/conv/window_strip.h"

#define PLANES TARRY__SLIDE_PLANES
#define EACH_PLANE _Pragma("GCC unroll 4") for (int plane = 0; plane < PLANES; plane++)

enum {
    CHANNELS_AHEAD = 3,
    STAGED_STRIPS = 16, /* of a line, whose readers are made at a time */
};

#define NAME(name) name##_f32
#define ELEMENT float
#define MASK tarry__vi32
#define LOWEST (-INFINITY)
#define IS_FLOAT 1
#include "ndarray/kernels/micro/conv/window_template.h"

#define NAME(name) name##_f64
#define ELEMENT double
#define MASK tarry__vi64
#define LOWEST (-INFINITY)
#define IS_FLOAT 1
#include "ndarray/kernels/micro/conv/window_template.h"

#define NAME(name) name##_i64
#define ELEMENT int64_t
#define MASK tarry__vi64
#define LOWEST INT64_MIN
#define IS_FLOAT 0
#include "ndarray/kernels/micro/conv/window_template.h"

#define NAME(name) name##_u64
#define ELEMENT uint64_t
#define MASK tarry__vi64
#define LOWEST 0
#define IS_FLOAT 0
#include "ndarray/kernels/micro/conv/window_template.h"

const tarry__window_loops TARRY__ISA_NAME(tarry__windows)[TARRY__DTYPE_COUNT] = {
    [TARRY_I64] = {.slide = slide_i64},
    [TARRY_U64] = {.slide = slide_u64},
    [TARRY_F32] = {slide_f32, stage_f32, unstage_f32, add_f32},
    [TARRY_F64] = {slide_f64, stage_f64, unstage_f64, add_f64},
};
