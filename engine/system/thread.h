/* What makes a thread fit for our work. A new thread inherits its creator's signal mask, CPUs and
 * floating-point environment, and one from libuv's pool has whatever the host gave it. */
#ifndef TARRY_ENGINE_SYSTEM_THREAD_H
#define TARRY_ENGINE_SYSTEM_THREAD_H

#include <fenv.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    sigset_t signals;
    fenv_t floats;
    cpu_set_t cpus;
    bool has_moved; /* off those CPUs */
} tarry__thread_state;

/* Has the calling thread block the host's signals, use the default floating-point environment, and
 * run on `cpus` unless that is NULL. */
void tarry__thread_adopt(tarry__thread_state *former, const cpu_set_t *cpus);
void tarry__thread_restore(const tarry__thread_state *former);

/* Whether that many bytes of the calling thread's stack are free. Never so on a coroutine's stack,
 * whose size only the host knows. */
bool tarry__thread_has_stack(size_t bytes);

/* The CPU that the calling thread is on, or -1. */
int tarry__thread_cpu(void);

/* Moves the calling thread to any of its CPUs but those, and tells whether it could. The CPUs
 * that it may use stay the same. */
bool tarry__thread_move_off(const cpu_set_t *taken);

/* The number by which the system and its tools know the calling thread. */
uint32_t tarry__thread_number(void);

#endif
