/* The first stage of a plan: which nodes are needed, and in what order. */
#ifndef TARRY_GRAPH_PLAN_ORDER_H
#define TARRY_GRAPH_PLAN_ORDER_H

#include "graph/plan/plan.h"

/* Under the mutex of a graph that has `value_count` values: the steps that the outputs need, and
 * the weights among their inputs. If `captures` is not NULL, it receives the needed values that are
 * not defined, instead of the first being an error. Such a plan is good only for releasing, as is
 * that of a call that fails. */
tarry_error *tarry__graph_plan_order(const tarry__graph_plan_key *key, size_t value_count,
                                     tarry__growable *captures, tarry__graph_plan **out);

#endif
