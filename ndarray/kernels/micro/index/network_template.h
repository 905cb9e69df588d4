/* Part of key_template.h: bitonic networks, which sort a few vectors in their registers.
 *
 * Key k of the order lies in lane k / vectors of vector k % vectors. So most steps compare whole
 * vectors, and need no shuffle. All counts are constants, and every loop unrolls. */

/* Lane i gets lane i ^ pattern. */
TARRY__INLINE VECTOR NAME(swap_lanes)(VECTOR keys, int pattern) {
    VECTOR lanes = {0};
    UNROLLED
    for (int i = 0; i < LANES; i++)
#ifdef __clang__
        lanes[i] = keys[i ^ pattern];
    return lanes;
#else
        lanes[i] = i ^ pattern;
    return __builtin_shuffle(keys, lanes);
#endif
}

/* Gives the lanes that have `bit` set to `set`, and the others to `clear`. */
TARRY__INLINE VECTOR NAME(blend)(VECTOR clear, VECTOR set, int bit) {
    VECTOR lanes = {0};
    UNROLLED
    for (int i = 0; i < LANES; i++)
#ifdef __clang__
        lanes[i] = i & bit ? set[i] : clear[i];
    return lanes;
#else
        lanes[i] = i & bit ? LANES + i : i;
    return __builtin_shuffle(clear, set, lanes);
#endif
}

/* Interleaves half of the lanes of `a` and `b`, starting at `first`. */
TARRY__INLINE VECTOR NAME(interleave)(VECTOR a, VECTOR b, int first) {
    VECTOR lanes = {0};
    UNROLLED
    for (int i = 0; i < LANES; i++)
#ifdef __clang__
        lanes[i] = i % 2 ? b[first + i / 2] : a[first + i / 2];
    return lanes;
#else
        lanes[i] = first + i / 2 + i % 2 * LANES;
    return __builtin_shuffle(a, b, lanes);
#endif
}

TARRY__INLINE void NAME(order)(VECTOR *low, VECTOR *high) {
    const VECTOR a = *low, b = *high;
#if defined(__AVX512F__) && KEY_MAX == INT32_MAX
    *low = (VECTOR)_mm512_min_epi32((__m512i)a, (__m512i)b);
    *high = (VECTOR)_mm512_max_epi32((__m512i)a, (__m512i)b);
#elif defined(__AVX512F__)
    *low = (VECTOR)_mm512_min_epi64((__m512i)a, (__m512i)b);
    *high = (VECTOR)_mm512_max_epi64((__m512i)a, (__m512i)b);
#elif defined(__AVX2__) && KEY_MAX == INT32_MAX
    *low = (VECTOR)_mm256_min_epi32((__m256i)a, (__m256i)b);
    *high = (VECTOR)_mm256_max_epi32((__m256i)a, (__m256i)b);
#else
    const VECTOR change = (a ^ b) & (a > b);
    *low = a ^ change;
    *high = b ^ change;
#endif
}

/* The greater key in the lanes that have `bit` set, and the lesser in the others. */
TARRY__INLINE VECTOR NAME(pick)(VECTOR own, VECTOR other, int bit) {
#if defined(__AVX512F__) || (defined(__AVX2__) && KEY_MAX == INT32_MAX)
    NAME(order)(&own, &other);
    return NAME(blend)(own, other, bit);
#else
    const VECTOR wants_greater = NAME(blend)(NAME(splat)(0), NAME(splat)(-1), bit);
    return own ^ ((own ^ other) & ((own > other) ^ wants_greater));
#endif
}

/* Orders each vector against the one whose number differs by `pattern`. */
TARRY__INLINE void NAME(order_vectors)(VECTOR *keys, int vectors, int pattern) {
    UNROLLED
    for (int i = 0; i < vectors; i++) {
        if (i < (i ^ pattern))
            NAME(order)(&keys[i], &keys[i ^ pattern]);
    }
}

/* Sorts the bitonic runs of 2 ^ level vectors in each lane. */
TARRY__INLINE void NAME(finish_lanes)(VECTOR *keys, int vectors, int level) {
    UNROLLED
    for (int step = level - 1; step >= 0; step--)
        NAME(order_vectors)(keys, vectors, 1 << step);
}

/* Merges pairs of runs of 2 ^ level lanes. */
TARRY__INLINE void NAME(merge_lanes)(VECTOR *keys, int vectors, int level) {
    const int bit = 1 << level, mirror = 2 * bit - 1;
    UNROLLED
    for (int i = 0; i < (vectors + 1) / 2; i++) {
        const VECTOR a = keys[i], b = keys[vectors - 1 - i];
        keys[i] = NAME(pick)(a, NAME(swap_lanes)(b, mirror), bit);
        keys[vectors - 1 - i] = NAME(pick)(b, NAME(swap_lanes)(a, mirror), bit);
    }
    UNROLLED
    for (int step = level - 1; step >= 0; step--) {
        UNROLLED
        for (int i = 0; i < vectors; i++)
            keys[i] = NAME(pick)(keys[i], NAME(swap_lanes)(keys[i], 1 << step), 1 << step);
    }
    NAME(finish_lanes)(keys, vectors, __builtin_ctz((unsigned)vectors));
}

