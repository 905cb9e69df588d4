/* Convolution and pooling. */
#include "graph/onnx/ops/window.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ndarray/core/write.h"

enum {
    EXPLICIT,
    VALID,
    SAME_UPPER,
    SAME_LOWER
};

typedef tarry__onnx_window window;

/* `sides` is 2 for the pads. A list that is left out is all `least`. */
static void read_list(tarry__lowering *self, window *shape, const char *name, int64_t *list,
                      size_t sides, int least) {
    tarry_value given = tarry__onnx_attribute_ints(self, name);
    for (size_t i = 0; i < sides * TARRY__WINDOW_AXES; i++)
        list[i] = least;
    if (given.count == 0 || self->error)
        return;
    tarry__shape_text text = tarry__format_shape(given.list, given.count);
    if (shape->axes == 0)
        shape->axes = (given.count + sides - 1) / sides;
    if (shape->axes > TARRY__WINDOW_AXES)
        self->error = tarry__errorf(
            TARRY_ERR_UNSUPPORTED, "%s %s is for more than %d spatial axes, which is not supported",
            name, text.text, TARRY__WINDOW_AXES);
    else if (given.count != sides * shape->axes)
        self->error =
            tarry__invalid("%s %s does not suit %zu spatial axes", name, text.text, shape->axes);
    for (size_t i = 0; i < given.count && !self->error; i++) {
        list[i] = given.list[i];
        if (list[i] < least || list[i] > INT32_MAX)
            self->error =
                tarry__invalid("%s %s must be from %d to %d", name, text.text, least, INT32_MAX);
    }
}

/* Some exporters give pads beside auto_pad. They have to be zeros, or say the same. */
static tarry_error *check_pads(const window *given, const int64_t *automatic) {
    static const int64_t zeros[2 * TARRY__WINDOW_AXES];
    if (memcmp(given->padding, zeros, sizeof zeros) == 0 ||
        memcmp(given->padding, automatic, sizeof zeros) == 0)
        return NULL;
    return tarry__invalid("pads is %s, but auto_pad gives %s",
                          tarry__format_shape(given->padding, 2 * given->axes).text,
                          tarry__format_shape(automatic, 2 * given->axes).text);
}

window tarry__onnx_window_read(tarry__lowering *self) {
    window shape = {.auto_pad = tarry__onnx_attribute_choice(self, "auto_pad",
                                                             "NOTSET|VALID|SAME_UPPER|SAME_LOWER"),
                    .is_column_major = tarry__onnx_attribute_int(self, "storage_order", 0)};
    read_list(self, &shape, "kernel_shape", shape.size, 1, 1);
    shape.has_size = shape.axes > 0;
    read_list(self, &shape, "strides", shape.stride, 1, 1);
    read_list(self, &shape, "dilations", shape.dilation, 1, 1);
    read_list(self, &shape, "pads", shape.padding, 2, 0);
    /* Padding to the same size fixes the size of the result, however it is rounded. */
    shape.ceil_mode =
        shape.auto_pad < SAME_UPPER && tarry__onnx_attribute_int(self, "ceil_mode", 0);
    if (shape.auto_pad == VALID)
        tarry__lowering_check(self, check_pads(&shape, (int64_t[2 * TARRY__WINDOW_AXES]){0}));
    return shape;
}

static tarry_value by_axis(const window *shape, const int64_t *list, size_t sides) {
    return tarry__unless(shape->axes == 0, tarry__list_value(list, sides * shape->axes));
}

/* Pads so that each stride has one output. `size` is that of the window. */
static void pad_to_same(window *shape, const tarry_array *x, const int64_t *size) {
    for (size_t i = 0; i < shape->axes; i++) {
        int64_t last = (x->shape[2 + i] + shape->stride[i] - 1) % shape->stride[i] + 1;
        int64_t overhang = (size[i] - 1) * shape->dilation[i] + 1 - last;
        int64_t total = overhang > 0 ? overhang : 0;
        shape->padding[i] = (total + (shape->auto_pad == SAME_LOWER)) / 2;
        shape->padding[shape->axes + i] = total - shape->padding[i];
    }
}

static tarry_error *check_size(const window *shape, const tarry_array *weight) {
    if (!shape->has_size ||
        (weight->ndim == 2 + shape->axes &&
         memcmp(weight->shape + 2, shape->size, shape->axes * sizeof(int64_t)) == 0))
        return NULL;
    return tarry__invalid("kernel_shape %s does not suit the weight %s",
                          tarry__format_shape(shape->size, shape->axes).text, TARRY__SHAPE(weight));
}

