/* Factors a length. */
#include "ndarray/kernels/fft/plan.h"

#include <math.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    /* Up to here a batch is faster in bundles, and one line alone is still fast enough. */
    MOST_SHORT_POINTS = 512,
    /* Up to here each twiddle is in the table, and beyond it is a product of two that are. */
    MOST_LISTED_TWIDDLES = 1 << 14,
    /* Not those of the instruction set, so that each cuts a line in the same way. */
    USUAL_LANES = 8
};

static bool is_smooth(int64_t length) {
    length >>= __builtin_ctzll((uint64_t)length);
    for (int64_t factor = 3; factor <= TARRY__FFT_MOST_RADIX && length > 1; factor += 2) {
        while (length % factor == 0)
            length /= factor;
    }
    return length == 1;
}

/* It has small factors only, and makes a matrix whose sides fill their vectors. */
static int64_t convolution_length(int64_t least) {
    int64_t best = INT64_MAX;
    for (int64_t fives = (int64_t)USUAL_LANES * USUAL_LANES; fives < best; fives *= 5) {
        for (int64_t threes = fives; threes < best; threes *= 3) {
            int64_t length = threes;
            while (length < least)
                length *= 2;
            best = tarry__smaller(best, length);
        }
    }
    return best;
}

static int64_t whole_vectors(int64_t count, int64_t lanes) {
    return tarry__divide_up(count, lanes) * lanes;
}

/* The matrix should leave few lanes idle, and be about square. */
static int64_t choose_rows(int64_t length, int64_t lanes) {
    int64_t best = 1;
    double least = INFINITY;
    for (int64_t rows = (int64_t)sqrt((double)length); rows > 1 && rows > best / 2; rows--) {
        if (length % rows != 0)
            continue;
        const int64_t columns = length / rows;
        const double cost = (double)whole_vectors(rows, lanes) / (double)rows +
                            (double)whole_vectors(columns, lanes) / (double)columns +
                            0.02 * (double)columns / (double)rows;
        best = cost < least ? rows : best;
        least = fmin(cost, least);
    }
    return best;
}

static tarry__fft_pass *add_passes(tarry__fft_pass *pass, int64_t *rest, int64_t radix) {
    while (*rest % radix == 0)
        *pass++ = (tarry__fft_pass){radix, .span = *rest /= radix};
    return pass;
}

/* The pass that runs first needs no twiddles, which saves most with a large radix. */
static void factor(tarry__fft_stage *stage, int64_t length, bool is_inverse) {
    tarry__fft_pass *pass = stage->passes;
    stage->length = length;
    stage->is_inverse = is_inverse;
    *pass = (tarry__fft_pass){1, .span = 1};
    for (int twos; (twos = __builtin_ctzll((uint64_t)length)) % 3 != 0;) {
        const int64_t radix = twos == 1 ? 2 : 4;
        *pass++ = (tarry__fft_pass){radix, .span = length /= radix};
    }
    for (int64_t radix = 3; length > 1; radix += 2) {
        pass = add_passes(pass, &length, radix);
        if (radix == 7)
            pass = add_passes(pass, &length, 8);
    }
}

void tarry__fft_plan_init(tarry__fft_plan *plan, const tarry__fft_kind *kind) {
    plan->kind = *kind;
    plan->loops = &tarry__kernels->ffts[kind->dtype == TARRY_F64];
    plan->real_size = (int64_t)tarry__dtype_size(kind->dtype);
    const bool is_real = kind->is_from_real || kind->is_to_real;
    plan->is_tangled = is_real && kind->length % 2 == 0;
    plan->points = plan->is_tangled ? kind->length / 2 : kind->length;
    plan->smooth =
        is_smooth(plan->points) ? plan->points : convolution_length(2 * plan->points - 1);
    plan->is_long = plan->points > MOST_SHORT_POINTS || tarry__fft_convolves(plan);
    plan->is_odd_real =
        is_real && !plan->is_tangled && plan->is_long && !tarry__fft_convolves(plan);
    plan->tangle =
        (tarry__fft_tangle){plan->points, kind->is_inverse, .is_to_real = kind->is_to_real};

    const bool is_inverse = kind->is_inverse && !tarry__fft_convolves(plan);
    const int64_t rows =
        plan->is_long ? choose_rows(plan->smooth, USUAL_LANES << plan->is_odd_real) : plan->smooth;
    const int64_t columns = plan->smooth / rows;
    factor(&plan->stages[0], rows, is_inverse);
    factor(&plan->stages[1], columns, is_inverse);
    plan->twiddles.period = plan->smooth <= MOST_LISTED_TWIDDLES
                                ? whole_vectors(columns, plan->loops->lanes)
                                : TARRY__FFT_MOST_LANES;
}
