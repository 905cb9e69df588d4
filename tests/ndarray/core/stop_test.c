/* Cancelling an op that has begun: it stops, unless it is overwriting an array.
 *
 * The gate is a page in the middle of an input that cannot be read. A worker that gets there waits
 * in the handler of the fault until the test has cancelled. */
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/ndarray/core/tiles.h"
#include "tests/support/scratch.h"

#define FULL(value, ...) OP(full, DIMS(__VA_ARGS__), value, TARRY_F32)

/* Runs with one worker and with two, each with fusion and without. */
#define STOP_TEST(name)                                                                            \
    static void name(void);                                                                        \
    TEST_LOOP(name, 4) {                                                                           \
        with_engine((tarry_engine_options){.workers = 1 + _i % 2,                                  \
                                           .flags = _i / 2 ? TARRY_ENGINE_NO_FUSION : 0},          \
                    name);                                                                         \
    }                                                                                              \
    static void name(void)

enum {
    SIDE = 512,
    SIZE = SIDE * SIDE
};

static struct {
    char *start;
    size_t bytes;
    atomic_bool is_reached, is_open;
} gate;

static void await(const atomic_bool *flag) {
    while (!atomic_load(flag))
        sched_yield();
}

static void wait_at_the_gate(int number, siginfo_t *fault, void *context) {
    (void)number, (void)context;
    if ((uintptr_t)fault->si_addr - (uintptr_t)gate.start >= gate.bytes)
        abort();
    atomic_store(&gate.is_reached, true);
    await(&gate.is_open);
}

/* Makes all of the array unreadable from a quarter on, so that no worker can get past. */
static tarry_array *gated(tarry_array *x) {
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    const size_t bytes = (size_t)tarry_array_size(x) * tarry_dtype_size(tarry_array_dtype(x));
    tarry_mapping *mapping = NULL;
    ASSERT_OK(tarry_array_map(x, TARRY_READ, TARRY_FOREVER, &mapping));
    const uintptr_t data = (uintptr_t)tarry_mapping_data(mapping);
    tarry_mapping_release(mapping);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    gate.start = (char *)((data + bytes / 4) & -page);
    gate.bytes = ((data + bytes) & -page) - (uintptr_t)gate.start;
    atomic_store(&gate.is_reached, false);
    atomic_store(&gate.is_open, false);
    ASSERT_EQ(
        sigaction(SIGSEGV,
                  &(struct sigaction){.sa_sigaction = wait_at_the_gate, .sa_flags = SA_SIGINFO},
                  NULL),
        0);
    ASSERT_EQ(mprotect(gate.start, gate.bytes, PROT_NONE), 0);
    return x;
}

static void open_the_gate(void) {
    ASSERT_EQ(mprotect(gate.start, gate.bytes, PROT_READ | PROT_WRITE), 0);
    atomic_store(&gate.is_open, true);
}

/* Cancels the users of that array, or with NULL everything, while an op is at the gate. */
static void cancel_midway(tarry_array *array) {
    ASSERT(!tarry_scope_error(scope));
    await(&gate.is_reached);
    ASSERT_OK(array ? tarry_var_cancel(tarry_array_var(array)) : tarry_engine_cancel(engine));
    open_the_gate();
}

static void assert_stopped(tarry_array *result) {
    ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_CANCELLED, "cancelled");
    ASSERT_ERROR(tarry_array_wait_to_read(result, TARRY_FOREVER), TARRY_ERR_CANCELLED, "cancelled");
    ASSERT_ERROR(tarry_array_recover(result, TARRY_FOREVER), TARRY_ERR_CANCELLED, "no good value");
}

static void assert_all(tarry_array *x, double value) {
    ASSERT_ARRAY(OP(min, x, NO_DIMS, false), "()", value);
    ASSERT_ARRAY(OP(max, x, NO_DIMS, false), "()", value);
}

