/* Holds whose threads are away in the host's interrupt check.
 *
 * The check may run any code, such as a signal handler that saves the array. That would queue
 * behind the hold, which ends only after the check. So a thread's holds are revoked when it pushes
 * or waits from inside the check, and its call starts over afterwards. A check that leaves the
 * engine alone costs no hold its place, unless it stays for long while another thread waits: the
 * handler may be waiting for that thread. */
#ifndef TARRY_ENGINE_ABSENCE_H
#define TARRY_ENGINE_ABSENCE_H

#include "engine/engine.h"

/* The hold that a waiting thread has in a queue. While the thread is away, both fields change under
 * the inspection mutex. */
typedef struct {
    tarry_task *hold; /* or NULL */
    bool is_revoked;  /* the hold is gone, which also ends the wait */
} tarry__revocable;

/* Runs the interrupt check for a thread that has a hold. */
tarry_error *tarry__absence_check(tarry_engine *engine, tarry__revocable *place);

void tarry__absences_review(tarry_engine *engine);

/* Comes with each direct push and each sleep of a wait. No lock is held. */
static inline void tarry__absences_revoke(tarry_engine *engine) {
    if (atomic_load_explicit(&engine->absent, memory_order_relaxed) > 0)
        tarry__absences_review(engine);
}

#endif
