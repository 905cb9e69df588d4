/* Random windows and operands for the tests of convolution and pooling. The numbers are small
 * integers or special values, so every sum is exact in any order. */
#ifndef TARRY_TESTS_NDARRAY_KERNELS_CONV_WINDOWS_H
#define TARRY_TESTS_NDARRAY_KERNELS_CONV_WINDOWS_H

#include <math.h>
#include <stdlib.h>

#include "ndarray/kernels/base/window.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/ndarray/kernels/elements.h"
#include "tests/ndarray/kernels/reversed_team.h"
#include "tests/support/test.h"

enum {
    ISAS = TARRY__ISA_COUNT
};

static int splits;
static const tarry__team reversed = {split_in_reverse, &splits, .workers = 2};
static uint64_t state = 1;

static inline int64_t between(int64_t least, int64_t most) {
    return least + (int64_t)((element_random(&state) >> 8) % (uint64_t)(most - least + 1));
}

typedef struct {
    double *numbers;
    void *elements;
} operand;

static inline operand sample(tarry_dtype dtype, int64_t count, bool special) {
    static const double specials[] = {NAN, INFINITY, -INFINITY};
    operand made = {calloc((size_t)count, sizeof(double)),
                    calloc((size_t)count, tarry__dtype_size(dtype))};
    ASSERT(made.numbers && made.elements);
    for (int64_t i = 0; i < count; i++)
        made.numbers[i] = special && between(0, 60) == 0
                              ? specials[between(0, 2)]
                              : (double)between(dtype == TARRY_U64 ? 0 : -9, 9);
    tarry__cast_run(made.elements, dtype, 1, made.numbers, TARRY_F64, 1, count);
    return made;
}

static inline void drop(operand self) {
    free(self.numbers);
    free(self.elements);
}

/* Where a tap reads in the plane, or -1 for padding, or -2 past the padding. */
static inline int64_t locate(const tarry__window *window, int64_t position, int64_t tap) {
    int64_t offset = 0, scale = 1, outside = 0;
    for (int i = TARRY__WINDOW_AXES; i-- > 0;) {
        const tarry__window_axis *axis = &window->axes[i];
        int64_t at = position % axis->output * axis->stride + tap % axis->taps * axis->dilation -
                     axis->before;
        if (at >= axis->input + axis->after)
            return -2;
        outside |= at < 0 || at >= axis->input;
        offset += at * scale;
        scale *= axis->input;
        position /= axis->output;
        tap /= axis->taps;
    }
    return outside ? -1 : offset;
}

static const tarry__window_axis unit = {1, 1, 1, 1, 1, 0, 0};

/* The last window may overhang the padding. */
static inline tarry__window random_window(void) {
    tarry__window window = {{unit, unit, unit}};
    for (int64_t i = between(0, 2); i < TARRY__WINDOW_AXES; i++) {
        tarry__window_axis axis = {.input = between(1, i == 2 ? 70 : 5),
                                   .taps = between(1, i == 2 ? 5 : 3),
                                   .stride = between(1, 3),
                                   .dilation = between(1, 2),
                                   .before = between(0, 3),
                                   .after = between(0, 3)};
        int64_t room = axis.before + axis.input + axis.after - (axis.taps - 1) * axis.dilation;
        axis.output = room > 0 ? (room - 1) / axis.stride + between(1, 2) : 1;
        window.axes[i] = axis;
    }
    return window;
}

#endif
