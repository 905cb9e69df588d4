/* Among ready tasks, higher priority goes first, then older. */
#include "tests/support/engine.h"

enum {
    TASKS = 500
};

typedef struct entry {
    int32_t priority;
    const struct entry **previous; /* the entry that ran last */
} entry;

static tarry_error *check_turn(tarry_task *task, void *data) {
    (void)task;
    const entry *self = data;
    const entry *before = *self->previous;
    if (before)
        ASSERT(before->priority == self->priority ? before < self
                                                  : before->priority > self->priority);
    *self->previous = self;
    return NULL;
}

/* The tasks are ready from their push, or else all become so when the gate ends. */
TEST_LOOP(ready_tasks_run_by_priority_and_then_by_age, 2) {
    static const int32_t priorities[] = {0, INT32_MAX, -1, 0, INT32_MIN, 7, 1};
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_var *var = test_var(engine);
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {{var, _i ? TARRY_WRITE : TARRY_READ}});
    test_gate_await(&gate);
    entry entries[TASKS];
    const entry *previous = NULL;
    for (uint32_t i = 0; i < TASKS; i++) {
        entries[i] = (entry){priorities[(i * 2654435761U >> 8) % 7], &previous};
        PUSH(engine, .fn = check_turn, .data = &entries[i], .priority = entries[i].priority,
             .deps = {READS(var)});
    }
    test_gate_open(&gate);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT(previous && previous->priority == INT32_MIN);
    ASSERT_EQ(test_stats(engine).tasks_done, TASKS + 1);
    tarry_var_release(var);
    test_engine_finish(engine);
}

TEST(a_chain_yields_to_a_ready_task_of_higher_priority) {
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_var *var = test_var(engine);
    test_gate gate;
    const entry *previous = NULL;
    entry link = {0, &previous};
    entry urgent = {1, &previous};
    PUSH_GATE(&gate, engine, .deps = {WRITES(var)});
    test_gate_await(&gate);
    PUSH(engine, .fn = check_turn, .data = &link, .deps = {WRITES(var)});
    PUSH(engine, .fn = check_turn, .data = &urgent, .priority = urgent.priority);
    test_gate_open(&gate);
    tarry_var_release(var);
    test_engine_finish(engine);
    ASSERT(previous == &link);
}
