/* Products of integers that wrap at 32 bits, where signed and unsigned ones have the same bits. */
#include "ndarray/kernels/micro/product/words.h"

typedef uint32_t word;
typedef word vector __attribute__((vector_size(VECTOR_BYTES)));
#define SPLAT(value) ((vector){0} + (value))
#define MULTIPLY_ADD(a, b, sum) ((a) * (b) + (sum))
#include "ndarray/kernels/micro/product/plain_template.h"

const tarry__multiplier TARRY__ISA_NAME(tarry__multiplier_i32) = {
    PLAIN_MULTIPLIER(TARRY_I32), .readers[TARRY_U32] = &reader_plain};
