/* Doing the work of a pipeline whose members are all running.
 *
 * One that can be repeated breaks off for any member's sake, and for any failure. Its members then
 * run one by one, and each meets its own fate. Any other stops only if nobody wants any of its
 * results, and it overwrites no value. */
#ifndef TARRY_PLAN_PIPELINE_H
#define TARRY_PLAN_PIPELINE_H

#include "engine/queue/pipeline.h"

/* The planner's `run`; see engine/queue/window.h. */
bool tarry__pipeline_run(tarry__pipeline *pipeline);

#endif
