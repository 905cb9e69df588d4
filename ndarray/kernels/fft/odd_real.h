/* Real transforms of a long line whose length is odd and smooth, in half the work of complex ones.
 *
 * The real line is a matrix, and two neighbouring columns make one complex one. Their transforms
 * are Hermitian, so only the first half of the rows go on to the other stage. The terms that those
 * give beyond the middle of the spectrum are the conjugates of the ones that the rest would give.
 */
#ifndef TARRY_KERNELS_FFT_ODD_REAL_H
#define TARRY_KERNELS_FFT_ODD_REAL_H

#include "ndarray/kernels/fft/steps.h"

/* The complex numbers in each of the worker's two spares. Half a spectrum fits. */
static inline int64_t tarry__fft_odd_spare(const tarry__fft_plan *plan) {
    return (plan->stages[0].length + 1) * (plan->stages[1].length + 1) / 2;
}

/* `from` has `count` reals. */
void tarry__fft_from_odd_real(tarry__fft_worker *self, void *to, const void *from, int64_t count,
                              double scale);

/* `from` has all of half a spectrum, and may be the first spare. */
void tarry__fft_to_odd_real(tarry__fft_worker *self, void *to, const void *from, double scale);

#endif
