/* The planner's window: the latest ops, sorted into groups as they arrive.
 *
 * An op merges with the groups that it follows, if their rows allow (group.h) and no other op has
 * to come between. A group goes once its oldest op has a window's worth of others after it, or when
 * the engine says so (engine/flush.h). Its pipeline is planned then. The work for each op is
 * bounded, and depends on nothing but the calls. */
#ifndef TARRY_PLAN_WINDOW_H
#define TARRY_PLAN_WINDOW_H

#include "engine/enqueue.h"
#include "ndarray/core/call.h"
#include "ndarray/plan/explanation.h"

typedef struct {
    tarry__task_spec spec;
    const tarry__dep *deps; /* merged */
    size_t dep_count;
    const tarry__push_condition *condition; /* or NULL */
    tarry__call *call;                      /* kept; NULL for a clone */
    bool has_rows;                          /* the call has its row rule */
    bool is_tiny;     /* it would have run in the call, had its inputs been ready */
    bool is_gathered; /* see lobby.h */
} tarry__op_push;

/* Pushes a task that ends by itself, and has waited for room. Tells whether it has been pushed. If
 * not, the condition has failed or `*error` is set. */
bool tarry__window_push(tarry_engine *engine, tarry__op_push *push, tarry_error **error);

/* Lets all ops go. Then, if the window has an explanation and `*explanation` is NULL or the other
 * way round, swaps the two and gives true. */
bool tarry__window_swap_explanation(tarry_engine *engine, tarry__explanation **explanation,
                                    tarry_error **error);

#endif
