/* For norm_loops.c: the loops for one floating type. REAL and VECTOR are its types, NAME() adds
 * its suffix, and LIMIT() names its limits in <float.h>. */

#define SIZE ((int64_t)sizeof(REAL))
#define LANES (TARRY__VECTOR_BYTES / SIZE)

/* The lanes past `count` are zero. */
TARRY__INLINE VECTOR NAME(load)(const REAL *from, int64_t count) {
    return count >= LANES ? NAME(tarry__load)(from) : (VECTOR)load_first_bytes(from, count * SIZE);
}

TARRY__INLINE REAL NAME(add_lanes)(VECTOR values) {
#pragma GCC unroll 4
    for (unsigned bytes = TARRY__VECTOR_BYTES / 2; bytes >= SIZE; bytes /= 2)
        values += (VECTOR)second_bytes((bits)values, bytes);
    return values[0];
}

/* The sums of the deviations from the center, and of their squares. */
TARRY__INLINE moments NAME(measure)(const REAL *row, int64_t length, REAL center) {
    moments total = {0};
    for (int64_t at = 0; at < length;) {
        int64_t end = length - at > BLOCK_VECTORS * LANES ? at + BLOCK_VECTORS * LANES : length;
        VECTOR sums[2] = {0}, squares[2] = {0};
        for (; at + 2 * LANES <= end; at += 2 * LANES)
            for (int half = 0; half < 2; half++) {
                VECTOR deviations = NAME(tarry__load)(row + at + half * LANES) - center;
                sums[half] += deviations;
                squares[half] = NAME(tarry__multiply_add)(deviations, deviations, squares[half]);
            }
        for (; at < end; at += LANES) {
            VECTOR deviations = NAME(load)(row + at, end - at) - center;
            if (end - at < LANES)
                deviations = (VECTOR)((bits)deviations & first_bytes((end - at) * SIZE));
            sums[0] += deviations;
            squares[0] += deviations * deviations;
        }
        total.sum += NAME(add_lanes)(sums[0] + sums[1]);
        total.squares += NAME(add_lanes)(squares[0] + squares[1]);
    }
    return total;
}

static inline statistics NAME(describe)(const REAL *row, int64_t length, double epsilon,
                                        bool keeps_mean) {
    double share = 1 / (double)length;
    if (keeps_mean)
        return (statistics){0, 0, NAME(measure)(row, length, 0).squares * share + epsilon};
    REAL center = (REAL)(row[0] + NAME(measure)(row, length, row[0]).sum * share);
    moments total = NAME(measure)(row, length, center);
    double rest = total.sum * share, variance = total.squares * share - rest * rest;
    return (statistics){center, rest,
                        (variance < 0 && isfinite(variance) ? 0 : variance) + epsilon};
}

/* Copies the row to `to` with a scale that brings it near 1, and describes the copy. */
static statistics NAME(describe_scaled)(REAL *to, const REAL *row, const tarry__norm_rows *rows) {
    const int64_t length = rows->length;
    const double epsilon = rows->epsilon;
    double peak = sqrt(epsilon);
    for (int64_t at = 0; at < length; at++)
        peak = fabs((double)row[at]) > peak ? fabs((double)row[at]) : peak;
    int exponent = 0;
    if (isfinite(peak))
        (void)frexp(peak, &exponent);
    /* One factor might not fit. */
    const double first = ldexp(1, -exponent / 2), second = ldexp(1, exponent / 2 - exponent);
    for (int64_t at = 0; at < length; at++)
        to[at] = (REAL)(row[at] * first * second);
    /* Only a constant row can now have so small a variance, and it must not give NaN. */
    const double least = epsilon > 0 ? LIMIT(MIN) : 0;
    return NAME(describe)(to, length, fmax(ldexp(epsilon, -2 * exponent), least), rows->keeps_mean);
}

typedef struct {
    REAL center, rest, scale;
    const REAL *weight, *bias;
} NAME(transform);

TARRY__INLINE VECTOR NAME(apply)(const NAME(transform) * by, const REAL *row, int64_t at,
                                 int64_t count) {
    VECTOR values = (NAME(load)(row + at, count) - by->center - by->rest) * by->scale;
    if (by->weight)
        values *= NAME(load)(by->weight + at, count);
    return by->bias ? values + NAME(load)(by->bias + at, count) : values;
}

TARRY__INLINE void NAME(write_row)(REAL *to, const REAL *row, int64_t length, NAME(transform) by) {
    int64_t at = 0;
    for (; at + LANES <= length; at += LANES)
        NAME(tarry__store)(to + at, NAME(apply)(&by, row, at, LANES));
    if (at < length)
        store_first_bytes(to + at, (bits)NAME(apply)(&by, row, at, length - at),
                          (length - at) * SIZE);
}

