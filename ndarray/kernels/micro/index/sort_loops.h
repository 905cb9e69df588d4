/* The vector loops of a sort, on keys of 4 or 8 bytes. */
#ifndef TARRY_KERNELS_MICRO_INDEX_SORT_LOOPS_H
#define TARRY_KERNELS_MICRO_INDEX_SORT_LOOPS_H

#include "ndarray/kernels/micro/index/key.h"
#include "ndarray/kernels/simd/isa_name.h"

typedef struct {
    int64_t least, greatest;
    int64_t varying; /* the bits in which some key differs from a given one */
} tarry__key_range;

/* How to join part of a key and its place into one 8-byte key. That part is the key's distance from
 * `least` without its `dropped` low bits, or as much of that as fits above the place. */
typedef struct {
    int64_t least;
    int dropped, place_bits;
} tarry__tagging;

static inline int64_t tarry__tag(tarry__tagging tagging, int64_t key, int64_t place) {
    const uint64_t part = ((uint64_t)key - (uint64_t)tagging.least) >> tagging.dropped;
    return ((int64_t)(part << tagging.place_bits) | place) ^ INT64_MIN;
}

typedef struct {
    size_t width;
    int64_t longest_row; /* at least 32 */

    /* Turns elements, already as wide as keys, into keys. It may work in place, and gives the
     * TARRY__LOST_ flags. */
    unsigned (*encode)(void *keys, const void *from, int64_t count, const tarry__keying *keying);
    /* The inverse, in place. */
    void (*decode)(void *keys, int64_t count, const tarry__keying *keying);
    /* Of at least one key. */
    tarry__key_range (*measure)(const void *keys, int64_t count, int64_t given);

    /* Sorts rows that follow one another, and are no longer than `longest_row`. */
    void (*sort_rows)(void *keys, int64_t rows, int64_t length);
    /* Of more keys than that: one that is likely to be near their median. */
    int64_t (*guess_median)(const void *keys, int64_t count);
    /* Moves the keys that are less than the pivot to the front, and counts them. */
    int64_t (*partition)(void *keys, int64_t count, int64_t pivot);
} tarry__key_loops;

typedef struct {
    tarry__key_loops narrow, wide;

    /* Tags keys, whose places count up from `first`. */
    void (*tag)(int64_t *keys, int64_t count, int64_t first, tarry__tagging tagging);
    /* The first tagged key that differs from the next only in its place, or else `count`. */
    int64_t (*find_tie)(const int64_t *tagged, int64_t count, int place_bits);
    /* Leaves only the places, each counted from the start of its row. */
    void (*untag)(int64_t *tagged, int64_t rows, int64_t length, int place_bits);
} tarry__sort_loops;

extern const tarry__sort_loops TARRY__ISA_NAME(tarry__sorts);

#endif
