/* Gradients of the matrix product and of the layers of neural networks. */
#include <math.h>

#include "tests/autograd/derive.h"
#include "tests/support/arrays.h"

typedef enum {
    MATMUL,
    SOFTMAX,
    LOG_SOFTMAX,
    LAYER_NORM,
    CONV,
    CONV_TRANSPOSE,
    MAX_POOL,
    AVG_POOL,
    KINDS
} kind;

typedef struct {
    kind kind;
    size_t axes;
    int64_t size[3], stride[3], padding[6], dilation[3], output_padding[3], groups, axis;
    bool ceil_mode, counts_padding;
    tarry_array *inputs[3];
} layer;

static uint64_t state = 1;

static int64_t pick(int64_t least, int64_t most) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return least + (int64_t)(state >> 33) % (most - least + 1);
}

/* Half of them are strided views. */
static tarry_array *noise(const int64_t *shape, size_t ndim) {
    tarry_generator *generator = NULL;
    ASSERT_OK(tarry_generator_create((uint64_t)pick(0, 1 << 30), &generator));
    tarry_array *array = tarry_op_uniform(scope, generator, shape, ndim, -1, 1, TARRY_F64);
    tarry_generator_release(generator);
    return pick(0, 1) ? array : tarry_op_flip(scope, array, NO_DIMS);
}

static tarry_array *apply(tarry_scope *in, tarry_array *const *inputs, void *data) {
    const layer *self = data;
    size_t axes = self->axes;
    switch (self->kind) {
    case MATMUL:
        return tarry_op_matmul(in, inputs[0], inputs[1]);
    case SOFTMAX:
        return tarry_op_softmax(in, inputs[0], self->axis);
    case LOG_SOFTMAX:
        return tarry_op_log_softmax(in, inputs[0], self->axis);
    case LAYER_NORM:
        return tarry_op_layer_norm(in, inputs[0], inputs[1], inputs[2], self->axis, 0.01);
    case CONV:
        return tarry_op_conv(in, inputs[0], inputs[1], inputs[2], self->stride, axes, self->padding,
                             2 * axes, self->dilation, axes, self->groups);
    case CONV_TRANSPOSE:
        return tarry_op_conv_transpose(in, inputs[0], inputs[1], inputs[2], self->stride, axes,
                                       self->padding, 2 * axes, self->dilation, axes, self->groups,
                                       self->output_padding, axes);
    case MAX_POOL:
        return tarry_op_max_pool(in, inputs[0], self->size, axes, self->stride, axes, self->padding,
                                 2 * axes, self->dilation, axes, self->ceil_mode);
    default:
        return tarry_op_avg_pool(in, inputs[0], self->size, axes, self->stride, axes, self->padding,
                                 2 * axes, self->dilation, axes, self->ceil_mode,
                                 self->counts_padding);
    }
}

static void pick_product(layer *self, int64_t batch) {
    int64_t depth = pick(1, 3);
    int64_t shapes[2][4] = {{batch, pick(0, 1) ? 3 : 1, pick(1, 3), depth},
                            {pick(0, 1) ? batch : 1, pick(0, 1) ? 3 : 1, depth, pick(1, 3)}};
    for (size_t i = 0; i < 2; i++) {
        size_t ndim = (size_t)pick(1, 4);
        self->inputs[i] = noise(ndim == 1 ? &depth : shapes[i] + 4 - ndim, ndim);
    }
}

static void pick_rows(layer *self, int64_t batch) {
    int64_t shape[] = {batch, pick(1, 3), pick(1, 4)};
    self->axis = pick(-3, 2);
    self->inputs[0] = noise(shape, 3);
    for (size_t i = 1; self->kind == LAYER_NORM && i < 3; i++) {
        int64_t ndim = pick(-1, 3 - (self->axis + 3) % 3);
        self->inputs[i] = ndim < 0 ? NULL : noise(shape + 3 - ndim, (size_t)ndim);
    }
}

/* No window of a pool is all padding, since its result would not be finite. */
static void pick_windows(layer *self, int64_t batch) {
    size_t axes = self->axes = (size_t)pick(1, 3);
    int64_t longest_stride = pick(1, 3);
    self->groups = pick(1, 2);
    self->ceil_mode = pick(0, 1);
    self->counts_padding = pick(0, 1);
    int64_t x[5] = {batch, self->groups * pick(1, axes < 3 ? 2 : 1)};
    int64_t weight[5] = {self->groups * pick(1, 2), x[1] / self->groups};
    for (size_t i = 0; i < axes; i++) {
        weight[2 + i] = self->size[i] = pick(1, 5 - (int64_t)axes);
        self->stride[i] = pick(1, longest_stride);
        self->dilation[i] = pick(1, 2);
        int64_t span = (self->size[i] - 1) * self->dilation[i] + 1;
        int64_t before = self->padding[i] = pick(0, self->kind == CONV ? span : span - 1);
        int64_t after = self->padding[axes + i] = pick(0, self->kind == CONV ? span : span - 1);
        int64_t least = span - before - after;
        x[2 + i] =
            (least > self->dilation[i] ? least : self->dilation[i]) + pick(0, 6 / (int64_t)axes);
    }
    self->inputs[0] = noise(x, 2 + axes);
    if (self->kind == CONV) {
        self->inputs[1] = noise(weight, 2 + axes);
        self->inputs[2] = pick(0, 1) ? noise(weight, 1) : NULL;
    }
}

