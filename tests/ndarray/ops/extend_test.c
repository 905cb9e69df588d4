/* Ops that a user registers. */
#include "tests/support/arrays.h"

static tarry_error *infer(tarry_call *call, void *data) {
    (void)data;
    const tarry_operand *x = tarry_call_input(call, 0);
    ASSERT(!x->data && !tarry_call_output(call, 0) && !tarry_call_input(call, 2) &&
           !tarry_call_task(call));
    if (x->dtype != TARRY_F32)
        return tarry_error_create(TARRY_ERR_INVALID, "x must be float32");
    return tarry_call_set_output(call, 0, TARRY_F32, x->shape, x->ndim);
}

/* Reverses and scales, which goes wrong if the output overlaps the input. */
static void reverse_piece(void *call, int64_t begin, int64_t end) {
    const tarry_operand *x = tarry_call_input(call, 0);
    float *result = tarry_call_output(call, 0)->data;
    for (int64_t i = begin; i < end; i++)
        result[i] =
            ((const float *)x->data)[x->count - 1 - i] * (float)tarry_call_attr(call, 0)->real;
}

static tarry_error *kernel(tarry_call *call, void *data) {
    (void)data;
    if (tarry_call_input(call, 1)->dtype != TARRY_NO_DTYPE)
        return tarry_error_create(TARRY_ERR_TASK, "poisoned");
    return tarry_task_parallel_for(tarry_call_task(call), reverse_piece, call,
                                   tarry_call_input(call, 0)->count, 1);
}

static tarry_error *add_op(tarry_op row, const tarry_op **out) {
    return tarry_table_register(
        &(tarry_op_definition){sizeof(tarry_op_definition), &row, infer, kernel, NULL}, out);
}

static const tarry_op *register_reverse(void) {
    char name[] = "reverse";
    tarry_param inputs[] = {
        {.name = "x", .type = TARRY_PARAM_ARRAY},
        {.name = "poison", .type = TARRY_PARAM_ARRAY, .flags = TARRY_PARAM_OPTIONAL}};
    tarry_param scale = {
        "scale", TARRY_PARAM_FLOAT, TARRY_PARAM_OPTIONAL, {TARRY_VALUE_INT, .integer = 2}, NULL};
    const tarry_op *op = NULL;
    ASSERT_OK(add_op((tarry_op){name, "Reverses.", inputs, 2, &scale, .attr_count = 1}, &op));
    name[0] = '?';
    scale.initial.integer = 0;
    return op;
}

ARRAY_TEST(a_registered_op_is_in_the_table) {
    const tarry_op *op = register_reverse();
    size_t index = 0;
    while (tarry_table_at(index + 1))
        index++;
    ASSERT(tarry_table_at(index) == op && tarry_table_find("reverse") == op &&
           !tarry_table_find("reversed"));
    ASSERT_STR_EQ(op->attrs[0].name, "scale");
    ASSERT(op->output_count == 1 && op->flags == TARRY_OP_INTO);
}

ARRAY_TEST(a_registered_op_takes_views_defaults_and_destinations) {
    const tarry_op *op = register_reverse();
    tarry_array *x = COUNTING(TARRY_F32, 5);
    tarry_array *strided = EVERY(x, 2);
    tarry_array *result = NULL;
    ASSERT(tarry_invoke(scope, op, &strided, 1, NULL, 0, &result));
    ASSERT(
        tarry_invoke_into(scope, op, x, &x, 1, &(tarry_value){TARRY_VALUE_FLOAT, .real = -1}, 1));
    ASSERT_ARRAY(result, "(3,)", 8, 4, 0);
    ASSERT_ARRAY(x, "(5,)", -4, -3, -2, -1, 0);
}

