/* Flags and events on Linux's futex, which unlike a condition variable needs no set-up, and may be
 * woken after its memory is gone. */
#include "engine/system/futex.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "engine/system/spin.h"

enum {
    LOWERED,
    RAISED,
    ASLEEP
};

/* Sleeps while `*word` is `value`, until the deadline at most. It may return early. */
static void sleep_on(atomic_uint *word, unsigned value, uint64_t deadline) {
    struct timespec until = {(time_t)(deadline / TARRY__SECOND), (long)(deadline % TARRY__SECOND)};
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value,
            deadline == TARRY__NEVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY);
}

static void wake_all(atomic_uint *word) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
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