static void pick_transposed(layer *self, int64_t batch) {
    size_t axes = self->axes = (size_t)pick(1, 3);
    self->groups = pick(1, 2);
    int64_t x[5] = {batch, self->groups * pick(1, 2)}, weight[5] = {x[1], pick(1, 2)};
    for (size_t i = 0; i < axes; i++) {
        x[2 + i] = pick(1, 4 - (int64_t)axes / 2 * 2);
        weight[2 + i] = pick(1, 5 - (int64_t)axes);
        int64_t stride = self->stride[i] = pick(1, 3), dilation = self->dilation[i] = pick(1, 2);
        self->output_padding[i] = pick(0, (stride > dilation ? stride : dilation) - 1);
        int64_t spare =
            (x[2 + i] - 1) * stride + (weight[2 + i] - 1) * dilation + self->output_padding[i];
        self->padding[i] = pick(0, spare / 2);
        self->padding[axes + i] = pick(0, spare / 2);
    }
    self->inputs[0] = noise(x, 2 + axes);
    self->inputs[1] = noise(weight, 2 + axes);
    self->inputs[2] = pick(0, 1) ? noise(DIMS(self->groups * weight[1])) : NULL;
}

static layer pick_layer(int which, int64_t batch) {
    layer self = {.kind = (kind)which};
    if (which == CONV_TRANSPOSE)
        pick_transposed(&self, batch);
    else
        (which == MATMUL ? pick_product : which < CONV ? pick_rows : pick_windows)(&self, batch);
    return self;
}

/* Watches only one input, so that nothing is saved for the sake of the others. */
static tarry_array *gradient_of(layer *self, size_t index, tarry_array *seed) {
    tarry_tape *tape = NULL;
    tarry_array *gradient = NULL;
    ASSERT_OK(tarry_tape_create(tarry_array_engine(seed), &tape));
    ASSERT_OK(tarry_tape_watch(tape, self->inputs[index]));
    tarry_scope_set_tape(scope, tape);
    tarry_array *result = apply(scope, self->inputs, self);
    tarry_scope_set_tape(scope, NULL);
    ASSERT_OK(tarry_scope_error(scope));
    ASSERT_OK(tarry_tape_backward(tape, result, seed, 0));
    ASSERT_OK(tarry_tape_gradient(tape, self->inputs[index], &gradient));
    tarry_array *owned = tarry_op_copy(scope, gradient);
    tarry_array_release(gradient);
    tarry_tape_release(tape);
    return owned;
}

static tarry_array *seed_for(layer *self) {
    tarry_array *result = apply(scope, self->inputs, self);
    ASSERT_OK(tarry_scope_error(scope));
    return noise(tarry_array_shape(result), tarry_array_ndim(result));
}

static double dot(tarry_array *a, tarry_array *b) {
    double *sum = to_numbers(
        scope, tarry_op_sum(scope, tarry_op_multiply(scope, a, b), NO_DIMS, TARRY_F64, false));
    double value = *sum;
    free(sum);
    return value;
}

static void check_random_layers(void) {
    for (int round = 0; round < (IS_THOROUGH ? 80 : 24) * KINDS; round++) {
        layer self = pick_layer(round % KINDS, round < 4 * KINDS ? 0 : pick(1, 2));
        ASSERT_OK(tarry_gradient_check(engine, apply, &self, self.inputs, 3,
                                       round / KINDS % 16 == 8 ? &every_mode : NULL));
        ASSERT_OK(tarry_scope_reset(scope));
    }
}

TEST(random_layers_match_finite_differences) {
    with_engine((tarry_engine_options){.workers = 2}, check_random_layers);
}

/* Both sides get the same rounded values, so that the maxima of their windows agree. */
ARRAY_TEST(narrow_floats_match_float64) {
    for (int round = 0; round < 8 * KINDS; round++) {
        tarry_dtype dtype = round % 2 ? TARRY_F16 : TARRY_BF16;
        layer wide = pick_layer(round % KINDS, 2), narrow = wide;
        for (size_t i = 0; i < 3; i++) {
            if (wide.inputs[i]) {
                narrow.inputs[i] = tarry_op_astype(scope, wide.inputs[i], dtype);
                wide.inputs[i] = tarry_op_astype(scope, narrow.inputs[i], TARRY_F64);
            }
        }
        tarry_array *seed = tarry_op_astype(scope, seed_for(&wide), dtype);
        for (size_t i = 0; i < 3; i++) {
            if (!wide.inputs[i])
                continue;
            tarry_array *expected = gradient_of(&wide, i, seed);
            tarry_array *actual = gradient_of(&narrow, i, seed);
            tarry_array *gap = tarry_op_subtract(scope, actual, expected);
            ASSERT_EQ(tarry_array_dtype(actual), dtype);
            ASSERT_NEAR(sqrt(dot(gap, gap)), 0, 0.01 * (1 + sqrt(dot(expected, expected))));
        }
    }
}

