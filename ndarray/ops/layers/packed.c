/* The ops of packed.h. The functions there check all, so the rows only carry out what they say. */
#include "ndarray/ops/layers/packed.h"

#include <math.h>
#include <string.h>

#include "ndarray/core/array.h"
#include "ndarray/kernels/conv/conv.h"
#include "ndarray/kernels/micro/kernels.h"
#include "ndarray/kernels/product/matmul.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/compose.h"
#include "ndarray/ops/layers/channels_last.h"
#include "ndarray/ops/layers/window.h"
#include "ndarray/ops/layers/work.h"
#include "ndarray/ops/rows.h"

enum {
    X,
    PACKED,
    BIAS,
    CENTER,
    SCALE,
    SHIFT,
    RESIDUAL,
    LOW,
    HIGH,
    INPUT_COUNT
};

/* The attributes of every row. */
enum {
    RECIPE,
    SHAPE, /* of the result, in the order of its memory */
    ATTR_COUNT
};

/* Variants of the rules: whether channels are axis 1, or the last. */
enum {
    FOR_IMAGES,
    FOR_MATRICES
};

/* A layer without its memory. It is all integers, so that it can go as a list of them. */
typedef struct {
    tarry__window window;
    int64_t batch, channels, filters, groups;
    int64_t kind, slide, is_rectified, is_channels_last;
} recipe;

static const tarry__window_axis unit = {1, 1, 1, 1, 1, 0, 0};

static tarry__direct layer_of(const recipe *self) {
    return (tarry__direct){.filtering = {.window = self->window,
                                         .dtype = TARRY_F32,
                                         .batch = self->batch,
                                         .channels = self->channels,
                                         .filters = self->filters,
                                         .groups = self->groups},
                           .kind = (tarry__direct_kind)self->kind,
                           .slide = (tarry__slide_kind)self->slide,
                           .epilogue = {.clamps = self->is_rectified,
                                        .low = self->is_rectified ? 0 : -INFINITY,
                                        .high = INFINITY},
                           .gives_channels_last = self->is_channels_last};
}

static tarry__direct read_layer(const tarry__call *call) {
    recipe given;
    memcpy(&given, call->attrs[RECIPE].list, sizeof given);
    return layer_of(&given);
}

static tarry_error *infer(const tarry__call *call, tarry__layout *result) {
    tarry__layout_set(result, TARRY_F32, call->attrs[SHAPE].list, call->attrs[SHAPE].count);
    return NULL;
}

static double layer_work(const tarry__call *call) {
    const tarry__direct layer = read_layer(call);
    return tarry__filtering_work(&layer.filtering);
}

static tarry_error *run_pack(tarry__call *call) {
    tarry__direct layer = read_layer(call);
    tarry__view weight;
    tarry_error *error = tarry__call_dense(call, call->inputs, TARRY_F32, &weight);
    if (!error)
        tarry__direct_pack(call->team, &layer, call->outputs->data, weight.data);
    return error;
}

static tarry_error *open_inputs(tarry__call *call, const void **data) {
    tarry_error *error = NULL;
    for (size_t i = 0; i < INPUT_COUNT && !error; i++) {
        tarry__view dense = {0};
        if (!tarry__is_given(&call->inputs[i]))
            continue;
        if ((i == X || i == RESIDUAL) && call->rules->variant == FOR_IMAGES)
            error = tarry__call_channels_last(call, &call->inputs[i], &data[i]);
        else if (!(error = tarry__call_dense(call, &call->inputs[i], TARRY_F32, &dense)))
            data[i] = dense.data;
    }
    return error;
}

static tarry_error *run_layer(tarry__call *call) {
    tarry__direct layer = read_layer(call);
    tarry__epilogue *epilogue = &layer.epilogue;
    const void *data[INPUT_COUNT] = {0};
    tarry_error *error = open_inputs(call, data);
    if (error)
        return error;
    layer.filtering.to = call->outputs->data;
    layer.filtering.from = data[X];
    layer.filtering.weights = data[PACKED];
    layer.filtering.bias = data[BIAS];
    epilogue->settles_nan = call->rules->variant == FOR_IMAGES && layer.slide != TARRY__SLIDE_MAX;
    epilogue->center = data[CENTER];
    epilogue->scale = data[SCALE];
    epilogue->shift = data[SHIFT];
    epilogue->residual = data[RESIDUAL];
    epilogue->clamps |= data[LOW] || data[HIGH];
    if (data[LOW])
        epilogue->low = *(const float *)data[LOW];
    if (data[HIGH])
        epilogue->high = *(const float *)data[HIGH];
    if (isnan(epilogue->low))
        epilogue->high = epilogue->low;
    tarry__direct_run(call->team, &layer);
    return NULL;
}