static tarry_array *start_op(int kind, tarry_array *x) {
    tarry_array *matrix = OP(reshape, x, DIMS(SIDE, SIDE), TARRY_NONE);
    switch (kind) {
    case 0:
        return OP(tanh, x);
    case 1:
        return OP(copy, OP(matrix_transpose, matrix));
    case 2:
        return OP(sum, OP(broadcast_to, x, DIMS(1 << 22, SIZE)), NO_DIMS, TARRY_NO_DTYPE, false);
    case 3: /* one worker keeps a lone product of this size whole */
        return OP(matmul, matrix, OP(broadcast_to, matrix, DIMS(4, SIDE, SIDE)));
    case 4:
        return OP(sort, x, -1, false, true);
    case 5:
        return OP(cumulative_sum, x, 0, TARRY_NO_DTYPE, false);
    case 6:
        return OP(softmax, matrix, -1);
    case 7:
        return OP(tile, x, DIMS(4));
    case 8:
        return OP(conv_transpose, OP(reshape, x, DIMS(16, 16, 32, 32), TARRY_NONE),
                  OP(reshape, PART(x, 0, 16 * 16 * 9), DIMS(16, 16, 3, 3), TARRY_NONE), NULL,
                  DIMS(2), NO_DIMS, NO_DIMS, 1, NO_DIMS);
    case 9: /* one worker keeps a shorter line whole */
        return OP(fft_rfft, x, 4 * SIZE, 0, 0);
    default:
        return OP(conv, OP(reshape, x, DIMS(16, 16, 32, 32), TARRY_NONE),
                  OP(reshape, PART(x, 0, 16 * 16 * 9), DIMS(16, 16, 3, 3), TARRY_NONE), NULL,
                  NO_DIMS, NO_DIMS, NO_DIMS, 1);
    }
}

STOP_TEST(an_op_with_a_new_result_stops) {
    tarry_array *x = FULL(1, SIZE);
    for (int kind = 0; kind < 11; kind++) {
        tarry_array *result = start_op(kind, gated(x));
        cancel_midway(NULL);
        assert_stopped(result);
    }
    assert_all(x, 1);
}

STOP_TEST(indices_that_were_not_all_read_are_not_followed) {
    tarry_array *x = FULL(1, 8), *indices = OP(full, DIMS(SIZE), 3, TARRY_I32);
    tarry_array *taken = OP(take, x, gated(indices), 0);
    cancel_midway(NULL);
    assert_stopped(taken);
    tarry_array *added = OP(scatter_add, (tarry_array *[]){x, gated(indices), PART(x, 0, 1)}, 3);
    cancel_midway(NULL);
    assert_stopped(added);
}

STOP_TEST(an_op_that_overwrites_runs_to_its_end) {
    tarry_array *x = FULL(1, SIZE), *weights = FULL(5, SIZE), *wide = FULL(0, 2 * SIZE);
    OP(subtract_into, weights, weights, gated(x));
    cancel_midway(NULL);
    assert_all(weights, 4);
    OP(negative_into, EVERY(wide, 2), gated(x));
    cancel_midway(NULL);
    assert_all(EVERY(wide, 2), -1);
    OP(cumulative_prod_into, weights, gated(x), 0, TARRY_NO_DTYPE, false);
    cancel_midway(NULL);
    assert_all(weights, 1);
}

static void assert_recovers(tarry_array *x, double value) {
    ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_CANCELLED, "cancelled");
    ASSERT_OK(tarry_array_recover(x, TARRY_FOREVER));
    assert_all(x, value);
}

STOP_TEST(an_op_that_stops_before_it_overwrites_leaves_a_good_value) {
    tarry_array *x = FULL(1, SIZE), *wide = FULL(7, 2 * SIZE);
    OP(softmax_into, EVERY(wide, 2), gated(x), -1);
    cancel_midway(NULL);
    assert_recovers(wide, 7);
    OP(negative_into, wide, EVERY(gated(wide), -1));
    cancel_midway(NULL);
    assert_recovers(wide, 7);
}

STOP_TEST(a_reduction_or_deep_product_stops_and_leaves_any_destination_its_value) {
    tarry_array *x = FULL(1, 4 * SIDE, SIDE), *shared = FULL(7, SIDE);
    tarry_array *snapshot = OP(clone, shared), *ones = FULL(1, 4 * SIDE);
    tarry_array *destinations[] = {ZEROS(TARRY_F32, SIDE), FULL(7, SIDE), shared,
                                   PART(FULL(7, 2 * SIDE), 0, SIDE),
                                   TILES(FULL(7, 2 * SIDE), SIDE).at[1]};
    for (size_t i = 0; i < sizeof destinations / sizeof(tarry_array *); i++) {
        tarry_array *to = destinations[i];
        OP(sum_into, to, gated(x), DIMS(0), TARRY_NO_DTYPE, false);
        cancel_midway(NULL);
        assert_recovers(to, i == 0 ? 0 : 7);
        OP(matmul_into, to, ones, gated(x));
        cancel_midway(NULL);
        assert_recovers(to, i == 0 ? 0 : 7);
        OP(sum_into, to, x, DIMS(0), TARRY_NO_DTYPE, false);
        assert_all(to, 4 * SIDE);
    }
    assert_all(snapshot, 7);
}

/* Its old value stays with the clone alone, so it could not be recovered. */
STOP_TEST(an_op_whose_destination_has_left_its_buffer_runs_to_its_end) {
    tarry_array *x = FULL(1, SIZE), *narrow = OP(full, DIMS(SIZE), 7, TARRY_F16);
    tarry_array *snapshot = OP(clone, narrow);
    OP(sort_into, narrow, gated(x), -1, false, true);
    cancel_midway(NULL);
    assert_all(narrow, 1);
    assert_all(snapshot, 7);
}

