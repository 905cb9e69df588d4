/* Brings each kind of line down to transforms of a smooth length. */
#include "ndarray/kernels/fft/line.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/fft/odd_real.h"

static size_t whole_lines(const tarry__fft_plan *plan, int64_t points) {
    return (size_t)tarry__divide_up(2 * points * plan->real_size, TARRY__LINE_BYTES) *
           TARRY__LINE_BYTES;
}

/* Of both. A line that needs only one has the first. */
static size_t spare_bytes(const tarry__fft_plan *plan) {
    if (plan->is_odd_real)
        return 2 * whole_lines(plan, tarry__fft_odd_spare(plan));
    if (tarry__fft_convolves(plan))
        return 2 * whole_lines(plan, plan->smooth);
    return plan->kind.is_to_real ? whole_lines(plan, plan->points + 1) : 0;
}

size_t tarry__fft_line_bytes(const tarry__fft_plan *plan, bool has_team) {
    return spare_bytes(plan) + (has_team ? 0 : tarry__fft_bundles_bytes(plan));
}

/* It may read the first spare, and write the second. The second transform of a convolution is a
 * forward one too, between two conjugations. */
static void transform(tarry__fft_worker *self, void *to, const void *from, int64_t reals,
                      double scale) {
    const tarry__fft_plan *plan = self->plan;
    if (!tarry__fft_convolves(plan)) {
        tarry__fft_smooth(self, to, from, reals, scale);
        return;
    }
    const bool is_inverse = plan->kind.is_inverse;
    char *signal = self->spares[0], *spectrum = self->spares[1];
    tarry__fft_multiply(self, (tarry__fft_product){signal, from, plan->chirp, 1, false, is_inverse},
                        reals);
    tarry__fft_smooth(self, spectrum, signal, reals + reals % 2, 1);
    tarry__fft_multiply(
        self, (tarry__fft_product){spectrum, spectrum, plan->spectrum, 1, true, !is_inverse},
        2 * plan->smooth);
    tarry__fft_smooth(self, signal, spectrum, 2 * plan->smooth, 1);
    tarry__fft_multiply(self,
                        (tarry__fft_product){to, signal, plan->chirp, scale, true, is_inverse},
                        2 * plan->points);
}

static void from_real(tarry__fft_worker *self, const tarry__fft_line *line) {
    const int64_t length = self->plan->kind.length, count = line->from_count;
    char *signal = self->spares[0], *spectrum = self->spares[1];
    if (self->plan->is_tangled) {
        transform(self, line->to, line->from, count, line->scale);
        tarry__fft_tangle_line(self, line->to, line->to);
    } else if (self->plan->is_odd_real) {
        tarry__fft_from_odd_real(self, line->to, line->from, count, line->scale);
    } else {
        tarry__fft_clear(self, signal, 0, 2 * count);
        tarry__fft_copy(self, signal, 2, line->from, 1, count);
        transform(self, spectrum, signal, 2 * count, line->scale);
        tarry__fft_clear(self, spectrum, 1, 2);
        tarry__fft_copy(self, line->to, 1, spectrum, 1, length + 1);
    }
    if (line->to_count == length)
        tarry__fft_mirror(self, line->to, length, (length - 1) / 2);
}

static void to_real(tarry__fft_worker *self, const tarry__fft_line *line) {
    const tarry__fft_plan *plan = self->plan;
    const int64_t length = plan->kind.length, needed = length / 2 + 1;
    char *spectrum = self->spares[0], *signal = self->spares[1];
    const void *from = line->from;
    if (line->from_count < needed || !(plan->is_tangled || plan->is_odd_real)) {
        tarry__fft_copy(self, spectrum, 1, from, 1, 2 * line->from_count);
        tarry__fft_clear(self, spectrum, 2 * line->from_count, 2 * needed);
        from = spectrum;
    }
    if (plan->is_tangled) {
        tarry__fft_tangle_line(self, spectrum, from);
        transform(self, line->to, spectrum, length, line->scale);
    } else if (plan->is_odd_real) {
        tarry__fft_to_odd_real(self, line->to, from, line->scale);
    } else {
        tarry__fft_clear(self, spectrum, 1, 2);
        tarry__fft_mirror(self, spectrum, length, length / 2);
        transform(self, signal, spectrum, 2 * length, line->scale);
        tarry__fft_copy(self, line->to, 1, signal, 2, length);
    }
}

bool tarry__fft_run_line(const tarry__team *team, const tarry__fft_plan *plan,
                         const tarry__fft_line *line, void *scratch) {
    const size_t size = spare_bytes(plan);
    tarry__fft_worker self = {
        team, plan, {scratch, (char *)scratch + size / 2}, .bundles = (char *)scratch + size};
    if (plan->kind.is_from_real)
        from_real(&self, line);
    else if (plan->kind.is_to_real)
        to_real(&self, line);
    else
        transform(&self, line->to, line->from, 2 * line->from_count, line->scale);
    return !self.has_failed;
}

/* The filter is the chirp's conjugate, to both sides of point 0. */
bool tarry__fft_find_spectrum(const tarry__team *team, const tarry__fft_plan *plan) {
    const int64_t points = plan->points, smooth = plan->smooth, size = plan->real_size;
    const size_t filter_bytes = whole_lines(plan, smooth);
    char *filter =
        tarry__scratch_borrow(team, filter_bytes + (team ? 0 : tarry__fft_bundles_bytes(plan)));
    if (!filter)
        return false;
    tarry__fft_worker self = {team, plan, .bundles = filter + filter_bytes};
    tarry__fft_copy(&self, filter, 1, plan->chirp, 1, 2 * points);
    tarry__fft_mirror(&self, filter, smooth, points - 1);
    tarry__fft_clear(&self, filter, 2 * points, 2 * (smooth - points + 1));
    tarry__fft_copy(&self, filter + 3 * size, 2, filter + (2 * smooth - 1) * size, -2, points - 1);
    tarry__fft_smooth(&self, (void *)plan->spectrum, filter, 2 * smooth, 1 / (double)smooth);
    tarry__scratch_return(filter);
    return !self.has_failed;
}
