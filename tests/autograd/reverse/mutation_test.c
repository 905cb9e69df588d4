/* Gradients through in-place ops and views. */
#include "ndarray/formats/dlpack/tensor.h"
#include "tests/autograd/taped.h"

static tarry_array *square_in_place_then_shift(tarry_scope *in, tarry_array *const *inputs,
                                               void *data) {
    (void)data;
    tarry_array *x = inputs[0];
    tarry_op_multiply_into(in, x, x, x);
    tarry_array *head = tarry_op_slice(in, x, 0, 0, -1, 1);
    tarry_array *tail = tarry_op_slice(in, x, 0, 1, TARRY_NONE, 1);
    tarry_op_multiply_into(in, tail, head, inputs[1]);
    return tarry_op_add(in, x, tarry_op_flip(in, x, NULL, 0));
}

ARRAY_TEST(overwritten_values_and_overlapping_views_keep_their_gradients) {
    tarry_array *inputs[] = {ARRAY(TARRY_F64, DIMS(4), 1, -2, 0.5, 3), SCALAR(TARRY_F64, 1.5)};
    ASSERT_OK(tarry_gradient_check(engine, square_in_place_then_shift, NULL, inputs, 2, NULL));
}

/* Mooncake 1295. */
TAPE_TEST(a_write_through_a_view_from_before_the_watch_counts) {
    tarry_array *x = VECTOR(3, 5), *first = PART(x, 0, 1);
    watched(x);
    tarry_op_multiply_into(scope, first, first, SCALAR(TARRY_F64, 2));
    ASSERT_OK(tarry_tape_backward(tape, PART(x, 0, 1), NULL, 0));
    ASSERT_ARRAY(gradient_of(x), "(2,)", 2, 0);
    ASSERT_ARRAY(gradient_of(first), "(1,)", 2);
    ASSERT_ARRAY(gradient_of(EVERY(x, -1)), "(2,)", 0, 2);
}

TAPE_TEST(arrays_stay_as_the_forward_pass_left_them) {
    tarry_array *x = watched(VECTOR(1, 2, 3)), *factor = VECTOR(4, 5, 6), *seed = VECTOR(1, 1, 2);
    tarry_array *y = times(x, factor);
    tarry_op_copy_into(scope, factor, SCALAR(TARRY_F64, 9));
    tarry_op_multiply_into(scope, x, x, x);
    tarry_op_copy_into(scope, PART(y, 0, 1), PART(x, 1, 2));
    ASSERT_OK(tarry_tape_backward(tape, y, seed, 0));
    ASSERT_ARRAY(gradient_of(x), "(3,)", 0, 9, 12);
    ASSERT_ARRAY(x, "(3,)", 1, 4, 9);
    ASSERT_ARRAY(y, "(3,)", 4, 10, 18);
    ASSERT_ARRAY(factor, "(3,)", 9, 9, 9);
    ASSERT_ARRAY(seed, "(3,)", 1, 1, 2);
}

TAPE_TEST(a_watch_that_begins_midway_is_of_the_value_at_that_point) {
    tarry_array *x = watched(VECTOR(2)), *late = VECTOR(7);
    tarry_array *y = times(x, late);
    watched(y), watched(late);
    tarry_op_multiply_into(scope, y, y, y);
    watched(y);
    ASSERT_OK(backward(tarry_op_add(scope, y, late), 0));
    ASSERT_ARRAY(gradient_of(y), "(1,)", 28);
    ASSERT_ARRAY(gradient_of(x), "(1,)", 28 * 7);
    ASSERT_ARRAY(gradient_of(late), "(1,)", 1);
}

TAPE_TEST(a_clone_of_a_partial_view_has_gradients_of_its_own) {
    tarry_array *x = watched(VECTOR(1, 2, 3, 4));
    tarry_array *clone = watched(tarry_op_clone(scope, PART(x, 1, 4)));
    tarry_op_multiply_into(scope, clone, clone, PART(x, 0, 3));
    ASSERT_OK(backward(clone, 0));
    ASSERT_ARRAY(gradient_of(clone), "(3,)", 1, 2, 3);
    ASSERT_ARRAY(gradient_of(x), "(4,)", 2, 4, 6, 3);
}

TAPE_TEST(a_broadcast_output_sums_its_seed) {
    tarry_array *x = watched(VECTOR(1, 2, 3));
    tarry_array *wide = tarry_op_broadcast_to(scope, PART(x, 1, 3), DIMS(3, 2));
    ASSERT_OK(tarry_tape_backward(tape, wide, COUNTING(TARRY_F64, 3, 2), 0));
    ASSERT_ARRAY(gradient_of(x), "(3,)", 0, 6, 9);
}

TAPE_TEST(sliding_windows_add_to_each_element_that_they_share) {
    static double memory[] = {1, 2, 3, 4, 5};
    static int64_t shape[] = {3, 3}, strides[] = {1, 1};
    static struct DLManagedTensor tensor = {
        .tensor = {memory, TARRY__DL_CPU, 0, 2, TARRY__DL_FLOAT, 64, 1, shape, strides, 0}};
    tarry_array *windows = NULL;
    ASSERT_OK(tarry_array_from_dlpack_legacy(engine, &tensor, &windows));
    watched(windows);
    ASSERT_OK(backward(times(windows, windows), 0));
    ASSERT_ARRAY(gradient_of(windows), "(3, 3)", 2, 8, 18, 8, 18, 16, 18, 16, 10);
    tarry_array_release(windows);
}

