/* The steps of random programs. Each gives a matrix of the program's shape, or writes in place. */
#include "tests/ndarray/plan/random_program.h"

#include <math.h>
#include <stdlib.h>

#include "tests/ndarray/plan/user_map.h"
#include "tests/support/engine.h"

#define OP(name, ...) tarry_op_##name(self->scope, __VA_ARGS__)
#define BELOW(limit) program_below(self, (uint64_t)(limit))
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
    MAX_INPUTS = 3,
    /* The most rows or columns on the inside of a product, and the most centres. */
    FEW = 40
};

typedef struct {
    uint64_t random;
    int64_t shape[2];
    tarry_dtype favourite; /* most arrays have this dtype, so that buffers can be donated */
    uint64_t special_gap;  /* one in this many elements starts as a NaN, an infinity or the like */
    tarry_scope *scope;
    tarry_array *slots[PROGRAM_SLOTS];
    size_t latest; /* the slot that was written last */
} random_program;

static uint64_t program_below(random_program *self, uint64_t limit) {
    self->random = self->random * UINT64_C(6364136223846793005) + 1;
    return (self->random >> 33) % limit;
}

static tarry_dtype choose_dtype(random_program *self) {
    const tarry_dtype last = self->favourite >= TARRY_C64 ? TARRY_C128 : TARRY_F64;
    return BELOW(4) ? self->favourite : (tarry_dtype)(TARRY_BOOL + BELOW(last));
}

static tarry_array *convert(random_program *self, tarry_array *x, tarry_dtype dtype) {
    if (x && tarry_array_dtype(x) >= TARRY_C64 && dtype < TARRY_C64)
        x = BELOW(2) ? OP(real, x) : OP(abs, x);
    return OP(astype, x, dtype);
}

static void keep(random_program *self, size_t slot, tarry_array *array) {
    tarry_array_retain(array);
    tarry_array_release(self->slots[slot]);
    self->slots[slot] = array;
    self->latest = slot;
}

static void program_fill(random_program *self, size_t slot) {
    static const double specials[] = {NAN, -NAN, INFINITY, -INFINITY, 0, -0.0, 1e-40, 3e38};
    const bool is_complex = self->favourite >= TARRY_C64;
    tarry_array *array = OP(zeros, self->shape, 2, is_complex ? TARRY_C128 : TARRY_F64);
    size_t count = BELOW(8) ? (size_t)tarry_array_size(array) << is_complex : 0;
    double *values = malloc((count + 1) * sizeof *values);
    ASSERT(values);
    for (size_t i = 0; i < count; i++) {
        const uint64_t drawn = BELOW(1 << 30);
        values[i] = drawn % self->special_gap ? (double)(drawn % 1009) / 127 - 3
                                              : specials[BELOW(COUNT(specials))];
    }
    if (count > 0)
        ASSERT_OK(tarry_array_write(array, values, count * sizeof *values));
    free(values);
    keep(self, slot, convert(self, array, choose_dtype(self)));
    ASSERT_OK(tarry_scope_reset(self->scope));
}

static tarry_array *choose_slot(random_program *self) {
    return self->slots[BELOW(2) ? self->latest : BELOW(PROGRAM_SLOTS)];
}

/* A slot, or a view of it that has its shape. */
static tarry_array *choose_matrix(random_program *self) {
    tarry_array *whole = choose_slot(self);
    uint64_t kind = BELOW(16);
    if (kind < 2)
        return OP(slice, whole, (int64_t)kind, TARRY_NONE, TARRY_NONE, -1);
    if (kind == 2 && self->shape[0] == self->shape[1])
        return OP(matrix_transpose, whole);
    return whole;
}

/* The same, or something that broadcasts to that. */
static tarry_array *choose_operand(random_program *self) {
    uint64_t kind = BELOW(12);
    if (kind < 2)
        return OP(slice, choose_matrix(self), (int64_t)kind, -1, TARRY_NONE, 1);
    if (kind == 2)
        return tarry_scope_scalar(self->scope, 1, choose_dtype(self));
    return choose_matrix(self);
}

