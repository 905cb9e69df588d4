/* The state of one call of tarry_graph_run, which all the plans and bodies inside it share: the
 * scope, the deadline and the back-pressure. It belongs to one thread. */
#ifndef TARRY_GRAPH_NODE_RUN_STATE_H
#define TARRY_GRAPH_NODE_RUN_STATE_H

#include <tarry/device.h>
#include <tarry/random.h>

#include "engine/base/growable.h"
#include "engine/throttle.h"

typedef struct {
    tarry_scope *scope;
    tarry_device device; /* of the feeds, for which the plans are */
    bool is_taped;       /* some recorder looks on */
    int64_t timeout;
    uint64_t deadline;   /* if the timeout is above 0 */
    uint64_t next_check; /* when to look for an interrupt */
    unsigned steps;      /* since it last looked at the clock */
    tarry__throttle throttle;
    tarry__growable scratch;    /* of void *: a stack of the blocks of the evaluations under way */
    tarry_generator *generator; /* the caller's, or NULL */
    tarry_generator *spare_generator; /* owned, or NULL; see draws.h */
} tarry__graph_run;

/* The timeout for a wait that begins now. */
int64_t tarry__graph_run_timeout(const tarry__graph_run *run);

/* Comes before each step and each round. It applies back-pressure where pushes do not, and fails if
 * the run has to stop. */
tarry_error *tarry__graph_run_proceed(tarry__graph_run *run);

/* Comes before each round. It keeps a loop a thousand tasks or so ahead of the workers, so that the
 * queue does not grow with the number of rounds. */
tarry_error *tarry__graph_run_throttle(tarry__graph_run *run);

/* Takes the scope's error, if it has one, in place of `error`. */
tarry_error *tarry__graph_run_take_error(tarry__graph_run *run, tarry_error *error);

#endif
