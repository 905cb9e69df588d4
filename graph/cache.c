/* A graph's plans, the last used first. Making one queues work and so happens outside the mutex.
 * Two threads may therefore make the same plan, and the later one's stays. */
#include <string.h>

#include "graph/run.h"

static bool are_same(tarry__value *const *a, size_t a_count, tarry__value *const *b,
                     size_t b_count) {
    return a_count == b_count &&
           (a_count == 0 || memcmp(a, b, a_count * sizeof(tarry__value *)) == 0);
}

static bool is_for(const tarry__plan *plan, const tarry__plan_key *key) {
    const tarry__plan_key *own = &plan->key;
    return own->is_fast_math == key->is_fast_math && own->is_taped == key->is_taped &&
           are_same(own->feeds, own->feed_count, key->feeds, key->feed_count) &&
           are_same(own->outputs, own->output_count, key->outputs, key->output_count);
}

/* Under the mutex: the index of the key's plan, or else the count. */
static size_t find(const tarry_graph *graph, const tarry__plan_key *key) {
    tarry__plan *const *plans = graph->plans.items;
    size_t index = 0;
    while (index < graph->plans.count && !is_for(plans[index], key))
        index++;
    return index;
}

/* Under the mutex: puts the plan first, and gives the one that was at the index. */
static tarry__plan *put_first(tarry_graph *graph, size_t index, tarry__plan *plan) {
    tarry__plan **plans = graph->plans.items, *former = plans[index];
    memmove(plans + 1, plans, index * sizeof(tarry__plan *));
    plans[0] = plan;
    return former;
}

static tarry__plan *retain(tarry__plan *plan) {
    atomic_fetch_add_explicit(&plan->references, 1, memory_order_relaxed);
    return plan;
}

static tarry__plan *recall(tarry_graph *graph, const tarry__plan_key *key) {
    tarry__plan *plan = NULL;
    pthread_mutex_lock(&graph->mutex);
    size_t index = find(graph, key);
    if (index < graph->plans.count)
        plan = retain(put_first(graph, index, ((tarry__plan **)graph->plans.items)[index]));
    pthread_mutex_unlock(&graph->mutex);
    return plan;
}

/* Without memory for a longer list, the plan is simply not kept. */
static void remember(tarry_graph *graph, tarry__plan *plan) {
    tarry__plan *former = NULL;
    pthread_mutex_lock(&graph->mutex);
    size_t index = find(graph, &plan->key);
    if (index == graph->options.max_plans) {
        index--;
    } else if (index == graph->plans.count) {
        tarry__plan **place = tarry__growable_extend(&graph->plans, sizeof(tarry__plan *), 1);
        if (place)
            *place = NULL;
    }
    if (index < graph->plans.count)
        former = put_first(graph, index, retain(plan));
    pthread_mutex_unlock(&graph->mutex);
    tarry__plan_release(former);
}

static tarry_error *make(tarry_graph *graph, const tarry__plan_key *key, struct tarry__run *run,
                         tarry__plan **out) {
    pthread_mutex_lock(&graph->mutex);
    tarry_error *error = tarry__plan_order(graph, key, NULL, out);
    pthread_mutex_unlock(&graph->mutex);
    if (!error && !key->is_taped && !(error = tarry__plan_precompute(*out, run)))
        error = tarry__plan_rewrite(*out, run);
    return error ? error : tarry__plan_finish(*out);
}

static tarry_error *get(tarry_graph *graph, const tarry__plan_key *key, struct tarry__run *run,
                        tarry__plan **out) {
    tarry__plan *plan = recall(graph, key);
    if (!plan || tarry__plan_is_stale(plan)) {
        tarry__plan_release(plan);
        tarry_error *error = make(graph, key, run, &plan);
        if (error) {
            tarry__plan_release(plan);
            return error;
        }
        remember(graph, plan);
    }
    *out = plan;
    return NULL;
}

tarry_error *tarry__plan_get(tarry_graph *graph, const tarry__plan_key *key, struct tarry__run *run,
                             tarry__plan **out) {
    tarry_error *error = get(graph, key, run, out);
    if (error || key->is_taped || !tarry__plan_has_recorded_weight(*out))
        return error;
    tarry__plan_release(*out);
    *out = NULL;
    tarry__plan_key taped = *key;
    taped.is_taped = run->is_taped = true;
    return get(graph, &taped, run, out);
}
