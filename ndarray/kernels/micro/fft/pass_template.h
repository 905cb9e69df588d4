/* A template for fft_loops.c: the complex transform of a bundle, by decimation in time. The first
 * pass collects its points from the input, and the others work in place. They go depth first, so
 * that all but the last few stay in the nearest cache.
 *
 * Every butterfly is a forward one. An inverse transform stores its results in reverse order. */

/* Some butterflies of one pass. A step leads to the next, and a stride to the next point of one. */
typedef struct {
    COMPLEX *to;
    const COMPLEX *from;
    int64_t count, to_step, from_step, to_stride, from_stride;
    const tarry__fft_pass *pass;
    bool is_inverse;
} NAME(sweep);

TARRY__INLINE void NAME(butterfly_4)(COMPLEX *y, COMPLEX a, COMPLEX b, COMPLEX c, COMPLEX d) {
    const COMPLEX even_sum = NAME(add)(a, c), even_difference = NAME(subtract)(a, c);
    const COMPLEX odd_sum = NAME(add)(b, d), odd_difference = NAME(subtract)(b, d);
    y[0] = NAME(add)(even_sum, odd_sum);
    y[1] = NAME(subtract_turned)(even_difference, odd_difference);
    y[2] = NAME(subtract)(even_sum, odd_sum);
    y[3] = NAME(add_turned)(even_difference, odd_difference);
}

/* The butterflies give their first result, and store result k at rest[k * stride]. */
TARRY__INLINE COMPLEX NAME(even_butterfly)(const COMPLEX *x, int radix, COMPLEX *rest,
                                           int64_t stride) {
    COMPLEX even[4], odd[4];
    if (radix == 2) {
        rest[stride] = NAME(subtract)(x[0], x[1]);
        return NAME(add)(x[0], x[1]);
    }
    if (radix == 4) {
        NAME(butterfly_4)(even, x[0], x[1], x[2], x[3]);
        rest[stride] = even[1];
        rest[2 * stride] = even[2];
        rest[3 * stride] = even[3];
        return even[0];
    }
    NAME(butterfly_4)(even, x[0], x[2], x[4], x[6]);
    NAME(butterfly_4)(odd, x[1], x[3], x[5], x[7]);
    const REAL diagonal = (REAL)M_SQRT1_2;
    const COMPLEX first = NAME(subtract_turned)(odd[1], odd[1]);
    const COMPLEX third = NAME(add_turned)(odd[3], odd[3]);
    rest[stride] = NAME(add_scaled)(first, diagonal, even[1]);
    rest[5 * stride] = NAME(add_scaled)(first, -diagonal, even[1]);
    rest[2 * stride] = NAME(subtract_turned)(even[2], odd[2]);
    rest[6 * stride] = NAME(add_turned)(even[2], odd[2]);
    rest[3 * stride] = NAME(add_scaled)(third, -diagonal, even[3]);
    rest[7 * stride] = NAME(add_scaled)(third, diagonal, even[3]);
    rest[4 * stride] = NAME(subtract)(even[0], odd[0]);
    return NAME(add)(even[0], odd[0]);
}

/* Points q and radix - q have conjugate roots, so their sum needs only cosines, and their
 * difference only sines. Results pair up in the same way. */
TARRY__INLINE COMPLEX NAME(odd_butterfly)(COMPLEX *x, int radix, const REAL *roots, COMPLEX *rest,
                                          int64_t stride) {
    COMPLEX total = x[0];
#pragma GCC unroll 3
    for (int q = 1; q <= radix / 2; q++) {
        const COMPLEX sum = NAME(add)(x[q], x[radix - q]);
        x[radix - q] = NAME(subtract)(x[q], x[radix - q]);
        x[q] = sum;
        total = NAME(add)(total, sum);
    }
#pragma GCC unroll 3
    for (int64_t k = 1; k <= radix / 2; k++) {
        COMPLEX cosines = NAME(add_scaled)(x[1], roots[2 * k], x[0]);
        COMPLEX sines = NAME(scaled)(x[radix - 1], roots[2 * k + 1]);
        int64_t power = k;
#pragma GCC unroll 2
        for (int q = 2; q <= radix / 2; q++) {
            power += power + k < radix ? k : k - radix;
            cosines = NAME(add_scaled)(x[q], roots[2 * power], cosines);
            sines = NAME(add_scaled)(x[radix - q], roots[2 * power + 1], sines);
        }
        rest[k * stride] = NAME(add_turned)(cosines, sines);
        rest[(radix - k) * stride] = NAME(subtract_turned)(cosines, sines);
    }
    return total;
}

