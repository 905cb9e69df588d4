/* What gradients cost, in bytes and in stack. */
#include <pthread.h>
#include <sys/resource.h>

#include "tests/autograd/taped.h"

enum {
#ifdef TARRY_SANITIZE
    LINKS = 10000,
#else
    LINKS = 1000000,
#endif
    STACK_BYTES = 256 << 10,
    LENGTH = 400,
    LAYERS = 32,
    WIDTH = 1 << 14
};

static void write_to_slice(tarry_array *x, int64_t index, tarry_array *value) {
    tarry_op_copy_into(scope, PART(x, index, index + 1), value);
}

static void write_at_index(tarry_array *x, int64_t index, tarry_array *value) {
    tarry_array *place = ARRAY(TARRY_I64, DIMS(1), (double)index);
    tarry_op_scatter_into(scope, x, (tarry_array *[]){x, place, value}, 3);
}

typedef void (*writer)(tarry_array *x, int64_t index, tarry_array *value);

/* Behind a gate no queued op can run, so each byte that any of them makes stays promised. */
static uint64_t bytes_for_a_loop_of_writes(writer write_one, int64_t length) {
    tarry_array *x = tarry_op_full(scope, &length, 1, 1, TARRY_F64);
    tarry_array *seed = tarry_op_full(scope, &length, 1, 1, TARRY_F64);
    tarry_stats before = settled_stats();
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine,
                       .deps = {WRITES(tarry_array_var(x)), WRITES(tarry_array_var(seed))});
    start_tape();
    watched(x);
    for (int64_t i = 1; i < length; i++)
        write_one(x, i, times(PART(x, i, i + 1), PART(x, i - 1, i)));
    ASSERT_OK(tarry_tape_backward(tape, x, seed, 0));
    uint64_t promised = test_stats(engine).promised_bytes;
    test_gate_open(&gate);
    ASSERT_ARRAY(PART(gradient_of(x), 0, 2), "(2,)", (double)length, (double)length - 1);
    return promised + settled_stats().cow_copied_bytes - before.cow_copied_bytes;
}

ARRAY_TEST(a_loop_of_single_writes_costs_bytes_in_proportion_to_its_length) {
    for (int by_index = 0; by_index < 2; by_index++) {
        writer write_one = by_index ? write_at_index : write_to_slice;
        uint64_t once = bytes_for_a_loop_of_writes(write_one, LENGTH);
        uint64_t twice = bytes_for_a_loop_of_writes(write_one, 2 * (int64_t)LENGTH);
        ASSERT(once >= LENGTH * sizeof(double));
        ASSERT(twice <= once * 5 / 2);
    }
}

/* Each layer saves its result. */
TAPE_TEST(saved_values_are_released_as_the_pass_goes) {
    const uint64_t layer_bytes = WIDTH * sizeof(double);
    tarry_array *x = watched(tarry_op_full(scope, DIMS(WIDTH), 1, TARRY_F64));
    tarry_array *y = tarry_op_copy(scope, x);
    for (int i = 0; i < LAYERS; i++) {
        tarry_array *next = tarry_op_softmax(scope, y, 0);
        tarry_scope_drop(scope, y);
        y = next;
    }
    ASSERT(settled_stats().live_bytes >= LAYERS * layer_bytes);
    ASSERT_OK(backward(y, 0));
    tarry_stats after = settled_stats();
    ASSERT(after.live_bytes <= 5 * layer_bytes);
    ASSERT(after.peak_bytes <= (LAYERS + 10) * layer_bytes);
}

static void *differentiate_a_chain(void *data) {
    (void)data;
    start_tape();
    tarry_array *x = watched(SCALAR(TARRY_F64, 1)), *y = tarry_op_copy(scope, x);
    for (int i = 0; i < LINKS; i++) {
        tarry_array *next = tarry_op_add(scope, y, x);
        tarry_scope_drop(scope, y);
        y = next;
    }
    ASSERT_OK(tarry_tape_backward(tape, y, NULL, 0));
    ASSERT_ARRAY(gradient_of(x), "()", LINKS + 1);
    tarry_scope_set_tape(scope, NULL);
    return NULL;
}

static void run_chain_on_a_small_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    ASSERT_EQ(pthread_attr_init(&attributes), 0);
    ASSERT_EQ(pthread_attr_setstacksize(&attributes, STACK_BYTES), 0);
    ASSERT_EQ(pthread_create(&thread, &attributes, differentiate_a_chain, NULL), 0);
    ASSERT_EQ(pthread_join(thread, NULL), 0);
    pthread_attr_destroy(&attributes);
}

/* The engine's threads follow the limit. */
TEST(a_long_chain_is_differentiated_and_freed_on_a_small_stack) {
    ASSERT_EQ(setrlimit(RLIMIT_STACK, &(struct rlimit){STACK_BYTES, STACK_BYTES}), 0);
    with_engine((tarry_engine_options){.workers = 2}, run_chain_on_a_small_stack);
}
