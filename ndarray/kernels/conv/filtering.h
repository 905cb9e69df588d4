/* Descriptions of a convolution or a pooling. */
#ifndef TARRY_KERNELS_CONV_FILTERING_H
#define TARRY_KERNELS_CONV_FILTERING_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/base/epilogue.h"
#include "ndarray/kernels/base/window.h"
#include "ndarray/kernels/micro/product/block.h"

/* All memory is dense and channels first, and `to` is not empty. Weights have the shape (filters,
 * channels / groups, taps...). Pooling has no weights, and as many filters and groups as channels.
 *
 * Which of two NaNs a sum keeps is up to the compiler, in each loop. So wherever the choice of loop
 * may follow the number of workers, a sum that is NaN is stored as NAN. */
typedef struct {
    tarry__window window;
    tarry_dtype dtype;
    int64_t batch, channels, filters, groups;
    void *to;
    const void *from, *weights;
    const void *bias; /* one for each filter, or NULL */
    /* Then `from` has the planes of the window's outputs, and `to` those of its input. Weights have
     * the shape (channels, filters / groups, taps...). */
    bool is_transposed;
    bool gives_channels_last; /* then `to` lies so; only where conv.h or direct.h allows it */
    tarry__epilogue epilogue; /* its columns are the filters; only some ways take it */
} tarry__filtering;

/* The most windows that one element is in. */
static inline double tarry__window_overlap(const tarry__window *window) {
    double count = 1;
    for (const tarry__window_axis *axis = window->axes; axis < window->axes + TARRY__WINDOW_AXES;
         axis++)
        count *= (double)(axis->taps < axis->output ? axis->taps : axis->output);
    return count;
}

/* The elements in a plane of `to`. */
static inline int64_t tarry__filtering_plane(const tarry__filtering *filtering) {
    return filtering->is_transposed ? tarry__window_inputs(&filtering->window)
                                    : tarry__window_outputs(&filtering->window);
}

/* The most taps of a depthwise filter or a pool. */
#define TARRY__DIRECT_MOST_TAPS 64

typedef enum {
    /* Sums in the order of the taps, and within each of the channels. With one tap, it gives the
     * bits of the panel kernel. */
    TARRY__DIRECT_CONV,
    TARRY__DIRECT_CHANNELWISE /* as many filters and groups as channels, summed as in slide.h */
} tarry__direct_kind;

/* A filtering as direct.h runs it. `from` is dense and channels last, and `weights` are packed.
 * There is at least one channel. */
typedef struct {
    tarry__filtering filtering;
    tarry__direct_kind kind;
    tarry__slide_kind slide; /* of a channelwise one */
    int64_t first_row;       /* for the epilogue, where this is a part of a larger batch */
} tarry__direct;

#endif
