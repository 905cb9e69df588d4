/* Lays out a plan's tables, and computes their roots of unity in float64. */
#include "ndarray/kernels/fft/tables.h"

#include <math.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/fft/line.h"

enum {
    CHIRPS_PER_PIECE = 1 << 13
};

typedef struct {
    char *block;
    size_t size, number_size;
} placer;

static const void *place(placer *self, int64_t count) {
    const void *table = self->block ? self->block + self->size : NULL;
    self->size +=
        ((size_t)count * self->number_size + TARRY__LINE_BYTES - 1) & -(size_t)TARRY__LINE_BYTES;
    return table;
}

static int64_t coarse_roots(const tarry__fft_plan *plan) {
    return plan->points / 2 / TARRY__FFT_FINE_ROOTS + 1;
}

static int64_t fine_roots(const tarry__fft_plan *plan) {
    return tarry__smaller(TARRY__FFT_FINE_ROOTS, plan->points / 2 + TARRY__FFT_MOST_LANES);
}

static int64_t twiddle_periods(const tarry__fft_plan *plan) {
    return tarry__divide_up(plan->stages[1].length, plan->twiddles.period);
}

size_t tarry__fft_place_tables(tarry__fft_plan *plan, void *block) {
    placer self = {block, 0, 2 * (size_t)plan->real_size};
    for (int stage = 0; stage <= plan->is_long; stage++) {
        tarry__fft_pass *pass = plan->stages[stage].passes;
        do {
            pass->twiddles = place(&self, (pass->span - 1) * (pass->radix - 1));
            pass->roots = place(&self, pass->radix);
        } while (pass++->span > 1);
    }
    if (plan->is_tangled) {
        plan->tangle.fine = place(&self, fine_roots(plan));
        plan->tangle.coarse = place(&self, coarse_roots(plan));
    }
    if (plan->is_long) {
        plan->twiddles.fine = place(&self, plan->twiddles.period * plan->stages[0].length);
        plan->twiddles.coarse = place(&self, twiddle_periods(plan) * plan->stages[0].length);
    }
    if (tarry__fft_convolves(plan)) {
        plan->chirp = place(&self, plan->points);
        plan->spectrum = place(&self, plan->smooth);
    }
    return self.size;
}

int64_t tarry__fft_table_variant(const tarry__fft_plan *plan) {
    return plan->is_odd_real << 2 | plan->is_tangled << 1 | plan->stages->is_inverse;
}

typedef struct {
    double cosine, sine;
} angle;

/* The roots of one order. Symmetry brings an angle into the first octant, which has `order` steps.
 * There it is the sum of a coarse angle and a fine one, whose cosine is listed less 1. */
typedef struct {
    const tarry__fft_plan *plan;
    int64_t order;
    bool is_inverse;
    int shift;
    angle *fine, *coarse;
} circle;

static bool open_circle(circle *self, const tarry__team *team, const tarry__fft_plan *plan,
                        int64_t order, bool is_inverse) {
    const int shift = (64 - __builtin_clzll((uint64_t)order)) / 2;
    const int64_t fine_count = INT64_C(1) << shift, coarse_count = (order >> shift) + 1;
    angle *fine = tarry__scratch_borrow(team, (size_t)(fine_count + coarse_count) * sizeof *fine);
    if (!fine)
        return false;
    *self = (circle){plan, order, is_inverse, shift, fine, fine + fine_count};
    for (int64_t i = 0; i < fine_count; i++) {
        const double radians = M_PI_4 * ((double)i / (double)order), half_sine = sin(radians / 2);
        fine[i] = (angle){-2 * half_sine * half_sine, sin(radians)};
    }
    for (int64_t i = 0; i < coarse_count; i++) {
        const double radians = M_PI_4 * ((double)(i << shift) / (double)order);
        self->coarse[i] = (angle){cos(radians), sin(radians)};
    }
    return true;
}

static void put(const tarry__fft_plan *plan, const void *table, int64_t index, double real,
                double imaginary) {
    if (plan->kind.dtype == TARRY_F64) {
        ((double *)table)[2 * index] = real;
        ((double *)table)[2 * index + 1] = imaginary;
    } else {
        ((float *)table)[2 * index] = (float)real;
        ((float *)table)[2 * index + 1] = (float)imaginary;
    }
}

