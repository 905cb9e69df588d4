/* The part of a scatter that adds floats to slices that may coincide. */
#ifndef TARRY_KERNELS_INDEX_SCATTER_FLOATS_H
#define TARRY_KERNELS_INDEX_SCATTER_FLOATS_H

#include "ndarray/kernels/index/share.h"

/* As tarry__scatter. */
bool tarry__scatter_floats(const tarry__team *team, const tarry__scattering *job);

#endif
