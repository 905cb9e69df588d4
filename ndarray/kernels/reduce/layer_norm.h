/* Layer normalisation. */
#ifndef TARRY_KERNELS_REDUCE_LAYER_NORM_H
#define TARRY_KERNELS_REDUCE_LAYER_NORM_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/micro/reduce/norm_loops.h"
#include "ndarray/kernels/reduce/widened_rows.h"

/* For float32 and float64. One thread does all of a row. */
void tarry__layer_norm(const tarry__team *team, tarry_dtype dtype, const tarry__norm_rows *rows,
                       int64_t count);

/* For a view that tarry__can_widen_rows accepts, in place of `rows->from`. `rows->to` has its
 * dtype, and the weight and bias are float32. Gives false when out of memory. */
bool tarry__layer_norm_widened(const tarry__team *team, const tarry__view *from,
                               const tarry__norm_rows *rows);

#endif
