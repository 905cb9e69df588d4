/* The counters of the variables, and a task's work on them. */
#include "bench/scheduler/work.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "bench/bench.h"

static struct counter {
    alignas(64) long writes;
    atomic_long reads;
} * counters;

long bench_spins;

void bench_spin(long count) {
    uint64_t state = 1;
    for (long i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(state));
    }
}

void bench_work(const bench_task *task) {
    bench_spin(bench_spins);
    if (task->write >= 0)
        counters[task->write].writes++;
    else
        atomic_fetch_add_explicit(&counters[task->reads[0]].reads, 1, memory_order_relaxed);
}

void bench_open_counters(int variables) {
    size_t size = (size_t)variables * sizeof *counters;
    counters = aligned_alloc(alignof(struct counter), size);
    if (!counters)
        bench_fail("out of memory");
    memset(counters, 0, size);
}

void bench_check_counters(const bench_task *tasks, size_t count, int variables) {
    for (const bench_task *task = tasks; task < tasks + count; task++) {
        if (task->write >= 0)
            counters[task->write].writes--;
        else
            counters[task->reads[0]].reads--;
    }
    for (int i = 0; i < variables; i++) {
        if (counters[i].writes != 0 || counters[i].reads != 0)
            bench_fail("a counter is wrong");
    }
}

void bench_close_counters(void) {
    free(counters);
}
