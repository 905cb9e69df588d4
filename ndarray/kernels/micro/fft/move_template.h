/* A template for fft_loops.c: moves lines into bundles and back. A real line moves as the complex
 * numbers that its pairs make. */

#define LOW_BLOCKS(i, size) (((i) / (size) % 2 * (LANES - (size)) + (i)) & (2 * LANES - 1))
#define HIGH_BLOCKS(i, size) ((LOW_BLOCKS(i, size) + (size)) & (2 * LANES - 1))
#define TRADE_BLOCKS(rows, distance)                                                               \
    UNROLLED for (int i = 0; 2 * (distance) < LANES && i < LANES; i++) {                           \
        if (i & (distance))                                                                        \
            continue;                                                                              \
        const VECTOR a = (rows)[i], b = (rows)[i + (distance)];                                    \
        (rows)[i] = SHUFFLE(a, b, LOW_BLOCKS, 2 * (distance));                                     \
        (rows)[i + (distance)] = SHUFFLE(a, b, HIGH_BLOCKS, 2 * (distance));                       \
    }

/* Each half of the rows is a square of complex numbers. */
TARRY__INLINE void NAME(transpose_squares)(VECTOR *rows){TRADE_BLOCKS(rows, 1) TRADE_BLOCKS(rows, 2)
                                                             TRADE_BLOCKS(rows, 4)}

#undef LOW_BLOCKS
#undef HIGH_BLOCKS
#undef TRADE_BLOCKS

TARRY__INLINE void NAME(rows_to_bundle)(COMPLEX *to, VECTOR *rows) {
    NAME(transpose_squares)(rows);
    UNROLLED for (int i = 0; i < LANES / 2; i++) to[i] = NAME(part)(rows[i], rows[LANES / 2 + i]);
}

TARRY__INLINE void NAME(bundle_to_rows)(VECTOR *rows, const VECTOR *from, REAL scale) {
    UNROLLED for (int i = 0; i < LANES / 2; i++) {
        const COMPLEX pair = {from[2 * i] * scale, from[2 * i + 1] * scale};
        rows[i] = NAME(first_joined)(pair);
        rows[LANES / 2 + i] = NAME(second_joined)(pair);
    }
    NAME(transpose_squares)(rows);
}

/* For one bundle of dense lines. Spare lanes repeat the last line. */
static void NAME(load_rows)(COMPLEX *to, const REAL *from, int64_t line_stride, int64_t lines,
                            int64_t count) {
    int64_t done = 0;
    for (; done + LANES <= count; done += LANES) {
        VECTOR rows[LANES];
        UNROLLED for (int line = 0; line < LANES; line++) rows[line] =
            NAME(tarry__load)(from + tarry__smaller(line, lines - 1) * line_stride + done);
        NAME(rows_to_bundle)(to + done / 2, rows);
    }
    if (done == count)
        return;
    VECTOR rows[LANES] = {0};
    for (int64_t line = 0; line < lines; line++)
        rows[line] = NAME(load_reals)(from + line * line_stride + done, count - done);
    NAME(rows_to_bundle)(to + done / 2, rows);
}

/* Spare lanes go to the last line, before its own does. */
static void NAME(store_rows)(REAL *to, const VECTOR *from, int64_t line_stride, int64_t lines,
                             int64_t count, REAL scale) {
    VECTOR rows[LANES];
    if (count < LANES) {
        VECTOR short_rows[LANES];
        NAME(bundle_to_rows)(short_rows, from, scale);
        for (int64_t line = 0; line < lines; line++)
            NAME(store_reals)(to + line * line_stride, short_rows[line], count);
        return;
    }
    /* The last square steps back to fit. It may so start at an imaginary part, which is as good. */
    for (int64_t next = 0; next < count; next += LANES) {
        const int64_t done = tarry__smaller(next, count - LANES);
        NAME(bundle_to_rows)(rows, from + done, scale);
        UNROLLED for (int line = LANES - 1; line >= 0; line--) NAME(tarry__store)(
            to + tarry__smaller(line, lines - 1) * line_stride + done, rows[line]);
    }
}

