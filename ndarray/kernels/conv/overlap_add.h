/* A transposed convolution whose input is small beside its window, where phases would mostly
 * multiply padding. A matrix product gives each input's whole window, which is added to its place.
 */
#ifndef TARRY_KERNELS_CONV_OVERLAP_ADD_H
#define TARRY_KERNELS_CONV_OVERLAP_ADD_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/conv/filtering.h"

/* It looks only at the sizes. */
bool tarry__suits_overlap_add(const tarry__filtering *conv);

/* `to` holds the bias, and gets one window after another. Gives false when out of memory. */
bool tarry__overlap_add(const tarry__team *team, const tarry__filtering *conv);

#endif