/* Leaves the keys in the order of memory. */
NETWORK void NAME(sort_vectors)(VECTOR *keys, int vectors) {
    const int levels = __builtin_ctz((unsigned)vectors), lane_levels = __builtin_ctz(LANES);
    UNROLLED
    for (int level = 0; level < levels; level++) {
        NAME(order_vectors)(keys, vectors, (2 << level) - 1);
        NAME(finish_lanes)(keys, vectors, level);
    }
    UNROLLED
    for (int level = 0; level < lane_levels; level++)
        NAME(merge_lanes)(keys, vectors, level);
    UNROLLED
    for (int round = 0; round < levels; round++) {
        VECTOR old[MOST_VECTORS];
        UNROLLED
        for (int i = 0; i < vectors; i++)
            old[i] = keys[i];
        UNROLLED
        for (int i = 0; i < vectors; i++)
            keys[i] = NAME(interleave)(old[i / 2], old[(i + vectors) / 2], i % 2 * LANES / 2);
    }
}

/* These two touch only the lanes of a vector at `at` that lie before `length`. The others load as
 * the greatest key. */
TARRY__INLINE VECTOR NAME(load_padded)(const KEY *row, int64_t at, int64_t length) {
    const int64_t count = length - at < 0 ? 0 : length - at > LANES ? LANES : length - at;
    const VECTOR padding = NAME(splat)(KEY_MAX);
#ifdef __AVX512F__
    const __mmask16 set = (__mmask16)((1u << count * (int64_t)sizeof(KEY) / 4) - 1);
    return (VECTOR)_mm512_mask_loadu_epi32((__m512i)padding, set, row + at);
#elif defined(__AVX2__)
    const VECTOR mask = (VECTOR)first_bytes(count * (int64_t)sizeof(KEY));
    return (VECTOR)_mm256_maskload_epi32((const int *)(row + at), (__m256i)mask) |
           (padding & ~mask);
#else
    VECTOR keys = padding;
    if (count == LANES)
        return (VECTOR)load_bits(row + at);
    for (int i = 0; i < count; i++)
        keys[i] = row[at + i];
    return keys;
#endif
}

TARRY__INLINE void NAME(store_part)(KEY *row, int64_t at, int64_t length, VECTOR keys) {
    const int64_t count = length - at < 0 ? 0 : length - at > LANES ? LANES : length - at;
#ifdef __AVX512F__
    const __mmask16 set = (__mmask16)((1u << count * (int64_t)sizeof(KEY) / 4) - 1);
    _mm512_mask_storeu_epi32(row + at, set, (__m512i)keys);
#else
    if (count == LANES)
        memcpy(row + at, &keys, sizeof keys);
    else if (count > 0)
        store_first_bytes(row + at, (bits)keys, count * (int64_t)sizeof(KEY));
#endif
}

/* A row fills more than half of the vectors. */
NETWORK void NAME(sort_rows_in)(KEY *row, int64_t rows, int64_t length, int vectors) {
    for (; rows > 0; rows--, row += length) {
        VECTOR keys[MOST_VECTORS];
        UNROLLED
        for (int i = 0; i < vectors; i++)
            keys[i] = i < vectors / 2 ? (VECTOR)load_bits(row + i * LANES)
                                      : NAME(load_padded)(row, i * LANES, length);
        NAME(sort_vectors)(keys, vectors);
        UNROLLED
        for (int i = 0; i < vectors; i++) {
            if (i < vectors / 2)
                memcpy(row + i * LANES, &keys[i], sizeof *keys);
            else
                NAME(store_part)(row, i * LANES, length, keys[i]);
        }
    }
}

/* Each row is loaded before the one ahead of it is stored, since a load would wait for a partial
 * store into the same vector's worth of memory. */
static void NAME(sort_rows_in_one)(KEY *row, int64_t rows, int64_t length) {
    VECTOR next = NAME(load_padded)(row, 0, length);
    for (; rows > 0; rows--, row += length) {
        VECTOR keys = next;
        next = NAME(load_padded)(row + length, 0, rows > 1 ? length : 0);
        NAME(sort_vectors)(&keys, 1);
        NAME(store_part)(row, 0, length, keys);
    }
}

static void NAME(sort_rows)(void *keys, int64_t rows, int64_t length) {
    if (length > 8 * LANES)
        NAME(sort_rows_in)(keys, rows, length, 16);
    else if (length > 4 * LANES)
        NAME(sort_rows_in)(keys, rows, length, 8);
    else if (length > 2 * LANES)
        NAME(sort_rows_in)(keys, rows, length, 4);
    else if (length > LANES)
        NAME(sort_rows_in)(keys, rows, length, 2);
    else if (length > 1)
        NAME(sort_rows_in_one)(keys, rows, length);
}