/* Also fills in the number of axes, if no attribute told it. */
static tarry_error *check_operands(const tarry_array *x, const tarry_array *weight, window *shape) {
    if (shape->axes == 0 && x->ndim > 2 && x->ndim <= 2 + TARRY__WINDOW_AXES)
        shape->axes = x->ndim - 2U;
    if (shape->axes == 0 || x->ndim != 2 + shape->axes)
        return tarry__invalid("shape %s is not a batch, channels and the window's spatial axes",
                              TARRY__SHAPE(x));
    if (weight && weight->ndim != x->ndim)
        return tarry__invalid("x %s and weight %s differ in their number of dimensions",
                              TARRY__SHAPE(x), TARRY__SHAPE(weight));
    for (size_t i = 0; i < shape->axes; i++)
        if (x->shape[2 + i] > INT64_MAX / 4 || (weight && weight->shape[2 + i] > INT32_MAX))
            return tarry__errorf(TARRY_ERR_LIMIT, "axis %zu is too long", 2 + i);
    return weight ? check_size(shape, weight) : NULL;
}

tarry_error *tarry__onnx_window_fit(const tarry__eval *eval, const tarry_array *weight,
                                    window *shape) {
    const tarry_array *x = eval->inputs[0];
    *shape = *(const window *)eval->node->data;
    tarry_error *error = check_operands(x, weight, shape);
    if (error || shape->auto_pad < SAME_UPPER)
        return error;
    pad_to_same(shape, x, weight ? weight->shape + 2 : shape->size);
    return check_pads(eval->node->data, shape->padding);
}

static tarry_error *find_padding(tarry__eval *eval) {
    window shape = {0};
    tarry_error *error = tarry__onnx_window_fit(eval, eval->inputs[1], &shape);
    if (error)
        return error;
    int64_t count = 2 * (int64_t)shape.axes;
    tarry_array *padding = eval->outputs[0] =
        tarry__compose_zeros(eval->scope, TARRY_I64, &count, 1);
    return padding ? tarry__array_initialise(padding, shape.padding) : NULL;
}

/* The value that gives the padding, if that depends on shapes, or a weight that is fed has to be
 * checked first. */
static tarry__graph_value *padding_source(tarry__lowering *self, const window *shape,
                                          tarry__graph_value *weight) {
    bool checks_weight = shape->has_size && weight && weight->is_input && !weight->weight;
    if (shape->auto_pad < SAME_UPPER && !checks_weight)
        return NULL;
    return tarry__lowering_compute(
        self, (tarry__graph_node){TARRY__INPUTS(self->node.inputs[0], weight), .fn = find_padding,
                                  .data = tarry__lowering_keep(self, shape, sizeof *shape),
                                  .flags = TARRY__GRAPH_NODE_READS_SHAPES});
}

static int64_t read_groups(tarry__lowering *self) {
    int64_t groups = tarry__onnx_attribute_int(self, "group", 1);
    if (groups < 1)
        tarry__lowering_check(self, tarry__invalid("group is %" PRId64 ", less than 1", groups));
    return groups;
}

static void lower_conv(tarry__lowering *self) {
    window shape = tarry__onnx_window_read(self);
    const tarry_array *weight = self->node.inputs[1]->weight;
    int64_t groups = read_groups(self);
    if (weight && !self->error)
        tarry__lowering_check(self, check_size(&shape, weight));
    tarry__graph_value *sources[4] = {[1] = padding_source(self, &shape, self->node.inputs[1])};
    tarry_value attrs[4] = {by_axis(&shape, shape.stride, 1), by_axis(&shape, shape.padding, 2),
                            by_axis(&shape, shape.dilation, 1), tarry__int_value(groups)};
    tarry__lowering_add(self, (tarry__graph_node){.attrs = attrs,
                                                  .sources = sources[1] ? sources : NULL,
                                                  .attr_count = 4});
}

typedef struct {
    window shape;
    int64_t groups;
    int64_t output_padding[TARRY__WINDOW_AXES], output_shape[TARRY__WINDOW_AXES];
    bool has_output_shape;
} transposed;

