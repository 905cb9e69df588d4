/* Scratch under the memory limit: it counts, an op waits for it, and its lack loses no value. */
#include <sched.h>

#include "engine/engine.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/ops/table.h"
#include "tests/ndarray/ops/sample.h"

#define MIB ((size_t)1 << 20)
#define LIMIT (16 * MIB)

/* SQUARE floats take 1 MiB. */
enum {
    SIDE = 512
};
#define SQUARE DIMS(SIDE, SIDE)

/* Takes all of the limit but `left` bytes. */
static tarry__allocation squeeze(size_t left) {
    tarry__allocation taken = {0};
    tarry__tables_trim(&engine->tables);
    const size_t size = LIMIT - test_stats(engine).live_bytes - left;
    ASSERT_OK(tarry__storage_allocate(engine->storage, size, false, &taken));
    return taken;
}

static void relax(tarry__allocation taken) {
    tarry__storage_free(engine->storage, &taken);
}

static void *read_bytes(tarry_array *array, size_t *size) {
    *size = (size_t)tarry_array_size(array) * tarry__dtype_size(tarry_array_dtype(array));
    void *bytes = malloc(*size + 1);
    ASSERT(bytes);
    ASSERT_OK(tarry_array_read(array, bytes, *size, TARRY_FOREVER));
    return bytes;
}

static bool are_equal(tarry_array *a, tarry_array *b) {
    size_t size = 0;
    void *left = read_bytes(a, &size), *right = read_bytes(b, &size);
    const bool equal = memcmp(left, right, size) == 0;
    free(left);
    free(right);
    return equal;
}

/* Repeats each input of a sample, and reverses it so that it is not dense. Matrices to decompose
 * become a batch, since a tiled one would be singular. */
static void enlarge(sample *self, tarry_dtype floats) {
    size_t rank = 0;
    for (size_t i = 0; i < self->count; i++)
        rank = self->ranks[i] > rank ? self->ranks[i] : rank;
    const int64_t times = rank == 1 ? 4096 : rank == 2 ? 48 : 5;
    for (size_t i = 0; i < self->count; i++) {
        if (tarry_array_dtype(self->inputs[i]) == TARRY_F32 && takes(self, i, floats))
            sample_set(self, i, floats);
        const int64_t counts[] = {times, times, times, times};
        tarry_array *x = self->inputs[i];
        self->inputs[i] = strncmp(self->op->name, "linalg_", 7) == 0
                              ? tarry_op_tile(scope, x, DIMS(64, 1, 1))
                              : EVERY(tarry_op_tile(scope, x, counts, self->ranks[i]), -1);
    }
}

/* Gives the op more room until it succeeds, in steps so small that each block is refused in turn.
 * Tells how much it needed. */
static size_t find_room(sample *self, tarry_array *to, tarry_array *former) {
    for (size_t room = 0;; room += TARRY__SMALL_SCRATCH) {
        ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
        const tarry__allocation taken = squeeze(room);
        ASSERT(tarry_invoke_into(scope, self->op, to, self->inputs, self->count, self->attrs,
                                 self->op->attr_count));
        tarry_error *error = tarry_wait_all(engine, TARRY_FOREVER);
        relax(taken);
        if (!error)
            return room;
        ASSERT_ERROR(error, TARRY_ERR_NO_MEMORY, "over the memory limit");
        ASSERT_OK(tarry_array_recover(to, TARRY_FOREVER));
        ASSERT_MSG(are_equal(to, former), "%s wrote before it had its scratch", self->op->name);
    }
}

static tarry_dtype floats_to_try;
static int hungry_ops;

static void starve(sample *self) {
    const tarry__op_rules *rules = tarry__rules_of(self->op);
    if (!(self->op->flags & TARRY_OP_INTO) || !rules->infer || self->count == 0)
        return;
    enlarge(self, floats_to_try);
    tarry_error *refusal = sample_call(self);
    tarry_error_release(refusal);
    if (refusal)
        return;
    tarry_array *result = self->results[0];
    tarry_array *former = tarry_op_full_like(scope, result, 77, tarry_array_dtype(result));
    tarry_array *to = tarry_op_full_like(scope, result, 77, tarry_array_dtype(result));
    hungry_ops += find_room(self, to, former) > 0;
    ASSERT_MSG(are_equal(to, result), "%s gives other bits with little memory", self->op->name);
    ASSERT(test_stats(engine).peak_bytes <= LIMIT);
}

TEST_LOOP(an_op_that_is_refused_scratch_leaves_its_destination_alone, 2) {
    sample_visitor = starve;
    floats_to_try = _i ? TARRY_F16 : TARRY_F32;
    with_engine((tarry_engine_options){.workers = 2, .memory_limit = LIMIT}, visit_samples);
    ASSERT(hungry_ops >= 5);
}

