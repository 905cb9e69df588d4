/* Sharing out a scatter. Slices that coincide must be written by one thread, in their order. So a
 * thread takes whole groups of positions, or it looks at all and takes a range of offsets. */
#ifndef TARRY_KERNELS_INDEX_SHARE_H
#define TARRY_KERNELS_INDEX_SHARE_H

#include "ndarray/kernels/index/columns.h"

typedef struct {
    const tarry__slices *to; /* whose indices are valid */
    const void *values;      /* dense, and of the same dtype */
    bool are_shared;         /* there is one slice of values for all */
    bool adds;
} tarry__scattering;

typedef struct {
    int64_t begin, end;   /* of the positions */
    int64_t least, limit; /* of the offsets */
} tarry__share;

/* How many ranges of offsets pay, when each element that is written takes that many bytes. */
int64_t tarry__owner_count(const tarry__team *team, const tarry__slices *to, int64_t element_bytes);

/* All the positions, and one of that many ranges. Where slices fill their span, it cuts none. */
tarry__share tarry__owners_share(const tarry__slices *to, int64_t owner, int64_t owners);

/* Calls `fn` on the band's slices that are in the share, in order. */
void tarry__write_share(const tarry__team *team, const tarry__slices *to, tarry__share share,
                        tarry__slice_batch band, tarry__slice_fn fn);

#endif
