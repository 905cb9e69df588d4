/* Scopes: what they own, and their one error. */
#include "tests/support/arrays.h"

ARRAY_TEST(a_reset_frees_every_result_that_was_not_retained) {
    tarry_array *x = SCALAR(TARRY_F64, 0);
    for (int i = 0; i < 200; i++)
        x = tarry_op_add(scope, x, SCALAR(TARRY_F64, 1));
    tarry_array_retain(x);
    ASSERT_OK(tarry_scope_reset(scope));
    ASSERT_EQ(settled_stats().live_bytes, sizeof(double));
    ASSERT_ARRAY(x, "()", 200);
    tarry_array_release(x);
}

ARRAY_TEST(results_can_be_dropped_in_any_order) {
    tarry_array *arrays[50];
    for (int i = 0; i < 50; i++)
        arrays[i] = tarry_op_full(scope, DIMS(1), i, TARRY_U8);
    for (int i = 0; i < 50; i++) {
        tarry_scope_drop(scope, arrays[i * 7 % 50]);
        ASSERT_EQ(settled_stats().live_bytes, 49 - i);
    }
}

ARRAY_TEST(dropping_what_the_scope_does_not_own_is_an_error) {
    tarry_array *x = ZEROS(TARRY_F32, 2);
    ASSERT_REFUSED(tarry_scope_drop(attempt, x), TARRY_ERR_INVALID, "does not own");
    ASSERT_ARRAY(x, "(2,)", 0, 0);
}

ARRAY_TEST(after_an_error_calls_do_nothing_until_the_reset) {
    tarry_array *x = ZEROS(TARRY_F32, 2);
    ASSERT(!tarry_op_add(scope, x, ZEROS(TARRY_F32, 3)));
    ASSERT(!tarry_op_exp(scope, x));
    ASSERT(!tarry_op_exp(scope, NULL));
    ASSERT(!SCALAR(TARRY_F32, 1));
    tarry_op_exp_into(scope, x, x);
    assert_no_work_since((tarry_stats){0});
    ASSERT_EQ(tarry_error_code(tarry_scope_error(scope)), TARRY_ERR_INVALID);
    ASSERT_ERROR(tarry_scope_reset(scope), TARRY_ERR_INVALID, "add: shapes (2,) and (3,)");
    ASSERT_ARRAY(SCALAR(TARRY_F32, 1), "()", 1);
}

TEST(a_missing_scope_or_engine_is_an_error_at_the_close) {
    ASSERT(!tarry_op_zeros(NULL, DIMS(1), TARRY_F32));
    ASSERT_ERROR(tarry_scope_close(NULL), TARRY_ERR_NO_MEMORY, "memory");
    scope = tarry_scope_open(NULL);
    ASSERT_ERROR(tarry_scope_reset(scope), TARRY_ERR_INVALID, "engine");
    ASSERT(!ZEROS(TARRY_F32, 1));
    ASSERT_ERROR(tarry_scope_close(scope), TARRY_ERR_INVALID, "engine");
}

TEST(a_scope_keeps_its_closed_engine_alive_and_refuses_work) {
    engine = ENGINE(.workers = 1);
    scope = tarry_scope_open(engine);
    tarry_array *x = SCALAR(TARRY_U8, 1);
    test_engine_finish(engine);

    uint8_t byte = 0;
    tarry_array *clone = NULL;
    ASSERT_ERROR(tarry_array_read(x, &byte, 1, 0), TARRY_ERR_CLOSED, "closed");
    ASSERT_ERROR(tarry_array_write(x, &byte, 1), TARRY_ERR_CLOSED, "closed");
    ASSERT_ERROR(tarry_array_copy(x, x), TARRY_ERR_CLOSED, "closed");
    ASSERT_ERROR(tarry_array_clone(x, &clone), TARRY_ERR_CLOSED, "closed");
    ASSERT(!tarry_op_add(scope, x, x));
    ASSERT_ERROR(tarry_scope_close(scope), TARRY_ERR_CLOSED, "closed");
}
