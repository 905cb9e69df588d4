/* The memory limit: what fits when run in order runs, and what does not fails cleanly. */
#include <sched.h>
#include <string.h>

#include "tests/faults/fixtures.h"

static void assert_within(tarry_engine *engine, size_t limit) {
    tarry_stats stats = test_stats(engine);
    ASSERT(stats.peak_bytes <= limit);
    ASSERT(stats.live_bytes + stats.cached_bytes <= limit);
}

TEST(the_cache_gives_way_at_the_limit) {
    tarry_engine *engine = ENGINE(.workers = 2, .memory_limit = 4 * MIB);
    for (size_t size = 2; size <= 4; size++) {
        tarry_array *x = full_vector(engine, size * MIB, 1);
        assert_all(x, 1);
        assert_within(engine, 4 * MIB);
        tarry_array_release(x);
        ASSERT_EQ(test_stats(engine).cached_bytes, SCALED(size * MIB, 0));
    }
    test_engine_finish(engine);
}

static bool is_dumped(tarry_engine *engine, const char *part) {
    char *text = NULL;
    ASSERT_OK(tarry_engine_dump(engine, &text));
    bool found = strstr(text, part);
    tarry_text_release(text);
    return found;
}

TEST_LOOP(a_task_short_of_memory_is_put_back_until_running_work_has_finished, 4) {
    bool freed = _i % 2, is_deferred = _i / 2;
    tarry_engine *engine =
        ENGINE(.workers = 2, .memory_limit = 3 * MIB, .flags = TARRY_ENGINE_NONBLOCKING);
    tarry_array *hog = lazy_vector(engine, 2 * MIB);
    test_gate gate;
    test_gate_push(&gate, engine, is_deferred, (test_task){.deps = {WRITES(tarry_array_var(hog))}});
    test_gate_await(&gate);
    if (is_deferred)
        tarry_task_count_as_running(gate.task, true);
    tarry_array *x = full_vector(engine, 2 * MIB, 5);
    while (!is_dumped(engine, "memory"))
        sched_yield();
    ASSERT_ERROR(tarry_array_wait_to_read(x, TEST_BRIEFLY), TARRY_ERR_TIMEOUT, "full");
    if (freed)
        tarry_array_release(hog);
    test_gate_open(&gate);
    if (freed) {
        assert_all(x, 5);
    } else {
        ASSERT_ERROR(tarry_array_wait_to_read(x, TARRY_FOREVER), TARRY_ERR_NO_MEMORY,
                     "2097152 bytes: over the memory limit (2097152 bytes live, limit 3145728)");
        tarry_array_release(hog);
    }
    assert_usable(engine);
    assert_within(engine, 3 * MIB);
    tarry_array_release(x);
    test_engine_finish(engine);
}

/* The first result is freed before the second is made, but the second is ready first. */
TEST_LOOP(what_fits_in_order_fits_when_pushes_cannot_wait, 3) {
    tarry_engine *engine = ENGINE(.workers = 1 + (uint32_t)_i, .memory_limit = 3 * MIB,
                                  .flags = TARRY_ENGINE_NONBLOCKING);
    tarry_array *small = lazy_vector(engine, sizeof(float));
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(small))});
    test_gate_await(&gate);
    tarry_array *first = lazy_vector(engine, 2 * MIB);
    ASSERT_OK(tarry_array_copy(first, small));
    tarry_array_release(first);
    tarry_array *second = full_vector(engine, 2 * MIB, 5);
    while (_i > 0 && !is_dumped(engine, "memory") && !tarry_array_is_allocated(second))
        sched_yield();
    test_gate_open(&gate);
    assert_all(second, 5);
    tarry_array_release(second);
    tarry_array_release(small);
    test_engine_finish(engine);
}

TEST_LOOP(what_fits_in_order_fits_when_a_later_task_has_priority, 2) {
    tarry_engine *engine =
        ENGINE(.workers = 1, .memory_limit = 3 * MIB, .flags = TARRY_ENGINE_NONBLOCKING);
    test_gate gate;
    PUSH_GATE(&gate, engine, .name = "busy");
    test_gate_await(&gate);
    tarry_array *first = lazy_vector(engine, 2 * MIB), *second = lazy_vector(engine, 2 * MIB);
    PUSH(engine, .deps = {WRITES(tarry_array_var(first))});
    tarry_array_release(first);
    PUSH(engine, .deps = {WRITES(tarry_array_var(second))}, .priority = _i,
         .flags = _i ? 0 : TARRY_PUSH_BRIEF);
    test_gate_open(&gate);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    tarry_array_release(second);
    test_engine_finish(engine);
}

