/* Bad input gets a clear error, and queues nothing. */
#include "tests/support/arrays.h"

static tarry_error *create(tarry_dtype dtype, const int64_t *shape, size_t ndim) {
    tarry_array *array = NULL;
    tarry_error *error = tarry_array_create(engine, dtype, shape, ndim, TARRY_ALLOC_NOW, &array);
    ASSERT(!array);
    return error;
}

ARRAY_TEST(an_array_that_cannot_exist_is_not_created) {
    const int64_t many[TARRY_MAX_NDIM + 1] = {0};
    ASSERT_ERROR(create(TARRY_NO_DTYPE, DIMS(1)), TARRY_ERR_INVALID, "0 is not a dtype");
    ASSERT_ERROR(create(TARRY__DTYPE_COUNT, DIMS(1)), TARRY_ERR_INVALID, "is not a dtype");
    ASSERT_ERROR(create(TARRY_U8, NULL, 2), TARRY_ERR_INVALID, "shape is NULL");
    ASSERT_ERROR(create(TARRY_U8, DIMS(2, -3)), TARRY_ERR_INVALID, "(2, -3) has a negative");
    ASSERT_ERROR(create(TARRY_U8, many, TARRY_MAX_NDIM + 1), TARRY_ERR_LIMIT, "33 dimensions");
    ASSERT_ERROR(create(TARRY_F64, DIMS(INT64_C(1) << 60)), TARRY_ERR_LIMIT, "overflows");
    ASSERT_ERROR(create(TARRY_U8, DIMS(0, INT64_MAX, 2)), TARRY_ERR_LIMIT, "overflows");
    assert_no_work_since((tarry_stats){0});
}

ARRAY_TEST(the_largest_array_fails_for_lack_of_memory) {
    ASSERT_ERROR(create(TARRY_U8, DIMS(INT64_MAX)), TARRY_ERR_NO_MEMORY, "9223372036854775807");
    tarry_array *last = PART(ZEROS(TARRY_U8, INT64_MAX), -1, TARRY_NONE);
    uint8_t byte = 1;
    ASSERT_ERROR(tarry_array_read(last, &byte, 1, TARRY_FOREVER), TARRY_ERR_NO_MEMORY, "bytes");
    ASSERT_OK(tarry_array_write(last, &byte, 1));
    ASSERT_ERROR(tarry_array_wait_to_read(last, TARRY_FOREVER), TARRY_ERR_NO_MEMORY, "bytes");
}

ARRAY_TEST(null_handles_are_named) {
    const tarry_code invalid = TARRY_ERR_INVALID;
    tarry_array *x = ZEROS(TARRY_U8, 1);
    tarry_array *out = NULL;
    tarry_mapping *mapping = NULL;
    void *data = NULL;
    ASSERT_ERROR(tarry_array_create(NULL, TARRY_U8, NO_DIMS, 0, &out), invalid, "engine is NULL");
    ASSERT_ERROR(tarry_array_create(engine, TARRY_U8, NO_DIMS, 0, NULL), invalid, "out is NULL");
    ASSERT_ERROR(tarry_array_copy(NULL, x), invalid, "to is NULL");
    ASSERT_ERROR(tarry_array_copy(x, NULL), invalid, "from is NULL");
    ASSERT_ERROR(tarry_array_clone(NULL, &out), invalid, "array is NULL");
    ASSERT_ERROR(tarry_array_clone(x, NULL), invalid, "out is NULL");
    ASSERT_ERROR(tarry_array_wait_to_read(NULL, 0), invalid, "array is NULL");
    ASSERT_ERROR(tarry_array_wait_to_write(NULL, 0), invalid, "array is NULL");
    ASSERT_ERROR(tarry_array_write(NULL, "", 1), invalid, "array is NULL");
    ASSERT_ERROR(tarry_array_write(x, NULL, 1), invalid, "bytes is NULL");
    ASSERT_ERROR(tarry_array_read(NULL, &data, 1, 0), invalid, "array is NULL");
    ASSERT_ERROR(tarry_array_read(x, NULL, 1, 0), invalid, "bytes is NULL");
    ASSERT_ERROR(tarry_array_map(NULL, TARRY_READ, 0, &mapping), invalid, "array is NULL");
    ASSERT_ERROR(tarry_array_map(x, TARRY_READ, 0, NULL), invalid, "out is NULL");
    ASSERT_ERROR(tarry_task_data(NULL, x, &data), invalid, "task is NULL");
    ASSERT_REFUSED(tarry_op_add(attempt, x, NULL), invalid, "add: x2 is NULL");
    assert_no_work_since((tarry_stats){0});
}

