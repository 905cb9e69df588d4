/* Rotary position embedding. */
#ifndef TARRY_KERNELS_MAP_ROTARY_H
#define TARRY_KERNELS_MAP_ROTARY_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"

/* Pair i of a row is turned by (position + offset) * scale * base^(-i / pairs). */
typedef struct {
    /* Dense float64 that broadcasts to the rows. With no data, it has one axis and counts from 0.
     */
    tarry__view positions;
    double offset, scale, base;
    bool interleaved;
} tarry__rotary;

/* `from` is float32 or float64, is not empty, and has rows of adjacent elements. `to` has its dtype
 * and is dense. Angles are found in float64. Gives false when out of memory. */
bool tarry__rotate(const tarry__team *team, void *to, const tarry__view *from,
                   const tarry__rotary *rotary);

#endif
