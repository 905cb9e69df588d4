/* Started tapes and forward mode: nesting, threads, checkpoints and custom gradients. */
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "tests/autograd/derive.h"
#include "tests/autograd/taped.h"

static const char *const orders[] = {"r", "f", "rr", "rf", "fr", "ff", "rrr", "frf", "rfr", "fff"};

/* `wanted` has the first three derivatives at that point. */
static void assert_derivatives(function f, double at, const double *wanted) {
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
        ASSERT_NEAR(derivative(orders[i], f, VECTOR(at)), wanted[strlen(orders[i]) - 1], 1e-9);
}

static tarry_array *fourth_power(tarry_array *x) {
    return times(times(x, x), OP(square, x));
}

static tarry_array *fourth_power_in_place(tarry_array *x) {
    tarry_array *buffer = ZEROS(TARRY_F64, 3);
    OP(copy_into, buffer, x);
    OP(multiply_into, PART(buffer, 1, 3), PART(buffer, 1, 3), PART(buffer, 0, 2));
    OP(multiply_into, x, PART(buffer, 2, 3), PART(buffer, 1, 2));
    OP(scatter_into, buffer, (tarry_array *[]){buffer, ARRAY(TARRY_I64, DIMS(1), 0), x}, 3);
    OP(copy_into, PART(buffer, 1, 3), SCALAR(TARRY_F64, 5));
    return buffer;
}

static tarry_array *fourth_power_by_product(tarry_array *x) {
    return OP(prod, OP(broadcast_to, x, DIMS(4)), NO_DIMS, TARRY_NO_DTYPE, false);
}

static void *square_there(void *array) {
    tarry_scope *own = tarry_scope_open(engine);
    tarry_array *result = tarry_array_retain(tarry_op_square(own, array));
    ASSERT_OK(tarry_scope_close(own));
    return result;
}

static tarry_array *fourth_power_in_threads(tarry_array *x) {
    pthread_t threads[2];
    void *squares[2];
    for (int i = 0; i < 2; i++)
        ASSERT_EQ(pthread_create(&threads[i], NULL, square_there, x), 0);
    for (int i = 0; i < 2; i++)
        ASSERT_EQ(pthread_join(threads[i], &squares[i]), 0);
    tarry_array *clone = NULL, *copy = ZEROS(TARRY_F64, 1);
    ASSERT_OK(tarry_array_clone(squares[0], &clone));
    ASSERT_OK(tarry_array_copy(copy, squares[1]));
    tarry_array *result = times(clone, copy);
    tarry_array_release(clone);
    tarry_array_release(squares[0]);
    tarry_array_release(squares[1]);
    return result;
}

static tarry_array *fourth_power_in_checkpoints(tarry_array *x) {
    tarry_scope_set_checkpoint(scope, 1);
    tarry_array *squares = OP(copy, OP(broadcast_to, x, DIMS(3)));
    OP(multiply_into, PART(squares, 0, 2), PART(squares, 0, 2), x);
    OP(copy_into, PART(squares, 2, 3), SCALAR(TARRY_F64, 1));
    tarry_array *logs = OP(log, squares);
    tarry_scope_set_checkpoint(scope, 2);
    OP(exp_into, logs, logs);
    tarry_array *result = OP(prod, OP(positive, logs), NO_DIMS, TARRY_NO_DTYPE, false);
    tarry_scope_set_checkpoint(scope, 0);
    return result;
}

ARRAY_TEST(levels_of_both_modes_nest_in_any_order) {
    const function ways[] = {fourth_power, fourth_power_in_place, fourth_power_by_product,
                             fourth_power_in_threads, fourth_power_in_checkpoints};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        assert_derivatives(ways[i], 2, (double[]){32, 48, 48});
}

static tarry_array *captured;
static const char *inner_mode;

static tarry_array *plus_captured(tarry_array *y) {
    return OP(add, captured, y);
}

static tarry_array *times_inner_slope(tarry_array *x) {
    captured = x;
    return times(x, derive(inner_mode, plus_captured, x));
}

/* d/dx (x * d/dy (x + y)) is 1, and 2 where the levels are confused. */
ARRAY_TEST(nested_levels_stay_apart) {
    for (int mode = 0; mode < 2; mode++) {
        inner_mode = orders[mode];
        assert_derivatives(times_inner_slope, 3, (double[]){1, 0, 0});
    }
}

