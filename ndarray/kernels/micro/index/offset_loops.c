/* Checks indices, and lists offsets. */
#include "ndarray/kernels/micro/index/offset_loops.h"

#include "ndarray/kernels/micro/index/lane_sets.h"

enum {
    WORD = 64, /* flags, as one bit each */
    LANES = TARRY__F64_LANES,
};

/* A bad index may overflow its offset, which is never used. */
TARRY__INLINE bool follow(int64_t *restrict offsets, const void *restrict indices, int64_t count,
                          tarry__indexed_axis axis) {
    int64_t fault = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t index =
            axis.is_narrow ? ((const int32_t *)indices)[i] : ((const int64_t *)indices)[i];
        index += axis.wrap & -(int64_t)(index < 0);
        fault |= tarry__index_fault(index, axis.size);
        if (axis.stride)
            offsets[i] = (int64_t)((uint64_t)offsets[i] + (uint64_t)index * (uint64_t)axis.stride);
    }
    return fault >= 0;
}

static bool all_fit(const void *indices, int64_t count, const tarry__indexed_axis *axis) {
    if (axis->is_narrow)
        return follow(NULL, indices, count, (tarry__indexed_axis){axis->size, 0, axis->wrap, true});
    if (axis->wrap == 0)
        return follow(NULL, indices, count, (tarry__indexed_axis){.size = axis->size});
    return follow(NULL, indices, count, (tarry__indexed_axis){axis->size, 0, axis->wrap, false});
}

TARRY__INLINE bool advance_by(int64_t *offsets, const void *indices, int64_t count,
                              tarry__indexed_axis axis, int64_t stride) {
    if (axis.is_narrow)
        return follow(offsets, indices, count,
                      (tarry__indexed_axis){axis.size, stride, axis.wrap, true});
    return follow(offsets, indices, count,
                  (tarry__indexed_axis){axis.size, stride, axis.wrap, false});
}

static bool advance(int64_t *offsets, const void *indices, int64_t count,
                    const tarry__indexed_axis *axis) {
    const int64_t stride = axis->stride;
    if (stride == 0)
        return all_fit(indices, count, axis);
    return stride == 1 ? advance_by(offsets, indices, count, *axis, 1)
                       : advance_by(offsets, indices, count, *axis, stride);
}

static void count_up(int64_t *offsets, int64_t count, int64_t first, int64_t step) {
    for (int64_t i = 0; i < count; i++, first += step)
        offsets[i] = first;
}

/* A bit for each of 64 flags that is true. */
TARRY__INLINE uint64_t flag_bits(const uint8_t *flags) {
#if defined(__AVX512BW__)
    return _mm512_test_epi8_mask((__m512i)load_bits(flags), (__m512i)load_bits(flags));
#elif defined(__AVX2__)
    const __m256i zero = {0};
    const uint32_t low =
        (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8((__m256i)load_bits(flags), zero));
    const uint32_t high =
        (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8((__m256i)load_bits(flags + 32), zero));
    return ~((uint64_t)high << 32 | low);
#else
    const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f);
    uint64_t word = 0;
    for (int i = 0; i < WORD; i += 8) {
        uint64_t eight;
        memcpy(&eight, flags + i, sizeof eight);
        eight = (((eight & low_bits) + low_bits) | eight) & ~low_bits;
        word |= (eight >> 7) * UINT64_C(0x0102040810204080) >> 56 << i;
    }
    return word;
#endif
}

static int64_t count_true(const uint8_t *flags, int64_t count) {
    int64_t found = 0, i = 0;
    for (; i + WORD <= count; i += WORD)
        found += __builtin_popcountll(flag_bits(flags + i));
    for (; i < count; i++)
        found += flags[i] != 0;
    return found;
}

#ifdef TARRY__HAS_LANE_SETS
TARRY__INLINE bits ramp(int64_t step) {
    static const uint64_t lanes[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    return load_bits(lanes) * (uint64_t)step;
}
#endif

/* Two bits go without a branch, which a sparse mask would make hard to predict. */
TARRY__INLINE void keep_word(int64_t *offsets, uint64_t word, int64_t first, int64_t step) {
#ifdef TARRY__HAS_LANE_SETS
    if (__builtin_popcountll(word) > WORD / LANES) {
        bits next = ramp(step) + (uint64_t)first;
#pragma GCC unroll 16
        for (int i = 0; i < WORD; i += LANES, next += (uint64_t)(LANES * step)) {
            const unsigned set = word >> i & ((1u << LANES) - 1);
            const bits kept = chosen_first(next, set, sizeof *offsets);
            memcpy(offsets, &kept, sizeof kept);
            offsets += __builtin_popcount(set);
        }
        return;
    }
#endif
    do {
        for (int i = 0; i < 2; i++, word &= word - 1)
            *offsets++ = first + __builtin_ctzll(word | UINT64_C(1) << (WORD - 1)) * step;
    } while (word);
}

static int64_t keep_true(int64_t *offsets, const uint8_t *flags, int64_t count, int64_t first,
                         int64_t step) {
    int64_t found = 0, i = 0;
    for (; i + WORD <= count; i += WORD) {
        const uint64_t word = flag_bits(flags + i);
        keep_word(offsets + found, word, first + i * step, step);
        found += __builtin_popcountll(word);
    }
    for (; i < count; i++) {
        offsets[found] = first + i * step;
        found += flags[i] != 0;
    }
    return found;
}

static int64_t keep_between(int64_t *kept, int64_t *places, const int64_t *offsets, int64_t count,
                            int64_t least, int64_t end) {
    int64_t found = 0, i = 0;
#ifdef TARRY__HAS_LANE_SETS
    const bits sign = (bits){0} + (UINT64_C(1) << 63), limit = sign + (uint64_t)(end - least);
    for (bits next = ramp(1); i + LANES <= count; i += LANES, next += LANES) {
        const bits given = load_bits(offsets + i);
        const unsigned set = lanes_less(given + (sign - (uint64_t)least), limit, sizeof *offsets);
        const bits chosen[] = {chosen_first(given, set, sizeof *offsets),
                               chosen_first(next, set, sizeof *offsets)};
        memcpy(kept + found, &chosen[0], sizeof *chosen);
        memcpy(places + found, &chosen[1], sizeof *chosen);
        found += __builtin_popcount(set);
    }
#endif
    for (; i < count; i++) {
        kept[found] = offsets[i];
        places[found] = i;
        found += (uint64_t)(offsets[i] - least) < (uint64_t)(end - least);
    }
    return found;
}

const tarry__offset_loops TARRY__ISA_NAME(tarry__offsets) = {all_fit,    advance,   count_up,
                                                             count_true, keep_true, keep_between};
