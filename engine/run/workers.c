/* Parking and waking workers. */
#include "engine/run/workers.h"

#include <stdlib.h>

#include "engine/base/error.h"
#include "engine/system/heap.h"
#include "engine/system/thread.h"

enum {
    AWAKE,
    PARKED,
    STOPPED
};
enum {
    WORD_BITS = 64,
    FAN_OUT = 2
};

_Thread_local tarry__worker *tarry__current_worker;

static atomic_uint_fast64_t *word_of(tarry__workers *workers, const tarry__worker *worker) {
    return &workers->idle[worker->number / WORD_BITS];
}

static uint64_t bit_of(const tarry__worker *worker) {
    return UINT64_C(1) << worker->number % WORD_BITS;
}

int tarry__note_cpu(atomic_int *note) {
    const int cpu = tarry__thread_cpu();
    if (atomic_load_explicit(note, memory_order_relaxed) != cpu)
        atomic_store_explicit(note, cpu, memory_order_relaxed);
    return cpu;
}

tarry_error *tarry__workers_init(tarry__workers *workers, uint32_t count, void (*run)(void *worker),
                                 void *owner, atomic_size_t *references) {
    tarry__worker *all = tarry__malloc_aligned(alignof(tarry__worker), count * sizeof *all);
    if (!all)
        return tarry__no_memory();
    *workers = (tarry__workers){.count = count, .all = all, .host_cpu = -1};
    workers->references = references;
    for (uint32_t i = 0; i < count; i++) {
        all[i] = (tarry__worker){.state = STOPPED,
                                 .cpu = -1,
                                 .number = i,
                                 .owner = owner,
                                 .client = {.run = run, .data = &all[i]}};
        atomic_fetch_or(word_of(workers, &all[i]), bit_of(&all[i]));
    }
    return NULL;
}

void tarry__workers_destroy(tarry__workers *workers) {
    free(workers->all);
}

/* Tells whether the worker was idle, and nobody else was waking it. */
static bool wake(tarry__workers *workers, tarry__worker *worker) {
    if (!(atomic_fetch_and(word_of(workers, worker), ~bit_of(worker)) & bit_of(worker)))
        return false;
    atomic_fetch_add(&workers->searching, 1);
    if (!tarry__current_worker)
        tarry__note_cpu(&workers->host_cpu);
    if (atomic_exchange(&worker->state, AWAKE) == PARKED) {
        tarry__event_notify(&worker->alarm);
    } else {
        atomic_fetch_add_explicit(workers->references, 1, memory_order_relaxed);
        tarry__pool_request(workers->pool, &worker->client);
    }
    return true;
}

/* The lowest numbers go first, so that light work keeps to the same few threads. */
static bool wake_any(tarry__workers *workers) {
    for (uint32_t first = 0; first < workers->count; first += WORD_BITS) {
        for (uint64_t idle; (idle = atomic_load(&workers->idle[first / WORD_BITS]));) {
            if (wake(workers, &workers->all[first + (uint32_t)__builtin_ctzll(idle)]))
                return true;
        }
    }
    return false;
}

void tarry__workers_recruit(tarry__workers *workers, uint32_t wanted) {
    for (int woken = 0; woken < FAN_OUT && atomic_load(&workers->searching) < wanted; woken++) {
        if (!wake_any(workers))
            return;
    }
}

void tarry__workers_stop(tarry__workers *workers) {
    atomic_store(&workers->stopping, true);
    for (uint32_t i = 0; i < workers->count; i++)
        tarry__event_notify(&workers->all[i].alarm);
}

void tarry__worker_park(tarry__workers *workers, tarry__worker *worker) {
    atomic_store_explicit(&worker->cpu, -1, memory_order_relaxed);
    atomic_store(&worker->state, PARKED);
    atomic_fetch_or(word_of(workers, worker), bit_of(worker));
    atomic_fetch_sub(&workers->searching, 1);
}

/* Tells whether the worker is still parked, and if so sleeps until that may have changed. */
static bool doze(tarry__worker *worker, unsigned armed, uint64_t deadline) {
    bool is_parked = atomic_load(&worker->state) == PARKED;
    if (is_parked)
        tarry__event_sleep(&worker->alarm, armed, deadline);
    return is_parked;
}

void tarry__worker_sleep(const tarry__workers *workers, tarry__worker *worker, uint64_t deadline) {
    while (atomic_load(&worker->state) == PARKED && tarry__now() < deadline) {
        unsigned armed = tarry__event_arm(&worker->alarm);
        if (atomic_load(&workers->stopping) || !doze(worker, armed, deadline))
            return;
    }
}

void tarry__worker_resume(tarry__workers *workers, tarry__worker *worker) {
    if (wake(workers, worker))
        return;
    while (atomic_load(&worker->state) == PARKED)
        doze(worker, tarry__event_arm(&worker->alarm), TARRY__NEVER);
}

bool tarry__worker_stop(tarry__worker *worker) {
    return atomic_compare_exchange_strong(&worker->state, &(unsigned){PARKED}, STOPPED);
}