ARRAY_TEST(a_registered_op_fails_at_the_call_or_on_its_output) {
    const tarry_op *op = register_reverse();
    tarry_array *integers = ZEROS(TARRY_I32, 2);
    tarry_array *x = ZEROS(TARRY_F32, 2);
    tarry_array *result = NULL;
    ASSERT_REFUSED(tarry_invoke(attempt, op, &integers, 1, NULL, 0, &result), TARRY_ERR_INVALID,
                   "reverse: x must be float32");
    ASSERT(tarry_invoke(scope, op, (tarry_array *[]){x, x}, 2, NULL, 0, &result));
    ASSERT_ERROR(tarry_array_wait_to_read(result, TARRY_FOREVER), TARRY_ERR_TASK,
                 "task 'reverse' failed: poisoned");
}

TEST(a_bad_definition_is_refused) {
    register_reverse();
    tarry_param twice[] = {{.name = "x", .type = TARRY_PARAM_ARRAY},
                           {.name = "x", .type = TARRY_PARAM_ARRAY}};
    tarry_param axis = {
        "axis", TARRY_PARAM_AXIS, TARRY_PARAM_OPTIONAL, {TARRY_VALUE_FLOAT, .real = 0.5}, NULL};
    ASSERT_ERROR(add_op((tarry_op){.name = "reverse"}, NULL), TARRY_ERR_INVALID,
                 "already is an op named 'reverse'");
    ASSERT_ERROR(add_op((tarry_op){.name = "add"}, NULL), TARRY_ERR_INVALID,
                 "already is an op named 'add'");
    ASSERT_ERROR(add_op((tarry_op){.name = "my op"}, NULL), TARRY_ERR_INVALID, "not an identifier");
    ASSERT_ERROR(add_op((tarry_op){"f", .inputs = twice, .input_count = 2}, NULL),
                 TARRY_ERR_INVALID, "two parameters");
    ASSERT_ERROR(add_op((tarry_op){"f", .attrs = twice, .attr_count = 1}, NULL), TARRY_ERR_INVALID,
                 "no attribute's");
    ASSERT_ERROR(add_op((tarry_op){"f", .attrs = &axis, .attr_count = 1}, NULL), TARRY_ERR_INVALID,
                 "axis must be an integer");
    ASSERT_ERROR(add_op((tarry_op){"f", .attr_count = 13}, NULL), TARRY_ERR_LIMIT, "12 attributes");
    ASSERT_ERROR(tarry_table_register(NULL, NULL), TARRY_ERR_INVALID, "needs its op");
    ASSERT(!tarry_table_find("f"));
}

static tarry_error *infer_like_first(tarry_call *call, void *data) {
    const tarry_operand *x = tarry_call_input(call, 0);
    return tarry_call_set_output(call, 0, x->dtype, x->shape, data ? 0 : x->ndim);
}

static tarry_error *masked_difference(tarry_call *call, void *data) {
    (void)data;
    const tarry_operand *result = tarry_call_output(call, 0);
    const float *a = tarry_call_input(call, 0)->data, *b = tarry_call_input(call, 1)->data;
    const bool *mask = tarry_call_input(call, 2)->data;
    for (size_t i = 0; i < 3; i++)
        ASSERT(TARRY__SAME_SHAPE(tarry_call_input(call, i), result));
    for (int64_t i = 0; i < result->count; i++)
        ((float *)result->data)[i] = mask[i] ? a[i] - b[i] : 0;
    return NULL;
}

static const tarry_op *register_map(const char *name, bool drops_axes) {
    const uint32_t float32 = TARRY_PARAM_TAKES(TARRY_F32);
    tarry_param inputs[] = {{.name = "a", .type = TARRY_PARAM_ARRAY, .flags = float32},
                            {.name = "b", .type = TARRY_PARAM_ARRAY, .flags = float32},
                            {.name = "mask", .type = TARRY_PARAM_ARRAY, .flags = TARRY_PARAM_MASK}};
    tarry_op row = {name, .inputs = inputs, .input_count = 3, .flags = TARRY_OP_ELEMENTWISE};
    const tarry_op *op = NULL;
    ASSERT_OK(tarry_table_register(&(tarry_op_definition){sizeof(tarry_op_definition), &row,
                                                          infer_like_first, masked_difference,
                                                          drops_axes ? "yes" : NULL},
                                   &op));
    return op;
}

