/* The body of every measured task. It counts itself, so that a lost or racing task is noticed. */
#ifndef BENCH_SCHEDULER_WORK_H
#define BENCH_SCHEDULER_WORK_H

#include <stddef.h>

/* A task's variables, by number. They are distinct. */
typedef struct {
    int write; /* or -1 */
    int reads[2];
    int read_count;
} bench_task;

/* The rounds of extra work in each task. */
extern long bench_spins;

void bench_spin(long count);

void bench_work(const bench_task *task);

void bench_open_counters(int variables);

/* Fails unless just these tasks have run since the last check. */
void bench_check_counters(const bench_task *tasks, size_t count, int variables);

void bench_close_counters(void);

#endif
