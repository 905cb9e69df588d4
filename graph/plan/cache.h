/* A cache keeps the plans that were used last, one for each key. It has no lock of its own. */
#ifndef TARRY_GRAPH_PLAN_CACHE_H
#define TARRY_GRAPH_PLAN_CACHE_H

#include "graph/plan/plan.h"

/* All but the limit starts as zero. */
typedef struct {
    tarry__list plans; /* retained, and the last used first */
    size_t count, limit;
} tarry__graph_cache;

/* A reference to the key's plan, or NULL. */
tarry__graph_plan *tarry__graph_cache_find(tarry__graph_cache *cache,
                                           const tarry__graph_plan_key *key);

/* Retains a new plan. Gives the reference to the one that it displaces, or NULL. */
tarry__graph_plan *tarry__graph_cache_add(tarry__graph_cache *cache, tarry__graph_plan *plan);

void tarry__graph_cache_free(tarry__graph_cache *cache);

#endif