static layer square_windows(kind which, int64_t size, int64_t stride, int64_t padding) {
    return (layer){
        which,  2,          {size, size}, {stride, stride}, {padding, padding, padding, padding},
        {1, 1}, .groups = 1};
}

ARRAY_TEST(the_first_maximum_or_nan_of_a_window_gets_the_gradient) {
    layer pool = square_windows(MAX_POOL, 2, 2, 0);
    pool.inputs[0] = ARRAY(TARRY_F32, DIMS(1, 1, 2, 4), 0, 5, 9, NAN, 5, 5, NAN, 1);
    ASSERT_ARRAY(gradient_of(&pool, 0, ARRAY(TARRY_F32, DIMS(1, 1, 1, 2), 2, 3)), "(1, 1, 2, 4)", 0,
                 2, 0, 3, 0, 0, 0, 0);
}

ARRAY_TEST(padding_is_never_the_maximum) {
    layer pool = square_windows(MAX_POOL, 3, 2, 1);
    pool.inputs[0] = tarry_op_full(scope, DIMS(1, 1, 2, 3), -INFINITY, TARRY_F32);
    ASSERT_ARRAY(gradient_of(&pool, 0, ARRAY(TARRY_F32, DIMS(1, 1, 1, 2), 2, 3)), "(1, 1, 2, 3)", 2,
                 3, 0, 0, 0, 0);
}

/* These results scale with each input, so that input . gradient = result . seed. */
static void check_large_layers(void) {
    static const int64_t shapes[][4] = {{7, 2, 50, 50}, {1, 3, 130, 110}, {1, 2, 3, 11000}};
    for (int round = 0; round < 6; round++) {
        layer self = square_windows(round % 2 ? CONV : MAX_POOL, 7, 1, 2);
        self.padding[3] = round == 3 ? 7 : 2; /* wider than the window */
        self.inputs[0] = noise(shapes[round / 2], 4);
        self.inputs[1] = round % 2 ? noise(DIMS(2, shapes[round / 2][1], 7, 7)) : NULL;
        tarry_array *seed = seed_for(&self);
        double expected = dot(apply(scope, self.inputs, &self), seed);
        for (size_t i = 0; self.inputs[i]; i++)
            ASSERT_NEAR(dot(gradient_of(&self, i, seed), self.inputs[i]), expected, 1e-8);
    }
}

TEST(gradients_of_large_inputs_are_whole) {
    with_engine((tarry_engine_options){.workers = 2}, check_large_layers);
}

static tarry_array *conv_gradients(tarry_scope *in, tarry_generator *generator) {
    scope = in;
    layer self = square_windows(CONV, 3, 1, 1);
    self.inputs[0] = tarry_op_normal(in, generator, DIMS(8, 16, 32, 32), 0, 1, TARRY_F32);
    self.inputs[1] = tarry_op_normal(in, generator, DIMS(16, 16, 3, 3), 0, 1, TARRY_F32);
    layer depthwise = square_windows(CONV, 3, 2, 1), pool = square_windows(MAX_POOL, 3, 2, 1);
    depthwise.groups = 16;
    depthwise.inputs[0] = pool.inputs[0] = self.inputs[0];
    depthwise.inputs[1] = tarry_op_normal(in, generator, DIMS(16, 1, 3, 3), 0, 1, TARRY_F32);
    tarry_array *seed = apply(in, depthwise.inputs, &depthwise);
    tarry_array *all[] = {gradient_of(&self, 0, self.inputs[0]),
                          gradient_of(&self, 1, self.inputs[0]), gradient_of(&depthwise, 0, seed),
                          gradient_of(&depthwise, 1, seed), gradient_of(&pool, 0, seed)};
    return tarry_op_concat(in, all, sizeof all / sizeof *all, TARRY_NONE);
}

TEST(gradients_of_windows_do_not_depend_on_the_worker_count) {
    assert_repeatable(conv_gradients);
}

ARRAY_TEST(a_window_as_large_as_the_input_takes_few_ops) {
    for (kind which = CONV; which < KINDS; which++) {
        if (which == CONV_TRANSPOSE)
            continue;
        layer self = square_windows(which, 40, 1, 0);
        self.inputs[0] = noise(DIMS(2, 3, 40, 40));
        self.inputs[1] = noise(DIMS(2, 3, 40, 40));
        tarry_array *seed = seed_for(&self);
        tarry_stats before = settled_stats();
        gradient_of(&self, 0, seed);
        ASSERT(settled_stats().tasks_done - before.tasks_done < 10);
    }
}
