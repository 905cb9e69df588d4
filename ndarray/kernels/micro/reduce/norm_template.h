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

static inline statistics NAME(describe)(const REAL *row, int64_t length, double epsilon) {
    double share = 1 / (double)length;
    REAL center = (REAL)(row[0] + NAME(measure)(row, length, row[0]).sum * share);
    moments total = NAME(measure)(row, length, center);
    double rest = total.sum * share, variance = total.squares * share - rest * rest;
    return (statistics){center, rest,
                        (variance < 0 && isfinite(variance) ? 0 : variance) + epsilon};
}

/* Copies the row to `to` with a scale that brings it near 1, and describes the copy. */
static statistics NAME(describe_scaled)(REAL *to, const REAL *row, int64_t length, double epsilon) {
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
    return NAME(describe)(to, length, fmax(ldexp(epsilon, -2 * exponent), least));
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

static void NAME(normalise)(const tarry__norm_rows *rows, int64_t begin, int64_t end) {
    int64_t length = rows->length;
    for (int64_t index = begin; index < end; index++) {
        const REAL *row = (const REAL *)rows->from + index * length;
        REAL *to = (REAL *)rows->to + index * length;
        statistics found = NAME(describe)(row, length, rows->epsilon);
        if (!(found.variance >= LIMIT(MIN) && found.variance <= LIMIT(MAX))) {
            found = NAME(describe_scaled)(to, row, length, rows->epsilon);
            row = to;
        }
        NAME(transform)
        by = {(REAL)found.center, (REAL)found.rest, (REAL)(1 / sqrt(found.variance)), rows->weight,
              rows->bias};

        int64_t at = 0;
        for (; at + LANES <= length; at += LANES)
            NAME(tarry__store)(to + at, NAME(apply)(&by, row, at, LANES));
        if (at < length)
            store_first_bytes(to + at, (bits)NAME(apply)(&by, row, at, length - at),
                              (length - at) * SIZE);
    }
}

#undef SIZE
#undef LANES
#undef REAL
#undef LIMIT
#undef VECTOR
#undef NAME
