/* A template for fft_loops.c: what comes before and after the passes, on bundles and on lines. */

/* For points k and half - k, with forward root k of the real length. */
TARRY__INLINE void NAME(tangle_points)(const tarry__fft_tangle *tangle, COMPLEX *front,
                                       COMPLEX *back, COMPLEX root) {
    const REAL factor = tangle->is_to_real ? 1 : 0.5F;
    const REAL real_factor = tangle->is_inverse == tangle->is_to_real ? factor : -factor;
    const COMPLEX turn = {root.im * real_factor, root.re * (tangle->is_to_real ? factor : -factor)};
    const COMPLEX sum = {front->re + back->re, front->im - back->im};
    const COMPLEX turned =
        NAME(multiply)((COMPLEX){front->re - back->re, front->im + back->im}, turn);
    *front = NAME(add_scaled)(sum, factor, turned);
    *back =
        (COMPLEX){FMA(sum.re, SPLAT(factor), -turned.re), FMA(sum.im, SPLAT(-factor), turned.im)};
}

/* A bundle is short enough for the fine roots alone. */
static void NAME(tangle_bundle)(const tarry__fft_tangle *given, COMPLEX *points) {
    const tarry__fft_tangle tangle = *given;
    const REAL *root = tangle.fine;
    const VECTOR first = points->re, last = tangle.is_to_real ? points[tangle.half].re : points->im;
    points[0] = (COMPLEX){first + last, tangle.is_to_real ? first - last : SPLAT(0)};
    points[tangle.half] = (COMPLEX){first - last, SPLAT(0)};
    for (int64_t k = 1; k <= tangle.half / 2; k++, root += 2) {
        COMPLEX front = points[k], back = points[tangle.half - k];
        NAME(tangle_points)(&tangle, &front, &back, NAME(repeated)(root));
        points[k] = front;
        points[tangle.half - k] = back;
    }
}

/* A vector of points from 1 + i on, and their partners, which lie in reverse order. */
TARRY__INLINE void NAME(tangle_vectors)(const tarry__fft_tangle *tangle, int64_t i, REAL *to_front,
                                        REAL *to_back, const REAL *from_front,
                                        const REAL *from_back) {
    COMPLEX root =
        NAME(load_numbers)((const REAL *)tangle->fine + i % TARRY__FFT_FINE_ROOTS * 2, 2 * LANES);
    if (i >= TARRY__FFT_FINE_ROOTS)
        root = NAME(multiply)(
            root, NAME(repeated)((const REAL *)tangle->coarse + i / TARRY__FFT_FINE_ROOTS * 2));
    COMPLEX front = NAME(load_numbers)(from_front, 2 * LANES);
    COMPLEX back = NAME(part)(NAME(reversed)(NAME(tarry__load)(from_back + LANES)),
                              NAME(reversed)(NAME(tarry__load)(from_back)));
    NAME(tangle_points)(tangle, &front, &back, root);
    NAME(store_numbers)(to_front, front, 2 * LANES);
    NAME(tarry__store)(to_back + LANES, NAME(reversed)(NAME(first_joined)(back)));
    NAME(tarry__store)(to_back, NAME(reversed)(NAME(second_joined)(back)));
}

static void NAME(tangle_line)(const tarry__fft_tangle *given, void *to_data, const void *from_data,
                              int64_t begin, int64_t end) {
    const tarry__fft_tangle tangle = *given;
    const REAL *from = from_data;
    REAL *to = to_data;
    if (begin == 0) {
        const REAL first = from[0], last = from[tangle.is_to_real ? 2 * tangle.half : 1];
        to[0] = first + last;
        to[1] = tangle.is_to_real ? first - last : 0;
        to[2 * tangle.half] = first - last;
        to[2 * tangle.half + 1] = 0;
    }
    for (; begin + LANES <= end; begin += LANES) {
        const int64_t front = 2 * (1 + begin), back = 2 * (tangle.half - begin - LANES);
        NAME(tangle_vectors)(&tangle, begin, to + front, to + back, from + front, from + back);
    }
    if (begin == end)
        return;
    REAL fronts[2 * LANES] = {0}, backs[2 * LANES] = {0};
    REAL *last_backs = backs + 2 * (LANES - (end - begin));
    const size_t size = 2 * (size_t)(end - begin) * sizeof(REAL);
    memcpy(fronts, from + 2 * (1 + begin), size);
    memcpy(last_backs, from + 2 * (tangle.half - end), size);
    NAME(tangle_vectors)(&tangle, begin, fronts, backs, fronts, backs);
    memcpy(to + 2 * (1 + begin), fronts, size);
    memcpy(to + 2 * (tangle.half - end), last_backs, size);
}

