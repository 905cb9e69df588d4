/* Reads the slices that indices or a mask select. */
#ifndef TARRY_KERNELS_INDEX_GATHER_H
#define TARRY_KERNELS_INDEX_GATHER_H

#include "ndarray/kernels/index/slices.h"

/* Copies the slices to the dense `out`, up to `count` of them. Gives false for a bad index, and may
 * then have copied any of the others. */
bool tarry__gather(const tarry__team *team, void *out, int64_t count, const tarry__slices *from);

#endif
