/* Flags and events: the two ways in which a thread sleeps until another wakes it. Neither makes a
 * system call on the waking side unless somebody is really asleep. */
#ifndef TARRY_ENGINE_SYSTEM_FUTEX_H
#define TARRY_ENGINE_SYSTEM_FUTEX_H

#include <stdatomic.h>
#include <stdbool.h>

#include "engine/system/clock.h"

/* A flag is raised once, for one waiter. Zero is lowered. The waiter may free it once it is raised.
 */
typedef struct {
    atomic_uint state;
} tarry__flag;

void tarry__flag_raise(tarry__flag *flag);
bool tarry__flag_is_raised(const tarry__flag *flag);

/* Spins, then sleeps, and tells whether the flag was raised by the deadline. */
bool tarry__flag_wait(tarry__flag *flag, uint64_t deadline);

/* The same, with no spinning. */
bool tarry__flag_sleep(tarry__flag *flag, uint64_t deadline);

/* An event says that some condition may have changed. A waiter arms it, tests the condition, and
 * then sleeps; the other side changes the condition, and then notifies. With sequentially
 * consistent accesses or a lock around the condition, one of the two sees the other. */
typedef struct {
    atomic_uint state;
} tarry__event;

unsigned tarry__event_arm(tarry__event *event);
void tarry__event_sleep(tarry__event *event, unsigned armed, uint64_t deadline);
void tarry__event_notify(tarry__event *event);

static inline bool tarry__event_is_armed(const tarry__event *event) {
    return atomic_load(&event->state) & 1;
}

#endif
