/* Checking indices. Negative ones count from the end. */
#ifndef TARRY_KERNELS_INDEX_INDICES_H
#define TARRY_KERNELS_INDEX_INDICES_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"
#include "ndarray/kernels/micro/index/offset_loops.h"

/* The dtypes that the vector loops read. */
static inline bool tarry__is_index_dtype(tarry_dtype dtype) {
    return dtype == TARRY_I64 || dtype == TARRY_U64 || dtype == TARRY_I32;
}

/* For indices of such a dtype. A uint64 that looks negative is too large. */
static inline tarry__indexed_axis tarry__axis_indexed_by(tarry_dtype dtype, int64_t size,
                                                         int64_t stride) {
    return (tarry__indexed_axis){size, stride, dtype == TARRY_U64 ? 0 : size, dtype == TARRY_I32};
}

/* Finds the first of some integers that is no index for an axis of that size. */
bool tarry__find_bad_index(const tarry__view *indices, int64_t size, int64_t *bad);

/* Whether there is such a one. */
bool tarry__has_bad_index(const tarry__team *team, const tarry__view *indices, int64_t size);

#endif
