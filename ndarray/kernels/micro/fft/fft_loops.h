/* The loops of Fourier transforms. A bundle is as many lines as a vector has lanes, and each of its
 * elements is a vector of real parts and one of imaginary parts. No lane ever meets another.
 *
 * Strides and counts are in reals, of which a complex number has two. Tables hold complex numbers,
 * and a root is a power of exp(-2 pi i / n), or for an inverse transform of its conjugate. */
#ifndef TARRY_KERNELS_MICRO_FFT_FFT_LOOPS_H
#define TARRY_KERNELS_MICRO_FFT_FFT_LOOPS_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/simd/isa_name.h"

enum {
    TARRY__FFT_MOST_RADIX = 127,
    TARRY__FFT_MOST_PASSES = 24,
    TARRY__FFT_MOST_LANES = 16,
    TARRY__FFT_FINE_ROOTS = 256
};

/* Combines `radix` transforms of `span` points into one. */
typedef struct {
    int64_t radix, span;
    const void *twiddles; /* for each point but the first, its root's powers from 1 to radix - 1 */
    const void *roots;    /* of an odd radix: all of them, of the forward transform */
} tarry__fft_pass;

/* A complex transform of a bundle. Its passes are listed from the last, down to a span of 1. */
typedef struct {
    int64_t length;
    bool is_inverse;
    tarry__fft_pass passes[TARRY__FFT_MOST_PASSES];
} tarry__fft_stage;

/* A real line of even length is transformed as half as many complex numbers. Its spectrum is
 * untangled from theirs afterwards, or tangled into theirs beforehand. */
typedef struct {
    int64_t half;
    bool is_inverse, is_to_real;
    /* Forward root 1 + i of the real length is fine[i % FINE_ROOTS] * coarse[i / FINE_ROOTS]. */
    const void *fine, *coarse;
} tarry__fft_tangle;

/* The roots between the two stages of a long line. Point k of column j has root j k of the whole
 * transform, as fine[j % period / lanes][k][j % lanes] * coarse[j / period][k]. */
typedef struct {
    int64_t period;
    const void *fine, *coarse;
} tarry__fft_twiddles;

typedef enum {
    TARRY__FFT_TWIDDLE_NEVER,
    TARRY__FFT_TWIDDLE_BEFORE, /* for these two, the job's lines are the columns of one long line */
    TARRY__FFT_TWIDDLE_AFTER,
    TARRY__FFT_TWIDDLE_BETWEEN /* each is a long line, and takes `stage` and the one after it */
} tarry__fft_twiddling;

typedef struct {
    void *data;
    int64_t line_stride, stride, count;
    bool is_real;
    bool is_cut; /* the lines lie side by side, and the last has no imaginary parts */
} tarry__fft_lines;

/* Transforms some lines, and reads them all before it writes any. A short input is padded with
 * zeros. Opposite a real side lies the first half of a spectrum, or as an output all of it. */
typedef struct {
    tarry__fft_lines from, to;
    int64_t lines;
    int64_t ragged; /* if `from` lies side by side: the reals of one more row, which is cut short */
    double scale;
    const tarry__fft_stage *stage;
    const tarry__fft_tangle *tangle; /* for a real side of even length, else NULL */
    tarry__fft_twiddling twiddling;
    const tarry__fft_twiddles *twiddles;
    int64_t first_line; /* among the columns; a multiple of the lanes */
    int64_t pitch;      /* elements of scratch for each bundle */
} tarry__fft_job;

/* The pitch for lines that never have more than `length` elements. An odd one spares the cache. */
static inline int64_t tarry__fft_pitch(int64_t length) {
    return (length + TARRY__FFT_MOST_LANES / 2) | 1;
}

/* to = scale * from * factors, of which either may be conjugated first. */
typedef struct {
    void *to;
    const void *from, *factors;
    double scale;
    bool conjugates_from, conjugates_factors;
} tarry__fft_product;

typedef struct {
    int64_t lanes;
    /* The scratch has room for one more bundle than the lines fill. */
    void (*transform)(const tarry__fft_job *job, void *scratch);

    /* These two work on a part of a dense line, from a multiple of the lanes on, and may do so in
     * place. The first does points 1 + i and half - 1 - i, and for i = 0 also the two ends. The
     * range of the second is of reals, and an odd end cuts off the last imaginary part of `from`.
     */
    void (*tangle)(const tarry__fft_tangle *tangle, void *to, const void *from, int64_t begin,
                   int64_t end);
    void (*multiply)(const tarry__fft_product *product, int64_t begin, int64_t end);

    /* Number -i of `to` becomes the conjugate of number i of `from`. */
    void (*mirror)(void *to, const void *from, int64_t numbers);

    /* For each pair a, b of numbers in `unpaired`, `low` has a + i b, and `high` the same of their
     * conjugates. It finds those two on the way to reals, and otherwise twice the pairs. */
    void (*pair)(void *unpaired, void *low, void *high, int64_t pairs, bool is_to_real);
} tarry__fft_loops;

/* For float32, and then float64. */
extern const tarry__fft_loops TARRY__ISA_NAME(tarry__ffts)[2];

#endif
