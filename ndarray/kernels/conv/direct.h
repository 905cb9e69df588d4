/* Float32 layers that read channels-last memory: convolution, pooling and dense layers.
 *
 * The output is a matrix with a row for each position of each item, and a column for each filter.
 * Its blocks read the input where it lies, so nothing is unfolded. Weights are packed beforehand,
 * in a form that holds only for the instruction set in use. */
#ifndef TARRY_KERNELS_CONV_DIRECT_H
#define TARRY_KERNELS_CONV_DIRECT_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/conv/slide.h"
#include "ndarray/kernels/product/panel.h"

/* The most taps of a depthwise filter or a pool. */
#define TARRY__LAYER_MOST_TAPS 64

typedef enum {
    /* Sums in the order of the taps, and within each of the channels. With one tap, it gives the
     * bits of the panel kernel's `multiply`. */
    TARRY__LAYER_CONV,
    TARRY__LAYER_CHANNELWISE /* as many filters and groups as channels, summed as in slide.h */
} tarry__layer_kind;

/* `from` and the residual are dense and channels last, and `weights` are packed. There is at least
 * one channel. The bias is that of `filtering`, and the epilogue has none. */
typedef struct {
    tarry__filtering filtering;
    tarry__layer_kind kind;
    tarry__slide_kind slide; /* of a channelwise layer */
    tarry__epilogue epilogue;
    bool gives_channels_last;
} tarry__layer;

/* How a group's filters lie in packed weights: in panels of `width`, of which the last may be
 * narrower. A panel has a row for each term of a sum, and zeros that fill it up to a multiple of
 * TARRY__PANEL_MULTIPLE columns. A channelwise layer is one group and one panel. */
typedef struct {
    int64_t groups, depth;
    int64_t filters, padded_filters; /* of one group */
    int64_t width;
} tarry__packing;

/* These look only at the kind and at the numbers of channels, filters, groups and taps. */
tarry__packing tarry__layer_packing(const tarry__layer *layer);

static inline int64_t tarry__packed_size(const tarry__packing *packing) {
    return packing->groups * packing->padded_filters * packing->depth;
}

/* `weights` is dense, with the shape (filters, channels / groups, taps...), and is not empty. */
void tarry__layer_pack(const tarry__team *team, const tarry__layer *layer, float *packed,
                       const float *weights);

/* The same for the one panel of a TARRY__LAYER_CONV that has these filters. */
void tarry__layer_pack_panel(const tarry__layer *layer, float *panel, const float *weights,
                             tarry__range filters);

/* It needs no heap, and cannot fail. */
void tarry__layer_run(const tarry__team *team, const tarry__layer *layer);

/* Whether the weights outweigh the input, so that a panel is best packed just before its one use.
 */
bool tarry__layer_streams_weights(const tarry__layer *layer);

/* Does that, for a TARRY__LAYER_CONV with weights as given to tarry__layer_pack. Gives false when
 * out of memory. */
bool tarry__layer_run_unpacked(const tarry__team *team, const tarry__layer *layer);

#endif
