/* What the table says of each op is true. */
#include <math.h>

#include "tests/ndarray/ops/sample.h"

#define EACH_DTYPE(dtype) for (tarry_dtype dtype = TARRY_BOOL; (dtype) <= TARRY_C128; (dtype)++)

static void assert_outcome(sample *self, bool is_listed, tarry_dtype dtype) {
    tarry_error *error = sample_call(self);
    const char *name = self->op->name, *message = error ? tarry_error_message(error) : "no error";
    if (is_listed)
        ASSERT_MSG(!error, "%s lists %s: %s", name, tarry_dtype_name(dtype), message);
    else
        ASSERT_MSG(error && tarry_error_subject(error) == TARRY_ABOUT_DTYPE &&
                       strstr(message, name) && strstr(message, tarry_dtype_name(dtype)),
                   "%s does not list %s: %s", name, tarry_dtype_name(dtype), message);
    tarry_error_release(error);
}

static bool is_promoted(const sample *self, size_t index) {
    return tarry_table_kind(self->op) == TARRY_KIND_MAP && holds_values(self, index);
}

TABLE_TEST(an_input_takes_the_dtypes_that_it_lists_and_no_others) {
    if (strcmp(self->op->name, "astype") == 0) /* which drops no imaginary part */
        self->attrs[0] = tarry__int_value(TARRY_C128);
    for (size_t i = 0; i < self->count; i++) {
        sample changed = *self;
        EACH_DTYPE(dtype) {
            for (size_t other = 0; other < self->count; other++) {
                if (other == i || (is_promoted(self, i) && is_promoted(self, other)))
                    sample_set(&changed, other, dtype);
            }
            if (self->op->flags & TARRY_OP_UPDATES && holds_values(self, i) &&
                tarry__is_complex(dtype))
                sample_set(&changed, 0, dtype);
            assert_outcome(&changed, takes(self, i, dtype), dtype);
        }
    }
}

TABLE_TEST(a_map_goes_by_the_dtype_that_its_values_promote_to) {
    if (self->count < 2 || !is_promoted(self, self->count - 1))
        return;
    const size_t last = self->count - 1;
    tarry_array *of_dtype[TARRY__DTYPE_COUNT];
    EACH_DTYPE(dtype) {
        sample_set(self, last, dtype);
        of_dtype[dtype] = self->inputs[last];
    }
    EACH_DTYPE(a) {
        for (size_t i = 0; i < last; i++)
            self->inputs[i] = of_dtype[a];
        EACH_DTYPE(b) {
            tarry_dtype promoted = tarry_dtype_promote(a, b);
            self->inputs[last] = of_dtype[b];
            assert_outcome(self, takes(self, last, promoted), promoted);
        }
    }
}

TABLE_TEST(a_dtype_attribute_takes_the_dtypes_that_it_lists_and_no_others) {
    const uint32_t reals = TARRY_PARAM_BOOLS | TARRY_PARAM_INTEGERS | TARRY_PARAM_FLOATS;
    for (size_t i = 0; i < self->op->attr_count; i++) {
        const tarry_param *param = &self->op->attrs[i];
        if (param->type != TARRY_PARAM_DTYPE)
            continue;
        const uint32_t taken = param->flags & (reals | TARRY_PARAM_COMPLEX) ? param->flags : reals;
        EACH_DTYPE(dtype) {
            self->attrs[i] = tarry__int_value(dtype);
            assert_outcome(self, taken & TARRY_PARAM_TAKES(dtype), dtype);
        }
    }
}

static tarry_array *result_of(sample *self) {
    ASSERT_OK(sample_call(self));
    return self->results[0];
}

static bool are_equal_reals(tarry_array *a, tarry_array *b) {
    bool equal = TARRY__SAME_SHAPE(a, b);
    double *left = to_numbers(scope, a), *right = to_numbers(scope, b);
    for (int64_t i = 0; equal && i < tarry_array_size(a); i++)
        equal = left[i] == right[i] || (isnan(left[i]) && isnan(right[i]));
    free(left);
    free(right);
    return equal;
}

static bool are_equal(tarry_array *a, tarry_array *b) {
    return tarry_array_dtype(a) == tarry_array_dtype(b) &&
           are_equal_reals(tarry_op_real(scope, a), tarry_op_real(scope, b)) &&
           are_equal_reals(tarry_op_imag(scope, a), tarry_op_imag(scope, b));
}

static tarry_array *last_element(tarry_array *matrix) {
    return tarry_op_index(scope, matrix, DIMS(TARRY_INDEX_INTEGER, 1, TARRY_INDEX_INTEGER, 1));
}

TABLE_TEST(a_map_treats_each_element_alone) {
    if (tarry_table_kind(self->op) != TARRY_KIND_MAP)
        return;
    tarry_array *expected = last_element(self->results[0]);
    for (size_t i = 0; i < self->count; i++)
        self->inputs[i] = last_element(self->inputs[i]);
    ASSERT_MSG(are_equal(result_of(self), expected), "%s", self->op->name);
}

TABLE_TEST(reductions_and_only_they_make_one_element_of_one_array) {
    bool reduces = self->count == 1 && tarry_array_ndim(self->results[0]) == 0 && !is_linalg(self);
    ASSERT_MSG(reduces == (tarry_table_kind(self->op) == TARRY_KIND_REDUCE), "%s", self->op->name);
}

