/* One call of tarry_graph_run, with all the plans and bodies inside it. It belongs to one thread.
 */
#ifndef TARRY_GRAPH_RUN_H
#define TARRY_GRAPH_RUN_H

#include "engine/pressure.h"
#include "graph/plan.h"

typedef struct tarry__run {
    tarry_scope *scope;
    bool is_fast_math;
    bool is_taped; /* some recorder looks on */
    int64_t timeout;
    uint64_t deadline;   /* if the timeout is above 0 */
    uint64_t next_check; /* when to look for an interrupt */
    unsigned steps;      /* since it last looked at the clock */
    tarry__throttle throttle;
    tarry__growable scratch; /* of void *: a stack of the blocks of the turns under way */
} tarry__run;

/* The timeout for a wait that begins now. */
int64_t tarry__run_timeout(const tarry__run *run);

/* Comes before each step and each round. It applies back-pressure where pushes do not, and fails if
 * the run has to stop. */
tarry_error *tarry__run_proceed(tarry__run *run);

/* Comes before each round. It keeps a loop a thousand tasks or so ahead of the workers, so that the
 * queue does not grow with the number of rounds. */
tarry_error *tarry__run_keep_pace(tarry__run *run);

/* Takes the scope's error, if it has one, in place of `error`. */
tarry_error *tarry__run_take_error(tarry__run *run, tarry_error *error);

/* Gives a node its turn. `arrays` has room for its inputs and then its outputs. It takes references
 * to the inputs, and leaves references to the wanted outputs, or NULL for all if it fails. */
tarry_error *tarry__run_node(tarry__run *run, const tarry__graph_node *node, bool is_eager,
                             tarry_array **arrays, const bool *wanted);

/* Takes references to the plan's feeds and sets them to NULL. Gives references to its outputs. */
tarry_error *tarry__run_plan(tarry__run *run, const tarry__plan *plan, tarry_array **feeds,
                             tarry_array **outputs);

#endif
