/* The op table and the generic call. */
#include "tests/support/arrays.h"

static tarry_value integer(int64_t value) {
    return (tarry_value){.kind = TARRY_VALUE_INT, .integer = value};
}

TEST(every_op_is_described_and_found_by_its_name) {
    size_t count = 0;
    for (const tarry_op *op; (op = tarry_table_at(count)); count++) {
        ASSERT_MSG(tarry_table_find(op->name) == op, "%s is not found", op->name);
        ASSERT_MSG(op->doc[0] && op->output_count > 0, "%s is not described", op->name);
        ASSERT(!(op->flags & TARRY_OP_INTO) || op->output_count == 1);
    }
    ASSERT(count > 50);
    ASSERT(!tarry_table_find("no_such_op") && !tarry_table_find(NULL) && !tarry_table_at(SIZE_MAX));
}

TEST(a_row_gives_the_declared_parameters) {
    const tarry_op *op = tarry_table_find("softmax");
    ASSERT(op && op->input_count == 1 && op->attr_count == 1);
    ASSERT_EQ(op->inputs[0].flags, TARRY_PARAM_POSITIONAL_ONLY);
    ASSERT_STR_EQ(op->attrs[0].name, "axis");
    ASSERT_EQ(op->attrs[0].type, TARRY_PARAM_AXIS);
    ASSERT_EQ(op->attrs[0].flags, TARRY_PARAM_OPTIONAL | TARRY_PARAM_KEYWORD_ONLY);
    ASSERT_EQ(op->attrs[0].initial.integer, -1);
}

ARRAY_TEST(trailing_attributes_take_defaults_and_outputs_may_replace_inputs) {
    const tarry_op *sum = tarry_table_find("sum");
    tarry_value axis = integer(0);
    tarry_array *x = COUNTING(TARRY_I32, 2, 2);
    ASSERT(tarry_invoke(scope, sum, &x, 1, &axis, 1, &x));
    ASSERT_ARRAY(x, "(2,)", 2, 4);
    tarry_array *to = SCALAR(TARRY_F32, 0);
    ASSERT(tarry_invoke_into(scope, sum, to, &x, 1, NULL, 0));
    ASSERT_ARRAY(to, "()", 6);
}

ARRAY_TEST(a_queued_op_keeps_its_own_copy_of_a_list) {
    tarry_array *x = COUNTING(TARRY_I32, 2, 2);
    test_gate gate;
    PUSH_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(x))});
    int64_t axis = 1;
    tarry_array *sum = tarry_op_sum(scope, x, &axis, 1, TARRY_NO_DTYPE, false);
    axis = 0;
    test_gate_open(&gate);
    ASSERT_ARRAY(sum, "(2,)", 1, 5);
}

ARRAY_TEST(a_call_that_does_not_match_its_row_is_refused) {
    const tarry_op *sum = tarry_table_find("sum");
    tarry_array *x[] = {ZEROS(TARRY_F32, 2), ZEROS(TARRY_F32, 2)};
    tarry_array *out = x[0];
    tarry_value attrs[4] = {{.kind = TARRY_VALUE_FLOAT}};
    const tarry_code invalid = TARRY_ERR_INVALID;
    ASSERT_REFUSED(tarry_invoke(attempt, sum, x, 0, NULL, 0, &out), invalid, "sum: x is missing");
    ASSERT(!out);
    ASSERT_REFUSED(tarry_invoke(attempt, NULL, x, 1, NULL, 0, &out), invalid, "op is NULL");
    ASSERT_REFUSED(tarry_invoke(attempt, sum, x, 2, NULL, 0, &out), invalid, "but got 2");
    ASSERT_REFUSED(tarry_invoke(attempt, sum, NULL, 1, NULL, 0, &out), invalid, "inputs is NULL");
    ASSERT_REFUSED(tarry_invoke(attempt, sum, x, 1, NULL, 0, NULL), invalid, "outputs is NULL");
    ASSERT_REFUSED(tarry_invoke(attempt, sum, x, 1, NULL, 1, &out), invalid, "attrs is NULL");
    ASSERT_REFUSED(tarry_invoke(attempt, sum, x, 1, attrs, 4, &out), invalid, "but got 4");
    ASSERT_REFUSED(tarry_invoke(attempt, sum, x, 1, attrs, 1, &out), invalid, "axis must be");
    ASSERT_REFUSED(tarry_invoke_into(attempt, sum, NULL, x, 1, NULL, 0), invalid, "is NULL");
    ASSERT_REFUSED(tarry_invoke_into(attempt, tarry_table_find("clone"), x[0], x, 1, NULL, 0),
                   invalid, "takes no destination");
}
