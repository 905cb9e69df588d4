/* A hash table remembers where each offset first occurs. If it can have an entry for every offset
 * from the least to the greatest, as for a histogram, it needs no hash. */
#include "ndarray/kernels/repeats.h"

#include <stdlib.h>

#include "ndarray/kernels/counts.h"

bool tarry__find_repeats(tarry__repeats *repeats, const int64_t *offsets, int64_t count) {
    int64_t least = offsets[0], greatest = offsets[0];
    for (int64_t i = 1; i < count; i++) {
        least = tarry__smaller(least, offsets[i]);
        greatest = tarry__larger(greatest, offsets[i]);
    }
    const int bits = 64 - __builtin_clzll((uint64_t)(2 * count - 1));
    const int64_t span = greatest - least + 1, room = INT64_C(1) << bits;
    const bool hashes = span > room;
    /* Places in the list, counted from 1. */
    int64_t *firsts = calloc((size_t)tarry__larger(1, hashes ? room : span), sizeof *firsts);
    int64_t *numbers = firsts ? malloc((size_t)(count + count / 2) * sizeof *numbers) : NULL;
    int64_t found = 0;
    for (int64_t i = 0; numbers && i < count; i++) {
        uint64_t entry = (uint64_t)(offsets[i] - least);
        if (hashes) {
            entry *= UINT64_C(0x9e3779b97f4a7c15);
            entry = (entry ^ entry >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
            while (firsts[entry] && offsets[firsts[entry] - 1] != offsets[i])
                entry = (entry + 1) & (uint64_t)(room - 1);
        }
        numbers[i] = TARRY__NOT_REPEATED;
        if (!firsts[entry]) {
            firsts[entry] = i + 1;
            continue;
        }
        int64_t *number = &numbers[firsts[entry] - 1];
        if (*number == TARRY__NOT_REPEATED) {
            numbers[count + found] = offsets[i];
            *number = found++;
        }
        numbers[i] = *number;
    }
    free(firsts);
    *repeats = (tarry__repeats){numbers, numbers ? numbers + count : NULL, found};
    return numbers != NULL;
}
