/* Finds the offsets that a list has more than once. */
#ifndef TARRY_KERNELS_INDEX_REPEATS_H
#define TARRY_KERNELS_INDEX_REPEATS_H

#include "ndarray/kernels/base/team.h"

#define TARRY__NOT_REPEATED (-1)

/* The repeated offsets are numbered from 0. Both lists are one allocation: free `numbers`. */
typedef struct {
    int64_t *numbers; /* for each place in the list: its offset's, or TARRY__NOT_REPEATED */
    int64_t *offsets; /* for each number */
    int64_t count;    /* of the numbers */
} tarry__repeats;

/* The list is not empty, and lies in [least, least + span). One thread does it all, and stops with
 * the team. Gives false when out of memory. */
bool tarry__find_repeats(const tarry__team *team, tarry__repeats *repeats, const int64_t *offsets,
                         int64_t count, int64_t least, int64_t span);

#endif