static void put_root(const circle *self, const void *table, int64_t index, int64_t power) {
    const int64_t order = self->order;
    int64_t steps = 8 * (power < order ? power : power % order);
    const bool is_below = steps > 4 * order;
    steps = is_below ? 8 * order - steps : steps;
    const bool is_left = steps > 2 * order;
    steps = is_left ? 4 * order - steps : steps;
    const bool is_steep = steps > order;
    steps = is_steep ? 2 * order - steps : steps;
    const angle a = self->coarse[steps >> self->shift];
    const angle b = self->fine[steps & ((INT64_C(1) << self->shift) - 1)];
    const double cosine = a.cosine + (a.cosine * b.cosine - a.sine * b.sine);
    const double sine = a.sine + (a.sine * b.cosine + a.cosine * b.sine);
    const double x = is_steep ? sine : cosine, y = is_steep ? cosine : sine;
    put(self->plan, table, index, is_left ? -x : x, is_below == self->is_inverse ? -y : y);
}

static void put_roots(const circle *self, const void *table, int64_t index, int64_t count,
                      int64_t first, int64_t step) {
    for (int64_t i = 0; i < count; i++)
        put_root(self, table, index + i, first + i * step);
}

/* Every point meets the roots of a radix, so those are rounded from a wider type. */
static void fill_stage(const circle *roots, const tarry__fft_stage *stage) {
    static const long double turn = 6.283185307179586476925286766559005768L;
    const tarry__fft_pass *pass = stage->passes;
    do {
        const int64_t radix = pass->radix, unit = roots->order / (radix * pass->span);
        for (int64_t i = 1; i < pass->span; i++)
            put_roots(roots, pass->twiddles, (i - 1) * (radix - 1), radix - 1, i * unit, i * unit);
        for (int64_t i = 0; radix % 2 == 1 && i < radix; i++)
            put(roots->plan, pass->roots, i, (double)cosl(turn * i / radix),
                (double)-sinl(turn * i / radix));
    } while (pass++->span > 1);
}

static bool fill_twiddles(const tarry__team *team, const tarry__fft_plan *plan) {
    circle roots;
    if (!open_circle(&roots, team, plan, plan->smooth, plan->stages->is_inverse))
        return false;
    fill_stage(&roots, &plan->stages[0]);
    if (plan->is_long) {
        const int64_t rows = plan->stages[0].length, lanes = plan->loops->lanes;
        const int64_t period = plan->twiddles.period;
        fill_stage(&roots, &plan->stages[1]);
        for (int64_t line = 0; line < period; line += lanes) {
            for (int64_t k = 0; k < rows; k++)
                put_roots(&roots, plan->twiddles.fine, line * rows + k * lanes, lanes, line * k, k);
        }
        for (int64_t i = 1; i < twiddle_periods(plan) && !tarry__team_stops(team); i++)
            put_roots(&roots, plan->twiddles.coarse, i * rows, rows, 0, i * period);
    }
    tarry__scratch_return(roots.fine);
    return true;
}

static bool fill_tangle(const tarry__team *team, const tarry__fft_plan *plan) {
    circle roots;
    if (!open_circle(&roots, team, plan, plan->kind.length, false))
        return false;
    put_roots(&roots, plan->tangle.fine, 0, fine_roots(plan), 1, 1);
    put_roots(&roots, plan->tangle.coarse, 0, coarse_roots(plan), 0, TARRY__FFT_FINE_ROOTS);
    tarry__scratch_return(roots.fine);
    return true;
}

/* Point i is root i * i of twice the length. That power is reduced exactly, as an integer. */
static void put_chirp(void *data, int64_t begin, int64_t end) {
    __extension__ typedef __int128 wide;
    const circle *roots = data;
    int64_t power = (int64_t)((wide)begin * begin % roots->order);
    for (int64_t i = begin; i < end; i++) {
        put_root(roots, roots->plan->chirp, i, power);
        power += 2 * i + 1;
        power -= power < roots->order ? 0 : roots->order;
    }
}

static bool fill_chirp(const tarry__team *team, const tarry__fft_plan *plan) {
    circle roots;
    if (!open_circle(&roots, team, plan, 2 * plan->points, false))
        return false;
    tarry__team_for(team, put_chirp, &roots, plan->points, CHIRPS_PER_PIECE);
    tarry__scratch_return(roots.fine);
    return tarry__fft_find_spectrum(team, plan);
}

bool tarry__fft_fill_tables(const tarry__team *team, const tarry__fft_plan *plan) {
    return fill_twiddles(team, plan) && (!plan->is_tangled || fill_tangle(team, plan)) &&
           (!tarry__fft_convolves(plan) || fill_chirp(team, plan));
}
