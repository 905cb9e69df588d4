/* Memory for the values that a pipeline stores.
 *
 * A result takes the buffer of an input that nobody else can see, if that has been read by then.
 * A chunk that is replaced gets its buffer only after the run. So a pipeline that breaks off holds
 * nothing that its members may need to run alone. */
#ifndef TARRY_PLAN_RESERVATION_H
#define TARRY_PLAN_RESERVATION_H

#include "ndarray/plan/blueprint.h"

/* Gives each chunk in memory its `data`. After false, nothing has changed. A donation makes the
 * pipeline unrepeatable. */
bool tarry__reserve_memory(tarry__blueprint *self);

/* After the run: hands the results their buffers, or else lets go of those. */
void tarry__settle_memory(tarry__blueprint *self, bool has_results);

#endif
