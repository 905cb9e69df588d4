/* The ops that draw random numbers. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "graph/node/draws.h"
#include "graph/onnx/ops/evaluate.h"
#include "graph/onnx/proto/type.h"

typedef struct {
    tarry__draws draws;
    tarry_dtype dtype; /* or TARRY_NO_DTYPE for that of the input */
    double low, high, mean, scale;
    int64_t sample_size;
    size_t ndim; /* with the shape: of an op without an input */
    int64_t shape[TARRY_MAX_NDIM];
} distribution;

static tarry_generator *generator_of(tarry__eval *eval) {
    return tarry__eval_generator(eval, &((distribution *)eval->node->data)->draws);
}

/* Of the result. */
static tarry__type type_of(const tarry__eval *eval) {
    const distribution *how = eval->node->data;
    tarry__type type = {.dtype = TARRY_F32, .ndim = how->ndim, .shape = how->shape};
    if (eval->node->input_count > 0)
        type = tarry__type_of(eval->inputs[0]);
    type.dtype = how->dtype ? how->dtype : type.dtype;
    return type;
}

static tarry_error *normal(tarry__eval *eval) {
    const distribution *how = eval->node->data;
    const tarry__type type = type_of(eval);
    return tarry__eval_give(eval, tarry_op_normal(eval->scope, generator_of(eval), type.shape,
                                                  type.ndim, how->mean, how->scale, type.dtype));
}

static tarry_error *uniform(tarry__eval *eval) {
    const distribution *how = eval->node->data;
    const tarry__type type = type_of(eval);
    if (how->low == how->high)
        return tarry__eval_give(
            eval, tarry_op_full(eval->scope, type.shape, type.ndim, how->low, type.dtype));
    return tarry__eval_give(eval, tarry_op_uniform(eval->scope, generator_of(eval), type.shape,
                                                   type.ndim, how->low, how->high, type.dtype));
}

static tarry_error *bernoulli(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    tarry_array *p = eval->inputs[0];
    tarry_array *chance = tarry_op_uniform(scope, generator_of(eval), p->shape, p->ndim, 0, 1,
                                           tarry__compute_dtype(p->dtype));
    return tarry__eval_give(
        eval, tarry__compose_cast(scope, tarry_op_less(scope, chance, p), type_of(eval).dtype));
}

static tarry_error *multinomial(tarry__eval *eval) {
    const distribution *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *logits = eval->inputs[0];
    if (logits->ndim != 2)
        return tarry__invalid("the input must be a matrix, but has the shape %s",
                              TARRY__SHAPE(logits));
    const int64_t shape[] = {logits->shape[0], how->sample_size, logits->shape[1]};
    logits = tarry_op_broadcast_to(scope, tarry_op_expand_dims(scope, logits, 1), shape, 3);
    tarry_array *classes = tarry_op_categorical(scope, logits, generator_of(eval), -1);
    return tarry__eval_give(
        eval, tarry__compose_cast(scope, classes, how->dtype ? how->dtype : TARRY_I32));
}

/* A whole number is the seed that a generator has by it. Any other gives its bits. */
static uint64_t seed_from(double number) {
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    return number >= 0 && number < 0x1p64 && number == floor(number) ? (uint64_t)number : bits;
}

static void lower_random(tarry__lowering *self) {
    const tarry_value shape = tarry__onnx_attribute_ints(self, "shape");
    distribution how = {.draws = {.has_seed = tarry__onnx_attribute(self, "seed"),
                                  .seed = seed_from(tarry__onnx_attribute_float(self, "seed", 0))},
                        .low = tarry__onnx_attribute_float(self, "low", 0),
                        .high = tarry__onnx_attribute_float(self, "high", 1),
                        .mean = tarry__onnx_attribute_float(self, "mean", 0),
                        .scale = fabs(tarry__onnx_attribute_float(self, "scale", 1)),
                        .sample_size = tarry__onnx_attribute_int(self, "sample_size", 1),
                        .ndim = shape.count};
    size_t bytes = 0;
    if (tarry__lowering_check(self,
                              tarry__check_shape(TARRY_U8, shape.list, shape.count, &bytes)) &&
        shape.count > 0)
        memcpy(how.shape, shape.list, shape.count * sizeof *shape.list);
    if (tarry__onnx_attribute(self, "dtype"))
        tarry__lowering_check(
            self, tarry__onnx_dtype(tarry__onnx_attribute_int(self, "dtype", 0), &how.dtype));
    if (!(how.low <= how.high))
        tarry__lowering_check(self,
                              tarry__invalid("low %g is not below high %g", how.low, how.high));
    if (how.sample_size < 0)
        tarry__lowering_check(
            self, tarry__invalid("sample_size %" PRId64 " is negative", how.sample_size));
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &how, sizeof how),
                                            .flags = TARRY__GRAPH_NODE_VARIES});
}

const tarry__onnx_op tarry__onnx_random_ops[] = {
    {"Bernoulli", 15, "x", 1, "dtype:int seed:float", lower_random, .fn = bernoulli},
    {"Multinomial", 7, "x", 1, "dtype:int sample_size:int seed:float", lower_random,
     .fn = multinomial},
    {"RandomNormal", 1, "", 1, "dtype:int mean:float scale:float seed:float shape:ints!",
     lower_random, .fn = normal},
    {"RandomNormalLike", 1, "x", 1, "dtype:int mean:float scale:float seed:float", lower_random,
     .fn = normal},
    {"RandomUniform", 1, "", 1, "dtype:int high:float low:float seed:float shape:ints!",
     lower_random, .fn = uniform},
    {"RandomUniformLike", 1, "x", 1, "dtype:int high:float low:float seed:float", lower_random,
     .fn = uniform},
    {0}};
