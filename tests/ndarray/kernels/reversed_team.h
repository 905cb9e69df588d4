/* A team that runs the pieces from last to first, to show that their order changes nothing. */
#ifndef TARRY_TESTS_NDARRAY_KERNELS_REVERSED_TEAM_H
#define TARRY_TESTS_NDARRAY_KERNELS_REVERSED_TEAM_H

#include "ndarray/kernels/base/team.h"

/* `context` is an int that counts the splits. */
static inline void split_in_reverse(void *context, tarry__range_fn fn, void *data, int64_t count,
                                    int64_t grain) {
    ++*(int *)context;
    for (int64_t begin = (count - 1) / grain * grain; begin >= 0; begin -= grain)
        fn(data, begin, count - begin > grain ? begin + grain : count);
}

#endif
