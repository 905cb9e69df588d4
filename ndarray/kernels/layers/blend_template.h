/* A template for resample.c: weighted sums of rows, for one REAL. NAME() adds a suffix. Memory sets
 * their pace, so the baseline's vectors will do. */

typedef REAL NAME(vector) __attribute__((vector_size(16), aligned(sizeof(REAL)), may_alias));

/* Sums the element or vector at `i` of each of the rows. */
#define WEIGHTED_SUM(type)                                                                         \
    type sum = weights[0] * *(const type *)(from + first * length + i);                            \
    for (int64_t k = 1, row = first; k < count; k++) {                                             \
        row = row + 1 < ring ? row + 1 : 0;                                                        \
        sum += weights[k] * *(const type *)(from + row * length + i);                              \
    }                                                                                              \
    *(type *)(to + i) = sum;

__attribute__((always_inline)) static inline void
NAME(sum_rows)(REAL *restrict to, const REAL *from, const REAL *restrict weights, int64_t first,
               int64_t count, int64_t ring, int64_t length) {
    const int64_t lanes = sizeof(NAME(vector)) / sizeof(REAL);
    int64_t i = 0;
#pragma GCC unroll 2
    for (; i + lanes <= length; i += lanes) {
        WEIGHTED_SUM(NAME(vector))
    }
    for (; i < length; i++) {
        WEIGHTED_SUM(REAL)
    }
}

/* The rows go round: after the first `ring` comes the first again. */
__attribute__((always_inline)) static inline void NAME(blend)(void *to, const void *from,
                                                              const void *weights,
                                                              tarry__tap_run run, int64_t ring,
                                                              int64_t length) {
    if (run.count == 2)
        NAME(sum_rows)(to, from, weights, run.first, 2, ring, length);
    else if (run.count > 0)
        NAME(sum_rows)(to, from, weights, run.first, run.count, ring, length);
    else
        memset(to, 0, (size_t)length * sizeof(REAL));
}

static void NAME(blend_down)(void *to, const void *from, const void *weights, tarry__tap_run run,
                             int64_t ring, int64_t length) {
    NAME(blend)(to, from, weights, run, ring, length);
}

/* The same sums, for rows of one element. */
static void NAME(blend_elements)(REAL *restrict to, const REAL *from, const tarry__taps *taps) {
    const tarry__tap_run *runs = taps->runs;
    const REAL *weights = taps->weights;
    for (int64_t i = 0, length = taps->length, width = taps->width; i < length;
         i++, weights += width) {
        const REAL *terms = from + runs[i].first;
        const int64_t count = runs[i].count;
        if (__builtin_expect(count == 2, 1)) {
            to[i] = weights[0] * terms[0] + weights[1] * terms[1];
            continue;
        }
        REAL sum = count > 0 ? weights[0] * terms[0] : 0;
        for (int64_t k = 1; k < count; k++)
            sum += weights[k] * terms[k];
        to[i] = sum;
    }
}

static void NAME(blend_across)(void *to, const void *from, const tarry__taps *taps, int64_t inner) {
    const REAL *weights = taps->weights;
    if (inner == 1)
        NAME(blend_elements)(to, from, taps);
    for (int64_t i = 0; inner > 1 && i < taps->length; i++)
        NAME(blend)
    ((REAL *)to + i * inner, from, weights + i * taps->width, taps->runs[i], INT64_MAX, inner);
}

#undef WEIGHTED_SUM
#undef REAL
#undef NAME
