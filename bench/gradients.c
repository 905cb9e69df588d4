/* What a Hessian-vector product costs, in gradients. For each model, a gradient and the two ways to
 * the product take turns, and the two products have to agree. An argument selects one model. */
#include <string.h>

#include "bench/check.h"

#define OP(name, ...) tarry_op_##name(scope, __VA_ARGS__)
#define LIST(...) (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)

enum {
    MOST_WEIGHTS = 6,
    MOST_AXES = 4,
    ROUNDS = 21
};

typedef tarry_array *(*loss_fn)(tarry_scope *scope, tarry_array *x, tarry_array *const *weights);

/* The shapes are the input's and then the weights', and each ends at its first 0. */
typedef struct {
    const char *name;
    loss_fn loss;
    int64_t shapes[1 + MOST_WEIGHTS][MOST_AXES];
} model;

static tarry_array *mean_of(tarry_scope *scope, tarry_array *x) {
    return OP(mean, x, NULL, 0, false);
}

static tarry_array *first_class_loss(tarry_scope *scope, tarry_array *logits) {
    return OP(negative, mean_of(scope, OP(slice, OP(log_softmax, logits, -1), -1, 0, 1, 1)));
}

static tarry_array *perceptron(tarry_scope *scope, tarry_array *x, tarry_array *const *w) {
    x = OP(tanh, OP(add, OP(matmul, x, w[0]), w[1]));
    return first_class_loss(scope, OP(add, OP(matmul, x, w[2]), w[3]));
}

static tarry_array *transformer(tarry_scope *scope, tarry_array *x, tarry_array *const *w) {
    tarry_array *normal = OP(layer_norm, x, w[0], NULL, -1, 1e-5);
    tarry_array *keys = OP(matrix_transpose, OP(matmul, normal, w[1]));
    tarry_array *shares = OP(softmax, OP(matmul, OP(matmul, normal, w[2]), keys), -1);
    x = OP(add, x, OP(matmul, shares, OP(matmul, normal, w[3])));
    tarry_array *hidden = OP(gelu, OP(matmul, OP(layer_norm, x, NULL, NULL, -1, 1e-5), w[4]));
    return first_class_loss(scope, OP(add, x, OP(matmul, hidden, w[5])));
}

static tarry_array *convolutions(tarry_scope *scope, tarry_array *x, tarry_array *const *w) {
    for (int layer = 0; layer < 2; layer++) {
        x = OP(relu, OP(conv, x, w[layer], NULL, NULL, 0, LIST(1, 1), NULL, 0, 1));
        x = OP(max_pool, x, LIST(2, 2), LIST(2, 2), NULL, 0, NULL, 0, false);
    }
    return first_class_loss(scope, OP(matmul, OP(reshape, x, LIST(32, -1), TARRY_NONE), w[2]));
}

static tarry_array *formula(tarry_scope *scope, tarry_array *x, tarry_array *const *w) {
    for (int round = 0; round < 8; round++)
        x = OP(add, OP(sin, OP(multiply, x, w[0])), OP(multiply, OP(tanh, x), w[1]));
    return mean_of(scope, OP(square, x));
}

static const model models[] = {
    {"perceptron", perceptron, {{128, 784}, {784, 256}, {256}, {256, 10}, {10}}},
    {"transformer",
     transformer,
     {{4, 128, 256}, {256}, {256, 256}, {256, 256}, {256, 256}, {256, 1024}, {1024, 256}}},
    {"convolutions", convolutions, {{32, 3, 32, 32}, {32, 3, 3, 3}, {64, 32, 3, 3}, {4096, 10}}},
    {"long formula", formula, {{1 << 18}, {1 << 18}, {1 << 18}}},
    {"tiny formula", formula, {{16}, {16}, {16}}},
};

typedef struct {
    tarry_engine *engine;
    loss_fn loss;
    size_t count;
    tarry_array *x, *weights[MOST_WEIGHTS], *direction[MOST_WEIGHTS];
} problem;

static tarry_tape *start_tape(const problem *self) {
    tarry_tape *tape = NULL;
    check(tarry_tape_start(self->engine, &tape));
    for (size_t i = 0; i < self->count; i++)
        check(tarry_tape_watch(tape, self->weights[i]));
    return tape;
}

static void finish_tape(const problem *self, tarry_tape *tape, tarry_array **out) {
    for (size_t i = 0; i < self->count; i++)
        check(tarry_tape_gradient(tape, self->weights[i], &out[i]));
    tarry_tape_release(tape);
}

static void release_all(const problem *self, tarry_array **arrays) {
    for (size_t i = 0; i < self->count; i++)
        tarry_array_release(arrays[i]);
}