static void NAME(normalise_row)(const tarry__norm_rows *rows, int64_t index) {
    const int64_t length = rows->length;
    const REAL *row = (const REAL *)rows->from + index * length;
    REAL *to = (REAL *)rows->to + index * length;
    statistics found = NAME(describe)(row, length, rows->epsilon, rows->keeps_mean);
    if (!(found.variance >= LIMIT(MIN) && found.variance <= LIMIT(MAX))) {
        found = NAME(describe_scaled)(to, row, rows);
        row = to;
    }
    NAME(write_row)
    (to, row, length,
     (NAME(transform)){(REAL)found.center, (REAL)found.rest, (REAL)(1 / sqrt(found.variance)),
                       rows->weight, rows->bias});
}

/* Gives each vector's sum a lane. */
static VECTOR NAME(add_each)(VECTOR *totals) {
    for (int64_t count = LANES / 2; count > 0; count /= 2) {
        for (int64_t at = 0; at < count; at++)
            totals[at] = NAME(tarry__alternate)(totals[2 * at], totals[2 * at + 1], 0) +
                         NAME(tarry__alternate)(totals[2 * at], totals[2 * at + 1], 1);
    }
    return totals[0];
}

/* As measure, for a row in each of `count` lanes. `squares` may be NULL. */
TARRY__INLINE VECTOR NAME(measure_each)(const REAL *row, int64_t length, int64_t count,
                                        const REAL *centers, int64_t center_stride,
                                        VECTOR *squares) {
    const int64_t tail = length % LANES, whole = length - tail;
    const bits in_tail = first_bytes(tail * SIZE);
    VECTOR sums[LANES], squared[LANES];
    for (int64_t lane = 0; lane < count; lane++, row += length) {
        const REAL center = centers[lane * center_stride];
        VECTOR sum = {0};
        if (tail > 0)
            sum = (VECTOR)((bits)(NAME(load)(row + whole, tail) - center) & in_tail);
        VECTOR square = sum * sum;
        for (int64_t at = 0; at < whole; at += LANES) {
            VECTOR deviations = NAME(tarry__load)(row + at) - center;
            sum += deviations;
            square = NAME(tarry__multiply_add)(deviations, deviations, square);
        }
        sums[lane] = sum;
        squared[lane] = square;
    }
    for (int64_t lane = count; lane < LANES; lane++)
        sums[lane] = squared[lane] = (VECTOR){0};
    if (squares)
        *squares = NAME(add_each)(squared);
    return NAME(add_each)(sums);
}

/* Short rows have their statistics side by side, in the rows' own precision. */
static void NAME(normalise_short_rows)(const tarry__norm_rows *rows, int64_t first, int64_t count) {
    const int64_t length = rows->length;
    const REAL *from = (const REAL *)rows->from + first * length, size = (REAL)length;
    REAL centers[LANES] = {0}, rests[LANES], variances[LANES], scales[LANES];
    VECTOR squares;
    if (!rows->keeps_mean) {
        NAME(tarry__store)
        (centers, NAME(measure_each)(from, length, count, from, length, NULL) / size);
        for (int64_t lane = 0; lane < count; lane++)
            centers[lane] += from[lane * length];
    }
    VECTOR rest = NAME(measure_each)(from, length, count, centers, 1, &squares) / size;
    rest = rows->keeps_mean ? (VECTOR){0} : rest;
    VECTOR variance = NAME(tarry__magnitude)(squares / size - rest * rest) + (REAL)rows->epsilon;
    NAME(tarry__store)(rests, rest);
    NAME(tarry__store)(variances, variance);
    NAME(tarry__store)(scales, 1 / NAME(tarry__square_root)(variance));
    /* In place, a partial load would wait for the partial store of the row before it. */
    REAL copy[LANES * SHORT_ROW];
    if (rows->to == rows->from && length % LANES != 0)
        from = memcpy(copy, from, (size_t)(count * length * SIZE));
    for (int64_t lane = 0; lane < count; lane++) {
        const NAME(transform)
            own = {centers[lane], rests[lane], scales[lane], rows->weight, rows->bias};
        REAL *to = (REAL *)rows->to + (first + lane) * length;
        if (variances[lane] >= LIMIT(MIN) / LIMIT(EPSILON) && variances[lane] <= LIMIT(MAX))
            NAME(write_row)(to, from + lane * length, length, own);
        else
            NAME(normalise_row)(rows, first + lane);
    }
}

static void NAME(normalise)(const tarry__norm_rows *rows, int64_t begin, int64_t end) {
    if (rows->length > SHORT_ROW) {
        for (int64_t index = begin; index < end; index++)
            NAME(normalise_row)(rows, index);
        return;
    }
    for (int64_t index = begin; index < end; index += LANES)
        NAME(normalise_short_rows)(rows, index, end - index < LANES ? end - index : LANES);
}

#undef SIZE
#undef LANES
#undef REAL
#undef LIMIT
#undef VECTOR
#undef NAME
