/* Ops that cut parts out of an array, or add margins to it. */
#include <inttypes.h>

#include "graph/onnx/ops/evaluate.h"
#include "ndarray/ops/scope.h"

/* Distinct axes of an array. */
typedef struct {
    size_t count, axes[TARRY_MAX_NDIM];
} axis_list;

/* If the input was left out, they are the first `fallback` axes of the first input. */
static tarry_error *read_axes(tarry__eval *eval, size_t input, size_t fallback, axis_list *list) {
    const tarry_array *x = eval->inputs[0];
    tarry_value given = {0};
    uint32_t mask = 0;
    tarry_error *error = tarry__eval_list(eval, input, "axes", &given);
    if (!error)
        error = tarry__resolve_axes(&given, x->ndim, &mask);
    if (error)
        return error;
    bool is_given = given.kind == TARRY_VALUE_LIST;
    size_t count = is_given ? given.count : fallback;
    if (count > x->ndim)
        return tarry__invalid("%zu axes are too many for shape %s", count, TARRY__SHAPE(x));
    for (size_t i = 0; i < count; i++)
        list->axes[i] = is_given ? (size_t)(given.list[i] + x->ndim) % x->ndim : i;
    list->count = count;
    return NULL;
}

/* An item of the key of the op `index`. */
typedef struct {
    int64_t kind, start, stop, step;
} key_item;

static void select_all(key_item *key, size_t ndim) {
    for (size_t axis = 0; axis < ndim; axis++)
        key[axis] = (key_item){TARRY_INDEX_SLICE, TARRY_NONE, TARRY_NONE, 1};
}

static tarry_array *apply_key(tarry__eval *eval, tarry_array *x, const key_item *key) {
    return tarry_op_index(eval->scope, x, (const int64_t *)key, 4 * (size_t)x->ndim);
}

/* The least integer means "none" in a key, and its neighbour selects the same. */
static int64_t key_number(int64_t number) {
    return number == TARRY_NONE ? number + 1 : number;
}

static tarry_error *slice(tarry__eval *eval) {
    tarry_array *x = eval->inputs[0];
    tarry_value starts = {0}, ends = {0}, steps = {0};
    axis_list axes = {0};
    tarry_error *error = tarry__eval_list(eval, 1, "starts", &starts);
    if (!error)
        error = tarry__eval_list(eval, 2, "ends", &ends);
    if (!error)
        error = read_axes(eval, 3, starts.count, &axes);
    if (!error)
        error = tarry__eval_list(eval, 4, "steps", &steps);
    if (error)
        return error;
    bool has_steps = steps.kind == TARRY_VALUE_LIST;
    if (starts.count != axes.count || ends.count != axes.count ||
        (has_steps && steps.count != axes.count))
        return tarry__invalid("starts, ends, axes and steps differ in length");

    key_item key[TARRY_MAX_NDIM] = {0};
    select_all(key, x->ndim);
    for (size_t i = 0; i < axes.count; i++) {
        /* Unlike in Python, a start before the first element is that element even going down. */
        size_t axis = axes.axes[i];
        key[axis].start = starts.list[i] < -x->shape[axis] ? 0 : starts.list[i];
        key[axis].stop = key_number(ends.list[i]);
        key[axis].step = has_steps ? key_number(steps.list[i]) : 1;
    }
    return tarry__eval_give(eval, apply_key(eval, x, key));
}

static void lower_slice(tarry__lowering *self) {
    tarry__graph_value *starts = tarry__lowering_ints_or(self, "starts", NULL);
    tarry__graph_value *ends = tarry__lowering_ints_or(self, "ends", NULL);
    tarry__graph_value *axes = tarry__lowering_ints_or(self, "axes", NULL);
    tarry__lowering_add(
        self, (tarry__graph_node){TARRY__INPUTS(self->node.inputs[0], starts, ends, axes)});
}

typedef struct {
    int64_t axis;
    bool may_be_uneven;
} splitting;

static tarry_error *check_sizes(const tarry_value *sizes, size_t count, int64_t length) {
    int64_t left = length;
    for (size_t i = 0; i < sizes->count && left >= 0; i++)
        left = sizes->list[i] < 0 ? -1 : left - sizes->list[i];
    if (sizes->count == count && left == 0)
        return NULL;
    return tarry__invalid("the sizes %s do not split a length of %" PRId64 " into %zu outputs",
                          tarry__format_shape(sizes->list, sizes->count).text, length, count);
}

static tarry_error *split(tarry__eval *eval) {
    const splitting *how = eval->node->data;
    tarry_array *x = eval->inputs[0];
    tarry_value sizes = {0};
    size_t axis = 0;
    tarry_error *error = tarry__resolve_axis(how->axis, x->ndim, &axis);
    if (!error)
        error = tarry__eval_list(eval, 1, "split", &sizes);
    if (error)
        return error;
    int64_t length = x->shape[axis], count = (int64_t)eval->node->output_count;
    bool is_uneven = length % count != 0;
    if (sizes.count > 0)
        error = check_sizes(&sizes, (size_t)count, length);
    else if (is_uneven && !how->may_be_uneven)
        error =
            tarry__invalid("a length of %" PRId64 " does not split evenly into %" PRId64 " outputs",
                           length, count);
    for (int64_t i = 0, start = 0; !error && i < count; i++) {
        int64_t size = sizes.count > 0 ? sizes.list[i] : length / count + is_uneven;
        int64_t stop = size < length - start ? start + size : length;
        if (eval->wanted[i])
            eval->outputs[i] = tarry_op_slice(eval->scope, x, how->axis, start, stop, 1);
        start = stop;
    }
    return error;
}

