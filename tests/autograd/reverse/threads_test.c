/* Threads and tasks that share weights, levels and totals. */
#include <pthread.h>

#include "tests/autograd/derive.h"
#include "tests/autograd/taped.h"

enum {
    THREADS = 3,
    ROUNDS = 300
};

static tarry_array *weight, *total;
static void (*one_round)(tarry_scope *own);
static pthread_barrier_t start;

static void *repeat_round(void *unused) {
    tarry_scope *own = tarry_scope_open(engine);
    pthread_barrier_wait(&start);
    for (int i = 0; i < ROUNDS; i++) {
        one_round(own);
        ASSERT_OK(tarry_scope_reset(own));
    }
    ASSERT_OK(tarry_scope_close(own));
    return unused;
}

static void run_in_threads(void (*round)(tarry_scope *own)) {
    pthread_t threads[THREADS];
    one_round = round;
    ASSERT_EQ(pthread_barrier_init(&start, NULL, THREADS), 0);
    for (int i = 0; i < THREADS; i++)
        ASSERT_EQ(pthread_create(&threads[i], NULL, repeat_round, NULL), 0);
    for (int i = 0; i < THREADS; i++)
        ASSERT_EQ(pthread_join(threads[i], NULL), 0);
    pthread_barrier_destroy(&start);
}

static void multiply_total(tarry_scope *own) {
    tarry_op_multiply_into(own, total, total, weight);
}

static tarry_array *power_in_threads(tarry_array *x) {
    weight = x;
    total = VECTOR(-1);
    run_in_threads(multiply_total);
    return total;
}

ARRAY_TEST(threads_may_update_one_array_in_place) {
    const double n = THREADS * ROUNDS;
    ASSERT_NEAR(derivative("f", power_in_threads, VECTOR(-1)), n, 0);
    ASSERT_NEAR(derivative("r", power_in_threads, VECTOR(-1)), n, 0);
    ASSERT_NEAR(derivative("fr", power_in_threads, VECTOR(-1)), -n * (n - 1), 0);
}

/* The other threads' tapes follow the weight, and so also the seed. */
static void add_own_slope(tarry_scope *own) {
    tarry_tape *level = NULL;
    tarry_array *slope = NULL;
    ASSERT_OK(tarry_tape_start(engine, &level));
    ASSERT_OK(tarry_tape_watch(level, weight));
    tarry_array *square = tarry_op_multiply(own, weight, weight);
    ASSERT_OK(tarry_tape_backward(level, square, weight, 0));
    ASSERT_OK(tarry_tape_gradient(level, weight, &slope));
    tarry_tape_release(level);
    tarry_op_add_into(own, total, total, slope);
    tarry_array_release(slope);
}

static tarry_array *slopes_in_threads(tarry_array *x) {
    weight = x;
    total = VECTOR(0);
    run_in_threads(add_own_slope);
    return total;
}

/* Each round adds 2 * x * x. */
ARRAY_TEST(threads_may_each_have_a_tape_on_one_weight) {
    ASSERT_NEAR(derivative("r", slopes_in_threads, VECTOR(3)), 12 * THREADS * ROUNDS, 0);
    ASSERT_NEAR(derivative("f", slopes_in_threads, VECTOR(3)), 12 * THREADS * ROUNDS, 0);
}

static sem_t pusher_waits;

static void tell_of_waiting(void *unused) {
    (void)unused;
    sem_post(&pusher_waits);
}

static tarry_error *add_weight_later(tarry_task *task, void *unused) {
    (void)task, (void)unused;
    sem_wait(&pusher_waits);
    tarry_scope *own = tarry_scope_open(engine);
    tarry_op_add_into(own, total, total, weight);
    return tarry_scope_close(own);
}

static bool is_in_place;

static tarry_array *square_behind_a_task(tarry_array *x) {
    weight = x;
    total = VECTOR(0);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    sem_init(&pusher_waits, 0, 0);
    PUSH(engine, .fn = add_weight_later);
    tarry_engine_set_blocking_hook(engine, tell_of_waiting, NULL);
    if (is_in_place)
        OP(add_into, total, total, x);
    tarry_array *square = times(x, x);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    return OP(add, square, total);
}

static void record_without_room(void) {
    ASSERT_NEAR(derivative("r", square_behind_a_task, VECTOR(3)), 7 + is_in_place, 0);
}

TEST(a_task_may_record_while_its_pusher_waits_for_room) {
    for (int i = 0; i < 2; i++) {
        is_in_place = i;
        with_engine((tarry_engine_options){.workers = 1,
                                           .max_pending_tasks = 1,
                                           .flags = TARRY_ENGINE_NO_INLINE},
                    record_without_room);
    }
}