static const tarry_op *choose_map(random_program *self) {
    static const char *const usual[] = {"add", "subtract", "multiply", "negative", "copy", "tanh"};
    if (BELOW(2))
        return tarry_table_find(usual[BELOW(COUNT(usual))]);
    for (;;) {
        const tarry_op *op = tarry_table_at(BELOW(512));
        if (op && (op->flags & TARRY_OP_ELEMENTWISE) && op->attr_count == 0 && op != midpoint_op())
            return op;
    }
}

static tarry_array *map(random_program *self) {
    const tarry_op *op = choose_map(self);
    ASSERT(op->input_count <= MAX_INPUTS);
    tarry_array *inputs[MAX_INPUTS] = {0}, *result = NULL;
    for (size_t i = 0; i < op->input_count; i++)
        inputs[i] = i == 0 ? choose_matrix(self) : choose_operand(self);
    if (BELOW(4)) {
        tarry_invoke(self->scope, op, inputs, op->input_count, NULL, 0, &result);
        return result;
    }
    tarry_array *to = BELOW(2) ? inputs[0] : choose_matrix(self);
    bool is_partial = BELOW(4) == 0;
    for (size_t i = 0; is_partial && i < op->input_count; i++) {
        if (tarry_array_ndim(inputs[i]) == 2)
            inputs[i] = OP(slice, inputs[i], 0, 0, TARRY_NONE, 2);
    }
    if (is_partial)
        to = OP(slice, to, 0, 0, TARRY_NONE, 2);
    tarry_invoke_into(self->scope, op, to, inputs, op->input_count, NULL, 0);
    return NULL;
}

/* A matrix of the favourite dtype, often one that nothing else can see. */
static tarry_array *choose_value(random_program *self) {
    tarry_array *matrix = choose_matrix(self);
    if (BELOW(2))
        matrix = OP(subtract, matrix, choose_operand(self));
    return tarry_array_dtype(matrix) == self->favourite ? matrix
                                                        : convert(self, matrix, self->favourite);
}

/* Brings a result of any shape that broadcasts back into the program. */
static tarry_array *blend(random_program *self, tarry_array *result) {
    tarry_array *matrix = choose_matrix(self);
    if (BELOW(4))
        return convert(self, OP(subtract, matrix, result), self->favourite);
    OP(add_into, matrix, matrix, result);
    return NULL;
}

/* Along one axis, or with TARRY_NONE along all. It keeps them. */
static tarry_array *reduce(random_program *self, tarry_array *x, int64_t axis) {
    static const char *const names[] = {"sum",    "sum",    "sum",  "mean",         "mean",
                                        "max",    "min",    "prod", "var",          "std",
                                        "argmax", "argmin", "any",  "count_nonzero"};
    const tarry_op *op = tarry_table_find(names[BELOW(COUNT(names))]);
    tarry_value attrs[3] = {0};
    if (axis != TARRY_NONE)
        attrs[0] = (tarry_value){.kind = TARRY_VALUE_INT, .integer = axis};
    attrs[op->attr_count - 1] = (tarry_value){.kind = TARRY_VALUE_BOOL, .integer = 1};
    tarry_array *result = NULL;
    tarry_invoke(self->scope, op, &x, 1, attrs, op->attr_count, &result);
    return result;
}

static tarry_array *reduction(random_program *self) {
    static const int64_t axes[] = {0, 1, 1, TARRY_NONE};
    tarry_array *value = choose_value(self);
    return blend(self, reduce(self, value, axes[BELOW(COUNT(axes))]));
}

static tarry_array *norm(random_program *self) {
    tarry_array *x = choose_value(self);
    const int64_t axis = BELOW(4) ? 1 : 0;
    switch (BELOW(4)) {
    case 0:
        return OP(softmax, x, axis);
    case 1:
        return OP(log_softmax, x, axis);
    case 2: {
        tarry_array *row = OP(slice, choose_value(self), 0, 0, 1, 1);
        return OP(layer_norm, x, OP(reshape, row, &self->shape[1], 1, TARRY_NONE), NULL, 1, 1e-5);
    }
    default:
        x = OP(exp, OP(subtract, x, OP(max, x, &axis, 1, true)));
        return OP(divide, x, OP(sum, x, &axis, 1, TARRY_NO_DTYPE, true));
    }
}