TABLE_TEST(a_product_is_linear_in_each_of_its_first_two_inputs) {
    if (tarry_table_kind(self->op) != TARRY_KIND_PRODUCT)
        return;
    self->count = 2;
    for (size_t i = 0; i < 2; i++) {
        tarry_array *before = result_of(self);
        self->inputs[i] = tarry_op_add(scope, self->inputs[i], self->inputs[i]);
        ASSERT_MSG(are_equal(result_of(self), tarry_op_add(scope, before, before)), "%s",
                   self->op->name);
    }
}

TABLE_TEST(views_and_only_they_share_the_chunk_of_their_input) {
    bool shares = tarry_array_chunk(self->results[0]) == tarry_array_chunk(self->inputs[0]);
    ASSERT_MSG(shares == (tarry_table_kind(self->op) == TARRY_KIND_VIEW), "%s", self->op->name);
}

TABLE_TEST(indices_and_only_they_can_be_out_of_range) {
    if (strcmp(self->op->name, "rope") == 0) /* every integer is a position */
        return;
    if (is_linalg(self)) /* a matrix of one number is singular */
        return;
    for (size_t i = 0; i < self->count; i++) {
        if (!takes(self, i, TARRY_I64))
            continue;
        sample changed = *self;
        sample_set(&changed, i, TARRY_I64);
        int64_t negative[64];
        for (size_t j = 0; j < 64; j++)
            negative[j] = -3;
        ASSERT_OK(
            tarry_array_write(changed.inputs[i], negative, tarry__array_bytes(changed.inputs[i])));
        for (size_t other = 0; other < self->count; other++) {
            if (is_promoted(self, other) && other != i)
                sample_set(&changed, other, TARRY_I64);
        }
        tarry_error *error = sample_call(&changed);
        bool is_indices = tarry_table_role(self->op, i, self->count) == TARRY_ROLE_INDICES;
        ASSERT_MSG(is_indices == (error != NULL), "input %zu of %s", i, self->op->name);
        tarry_error_release(error);
    }
}

TABLE_TEST(a_mask_selects_but_has_no_say_in_the_dtype) {
    for (size_t i = 0; i < self->count; i++) {
        if (tarry_table_role(self->op, i, self->count) != TARRY_ROLE_MASK)
            continue;
        tarry_array *of_all = self->results[0];
        ASSERT_EQ(tarry_array_dtype(of_all), TARRY_F32);
        self->inputs[i] = tarry_op_logical_not(scope, self->inputs[i]);
        if (self->op->flags & TARRY_OP_UPDATES)
            self->inputs[self->count - 1] = SCALAR(TARRY_F32, 0);
        ASSERT_MSG(!are_equal(result_of(self), of_all), "%s", self->op->name);
    }
}

TABLE_TEST(an_update_gives_the_dtype_and_shape_of_its_first_input) {
    if (!(self->op->flags & TARRY_OP_UPDATES))
        return;
    ASSERT(holds_values(self, self->count - 1));
    sample_set(self, self->count - 1, TARRY_F64);
    tarry_array *result = result_of(self);
    ASSERT(tarry_array_dtype(result) == TARRY_F32 && TARRY__SAME_SHAPE(result, self->inputs[0]));
}

TABLE_TEST(an_op_that_goes_by_value_gives_the_same_in_a_wider_dtype) {
    if (!(self->op->flags & TARRY_OP_BY_VALUE))
        return;
    self->inputs[0] = ARRAY(TARRY_I8, DIMS(3), 127, -128, 5);
    self->inputs[1] = ARRAY(TARRY_I8, DIMS(3), 3, -1, 5);
    tarry_array *narrow = result_of(self);
    self->inputs[1] = tarry_op_astype(scope, self->inputs[1], TARRY_I64);
    ASSERT_MSG(are_equal(result_of(self), narrow), "%s", self->op->name);
}

TEST(the_table_has_answers_for_lists_and_for_what_is_not_there) {
    const tarry_op *scatter = tarry_table_find("scatter"), *add = tarry_table_find("add");
    const tarry_role roles[] = {TARRY_ROLE_VALUES, TARRY_ROLE_INDICES, TARRY_ROLE_INDICES,
                                TARRY_ROLE_VALUES, TARRY_ROLE_NONE};
    for (size_t i = 0; i < 5; i++)
        ASSERT_EQ(tarry_table_role(scatter, i, 4), roles[i]);
    ASSERT_EQ(tarry_table_role(add, 1, 0), TARRY_ROLE_VALUES);
    ASSERT_EQ(tarry_table_dtypes(add, 2, 3), 0);
    ASSERT_EQ(tarry_table_kind(NULL), TARRY_KIND_OTHER);
    ASSERT_EQ(tarry_table_role(NULL, 0, 1), TARRY_ROLE_NONE);
    ASSERT(!tarry_table_has_gradient(NULL));
}

TEST(the_flags_for_families_of_dtypes_name_their_members) {
    EACH_DTYPE(dtype) {
        tarry__kind kind = tarry__dtype_kind(dtype);
        uint32_t flag = TARRY_PARAM_TAKES(dtype);
        ASSERT_EQ((flag & TARRY_PARAM_BOOLS) != 0, kind == TARRY__KIND_BOOL);
        ASSERT_EQ((flag & TARRY_PARAM_FLOATS) != 0, kind == TARRY__KIND_FLOAT);
        ASSERT_EQ((flag & TARRY_PARAM_COMPLEX) != 0, kind == TARRY__KIND_COMPLEX);
        ASSERT_EQ((flag & TARRY_PARAM_INTEGERS) != 0,
                  kind == TARRY__KIND_SIGNED || kind == TARRY__KIND_UNSIGNED);
    }
}