/* Runs with one worker, which is held until the whole pipeline is queued. */
#define PIPELINE_TEST(name)                                                                        \
    static void name(void);                                                                        \
    TEST(name) {                                                                                   \
        with_engine((tarry_engine_options){.workers = 1}, name);                                   \
    }                                                                                              \
    static void name(void)

PIPELINE_TEST(a_pipeline_stops_if_all_its_results_are_cancelled) {
    tarry_array *x = gated(FULL(1, SIZE));
    test_gate busy;
    PUSH_GATE(&busy, engine);
    tarry_array *unseen = OP(negative, x), *result = OP(add, unseen, unseen);
    tarry_scope_drop(scope, unseen);
    test_gate_open(&busy);
    cancel_midway(result);
    assert_stopped(result);
}

PIPELINE_TEST(a_member_that_was_not_cancelled_gets_its_value) {
    tarry_array *x = gated(FULL(1, SIZE));
    test_gate busy;
    PUSH_GATE(&busy, engine);
    tarry_array *kept = OP(negative, x), *cancelled = OP(add, kept, kept);
    test_gate_open(&busy);
    cancel_midway(cancelled);
    assert_all(kept, -1);
    assert_stopped(cancelled);
}

PIPELINE_TEST(a_pipeline_that_updates_a_weight_runs_to_its_end) {
    tarry_array *weights = FULL(5, SIZE), *donor = FULL(2, SIZE), *x = gated(FULL(1, SIZE));
    test_gate busy;
    PUSH_GATE(&busy, engine);
    tarry_array *step = OP(multiply, x, donor);
    tarry_scope_drop(scope, donor);
    OP(subtract_into, weights, weights, step);
    test_gate_open(&busy);
    cancel_midway(NULL);
    assert_all(weights, 3);
    assert_all(step, 2);
}

static tarry_array *saved_late;

static void queue_save(const char *path, tarry_array *array) {
    tarry_var *done = NULL;
    ASSERT_OK(tarry_file_save(engine, path, NULL, &array, 1, NULL, &done));
    tarry_var_release(done);
}

/* No save names the op's result for as long as the op runs. */
static tarry_error *save_after_the_op(tarry_task *task, void *has_started) {
    (void)task;
    atomic_store((atomic_bool *)has_started, true);
    await(&gate.is_open);
    for (tarry_code code = TARRY_ERR_TIMEOUT; code == TARRY_ERR_TIMEOUT; sched_yield()) {
        tarry_error *error = tarry_array_wait_to_read(saved_late, 0);
        code = tarry_error_code(error);
        tarry_error_release(error);
    }
    queue_save("late.npy", saved_late);
    return NULL;
}

/* The exit has decided about the op before it first looks for an interrupt. */
static tarry_error *open_at_the_exit(void *is_exiting) {
    if (atomic_load((atomic_bool *)is_exiting))
        open_the_gate();
    return NULL;
}

static void check_the_late_save(void) {
    tarry_array *loaded = NULL;
    ASSERT_OK(tarry_array_load(engine, "late.npy", 0, &loaded));
    assert_all(loaded, -1);
    tarry_array_release(loaded);
}

/* The task is running beside the op, or is still queued and another save waits for it. */
TEST_LOOP(the_exit_spares_an_op_whose_result_a_task_may_yet_save, 2) {
    static atomic_bool has_started, is_exiting;
    const bool runs_beside = _i;
    has_started = is_exiting = false;
    test_enter_scratch_folder();
    engine = ENGINE(.workers = 1 + runs_beside);
    scope = tarry_scope_open(engine);
    ASSERT_OK(tarry_engine_set_interrupt(engine, open_at_the_exit, &is_exiting));
    tarry_array *other = FULL(0, 1), *x = gated(FULL(1, SIZE));
    if (runs_beside) {
        PUSH(engine, .fn = save_after_the_op, .data = &has_started);
        await(&has_started);
    }
    saved_late = OP(negative, x);
    await(&gate.is_reached);
    if (!runs_beside) {
        PUSH(engine, .fn = save_after_the_op, .data = &has_started, .deps = {WRITES(VAR(other))});
        queue_save("early.npy", other);
    }
    is_exiting = true;
    ASSERT_OK(tarry_engine_finish(engine, NULL, 0));
    ASSERT_OK(tarry_scope_close(scope));
    tarry_engine_release(engine);
    with_engine((tarry_engine_options){.workers = 1}, check_the_late_save);
}
