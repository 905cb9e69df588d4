/* The steps that a long line is taken through. A team shares each of them, and may stop inside it.
 * Counts and strides are in reals. */
#ifndef TARRY_KERNELS_FFT_STEPS_H
#define TARRY_KERNELS_FFT_STEPS_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/fft/plan.h"

/* Once it has failed, for lack of scratch, its steps do nothing. */
typedef struct {
    const tarry__team *team;
    const tarry__fft_plan *plan;
    char *spares[2];
    void *bundles; /* the jobs' scratch, if there is no team */
    bool has_failed;
} tarry__fft_worker;

size_t tarry__fft_bundles_bytes(const tarry__fft_plan *plan);

/* Runs a job for all the columns of a matrix, a few at a time. It sets the pitch. */
void tarry__fft_columns(tarry__fft_worker *self, tarry__fft_job job);

/* The complex transform of the plan's smooth length. `from` is apart from `to`. */
void tarry__fft_smooth(tarry__fft_worker *self, void *to, const void *from, int64_t count,
                       double scale);

/* A loop whose turns each move that many reals. */
void tarry__fft_for(const tarry__fft_worker *self, tarry__range_fn fn, void *data, int64_t count,
                    int64_t reals);

/* These three share out the loops of those names. */
void tarry__fft_multiply(const tarry__fft_worker *self, tarry__fft_product product, int64_t count);
void tarry__fft_tangle_line(const tarry__fft_worker *self, void *to, const void *from);
void tarry__fft_mirror(const tarry__fft_worker *self, void *line, int64_t length, int64_t points);

void tarry__fft_copy(const tarry__fft_worker *self, void *to, int64_t to_stride, const void *from,
                     int64_t from_stride, int64_t count);
void tarry__fft_clear(const tarry__fft_worker *self, void *line, int64_t begin, int64_t end);

#endif
