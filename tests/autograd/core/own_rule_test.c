/* Rules for a user's ops, and the checker that judges them. */
#include "tests/autograd/taped.h"

static tarry_error *infer_product(tarry_call *call, void *data) {
    (void)data;
    const tarry_operand *a = tarry_call_input(call, 0);
    return tarry_call_set_output(call, 0, TARRY_F64, a->shape, a->ndim);
}

static tarry_error *run_product(tarry_call *call, void *data) {
    (void)data;
    const double *a = tarry_call_input(call, 0)->data, *b = tarry_call_input(call, 1)->data;
    const tarry_operand *out = tarry_call_output(call, 0);
    for (int64_t i = 0; i < out->count; i++)
        ((double *)out->data)[i] = a[i] * b[i];
    return NULL;
}

/* The table lasts as long as the process, which may run a test twice. */
static const tarry_op *product_op(const char *name, tarry_rule_fn rule) {
    static const tarry_param inputs[] = {{.name = "a", .type = TARRY_PARAM_ARRAY},
                                         {.name = "b", .type = TARRY_PARAM_ARRAY}};
    const tarry_op *op = tarry_table_find(name);
    if (op)
        return op;
    tarry_op row = {.name = name, .doc = "", .inputs = inputs, .input_count = 2};
    tarry_op_definition definition = {sizeof definition, &row, infer_product, run_product, NULL};
    ASSERT_OK(tarry_table_register(&definition, &op));
    if (rule)
        ASSERT_OK(tarry_table_set_rule(op, rule, NULL));
    return op;
}

static tarry_array *apply(tarry_scope *in, tarry_array *const *inputs, void *op) {
    tarry_array *result = NULL;
    tarry_invoke(in, op, inputs, 2, NULL, 0, &result);
    return result;
}

static tarry_array *apply_in_place(tarry_scope *in, tarry_array *const *inputs, void *op) {
    tarry_invoke_into(in, op, inputs[0], inputs, 2, NULL, 0);
    return inputs[0];
}

static tarry_error *check(tarry_checked_fn fn, const tarry_op *op) {
    tarry_array *inputs[] = {VECTOR(1, 2), VECTOR(1, 5)};
    return tarry_gradient_check(engine, fn, (void *)op, inputs, 2, NULL);
}

/* It overwrites an array that it has already given. */
static tarry_error *right_rule(tarry_scope *in, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *seed = tarry_backward_seed(step, 0), *scratch = tarry_op_copy(in, seed);
    for (size_t i = 0; i < 2; i++) {
        tarry_op_multiply_into(in, scratch, seed, tarry_backward_input(step, 1 - i));
        tarry_backward_give(step, i, scratch);
    }
    return NULL;
}

ARRAY_TEST(a_right_rule_passes_the_checker) {
    const tarry_op *op = product_op("rightly_ruled", right_rule);
    ASSERT_OK(check(apply, op));
    ASSERT_OK(check(apply_in_place, op));
    ASSERT_ERROR(tarry_table_set_rule(op, right_rule, NULL), TARRY_ERR_INVALID, "already has");
    ASSERT_ERROR(tarry_table_set_rule(tarry_table_find("add"), right_rule, NULL), TARRY_ERR_INVALID,
                 "built-in");
}

static tarry_error *check_with(uint64_t flags, const tarry_op *op) {
    tarry_array *inputs[] = {VECTOR(1, 2), VECTOR(1, 5)};
    tarry_gradient_check_options options = {sizeof options, .flags = flags};
    return tarry_gradient_check(engine, apply, (void *)op, inputs, 2, &options);
}

/* Its gradients are right, but are constants to every other level. */
static tarry_error *first_order_rule(tarry_scope *in, tarry_backward *step, void *data) {
    (void)data;
    for (size_t i = 0; i < 2; i++) {
        tarry_array *gradient =
            tarry_op_multiply(in, tarry_backward_seed(step, 0), tarry_backward_input(step, 1 - i));
        tarry_backward_give(step, i, tarry_op_stop_gradient(in, gradient));
    }
    return NULL;
}

