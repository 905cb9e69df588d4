/* Products of integers that wrap at 64 bits, where signed and unsigned ones have the same bits. */
#include "ndarray/kernels/micro/product/words.h"

typedef uint64_t word;
typedef word vector __attribute__((vector_size(VECTOR_BYTES)));
#define SPLAT(value) ((vector){0} + (value))
#define MULTIPLY_ADD(a, b, sum) ((a) * (b) + (sum))
#include "ndarray/kernels/micro/product/plain_template.h"

const tarry__multiplier TARRY__ISA_NAME(tarry__multiplier_i64) = {
    PLAIN_MULTIPLIER(TARRY_I64), .readers[TARRY_U64] = &reader_plain};