/* `x` has room for the points of one butterfly. */
TARRY__INLINE void NAME(butterflies)(const NAME(sweep) * sweep, int radix, bool is_odd,
                                     COMPLEX *x) {
    const NAME(sweep) self = *sweep;
    const REAL *twiddles = self.pass->twiddles, *roots = self.pass->roots;
    const int64_t plain = self.pass->span == 1 ? self.count : 1;
    const int64_t origin = self.is_inverse ? radix * self.to_stride : 0;
    const int64_t stride = self.is_inverse ? -self.to_stride : self.to_stride;
    const COMPLEX *from = self.from;
    COMPLEX *to = self.to;
    for (int64_t i = 0; i < self.count; i++, from += self.from_step, to += self.to_step) {
        x[0] = from[0];
        if (i < plain) {
#pragma GCC unroll 7
            for (int q = 1; q < radix; q++)
                x[q] = from[q * self.from_stride];
        } else {
#pragma GCC unroll 7
            for (int q = 1; q < radix; q++, twiddles += 2)
                x[q] = NAME(multiply)(from[q * self.from_stride], NAME(splat_number)(twiddles));
        }
        *to = is_odd ? NAME(odd_butterfly)(x, radix, roots, to + origin, stride)
                     : NAME(even_butterfly)(x, radix, to + origin, stride);
    }
}

#define FIXED_SWEEP(radix, name)                                                                   \
    static void name(const NAME(sweep) * sweep) {                                                  \
        COMPLEX x[8];                                                                              \
        NAME(butterflies)(sweep, radix, (radix) % 2, x);                                           \
    }
FIXED_SWEEP(2, NAME(sweep_2))
FIXED_SWEEP(3, NAME(sweep_3))
FIXED_SWEEP(4, NAME(sweep_4))
FIXED_SWEEP(5, NAME(sweep_5))
FIXED_SWEEP(7, NAME(sweep_7))
FIXED_SWEEP(8, NAME(sweep_8))
#undef FIXED_SWEEP

static void NAME(sweep_odd)(const NAME(sweep) * sweep) {
    COMPLEX x[TARRY__FFT_MOST_RADIX];
    NAME(butterflies)(sweep, (int)sweep->pass->radix, true, x);
}

TARRY__INLINE void NAME(run_sweep)(NAME(sweep) sweep) {
    static void (*const by_radix[])(const NAME(sweep) *) = {
        NAME(sweep_odd), NAME(sweep_odd), NAME(sweep_2), NAME(sweep_3), NAME(sweep_4),
        NAME(sweep_5),   NAME(sweep_odd), NAME(sweep_7), NAME(sweep_8)};
    by_radix[sweep.pass->radix <= 8 ? sweep.pass->radix : 0](&sweep);
}

/* Transforms the points that lie `stride` apart, by the passes up to `pass`. */
// NOLINTNEXTLINE(misc-no-recursion): one level for each pass
static __attribute__((noinline)) void NAME(run_passes)(COMPLEX *to, const COMPLEX *from,
                                                       int64_t stride, const tarry__fft_pass *pass,
                                                       bool is_inverse) {
    const int64_t radix = pass->radix, span = pass->span;
    if (span == 1) {
        NAME(run_sweep)((NAME(sweep)){to, from, 1, 0, 0, 1, stride, pass, is_inverse});
        return;
    }
    const NAME(sweep)
        first = {to, from, radix, span, stride, 1, stride * radix, pass + 1, is_inverse};
    if (pass[1].span == 1)
        NAME(run_sweep)(first);
    for (int64_t i = 0; pass[1].span > 1 && i < radix; i++)
        NAME(run_passes)(to + i * span, from + i * stride, stride * radix, pass + 1, is_inverse);
    NAME(run_sweep)((NAME(sweep)){to, to, span, 1, 1, span, span, pass, is_inverse});
}
