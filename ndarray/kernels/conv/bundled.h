/* Depthwise filters, pooling and their gradients, a bundle of planes at a time (bands.h). There
 * are as many filters and groups as channels, and the dtype is float32 or float64. */
#ifndef TARRY_KERNELS_CONV_BUNDLED_H
#define TARRY_KERNELS_CONV_BUNDLED_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/conv/filtering.h"

typedef enum {
    TARRY__BUNDLED_DONE,
    TARRY__BUNDLED_OVERFLOWED, /* done, but some sums that are not finite may have finite values */
    TARRY__BUNDLED_UNSUITED,   /* the window needs too large a buffer */
    TARRY__BUNDLED_NO_MEMORY
} tarry__bundled_outcome;

/* Gives the bits of slide.h, or its transpose. That of the maximum is as in unpool.h. */
tarry__bundled_outcome tarry__bundled_slide(const tarry__team *team,
                                            const tarry__filtering *filtering,
                                            tarry__slide_kind kind);

/* As in weight_gradient.h. */
tarry__bundled_outcome tarry__bundled_weight_gradient(const tarry__team *team,
                                                      const tarry__filtering *conv);

#endif