#define OPTIONAL(label)                                                                            \
    { .name = (label), .type = TARRY_PARAM_ARRAY, .flags = TARRY_PARAM_OPTIONAL }
static const tarry_param inputs[INPUT_COUNT] = {{.name = "x", .type = TARRY_PARAM_ARRAY},
                                                OPTIONAL("packed"),
                                                OPTIONAL("bias"),
                                                OPTIONAL("center"),
                                                OPTIONAL("scale"),
                                                OPTIONAL("shift"),
                                                OPTIONAL("residual"),
                                                OPTIONAL("low"),
                                                OPTIONAL("high")};
static const tarry_param params[ATTR_COUNT] = {{.name = "recipe", .type = TARRY_PARAM_INTS},
                                               {.name = "shape", .type = TARRY_PARAM_SHAPE}};
static const char *const output = "result";
static const tarry__op_rules pack_rules = {.infer = infer, .run = run_pack, .flags = TARRY__HEAVY};
static const tarry__op_rules image_rules = {.infer = infer,
                                            .run = run_layer,
                                            .work = layer_work,
                                            .flags = TARRY__HEAVY,
                                            .variant = FOR_IMAGES};
static const tarry__op_rules matrix_rules = {
    .infer = infer, .run = run_layer, .flags = TARRY__HEAVY, .variant = FOR_MATRICES};

#define ROW(label, count, its_rules)                                                               \
    {                                                                                              \
        .op = {.name = (label),                                                                    \
               .inputs = inputs,                                                                   \
               .input_count = (count),                                                             \
               .attrs = params,                                                                    \
               .attr_count = ATTR_COUNT,                                                           \
               .outputs = &output,                                                                 \
               .output_count = 1},                                                                 \
        .rules = &(its_rules)                                                                      \
    }
static const tarry__op_row pack_row = ROW("pack_weights", 1, pack_rules);
static const tarry__op_row conv_row = ROW("packed_conv", INPUT_COUNT, image_rules);
static const tarry__op_row matmul_row = ROW("packed_matmul", INPUT_COUNT, matrix_rules);
static const tarry__op_row pool_row = ROW("pool_channels_last", INPUT_COUNT, image_rules);

static tarry_array *invoke(tarry_scope *scope, const tarry__op_row *row, tarry_array *const *arrays,
                           const recipe *self, const int64_t *shape, size_t ndim) {
    int64_t integers[sizeof *self / sizeof(int64_t)];
    memcpy(integers, self, sizeof integers);
    tarry_value values[] = {tarry__list_value(integers, sizeof integers / sizeof *integers),
                            tarry__list_value(shape, ndim)};
    tarry_array *result = NULL;
    tarry_invoke(scope, &row->op, arrays, row->op.input_count, values, ATTR_COUNT, &result);
    return result;
}

static bool has_floats(const tarry_array *array) {
    return array && array->dtype == TARRY_F32 && array->size > 0;
}

static tarry_array *pack(tarry_scope *scope, tarry_array *weight, const recipe *self) {
    /* Only a broadcast weight can be so large that its padded size would overflow. */
    if (weight->size > INT64_MAX / TARRY__PANEL_MULTIPLE)
        return NULL;
    tarry__direct layer = layer_of(self);
    tarry__packing packing = tarry__direct_packing(&layer);
    return invoke(scope, &pack_row, &weight, self, (int64_t[]){tarry__packed_size(&packing)}, 1);
}

