/* The smallest and the largest arrays. */
#include "ndarray/ops/attrs.h"
#include "tests/support/arrays.h"

enum {
    ROOM = 34,
    ROUNDS = 4
};

static const struct {
    int64_t dims[4];
    size_t ndim;
} shapes[] = {{{0}, 0},       {{0}, 1},     {{1}, 1},       {{3, 0}, 2},
              {{0, 3}, 2},    {{2, 2}, 2},  {{1, 1, 1}, 3}, {{1, 1, 1, 1}, 4},
              {{0, 1, 1}, 3}, {{0, 34}, 2}, {{0, 4}, 2}};

/* A value for a required attribute, which differs by round. A shape is that of the inputs. */
static tarry_value value_for(const tarry_param *param, size_t position, const tarry_array *x,
                             int round, tarry_generator *generator) {
    static const int64_t counting[] = {0, 1, 2, 3};
    switch (param->type) {
    case TARRY_PARAM_SHAPE:
        return tarry__list_value(tarry_array_shape(x), tarry_array_ndim(x));
    case TARRY_PARAM_AXES:
        return tarry__list_value(counting, round % 2 ? 0 : tarry_array_ndim(x));
    case TARRY_PARAM_INTS:
        return round == 0 ? tarry__list_value(counting, 0) : tarry__int_value(round - 1);
    case TARRY_PARAM_DTYPE:
        return tarry__int_value(tarry_array_dtype(x));
    case TARRY_PARAM_GENERATOR:
        return tarry__generator_value(generator);
    default:
        return tarry__int_value(strcmp(param->name, "device") ? round + (int64_t)position : 0);
    }
}

static void assert_clear(const tarry_op *op, tarry_error *error) {
    ASSERT_MSG(strstr(tarry_error_message(error), op->name), "%s: %s", op->name,
               tarry_error_message(error));
    ASSERT_MSG(tarry_error_code(error) == TARRY_ERR_INVALID, "%s", tarry_error_message(error));
    tarry_error_release(error);
}

/* Odd rounds give optional inputs and axes too. Tells whether the op gave results. */
static bool try_op(const tarry_op *op, tarry_array *const *inputs, int round,
                   tarry_generator *generator) {
    tarry_array *given[ROOM], *outputs[ROOM];
    tarry_value attrs[ROOM] = {0};
    ASSERT(op->input_count <= ROOM && op->attr_count <= ROOM);
    bool is_list = op->input_count > 0 && op->inputs->type == TARRY_PARAM_ARRAYS;
    size_t input_count = is_list ? 1 + (size_t)round : op->input_count;
    for (size_t i = 0; i < input_count; i++) {
        bool optional = !is_list && op->inputs[i].flags & TARRY_PARAM_OPTIONAL;
        given[i] = optional && round % 2 == 0 ? NULL : inputs[i];
    }
    for (size_t i = 0; i < op->attr_count; i++) {
        const tarry_param *param = &op->attrs[i];
        if (!(param->flags & TARRY_PARAM_OPTIONAL))
            attrs[i] = value_for(param, i, inputs[0], round, generator);
        else if (round % 2 && (param->type == TARRY_PARAM_AXIS || param->type == TARRY_PARAM_AXES))
            attrs[i] = tarry__int_value(round == 1 ? 0 : -1);
    }

    tarry_scope *attempt = tarry_scope_open(engine);
    size_t count = tarry_invoke_count(attempt, op, given, input_count, attrs, op->attr_count);
    ASSERT(count <= ROOM);
    bool done = tarry_invoke(attempt, op, given, input_count, attrs, op->attr_count, outputs);
    for (size_t i = 0; done && i < count; i++) {
        ASSERT_MSG(outputs[i], "%s has no result %zu", op->name, i);
        if (op->flags & TARRY_OP_ELEMENTWISE)
            ASSERT_EQ(tarry_array_size(outputs[i]), tarry_array_size(inputs[0]));
        tarry_error *mark = tarry_array_wait_to_read(outputs[i], TARRY_FOREVER);
        if (mark)
            assert_clear(op, mark);
    }
    tarry_error *error = tarry_scope_close(attempt);
    ASSERT_EQ(done, error == NULL);
    if (error)
        assert_clear(op, error);
    return done;
}

static tarry_array *second_input(const tarry_op *op, tarry_array *x) {
    if (strcmp(op->name, "quantized_matmul") == 0)
        return ZEROS(TARRY_U8, 3, 0, 34);
    const size_t fewer =
        (strcmp(op->name, "cross_entropy") == 0 || strcmp(op->name, "non_max_suppression") == 0) &&
        x->ndim > 0;
    return tarry_op_zeros(scope, x->shape, x->ndim - fewer, TARRY_I64);
}

/* Further inputs are of the same dtype in the first rounds, and then fit to be indices. */
static size_t count_successes(const tarry_op *op, tarry_dtype dtype, tarry_generator *generator) {
    size_t successes = 0;
    for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++) {
        tarry_array *inputs[ROOM];
        tarry_array *x = tarry_op_zeros(scope, shapes[s].dims, shapes[s].ndim, dtype);
        for (size_t i = 0; i < ROOM; i++)
            inputs[i] = x;
        for (int round = 0; round < ROUNDS; round++) {
            if (round == ROUNDS / 2)
                inputs[1] = inputs[2] = second_input(op, x);
            successes += try_op(op, inputs, round, generator);
        }
    }
    ASSERT_OK(tarry_scope_reset(scope));
    return successes;
}

static void try_every_op(void) {
    tarry_generator *generator = NULL;
    ASSERT_OK(tarry_generator_create(1, &generator));
    const tarry_op *op = NULL;
    for (size_t i = 0; (op = tarry_table_at(i)); i++) {
        size_t successes = 0;
        for (tarry_dtype dtype = TARRY_BOOL; dtype <= TARRY_F64; dtype++)
            successes += count_successes(op, dtype, generator);
        ASSERT_MSG(successes > 0, "%s refused every call, so give it better arguments", op->name);
    }
    tarry_generator_release(generator);
}

TEST(every_op_gives_a_result_or_a_clear_error_on_each_dtype_and_edge_shape) {
    with_engine((tarry_engine_options){.workers = 2}, try_every_op);
}

#ifndef TARRY_SANITIZE
static void use_the_last_of_many_elements(void) {
    tarry_array *x = ZEROS(TARRY_U8, (INT64_C(1) << 31) + 8);
    ASSERT_OK(tarry_array_copy(PART(x, -1, TARRY_NONE), SCALAR(TARRY_U8, 7)));
    ASSERT_ARRAY(PART(x, -2, TARRY_NONE), "(2,)", 0, 7);
    ASSERT_ARRAY(tarry_op_sum(scope, x, NO_DIMS, TARRY_NO_DTYPE, false), "()", 7);
    ASSERT_ARRAY(tarry_op_argmax(scope, x, 0, false), "()", 0x1p31 + 7);
}

TEST(elements_past_two_to_the_31_are_reached) {
    with_engine((tarry_engine_options){.workers = 2}, use_the_last_of_many_elements);
}
#endif
