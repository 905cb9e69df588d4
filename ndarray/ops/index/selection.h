/* The parts of an array that indices or a mask select. Gathers read them, and scatters write them.
 * A selection is planned from shapes alone, and located once there is data. */
#ifndef TARRY_OPS_INDEX_SELECTION_H
#define TARRY_OPS_INDEX_SELECTION_H

#include "ndarray/kernels/index/slices.h"
#include "ndarray/ops/op.h"

/* For `run`: the indices as dense 64-bit integers, each checked against an axis of that size. */
tarry_error *tarry__read_indices(tarry__call *call, const tarry__view *given, size_t axis,
                                 int64_t size, tarry__view *indices);

typedef enum {
    TARRY__BY_INDICES, /* an array of them for each leading axis */
    TARRY__ALONG_AXIS, /* one array, with as many dimensions as x */
    TARRY__BY_MASK,    /* over the leading axes */
} tarry__selector;

typedef struct {
    tarry__selector by;
    const tarry__view *x;
    const tarry__view *keys; /* the arrays of indices, or the mask */
    size_t key_count;
    size_t axis; /* the one that the first indices are for */

    /* What is selected: some axes that count the slices, and then those of a slice. With a mask
     * there is one of the former, whose size is 0 until it is located. */
    tarry__layout picked;
    size_t slice_ndim;
} tarry__selection;

/* Checks the fields above `picked`, and fills in the rest. `axis` is read for TARRY__ALONG_AXIS. */
tarry_error *tarry__selection_init(tarry__selection *self, const tarry_value *axis);

/* The `indexed_axis` of a planned selection by indices. */
bool tarry__selection_indexed_axis(const tarry__selection *self, size_t *axis);

/* For `run`: finds the slices in x, or fails for an index out of range. */
tarry_error *tarry__selection_locate(tarry__selection *self, tarry__call *call,
                                     tarry__slices *slices);

/* For `run`: locates the slices, and copies them to the output. */
tarry_error *tarry__selection_gather(tarry__selection *self, tarry__call *call);

#endif
