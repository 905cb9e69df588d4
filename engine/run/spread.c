/* Finding out whether a worker shares its CPU, and with whom. */
#include "engine/run/spread.h"

#include "engine/system/clock.h"
#include "engine/system/thread.h"

/* A move takes some tens of microseconds, and may be of no use. */
#define PERIOD_OF_MOVES (2 * TARRY__MILLISECOND)
/* For each worker, since a look reads a line of each. */
#define PERIOD_OF_LOOKS (25 * TARRY__MICROSECOND)

static void add(cpu_set_t *set, const atomic_int *note) {
    const int cpu = atomic_load_explicit(note, memory_order_relaxed);
    if (cpu >= 0 && cpu < CPU_SETSIZE)
        CPU_SET(cpu, set);
}

void tarry__spread(tarry__workers *workers, tarry__worker *worker) {
    const int cpu = tarry__note_cpu(&worker->cpu);
    const uint64_t now = tarry__now();
    if (now < worker->next_look || cpu < 0 || cpu >= CPU_SETSIZE)
        return;
    worker->next_look = now + workers->count * PERIOD_OF_LOOKS;

    cpu_set_t of_workers, of_all;
    CPU_ZERO(&of_workers);
    for (uint32_t i = 0; i < workers->count; i++) {
        if (i != worker->number)
            add(&of_workers, &workers->all[i].cpu);
    }
    of_all = of_workers;
    add(&of_all, &workers->host_cpu);
    if (!CPU_ISSET(cpu, &of_all))
        return;

    /* The host's CPU is the next best, as that thread will soon sleep in its wait. */
    if (tarry__thread_move_off(&of_all) ||
        (CPU_ISSET(cpu, &of_workers) && tarry__thread_move_off(&of_workers)))
        tarry__note_cpu(&worker->cpu);
    worker->next_look += PERIOD_OF_MOVES;
}
