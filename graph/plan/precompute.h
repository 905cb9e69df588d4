/* The stage of a plan that does once what would be the same in every run. */
#ifndef TARRY_GRAPH_PLAN_PRECOMPUTE_H
#define TARRY_GRAPH_PLAN_PRECOMPUTE_H

#include "graph/plan/plan.h"

/* Runs the steps that need only constants, and makes constants of their results. */
tarry_error *tarry__graph_plan_precompute(tarry__graph_plan *plan, tarry__graph_run *run);

#endif