TEST(queries_and_releases_accept_null) {
    ASSERT(!tarry_array_engine(NULL) && !tarry_array_var(NULL) && !tarry_array_retain(NULL));
    ASSERT(!tarry_array_shape(NULL) && !tarry_array_strides(NULL) && !tarry_mapping_data(NULL));
    ASSERT(!tarry_array_dtype(NULL) && !tarry_array_ndim(NULL) && !tarry_array_size(NULL));
    ASSERT(!tarry_array_is_allocated(NULL));
    tarry_array_release(NULL);
    tarry_mapping_release(NULL);
}

ARRAY_TEST(mismatched_sizes_dtypes_and_engines_are_refused) {
    const tarry_code invalid = TARRY_ERR_INVALID;
    tarry_array *x = ZEROS(TARRY_F32, 2);
    tarry_mapping *mapping = NULL;
    char bytes[9] = {0};
    ASSERT_ERROR(tarry_array_write(x, bytes, 7), invalid, "7 bytes, but shape (2,) in float32");
    ASSERT_ERROR(tarry_array_read(x, bytes, 9, 0), invalid, "9 bytes");
    ASSERT_ERROR(tarry_array_map(x, 0, 0, &mapping), invalid, "0 is not an access");
    ASSERT_ERROR(tarry_array_copy(x, ZEROS(TARRY_I32, 2)), invalid, "int32 to float32");
    ASSERT_ERROR(tarry_array_copy(x, ZEROS(TARRY_F32, 3)), invalid, "(3,)");

    workspace other = open_workspace(1);
    tarry_array *foreign = tarry_op_zeros(other.scope, DIMS(2), TARRY_F32);
    ASSERT_ERROR(tarry_array_copy(x, foreign), invalid, "engine");
    ASSERT_REFUSED(tarry_op_exp_into(attempt, foreign, x), invalid, "engine");
    ASSERT_REFUSED(tarry_op_clone(attempt, foreign), invalid, "engine");
    close_workspace(other);
    assert_no_work_since((tarry_stats){0});
}

ARRAY_TEST(impossible_views_are_refused) {
    const tarry_code invalid = TARRY_ERR_INVALID;
    tarry_array *x = ZEROS(TARRY_F32, 2, 3);
    ASSERT_REFUSED(tarry_op_slice(attempt, x, 2, 0, 1, 1), invalid, "axis 2 is out of range");
    ASSERT_REFUSED(tarry_op_slice(attempt, x, 0, 0, 1, 0), invalid, "step is 0");
    ASSERT_REFUSED(tarry_op_permute_dims(attempt, x, DIMS(1, -1)), invalid, "named twice");
    ASSERT_REFUSED(tarry_op_permute_dims(attempt, x, DIMS(0)), invalid, "(0,) do not match");
    ASSERT_REFUSED(tarry_op_expand_dims(attempt, x, 3), invalid, "axis 3");
    ASSERT_REFUSED(tarry_op_broadcast_to(attempt, x, DIMS(3)), invalid, "(2, 3) does not");
    ASSERT_REFUSED(tarry_op_broadcast_to(attempt, x, DIMS(-1, 2, 3)), invalid, "negative");
    ASSERT_REFUSED(tarry_op_reshape(attempt, x, DIMS(4, -1), false), invalid, "(2, 3) to (4, -1)");
    ASSERT_REFUSED(tarry_op_reshape(attempt, x, DIMS(0, -1), false), invalid, "(2, 3) to (0, -1)");
    ASSERT_REFUSED(tarry_op_reshape(attempt, x, DIMS(-1, -1), false), invalid, "(-1, -1)");
}

ARRAY_TEST(results_whose_size_overflows_are_refused) {
    const int64_t huge = INT64_C(1) << 40;
    tarry_array *row = ZEROS(TARRY_U8, huge);
    tarry_array *column = ZEROS(TARRY_U8, huge, 1);
    tarry_array *largest = ZEROS(TARRY_U8, INT64_MAX);
    const tarry_code limit = TARRY_ERR_LIMIT;
    ASSERT_REFUSED(tarry_op_add(attempt, row, column), limit, "overflows");
    ASSERT_REFUSED(tarry_op_astype(attempt, largest, TARRY_I16), limit, "overflows");
    ASSERT_REFUSED(tarry_op_broadcast_to(attempt, row, DIMS(huge, huge)), limit, "overflows");
    ASSERT_REFUSED(tarry_op_reshape(attempt, row, DIMS(huge, huge), true), limit, "overflows");
    ASSERT_REFUSED(tarry_op_full(attempt, DIMS(huge, huge), 1, TARRY_U8), limit, "overflows");
}
