/* The stage of a plan that looks for quicker ways to do its steps. */
#ifndef TARRY_GRAPH_REWRITES_REWRITE_H
#define TARRY_GRAPH_REWRITES_REWRITE_H

#include "graph/plan/plan.h"

/* Puts shortcuts in front of the steps that they can replace; see rewriter.h. */
tarry_error *tarry__graph_plan_rewrite(tarry__graph_plan *plan, tarry__graph_run *run);

#endif
