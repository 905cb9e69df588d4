/* Normalisations. */
#include <inttypes.h>
#include <math.h>

#include "graph/onnx/ops/evaluate.h"
#include "graph/onnx/proto/type.h"

static double read_epsilon(tarry__lowering *self) {
    double epsilon = tarry__onnx_attribute_float(self, "epsilon", 1e-5F);
    if (!isfinite(epsilon) || epsilon < 0)
        tarry__lowering_check(
            self, tarry__invalid("epsilon %g must be finite and not negative", epsilon));
    return epsilon;
}

/* The dtype of the statistics. */
static tarry_dtype read_stash_type(tarry__lowering *self) {
    tarry_dtype dtype = TARRY_F32;
    tarry__lowering_check(
        self, tarry__onnx_dtype(tarry__onnx_attribute_int(self, "stash_type", 1), &dtype));
    if (tarry__dtype_kind(dtype) != TARRY__KIND_FLOAT)
        tarry__lowering_check(self, tarry__bad_dtype("stash_type must be a float"));
    return dtype;
}

/* The inputs of BatchNormalization. */
enum {
    X,
    SCALE,
    BIAS,
    MEAN,
    VARIANCE
};

typedef struct {
    double epsilon, momentum;
    bool trains;
    bool is_spatial; /* or else each element of a sample is a channel of its own */
} batch_norm;

/* The outputs after the first are the running mean and variance, and then those of the batch. */
static void update_statistics(tarry__eval *eval, tarry_array *const *of_batch) {
    const batch_norm *how = eval->node->data;
    for (size_t i = 1; i < eval->node->output_count; i++) {
        if (!eval->wanted[i])
            continue;
        tarry_array *old = eval->inputs[MEAN + (i - 1) % 2];
        tarry_array *result =
            tarry_op_reshape(eval->scope, of_batch[(i - 1) % 2], old->shape, old->ndim, TARRY_NONE);
        if (i <= 2)
            result = tarry_op_add(
                eval->scope, tarry__eval_scale(eval, tarry__eval_widest(eval, old), how->momentum),
                tarry__eval_scale(eval, result, 1 - how->momentum));
        eval->outputs[i] = tarry__compose_cast(eval->scope, result, old->dtype);
    }
}

static tarry_error *normalise_batch(tarry__eval *eval) {
    const batch_norm *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[X], *flat[VARIANCE + 1];
    if (x->ndim == 0)
        return tarry__invalid("x has no batch axis");
    size_t channels_end = how->is_spatial && x->ndim > 2 ? 2 : x->ndim;
    int64_t shape[] = {x->shape[0], tarry__axes_size(x, 1, channels_end),
                       tarry__axes_size(x, channels_end, x->ndim)};
    flat[X] = tarry_op_reshape(scope, x, shape, 3, TARRY_NONE);
    for (size_t i = SCALE; i <= VARIANCE; i++)
        flat[i] = tarry_op_reshape(scope, eval->inputs[i], &shape[1], 1, TARRY_NONE);
    if (how->trains) {
        static const int64_t others[] = {0, 2};
        tarry_array *wide = tarry__eval_widest(eval, flat[X]);
        flat[MEAN] = tarry_op_mean(scope, wide, others, 2, false);
        flat[VARIANCE] = tarry_op_var(scope, wide, others, 2, 0, false);
        update_statistics(eval, &flat[MEAN]);
    }
    tarry_array *y = tarry_op_batch_norm(scope, flat[X], flat[MEAN], flat[VARIANCE], flat[SCALE],
                                         flat[BIAS], how->epsilon);
    return tarry__eval_give(eval, tarry_op_reshape(scope, y, x->shape, x->ndim, TARRY_NONE));
}

static void lower_batch_norm(tarry__lowering *self) {
    const tarry__onnx_node *from = &self->node;
    bool has_statistics = false;
    for (size_t i = 1; i < from->output_count; i++)
        has_statistics |= from->outputs[i] != NULL;
    batch_norm how = {read_epsilon(self), tarry__onnx_attribute_float(self, "momentum", 0.9F),
                      has_statistics, tarry__onnx_attribute_int(self, "spatial", 1)};
    if (from->opset < 7)
        how.trains = !tarry__onnx_attribute_int(self, "is_test", 0);
    if (from->opset >= 14)
        how.trains = tarry__onnx_attribute_int(self, "training_mode", 0);
    if (has_statistics && !how.trains)
        tarry__lowering_check(self, tarry__invalid("has one output unless it is in training mode"));

    tarry__graph_value *const *in = from->inputs;
    if (how.trains || !how.is_spatial)
        tarry__lowering_add(
            self, (tarry__graph_node){.fn = normalise_batch,
                                      .data = tarry__lowering_keep(self, &how, sizeof how)});
    else
        tarry__lowering_add(
            self,
            (tarry__graph_node){TARRY__INPUTS(in[X], in[MEAN], in[VARIANCE], in[SCALE], in[BIAS]),
                                .outputs = from->outputs, .output_count = 1,
                                .op = tarry_table_find("batch_norm"),
                                TARRY__ATTRS(tarry__float_value(how.epsilon))});
}

