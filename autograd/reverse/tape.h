/* The inside of a tape: its entries, the nodes of the chunks that it follows, and who has it.
 *
 * The mutex guards all of it. It is not held while a recorded op runs. Whoever holds it may take
 * that of an older tape. A backward pass has the tape to itself without holding the mutex, since
 * newer tapes may follow its seeds. */
#ifndef TARRY_AUTOGRAD_REVERSE_TAPE_H
#define TARRY_AUTOGRAD_REVERSE_TAPE_H

#include <threads.h>

#include "autograd/core/entry.h"
#include "engine/system/mutex.h"
#include "ndarray/ops/scope.h"

struct tarry_tape {
    tarry__recorder recorder; /* first, so that a recorder is its tape */
    tarry__mutex mutex;
    tarry__condition pass_has_ended;
    tarry__list nodes, entries, regions; /* owned, and the oldest first */
    uint64_t first_watch;                /* by the recorders' clock, or UINT64_MAX */
    bool was_started;                    /* by tarry_tape_start */
    bool is_spent; /* a backward pass has released the record, or recording has failed halfway */
    bool has_results, is_in_pass;
    bool has_priority; /* of the last scope that had one when its op was recorded */
    int32_t priority;
    _Atomic(thrd_t) holder; /* the thread that has the tape, or 0 */
};

/* For whoever has the tape: gives the priority of what it recorded to a scope for its own work. */
static inline void tarry__tape_pass_priority(const tarry_tape *tape, tarry_scope *scope) {
    if (tape->has_priority)
        tarry_scope_set_priority(scope, tape->priority);
}

/* These make and free all of a tape but its recorder and its own memory. */
void tarry__tape_init(tarry_tape *tape, bool is_started);
void tarry__tape_destroy(tarry_tape *tape);

/* Waits for any backward pass, and takes the mutex. */
void tarry__tape_lock(tarry_tape *tape);
void tarry__tape_unlock(tarry_tape *tape);

/* The same for recording, whose pushes do not wait for room. It fails if the tape has been stopped.
 */
bool tarry__tape_enter(tarry_tape *tape);
void tarry__tape_leave(tarry_tape *tape);

/* The same for a backward pass, which stops the tape. */
void tarry__tape_begin_pass(tarry_tape *tape);
void tarry__tape_end_pass(tarry_tape *tape);

/* Whether the caller already has the tape, being a rule or an interrupt check. */
static inline bool tarry__tape_is_reentered(const tarry_tape *tape) {
    return thrd_equal(atomic_load_explicit(&tape->holder, memory_order_relaxed), thrd_current());
}

/* Fails unless the tape is there, its engine is open, and the caller is not one of its rules. */
tarry_error *tarry__tape_check(const tarry_tape *tape, const char *function);

/* The same, and the array has to be there and of a dtype that has gradients. */
tarry_error *tarry__tape_check_array(const tarry_tape *tape, const tarry_array *array,
                                     const char *function);

/* The functions below need the mutex, or are for a pass. */

/* The node of an array's chunk, or NULL. */
tarry_error *tarry__tape_find(tarry_tape *tape, const tarry_array *array, tarry__tape_node **out);

/* The same for a use of the array's value, which fails after a write that the tape has not seen. */
tarry_error *tarry__tape_use(tarry_tape *tape, const tarry_array *array, tarry__tape_node **out);

/* The following of an array's chunk, which it makes if there is none. NULL when out of memory. */
tarry__following *tarry__tape_follow(tarry_tape *tape, const tarry_array *array);

#endif