static void gradient(const problem *self, tarry_array **out) {
    tarry_tape *tape = start_tape(self);
    tarry_scope *scope = tarry_scope_open(self->engine);
    tarry_array *loss = tarry_array_retain(self->loss(scope, self->x, self->weights));
    check(tarry_scope_close(scope));
    check(tarry_tape_backward(tape, loss, NULL, 0));
    tarry_array_release(loss);
    finish_tape(self, tape, out);
}

static void forward_over_reverse(const problem *self, tarry_array **out) {
    tarry_tangents *tangents = NULL;
    tarry_array *slopes[MOST_WEIGHTS] = {0};
    check(tarry_tangents_start(self->engine, &tangents));
    for (size_t i = 0; i < self->count; i++)
        check(tarry_tangents_set(tangents, self->weights[i], self->direction[i]));
    gradient(self, slopes);
    for (size_t i = 0; i < self->count; i++)
        check(tarry_tangents_get(tangents, slopes[i], &out[i]));
    release_all(self, slopes);
    tarry_tangents_release(tangents);
}

static void reverse_over_reverse(const problem *self, tarry_array **out) {
    tarry_tape *tape = start_tape(self);
    tarry_array *slopes[MOST_WEIGHTS] = {0};
    gradient(self, slopes);
    check(tarry_tape_backward_many(tape, slopes, self->direction, self->count, 0));
    release_all(self, slopes);
    finish_tape(self, tape, out);
}

static double largest(tarry_scope *scope, tarry_array *x) {
    float value = 0;
    check(
        tarry_array_read(OP(max, OP(abs, x), NULL, 0, false), &value, sizeof value, TARRY_FOREVER));
    return value;
}

static void compare_products(const problem *self, tarry_scope *scope) {
    tarry_array *first[MOST_WEIGHTS] = {0}, *second[MOST_WEIGHTS] = {0};
    forward_over_reverse(self, first);
    reverse_over_reverse(self, second);
    for (size_t i = 0; i < self->count; i++) {
        if (!(largest(scope, OP(subtract, first[i], second[i])) < 1e-3 * largest(scope, first[i])))
            bench_fail("the two Hessian-vector products differ");
    }
    release_all(self, first);
    release_all(self, second);
}

/* The mean over enough calls to fill 20 ms, in nanoseconds. */
static double measure(const problem *self, void (*way)(const problem *, tarry_array **)) {
    double start = bench_nanoseconds(), elapsed = 0;
    int calls = 0;
    for (; elapsed < 2e7; calls++) {
        tarry_array *results[MOST_WEIGHTS] = {0};
        way(self, results);
        check(tarry_wait_all(self->engine, TARRY_FOREVER));
        release_all(self, results);
        elapsed = bench_nanoseconds() - start;
    }
    return elapsed / calls;
}

static tarry_array *draw(tarry_scope *scope, tarry_generator *random, const int64_t *shape,
                         double spread) {
    size_t ndim = 0;
    while (ndim < MOST_AXES && shape[ndim])
        ndim++;
    return OP(normal, random, shape, ndim, 0, spread, TARRY_F32);
}

static void run(tarry_engine *engine, const model *given) {
    tarry_generator *random = NULL;
    check(tarry_generator_create(1, &random));
    tarry_scope *scope = tarry_scope_open(engine);
    problem self = {engine, given->loss, .x = draw(scope, random, given->shapes[0], 1)};
    for (; self.count < MOST_WEIGHTS && given->shapes[1 + self.count][0]; self.count++) {
        const int64_t *shape = given->shapes[1 + self.count];
        self.weights[self.count] = draw(scope, random, shape, shape[1] ? 0.05 : 1);
        self.direction[self.count] = draw(scope, random, shape, 1);
    }
    compare_products(&self, scope);

    double times[3][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        times[0][round] = measure(&self, gradient);
        times[1][round] = measure(&self, forward_over_reverse) / times[0][round];
        times[2][round] = measure(&self, reverse_over_reverse) / times[0][round];
    }
    printf("%-14s %12.3f %22.2f %22.2f\n", given->name, bench_median(times[0], ROUNDS) / 1e6,
           bench_median(times[1], ROUNDS), bench_median(times[2], ROUNDS));
    check(tarry_scope_close(scope));
    tarry_generator_release(random);
}

int main(int count, char **arguments) {
    tarry_engine *engine = NULL;
    check(tarry_engine_create(NULL, &engine));
    printf("%-14s %12s %22s %22s\n", "model", "gradient ms", "forward over reverse",
           "reverse over reverse");
    for (size_t i = 0; i < sizeof models / sizeof *models; i++) {
        if (count < 2 || strstr(models[i].name, arguments[1]))
            run(engine, &models[i]);
    }
    tarry_engine_release(engine);
    return EXIT_SUCCESS;
}