/* All of a recipe that follows from the weight alone. */
static bool describe_filters(const tarry_array *weight, int64_t groups, recipe *self) {
    if (!has_floats(weight) || weight->ndim < 3 || weight->ndim > 2 + TARRY__WINDOW_AXES ||
        groups < 1 || weight->shape[0] % groups != 0)
        return false;
    *self = (recipe){.window = {{unit, unit, unit}},
                     .channels = weight->shape[1] * groups,
                     .filters = weight->shape[0],
                     .groups = groups,
                     .slide = TARRY__SLIDE_WEIGH};
    for (size_t axis = 2; axis < weight->ndim; axis++)
        self->window.axes[TARRY__WINDOW_AXES + axis - weight->ndim].taps = weight->shape[axis];
    tarry__direct layer = layer_of(self);
    bool is_layer = tarry__conv_sums_as_direct(&layer.filtering, &layer.kind);
    self->kind = layer.kind;
    return is_layer;
}

/* Without fused multiply-adds, the ops do not take the direct way either. */
static bool describe_matrix(const tarry_array *weight, recipe *self) {
    if (!has_floats(weight) || weight->ndim != 2 || !tarry__kernels->has_fma)
        return false;
    *self = (recipe){.window = {{unit, unit, unit}},
                     .channels = weight->shape[0],
                     .filters = weight->shape[1],
                     .groups = 1,
                     .kind = TARRY__DIRECT_CONV,
                     .is_channels_last = true};
    return true;
}

tarry_array *tarry__pack_filters(tarry_scope *scope, tarry_array *weight, int64_t groups) {
    recipe self;
    return describe_filters(weight, groups, &self) ? pack(scope, weight, &self) : NULL;
}

tarry_array *tarry__pack_matrix(tarry_scope *scope, tarry_array *weight) {
    recipe self;
    if (!describe_matrix(weight, &self))
        return NULL;
    tarry_array *filters = tarry_op_matrix_transpose(scope, weight);
    return filters ? pack(scope, filters, &self) : NULL;
}

static bool is_absent_or_shaped(const tarry_array *array, const int64_t *shape, size_t ndim) {
    return !array ||
           (has_floats(array) && tarry__same_shape(array->shape, array->ndim, shape, ndim));
}

static bool finish_fits(tarry_array *const *arrays, int64_t filters, const tarry__layout *result) {
    bool fits = is_absent_or_shaped(arrays[RESIDUAL], result->shape, result->ndim);
    for (size_t i = BIAS; i <= SHIFT; i++)
        fits &= is_absent_or_shaped(arrays[i], &filters, 1);
    for (size_t i = LOW; i <= HIGH; i++)
        fits &= !arrays[i] ||
                (has_floats(arrays[i]) && arrays[i]->size == 1 && arrays[i]->ndim <= result->ndim);
    return fits;
}

/* `result` is the layout that the table's op infers. */
static tarry_array *call_layer(tarry_scope *scope, const tarry__op_row *row, recipe *self,
                               tarry_array *x, tarry_array *packed,
                               const tarry__epilogue_arrays *epilogue, tarry__layout *result) {
    tarry_array *arrays[INPUT_COUNT] = {x,
                                        packed,
                                        epilogue->bias,
                                        epilogue->center,
                                        epilogue->scale,
                                        epilogue->shift,
                                        epilogue->residual,
                                        epilogue->low,
                                        epilogue->high};
    if (!finish_fits(arrays, self->filters, result))
        return NULL;
    self->is_rectified = epilogue->is_rectified;
    if (row->rules->variant == FOR_MATRICES || !epilogue->is_channels_last)
        return invoke(scope, row, arrays, self, result->shape, result->ndim);

    int64_t shape[TARRY_MAX_NDIM];
    tarry__move_channels_last(shape, result->shape, result->ndim);
    self->is_channels_last = true;
    tarry_array *memory = invoke(scope, row, arrays, self, shape, result->ndim);
    if (!memory)
        return NULL;
    const int64_t *strides = memory->shape + memory->ndim;
    for (size_t axis = 0; axis < result->ndim; axis++)
        result->strides[axis] = axis == 1 ? 1 : strides[axis - (axis > 0)];
    result->offset = 0;
    return tarry__compose_view(scope, memory, result);
}

/* Whether an op of the table takes the call, with a result that can exist. */
static bool infers(const tarry_op *op, const tarry__view *views, size_t count,
                   const tarry_value *attrs, tarry__layout *result) {
    size_t bytes = 0;
    tarry__call call = {.op = op,
                        .rules = tarry__rules_of(op),
                        .attrs = attrs,
                        .inputs = views,
                        .input_count = count};
    tarry_error *error = tarry__call_infer(&call, result);
    if (!error)
        error = tarry__check_shape(result->dtype, result->shape, result->ndim, &bytes);
    tarry_error_release(error);
    return !error && bytes > 0;
}