/* For one element of complex lines that lie side by side, and have `count` reals in all. */
TARRY__INLINE void NAME(load_across)(COMPLEX *to, int64_t pitch, const REAL *from, int64_t count) {
    for (; count >= 2 * LANES; count -= 2 * LANES, from += 2 * LANES, to += pitch)
        *to = NAME(load_numbers)(from, 2 * LANES);
    if (count > 0)
        *to = NAME(load_numbers)(from, count);
}

TARRY__INLINE void NAME(store_across)(REAL *to, const COMPLEX *from, int64_t pitch, int64_t count,
                                      REAL scale) {
    for (; count >= 2 * LANES; count -= 2 * LANES, to += 2 * LANES, from += pitch)
        NAME(store_numbers)(to, NAME(scaled)(*from, scale), 2 * LANES);
    if (count > 0)
        NAME(store_numbers)(to, NAME(scaled)(*from, scale), count);
}

/* For one real of any lines. The pitch counts vectors. */
static void NAME(gather)(VECTOR *to, int64_t pitch, const REAL *from, int64_t line_stride,
                         int64_t lines) {
    for (; lines > 0; lines -= LANES, from += LANES * line_stride, to += pitch) {
        VECTOR reals = {0};
        if (line_stride == 1) {
            reals = NAME(load_reals)(from, lines);
        } else {
            UNROLLED for (int line = 0; line < LANES; line++) reals[line] =
                from[tarry__smaller(line, lines - 1) * line_stride];
        }
        *to = NAME(in_lane_order)(reals);
    }
}

static void NAME(scatter)(REAL *to, const VECTOR *from, int64_t pitch, int64_t line_stride,
                          int64_t lines, REAL scale) {
    for (; lines > 0; lines -= LANES, to += LANES * line_stride, from += pitch) {
        const VECTOR reals = NAME(in_memory_order)(*from * scale);
        if (line_stride == 1)
            NAME(store_reals)(to, reals, lines);
        for (int line = 0; line_stride != 1 && line < LANES && line < lines; line++)
            to[line * line_stride] = reals[line];
    }
}

TARRY__INLINE int64_t NAME(offset_of)(const tarry__fft_lines *side, int64_t index) {
    return side->is_real ? index * side->stride : (index >> 1) * side->stride + (index & 1);
}

static void NAME(load_job)(COMPLEX *bundles, const tarry__fft_job *job) {
    const tarry__fft_lines from = job->from;
    const int64_t lines = job->lines, pitch = job->pitch, step = from.line_stride;
    const REAL *data = from.data;
    if (!from.is_real && step == 2) {
        const int64_t width = 2 * lines - from.is_cut;
        for (int64_t i = 0; i < from.count / 2; i++, data += from.stride)
            NAME(load_across)(bundles++, pitch, data, width);
        NAME(load_across)(bundles, pitch, data, tarry__smaller(job->ragged, width));
    } else if (from.stride == (from.is_real ? 1 : 2)) {
        for (int64_t left = lines; left > 0; left -= LANES, data += LANES * step, bundles += pitch)
            NAME(load_rows)(bundles, data, step, tarry__smaller(LANES, left), from.count);
    } else {
        VECTOR *reals = (VECTOR *)bundles;
        for (int64_t i = 0; i < from.count; i++)
            NAME(gather)(reals + i, 2 * pitch, data + NAME(offset_of)(&from, i), step, lines);
    }
}

static void NAME(store_job)(const COMPLEX *bundles, const tarry__fft_job *job, REAL scale) {
    const tarry__fft_lines to = job->to;
    const int64_t lines = job->lines, pitch = job->pitch, step = to.line_stride;
    const VECTOR *reals = (const VECTOR *)bundles;
    REAL *data = to.data;
    if (!to.is_real && step == 2) {
        for (int64_t i = 0; i < to.count / 2; i++, data += to.stride)
            NAME(store_across)(data, bundles + i, pitch, 2 * lines - to.is_cut, scale);
    } else if (to.stride == (to.is_real ? 1 : 2)) {
        for (int64_t left = lines; left > 0;
             left -= LANES, data += LANES * step, reals += 2 * pitch)
            NAME(store_rows)(data, reals, step, tarry__smaller(LANES, left), to.count, scale);
    } else {
        for (int64_t i = 0; i < to.count; i++)
            NAME(scatter)(data + NAME(offset_of)(&to, i), reals + i, 2 * pitch, step, lines, scale);
    }
}