static void lower_split(tarry__lowering *self) {
    const tarry__onnx_node *node = &self->node;
    splitting how = {tarry__onnx_attribute_axis(self, 0), node->opset >= 18};
    tarry__graph_value *sizes =
        tarry__lowering_ints_or(self, "split", node->input_count > 1 ? node->inputs[1] : NULL);
    if (sizes && node->opset < 2) /* they have the type of the data */
        sizes = tarry__lowering_compute(
            self, (tarry__graph_node){TARRY__INPUTS(sizes), .op = tarry_table_find("astype"),
                                      TARRY__ATTRS(tarry__int_value(TARRY_I64))});
    const Onnx__AttributeProto *count = tarry__onnx_attribute(self, "num_outputs");
    if (count && sizes)
        tarry__lowering_check(self, tarry__invalid("takes split or num_outputs, but not both"));
    if (count && count->i != (int64_t)node->output_count)
        tarry__lowering_check(self, tarry__invalid("num_outputs is %" PRId64 ", but it has %zu",
                                                   count->i, node->output_count));
    tarry__lowering_add(self,
                        (tarry__graph_node){TARRY__INPUTS(node->inputs[0], sizes),
                                            .data = tarry__lowering_keep(self, &how, sizeof how)});
}

typedef struct {
    int mode;         /* as the table's op counts them, so 0 is a constant */
    bool reads_value; /* it is known to be there, so that reading it is no wait */
} padding;

/* Turns the negative ones of an axis's two widths into a cut. What is cut beyond the array's far
 * end comes off the margin there. */
static tarry_error *cut(int64_t *widths, int64_t length, key_item *item) {
    int64_t total = 0, cuts[2] = {0};
    if (__builtin_add_overflow(widths[0], widths[1], &total) || total < -length)
        return tarry__invalid("the pads %s do not suit a length of %" PRId64,
                              tarry__format_shape(widths, 2).text, length);
    for (size_t side = 0; side < 2; side++) {
        if (widths[side] < -length)
            widths[!side] = total + length;
        if (widths[side] < 0) {
            cuts[side] = widths[side] < -length ? length : -widths[side];
            widths[side] = 0;
        }
    }
    item->start = cuts[0];
    item->stop = length - cuts[1];
    return NULL;
}

/* Fills the margins of `padded` with a value that may not have been computed yet. */
static tarry_array *fill_margins(tarry__eval *eval, tarry_array *padded, const tarry_array *inner,
                                 const int64_t *widths) {
    tarry_scope *scope = eval->scope;
    int64_t shape[TARRY_MAX_NDIM] = {0};
    for (size_t axis = 0; axis < inner->ndim; axis++)
        shape[axis] = widths[2 * axis] || widths[2 * axis + 1] ? inner->shape[axis] : 1;
    tarry_array *is_margin =
        tarry_op_pad(scope, tarry_op_zeros(scope, shape, inner->ndim, TARRY_BOOL), widths,
                     2 * (size_t)inner->ndim, 0, 1);
    tarry_array *value = tarry_op_reshape(scope, eval->inputs[2], shape, 0, TARRY_NONE);
    return tarry_op_where(scope, is_margin, value, padded);
}

static tarry_error *pad(tarry__eval *eval) {
    const padding *how = eval->node->data;
    tarry_array *x = eval->inputs[0], *value = eval->inputs[2];
    tarry_value pads = {0};
    axis_list axes = {0};
    tarry_error *error = tarry__eval_list(eval, 1, "pads", &pads);
    if (!error)
        error = read_axes(eval, 3, x->ndim, &axes);
    if (error)
        return error;
    if (pads.count != 2 * axes.count)
        return tarry__invalid("pads has %" PRIu32 " entries, but %zu axes take %zu", pads.count,
                              axes.count, 2 * axes.count);

    key_item key[TARRY_MAX_NDIM] = {0};
    int64_t widths[2 * TARRY_MAX_NDIM] = {0};
    select_all(key, x->ndim);
    for (size_t i = 0; i < axes.count && !error; i++) {
        size_t axis = axes.axes[i];
        widths[2 * axis] = pads.list[i];
        widths[2 * axis + 1] = pads.list[axes.count + i];
        error = cut(&widths[2 * axis], x->shape[axis], &key[axis]);
    }
    tarry_value attrs[3] = {tarry__list_value(widths, 2 * (size_t)x->ndim),
                            tarry__int_value(how->mode)};
    const bool reads_value = how->reads_value && !tarry__eval_differentiates(eval, value);
    if (!error && value && reads_value)
        error = tarry__eval_number(eval, value, "constant_value", &attrs[2]);
    if (error)
        return error;
    tarry_array *inner = apply_key(eval, x, key);
    tarry_array *padded = tarry__eval_invoke(eval, "pad", inner, attrs, 3);
    if (padded && value && !reads_value)
        padded = fill_margins(eval, padded, inner, widths);
    return tarry__eval_give_alike(eval, padded);
}