#define LIMITED_TEST(name, count, ...)                                                             \
    static int variant_of_##name;                                                                  \
    static void name(int variant);                                                                 \
    static void run_##name(void) {                                                                 \
        name(variant_of_##name);                                                                   \
    }                                                                                              \
    TEST_LOOP(name, count) {                                                                       \
        variant_of_##name = _i;                                                                    \
        with_engine((tarry_engine_options){.memory_limit = LIMIT, __VA_ARGS__}, run_##name);       \
    }                                                                                              \
    static void name(int variant)

static tarry_array *square(double value) {
    tarry_array *made = tarry_op_full(scope, SQUARE, value, TARRY_F32);
    ASSERT_OK(tarry_array_wait_to_read(made, TARRY_FOREVER));
    return made;
}

/* It takes 1 MiB of scratch, for the input that it would run over. */
static void add_own_transpose(tarry_array *x) {
    tarry_op_add_into(scope, x, x, tarry_op_matrix_transpose(scope, x));
}

/* It takes 1 MiB of scratch, for the result before it is cast. */
static void count_into(tarry_array *to, tarry_array *x) {
    tarry_op_cumulative_sum_into(scope, to, x, 1, TARRY_I32, false);
}

static void await_a_starved_task(void) {
    for (bool is_starved = false; !is_starved; sched_yield()) {
        char *text = NULL;
        ASSERT_OK(tarry_engine_dump(engine, &text));
        is_starved = strstr(text, "memory");
        tarry_text_release(text);
    }
}

LIMITED_TEST(scratch_shows_in_the_peak, 1, .workers = 2) {
    (void)variant;
    tarry_array *x = square(1);
    add_own_transpose(x);
    const tarry_stats stats = settled_stats();
    ASSERT(stats.live_bytes == MIB && stats.peak_bytes > 2 * MIB);
}

LIMITED_TEST(an_op_waits_for_running_work_to_free_its_scratch, 2, .workers = 2) {
    tarry_array *x = square(1), *expected = square(variant ? 1 : 2);
    const tarry__allocation taken = squeeze(MIB / 2);
    test_gate gate;
    PUSH_GATE(&gate, engine, .name = "busy");
    test_gate_await(&gate);
    add_own_transpose(x);
    await_a_starved_task();
    if (variant)
        ASSERT_OK(tarry_var_cancel(tarry_array_var(x)));
    relax(taken);
    test_gate_open(&gate);
    if (variant) {
        ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_CANCELLED, "");
        ASSERT_OK(tarry_array_recover(x, TARRY_FOREVER));
    }
    ASSERT(are_equal(x, expected));
}

/* Preparing gives such a destination a buffer that does not have its value. */
LIMITED_TEST(a_shared_or_unwritten_destination_gets_its_value_back, 2, .workers = 2) {
    tarry_array *x = square(1), *former = square(variant ? 0 : 7), *to = NULL;
    if (variant)
        ASSERT_OK(tarry_array_create(engine, TARRY_F32, SQUARE, TARRY_DELAY_ALLOC, &to));
    else
        ASSERT_OK(tarry_array_clone(former, &to));
    tarry_array *litter = square(9);
    const tarry__allocation taken = squeeze(MIB / 2);
    tarry_scope_drop(scope, litter);
    count_into(to, x);
    ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_NO_MEMORY, "scratch");
    relax(taken);
    ASSERT_OK(tarry_array_recover(to, TARRY_FOREVER));
    ASSERT(are_equal(to, former));
    tarry_array_release(to);
}

static tarry_error *open_the_gate(void *gate) {
    test_gate **closed = gate;
    if (*closed)
        test_gate_open(*closed);
    *closed = NULL;
    return NULL;
}

/* The later result is ready first, and would leave the op too little for good. */
LIMITED_TEST(a_later_result_does_not_take_the_room_of_an_earlier_ops_scratch, 2, .workers = 2,
             .flags = _i ? TARRY_ENGINE_NONBLOCKING : 0) {
    tarry_array *x = square(1), *expected = square(2);
    const tarry__allocation taken = squeeze(MIB + MIB / 2);
    test_gate gate, *closed = &gate;
    PUSH_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(x))});
    test_gate_await(&gate);
    add_own_transpose(x);
    if (!variant)
        ASSERT_OK(tarry_engine_set_interrupt(engine, open_the_gate, &closed));
    tarry_op_full(scope, SQUARE, 5, TARRY_F32);
    if (variant)
        await_a_starved_task();
    open_the_gate(&closed);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    relax(taken);
    ASSERT(are_equal(x, expected));
}

LIMITED_TEST(nor_does_it_by_joining_the_group_of_a_still_earlier_op, 1, .workers = 2,
             .flags = TARRY_ENGINE_NONBLOCKING) {
    (void)variant;
    tarry_array *x = square(1), *y = square(0.5), *expected = square(2);
    const tarry__allocation taken = squeeze(MIB + MIB / 2);
    test_gate before_x, before_y;
    PUSH_GATE(&before_x, engine, .deps = {WRITES(tarry_array_var(x))});
    PUSH_GATE(&before_y, engine, .deps = {WRITES(tarry_array_var(y))});
    tarry_op_add_into(scope, y, y, y);
    add_own_transpose(x);
    tarry_array *later = tarry_op_add(scope, y, y);
    test_gate_await(&before_x);
    test_gate_open(&before_y);
    ASSERT_OK(tarry_array_wait_to_read(y, TARRY_FOREVER));
    test_gate_open(&before_x);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    relax(taken);
    ASSERT(are_equal(x, expected) && are_equal(later, expected));
}
