/* The commonest epilogue of a float32 layer, in a form that a kernel can apply while its sums are
 * still in registers: a batch norm, a residual and a clamp, or any part of those.
 *
 * It gives the epilogue's bits only where no NaN reaches the clamp. A kernel that meets one
 * computes that part again, and hands it to the epilogue itself. */
#ifndef TARRY_KERNELS_BASE_ACTIVATION_H
#define TARRY_KERNELS_BASE_ACTIVATION_H

#include <stdbool.h>

/* The steps come in this order, and each rounds. Those that are NULL are left out. */
typedef struct {
    const float *mean, *scale, *shift; /* one for each column: subtracted, multiplied, added */
    const float *residual;             /* added; it lies as the output does, and apart from it */
    bool clamps;
    float low, high; /* neither is NaN, and each wins a tie */
} tarry__layer_activation;

#endif
