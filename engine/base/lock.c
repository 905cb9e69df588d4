/* Waiting for a lock that is held. */
#include "engine/base/lock.h"

#include <threads.h>

enum {
    SPIN_ROUNDS = 7,
    YIELD_ROUNDS = 64,
    NAP_NANOSECONDS = 50000,
};

/* A holder that takes long has lost its core, so the waiter gives up its own. Yielding alone would
 * never let a holder of lower priority run, hence the naps. */
static void back_off(unsigned round) {
    if (round < SPIN_ROUNDS) {
        for (unsigned i = 0; i < 1U << round; i++)
            tarry__pause();
    } else if (round < YIELD_ROUNDS) {
        thrd_yield();
    } else {
        thrd_sleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    }
}

void tarry__lock_contend(tarry__lock *lock) {
    unsigned round = 0;
    do {
        back_off(round++);
    } while (atomic_load_explicit(&lock->held, memory_order_relaxed) || !tarry__lock_try(lock));
}
