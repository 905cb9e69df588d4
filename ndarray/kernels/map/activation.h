/* Recognises the programs that are activations (base/activation.h). */
#ifndef TARRY_KERNELS_MAP_ACTIVATION_H
#define TARRY_KERNELS_MAP_ACTIVATION_H

#include "ndarray/kernels/base/activation.h"
#include "ndarray/kernels/map/step.h"

/* Gives false unless all that the steps do is to replace `sums` by an activation of them. It reads
 * the bounds of a clamp. */
bool tarry__find_activation(tarry__layer_activation *self, const tarry__step *steps, size_t count,
                            const tarry__view *sums, size_t column_axis);

#endif
