/* For vector sources only: strips of outputs, and how their taps read a line.
 *
 * A vector holds neighbouring outputs of one line. Padding is never stored: a load takes a fill
 * value for the lanes that fall outside the line. */
#ifndef TARRY_KERNELS_MICRO_CONV_WINDOW_STRIP_H
#define TARRY_KERNELS_MICRO_CONV_WINDOW_STRIP_H

#include "ndarray/kernels/base/window.h"
#include "ndarray/kernels/simd/lanes.h"

TARRY__INLINE int64_t clamp(int64_t value, int64_t most) {
    return value < 0 ? 0 : value < most ? value : most;
}

/* Up to a vector of outputs in one line, starting at `position`, whose indices are `at`. */
typedef struct {
    int64_t at[TARRY__WINDOW_AXES];
    int64_t position, count;
} strip;

TARRY__INLINE strip strip_at(const tarry__window *window, int64_t position) {
    int64_t height = window->axes[1].output, width = window->axes[2].output;
    return (strip){
        {position / width / height, position / width % height, position % width}, position, 0};
}

/* Steps over the outputs that the strip holds, and takes the next ones before `end`, if any. */
TARRY__INLINE bool next_strip(strip *outputs, const tarry__window *window, int64_t lanes,
                              int64_t end) {
    outputs->position += outputs->count;
    outputs->at[2] += outputs->count;
    if (outputs->at[2] == window->axes[2].output) {
        outputs->at[2] = 0;
        if (++outputs->at[1] == window->axes[1].output) {
            outputs->at[1] = 0;
            outputs->at[0]++;
        }
    }
    outputs->count =
        clamp(window->axes[2].output - outputs->at[2], clamp(end - outputs->position, lanes));
    return outputs->count > 0;
}

/* The offset in the plane of the line that these taps read, or -1 if it is padding. */
TARRY__INLINE int64_t find_line(const tarry__window *window, const strip *outputs, int64_t layer,
                                int64_t row) {
    const tarry__window_axis *axes = window->axes;
    int64_t z = tarry__window_source(&axes[0], outputs->at[0], layer);
    int64_t y = tarry__window_source(&axes[1], outputs->at[1], row);
    if ((uint64_t)z >= (uint64_t)axes[0].input || (uint64_t)y >= (uint64_t)axes[1].input)
        return -1;
    return (z * axes[1].input + y) * axes[2].input;
}

/* The columns of taps that read the input, and not padding, for some output of the strip. */
TARRY__INLINE tarry__range columns_inside(const tarry__window_axis *axis, const strip *outputs) {
    return (tarry__range){tarry__window_inside(axis, outputs->at[2] + outputs->count - 1).begin,
                          tarry__window_inside(axis, outputs->at[2]).end};
}

/* Some of a vector's 4-byte words. */
#ifdef __AVX512F__
typedef __mmask16 word_mask;
#else
typedef bits word_mask;
#endif

/* The words of a vector at `first` that lie within [0, width). Both count elements of `size`. */
TARRY__INLINE word_mask words_inside(int64_t first, int64_t width, int64_t size) {
    int64_t begin = clamp(-first, TARRY__VECTOR_BYTES / size) * size;
    int64_t end = clamp(width - first, TARRY__VECTOR_BYTES / size) * size;
#ifdef __AVX512F__
    return (word_mask)((1U << end / 4) - (1U << begin / 4));
#else
    return first_bytes(end) & ~first_bytes(begin);
#endif
}

/* Touches only the words in the mask. The address is a number because it may be outside the array.
 */
TARRY__INLINE bits load_words(uintptr_t address, word_mask mask, bits fill) {
#if defined(__AVX512F__)
    return (bits)_mm512_mask_loadu_epi32((__m512i)fill, mask, (const void *)address);
#elif defined(__AVX2__)
    return (bits)_mm256_maskload_epi32((const int *)address, (__m256i)mask) | (fill & ~mask);
#else
    (void)mask, (void)fill;
    return load_bits((const void *)address);
#endif
}

typedef enum {
    READ_ALL,
    READ_EVERY_OTHER,
    READ_SINGLY
} read_method;

/* How one column of taps reads any line: lane k takes the element at first + k * stride. */
typedef struct {
    word_mask masks[2];
    int64_t first, stride, width, count;
    read_method method;
} reader;

TARRY__INLINE reader make_reader(const tarry__window_axis *axis, const strip *outputs, int64_t tap,
                                 int64_t size) {
    int64_t first = tarry__window_source(axis, outputs->at[2], tap);
    int64_t lanes = TARRY__VECTOR_BYTES / size, stride = outputs->count > 1 ? axis->stride : 1;
    bool loads = stride <= 2;
#ifndef __AVX2__
    /* There are no masked loads. */
    loads &= first >= 0 && first + lanes * stride <= axis->input;
#endif
    return (reader){
        {words_inside(first, axis->input, size), words_inside(first + lanes, axis->input, size)},
        first,
        stride,
        axis->input,
        outputs->count,
        !loads        ? READ_SINGLY
        : stride == 1 ? READ_ALL
                      : READ_EVERY_OTHER};
}

/* Most depthwise filters are like this. */
static bool is_3x3(const tarry__window *window) {
    const tarry__window_axis *axes = window->axes;
    return axes[0].input == 1 && axes[0].output == 1 && axes[0].taps == 1 && axes[0].before == 0 &&
           axes[1].taps == 3 && axes[2].taps == 3;
}

#endif
