/* Products that are summed in float64. */
#include "ndarray/kernels/micro/product/words.h"

typedef double word;
typedef tarry__vf64 vector;
#define SPLAT tarry__splat_f64
#define MULTIPLY_ADD tarry__multiply_add_f64
#include "ndarray/kernels/micro/product/plain_template.h"

const tarry__multiplier TARRY__ISA_NAME(tarry__multiplier_f64) = {PLAIN_MULTIPLIER(TARRY_F64)};
