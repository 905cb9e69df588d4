/* Sorts keys in place. Equal keys cannot be told apart, so how it goes about that never shows. */
#ifndef TARRY_KERNELS_INDEX_QUICKSORT_H
#define TARRY_KERNELS_INDEX_QUICKSORT_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/micro/index/sort_loops.h"

/* Keys that are still to be sorted among themselves. */
typedef struct {
    char *keys;
    int64_t count;
    int64_t least, greatest; /* bounds of them */
    int guesses;             /* how many more levels of pivots may come from samples */
} tarry__unsorted;

tarry__unsorted tarry__unsorted_keys(const tarry__key_loops *loops, void *keys, int64_t count);

void tarry__quicksort(const tarry__team *team, const tarry__key_loops *loops, tarry__unsorted all);

#endif