/* Crops the result to the size that the node asks for. What it lacks is added at the end. */
static tarry_error *crop_to_size(transposed *self, const tarry_array *x, const int64_t *size) {
    window *shape = &self->shape;
    for (size_t i = 0; i < shape->axes; i++) {
        const int64_t length = x->shape[2 + i], stride = shape->stride[i];
        if (length > INT64_MAX / 4 / stride)
            return tarry__errorf(TARRY_ERR_LIMIT, "axis %zu is too long", 2 + i);
        int64_t total = (length - 1) * stride + (size[i] - 1) * shape->dilation[i] + 1 +
                        self->output_padding[i] -
                        (self->has_output_shape ? self->output_shape[i] : length * stride);
        if (total < 0) {
            self->output_padding[i] -= total;
            total = 0;
        }
        shape->padding[i] = (total + (shape->auto_pad != SAME_UPPER)) / 2;
        shape->padding[shape->axes + i] = total - shape->padding[i];
    }
    return NULL;
}

static tarry_error *convolve_transposed(tarry__eval *eval) {
    const transposed *given = eval->node->data;
    transposed self = *given;
    window *shape = &self.shape;
    tarry_array *x = eval->inputs[0], *weight = eval->inputs[1];
    tarry_error *error = check_operands(x, weight, shape);
    if (!error && (self.has_output_shape || shape->auto_pad >= SAME_UPPER))
        error = crop_to_size(&self, x, weight->shape + 2);
    if (!error && !self.has_output_shape && shape->auto_pad >= SAME_UPPER)
        error = check_pads(&given->shape, shape->padding);
    if (error)
        return error;
    const size_t axes = shape->axes;
    return tarry__eval_give(
        eval, tarry_op_conv_transpose(
                  eval->scope, x, weight, eval->node->input_count > 2 ? eval->inputs[2] : NULL,
                  shape->stride, axes, shape->padding, 2 * axes, shape->dilation, axes, self.groups,
                  self.output_padding, axes));
}

static void lower_conv_transpose(tarry__lowering *self) {
    transposed node = {.shape = tarry__onnx_window_read(self)};
    node.groups = read_groups(self);
    node.has_output_shape = tarry__onnx_attribute_ints(self, "output_shape").count > 0;
    read_list(self, &node.shape, "output_padding", node.output_padding, 1, 0);
    read_list(self, &node.shape, "output_shape", node.output_shape, 1, 1);
    tarry__lowering_add(
        self, (tarry__graph_node){.fn = convolve_transposed,
                                  .data = tarry__lowering_keep(self, &node, sizeof node)});
}

/* For each window and each of its taps: a matrix each. */
typedef struct {
    tarry_array *is_inside; /* and not in the padding */
    tarry_array *offset;    /* within its channel, in row-major order */
    tarry_array *index;     /* the same in the order that the node asks for */
} taps;

static tarry_array *integer(tarry__eval *eval, int64_t number) {
    tarry_value value = tarry__int_value(number);
    return tarry_scope_value(eval->scope, &value, TARRY_I64);
}

static tarry_array *add_scaled(tarry__eval *eval, tarry_array *sum, tarry_array *x, int64_t scale) {
    return tarry_op_add(eval->scope, sum, tarry_op_multiply(eval->scope, x, integer(eval, scale)));
}

/* Works on arrays with an axis for each axis of the windows, and then of the taps. */
static taps place_taps(tarry__eval *eval, const window *shape) {
    tarry_scope *scope = eval->scope;
    const tarry_array *x = eval->inputs[0], *maxima = eval->inputs[1];
    tarry_array *is_inside = tarry_scope_scalar(scope, 1, TARRY_BOOL);
    tarry_array *by_rows = integer(eval, 0), *by_columns = by_rows;
    for (size_t i = 0, axis = 2; i < shape->axes; i++, axis++) {
        tarry_array *outputs =
            tarry__eval_count(eval, maxima->shape[axis], 2 * shape->axes - 1 - i);
        tarry_array *within = tarry__eval_count(eval, shape->size[i], shape->axes - 1 - i);
        tarry_array *at =
            add_scaled(eval, integer(eval, -shape->padding[i]), outputs, shape->stride[i]);
        at = add_scaled(eval, at, within, shape->dilation[i]);
        tarry_array *nearest =
            tarry_op_clip(scope, at, integer(eval, 0), integer(eval, x->shape[axis] - 1));
        is_inside = tarry_op_logical_and(scope, is_inside, tarry_op_equal(scope, at, nearest));
        by_rows = add_scaled(eval, by_rows, nearest, tarry__axes_size(x, axis + 1, x->ndim));
        by_columns = add_scaled(eval, by_columns, nearest, tarry__axes_size(x, 2, axis));
    }
    int64_t matrix[] = {tarry__axes_size(maxima, 2, x->ndim), -1};
    tarry_array *index = shape->is_column_major ? by_columns : by_rows;
    return (taps){tarry_op_reshape(scope, is_inside, matrix, 2, TARRY_NONE),
                  tarry_op_reshape(scope, by_rows, matrix, 2, TARRY_NONE),
                  tarry_op_reshape(scope, index, matrix, 2, TARRY_NONE)};
}

