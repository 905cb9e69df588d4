/* Fusing elementwise jobs into one pass over memory. */
#ifndef TARRY_PLAN_FUSION_H
#define TARRY_PLAN_FUSION_H

#include "ndarray/core/job.h"

/* If the job can be fused, says so in it and in the spec of its task. */
void tarry__fusion_offer(tarry__job *job, tarry__task_spec *spec);

#endif
