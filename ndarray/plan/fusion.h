/* Fusing calls of maps into one pass over memory. */
#ifndef TARRY_PLAN_FUSION_H
#define TARRY_PLAN_FUSION_H

#include "engine/queue/task.h"
#include "ndarray/core/call.h"

/* If the kept call can be fused, says so in it and in the spec of its task. */
void tarry__fusion_offer(tarry__call *call, tarry__task_spec *spec);

#endif
