/* What a task runtime has to offer to be measured. Each runtime links with patterns.c. */
#ifndef BENCH_SCHEDULER_RUNTIME_H
#define BENCH_SCHEDULER_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>

#include "bench/scheduler/work.h"

typedef struct {
    const bench_task *tasks;
    size_t count;
    bool wait_for_each;
    size_t depth; /* unless 0, no task starts until this many are queued; Tarry only */
} bench_plan;

void runtime_open(int workers, int variables);

/* Pushes the tasks and waits for them all. Tarry's may be called by two threads at once. */
void runtime_run(const bench_plan *plan);

void runtime_close(void);

#endif
