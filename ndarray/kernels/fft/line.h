/* The Fourier transform of one long line. */
#ifndef TARRY_KERNELS_FFT_LINE_H
#define TARRY_KERNELS_FFT_LINE_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/fft/plan.h"

/* Both sides are dense and of the plan's precision, and count elements. */
typedef struct {
    void *to;
    const void *from;
    int64_t to_count, from_count;
    double scale;
} tarry__fft_line;

/* The scratch that a line needs, in whole cache lines. With a team it borrows more as it goes. */
size_t tarry__fft_line_bytes(const tarry__fft_plan *plan, bool has_team);

/* Gives false if it lacks scratch, which it cannot without a team. */
bool tarry__fft_run_line(const tarry__team *team, const tarry__fft_plan *plan,
                         const tarry__fft_line *line, void *scratch);

/* Fills that table of the plan, once it has all others. Gives false if it lacks scratch. */
bool tarry__fft_find_spectrum(const tarry__team *team, const tarry__fft_plan *plan);

#endif