static tarry_array *first_rows(random_program *self, tarry_array *x, int64_t count) {
    return OP(slice, x, 0, 0, count, 1);
}

/* Two products, as in a perceptron or in attention. */
static tarry_array *products(random_program *self) {
    const int64_t inner = 1 + (int64_t)BELOW(FEW);
    tarry_array *x = choose_value(self), *keys = first_rows(self, choose_value(self), inner);
    tarry_array *values = first_rows(self, choose_value(self), inner);
    if (self->shape[0] % 2 == 0 && BELOW(2))
        x = OP(reshape, x, (int64_t[]){2, -1, self->shape[1]}, 3, TARRY_NONE);
    tarry_array *scores = OP(matmul, x, OP(matrix_transpose, keys));
    scores = BELOW(2) ? OP(softmax, scores, -1) : OP(tanh, scores);
    return OP(reshape, OP(matmul, scores, values), self->shape, 2, TARRY_NONE);
}

static tarry_array *distances(random_program *self) {
    tarry_array *points = OP(expand_dims, choose_value(self), 1);
    tarry_array *centres = first_rows(self, choose_matrix(self), 1 + (int64_t)BELOW(3));
    tarry_array *all = reduce(self, OP(square, OP(subtract, points, centres)), 2);
    return blend(self,
                 reduce(self, OP(reshape, all, (int64_t[]){self->shape[0], -1}, 2, TARRY_NONE), 1));
}

static tarry_array *shifted(random_program *self, tarry_array *x, int64_t reach) {
    const int64_t down = (int64_t)BELOW(2 * reach + 1), right = (int64_t)BELOW(3);
    x = OP(slice, x, 0, down, self->shape[0] - 2 * reach + down, 1);
    return OP(slice, x, 1, right, self->shape[1] - 2 + right, 1);
}

static tarry_array *stencil(random_program *self) {
    const int64_t reach = 1 + (int64_t)BELOW(2);
    if (self->shape[0] <= 2 * reach || self->shape[1] <= 2)
        return NULL;
    tarry_array *grid = choose_slot(self), *from = BELOW(4) ? grid : choose_value(self);
    tarry_array *sum = shifted(self, from, reach);
    for (uint64_t terms = 1 + BELOW(3); terms > 0; terms--)
        sum = OP(subtract, shifted(self, from, reach), sum);
    tarry_array *to = shifted(self, grid, reach);
    if (BELOW(2))
        OP(add_into, to, to, sum);
    else
        OP(copy_into, to, sum);
    return NULL;
}

/* The matrix as a batch of images, with as many channels as it has rows if those are few. */
static tarry_array *choose_images(random_program *self) {
    const int64_t rows = self->shape[0], columns = self->shape[1];
    const int64_t channels = rows <= 70 ? rows : rows % 25 == 0 ? 25 : 14;
    const int64_t height = columns % 10 == 0 ? 10 : 1;
    tarry_array *x = convert(self, choose_value(self), TARRY_F32);
    return OP(reshape, x, (int64_t[]){-1, channels, height, columns / height}, 4, TARRY_NONE);
}

/* Weights that view a slot, so that they are packed, kept and written. */
static tarry_array *choose_weights(random_program *self, const int64_t *shape, size_t ndim) {
    int64_t size = 1;
    for (size_t axis = 0; axis < ndim; axis++)
        size *= shape[axis];
    tarry_array *all = OP(reshape, self->slots[BELOW(2)], &(int64_t){-1}, 1, TARRY_NONE);
    if (all && tarry_array_dtype(all) != TARRY_F32)
        all = convert(self, all, TARRY_F32);
    return OP(reshape, OP(slice, all, 0, 0, size, 1), shape, ndim, TARRY_NONE);
}

/* Replaces a temporary, which then has no handle left. */
static tarry_array *after(random_program *self, tarry_array *former, tarry_array *result) {
    for (size_t slot = 0; slot < PROGRAM_SLOTS; slot++)
        former = former == self->slots[slot] ? NULL : former;
    tarry_scope_drop(self->scope, former);
    return result;
}

