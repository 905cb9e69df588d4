/* Register allocation: gives each primitive's value one home for all of its life. */
#ifndef TARRY_KERNELS_EMIT_HOMES_H
#define TARRY_KERNELS_EMIT_HOMES_H

#include "ndarray/kernels/emit/primitives.h"

/* Uses the first `registers` registers, and then the frame. Gives false if that is full too. */
bool tarry__homes_assign(tarry__primitives *primitives, unsigned registers);

#endif