static bool resolves(const tarry__view *x, tarry__window_attrs given, recipe *self) {
    tarry_error *error = tarry__window_resolve(x, &given, &self->window);
    tarry_error_release(error);
    self->batch = error ? 0 : x->shape[0];
    return !error;
}

tarry_array *tarry__packed_conv(tarry_scope *scope, tarry_array *x, tarry_array *weight,
                                tarry_array *packed, const tarry_value *attrs,
                                const tarry__epilogue_arrays *epilogue) {
    recipe self;
    tarry__layout result;
    if (!has_floats(x) || !describe_filters(weight, attrs[3].integer, &self))
        return NULL;
    const tarry__view views[3] = {tarry__array_describe(x, NULL),
                                  tarry__array_describe(weight, NULL)};
    if (!infers(&tarry__op_conv.op, views, 3, attrs, &result) ||
        !resolves(views, tarry__conv_attrs(&views[1], attrs), &self))
        return NULL;
    return call_layer(scope, &conv_row, &self, x, packed, epilogue, &result);
}

enum {
    LEAST_PRODUCT_ROWS = 16,
    MOST_PRODUCT_ELEMENTS = 3 << 17 /* in the three matrices together: 1.5 MiB */
};

/* Deeper products add their sections in wider totals. Those with few rows or columns, or too large
 * for the cache, have faster ways than the direct one. */
static bool suits_direct_product(int64_t rows, const tarry_array *weight) {
    const double depth = (double)weight->shape[0], columns = (double)weight->shape[1];
    return tarry__kernels->has_fma && depth <= TARRY__LONGEST_SUM && rows >= LEAST_PRODUCT_ROWS &&
           columns > 1 &&
           (double)rows * (columns + depth) + columns * depth <= MOST_PRODUCT_ELEMENTS;
}

bool tarry__packed_matmul_is_exact(const tarry_array *x, const tarry_array *weight) {
    return x->ndim >= 2 && weight->ndim == 2 && suits_direct_product(x->shape[x->ndim - 2], weight);
}

bool tarry__packed_matmul_can_be_exact(const tarry_array *weight) {
    return weight->ndim == 2 && suits_direct_product(LEAST_PRODUCT_ROWS, weight);
}

tarry_array *tarry__packed_matmul(tarry_scope *scope, tarry_array *x, tarry_array *weight,
                                  tarry_array *packed, const tarry__epilogue_arrays *epilogue) {
    recipe self;
    if (!has_floats(x) || !describe_matrix(weight, &self) || x->ndim == 0 ||
        x->shape[x->ndim - 1] != self.channels)
        return NULL;
    tarry__layout result;
    tarry__layout_set(&result, TARRY_F32, x->shape, x->ndim);
    result.shape[x->ndim - 1] = self.filters;
    self.batch = x->size / self.channels;
    return call_layer(scope, &matmul_row, &self, x, packed, epilogue, &result);
}

static bool has_few_taps(const tarry__window *window) {
    double taps = 1;
    for (int i = 0; i < TARRY__WINDOW_AXES; i++)
        taps *= (double)window->axes[i].taps;
    return taps <= TARRY__DIRECT_MOST_TAPS;
}

tarry_array *tarry__pool_channels_last(tarry_scope *scope, const tarry_op *op, tarry_array *x,
                                       const tarry_value *attrs,
                                       const tarry__epilogue_arrays *epilogue) {
    const tarry__op_rules *rules = tarry__rules_of(op);
    if (!has_floats(x) || x->is_dense)
        return NULL;
    const tarry__view view = tarry__array_describe(x, NULL);
    recipe self = {.kind = TARRY__DIRECT_CHANNELWISE, .slide = tarry__pool_kind(rules, attrs)};
    tarry__layout result, room;
    if (!infers(op, &view, 1, attrs, &result) ||
        !resolves(&view, tarry__pool_attrs(attrs), &self) || !has_few_taps(&self.window))
        return NULL;
    const tarry__view memory = tarry__put_channels_last(&view, &room);
    self.channels = self.filters = self.groups = x->shape[1];
    return tarry__view_is_dense(&memory)
               ? call_layer(scope, &pool_row, &self, x, NULL, epilogue, &result)
               : NULL;
}
