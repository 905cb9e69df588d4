/* Packed weights, for direct.h. Their form holds only for the instruction set in use. */
#ifndef TARRY_KERNELS_CONV_DIRECT_PACK_H
#define TARRY_KERNELS_CONV_DIRECT_PACK_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/conv/filtering.h"

/* How a group's filters lie in packed weights: in panels of `width`, of which the last may be
 * narrower. A panel has a row for each term of a sum, and zeros or copies that fill it up to a
 * multiple of TARRY__PANEL_MULTIPLE columns. Channelwise filters are one group and one panel. */
typedef struct {
    int64_t groups, depth;
    int64_t filters, padded_filters; /* of one group */
    int64_t width;
} tarry__packing;

/* These look only at the kind and at the numbers of channels, filters, groups and taps. */
tarry__packing tarry__direct_packing(const tarry__direct *direct);

static inline int64_t tarry__packed_size(const tarry__packing *packing) {
    return packing->groups * packing->padded_filters * packing->depth;
}

/* `weights` is dense, with the shape (filters, channels / groups, taps...), and is not empty. */
void tarry__direct_pack(const tarry__team *team, const tarry__direct *direct, float *packed,
                        const float *weights);

/* The same for the one panel of a TARRY__DIRECT_CONV that has these filters. */
void tarry__direct_pack_panel(const tarry__direct *direct, float *panel, const float *weights,
                              tarry__range filters);

#endif