TAPE_TEST(a_gradient_has_the_dtype_of_its_array_whatever_the_destination) {
    tarry_array *x = watched(ARRAY(TARRY_F16, DIMS(2), 1, 2)), *to = ZEROS(TARRY_F64, 3, 2);
    tarry_op_multiply_into(scope, to, x, x);
    ASSERT_OK(backward(to, 0));
    ASSERT_EQ(tarry_array_dtype(gradient_of(x)), TARRY_F16);
    ASSERT_ARRAY(gradient_of(x), "(2,)", 6, 12);
}

TAPE_TEST(integers_and_bools_stored_in_floats_are_constants) {
    tarry_array *x = watched(VECTOR(1.5, 2.5));
    tarry_array *whole = tarry_op_copy(scope, x), *mask = tarry_op_copy(scope, x);
    tarry_op_astype_into(scope, whole, x, TARRY_I32);
    tarry_op_greater_into(scope, mask, x, SCALAR(TARRY_F64, 2));
    ASSERT_OK(backward(times(x, tarry_op_add(scope, whole, mask)), 0));
    ASSERT_ARRAY(gradient_of(x), "(2,)", 1, 3);
}

TAPE_TEST(a_rule_sees_the_result_from_before_a_destination_rounded_it) {
    tarry_array *x = watched(VECTOR(0.1, 0.3)), *y = watched(VECTOR(0.1, 0.3));
    tarry_array *narrow = ZEROS(TARRY_F16, 2), *seed = VECTOR(1, 0);
    tarry_op_softmax_into(scope, narrow, x, 0);
    tarry_array *both = tarry_op_add(scope, narrow, tarry_op_softmax(scope, y, 0));
    ASSERT_OK(tarry_tape_backward(tape, both, seed, 0));
    double *rounded = to_numbers(scope, gradient_of(x)), *exact = to_numbers(scope, gradient_of(y));
    ASSERT_NEAR(rounded[0], exact[0], 1e-12);
    free(rounded);
    free(exact);
}

typedef enum {
    BY_MAPPING,
    BY_TASK,
    BY_WRITE,
    BY_COPY,
    BY_EXPORT,
    BY_ANOTHER_SCOPE,
    UNRECORDED_WRITES
} unrecorded_write;

static void write_unseen(tarry_array *x, unrecorded_write way) {
    tarry_mapping *mapping = NULL;
    struct DLManagedTensorVersioned *tensor = NULL;
    tarry_scope *other = tarry_scope_open(engine);
    if (way == BY_MAPPING)
        ASSERT_OK(tarry_array_map(x, TARRY_WRITE, TARRY_FOREVER, &mapping));
    else if (way == BY_TASK)
        PUSH(engine, .deps = {WRITES(tarry_array_var(x))});
    else if (way == BY_WRITE)
        ASSERT_OK(tarry_array_write(x, &(double){7}, sizeof(double)));
    else if (way == BY_COPY)
        ASSERT_OK(tarry_array_copy(x, VECTOR(7)));
    else if (way == BY_EXPORT)
        ASSERT_OK(tarry_array_to_dlpack(x, TARRY_FOREVER, &tensor));
    else
        tarry_op_add_into(other, x, x, x);
    tarry_dlpack_release(tensor);
    tarry_mapping_release(mapping);
    ASSERT_OK(tarry_scope_close(other));
}

ARRAY_TEST(use_after_an_unrecorded_write_is_an_error) {
    for (int way = 0; way < UNRECORDED_WRITES; way++) {
        start_tape();
        tarry_array *x = watched(VECTOR(1, 2)), *y = times(x, x);
        write_unseen(PART(y, 0, 1), way);
        ASSERT_ERROR(backward(y, 0), TARRY_ERR_INVALID, "recorded array of shape (2,)");
        write_unseen(PART(x, 0, 1), way);
        ASSERT(!times(x, x));
        ASSERT_ERROR(tarry_scope_reset(scope), TARRY_ERR_INVALID, "multiply: the watched array");
    }
}

ARRAY_TEST(an_unrecorded_write_after_the_last_use_spoils_nothing) {
    for (int way = 0; way < UNRECORDED_WRITES; way++) {
        start_tape();
        tarry_array *x = watched(VECTOR(1, 2)), *y = times(x, x);
        write_unseen(PART(x, 0, 1), way);
        ASSERT_OK(backward(y, 0));
        ASSERT_ARRAY(gradient_of(x), "(2,)", 2, 4);
    }
}

TAPE_TEST(reading_a_watched_array_is_no_write) {
    tarry_array *x = watched(VECTOR(1, 2));
    tarry_mapping *mapping = NULL;
    ASSERT_OK(tarry_array_map(x, TARRY_READ, TARRY_FOREVER, &mapping));
    tarry_mapping_release(mapping);
    PUSH(engine, .deps = {READS(tarry_array_var(x))});
    ASSERT_OK(tarry_array_wait_to_write(x, TARRY_FOREVER));
    ASSERT_OK(backward(times(x, x), 0));
    ASSERT_ARRAY(gradient_of(x), "(2,)", 2, 4);
}