static tarry_array *finish_layer(random_program *self, tarry_array *y, tarry_array *skip) {
    for (uint64_t count = BELOW(4); y && count > 0; count--) {
        const int64_t *shape = tarry_array_shape(y), each[] = {shape[1], 1, 1};
        const uint64_t kind = BELOW(6);
        if (kind == 0)
            OP(add_into, y, y, skip);
        else if (kind == 1)
            OP(subtract_into, skip, skip, y);
        else if (kind == 2)
            y = after(self, y, OP(multiply, y, choose_weights(self, each, 3)));
        else
            y = after(self, y,
                      kind == 3   ? OP(tanh, y)
                      : kind == 4 ? OP(relu, y)
                                  : OP(add, skip, y));
    }
    return y;
}

static tarry_array *layer(random_program *self, tarry_array *x) {
    static const int64_t one = 1, line[] = {1, 3}, padding[] = {0, 1};
    const int64_t channels = tarry_array_shape(x)[1];
    const uint64_t kind = BELOW(5);
    if (kind == 0)
        return OP(max_pool, x, line, 2, &one, 1, padding, 2, NULL, 0, false);
    const int64_t taps = kind == 1 ? 3 : 1, groups = kind == 1 ? channels : 1;
    tarry_array *weight =
        choose_weights(self, (int64_t[]){channels, channels / groups, 1, taps}, 4);
    return OP(conv, x, weight, NULL, NULL, 0, padding, taps > 1 ? 2 : 0, NULL, 0, groups);
}

static tarry_array *layers(random_program *self) {
    tarry_array *x = choose_images(self);
    for (uint64_t count = 1 + BELOW(4); x && count > 0; count--)
        x = after(self, x, finish_layer(self, layer(self, x), x));
    if (x && BELOW(3) == 0) {
        tarry_array *y = OP(square, x);
        x = OP(subtract, x, after(self, y, OP(mean, y, (int64_t[]){0, 2, 3}, 3, true)));
    }
    return convert(self, OP(reshape, x, self->shape, 2, TARRY_NONE), self->favourite);
}

/* A product with too few rows to share, and maps that may write what it reads. */
static tarry_array *wide_product(random_program *self) {
    tarry_array *weight = self->slots[BELOW(2)];
    const int64_t rows = 1 + (int64_t)BELOW(self->shape[0] < FEW ? self->shape[0] : FEW);
    tarry_array *left = first_rows(self, OP(matrix_transpose, choose_matrix(self)), rows);
    tarry_array *y = OP(matmul, left, weight), *other = first_rows(self, choose_slot(self), rows);
    tarry_array *first = OP(subtract, y, first_rows(self, choose_operand(self), 1));
    y = after(self, y, BELOW(2) ? OP(multiply, y, first) : OP(tanh, first));
    if (BELOW(2))
        tarry_scope_drop(self->scope, first);
    if (BELOW(2))
        return blend(self, reduce(self, y, 0));
    OP(add_into, other, other, y);
    return NULL;
}

static tarry_array *rearrangement(random_program *self) {
    tarry_array *x = choose_value(self);
    x = after(self, x, BELOW(2) ? OP(tril, x, 1) : OP(roll, x, &(int64_t){1}, 1, NULL, 0));
    return after(self, x, OP(negative, x));
}

static tarry_array *user_map(random_program *self) {
    tarry_array *a = OP(tanh, convert(self, choose_matrix(self), TARRY_F32));
    tarry_array *b = OP(tanh, convert(self, choose_operand(self), TARRY_F32));
    return convert(self, midpoint(self->scope, a, b), self->favourite);
}

static tarry_array *clone_slot(random_program *self) {
    tarry_array *x = BELOW(2) ? choose_matrix(self) : BELOW(2) ? map(self) : products(self);
    return OP(clone, x);
}

static tarry_array *cast(random_program *self) {
    tarry_array *matrix = choose_matrix(self);
    return convert(self, matrix, choose_dtype(self));
}

