/* A template for fft_loops.c: a job, and what comes before and after the passes of its bundles. */

static void NAME(tangle_bundle)(const tarry__fft_tangle *given, COMPLEX *points) {
    const tarry__fft_tangle tangle = *given;
    const VECTOR first = points->re, last = tangle.is_to_real ? points[tangle.half].re : points->im;
    points[0] = (COMPLEX){first + last, tangle.is_to_real ? first - last : SPLAT(0)};
    points[tangle.half] = (COMPLEX){first - last, SPLAT(0)};
    for (int64_t i = 0; i < tangle.half / 2; i++) {
        const REAL *fine = (const REAL *)tangle.fine + i % TARRY__FFT_FINE_ROOTS * 2;
        const COMPLEX root = NAME(whole_root)(&tangle, i, NAME(splat_number)(fine));
        COMPLEX front = points[1 + i], back = points[tangle.half - 1 - i];
        NAME(tangle_points)(&tangle, &front, &back, root);
        points[1 + i] = front;
        points[tangle.half - 1 - i] = back;
    }
}

/* Completes the spectrum of real lines from its first half. */
static void NAME(mirror_bundle)(COMPLEX *points, int64_t length) {
    points->im = SPLAT(0);
    for (int64_t k = 1; 2 * k < length; k++)
        points[length - k] = (COMPLEX){points[k].re, -points[k].im};
}

/* The lanes are the columns from this one on, or else all are this one. */
TARRY__INLINE void NAME(twiddle)(const tarry__fft_job *job, COMPLEX *points, int64_t column,
                                 bool are_columns) {
    const tarry__fft_twiddles *twiddles = job->twiddles;
    const int64_t length = job->stage->length, block = column / twiddles->period;
    const int64_t lane = column % LANES, first = column % twiddles->period - lane;
    const REAL *fine = (const REAL *)twiddles->fine + 2 * (first * length + lane);
    const REAL *coarse = (const REAL *)twiddles->coarse + 2 * block * length;
    for (int64_t k = 1; k < length; k++) {
        fine += 2 * LANES;
        COMPLEX root = are_columns ? NAME(load_numbers)(fine, 2 * LANES) : NAME(splat_number)(fine);
        if (block > 0)
            root = NAME(multiply)(root, NAME(splat_number)(coarse + 2 * k));
        points[k] = NAME(multiply)(points[k], root);
    }
}

static void NAME(twiddle_columns)(const tarry__fft_job *job, COMPLEX *points, int64_t column) {
    NAME(twiddle)(job, points, column, true);
}

/* Each lane gets the very arithmetic that its line would get alone, scale included. */
static void NAME(run_both_stages)(const tarry__fft_job *job, COMPLEX *to, COMPLEX *from) {
    const tarry__fft_stage *stages = job->stage;
    const int64_t rows = stages[0].length, columns = stages[1].length;
    const REAL scale = (REAL)job->scale;
    for (int64_t j = 0; j < columns; j++) {
        NAME(run_passes)(to + j * rows, from + j, columns, stages[0].passes, stages->is_inverse);
        NAME(twiddle)(job, to + j * rows, j, false);
    }
    for (int64_t k = 0; k < rows; k++) {
        NAME(run_passes)(from, to + k, rows, stages[1].passes, stages->is_inverse);
        for (int64_t j = 0; j < columns; j++)
            to[k + j * rows] = NAME(scaled)(from[j], scale);
    }
}

/* A real line of odd length is transformed as a complex one. */
static void NAME(prepare_bundle)(const tarry__fft_job *job, COMPLEX *from, int64_t length) {
    if (job->to.is_real && job->tangle)
        NAME(tangle_bundle)(job->tangle, from);
    else if (job->to.is_real)
        NAME(mirror_bundle)(from, length);
    for (int64_t i = job->from.is_real && !job->tangle ? length : 0; i-- > 0;)
        from[i] = (COMPLEX){((VECTOR *)from)[i], SPLAT(0)};
}

static void NAME(finish_bundle)(const tarry__fft_job *job, COMPLEX *to, int64_t length) {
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
    const tarry__fft_stage *stage = job->stage;
    const bool is_long = job->twiddling == TARRY__FFT_TWIDDLE_BETWEEN;
    const int64_t length = stage->length * (is_long ? stage[1].length : 1), pitch = job->pitch;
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
        COMPLEX *to = bundles + i * pitch, *from = to + pitch;
        NAME(prepare_bundle)(job, from, length);
        if (job->twiddling == TARRY__FFT_TWIDDLE_BEFORE)
            NAME(twiddle_columns)(job, from, job->first_line + i * LANES);
        if (is_long)
            NAME(run_both_stages)(job, to, from);
        else
            NAME(run_passes)(to, from, 1, stage->passes, stage->is_inverse);
        if (job->twiddling == TARRY__FFT_TWIDDLE_AFTER)
            NAME(twiddle_columns)(job, to, job->first_line + i * LANES);
        NAME(finish_bundle)(job, to, length);
    }
    NAME(store_job)(bundles, job, is_long ? 1 : (REAL)job->scale);
}