/* Completes the spectrum of real lines from its first half. */
static void NAME(mirror_bundle)(COMPLEX *points, int64_t length) {
    points->im = SPLAT(0);
    for (int64_t k = 1; 2 * k < length; k++)
        points[length - k] = (COMPLEX){points[k].re, -points[k].im};
}

static void NAME(mirror_line)(void *line, int64_t length, int64_t begin, int64_t end) {
    const REAL *restrict from = (REAL *)line + 2;
    REAL *restrict to = (REAL *)line + 2 * (length - 1);
    for (int64_t i = begin; i < end; i++) {
        to[-2 * i] = from[2 * i];
        to[1 - 2 * i] = -from[2 * i + 1];
    }
}

static void NAME(multiply_line)(const tarry__fft_product *product, int64_t begin, int64_t end) {
    const REAL *from = product->from, *factors = product->factors, scale = (REAL)product->scale;
    const REAL from_sign = product->conjugates_from ? -1 : 1;
    const REAL factor_sign = product->conjugates_factors ? -1 : 1;
    REAL *to = product->to;
    for (int64_t i = begin; i < end; i += 2 * LANES) {
        const int64_t count = end - i, whole = count + (count & 1);
        COMPLEX a = NAME(load_numbers)(from + i, count), b = NAME(load_numbers)(factors + i, whole);
        a.im *= from_sign;
        b.im *= factor_sign;
        NAME(store_numbers)(to + i, NAME(scaled)(NAME(multiply)(a, b), scale), whole);
    }
}

static void NAME(twiddle_bundle)(const tarry__fft_twiddles *twiddles, COMPLEX *points,
                                 int64_t length, int64_t line) {
    const int64_t block = line / twiddles->period;
    const REAL *fine = (const REAL *)twiddles->fine + 2 * (line % twiddles->period) * length;
    const REAL *coarse = (const REAL *)twiddles->coarse + 2 * block * length;
    for (int64_t k = 1; k < length; k++) {
        COMPLEX root = NAME(load_numbers)(fine + 2 * LANES * k, 2 * LANES);
        if (block > 0)
            root = NAME(multiply)(root, NAME(repeated)(coarse + 2 * k));
        points[k] = NAME(multiply)(points[k], root);
    }
}

/* A real line of odd length is transformed as a complex one. */
static void NAME(transform_bundle)(const tarry__fft_job *job, COMPLEX *to, COMPLEX *from) {
    const tarry__fft_stage *stage = job->stage;
    const int64_t length = stage->length;
    if (job->to.is_real && job->tangle)
        NAME(tangle_bundle)(job->tangle, from);
    else if (job->to.is_real)
        NAME(mirror_bundle)(from, length);
    for (int64_t i = job->from.is_real && !job->tangle ? length : 0; i-- > 0;)
        from[i] = (COMPLEX){((VECTOR *)from)[i], SPLAT(0)};

    NAME(run_passes)(to, from, 1, stage->passes, stage->is_inverse);

    for (int64_t i = 0; job->to.is_real && !job->tangle && i < length; i++)
        ((VECTOR *)to)[i] = to[i].re;
    if (!job->from.is_real)
        return;
    const int64_t real_length = job->tangle ? 2 * length : length;
    if (job->tangle)
        NAME(tangle_bundle)(job->tangle, to);
    NAME(mirror_bundle)(to, job->to.count == 2 * real_length ? real_length : 0);
}

/* Each bundle's result takes the place of the bundle before it. */
static void NAME(run_job)(const tarry__fft_job *job, void *scratch) {
    const int64_t length = job->stage->length, pitch = job->pitch;
    const int64_t count = tarry__divide_up(job->lines, LANES);
    int64_t needed = length;
    if (job->tangle)
        needed += job->to.is_real;
    else if (job->from.is_real || job->to.is_real)
        needed = length / 2 + 1;
    COMPLEX *bundles = scratch;
    for (int64_t i = 1, given = job->from.count / 2; given < needed && i <= count; i++)
        memset(bundles + i * pitch + given, 0, (size_t)(needed - given) * sizeof *bundles);
    NAME(load_job)(bundles + pitch, job);
    for (int64_t i = 0; i < count; i++) {
        NAME(transform_bundle)(job, bundles + i * pitch, bundles + (i + 1) * pitch);
        if (job->twiddles)
            NAME(twiddle_bundle)
            (job->twiddles, bundles + i * pitch, length, job->first_line + i * LANES);
    }
    NAME(store_job)(bundles, job);
}
