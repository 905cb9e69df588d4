/* Flags and events on Linux's futex, which unlike a condition variable needs no set-up, and may be
 * woken after its memory is gone. */
#include "engine/system/futex.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "engine/base/lock.h"

#define SECOND (1000 * TARRY__MILLISECOND)
#define SPIN_TIME (50 * TARRY__MICROSECOND)

enum {
    LOWERED,
    RAISED,
    ASLEEP
};
enum {
    POLLS_PER_YIELD = 16,
    PAUSES_PER_POLL = 4
};

uint64_t tarry__now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

/* Sleeps while `*word` is `value`, until the deadline at most. It may return early. */
static void sleep_on(atomic_uint *word, unsigned value, uint64_t deadline) {
    struct timespec until = {(time_t)(deadline / SECOND), (long)(deadline % SECOND)};
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value,
            deadline == TARRY__NEVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY);
}

static void wake_all(atomic_uint *word) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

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

bool tarry__flag_is_raised(const tarry__flag *flag) {
    return atomic_load_explicit(&flag->state, memory_order_acquire) == RAISED;
}

void tarry__flag_raise(tarry__flag *flag) {
    if (atomic_exchange_explicit(&flag->state, RAISED, memory_order_release) == ASLEEP)
        wake_all(&flag->state);
}

bool tarry__flag_sleep(tarry__flag *flag, uint64_t deadline) {
    if (tarry__flag_is_raised(flag))
        return true;
    unsigned state = LOWERED;
    atomic_compare_exchange_strong(&flag->state, &state, ASLEEP);
    while (!tarry__flag_is_raised(flag)) {
        if (deadline != TARRY__NEVER && tarry__now() >= deadline)
            return false;
        sleep_on(&flag->state, ASLEEP, deadline);
    }
    return true;
}

bool tarry__flag_wait(tarry__flag *flag, uint64_t deadline) {
    for (tarry__spinner spinner = {0}; !tarry__flag_is_raised(flag) && tarry__spin(&spinner);)
        continue;
    return tarry__flag_sleep(flag, deadline);
}

/* An event's low bit says that it is armed, and the other bits count notifications. */
unsigned tarry__event_arm(tarry__event *event) {
    return atomic_fetch_or(&event->state, 1) | 1;
}

void tarry__event_sleep(tarry__event *event, unsigned armed, uint64_t deadline) {
    sleep_on(&event->state, armed, deadline);
}

void tarry__event_notify(tarry__event *event) {
    unsigned state = atomic_load(&event->state);
    if ((state & 1) && atomic_compare_exchange_strong(&event->state, &state, state + 1))
        wake_all(&event->state);
}
