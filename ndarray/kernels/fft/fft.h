/* Fourier transforms of all the lines along one axis. */
#ifndef TARRY_KERNELS_FFT_FFT_H
#define TARRY_KERNELS_FFT_FFT_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"
#include "ndarray/kernels/fft/plan.h"

/* Above this length the team shares each line, however many there are. */
#define TARRY__FFT_MOST_UNSHARED (1 << 17)

/* The plan has its tables. The views are not empty, lie apart, and differ in shape only along the
 * axis. `from` may have any dtype, and is cut short or padded with zeros. `to` has the plan's
 * precision, and for real lines either their whole spectrum or its first half.
 *
 * It gives false if it lacks scratch. */
bool tarry__fft(const tarry__team *team, const tarry__fft_plan *plan, const tarry__view *to,
                const tarry__view *from, size_t axis, double scale);

/* Whether that may come after it has begun to write so many lines. */
bool tarry__fft_may_fail_late(const tarry__team *team, const tarry__fft_plan *plan, int64_t lines);

#endif
