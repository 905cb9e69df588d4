/* Strided copies and casts. No function allocates or fails. A cast of complex numbers to a real
 * dtype other than bool takes their real parts, so an op has to refuse that itself. */
#ifndef TARRY_KERNELS_MAP_COPY_H
#define TARRY_KERNELS_MAP_COPY_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"
#include "ndarray/kernels/map/tiling.h"

/* Copies `from`, broadcast to the shape of `to` and cast to its dtype. They do not overlap. */
void tarry__copy(const tarry__team *team, const tarry__view *to, const tarry__view *from);

/* Copies and casts one patch into another, apart from it. */
void tarry__patch_copy(const tarry__patch *to, const tarry__patch *from, int64_t rows,
                       int64_t columns);

/* Casts `count` elements. Strides count elements. */
void tarry__cast_run(void *to, tarry_dtype to_dtype, int64_t to_stride, const void *from,
                     tarry_dtype from_dtype, int64_t from_stride, int64_t count);

/* Casts integers or bools to dense integers, where those that do not fit become the nearest. */
void tarry__saturate_run(void *to, tarry_dtype to_dtype, const void *from, tarry_dtype from_dtype,
                         int64_t from_stride, int64_t count);

#endif
