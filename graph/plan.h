/* Plans: the steps that compute some values from others, in an order that works.
 *
 * A run keeps its arrays in numbered slots, of which the feeds have the first. A plan is made in
 * stages: order.c finds the steps, fold.c runs those that need only weights, rewrite.c adds
 * shortcuts, and tarry__plan_finish finds each slot's last use. From then on it never changes, and
 * any number of runs share it. */
#ifndef TARRY_GRAPH_PLAN_H
#define TARRY_GRAPH_PLAN_H

#include "graph/graph.h"

#define TARRY__NO_SLOT UINT32_MAX

typedef struct {
    uint32_t
        slot;     /* TARRY__NO_SLOT for an input that is left out, or an output that nobody needs */
    bool is_last; /* no later operand names the slot, and it is not requested */
} tarry__slot_use;

typedef struct {
    const tarry__graph_node *node;
    size_t first; /* of its operands in the plan's list: the node's inputs, then its outputs */

    /* Not 0 for a shortcut, which does the work of that many following steps and has the first
     * output of the last of them. If its `fn` sets no output, they run instead. */
    uint32_t replaces;

    /* Its inputs come from shapes and constants alone, so it need not wait for a worker. */
    bool is_eager;
} tarry__plan_step;

/* A slot that starts with an array: a weight, or what was computed from weights. */
typedef struct {
    uint32_t slot;
    tarry_array *array; /* retained */
    bool is_folded;     /* the plan made it, so nobody writes to it */
    bool is_stamped;
} tarry__constant;

/* How many writes a weight had seen when the plan came to rely on it. The graph keeps it alive. */
typedef struct {
    const tarry_array *weight;
    uint64_t version;
} tarry__stamp;

/* What a plan is for. */
typedef struct {
    tarry__value *const *feeds;
    size_t feed_count;
    tarry__value *const *outputs;
    size_t output_count;
    bool is_fast_math;
    bool is_taped; /* a tape has to see each op, so none is folded or rewritten */
} tarry__plan_key;

typedef struct tarry__plan {
    atomic_size_t references;
    tarry__plan_key key; /* its lists are owned */
    uint32_t slot_count;
    uint32_t *output_slots;    /* for each of the key's outputs */
    tarry__growable steps;     /* of tarry__plan_step */
    tarry__growable operands;  /* of tarry__slot_use */
    tarry__growable constants; /* of tarry__constant */
    tarry__growable stamps;    /* of tarry__stamp */
    tarry__growable nodes;     /* of tarry__graph_node *, owned: those that rewrites made */
    size_t widest;             /* the most operands of any step */
    uint64_t cancellations;    /* the engine's count of them, before the plan queued anything */
} tarry__plan;

/* A plan with one reference, and no steps yet. NULL when out of memory. */
tarry__plan *tarry__plan_create(const tarry__plan_key *key);

/* Under the graph's mutex: the steps that the outputs need, and the weights among their inputs. If
 * `captures` is not NULL, it receives the needed values that are not defined, instead of the first
 * being an error. Such a plan is good only for releasing, as is that of a call that fails. */
tarry_error *tarry__plan_order(const tarry_graph *graph, const tarry__plan_key *key,
                               tarry__growable *captures, tarry__plan **out);

/* For each slot, how many inputs name it, and one more if it is requested. NULL when out of memory;
 * the caller frees it. */
uint32_t *tarry__plan_count_uses(const tarry__plan *plan);

/* Takes a reference to the array, and makes it what the slot starts with. */
tarry_error *tarry__plan_add_constant(tarry__plan *plan, uint32_t slot, tarry_array *array,
                                      bool is_folded);

/* Runs the steps that need only constants, and makes constants of their results. */
tarry_error *tarry__plan_precompute(tarry__plan *plan, struct tarry__run *run);

/* Puts shortcuts in front of the steps that they can replace; see rewriter.h. */
tarry_error *tarry__plan_rewrite(tarry__plan *plan, struct tarry__run *run);

/* Tells whether something may be computed from the constant ahead of time. If so, the plan is stale
 * once the constant is written to. */
tarry_error *tarry__plan_rely_on(tarry__plan *plan, tarry__constant *constant, bool *may);

/* Whether what was computed ahead of time no longer holds, has failed or may be cancelled. */
bool tarry__plan_is_stale(const tarry__plan *plan);

bool tarry__plan_has_recorded_weight(const tarry__plan *plan);

/* Marks last uses and eager steps, and gives up the constants that nothing uses. */
tarry_error *tarry__plan_finish(tarry__plan *plan);

/* Gives a reference to the graph's plan for the key, which it makes if need be. */
tarry_error *tarry__plan_get(tarry_graph *graph, const tarry__plan_key *key, struct tarry__run *run,
                             tarry__plan **out);
void tarry__plan_release(tarry__plan *plan);

static inline tarry__plan_step *tarry__plan_steps(const tarry__plan *plan) {
    return plan->steps.items;
}

static inline tarry__constant *tarry__plan_constants(const tarry__plan *plan) {
    return plan->constants.items;
}

static inline tarry__slot_use *tarry__step_operands(const tarry__plan *plan,
                                                    const tarry__plan_step *step) {
    return (tarry__slot_use *)plan->operands.items + step->first;
}

#endif
