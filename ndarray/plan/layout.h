/* Images that lie channels last on their way from one layer to the next.
 *
 * An op may store a new value so if it has no handle left, and all that is queued on it is maps,
 * layers and joins of channels that use it whole. Their bits do not depend on strides. The chunk
 * then says so, and each of them changes its own views when it runs. */
#ifndef TARRY_PLAN_LAYOUT_H
#define TARRY_PLAN_LAYOUT_H

#include "engine/queue/pipeline.h"
#include "ndarray/core/call.h"

/* What a launched call can do with that operand: the latitude of its claim. `taste` is that of its
 * row rule. */
uint8_t tarry__layout_latitude(const tarry__call *call, tarry__layout_taste taste, size_t operand);

/* For a kept call that is running. Tells whether an operand of its result's shape lies so. */
bool tarry__layout_follow(const tarry__call *call);

/* The same for the members of a running pipeline, whose results get their layout first. */
void tarry__layout_choose(const tarry__pipeline *pipeline);

#endif
