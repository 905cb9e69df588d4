/* Long slices are cut into bands of columns, which threads can take apart. */
#ifndef TARRY_KERNELS_INDEX_COLUMNS_H
#define TARRY_KERNELS_INDEX_COLUMNS_H

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/index/slices.h"
#include "ndarray/kernels/micro/index/slice_loops.h"

#define TARRY__BAND_COLUMNS (1 << 14)

/* Slices that spread over more bytes than this are fetched ahead, and worth sharing out. */
#define TARRY__NEAR_BYTES (1 << 19)

static inline int64_t tarry__band_count(const tarry__slices *slices) {
    return tarry__divide_up(slices->width, TARRY__BAND_COLUMNS);
}

/* One band of the slices and of their values, without any offsets yet. */
static inline tarry__slice_batch tarry__band_of(const tarry__slices *slices, const void *values,
                                                bool are_shared, int64_t band) {
    const int64_t size = (int64_t)tarry__dtype_size(slices->dtype);
    const int64_t column = band * TARRY__BAND_COLUMNS;
    return (tarry__slice_batch){.data = slices->data + column * size,
                                .values = (char *)values + column * size,
                                .pitch = are_shared ? 0 : slices->width * size,
                                .width =
                                    tarry__smaller(TARRY__BAND_COLUMNS, slices->width - column),
                                .element_size = (size_t)size,
                                .upcoming = (uintptr_t)slices,
                                .is_far = slices->reach * size > TARRY__NEAR_BYTES};
}

/* The band's part of the batch that a cursor has found. */
static inline tarry__slice_batch tarry__batch_at(tarry__slice_batch band,
                                                 const tarry__cursor *cursor) {
    band.data += cursor->base * (int64_t)band.element_size;
    band.offsets = cursor->offsets;
    band.values += cursor->first * band.pitch;
    band.count = cursor->count;
    band.upcoming = cursor->upcoming;
    band.upcoming_bytes = cursor->upcoming_bytes;
    return band;
}

#endif
