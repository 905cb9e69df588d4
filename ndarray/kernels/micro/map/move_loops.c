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

/* A complex128, which is aligned only as its parts are. */
typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));

static void strided_128(void *to, int64_t to_stride, const void *from, int64_t from_stride,
                        int64_t count) {
    if (to_stride == 1 && from_stride == 1) {
        memcpy(to, from, (size_t)count * sizeof(pair));
        return;
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        ((pair *)to)[i * to_stride] = ((const pair *)from)[i * from_stride];
}

/* It takes a cache line of rows at a time. */
static void transpose_128(void *to_data, int64_t to_stride, const void *from_data,
                          int64_t from_stride, int64_t rows, int64_t columns) {
    enum {
        BAND = 4
    };
    pair *to = to_data;
    const pair *from = from_data;
    int64_t row = 0;
    for (; row + BAND <= rows; row += BAND) {
        for (int64_t column = 0; column < columns; column++) {
            for (int64_t i = row; i < row + BAND; i++)
                to[i * to_stride + column] = from[column * from_stride + i];
        }
    }
    for (; row < rows; row++)
        strided_128(to + row * to_stride, 1, from + row, from_stride, columns);
}

const tarry__mover TARRY__ISA_NAME(tarry__movers)[5] = {
    {strided_8, transpose_8},   {strided_16, transpose_16},   {strided_32, transpose_32},
    {strided_64, transpose_64}, {strided_128, transpose_128},
};
