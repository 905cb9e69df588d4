/* A host's floating-point environment changes no value, and is left as it was. */
#include <fenv.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "tests/faults/fixtures.h"

enum {
    ROUND_UP,
    ROUND_DOWN,
    FLUSH,
    TRAP,
    ODDITIES
};

#define THIRD UINT32_C(0x3eaaaaab)
#define TWENTY_FIFTH UINT32_C(0x3d23d70a) /* rounded down, where a third is rounded up */
#define TINY UINT32_C(0x000116c2)         /* 1e-40 */
#define INFINITE UINT32_C(0x7f800000)

static void set_oddity(int oddity) {
    feclearexcept(FE_ALL_EXCEPT);
    if (oddity == ROUND_UP || oddity == ROUND_DOWN)
        ASSERT_EQ(fesetround(oddity == ROUND_UP ? FE_UPWARD : FE_DOWNWARD), 0);
    if (oddity == TRAP)
        feenableexcept(FE_ALL_EXCEPT); /* most arm64 cores have no traps */
    fenv_t flushing;
    fegetenv(&flushing);
#if defined(__x86_64__)
    flushing.__mxcsr |= 0x8040;
#elif defined(__aarch64__)
    flushing.__fpcr |= 1U << 24;
#endif
    if (oddity == FLUSH)
        fesetenv(&flushing);
}

typedef struct {
    femode_t modes;
    int flags;
} environment;

static environment look(void) {
    environment found;
    memset(&found, 0, sizeof found);
    fegetmode(&found.modes);
    found.flags = fetestexcept(FE_ALL_EXCEPT);
#if defined(__x86_64__)
    found.modes.__mxcsr &= ~0x3fU;
#endif
    return found;
}

static void assert_unchanged(environment before) {
    environment after = look();
    ASSERT_EQ(after.flags, before.flags);
    ASSERT(memcmp(&after.modes, &before.modes, sizeof after.modes) == 0);
}

static void assert_bits(tarry_array *array, uint32_t bits) {
    tarry_mapping *mapping = NULL;
    ASSERT_OK(tarry_array_map(array, TARRY_READ, TARRY_FOREVER, &mapping));
    const uint32_t *elements = tarry_mapping_data(mapping);
    for (int64_t i = 0, size = tarry_array_size(array); i < size; i++)
        ASSERT_EQ(elements[i], bits);
    tarry_mapping_release(mapping);
}

static void assert_default_arithmetic(tarry_engine *engine, int64_t size) {
    tarry_scope *in = tarry_scope_open(engine);
    const struct {
        double dividend, divisor;
        uint32_t bits;
    } cases[] = {{1, 3, THIRD}, {1, 25, TWENTY_FIFTH}, {1e-40, 1, TINY}, {1, 0, INFINITE}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tarry_array *x = tarry_op_full(in, &size, 1, cases[i].dividend, TARRY_F32);
        tarry_array *y = tarry_op_full(in, &size, 1, cases[i].divisor, TARRY_F32);
        assert_bits(tarry_op_divide(in, x, y), cases[i].bits);
        tarry_op_divide_into(in, x, x, y);
        assert_bits(x, cases[i].bits);
    }
    ASSERT_OK(tarry_scope_close(in));
}

/* The sizes run in the call, with the waiting thread as a guest, and on workers alone. */
TEST_LOOP(ops_of_any_size_ignore_and_keep_the_hosts_environment, ODDITIES) {
    set_oddity(_i);
    environment before = look();
    tarry_engine *engine = ENGINE(.workers = 2);
    assert_default_arithmetic(engine, 4);
    assert_default_arithmetic(engine, 1 << 17);
    assert_default_arithmetic(engine, SCALED(1 << 19, 1 << 12));
    test_engine_finish(engine);
    assert_unchanged(before);
}

TEST_LOOP(scalars_text_and_timeouts_ignore_and_keep_the_hosts_environment, ODDITIES) {
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_scope *in = tarry_scope_open(engine);
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .name = "gate");
    set_oddity(_i);
    environment before = look();
    const struct {
        double value;
        uint32_t bits;
        const char *text;
    } cases[] = {{0.04, TWENTY_FIFTH, "0.04"},
                 {0.33333333333, THIRD, "0.33333334"},
                 {1e-40, TINY, "1e-40"},
                 {1e300, INFINITE, "inf"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tarry_array *scalar = tarry_scope_scalar(in, cases[i].value, TARRY_F32);
        char *text = NULL;
        assert_bits(scalar, cases[i].bits);
        ASSERT_OK(tarry_array_to_text(scalar, NULL, TARRY_FOREVER, &text));
        ASSERT_STR_EQ(text, cases[i].text);
        tarry_text_release(text);
    }
    ASSERT_ERROR(tarry_wait_all(engine, 100000), TARRY_ERR_TIMEOUT, "after 0.1 ms");
    assert_unchanged(before);
    test_gate_open(&gate);
    ASSERT_OK(tarry_scope_close(in));
    test_engine_finish(engine);
}

static tarry_error *leave_an_oddity(tarry_task *task, void *oddity) {
    (void)task;
    set_oddity(*(int *)oddity);
    return NULL;
}

TEST_LOOP(what_a_task_sets_does_not_reach_the_next, ODDITIES) {
    tarry_engine *engine = ENGINE(.workers = 1, .flags = TARRY_ENGINE_NO_INLINE);
    PUSH(engine, .fn = leave_an_oddity, .data = &_i);
    assert_default_arithmetic(engine, 4);
    test_engine_finish(engine);
}

enum {
    POOL_THREADS = 4
};

static pthread_barrier_t whole_pool;
static environment of_the_pool;

static void look_on_a_pool_thread(uv_work_t *item) {
    (void)item;
    pthread_barrier_wait(&whole_pool);
    assert_unchanged(of_the_pool);
}

static void visit_every_pool_thread(void) {
    uv_loop_t loop;
    uv_work_t items[POOL_THREADS];
    ASSERT_EQ(uv_loop_init(&loop), 0);
    for (int i = 0; i < POOL_THREADS; i++)
        ASSERT_EQ(uv_queue_work(&loop, &items[i], look_on_a_pool_thread, NULL), 0);
    ASSERT_EQ(uv_run(&loop, UV_RUN_DEFAULT), 0);
    ASSERT_EQ(uv_loop_close(&loop), 0);
}

TEST_LOOP(threads_from_the_hosts_pool_go_back_as_they_came, ODDITIES) {
    unsetenv("UV_THREADPOOL_SIZE");
    pthread_barrier_init(&whole_pool, NULL, POOL_THREADS);
    set_oddity(_i);
    of_the_pool = look();
    visit_every_pool_thread();
    tarry_engine *engine = ENGINE(.workers = 2, .flags = TARRY_ENGINE_NO_INLINE);
    assert_default_arithmetic(engine, 4);
    test_engine_finish(engine);
    visit_every_pool_thread();
}
