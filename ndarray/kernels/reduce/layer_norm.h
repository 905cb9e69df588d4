/* Layer normalisation. */
#ifndef TARRY_KERNELS_REDUCE_LAYER_NORM_H
#define TARRY_KERNELS_REDUCE_LAYER_NORM_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/micro/reduce/norm_loops.h"

/* For float32 and float64. One thread does all of a row. */
void tarry__layer_norm(const tarry__team *team, tarry_dtype dtype, const tarry__norm_rows *rows,
                       int64_t count);

#endif
