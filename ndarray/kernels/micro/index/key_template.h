/* The loops for one width of key. Included once for each, with KEY its type, KEY_MAX its greatest
 * value, LANES the keys in a vector, and NAME() adding a suffix. */

typedef KEY NAME(vector) __attribute__((vector_size(TARRY__VECTOR_BYTES)));
#define VECTOR NAME(vector)

TARRY__INLINE VECTOR NAME(splat)(int64_t key) {
    return (VECTOR){0} + (KEY)key;
}

TARRY__INLINE VECTOR NAME(select)(VECTOR mask, VECTOR yes, VECTOR no) {
    return (mask & yes) | (~mask & no);
}

#include "ndarray/kernels/micro/index/network_template.h"

/* `lost` gathers the NaNs, and then the zeros with a sign. */
TARRY__INLINE bits NAME(keys_of)(bits elements, tarry__keying keying, VECTOR *lost) {
    const VECTOR given = (VECTOR)elements;
    if (!keying.infinity)
        return (bits)(given ^ (KEY)keying.flip);
    const VECTOR magnitude = given & (KEY)keying.greatest,
                 is_nan = magnitude > (KEY)keying.infinity;
    const VECTOR negates = (given < 0) ^ (KEY)keying.flip;
    lost[0] |= is_nan;
    lost[1] |= given == (KEY)~keying.greatest;
    return (bits)NAME(select)(is_nan, NAME(splat)(keying.greatest),
                              (magnitude ^ negates) - negates);
}

static unsigned NAME(encode)(void *keys, const void *from, int64_t count,
                             const tarry__keying *given) {
    const tarry__keying keying = *given;
    const int64_t bytes = count * (int64_t)sizeof(KEY), rest = bytes % TARRY__VECTOR_BYTES;
    VECTOR lost[2] = {{0}, {0}};
    int64_t at = 0;
    for (; at < bytes - rest; at += TARRY__VECTOR_BYTES) {
        const bits made = NAME(keys_of)(load_bits((const char *)from + at), keying, lost);
        memcpy((char *)keys + at, &made, sizeof made);
    }
    if (rest > 0) {
        const bits last = load_first_bytes((const char *)from + at, rest);
        store_first_bytes((char *)keys + at, NAME(keys_of)(last, keying, lost), rest);
    }
    return (first_set_byte((bits)lost[0]) >= 0 ? TARRY__LOST_NAN : 0) |
           (first_set_byte((bits)lost[1]) >= 0 ? TARRY__LOST_SIGN : 0);
}

static void NAME(decode)(void *data, int64_t count, const tarry__keying *keying) {
    KEY *keys = data;
    const KEY flip = (KEY)keying->flip, sign = (KEY)~keying->greatest;
    if (keying->infinity) {
        for (int64_t i = 0; i < count; i++) {
            const KEY key = (keys[i] ^ flip) - flip;
            keys[i] = key < 0 ? -key | sign : key;
        }
    } else if (flip) {
        for (int64_t i = 0; i < count; i++)
            keys[i] ^= flip;
    }
}

static tarry__key_range NAME(measure)(const void *data, int64_t count, int64_t given) {
    const KEY *keys = data;
    KEY least = *keys, greatest = *keys, varying = 0;
    for (int64_t i = 0; i < count; i++) {
        least = keys[i] < least ? keys[i] : least;
        greatest = keys[i] > greatest ? keys[i] : greatest;
        varying |= keys[i] ^ (KEY)given;
    }
    return (tarry__key_range){least, greatest, varying};
}

/* The median of the medians of three vectors' lanes. */
static int64_t NAME(guess_median)(const void *data, int64_t count) {
    const KEY *keys = data;
    VECTOR low = (VECTOR)load_bits(keys + count / 6), middle = (VECTOR)load_bits(keys + count / 2);
    VECTOR high = (VECTOR)load_bits(keys + count - count / 6);
    NAME(order)(&low, &middle);
    NAME(order)(&middle, &high);
    NAME(order)(&low, &middle);
    NAME(sort_vectors)(&middle, 1);
    return middle[LANES / 2];
}

static int64_t NAME(partition_singly)(KEY *keys, int64_t count, KEY pivot) {
    int64_t less = 0;
    for (int64_t i = 0; i < count; i++) {
        const KEY key = keys[i];
        keys[i] = keys[less];
        keys[less] = key;
        less += key < pivot;
    }
    return less;
}

#ifdef TARRY__HAS_LANE_SETS
/* Stores the first `count` lanes at the two ends of a gap. The others pass for small ones that
 * take no room. */
TARRY__INLINE void NAME(deal)(KEY **front, KEY **back, bits keys, bits pivot, int count) {
    const unsigned unused = (1u << LANES) - (1u << count);
    const unsigned set = lanes_less(keys, pivot, sizeof(KEY)) | unused;
    const int chosen = __builtin_popcount(set);
    store_apart(*front, *back, keys, set, sizeof(KEY));
    *front += chosen - (LANES - count);
    *back += chosen - LANES;
}

/* Setting aside a batch from each end opens two gaps. The next batch comes from the end with the
 * smaller gap, after which either has room for the one before. */
static int64_t NAME(partition_in_vectors)(KEY *keys, int64_t count, bits pivot) {
    enum {
        STEP = BATCH * LANES
    };
    KEY *front = keys, *back = keys + count, *unread = front + STEP, *unread_end = back - STEP;
    bits held[BATCH], aside[2 * BATCH];
#pragma GCC unroll 4
    for (int i = 0; i < BATCH; i++) {
        held[i] = load_bits(front + i * LANES);
        aside[i] = load_bits(unread_end + i * LANES);
    }
    while (unread_end - unread >= STEP) {
        const int64_t at_front = STEP & -(int64_t)(unread - front <= back - unread_end);
        unread_end -= STEP - at_front;
        const KEY *from = unread_end + ((unread - unread_end) & -(at_front / STEP));
        unread += at_front;
        bits next[BATCH];
#pragma GCC unroll 4
        for (int i = 0; i < BATCH; i++)
            next[i] = load_bits(from + i * LANES);
#pragma GCC unroll 4
        for (int i = 0; i < BATCH; i++) {
            NAME(deal)(&front, &back, held[i], pivot, LANES);
            held[i] = next[i];
        }
    }
    const int rest = (int)(unread_end - unread), whole = BATCH + rest / LANES;
#pragma GCC unroll 4
    for (int i = 0; i < BATCH; i++)
        aside[BATCH + i] = load_bits(unread + i * LANES);
    NAME(deal)(&front, &back, aside[whole], pivot, rest % LANES);
#pragma GCC unroll 4
    for (int i = 0; i < BATCH; i++)
        NAME(deal)(&front, &back, held[i], pivot, LANES);
    for (int i = 0; i < whole; i++)
        NAME(deal)(&front, &back, aside[i], pivot, LANES);
    return front - keys;
}
#endif

static int64_t NAME(partition)(void *keys, int64_t count, int64_t pivot) {
#ifdef TARRY__HAS_LANE_SETS
    if (count >= 2 * BATCH * LANES)
        return NAME(partition_in_vectors)(keys, count, (bits)NAME(splat)(pivot));
#endif
    return NAME(partition_singly)(keys, count, (KEY)pivot);
}

#undef VECTOR
#undef KEY
#undef KEY_MAX
#undef LANES
#undef NAME
