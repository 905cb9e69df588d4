/* Dense rows that are being sorted, and their elements as keys. */
#ifndef TARRY_KERNELS_INDEX_ROWS_H
#define TARRY_KERNELS_INDEX_ROWS_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"

typedef struct {
    const tarry__team *team;
    tarry__keying keying;
    bool gives_indices;
    const char *from;
    char *out;
    int64_t count, length;
} tarry__keyed_rows;

/* The dtype whose casts widen and narrow an element's bits. */
static inline tarry_dtype tarry__bits_dtype(size_t width) {
    return (tarry_dtype)(TARRY_I8 + __builtin_ctzl(width));
}

/* Makes the keys of `count` elements from the `first` on, and gives the TARRY__LOST_ flags. */
static inline unsigned tarry__rows_encode(const tarry__keyed_rows *rows,
                                          const tarry__key_loops *loops, void *keys, int64_t first,
                                          int64_t count) {
    const tarry__keying *keying = &rows->keying;
    const void *from = rows->from + (size_t)first * keying->width;
    if (keying->width < loops->width) {
        tarry__cast_run(keys, tarry__bits_dtype(loops->width), 1, from,
                        keying->is_bool ? TARRY_BOOL : tarry__bits_dtype(keying->width), 1, count);
        from = keys;
    }
    return loops->encode(keys, from, count, keying);
}

#endif