/* The table's op takes a scale and a bias that span only the normalised axes. The setting is the
 * dtype of the statistics. */
static tarry_error *normalise_layer(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[X], *scale = eval->inputs[SCALE], *bias = eval->inputs[BIAS];
    int64_t axis = eval->node->attrs[0].integer;
    double epsilon = eval->node->attrs[1].real;
    if (tarry__eval_setting(eval) == TARRY_F64)
        x = tarry__eval_widest(eval, x);
    if (!x)
        return NULL;
    int64_t row_ndim = axis < 0 ? -axis : x->ndim - axis;
    if (scale->ndim <= row_ndim && (!bias || bias->ndim <= row_ndim))
        return tarry__eval_give_alike(eval,
                                      tarry_op_layer_norm(scope, x, scale, bias, axis, epsilon));
    tarry_array *y =
        tarry_op_layer_norm(scope, tarry__eval_widen(eval, x), NULL, NULL, axis, epsilon);
    y = tarry_op_multiply(scope, y, tarry_op_broadcast_to(scope, scale, x->shape, x->ndim));
    if (bias)
        y = tarry_op_add(scope, y, tarry_op_broadcast_to(scope, bias, x->shape, x->ndim));
    return tarry__eval_give_alike(eval, y);
}

typedef struct {
    int64_t axis;
    double epsilon;
    tarry_dtype dtype; /* of the statistics */
} layer_norm;

/* Gives the mean, and the inverse of the standard deviation. */
static tarry_error *measure_layer(tarry__eval *eval) {
    const layer_norm *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    size_t ndim = eval->inputs[X]->ndim, first = 0;
    tarry_error *error = tarry__resolve_axis(how->axis, ndim, &first);
    if (error)
        return error;
    int64_t axes[TARRY_MAX_NDIM] = {0};
    size_t count = tarry__list_axes(axes, first, ndim);
    tarry_array *x = tarry__eval_widest(eval, eval->inputs[X]);
    if (eval->wanted[0])
        eval->outputs[0] =
            tarry__compose_cast(scope, tarry_op_mean(scope, x, axes, count, true), how->dtype);
    if (eval->wanted[1]) {
        tarry_array *variance = tarry_op_var(scope, x, axes, count, 0, true);
        variance = tarry_op_add(scope, variance, tarry__eval_real(eval, how->epsilon, variance));
        eval->outputs[1] = tarry__compose_cast(
            scope, tarry_op_reciprocal(scope, tarry_op_sqrt(scope, variance)), how->dtype);
    }
    return NULL;
}

static void lower_layer_norm(tarry__lowering *self) {
    const tarry__onnx_node *from = &self->node;
    layer_norm how = {tarry__onnx_attribute_axis(self, -1), read_epsilon(self),
                      read_stash_type(self)};
    tarry__lowering_add(
        self, (tarry__graph_node){
                  .outputs = from->outputs,
                  .output_count = 1,
                  .data = tarry__lowering_keep(self, &(int64_t){how.dtype}, sizeof(int64_t)),
                  TARRY__ATTRS(tarry__int_value(how.axis), tarry__float_value(how.epsilon))});
    if (from->outputs[1] || from->outputs[2])
        tarry__lowering_add(
            self, (tarry__graph_node){TARRY__INPUTS(from->inputs[X]), .outputs = &from->outputs[1],
                                      .output_count = 2, .fn = measure_layer,
                                      .data = tarry__lowering_keep(self, &how, sizeof how)});
}

/* The result has the dtype of the scale. The setting is that of the statistics. */
static tarry_error *normalise_rms(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[X], *scale = eval->inputs[SCALE], *y = NULL;
    int64_t axis = eval->node->attrs[0].integer;
    double epsilon = eval->node->attrs[1].real;
    tarry_dtype dtype = tarry_dtype_promote(x->dtype, scale->dtype);
    tarry_array *wide =
        tarry__compose_cast(scope, x, tarry__eval_setting(eval) == TARRY_F64 ? TARRY_F64 : dtype);
    if (scale->ndim <= (axis < 0 ? -axis : x->ndim - axis))
        y = tarry_op_rms_norm(scope, wide, scale, axis, epsilon);
    else
        y = tarry_op_multiply(
            scope, tarry_op_rms_norm(scope, tarry__eval_widen(eval, wide), NULL, axis, epsilon),
            tarry_op_broadcast_to(scope, scale, x->shape, x->ndim));
    return tarry__eval_give(eval, tarry__compose_cast(scope, y, scale->dtype));
}

