/* Copies of host data into integers, which are host data in turn; see host_data.h.
 *
 * The calling thread makes the result ahead of time, in a buffer of its own. The call then takes
 * one place in the order, with the claims that the op's task would have, provided that the inputs
 * are still the same there. In its turn it hands the buffer to the output, so it meets marks and
 * cancels as any op does. */
#ifndef TARRY_PLAN_HOST_COPY_H
#define TARRY_PLAN_HOST_COPY_H

#include "ndarray/core/call.h"

/* For an op that copies. Launches the call if it is such a copy, and tells whether it has, or has
 * failed in its wait for room and set `*error`, which starts as NULL. If not, nothing has changed.
 */
bool tarry__host_copy_launch(tarry__call *call, tarry_error **error);

#endif
