/* Pauses, yields, and ends a spell of spinning. */
#include "engine/system/spin.h"

#include <sched.h>

#include "engine/base/lock.h"
#include "engine/system/clock.h"

#define SPIN_TIME (50 * TARRY__MICROSECOND)

enum {
    POLLS_PER_YIELD = 16,
    PAUSES_PER_POLL = 4
};

bool tarry__spin(tarry__spinner *spinner) {
    for (int pause = 0; pause < PAUSES_PER_POLL; pause++)
        tarry__pause();
    if (++spinner->polls % POLLS_PER_YIELD != 0)
        return true;
    uint64_t now = tarry__now();
    if (!spinner->end)
        spinner->end = now + SPIN_TIME;
    if (now >= spinner->end)
        return false;
    /* The thread that we wait for may need this very core. */
    sched_yield();
    return true;
}