ARRAY_TEST(forward_mode_and_second_order_are_checked_only_on_request) {
    const tarry_op *op = product_op("ruled_to_first_order", first_order_rule);
    ASSERT_OK(check(apply, op));
    ASSERT_ERROR(check_with(TARRY_CHECK_FORWARD, op), TARRY_ERR_INVALID, "the tangent is 0,");
    ASSERT_ERROR(check_with(TARRY_CHECK_SECOND_ORDER, op), TARRY_ERR_INVALID,
                 "differentiating the gradient");
    ASSERT_ERROR(check_with(4, op), TARRY_ERR_INVALID, "unknown flags");
    ASSERT_OK(check_with(TARRY_CHECK_FORWARD | TARRY_CHECK_SECOND_ORDER,
                         product_op("rightly_ruled", right_rule)));
}

static tarry_error *wrong_rule(tarry_scope *in, tarry_backward *step, void *data) {
    (void)data;
    tarry_array *both =
        tarry_op_multiply(in, tarry_backward_seed(step, 0), tarry_backward_input(step, 1));
    tarry_backward_give(step, 0, both);
    tarry_backward_give(step, 1, both);
    return NULL;
}

ARRAY_TEST(the_checker_says_where_a_rule_is_wrong) {
    ASSERT_ERROR(check(apply, product_op("wrongly_ruled", wrong_rule)), TARRY_ERR_INVALID,
                 "element 1 of input 1");
}

TAPE_TEST(an_op_with_no_rule_is_an_error_only_if_a_gradient_reaches_it) {
    tarry_array *x = watched(VECTOR(3));
    tarry_array *y = apply(scope, (tarry_array *[]){x, x}, (void *)product_op("unruled", NULL));
    ASSERT_OK(backward(times(x, tarry_op_stop_gradient(scope, y)), TARRY_BACKWARD_KEEP));
    ASSERT_ARRAY(gradient_of(x), "(1,)", 9);
    ASSERT_ERROR(backward(times(x, y), 0), TARRY_ERR_UNSUPPORTED, "unruled");
    ASSERT_ERROR(tarry_tape_gradient(tape, x, &y), TARRY_ERR_INVALID, "no backward pass");
}

static tarry_error *misshapen_rule(tarry_scope *in, tarry_backward *step, void *data) {
    (void)data;
    tarry_backward_give(step, 0, tarry_op_zeros(in, DIMS(3), TARRY_F64));
    return NULL;
}

ARRAY_TEST(a_gradient_of_the_wrong_shape_names_the_op) {
    ASSERT_ERROR(check(apply, product_op("misshapen", misshapen_rule)), TARRY_ERR_INVALID,
                 "the gradient of misshapen");
}

static tarry_error *reentrant_rule(tarry_scope *in, tarry_backward *step, void *data) {
    (void)data;
    tarry_scope_set_tape(in, tape);
    return tarry_tape_watch(tape, tarry_op_copy(in, tarry_backward_seed(step, 0)));
}

TAPE_TEST(a_rule_that_uses_its_own_tape_gets_an_error_and_no_deadlock) {
    tarry_array *x = watched(VECTOR(3));
    const tarry_op *op = product_op("reentrant", reentrant_rule);
    ASSERT_ERROR(backward(apply(scope, (tarry_array *[]){x, x}, (void *)op), 0), TARRY_ERR_INVALID,
                 "the tape that called it");
}

ARRAY_TEST(the_checker_refuses_what_it_cannot_check) {
    tarry_array *integers = ZEROS(TARRY_I32, 2), *x = VECTOR(1);
    tarry_gradient_check_options options = {.size = sizeof options, .step = -1};
    ASSERT_ERROR(tarry_gradient_check(engine, NULL, NULL, &x, 1, NULL), TARRY_ERR_INVALID, "fn");
    ASSERT_ERROR(tarry_gradient_check(engine, apply, NULL, &integers, 1, NULL), TARRY_ERR_INVALID,
                 "nothing to check");
    ASSERT_ERROR(tarry_gradient_check(engine, apply, NULL, &x, 1, &options), TARRY_ERR_INVALID,
                 "negative");
}
