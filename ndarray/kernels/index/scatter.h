/* Writes the slices that indices or a mask select. */
#ifndef TARRY_KERNELS_INDEX_SCATTER_H
#define TARRY_KERNELS_INDEX_SCATTER_H

#include "ndarray/kernels/index/share.h"

/* Stores or adds the values, slice after slice. A float that gets several values is rounded only
 * after the last. Gives false when out of memory, and then has written nothing. */
bool tarry__scatter(const tarry__team *team, const tarry__scattering *job);

#endif
