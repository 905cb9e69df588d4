/* Strided moves and transposes of elements, by their size alone. */
#include "ndarray/kernels/micro/map/move_loops.h"
#include "ndarray/kernels/simd/vector.h"

#define ELEMENT uint8_t
#define LANES 16
#define NAME(name) name##_8
#include "ndarray/kernels/micro/map/move_template.h"

#define ELEMENT uint16_t
#define LANES 8
#define NAME(name) name##_16
#include "ndarray/kernels/micro/map/move_template.h"

#define ELEMENT uint32_t
#define LANES TARRY__F32_LANES
#define NAME(name) name##_32
#include "ndarray/kernels/micro/map/move_template.h"

#define ELEMENT uint64_t
#define LANES TARRY__F64_LANES
#define NAME(name) name##_64
#include "ndarray/kernels/micro/map/move_template.h"

const tarry__mover TARRY__ISA_NAME(tarry__movers)[4] = {
    {strided_8, transpose_8},
    {strided_16, transpose_16},
    {strided_32, transpose_32},
    {strided_64, transpose_64},
};
