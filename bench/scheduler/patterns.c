/* Measures a task runtime on patterns of dependencies, in nanoseconds per task. The time includes
 * pushing, running and the last wait, and the tasks' counters are checked.
 *
 * usage: PROGRAM [workers=N] [pushers=N] [tasks=N] [variables=N] [depth=N] [rounds=N] [PATTERN...]
 * A setting holds for the patterns after it. With no pattern, all are run. */
#include <pthread.h>
#include <stdint.h>
#include <string.h>

#include "bench/bench.h"
#include "bench/scheduler/runtime.h"

enum {
    MAX_ROUNDS = 99,
    MAX_PUSHERS = 64,
    MAX_DEPTH = 100000, /* back-pressure would stop the pusher of a much deeper queue */
    FAN_READS = 8
};

typedef struct {
    long workers, pushers, tasks, variables, depth, rounds;
} settings;

typedef struct {
    const char *name;
    int variables; /* unless set */
    bench_task (*make)(size_t index, int variables);
} pattern;

static bench_task write_in_turn(size_t index, int variables) {
    return (bench_task){.write = (int)(index % (size_t)variables)};
}

static bench_task fan(size_t index, int variables) {
    (void)variables;
    return index % (FAN_READS + 1) == 0 ? (bench_task){.write = 0}
                                        : (bench_task){.write = -1, .read_count = 1};
}

static int draw(int bound) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int)((state >> 33) % (uint64_t)bound);
}

static bench_task at_random(size_t index, int variables) {
    (void)index;
    bench_task task = {.read_count = 2};
    while (task.write == task.reads[0] || task.write == task.reads[1] ||
           task.reads[0] == task.reads[1]) {
        task.write = draw(variables);
        task.reads[0] = draw(variables);
        task.reads[1] = draw(variables);
    }
    return task;
}

static const pattern patterns[] = {
    {"chain", 1, write_in_turn},
    {"independent", 1024, write_in_turn},
    {"fan", 1, fan},
    {"random", 64, at_random},
    {"round-trip", 1, write_in_turn},
    {"grain", 1024, write_in_turn},
};

static void *push(void *plan) {
    runtime_run(plan);
    return NULL;
}

/* Each pusher takes an equal share of the plan. */
static double time_once(const bench_plan *plan, size_t pushers) {
    pthread_t threads[MAX_PUSHERS];
    bench_plan shares[MAX_PUSHERS];
    double start = bench_nanoseconds();
    for (size_t i = pushers; i-- > 0;) {
        size_t first = plan->count * i / pushers;
        shares[i] = *plan;
        shares[i].tasks += first;
        shares[i].count = plan->count * (i + 1) / pushers - first;
        if (i == 0)
            push(shares);
        else if (pthread_create(&threads[i], NULL, push, &shares[i]) != 0)
            bench_fail("cannot start a pusher");
    }
    for (size_t i = 1; i < pushers; i++)
        pthread_join(threads[i], NULL);
    return (bench_nanoseconds() - start) / (double)plan->count;
}

/* The median, after one round to warm up. */
static double time_plan(const bench_plan *plan, const settings *given, int variables) {
    double times[MAX_ROUNDS + 1];
    for (long round = 0; round <= given->rounds; round++) {
        times[round] = time_once(plan, (size_t)given->pushers);
        bench_check_counters(plan->tasks, plan->count, variables);
    }
    return bench_median(times + 1, (size_t)given->rounds);
}

/* The duration of the smallest task that keeps the workers 75% efficient. Sizes grow by a quarter,
 * and the search gives up with the first that exceeds 1.25 ms. */
static double find_grain(bench_plan plan, const settings *given, int variables) {
    const double round_time = 4e7;
    const size_t most_tasks = plan.count;
    for (bench_spins = 64;; bench_spins += bench_spins / 4) {
        double alone[5];
        for (int i = 0; i < 5; i++) {
            double start = bench_nanoseconds();
            for (int repeat = 0; repeat < 64; repeat++)
                bench_spin(bench_spins);
            alone[i] = (bench_nanoseconds() - start) / 64;
        }
        double duration = bench_median(alone, 5);
        if (duration > round_time / 32)
            return duration;
        plan.count = round_time / duration < (double)most_tasks ? (size_t)(round_time / duration)
                                                                : most_tasks;
        if (duration >= 0.75 * (double)given->workers * time_plan(&plan, given, variables))
            return duration;
    }
}

static void measure(const pattern *chosen, const settings *given) {
    bool round_trip = strcmp(chosen->name, "round-trip") == 0;
    int variables =
        given->variables >= 3 && chosen->variables > 1 ? (int)given->variables : chosen->variables;
    size_t count = (size_t)(round_trip ? given->tasks / 10 + 1 : given->tasks);
    bench_task *tasks = malloc(count * sizeof *tasks);
    if (!tasks)
        bench_fail("out of memory");
    bench_open_counters(variables);
    for (size_t i = 0; i < count; i++)
        tasks[i] = chosen->make(i, variables);

    bench_plan plan = {tasks, count, round_trip, (size_t)given->depth};
    if (plan.depth > 0 && (round_trip || given->pushers > 1))
        bench_fail("a depth needs one pusher that does not wait for each task");
    bench_spins = 0;
    runtime_open((int)given->workers, variables);
    double time = strcmp(chosen->name, "grain") == 0 ? find_grain(plan, given, variables)
                                                     : time_plan(&plan, given, variables);
    runtime_close();
    printf("%-12s %9.1f ns\n", chosen->name, time);
    fflush(stdout);
    bench_close_counters();
    free(tasks);
}

static bool read_setting(const char *argument, const char *name, long *value, long most) {
    if (strncmp(argument, name, strlen(name)) != 0)
        return false;
    *value = strtol(argument + strlen(name), NULL, 10);
    if (*value < 1 || *value > most)
        bench_fail("a setting is out of range");
    return true;
}

int main(int argc, char **argv) {
    const size_t pattern_count = sizeof patterns / sizeof *patterns;
    settings given = {.workers = 2, .pushers = 1, .tasks = 200000, .rounds = 5};
    bool measured = false;
    for (int i = 1; i < argc; i++) {
        if (read_setting(argv[i], "workers=", &given.workers, 1024) ||
            read_setting(argv[i], "pushers=", &given.pushers, MAX_PUSHERS) ||
            read_setting(argv[i], "tasks=", &given.tasks, INT32_MAX) ||
            read_setting(argv[i], "variables=", &given.variables, INT32_MAX) ||
            read_setting(argv[i], "depth=", &given.depth, MAX_DEPTH) ||
            read_setting(argv[i], "rounds=", &given.rounds, MAX_ROUNDS))
            continue;
        size_t found = 0;
        while (found < pattern_count && strcmp(patterns[found].name, argv[i]) != 0)
            found++;
        if (found == pattern_count)
            bench_fail("an argument is neither a setting nor a pattern");
        measure(&patterns[found], &given);
        measured = true;
    }
    for (size_t i = 0; !measured && i < pattern_count; i++)
        measure(&patterns[i], &given);
    return 0;
}