static void lower_rms_norm(tarry__lowering *self) {
    int64_t dtype = read_stash_type(self);
    tarry__lowering_add(
        self,
        (tarry__graph_node){.data = tarry__lowering_keep(self, &dtype, sizeof dtype),
                            TARRY__ATTRS(tarry__int_value(tarry__onnx_attribute_axis(self, -1)),
                                         tarry__float_value(read_epsilon(self)))});
}

typedef struct {
    int64_t groups; /* 0 for one to a channel */
    double epsilon;
    tarry_dtype dtype;  /* of the statistics */
    bool scales_groups; /* or else each channel has its own scale and bias */
} group_norm;

static tarry_error *normalise_groups(tarry__eval *eval) {
    const group_norm *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[X];
    if (x->ndim < 2)
        return tarry__invalid("shape %s lacks a batch and channels", TARRY__SHAPE(x));
    int64_t channels = x->shape[1], groups = how->groups > 0 ? how->groups : channels;
    int64_t width = how->groups > 0 ? channels / groups : 1;
    if (groups * width != channels)
        return tarry__invalid("%" PRId64 " channels do not split into %" PRId64 " groups", channels,
                              groups);
    int64_t shape[] = {x->shape[0], groups, width, tarry__axes_size(x, 2, x->ndim)};
    int64_t affine[] = {groups, how->scales_groups ? 1 : width, 1};
    for (size_t i = SCALE; i <= BIAS; i++) {
        if (eval->inputs[i]->ndim != 1 || eval->inputs[i]->size != groups * affine[1])
            return tarry__invalid("the %s has the shape %s, not (%" PRId64 ",)",
                                  i == SCALE ? "scale" : "bias", TARRY__SHAPE(eval->inputs[i]),
                                  groups * affine[1]);
    }
    tarry_array *y = tarry_op_reshape(scope, x, shape, 4, TARRY_NONE);
    y = how->dtype == TARRY_F64 ? tarry__eval_widest(eval, y) : tarry__eval_widen(eval, y);
    y = tarry_op_layer_norm(scope, y, NULL, NULL, 2, how->epsilon);
    y = tarry_op_multiply(scope, y,
                          tarry_op_reshape(scope, eval->inputs[SCALE], affine, 3, TARRY_NONE));
    y = tarry_op_add(scope, y, tarry_op_reshape(scope, eval->inputs[BIAS], affine, 3, TARRY_NONE));
    y = tarry__compose_cast(scope, y, x->dtype);
    return tarry__eval_give(eval, tarry_op_reshape(scope, y, x->shape, x->ndim, TARRY_NONE));
}

static void lower_group_norm(tarry__lowering *self) {
    group_norm how = {tarry__onnx_attribute_int(self, "num_groups", 0), read_epsilon(self),
                      read_stash_type(self), self->node.opset < 21};
    if (tarry__onnx_attribute(self, "num_groups") && how.groups < 1)
        tarry__lowering_check(self,
                              tarry__invalid("num_groups is %" PRId64 ", less than 1", how.groups));
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &how, sizeof how)});
}

typedef struct {
    int64_t axis, order;
} unit_norm;

/* Vectors of zeros stay as they are. */
static tarry_error *normalise_length(tarry__eval *eval) {
    const unit_norm *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *x = tarry__eval_widen(eval, eval->inputs[X]);
    tarry_array *norm =
        tarry_op_linalg_vector_norm(scope, x, &how->axis, 1, true, (double)how->order);
    norm = tarry_op_add(scope, norm, tarry_op_logical_not(scope, norm));
    return tarry__eval_give_alike(eval, tarry_op_divide(scope, x, norm));
}

static void lower_unit_norm(tarry__lowering *self) {
    unit_norm how = {tarry__onnx_attribute_axis(self, -1), tarry__onnx_attribute_int(self, "p", 2)};
    if (how.order != 1 && how.order != 2)
        tarry__lowering_check(self, tarry__invalid("p is %" PRId64 ", not 1 or 2", how.order));
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &how, sizeof how)});
}

/* The node's op is the mean, and its data is epsilon. */
static tarry_error *standardise(tarry__eval *eval) {
    const tarry_value *axes = eval->node->attrs;
    const double *epsilon = eval->node->data;
    const int64_t *list = axes->count > 0 ? axes->list : NULL;
    tarry_scope *scope = eval->scope;
    tarry_array *x = tarry__eval_widen(eval, eval->inputs[X]);
    tarry_array *mean = tarry_op_mean(scope, x, list, axes->count, true);
    tarry_array *spread = tarry_op_std(scope, x, list, axes->count, 0, true);
    spread = tarry_op_add(scope, spread, tarry__eval_real(eval, *epsilon, spread));
    return tarry__eval_give_alike(
        eval, tarry_op_divide(scope, tarry_op_subtract(scope, x, mean), spread));
}