/* MXNet 17126 and 18760 */
TEST(a_chain_that_runs_out_of_memory_leaves_nothing_behind) {
    tarry_engine *engine = ENGINE(.workers = 2, .memory_limit = 4 * MIB);
    tarry_array *chain[8] = {full_vector(engine, MIB, 1)};
    for (int i = 1; i < 8; i++)
        chain[i] = sum_of(chain[i - 1], chain[i - 1]);
    ASSERT_ERROR(tarry_array_wait_to_read(chain[7], TARRY_FOREVER), TARRY_ERR_NO_MEMORY, "1048576");
    assert_all(chain[3], 8);
    for (int i = 0; i < 8; i++)
        tarry_array_release(chain[i]);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_EQ(test_stats(engine).live_bytes, 0);
    ASSERT_EQ(test_stats(engine).promised_bytes, 0);
    assert_usable(engine);
    test_engine_finish(engine);
}

/* The ways to get an array of ones, each of which takes its memory at another moment. */
typedef enum {
    BY_OP,
    BY_WRITE,
    BY_ALLOC_NOW,
    BY_MAPPING,
    BY_DETACHING,
    SOURCES
} source;

static tarry_array *ones_by(source how, tarry_array *ones, size_t bytes) {
    tarry_engine *engine = tarry_array_engine(ones);
    tarry_array *array = NULL;
    if (how == BY_OP)
        return full_vector(engine, bytes, 1);
    if (how == BY_DETACHING) {
        ASSERT_OK(tarry_array_clone(ones, &array));
        PUSH(engine, .deps = {WRITES(tarry_array_var(array))});
        return array;
    }
    tarry_alloc_mode mode = how == BY_ALLOC_NOW ? TARRY_ALLOC_NOW : TARRY_DELAY_ALLOC;
    ASSERT_OK(tarry_array_create(engine, TARRY_F32, tarry_array_shape(ones), 1, mode, &array));
    if (how == BY_MAPPING) {
        tarry_mapping *mapping = NULL;
        ASSERT_OK(tarry_array_map(array, TARRY_WRITE, TARRY_FOREVER, &mapping));
        tarry_mapping_release(mapping);
    }
    ASSERT_OK(write_all(array, 1));
    return array;
}

/* In order, it needs four arrays: the ones, the total, a term and the next total. Small arrays take
 * the path that runs ops inside the call. */
TEST_LOOP(a_long_pipeline_that_fits_in_order_runs_under_the_limit, 2 * SOURCES) {
    enum {
        STEPS = SCALED(1000, 200)
    };
    size_t bytes = _i < SOURCES ? MIB / 16 : 4096;
    tarry_engine *engine = ENGINE(.workers = 4, .memory_limit = 4 * bytes);
    tarry_array *ones = full_vector(engine, bytes, 1);
    tarry_array *total = full_vector(engine, bytes, 0);
    for (int i = 0; i < STEPS; i++) {
        tarry_array *term = ones_by((source)(_i % SOURCES), ones, bytes);
        PUSH(engine, .deps = {WRITES(tarry_array_var(total))});
        tarry_array *next = sum_of(total, term);
        tarry_array_release(term);
        tarry_array_release(total);
        total = next;
    }
    assert_all(total, STEPS);
    assert_within(engine, 4 * bytes);
    tarry_array_release(ones);
    tarry_array_release(total);
    test_engine_finish(engine);
}

/* In order, a write needs no memory of its own, whether or not an op has been promised the rest. */
TEST_LOOP(a_write_with_no_room_for_staging_waits_for_its_array, 2) {
    tarry_engine *engine = ENGINE(.workers = 2, .memory_limit = _i ? 2 * MIB : MIB);
    tarry_array *x = lazy_vector(engine, MIB);
    ASSERT_OK(write_all(x, 1));
    turnstile stile;
    PUSH_GATE(&stile.gate, engine, .deps = {WRITES(tarry_array_var(x))});
    tarry_array *twice = _i ? sum_of(x, x) : NULL;
    open_when_blocked(&stile, engine);
    ASSERT_OK(write_all(x, 3));
    ASSERT(stile.opened);
    assert_all(x, 3);
    if (twice)
        assert_all(twice, 2);
    tarry_array_release(x);
    tarry_array_release(twice);
    test_engine_finish(engine);
}

TEST(a_request_above_the_limit_fails_without_waiting_for_running_work) {
    tarry_engine *engine = ENGINE(.workers = 2, .memory_limit = MIB);
    test_gate gate;
    PUSH_GATE(&gate, engine, .name = "gate");
    tarry_array *x = full_vector(engine, 2 * MIB, 1);
    ASSERT_ERROR(tarry_array_wait_to_read(x, TARRY_FOREVER), TARRY_ERR_NO_MEMORY, "limit 1048576");
    ASSERT_ERROR(write_all(x, 1), TARRY_ERR_NO_MEMORY, "2097152");
    test_gate_open(&gate);
    tarry_array_release(x);
    test_engine_finish(engine);
}