static void lower_pad(tarry__lowering *self) {
    tarry__graph_value *given[4] = {0};
    for (size_t i = 0; i < self->node.input_count; i++)
        given[i] = self->node.inputs[i];
    padding how = {.mode =
                       tarry__onnx_attribute_choice(self, "mode", "constant|edge|reflect|wrap")};
    tarry__graph_value *pads =
        tarry__lowering_ints_or(self, self->node.opset < 2 ? "paddings" : "pads", given[1]);
    tarry__graph_value *value =
        how.mode == 0 ? tarry__lowering_float_or(self, "value", given[2]) : NULL;
    how.reads_value = value && value->weight && !value->is_input;
    tarry__lowering_add(self,
                        (tarry__graph_node){TARRY__INPUTS(given[0], pads, value, given[3]),
                                            .data = tarry__lowering_keep(self, &how, sizeof how)});
}

/* Of an odd difference, the end gains or loses more. */
static tarry_error *centre(tarry__eval *eval) {
    tarry_array *x = eval->inputs[0];
    tarry_value shape = {0};
    axis_list axes = {0};
    tarry_error *error = tarry__eval_list(eval, 1, "the shape", &shape);
    if (!error)
        error = read_axes(eval, 2, x->ndim, &axes);
    if (error)
        return error;
    key_item key[TARRY_MAX_NDIM] = {0};
    int64_t widths[2 * TARRY_MAX_NDIM] = {0};
    bool grows = false;
    select_all(key, x->ndim);
    for (size_t i = 0; i < axes.count && !error; i++) {
        if (shape.count != axes.count || shape.list[i] < 0)
            return tarry__invalid("the shape %s needs a length for each of %zu axes",
                                  tarry__format_shape(shape.list, shape.count).text, axes.count);
        size_t axis = axes.axes[i];
        int64_t gain = shape.list[i] - x->shape[axis];
        widths[2 * axis] = gain / 2;
        widths[2 * axis + 1] = gain - gain / 2;
        grows |= gain > 0;
        error = cut(&widths[2 * axis], x->shape[axis], &key[axis]);
    }
    if (error)
        return error;
    tarry_array *inner = apply_key(eval, x, key);
    return tarry__eval_give(
        eval, grows ? tarry_op_pad(eval->scope, inner, widths, 2 * (size_t)x->ndim, 0, 0) : inner);
}

static void lower_centre(tarry__lowering *self) {
    tarry__graph_value *const *inputs = self->node.inputs;
    tarry__graph_value *axes = tarry__lowering_ints_or(self, "axes", NULL);
    tarry__lowering_add(self, (tarry__graph_node){TARRY__INPUTS(inputs[0], inputs[1], axes)});
}

static void lower_trilu(tarry__lowering *self) {
    tarry__graph_value *const *inputs = self->node.inputs;
    const char *op = tarry__onnx_attribute_int(self, "upper", 1) ? "triu" : "tril";
    tarry__lowering_add(self,
                        (tarry__graph_node){TARRY__INPUTS(inputs[0]), .op = tarry_table_find(op),
                                            TARRY__ATTRS({0}), .sources = &inputs[1]});
}

const tarry__onnx_op tarry__onnx_slicing_ops[] = {
    {"CenterCropPad", 18, "xx", 1, "axes:ints", lower_centre, .fn = centre, .reads_settings = true},
    {"Pad", 1, "x", 1, "mode:string paddings:ints! value:float", lower_pad, .fn = pad},
    {"Pad", 2, "x", 1, "mode:string pads:ints! value:float", lower_pad, .fn = pad},
    {"Pad", 11, "xx?", 1, "mode:string", lower_pad, .fn = pad},
    {"Pad", 18, "xx??", 1, "mode:string", lower_pad, .fn = pad},
    {"Slice", 1, "x", 1, "starts:ints! ends:ints! axes:ints", lower_slice, .fn = slice,
     .reads_settings = true},
    {"Slice", 10, "xxx??", 1, "", .fn = slice, .reads_settings = true},
    {"Split", 1, "x?", TARRY__ANY_COUNT, "axis:int split:ints", lower_split, .fn = split,
     .reads_settings = true},
    {"Split", 2, "x", TARRY__ANY_COUNT, "axis:int split:ints", lower_split, .fn = split,
     .reads_settings = true},
    {"Split", 13, "x?", TARRY__ANY_COUNT, "axis:int", lower_split, .fn = split,
     .reads_settings = true},
    {"Split", 18, "x?", TARRY__ANY_COUNT, "axis:int num_outputs:int", lower_split, .fn = split,
     .reads_settings = true},
    {"Trilu", 14, "x?", 1, "upper:int", .lower = lower_trilu},
    {0}};
