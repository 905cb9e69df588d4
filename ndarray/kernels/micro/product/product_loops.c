/* The plain product loops of one instruction set, which the compiler vectorises. */
#include "ndarray/kernels/micro/product/product_loops.h"

#include <string.h>

#define SHORTEST_VECTOR_ROW 8

#define ADD_PRODUCT(sum, x, y) ((sum) | ((x) & (y)))
#define NAME multiply_bool
#define ELEMENT uint8_t
#include "ndarray/kernels/micro/product/product_template.h"
#undef ADD_PRODUCT

/* The 1U keeps narrow integers from being promoted to int, which could overflow. */
#define ADD_PRODUCT(sum, x, y) ((sum) + 1U * (x) * (y))

#define NAME multiply_u8
#define ELEMENT uint8_t
#include "ndarray/kernels/micro/product/product_template.h"

#define NAME multiply_u16
#define ELEMENT uint16_t
#include "ndarray/kernels/micro/product/product_template.h"

#define NAME multiply_u32
#define ELEMENT uint32_t
#include "ndarray/kernels/micro/product/product_template.h"

#define NAME multiply_u64
#define ELEMENT uint64_t
#include "ndarray/kernels/micro/product/product_template.h"

#define NAME multiply_f32
#define ELEMENT float
#include "ndarray/kernels/micro/product/product_template.h"

#define NAME multiply_f64
#define ELEMENT double
#include "ndarray/kernels/micro/product/product_template.h"

/* Signed integers that wrap have the same bits as unsigned ones. */
const tarry__product_fn TARRY__ISA_NAME(tarry__products)[TARRY__DTYPE_COUNT] = {
    [TARRY_BOOL] = multiply_bool, [TARRY_I8] = multiply_u8,   [TARRY_I16] = multiply_u16,
    [TARRY_I32] = multiply_u32,   [TARRY_I64] = multiply_u64, [TARRY_U8] = multiply_u8,
    [TARRY_U16] = multiply_u16,   [TARRY_U32] = multiply_u32, [TARRY_U64] = multiply_u64,
    [TARRY_F32] = multiply_f32,   [TARRY_F64] = multiply_f64,
};
