/* A small call that an op accepts, for tests that walk the whole table. */
#ifndef TARRY_TESTS_NDARRAY_OPS_SAMPLE_H
#define TARRY_TESTS_NDARRAY_OPS_SAMPLE_H

#include <string.h>

#include "ndarray/ops/attrs.h"
#include "tests/support/arrays.h"

enum {
    SAMPLE_ROOM = 16
};

/* Every axis of every input has the length 2, unless the op needs long rows. */
typedef struct {
    const tarry_op *op;
    size_t count; /* of its inputs */
    size_t ranks[SAMPLE_ROOM];
    tarry_array *inputs[SAMPLE_ROOM]; /* owned by `scope` */
    tarry_value attrs[SAMPLE_ROOM];
    tarry_array *results[SAMPLE_ROOM]; /* owned by `scope` */
    size_t result_count;
} sample;

static inline bool holds_values(const sample *self, size_t index) {
    return tarry_table_role(self->op, index, self->count) == TARRY_ROLE_VALUES;
}

static inline bool takes(const sample *self, size_t index, tarry_dtype dtype) {
    return tarry_table_dtypes(self->op, index, self->count) >> dtype & 1;
}

static inline bool is_linalg(const sample *self) {
    return strncmp(self->op->name, "linalg_", strlen("linalg_")) == 0;
}

/* Floats lie between 0 and 1, and neighbours are distinct. The bytes of int8 groups are 63, which
 * also makes a fair scale. Anything else is 1. A first matrix of linalg is positive definite. */
static inline void sample_set(sample *self, size_t index, tarry_dtype dtype) {
    int64_t shape[] = {2, 2, 2, 2};
    const bool is_groups = tarry_table_dtypes(self->op, index, self->count) == 1U << TARRY_U8;
    const size_t rank = is_groups ? 3 : self->ranks[index];
    if (is_groups)
        memcpy(shape, (int64_t[]){2, 1, 34}, 3 * sizeof *shape);
    else if (strstr(self->op->name, "quantize") || strcmp(self->op->name, "view") == 0)
        shape[rank - 1] = 32;
    else if (strcmp(self->op->name, "linalg_cross") == 0)
        shape[rank - 1] = 3;
    else if (strcmp(self->op->name, "non_max_suppression") == 0 && index == 0)
        shape[rank - 1] = 4;
    bool varies = tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT && holds_values(self, index);
    double numbers[256];
    size_t size = (size_t)tarry__shape_size(shape, rank);
    for (size_t i = 0; i < size; i++)
        numbers[i] = varies ? 0.1 + 0.05 * (double)((5 * i + 3 * index) % 16) : is_groups ? 63 : 1;
    for (size_t i = 1; is_linalg(self) && index == 0 && size == 4 && i < 3; i++)
        numbers[i] = varies ? numbers[i] / 10 : 0;
    self->inputs[index] = from_numbers(scope, dtype, shape, rank, numbers, size);
}

/* Gives the error of the call, and leaves the scope without one. */
static inline tarry_error *sample_call(sample *self) {
    const tarry_op *op = self->op;
    ASSERT_OK(tarry_scope_error(scope));
    tarry_scope *attempt = tarry_scope_open(engine);
    size_t count =
        tarry_invoke_count(attempt, op, self->inputs, self->count, self->attrs, op->attr_count);
    ASSERT(count <= SAMPLE_ROOM);
    bool done = tarry_invoke(attempt, op, self->inputs, self->count, self->attrs, op->attr_count,
                             self->results);
    self->result_count = done ? count : 0;
    for (size_t i = 0; i < self->result_count; i++) {
        ASSERT_OK(tarry_array_wait_to_read(self->results[i], TARRY_FOREVER));
        self->results[i] = tarry_op_index(scope, self->results[i], NULL, 0);
    }
    return tarry_scope_close(attempt);
}

static inline tarry_value sample_attr(const tarry_param *param, size_t position, size_t rank,
                                      bool is_empty, tarry_generator *generator) {
    static const int64_t twos[] = {2, 2, 2, 2}, counting[] = {0, 1, 2, 3};
    switch (param->type) {
    case TARRY_PARAM_SHAPE:
        return tarry__list_value(twos, rank);
    case TARRY_PARAM_AXES:
        return tarry__list_value(counting, is_empty ? 0 : rank);
    case TARRY_PARAM_INTS:
        return is_empty ? tarry__list_value(counting, 0) : tarry__int_value(1);
    case TARRY_PARAM_DTYPE:
        return tarry__int_value(TARRY_F64);
    case TARRY_PARAM_GENERATOR:
        return tarry__generator_value(generator);
    default:
        return tarry__int_value(position == 3 /* the top of a range */ ||
                                strcmp(param->name, "k") == 0 || strcmp(param->name, "n") == 0);
    }
}

/* Tries ranks for the inputs until the op takes them. Values are float32 where they can be. */
static inline sample sample_of(const tarry_op *op, tarry_generator *generator) {
    static const size_t ranks[] = {2, 1, 4};
    sample self = {.op = op, .count = op->input_count};
    if (op->input_count == 1 && op->inputs->type == TARRY_PARAM_ARRAYS)
        self.count = op->flags & TARRY_OP_UPDATES ? 3 : 2;
    size_t choices = 2;
    for (size_t i = 0; i < self.count; i++)
        choices *= 3;
    for (size_t choice = 0; choice < choices; choice++) {
        for (size_t i = 0, rest = choice / 2; i < self.count; i++, rest /= 3) {
            self.ranks[i] = ranks[rest % 3];
            sample_set(&self, i,
                       takes(&self, i, TARRY_F32) && holds_values(&self, i) ? TARRY_F32
                       : takes(&self, i, TARRY_I64)                         ? TARRY_I64
                       : takes(&self, i, TARRY_U8)                          ? TARRY_U8
                                                                            : TARRY_BOOL);
        }
        for (size_t i = 0; i < op->attr_count; i++) {
            if (!(op->attrs[i].flags & TARRY_PARAM_OPTIONAL))
                self.attrs[i] = sample_attr(&op->attrs[i], i, self.ranks[0], choice % 2, generator);
        }
        if (strcmp(op->name, "view") == 0)
            self.attrs[0] = tarry__int_value(TARRY_F32);
        static const int64_t product[] = {'i', 'j', ',', 'j', 'k'};
        if (strcmp(op->name, "einsum") == 0)
            self.attrs[0] = tarry__list_value(product, 5);
        tarry_error *error = sample_call(&self);
        if (!error)
            return self;
        tarry_error_release(error);
    }
    FAIL("%s refused every sample, so give it better arguments", op->name);
}

static void (*sample_visitor)(sample *self);

static inline void visit_samples(void) {
    tarry_generator *generator = NULL;
    ASSERT_OK(tarry_generator_create(1, &generator));
    for (size_t i = 0; tarry_table_at(i); i++) {
        sample self = sample_of(tarry_table_at(i), generator);
        sample_visitor(&self);
        ASSERT_OK(tarry_scope_reset(scope));
    }
    tarry_generator_release(generator);
}

/* TABLE_TEST(name) { ... } runs for each op, with `self` as a sample that has just been called. */
#define TABLE_TEST(name)                                                                           \
    static void name(sample *self);                                                                \
    TEST(name) {                                                                                   \
        sample_visitor = name;                                                                     \
        with_engine((tarry_engine_options){.workers = 1}, visit_samples);                          \
    }                                                                                              \
    static void name(sample *self)

#endif
