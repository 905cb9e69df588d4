/* Makes, partitions and sorts keys in vectors. */
#include "ndarray/kernels/micro/index/sort_loops.h"

#include "ndarray/kernels/micro/index/lane_sets.h"

enum {
    MOST_VECTORS = 16, /* that a network sorts */
    BATCH = 4,         /* of vectors, which a partition reads from one end */
};

/* Instrumented, the unrolled networks would take minutes to compile. Clang takes a count as an
 * order to unroll even while the bounds are unknown. */
#if defined(TARRY_SANITIZE)
#define UNROLLED
#define NETWORK __attribute__((noinline)) static
#elif defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#define UNROLLED _Pragma("clang loop unroll(full)")
#define NETWORK TARRY__INLINE
#else
#define UNROLLED _Pragma("GCC unroll 16")
#define NETWORK TARRY__INLINE
#endif

#define KEY int32_t
#define KEY_MAX INT32_MAX
#define LANES TARRY__F32_LANES
#define NAME(name) name##_32
#include "ndarray/kernels/micro/index/key_template.h"

#define KEY int64_t
#define KEY_MAX INT64_MAX
#define LANES TARRY__F64_LANES
#define NAME(name) name##_64
#include "ndarray/kernels/micro/index/key_template.h"

static void tag(int64_t *keys, int64_t count, int64_t first, tarry__tagging tagging) {
    for (int64_t i = 0; i < count; i++)
        keys[i] = tarry__tag(tagging, keys[i], first + i);
}

static int64_t find_tie(const int64_t *tagged, int64_t count, int place_bits) {
    int64_t i = 0;
    for (; i + TARRY__F64_LANES < count; i += TARRY__F64_LANES) {
        const bits differences = (load_bits(tagged + i) ^ load_bits(tagged + i + 1)) >> place_bits;
        if (first_set_byte((bits)(differences == 0)) >= 0)
            break;
    }
    for (; i + 1 < count; i++) {
        if ((tagged[i] ^ tagged[i + 1]) >> place_bits == 0)
            return i;
    }
    return count;
}

static void untag(int64_t *tagged, int64_t rows, int64_t length, int place_bits) {
    const int64_t mask = (int64_t)((UINT64_C(1) << place_bits) - 1);
    for (int64_t start = 0; start < rows * length; start += length) {
        for (int64_t i = start; i < start + length; i++)
            tagged[i] = (tagged[i] & mask) - start;
    }
}

const tarry__sort_loops TARRY__ISA_NAME(tarry__sorts) = {
    .narrow = {4, MOST_VECTORS *TARRY__F32_LANES, encode_32, decode_32, measure_32, sort_rows_32,
               guess_median_32, partition_32},
    .wide = {8, MOST_VECTORS *TARRY__F64_LANES, encode_64, decode_64, measure_64, sort_rows_64,
             guess_median_64, partition_64},
    .tag = tag,
    .find_tie = find_tie,
    .untag = untag,
};