static void program_step(random_program *self) {
    static tarry_array *(*const steps[])(random_program *) = {
        map,       map,       map,          map,          map,          map,
        map,       reduction, reduction,    reduction,    norm,         products,
        distances, stencil,   user_map,     clone_slot,   cast,         choose_matrix,
        layers,    layers,    wide_product, wide_product, rearrangement};
    tarry_array *result = steps[BELOW(COUNT(steps))](self);
    if (result)
        keep(self, BELOW(2) ? self->latest : BELOW(PROGRAM_SLOTS), result);
    tarry_error *error = tarry_scope_reset(self->scope);
    ASSERT_MSG(!error || tarry_error_code(error) == TARRY_ERR_INVALID, "%s",
               tarry_error_message(error));
    tarry_error_release(error);
}

static void program_open(random_program *self, const program_outcome *outcome) {
    const uint64_t seed = outcome->seed;
    static const int64_t shapes[][2] = {{1, 1},    {3, 5},    {7, 7},    {1, 67},
                                        {33, 9},   {70, 70},  {2, 2051}, {182, 182},
                                        {4100, 9}, {600, 61}, {24, 1500}};
    static const tarry_dtype favourites[] = {TARRY_F32,  TARRY_F32, TARRY_F64, TARRY_F16,
                                             TARRY_BF16, TARRY_I32, TARRY_U8};
    static const uint64_t gaps[] = {1 << 30, 1 << 30, 4099, 16, 1 << 30};
    const int64_t *shape = shapes[seed % COUNT(shapes)];
    *self =
        (random_program){.random = seed * UINT64_C(0x9e3779b97f4a7c15),
                         .shape = {shape[0], shape[1]},
                         .favourite = outcome->is_complex ? TARRY_C64 + seed % 2
                                                          : favourites[seed % COUNT(favourites)],
                         .special_gap = gaps[seed % COUNT(gaps)],
                         .scope = tarry_scope_open(outcome->engine)};
    tarry_scope_set_device(self->scope, outcome->device);
    for (size_t slot = 0; slot < PROGRAM_SLOTS; slot++)
        program_fill(self, slot);
}

static void program_close(random_program *self) {
    for (size_t slot = 0; slot < PROGRAM_SLOTS; slot++)
        tarry_array_release(self->slots[slot]);
    ASSERT_OK(tarry_scope_close(self->scope));
}

uint64_t program_digest(tarry_array *array) {
    size_t size = (size_t)tarry_array_size(array) * tarry_dtype_size(tarry_array_dtype(array));
    uint64_t *words = calloc(size / sizeof *words + 1, sizeof *words), sum = 0;
    ASSERT(words);
    ASSERT_OK(tarry_array_read(array, words, size, TARRY_FOREVER));
    for (size_t i = 0; i <= size / sizeof *words; i++)
        sum = (sum ^ sum >> 29 ^ words[i]) * UINT64_C(0xd6e8feb86659fd93);
    free(words);
    return sum;
}

/* Behind a gate even tiny ops are queued, and all temporaries are gone before any op starts. */
static void run_round(program_outcome *self, random_program *program, int round) {
    test_gate gate;
    bool is_gated = round % 2 == 0;
    if (is_gated) {
        test_task task = {0};
        for (size_t slot = 0; slot < PROGRAM_SLOTS; slot++)
            task.deps[slot] = (tarry_dep)WRITES(tarry_array_var(program->slots[slot]));
        test_gate_push(&gate, self->engine, true, task);
    }
    for (uint64_t steps = 2 + program_below(program, 12); steps > 0; steps--)
        program_step(program);
    if (is_gated)
        test_gate_open(&gate);
    for (size_t slot = 0; slot < PROGRAM_SLOTS; slot++)
        self->digests[round][slot] = program_digest(program->slots[slot]);
    program_fill(program, program_below(program, PROGRAM_SLOTS));
    program_fill(program, program->latest ? 0 : 1);
}

void *program_run(void *data) {
    program_outcome *self = data;
    random_program program;
    program_open(&program, self);
    for (int round = 0; round < PROGRAM_ROUNDS; round++)
        run_round(self, &program, round);
    program_close(&program);
    return NULL;
}
