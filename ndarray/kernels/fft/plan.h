/* How a Fourier transform is done. That follows from its length and kind alone, so a line has the
 * same bits wherever it lies, and whatever lies beside it.
 *
 * - A short line is one lane of a bundle.
 * - A long one is read as a matrix. Its columns are transformed, twiddled and stored as rows, and
 *   then the columns of that are transformed in place.
 * - A length with a large prime factor becomes a convolution with a chirp, which two transforms of
 * a smooth length do (Bluestein's method). */
#ifndef TARRY_KERNELS_FFT_PLAN_H
#define TARRY_KERNELS_FFT_PLAN_H

#include "ndarray/kernels/micro/fft/fft_loops.h"

typedef struct {
    int64_t length;    /* of the real side, if there is one; above 0 */
    tarry_dtype dtype; /* float32 or float64 */
    bool is_inverse;   /* the exponent is positive */
    bool is_from_real, is_to_real;
} tarry__fft_kind;

typedef struct {
    tarry__fft_kind kind;
    const tarry__fft_loops *loops;
    int64_t real_size;
    int64_t points; /* of the complex transform that does the work */
    int64_t smooth; /* the same, or the length of the convolution */
    bool is_long;
    bool is_tangled, is_odd_real; /* the two ways to halve the work of a real line */
    tarry__fft_stage stages[2];   /* a short line has only the first */
    tarry__fft_tangle tangle;
    tarry__fft_twiddles twiddles;
    const void *chirp, *spectrum; /* of the forward transform; the second is scaled by 1 / smooth */
} tarry__fft_plan;

/* All but its tables. */
void tarry__fft_plan_init(tarry__fft_plan *plan, const tarry__fft_kind *kind);

static inline bool tarry__fft_convolves(const tarry__fft_plan *plan) {
    return plan->smooth != plan->points;
}

/* The scratch of a job. */
static inline size_t tarry__fft_job_bytes(const tarry__fft_plan *plan, int64_t lines,
                                          int64_t pitch) {
    const int64_t lanes = plan->loops->lanes;
    return (size_t)(((lines - 1) / lanes + 2) * pitch * 2 * lanes * plan->real_size);
}

#endif
