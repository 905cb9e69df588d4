/* What all blocking calls share: the deadline, the host's interrupt check, and the errors. */
#ifndef TARRY_ENGINE_WAIT_H
#define TARRY_ENGINE_WAIT_H

#include "engine/absence.h"

/* How often a long call runs the host's interrupt check. */
#define TARRY__INTERRUPT_PERIOD (20 * TARRY__MILLISECOND)

typedef struct {
    tarry_engine *engine;
    const char *function; /* for messages */
    int64_t timeout;
    uint64_t deadline;   /* 0 until it first blocks */
    uint64_t next_check; /* when to look for an interrupt */
    uint64_t trace_start;
    tarry_error *stop; /* owned: what ended it, if not the deadline */
    tarry__revocable place;
} tarry__wait;

/* Checks the engine, the timeout, and that this thread may block. */
tarry_error *tarry__wait_begin(tarry__wait *wait, tarry_engine *engine, int64_t timeout,
                               const char *function);

/* Shows the wait in the trace. */
void tarry__wait_end(const tarry__wait *wait);

/* Each gives false when the wait has to end first. One of the two functions below then follows. */
bool tarry__wait_for_flag(tarry__wait *wait, tarry__flag *flag);
bool tarry__wait_for_event(tarry__wait *wait, tarry__event *event, unsigned armed);

/* The error of a wait that ended early. A timeout names what holds up `variable`, or with NULL the
 * oldest pending task. */
tarry_error *tarry__wait_failure(tarry__wait *wait, tarry__variable *variable);

/* The error of a wait that timed out on something other than a task. */
tarry_error *tarry__wait_timeout(const tarry__wait *wait, const char *blocker);

/* For a wait that was too late to give up, as somebody is about to raise its flag. Waits for that,
 * and gives NULL, or the interrupt's error, which must not be lost. */
tarry_error *tarry__wait_overtaken(tarry__wait *wait, tarry__flag *flag);

#endif
