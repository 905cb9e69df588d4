/* The op table tells truly which ops have a gradient. */
#include "tests/ndarray/ops/sample.h"

static bool is_float(const tarry_array *array) {
    return tarry__is_inexact(tarry_array_dtype(array));
}

static void leave_the_real_axis_if_flat_on_it(sample *self) {
    const char *name = self->op->name;
    if (strcmp(name, "angle") == 0 || strcmp(name, "imag") == 0 || strcmp(name, "sign") == 0)
        self->inputs[0] = tarry_op_complex(scope, self->inputs[0], self->inputs[0]);
}

/* Consumes the array. */
static bool is_not_zero(tarry_array *array) {
    double *any = to_numbers(scope, tarry_op_any(scope, array, NO_DIMS, false));
    bool found = *any != 0;
    free(any);
    tarry_array_release(array);
    return found;
}

TABLE_TEST(a_gradient_passes_through_the_ops_that_say_so_and_no_others) {
    leave_the_real_axis_if_flat_on_it(self);
    tarry_tape *tape = NULL;
    ASSERT_OK(tarry_tape_start(engine, &tape));
    tarry_array *loss = SCALAR(TARRY_F64, 0);
    ASSERT_OK(tarry_tape_watch(tape, loss));
    for (size_t i = 0; i < self->count; i++) {
        if (is_float(self->inputs[i]))
            ASSERT_OK(tarry_tape_watch(tape, self->inputs[i]));
    }
    ASSERT_OK(sample_call(self));
    for (size_t i = 0; i < self->result_count; i++) {
        tarry_array *floats =
            tarry_op_real(scope, tarry_op_astype(scope, self->results[i], TARRY_C128));
        loss = tarry_op_add(
            scope, loss,
            tarry_op_sum(scope, tarry_op_sin(scope, floats), NO_DIMS, TARRY_F64, false));
    }
    ASSERT_OK(tarry_tape_backward(tape, loss, NULL, 0));
    bool passes = false;
    for (size_t i = 0; i < self->count; i++) {
        tarry_array *gradient = NULL;
        if (!is_float(self->inputs[i]))
            continue;
        ASSERT_OK(tarry_tape_gradient(tape, self->inputs[i], &gradient));
        passes |= is_not_zero(gradient);
    }
    tarry_tape_release(tape);
    ASSERT_MSG(passes == tarry_table_has_gradient(self->op), "%s", self->op->name);
}

TABLE_TEST(a_tangent_passes_through_the_ops_that_say_so_and_no_others) {
    leave_the_real_axis_if_flat_on_it(self);
    tarry_tangents *tangents = NULL;
    ASSERT_OK(tarry_tangents_start(engine, &tangents));
    for (size_t i = 0; i < self->count; i++) {
        if (is_float(self->inputs[i]))
            ASSERT_OK(tarry_tangents_set(tangents, self->inputs[i],
                                         tarry_op_square(scope, self->inputs[i])));
    }
    ASSERT_OK(sample_call(self));
    bool passes = false;
    for (size_t i = 0; i < self->result_count; i++) {
        tarry_array *tangent = NULL;
        if (!is_float(self->results[i]))
            continue;
        ASSERT_OK(tarry_tangents_get(tangents, self->results[i], &tangent));
        passes |= is_not_zero(tangent);
    }
    tarry_tangents_release(tangents);
    ASSERT_MSG(passes == tarry_table_has_gradient(self->op), "%s", self->op->name);
}

static tarry_error *infer(tarry_call *call, void *data) {
    (void)data;
    return tarry_call_set_output(call, 0, TARRY_F64, NULL, 0);
}

static tarry_error *give_three(tarry_call *call, void *data) {
    (void)data;
    *(double *)tarry_call_output(call, 0)->data = 3;
    return NULL;
}

static tarry_error *give_nothing(tarry_scope *in, tarry_backward *step, void *data) {
    (void)in, (void)step, (void)data;
    return NULL;
}

static const tarry_op *register_op(const char *name, uint64_t flags) {
    tarry_param x = {.name = "x", .type = TARRY_PARAM_ARRAY};
    tarry_op row = {name, .inputs = &x, .input_count = 1, .flags = flags};
    const tarry_op *op = NULL;
    ASSERT_OK(tarry_table_register(
        &(tarry_op_definition){sizeof(tarry_op_definition), &row, infer, give_three, NULL}, &op));
    return op;
}

TEST(a_registered_op_has_a_gradient_once_it_has_a_rule) {
    const tarry_op *op = register_op("late", 0);
    ASSERT(!tarry_table_has_gradient(op));
    ASSERT_OK(tarry_table_set_rule(op, give_nothing, NULL));
    ASSERT(tarry_table_has_gradient(op));
}

ARRAY_TEST(a_registered_op_that_is_constant_needs_no_rule_and_takes_none) {
    const tarry_op *op = register_op("three", TARRY_OP_CONSTANT);
    ASSERT_ERROR(tarry_table_set_rule(op, give_nothing, NULL), TARRY_ERR_INVALID, "no gradient");
    tarry_tape *tape = NULL;
    tarry_array *x = SCALAR(TARRY_F64, 5), *three = NULL, *gradient = NULL;
    ASSERT_OK(tarry_tape_start(engine, &tape));
    ASSERT_OK(tarry_tape_watch(tape, x));
    ASSERT(tarry_invoke(scope, op, &x, 1, NULL, 0, &three));
    ASSERT_OK(tarry_tape_backward(tape, tarry_op_multiply(scope, x, three), NULL, 0));
    ASSERT_OK(tarry_tape_gradient(tape, x, &gradient));
    ASSERT_ARRAY(gradient, "()", 3);
    tarry_array_release(gradient);
    tarry_tape_release(tape);
}
