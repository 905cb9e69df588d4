/* Views. Random chains of them are checked against a model that lists the position of each element
 * in the chunk, and knows nothing of strides. */
#include "tests/support/arrays.h"

enum {
    MAX_AXES = 4,
    MAX_ELEMENTS = 144
};

typedef struct {
    size_t ndim;
    int64_t shape[MAX_AXES];
    int64_t size;
    double positions[MAX_ELEMENTS];
} model;

static unsigned seed = 1;

static int64_t pick(int64_t count) {
    return rand_r(&seed) % count;
}

/* The distance between neighbours along an axis, in the list of positions. */
static int64_t step_of(const model *of, size_t axis) {
    return tarry__shape_size(of->shape + axis + 1, of->ndim - axis - 1);
}

static int64_t index_on(const model *of, size_t axis, int64_t element) {
    return element / step_of(of, axis) % of->shape[axis];
}

static void pick_shape(model *self) {
    self->ndim = 1 + (size_t)pick(MAX_AXES);
    int64_t rest = self->size;
    for (size_t axis = 0; axis + 1 < self->ndim; axis++) {
        do
            self->shape[axis] = 1 + pick(rest < 12 ? rest : 12);
        while (rest % self->shape[axis] != 0);
        rest /= self->shape[axis];
    }
    self->shape[self->ndim - 1] = rest;
}

static tarry_array *slice(tarry_array *array, model *self) {
    model old = *self;
    size_t axis = (size_t)pick((int64_t)old.ndim);
    int64_t start = pick(old.shape[axis]);
    int64_t step = (1 + pick(2)) * (pick(2) ? 1 : -1);
    self->shape[axis] = 0;
    for (int64_t at = start; at >= 0 && at < old.shape[axis]; at += step)
        self->shape[axis]++;
    self->size = tarry__shape_size(self->shape, self->ndim);
    for (int64_t i = 0; i < self->size; i++) {
        int64_t from = 0;
        for (size_t each = 0; each < old.ndim; each++) {
            int64_t index = index_on(self, each, i);
            from += (each == axis ? start + index * step : index) * step_of(&old, each);
        }
        self->positions[i] = old.positions[from];
    }
    return tarry_op_slice(scope, array, (int64_t)axis, start, TARRY_NONE, step);
}

static tarry_array *permute(tarry_array *array, model *self) {
    model old = *self;
    int64_t axes[MAX_AXES] = {0};
    for (int64_t axis = 1; axis < (int64_t)old.ndim; axis++) {
        int64_t other = pick(axis + 1);
        axes[axis] = axes[other];
        axes[other] = axis;
    }
    for (size_t axis = 0; axis < old.ndim; axis++)
        self->shape[axis] = old.shape[axes[axis]];
    for (int64_t i = 0; i < self->size; i++) {
        int64_t from = 0;
        for (size_t axis = 0; axis < old.ndim; axis++)
            from += index_on(self, axis, i) * step_of(&old, (size_t)axes[axis]);
        self->positions[i] = old.positions[from];
    }
    return tarry_op_permute_dims(scope, array, axes, old.ndim);
}

/* Whether any strides at all visit the model's positions. */
static bool has_strides(const model *self) {
    for (int64_t i = 0; i < self->size; i++) {
        double position = self->positions[0];
        for (size_t axis = 0; axis < self->ndim; axis++) {
            if (self->shape[axis] > 1)
                position += (double)index_on(self, axis, i) *
                            (self->positions[step_of(self, axis)] - self->positions[0]);
        }
        if (position != self->positions[i])
            return false;
    }
    return true;
}

static tarry_array *reshape(tarry_array *array, model *self) {
    pick_shape(self);
    tarry_array *result = tarry_op_reshape(scope, array, self->shape, self->ndim, TARRY_NONE);
    ASSERT_EQ(tarry_array_var(result) == tarry_array_var(array), has_strides(self));
    return result;
}

ARRAY_TEST(chains_of_views_match_the_model_and_reshape_copies_only_when_it_must) {
    for (int round = 0; round < 1000; round++) {
        model self = {.size = MAX_ELEMENTS};
        for (int i = 0; i < MAX_ELEMENTS; i++)
            self.positions[i] = i;
        pick_shape(&self);
        tarry_array *array = counting(TARRY_I16, self.shape, self.ndim);
        for (bool shares = true; shares && self.size > 1;) {
            int64_t kind = pick(3);
            array = (kind == 0 ? slice : kind == 1 ? permute : reshape)(array, &self);
            shares = has_strides(&self);
            assert_numbers(scope, array, TARRY__SHAPE(&self), self.positions, (size_t)self.size);
        }
        ASSERT_OK(tarry_scope_reset(scope));
    }
}

ARRAY_TEST(slices_clamp_as_in_python) {
    tarry_array *x = COUNTING(TARRY_I32, 5);
    ASSERT_ARRAY(PART(x, -2, 100), "(2,)", 3, 4);
    ASSERT_ARRAY(PART(x, -100, -3), "(2,)", 0, 1);
    ASSERT_ARRAY(tarry_op_slice(scope, x, 0, 100, -100, -2), "(3,)", 4, 2, 0);
    ASSERT_ARRAY(tarry_op_slice(scope, x, 0, 3, 0, -1), "(3,)", 3, 2, 1);
    ASSERT_ARRAY(EVERY(x, INT64_MAX), "(1,)", 0);
    ASSERT_ARRAY(EVERY(x, -INT64_MAX), "(1,)", 4);
    ASSERT_EMPTY(PART(x, 3, 2), "(0,)");
    ASSERT_EMPTY(EVERY(PART(x, 5, 5), -1), "(0,)");
}