static tarry_error *exp_on_the_host(tarry_scope *in, tarry_array *const *inputs,
                                    tarry_array **outputs, void *data) {
    (void)data;
    double x = 0;
    tarry_error *error = tarry_array_read(inputs[0], &x, sizeof x, TARRY_FOREVER);
    outputs[0] = tarry_op_full(in, DIMS(1), exp(2 * x), TARRY_F64);
    return error;
}

static tarry_error *exp_rule(tarry_scope *in, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *y = tarry_backward_output(step, 0);
    tarry_backward_give(
        step, 0, tarry_op_multiply(in, tarry_backward_seed(step, 0), tarry_op_add(in, y, y)));
    return NULL;
}

static tarry_array *custom_exp(tarry_array *x) {
    tarry_array *y = NULL;
    ASSERT(tarry_custom_call(scope, exp_on_the_host, exp_rule, NULL, &x, 1, &y, 1));
    return y;
}

ARRAY_TEST(a_custom_gradient_serves_every_level) {
    assert_derivatives(custom_exp, 0.5, (double[]){2 * M_E, 4 * M_E, 8 * M_E});
}

TAPE_TEST(a_custom_gradient_serves_the_tape_of_a_scope) {
    tarry_array *x = watched(VECTOR(0));
    ASSERT_OK(backward(custom_exp(x), 0));
    ASSERT_ARRAY(gradient_of(x), "(1,)", 2);
}

static void count_call(void *counter) {
    ++*(int *)counter;
}

TAPE_TEST(a_custom_function_may_not_capture_a_recorded_array) {
    tarry_array *x = watched(VECTOR(1)), *detached = NULL, *output = NULL;
    int destroyed = 0;
    ASSERT(tarry_custom_begin(scope, &x, 1, &detached));
    tarry_custom_gradient gradient = {sizeof gradient, exp_rule, &destroyed, count_call};
    ASSERT(!tarry_custom_end(scope, &gradient, &x, 1, (tarry_array *[]){times(detached, x)}, 1,
                             &output));
    ASSERT_ERROR(tarry_scope_reset(scope), TARRY_ERR_INVALID, "stop_gradient");
    ASSERT_EQ(destroyed, 1);
}

TAPE_TEST(the_tape_of_a_scope_refuses_a_second_derivative) {
    tarry_array *x = watched(VECTOR(2)), *slope = NULL;
    ASSERT_OK(backward(fourth_power(x), TARRY_BACKWARD_KEEP));
    ASSERT_OK(tarry_tape_gradient(tape, x, &slope));
    ASSERT_OK(backward(times(x, OP(stop_gradient, slope)), TARRY_BACKWARD_KEEP));
    ASSERT_ARRAY(gradient_of(x), "(1,)", 32);
    ASSERT_ERROR(backward(slope, TARRY_BACKWARD_KEEP), TARRY_ERR_INVALID, "tarry_tape_start");
    ASSERT_ERROR(backward(times(x, slope), 0), TARRY_ERR_INVALID, "stop_gradient");
    tarry_array_release(slope);
}

TAPE_TEST(a_gradient_from_before_the_first_watch_is_a_constant) {
    tarry_array *x = watched(VECTOR(2)), *slope = NULL;
    ASSERT_OK(backward(times(x, x), 0));
    tarry_tape *former = tarry_tape_retain(tape);
    start_tape();
    ASSERT_OK(tarry_tape_gradient(former, x, &slope));
    OP(add_into, x, x, slope);
    ASSERT_OK(backward(times(watched(x), x), 0));
    ASSERT_ARRAY(gradient_of(x), "(1,)", 12);
    tarry_array_release(slope);
    tarry_tape_release(former);
}

ARRAY_TEST(an_outer_level_cannot_end_before_an_inner_one) {
    tarry_tape *outer = NULL, *inner = NULL;
    tarry_array *x = VECTOR(2);
    ASSERT_OK(tarry_tape_start(engine, &outer));
    ASSERT_OK(tarry_tape_start(engine, &inner));
    ASSERT_OK(tarry_tape_watch(outer, x));
    ASSERT_OK(tarry_tape_watch(inner, x));
    tarry_array *y = times(x, x);
    ASSERT_ERROR(tarry_tape_backward(outer, y, NULL, 0), TARRY_ERR_INVALID, "inner one first");
    tarry_tape_stop(inner);
    ASSERT(tarry_array_is_recorded(y));
    ASSERT_OK(tarry_tape_backward(outer, y, NULL, 0));
    ASSERT(!tarry_array_is_recorded(y));
    tarry_tape_release(inner);
    tarry_tape_release(outer);
}

