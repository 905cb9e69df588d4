/* The process's bounded cache of plans, by their outlines. No call waits for another thread, so a
 * forked child can go on with it. */
#ifndef TARRY_PLAN_CACHE_H
#define TARRY_PLAN_CACHE_H

#include "ndarray/plan/planner.h"

/* As tarry__plan_make. Tells whether the plan was in the cache. */
bool tarry__plan_find(tarry__plan *plan, const tarry__outline *outline);

#endif