TEST(a_registered_op_that_declares_nothing_is_of_no_kind_and_takes_any_real_values) {
    const tarry_op *op = register_reverse();
    ASSERT_EQ(tarry_table_kind(op), TARRY_KIND_OTHER);
    ASSERT_EQ(tarry_table_role(op, 1, 2), TARRY_ROLE_VALUES);
    ASSERT_EQ(tarry_table_dtypes(op, 1, 2), tarry_table_dtypes(tarry_table_find("less"), 0, 1));
}

ARRAY_TEST(a_registered_map_gets_its_inputs_promoted_and_broadcast) {
    const tarry_op *op = register_map("difference", false);
    ASSERT_EQ(tarry_table_kind(op), TARRY_KIND_MAP);
    ASSERT_EQ(tarry_table_dtypes(op, 0, 3), 1 << TARRY_F32);
    tarry_array *inputs[] = {SCALAR(TARRY_I8, 9), COUNTING(TARRY_F32, 3),
                             ARRAY(TARRY_BOOL, DIMS(3), 1, 0, 1)};
    tarry_array *result = NULL, *wide = ZEROS(TARRY_F64, 2, 3);
    ASSERT(tarry_invoke(scope, op, inputs, 3, NULL, 0, &result));
    ASSERT_ARRAY(result, "(3,)", 9, 0, 7);
    ASSERT(tarry_invoke_into(scope, op, wide, inputs, 3, NULL, 0));
    ASSERT_ARRAY(wide, "(2, 3)", 9, 0, 7, 9, 0, 7);
}

ARRAY_TEST(what_a_registered_op_declares_is_enforced) {
    const tarry_op *op = register_map("difference", false), *liar = register_map("liar", true);
    tarry_array *x = ZEROS(TARRY_F32, 2), *doubles = ZEROS(TARRY_F64, 2), *result = NULL;
    tarry_array *mask = ZEROS(TARRY_BOOL, 2), *longer = ZEROS(TARRY_BOOL, 3);
    ASSERT_REFUSED(
        tarry_invoke(attempt, op, (tarry_array *[]){x, doubles, mask}, 3, NULL, 0, &result),
        TARRY_ERR_INVALID, "float32 and float64, which promote to float64; it needs float32");
    ASSERT_REFUSED(tarry_invoke(attempt, op, (tarry_array *[]){x, x, x}, 3, NULL, 0, &result),
                   TARRY_ERR_INVALID, "difference: mask must be bool, not float32");
    ASSERT_REFUSED(tarry_invoke(attempt, op, (tarry_array *[]){x, x, longer}, 3, NULL, 0, &result),
                   TARRY_ERR_INVALID, "do not broadcast");
    ASSERT_REFUSED(tarry_invoke(attempt, liar, (tarry_array *[]){x, x, mask}, 3, NULL, 0, &result),
                   TARRY_ERR_INVALID, "elementwise, but its shape rule gave () for inputs of (2,)");
}

TEST(a_declaration_that_cannot_hold_is_refused) {
    tarry_param both = {"x", TARRY_PARAM_ARRAY, .flags = TARRY_PARAM_INDICES | TARRY_PARAM_MASK};
    ASSERT_ERROR(add_op((tarry_op){"f", .inputs = &both, .input_count = 1}, NULL),
                 TARRY_ERR_INVALID, "both indices and a mask");
    ASSERT_ERROR(add_op((tarry_op){"f", .flags = TARRY_OP_REDUCE | TARRY_OP_PRODUCT}, NULL),
                 TARRY_ERR_INVALID, "more than one kind");
    ASSERT_ERROR(add_op((tarry_op){"f", .flags = TARRY_OP_VIEW}, NULL), TARRY_ERR_INVALID,
                 "only built-in ops");
}