static tarry_array *shared_total;

static void *add_own_loss(void *unused) {
    (void)unused;
    tarry_tape *own = NULL;
    tarry_scope *there = tarry_scope_open(engine);
    tarry_array *x = tarry_op_full(there, DIMS(1), 3, TARRY_F64);
    ASSERT_OK(tarry_tape_start(engine, &own));
    ASSERT_OK(tarry_tape_watch(own, x));
    tarry_op_add_into(there, shared_total, shared_total, x);
    ASSERT_OK(tarry_scope_close(there));
    return own;
}

ARRAY_TEST(the_tapes_of_two_threads_may_add_to_one_total) {
    tarry_array *x = VECTOR(2);
    shared_total = VECTOR(0);
    ASSERT_OK(tarry_tape_start(engine, &tape));
    tarry_array *loss = times(watched(x), x);
    OP(add_into, shared_total, shared_total, loss);
    pthread_t thread;
    void *other = NULL;
    ASSERT_EQ(pthread_create(&thread, NULL, add_own_loss, NULL), 0);
    ASSERT_EQ(pthread_join(thread, &other), 0);
    ASSERT_OK(backward(loss, 0));
    ASSERT_ARRAY(gradient_of(x), "(1,)", 4);
    ASSERT_ARRAY(shared_total, "(1,)", 7);
    tarry_tape_release(other);
    tarry_tape_release(tape);
}

enum {
    LENGTH = 4096,
    BYTES = LENGTH * sizeof(double),
    STEPS = 40
};

/* A chain of steps that keeps no result but the last. With a length, it is cut into checkpoints. */
static tarry_array *chain(tarry_array *x, uint64_t stretch) {
    for (uint64_t step = 0; step < STEPS; step++) {
        tarry_scope_set_checkpoint(scope, stretch ? 1 + step / stretch : 0);
        tarry_array *next = OP(sin, x);
        if (step > 0)
            tarry_scope_drop(scope, x);
        x = next;
    }
    tarry_scope_set_checkpoint(scope, 0);
    return x;
}

TAPE_TEST(a_checkpoint_saves_only_its_inputs) {
    tarry_array *x = watched(OP(full, DIMS(LENGTH), 1, TARRY_F64)), *y = chain(x, 10);
    ASSERT_EQ(settled_stats().live_bytes, (1 + STEPS / 10) * BYTES);
    ASSERT_OK(backward(y, TARRY_BACKWARD_KEEP));
    tarry_array *slopes = gradient_of(x);
    ASSERT_OK(backward(chain(x, 0), 0));
    ASSERT_ARRAY(OP(all, OP(equal, slopes, gradient_of(x)), NO_DIMS, false), "()", 1);
}

ARRAY_TEST(forward_mode_keeps_only_the_tangents_of_living_arrays) {
    tarry_tangents *level = NULL;
    tarry_array *x = OP(full, DIMS(LENGTH), 1, TARRY_F64);
    ASSERT_OK(tarry_tangents_start(engine, &level));
    ASSERT_OK(tarry_tangents_set(level, x, x));
    chain(x, 0);
    ASSERT_EQ(settled_stats().live_bytes, 3 * BYTES);
    tarry_tangents_release(level);
}

ARRAY_TEST(forward_mode_refuses_a_write_that_it_has_not_seen) {
    tarry_tangents *level = NULL;
    tarry_array *x = VECTOR(1), *tangent = NULL;
    ASSERT_OK(tarry_tangents_start(engine, &level));
    ASSERT_ERROR(tarry_tangents_set(level, x, VECTOR(1, 2)), TARRY_ERR_INVALID, "shape (2,)");
    ASSERT_OK(tarry_tangents_set(level, x, x));
    ASSERT_OK(tarry_array_write(x, &(double){2}, sizeof(double)));
    ASSERT_ERROR(tarry_tangents_get(level, x, &tangent), TARRY_ERR_INVALID, "did not record");
    tarry_tangents_release(level);
}
