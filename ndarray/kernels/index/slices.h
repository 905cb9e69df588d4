/* Slices that lie at arbitrary offsets, to which indices and masks both come down.
 * Offsets count elements, and may be negative. */
#ifndef TARRY_KERNELS_INDEX_SLICES_H
#define TARRY_KERNELS_INDEX_SLICES_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

#define TARRY__MASK_PIECES 512

/* Dense flags, cut into pieces that know how many true ones come before them. */
typedef struct {
    const uint8_t *flags;
    int64_t grain;
    int64_t count; /* of all the true ones */
    int64_t before[TARRY__MASK_PIECES + 1];
} tarry__mask;

void tarry__mask_init(const tarry__team *team, tarry__mask *mask, const uint8_t *flags,
                      int64_t size);

/* Lists the offsets of the first `count` elements of a view, whose data is not read. With a mask of
 * its size, only the true ones count. There are at least that many. */
void tarry__list_offsets(const tarry__team *team, int64_t *offsets, int64_t count,
                         const tarry__view *view, const tarry__mask *mask);

/* Moves each offset along an axis by its valid index. Negative ones count from the end. */
void tarry__advance_offsets(const tarry__team *team, int64_t *offsets, const int64_t *indices,
                            int64_t count, int64_t size, int64_t stride);

typedef struct {
    tarry__view slice; /* the one at offset 0 */
    const int64_t *offsets;
    int64_t count;
} tarry__slices;

/* Copies the slices, which are not empty, to the dense `out`. */
void tarry__gather(const tarry__team *team, void *out, const tarry__slices *from);

typedef struct {
    tarry__slices to;      /* not empty */
    const int64_t *within; /* the offsets of a slice's elements, or NULL if it is dense */
    const void *values;    /* dense, and of the same dtype */
    bool shared;           /* there is one slice of values for all */
    bool adds;
} tarry__scattering;

#endif
