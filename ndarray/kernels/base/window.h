/* The geometry of a window that slides over planes, as in convolution and pooling.
 *
 * A plane is one channel of one item of the batch. It always has three axes here: an array with
 * fewer gets leading ones of size 1. A tap is one place in the window, and a position is the
 * row-major index of an output in its plane. */
#ifndef TARRY_KERNELS_BASE_WINDOW_H
#define TARRY_KERNELS_BASE_WINDOW_H

#include <stdbool.h>
#include <stdint.h>

#define TARRY__WINDOW_AXES 3

typedef struct {
    int64_t input, output; /* the sizes of the planes */
    int64_t taps, stride, dilation;
    int64_t before, after; /* the padding */
} tarry__window_axis;

typedef struct {
    tarry__window_axis axes[TARRY__WINDOW_AXES];
} tarry__window;

/* From `begin` up to, but not including, `end`. */
typedef struct {
    int64_t begin, end;
} tarry__range;

static inline int64_t tarry__window_inputs(const tarry__window *window) {
    return window->axes[0].input * window->axes[1].input * window->axes[2].input;
}

static inline int64_t tarry__window_outputs(const tarry__window *window) {
    return window->axes[0].output * window->axes[1].output * window->axes[2].output;
}

/* Only for a window with weights, whose size shows that this cannot overflow. */
static inline int64_t tarry__window_taps(const tarry__window *window) {
    return window->axes[0].taps * window->axes[1].taps * window->axes[2].taps;
}

/* Whether it has one tap, which visits every element. */
static inline bool tarry__window_is_pointwise(const tarry__window *window) {
    bool pointwise = true;
    for (const tarry__window_axis *axis = window->axes; axis < window->axes + TARRY__WINDOW_AXES;
         axis++)
        pointwise &= axis->taps == 1 && axis->stride == 1 && axis->before == 0 &&
                     axis->output == axis->input;
    return pointwise;
}

/* The index that an output's tap reads. Padding lies outside [0, input). */
static inline int64_t tarry__window_source(const tarry__window_axis *axis, int64_t output,
                                           int64_t tap) {
    return output * axis->stride + tap * axis->dilation - axis->before;
}

/* How many of an output's taps read an index below `limit`. */
static inline int64_t tarry__window_taps_below(const tarry__window_axis *axis, int64_t output,
                                               int64_t limit) {
    int64_t room = limit - tarry__window_source(axis, output, 0);
    if (room <= 0)
        return 0;
    if (room > (axis->taps - 1) * axis->dilation)
        return axis->taps;
    return axis->dilation == 1 ? room : (room - 1) / axis->dilation + 1;
}

/* The taps of an output that read the input rather than the padding. */
static inline tarry__range tarry__window_inside(const tarry__window_axis *axis, int64_t output) {
    return (tarry__range){tarry__window_taps_below(axis, output, 0),
                          tarry__window_taps_below(axis, output, axis->input)};
}

/* What a window makes of the elements of one plane. */
typedef enum {
    TARRY__SLIDE_WEIGH,      /* the bias plus the weighted sum */
    TARRY__SLIDE_MAX,        /* NaN if any element is */
    TARRY__SLIDE_MEAN,       /* of the elements inside the input */
    TARRY__SLIDE_PADDED_MEAN /* of those and the padding's zeros */
} tarry__slide_kind;

/* What the elements of an average are multiplied by, if their plain sum is not finite. */
#define TARRY__SLIDE_SHRINK 0x1p-64F

/* The taps along an axis that count towards an average. */
static inline int64_t tarry__taps_averaged(tarry__slide_kind kind, const tarry__window_axis *axis,
                                           int64_t output) {
    if (kind == TARRY__SLIDE_PADDED_MEAN)
        return tarry__window_taps_below(axis, output, axis->input + axis->after);
    tarry__range inside = tarry__window_inside(axis, output);
    return inside.end - inside.begin;
}

#endif