static void lower_standardise(tarry__lowering *self) {
    static const int64_t all_but_channels[] = {0, 2, 3};
    double epsilon = tarry__onnx_attribute_float(self, "epsilon", 1e-9F);
    tarry_value axes = tarry__onnx_attribute(self, "axes")
                           ? tarry__onnx_attribute_ints(self, "axes")
                           : tarry__list_value(all_but_channels, 3);
    tarry__lowering_add(
        self, (tarry__graph_node){TARRY__ATTRS(tarry__unless(axes.count == 0, axes)),
                                  .data = tarry__lowering_keep(self, &epsilon, sizeof epsilon)});
}

typedef struct {
    int64_t size;
    double alpha, beta, bias;
} response_norm;

/* The sums of squares come from pooling along the channels, as if they were a spatial axis. */
static tarry_error *normalise_response(tarry__eval *eval) {
    const response_norm *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[X];
    if (x->ndim < 2)
        return tarry__invalid("shape %s lacks a batch and channels", TARRY__SHAPE(x));
    if (x->size == 0)
        return tarry__eval_pass_on(eval);
    int64_t shape[] = {x->shape[0], 1, x->shape[1], tarry__axes_size(x, 2, x->ndim)};
    int64_t size = how->size / 2 < shape[2] ? how->size : 2 * shape[2]; /* more see no more */
    int64_t window[] = {size, 1}, stride = 1, padding[] = {(size - 1) / 2, 0, size / 2, 0};

    tarry_array *wide = tarry_op_reshape(scope, tarry__eval_widest(eval, x), shape, 4, TARRY_NONE);
    tarry_array *energy = tarry_op_avg_pool(scope, tarry_op_square(scope, wide), window, 2, &stride,
                                            1, padding, 4, NULL, 0, false, true);
    energy = tarry__eval_scale(eval, energy, how->alpha * (double)size / (double)how->size);
    energy = tarry_op_add(scope, energy, tarry__eval_real(eval, how->bias, energy));
    tarry_array *y = tarry_op_divide(
        scope, wide, tarry_op_pow(scope, energy, tarry__eval_real(eval, how->beta, energy)));
    return tarry__eval_give_alike(eval, tarry_op_reshape(scope, y, x->shape, x->ndim, TARRY_NONE));
}

static void lower_response_norm(tarry__lowering *self) {
    response_norm how = {tarry__onnx_attribute_int(self, "size", 0),
                         tarry__onnx_attribute_float(self, "alpha", 1e-4F),
                         tarry__onnx_attribute_float(self, "beta", 0.75F),
                         tarry__onnx_attribute_float(self, "bias", 1)};
    if (how.size < 1)
        tarry__lowering_check(self, tarry__invalid("size is %" PRId64 ", less than 1", how.size));
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &how, sizeof how)});
}

#define BATCH_NORM "epsilon:float momentum:float "

const tarry__onnx_op tarry__onnx_normalisation_ops[] = {
    {"BatchNormalization", 1, "xxxxx", 5, BATCH_NORM "is_test:int spatial:int",
     .lower = lower_batch_norm},
    {"BatchNormalization", 7, "xxxxx", 5, BATCH_NORM "spatial:int", .lower = lower_batch_norm},
    {"BatchNormalization", 14, "xxxxx", 3, BATCH_NORM "training_mode:int",
     .lower = lower_batch_norm},
    {"GroupNormalization", 18, "xxx", 1, "epsilon:float num_groups:int! stash_type:int",
     lower_group_norm, .fn = normalise_groups},
    {"InstanceNormalization", 1, "xxx", 1, "epsilon:float", lower_group_norm,
     .fn = normalise_groups},
    {"LRN", 1, "x", 1, "size:int! alpha:float beta:float bias:float", lower_response_norm,
     .fn = normalise_response},
    {"LayerNormalization", 17, "xx?", 3, "axis:int epsilon:float stash_type:int", lower_layer_norm,
     "layer_norm", .fn = normalise_layer},
    {"LpNormalization", 1, "x", 1, "axis:int p:int", lower_unit_norm, .fn = normalise_length},
    {"MeanVarianceNormalization", 9, "x", 1, "axes:ints epsilon:float", lower_standardise, "mean",
     .fn = standardise},
    {"RMSNormalization", 23, "xx", 1, "axis:int epsilon:float stash_type:int", lower_rms_norm,
     "rms_norm", .fn = normalise_rms},
    {0}};
