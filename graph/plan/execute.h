/* Executing a plan: evaluating its steps in order, and releasing each array at its last use. */
#ifndef TARRY_GRAPH_PLAN_EXECUTE_H
#define TARRY_GRAPH_PLAN_EXECUTE_H

#include "graph/plan/plan.h"

/* Takes references to the plan's feeds and sets them to NULL. Gives references to its outputs. */
tarry_error *tarry__graph_plan_execute(tarry__graph_run *run, const tarry__graph_plan *plan,
                                       tarry_array **feeds, tarry_array **outputs);

#endif
