/* The lobby: pipelines that have left the window, but stay pinned for a while.
 *
 * A scope keeps its temporaries until it is reset, and a pipeline stores what is kept when it
 * starts. So one that would store much waits here, while a scope goes on gathering results. All
 * later ones wait behind it. The window's lock guards all of this. */
#ifndef TARRY_PLAN_LOBBY_H
#define TARRY_PLAN_LOBBY_H

#include "ndarray/plan/blueprint.h"
#include "ndarray/plan/explanation.h"

#define TARRY__LOBBY_OPS 1024

/* A pipeline as it leaves the window. */
typedef struct {
    size_t count;
    tarry__pipeline_plan plan;
    tarry__pipeline_end end;
} tarry__departure;

typedef struct {
    size_t op_count, count;
    uint64_t bytes;      /* of their new results */
    uint64_t weighed_at; /* `bytes` when the dropped ones were last added up */
    tarry_task *tasks[TARRY__LOBBY_OPS];
    tarry__variable *results[TARRY__LOBBY_OPS];
    tarry__departure departures[TARRY__LOBBY_OPS];
} tarry__lobby;

/* Unpins the tasks, oldest first, and adds those that are ready. `explanation` may be NULL. */
void tarry__depart(tarry_task **tasks, const tarry__departure *departure,
                   tarry__explanation *explanation, tarry__list *ready);

/* Gives false if there is no room, or no reason to wait. `results` has each task's new result, or
 * NULL for one that needs no new memory. `max_bytes` is the pending limit. */
bool tarry__lobby_admit(tarry__lobby *self, tarry_task *const *tasks,
                        tarry__variable *const *results, const tarry__departure *departure,
                        uint64_t bytes, uint64_t max_bytes);

/* Has all of them depart. */
void tarry__lobby_empty(tarry__lobby *self, tarry__explanation *explanation, tarry__list *ready);

#endif
