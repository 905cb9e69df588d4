/* Numbers the repeated offsets of a list.
 *
 * A sieve of two bits for each entry, which stays in the cache, rules out most offsets that occur
 * once. For the rest, a table remembers where each first occurs. */
#include "ndarray/kernels/index/repeats.h"

#include <stdlib.h>

/* Maps offsets to the entries of a table. With an entry for each in the range, it needs no hash. */
typedef struct {
    int64_t least, size;
    int bits; /* of the hash, or 0 */
} table;

static table table_for(int64_t entries, int64_t least, int64_t span) {
    const int bits = 64 - __builtin_clzll((uint64_t)entries);
    const int64_t room = INT64_C(1) << bits;
    return span > room ? (table){least, room, bits} : (table){least, span, 0};
}

static inline uint64_t entry_of(table in, int64_t offset) {
    uint64_t entry = (uint64_t)(offset - in.least);
    if (in.bits == 0)
        return entry;
    entry *= UINT64_C(0x9e3779b97f4a7c15);
    return (entry ^ entry >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - in.bits);
}

/* Lists the places whose offsets may be repeated, and gives their count, or -1. */
static int64_t sift(const tarry__team *team, int64_t *places, const int64_t *offsets, int64_t count,
                    table sieve) {
    struct {
        uint64_t seen, again;
    } *words = calloc((size_t)sieve.size / 64 + 1, sizeof *words);
    if (!words)
        return -1;
    for (int64_t i = 0, end; (end = tarry__team_leg(team, i, count, TARRY__LEG_LENGTH)) > i;)
        for (; i < end; i++) {
            const uint64_t entry = entry_of(sieve, offsets[i]), bit = UINT64_C(1) << entry % 64;
            words[entry / 64].again |= words[entry / 64].seen & bit;
            words[entry / 64].seen |= bit;
        }
    int64_t kept = 0;
    for (int64_t i = 0, end; (end = tarry__team_leg(team, i, count, TARRY__LEG_LENGTH)) > i;)
        for (; i < end; i++) {
            const uint64_t entry = entry_of(sieve, offsets[i]);
            places[kept] = i;
            kept += (int64_t)(words[entry / 64].again >> entry % 64 & 1);
        }
    free(words);
    return kept;
}

static bool number_repeats(const tarry__team *team, tarry__repeats *repeats, const int64_t *offsets,
                           const int64_t *places, int64_t count, table in) {
    int64_t *firsts = calloc((size_t)in.size, sizeof *firsts); /* places, counted from 1 */
    if (!firsts)
        return false;
    for (int64_t i = 0, end; (end = tarry__team_leg(team, i, count, TARRY__LEG_LENGTH)) > i;)
        for (; i < end; i++) {
            const int64_t *place = &places[i];
            const int64_t offset = offsets[*place];
            uint64_t entry = entry_of(in, offset);
            while (in.bits > 0 && firsts[entry] && offsets[firsts[entry] - 1] != offset)
                entry = (entry + 1) & (uint64_t)(in.size - 1);
            if (!firsts[entry]) {
                firsts[entry] = *place + 1;
                continue;
            }
            int64_t *number = &repeats->numbers[firsts[entry] - 1];
            if (*number == TARRY__NOT_REPEATED) {
                repeats->offsets[repeats->count] = offset;
                *number = repeats->count++;
            }
            repeats->numbers[*place] = *number;
        }
    free(firsts);
    return true;
}

/* The repeated offsets overwrite places that have been dealt with. */
bool tarry__find_repeats(const tarry__team *team, tarry__repeats *repeats, const int64_t *offsets,
                         int64_t count, int64_t least, int64_t span) {
    int64_t *numbers = malloc(2 * (size_t)count * sizeof *numbers);
    if (!numbers)
        return false;
    int64_t *places = numbers + count;
    *repeats = (tarry__repeats){numbers, places, 0};
    for (int64_t i = 0; i < count; i++)
        numbers[i] = TARRY__NOT_REPEATED;
    const int64_t kept = sift(team, places, offsets, count, table_for(16 * count, least, span));
    if (kept == 0 || (kept > 0 && number_repeats(team, repeats, offsets, places, kept,
                                                 table_for(2 * kept, least, span))))
        return true;
    free(numbers);
    return false;
}
