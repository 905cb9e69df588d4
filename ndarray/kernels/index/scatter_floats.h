/* Adds slices of floats at arbitrary offsets, and rounds each element once. */
#ifndef TARRY_KERNELS_INDEX_SCATTER_FLOATS_H
#define TARRY_KERNELS_INDEX_SCATTER_FLOATS_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/index/slices.h"

/* As tarry__scatter. The team takes `grain` columns at a time. */
bool tarry__scatter_floats(const tarry__team *team, const tarry__scattering *job, int64_t grain);

#endif
