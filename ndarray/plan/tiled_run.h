/* Running all the passes of a pipeline on one tile after another, shared among a team. */
#ifndef TARRY_PLAN_TILED_RUN_H
#define TARRY_PLAN_TILED_RUN_H

#include "ndarray/plan/blueprint.h"

/* The chunks have their memory. Gives false if the members have to run one by one: it had no
 * scratch to begin with, or it must be repeatable and has met a sum that needs its input again. A
 * failure on the way goes into `*error`. The team stops only between tiles. */
bool tarry__run_in_tiles(const tarry__blueprint *blueprint, const tarry__team *team,
                         tarry_error **error);

#endif
