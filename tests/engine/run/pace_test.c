/* A worker that leaves tiny tasks to another must still come back for those that it alone can take.
 * A failure here is a hang. */
#include "tests/support/engine.h"

static tarry_engine *engine;
static atomic_bool is_done;
static atomic_int rounds;

static tarry_error *finish(tarry_task *task, void *data) {
    (void)task, (void)data;
    atomic_store(&is_done, true);
    return NULL;
}

static tarry_error *push_itself_until_done(tarry_task *task, void *data) {
    (void)task;
    atomic_fetch_add(&rounds, 1);
    if (!atomic_load(&is_done))
        PUSH(engine, .fn = push_itself_until_done, .data = data, .priority = 1);
    return NULL;
}

TEST(a_task_of_lower_priority_runs_beside_an_endless_stream_of_tiny_ones) {
    engine = ENGINE(.workers = 2);
    PUSH(engine, .fn = push_itself_until_done, .priority = 1);
    while (atomic_load(&rounds) < 10000)
        PUSH(engine, .flags = TARRY_PUSH_BRIEF);
    PUSH(engine, .fn = finish);
    test_engine_finish(engine);
    ASSERT(atomic_load(&is_done));
}

TEST(a_task_runs_beside_an_endless_stream_of_brief_ones) {
    engine = ENGINE(.workers = 1);
    atomic_int runs = 0;
    for (int pushed = 1; pushed <= 100; pushed++) {
        PUSH(engine, .fn = test_count, .data = &runs);
        while (atomic_load(&runs) < pushed)
            PUSH(engine, .flags = TARRY_PUSH_BRIEF);
    }
    test_engine_finish(engine);
    ASSERT_EQ(runs, 100);
}