ARRAY_TEST(a_view_of_a_lazy_array_sees_later_writes_and_outlives_its_base) {
    tarry_array *base = ZEROS(TARRY_U8, 2, 2);
    tarry_array *view = tarry_op_expand_dims(scope, tarry_op_matrix_transpose(scope, base), -1);
    assert_no_work_since((tarry_stats){0});
    ASSERT_OK(tarry_array_write(base, (uint8_t[]){1, 2, 3, 4}, 4));
    tarry_scope_drop(scope, base);
    ASSERT_ARRAY(view, "(2, 2, 1)", 1, 3, 2, 4);
}

ARRAY_TEST(reshape_works_out_one_dimension_and_honours_copy) {
    tarry_array *x = COUNTING(TARRY_F32, 2, 3);
    tarry_array *copy = tarry_op_reshape(scope, x, DIMS(3, -1), true);
    tarry_array *view = tarry_op_reshape(scope, x, DIMS(-1), false);
    tarry_op_negative_into(scope, x, x);
    ASSERT_ARRAY(copy, "(3, 2)", 0, 1, 2, 3, 4, 5);
    ASSERT_ARRAY(view, "(6,)", 0, -1, -2, -3, -4, -5);
    ASSERT_EMPTY(tarry_op_reshape(scope, ZEROS(TARRY_F32, 3, 0), DIMS(-1, 5), false), "(0, 5)");
    ASSERT_ARRAY(tarry_op_reshape(scope, PART(view, 2, 3), NO_DIMS, false), "()", -2);

    tarry_array *turned = tarry_op_matrix_transpose(scope, x);
    ASSERT_REFUSED(tarry_op_reshape(attempt, turned, DIMS(6), false), TARRY_ERR_INVALID,
                   "only as a copy");
}

ARRAY_TEST(a_broadcast_view_repeats_and_cannot_be_written_in_any_way) {
    tarry_array *row = COUNTING(TARRY_U8, 2);
    tarry_array *view = tarry_op_broadcast_to(scope, row, DIMS(2, 2));
    ASSERT_ARRAY(view, "(2, 2)", 0, 1, 0, 1);

    tarry_mapping *mapping = NULL;
    ASSERT_ERROR(tarry_array_write(view, "abcd", 4), TARRY_ERR_INVALID, "broadcast");
    ASSERT_ERROR(tarry_array_copy(view, row), TARRY_ERR_INVALID, "broadcast");
    ASSERT_ERROR(tarry_array_map(view, TARRY_WRITE, 0, &mapping), TARRY_ERR_INVALID, "broadcast");
    ASSERT_ERROR(TRY_PUSH(engine, .deps = {WRITES(tarry_array_var(view))}), TARRY_ERR_INVALID,
                 "broadcast");
    ASSERT_REFUSED(tarry_op_add_into(attempt, view, row, row), TARRY_ERR_INVALID, "broadcast");
}

#define STRIDES(...) ((int64_t[]){__VA_ARGS__})

ARRAY_TEST(a_view_is_made_from_an_offset_and_strides_in_its_chunk) {
    tarry_array *x = COUNTING(TARRY_F32, 6), *part = PART(x, 2, 4), *view = NULL;
    ck_assert_ptr_eq(tarry_array_chunk(part), tarry_array_chunk(x));
    ck_assert_ptr_ne(tarry_array_chunk(tarry_op_clone(scope, x)), tarry_array_chunk(x));
    ck_assert_int_eq(tarry_array_offset(part), 2);

    ASSERT_OK(tarry_array_view(part, 2, STRIDES(3, 2), STRIDES(-1, 3), 2, &view));
    ASSERT_ARRAY(view, "(3, 2)", 2, 5, 1, 4, 0, 3);
    tarry_op_negative_into(scope, view, view);
    ASSERT_ARRAY(part, "(2,)", -2, -3);
    tarry_array_release(view);

    ASSERT_OK(tarry_array_view(x, 0, STRIDES(2, 2), STRIDES(1, 1), 2, &view));
    ASSERT_ERROR(tarry_array_copy(view, part), TARRY_ERR_INVALID, "read-only");
    tarry_array_release(view);
    tarry_array *repeated = tarry_op_broadcast_to(scope, x, DIMS(2, 6));
    ASSERT_OK(tarry_array_view(repeated, 0, STRIDES(2), STRIDES(1), 1, &view));
    ASSERT_ERROR(tarry_array_copy(view, part), TARRY_ERR_INVALID, "read-only");
    tarry_array_release(view);
}

ARRAY_TEST(a_view_that_leaves_its_chunk_is_refused) {
    tarry_array *x = COUNTING(TARRY_F32, 6), *view = NULL;
    const int64_t cases[][2] = {{4, 1}, {1, -1}, {-1, 1}, {0, INT64_MAX}, {INT64_MAX, 1}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        ASSERT_ERROR(tarry_array_view(x, cases[i][0], STRIDES(3), &cases[i][1], 1, &view),
                     TARRY_ERR_INVALID, "leaves a chunk of 6 elements");
    ASSERT_ERROR(tarry_array_view(x, 0, STRIDES(3), NULL, 1, &view), TARRY_ERR_INVALID, "strides");
    ASSERT_ERROR(tarry_array_view(NULL, 0, NULL, NULL, 0, &view), TARRY_ERR_INVALID, "NULL");
}