/* Finds the first tap of each window that holds its maximum. Indices count through the whole of x.
 */
static tarry_error *locate_maxima(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[0], *maxima = eval->inputs[1];
    window shape = {0};
    tarry_error *error = tarry__onnx_window_fit(eval, NULL, &shape);
    if (!error && maxima->ndim != x->ndim)
        error =
            tarry__invalid("shape %s is no pooling of %s", TARRY__SHAPE(maxima), TARRY__SHAPE(x));
    if (error)
        return error;
    taps all = place_taps(eval, &shape);
    int64_t planes[] = {tarry__axes_size(x, 0, 2), tarry__axes_size(x, 2, x->ndim)};
    int64_t columns[] = {planes[0], tarry__axes_size(maxima, 2, x->ndim), 1};
    tarry_array *seen =
        tarry_op_take(scope, tarry_op_reshape(scope, x, planes, 2, TARRY_NONE), all.offset, 1);
    tarry_array *wins =
        tarry_op_equal(scope, seen, tarry_op_reshape(scope, maxima, columns, 3, TARRY_NONE));
    wins = tarry_op_logical_or(scope, wins, tarry_op_isnan(scope, seen));
    tarry_array *first =
        tarry_op_argmax(scope, tarry_op_logical_and(scope, wins, all.is_inside), 2, true);
    tarry_array *indices =
        tarry_op_take_along_axis(scope, tarry_op_expand_dims(scope, all.index, 0), first, 2);
    indices = add_scaled(eval, indices, tarry__eval_count(eval, planes[0], 2), planes[1]);
    return tarry__eval_give(eval,
                            tarry_op_reshape(scope, indices, maxima->shape, x->ndim, TARRY_NONE));
}

static void lower_pool(tarry__lowering *self) {
    const tarry__onnx_node *from = &self->node;
    window shape = tarry__onnx_window_read(self);
    if (tarry__onnx_attribute_ints(self, "kernel_shape").count == 0)
        tarry__lowering_check(self, tarry__invalid("kernel_shape is empty"));
    tarry__graph_value *sources[6] = {[2] = padding_source(self, &shape, NULL)};
    tarry_value attrs[6] = {
        by_axis(&shape, shape.size, 1),
        by_axis(&shape, shape.stride, 1),
        by_axis(&shape, shape.padding, 2),
        by_axis(&shape, shape.dilation, 1),
        tarry__bool_value(shape.ceil_mode),
        tarry__bool_value(tarry__onnx_attribute_int(self, "count_include_pad", 0))};
    const tarry_op *op = tarry_table_find(from->op->table_op);
    tarry__graph_value *result = from->outputs[0] ? from->outputs[0] : tarry__lowering_value(self);
    tarry__lowering_add(self, (tarry__graph_node){.outputs = &result,
                                                  .output_count = 1,
                                                  .attrs = attrs,
                                                  .sources = sources[2] ? sources : NULL,
                                                  .attr_count = op->attr_count});
    if (from->output_count > 1 && from->outputs[1])
        tarry__lowering_add(
            self, (tarry__graph_node){TARRY__INPUTS(from->inputs[0], result),
                                      .outputs = &from->outputs[1], .output_count = 1,
                                      .fn = locate_maxima,
                                      .data = tarry__lowering_keep(self, &shape, sizeof shape)});
}

/* The data is the order of a norm, or NULL for the maximum. */
static tarry_error *pool_globally(tarry__eval *eval) {
    tarry_array *x = eval->inputs[0];
    const double *order = eval->node->data;
    if (x->ndim < 2)
        return tarry__invalid("shape %s lacks a batch and channels", TARRY__SHAPE(x));
    int64_t axes[TARRY_MAX_NDIM] = {0};
    const size_t count = tarry__list_axes(axes, 2, x->ndim);
    return tarry__eval_give(
        eval, order ? tarry_op_linalg_vector_norm(eval->scope, x, axes, count, true, *order)
                    : tarry_op_max(eval->scope, x, axes, count, true));
}

