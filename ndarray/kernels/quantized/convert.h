/* Between floats and quantised weights. Both views are dense, and whole groups. */
#ifndef TARRY_KERNELS_QUANTIZED_CONVERT_H
#define TARRY_KERNELS_QUANTIZED_CONVERT_H

#include "ndarray/kernels/base/scheme.h"
#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

typedef enum {
    TARRY__QUANTIZED,
    TARRY__QUANTIZING_LACKED_MEMORY,
    TARRY__WEIGHT_OUT_OF_RANGE
} tarry__quantizing_outcome;

/* For int8 and int4. */
tarry__quantizing_outcome tarry__quantize(const tarry__team *team, uint8_t *to, tarry_scheme scheme,
                                          int64_t group_size, const tarry__view *from);

void tarry__dequantize(const tarry__team *team, const tarry__view *to, const tarry__groups *from);

/* Rounds dense float32 to 256 steps that span them and 0. Floats that are not finite give zeros,
 * and a scale that is not finite either. */
void tarry__quantize_by_range(const tarry__team *team, uint8_t *to, float *scale, uint8_t *zero,
                              const tarry__view *from);

#endif