static double read_order(tarry__lowering *self) {
    const double order = self->node.opset < 2 ? tarry__onnx_attribute_float(self, "p", 2)
                                              : (double)tarry__onnx_attribute_int(self, "p", 2);
    if (!(order > 0) || isinf(order))
        tarry__lowering_check(self, tarry__invalid("p is %g, and not a positive number", order));
    return order;
}

static void lower_global_norm(tarry__lowering *self) {
    const double order = read_order(self);
    tarry__lowering_add(
        self, (tarry__graph_node){.fn = pool_globally,
                                  .data = tarry__lowering_keep(self, &order, sizeof order)});
}

typedef struct {
    window shape;
    double order;
} norm_pool;

/* A mean does not count what the last window overhangs, so that becomes padding. */
static void pad_overhang(window *shape, const tarry_array *x) {
    for (size_t i = 0; i < shape->axes; i++) {
        const int64_t stride = shape->stride[i], end = shape->padding[i] + x->shape[2 + i];
        const int64_t span = (shape->size[i] - 1) * shape->dilation[i] + 1;
        int64_t *after = &shape->padding[shape->axes + i];
        const int64_t room = end + *after - span + stride - 1, last = room / stride * stride;
        if (room >= 0 && last < end)
            *after = last + span - end;
    }
}

static tarry_error *pool_norms(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    const double order = ((const norm_pool *)eval->node->data)->order;
    window shape = {0};
    tarry_error *error = tarry__onnx_window_fit(eval, NULL, &shape);
    if (error)
        return error;
    if (shape.ceil_mode)
        pad_overhang(&shape, eval->inputs[0]);
    const size_t axes = shape.axes;
    tarry_array *y = tarry_op_abs(scope, tarry__eval_widest(eval, eval->inputs[0]));
    y = tarry_op_pow(scope, y, tarry__eval_real(eval, order, y));
    y = tarry_op_avg_pool(scope, y, shape.size, axes, shape.stride, axes, shape.padding, 2 * axes,
                          shape.dilation, axes, false, true);
    y = tarry__eval_scale(eval, y,
                          (double)shape.size[0] * (double)shape.size[1] * (double)shape.size[2]);
    return tarry__eval_give_alike(eval,
                                  tarry_op_pow(scope, y, tarry__eval_real(eval, 1 / order, y)));
}

static void lower_norm_pool(tarry__lowering *self) {
    norm_pool how = {.shape = tarry__onnx_window_read(self)};
    how.order = read_order(self);
    if (!how.shape.has_size)
        tarry__lowering_check(self, tarry__invalid("kernel_shape is empty"));
    tarry__lowering_add(self,
                        (tarry__graph_node){.fn = pool_norms,
                                            .data = tarry__lowering_keep(self, &how, sizeof how)});
}

#define WINDOW "auto_pad:string dilations:ints pads:ints strides:ints "

const tarry__onnx_op tarry__onnx_window_ops[] = {
    {"AveragePool", 1, "x", 1, WINDOW "kernel_shape:ints! ceil_mode:int count_include_pad:int",
     lower_pool, .table_op = "avg_pool"},
    {"Conv", 1, "xx?", 1, WINDOW "kernel_shape:ints group:int", lower_conv, .table_op = "conv"},
    {"ConvTranspose", 1, "xx?", 1,
     WINDOW "kernel_shape:ints group:int output_padding:ints output_shape:ints",
     .lower = lower_conv_transpose},
    {"GlobalLpPool", 1, "x", 1, "p:float", .lower = lower_global_norm},
    {"GlobalLpPool", 2, "x", 1, "p:int", .lower = lower_global_norm},
    {"GlobalMaxPool", 1, "x", 1, "", .fn = pool_globally},
    {"LpPool", 1, "x", 1, WINDOW "kernel_shape:ints! p:float", .lower = lower_norm_pool},
    {"LpPool", 2, "x", 1, WINDOW "kernel_shape:ints! p:int ceil_mode:int",
     .lower = lower_norm_pool},
    {"MaxPool", 1, "x", 2, WINDOW "kernel_shape:ints! ceil_mode:int storage_order:int", lower_pool,
     .table_op = "max_pool"},
    {0}};
