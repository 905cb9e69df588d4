/* Resize and Upsample. */
#include "ndarray/ops/layers/resize.h"

#include <inttypes.h>
#include <math.h>

#include "graph/onnx/ops/evaluate.h"

enum {
    X,
    ROI,
    SCALES,
    SIZES
};

/* The choices of four attributes. */
enum {
    NEAREST,
    LINEAR,
    CUBIC
};
enum {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    HALF_PIXEL_FOR_NEAREST,
    CROP
};
enum {
    ROUND_DOWN,
    ROUND_UP,
    FLOOR,
    CEIL,
    BY_SCALE /* before opset 11: the floor, but the ceiling where an axis shrinks */
};
enum {
    STRETCH,
    NOT_LARGER,
    NOT_SMALLER
};

typedef struct {
    int mode, transform, rounding, policy;
    bool antialias, excludes_outside;
    double slope, extrapolation;
    int64_t axes[TARRY_MAX_NDIM];
    size_t axis_count; /* 0 for all */
} resizing;

/* What a run asks of the axes that the node names. */
typedef struct {
    size_t count;
    size_t axes[TARRY_MAX_NDIM];
    double scales[TARRY_MAX_NDIM], roi[2 * TARRY_MAX_NDIM];
    int64_t sizes[TARRY_MAX_NDIM];
} request;

static bool has(const tarry__eval *eval, size_t input) {
    return eval->inputs[input] && eval->inputs[input]->size > 0;
}

static tarry_error *check_count(const char *what, int64_t count, size_t wanted) {
    return count == (int64_t)wanted
               ? NULL
               : tarry__invalid("%s has %" PRId64 " elements, and not %zu", what, count, wanted);
}

static tarry_error *read_reals(tarry__eval *eval, size_t input, const char *what, double *reals,
                               size_t count) {
    tarry_error *error = check_count(what, eval->inputs[input]->size, count);
    if (!error)
        error = tarry__eval_reals(eval, eval->inputs[input], what, reals);
    for (size_t i = 0; !error && i < count; i++) {
        if (!(fabs(reals[i]) < 0x1p62) || (input == SCALES && reals[i] <= 0))
            error = tarry__invalid("%s holds %g, which is out of range", what, reals[i]);
    }
    return error;
}

static tarry_error *read_axes(const resizing *how, size_t ndim, request *asked) {
    const tarry_value list = tarry__list_value(how->axes, how->axis_count);
    uint32_t mask = 0;
    asked->count = how->axis_count ? how->axis_count : ndim;
    for (size_t i = 0; i < asked->count; i++)
        asked->axes[i] =
            how->axis_count ? (size_t)(how->axes[i] + (how->axes[i] < 0 ? (int64_t)ndim : 0)) : i;
    return tarry__resolve_axes(&list, ndim, &mask);
}

static tarry_error *set_size(request *asked, size_t i, double size) {
    if (!(size < 0x1p62))
        return tarry__errorf(TARRY_ERR_LIMIT, "axis %zu would be too long", asked->axes[i]);
    asked->sizes[i] = (int64_t)size;
    return NULL;
}

/* A float32 holds no third. So a scale that gives a whole length but for rounding means that. */
static tarry_error *read_scales(tarry__eval *eval, request *asked) {
    tarry_error *error = read_reals(eval, SCALES, "scales", asked->scales, asked->count);
    for (size_t i = 0; !error && i < asked->count; i++) {
        const double length = (double)eval->inputs[X]->shape[asked->axes[i]];
        const double size = length * asked->scales[i], whole = round(size);
        const bool is_whole = fabs(size - whole) < size * 0x1p-24;
        if (is_whole)
            asked->scales[i] = whole / length;
        error = set_size(asked, i, is_whole ? whole : size);
    }
    return error;
}

static tarry_error *read_sizes(tarry__eval *eval, int policy, request *asked) {
    const int64_t *shape = eval->inputs[X]->shape;
    tarry_value sizes;
    tarry_error *error = tarry__eval_list(eval, SIZES, "sizes", &sizes);
    if (!error)
        error = check_count("sizes", sizes.count, asked->count);
    double common = NAN;
    for (size_t i = 0; !error && i < asked->count; i++) {
        const double length = (double)shape[asked->axes[i]];
        if (sizes.list[i] < 0)
            return tarry__invalid("sizes holds the negative length %" PRId64, sizes.list[i]);
        asked->sizes[i] = sizes.list[i];
        asked->scales[i] = length > 0 ? (double)sizes.list[i] / length : 1;
        common = (policy == NOT_LARGER ? fmin : fmax)(common, asked->scales[i]);
    }
    for (size_t i = 0; !error && policy != STRETCH && i < asked->count; i++) {
        asked->scales[i] = common;
        error = set_size(asked, i, common * (double)shape[asked->axes[i]] + 0.5);
    }
    return error;
}

static tarry_error *read_request(tarry__eval *eval, const resizing *how, request *asked) {
    if (has(eval, SCALES) == has(eval, SIZES))
        return tarry__invalid("needs either scales or sizes");
    tarry_error *error = read_axes(how, eval->inputs[X]->ndim, asked);
    if (!error)
        error = has(eval, SCALES) ? read_scales(eval, asked) : read_sizes(eval, how->policy, asked);
    if (error || how->transform != CROP)
        return error;
    return has(eval, ROI) ? read_reals(eval, ROI, "roi", asked->roi, 2 * asked->count)
                          : tarry__invalid("tf_crop_and_resize needs a roi");
}

static void place(tarry__sampling *axis, int transform, double scale, double start, double end) {
    const double last = (double)(axis->input - 1), gaps = (double)(axis->output - 1);
    axis->step = 1 / scale;
    if (transform == ALIGN_CORNERS) {
        axis->step = gaps > 0 ? last / gaps : 0;
    } else if (transform == CROP) {
        axis->step = gaps > 0 ? (end - start) * last / gaps : 0;
        axis->origin = (gaps > 0 ? start : (start + end) / 2) * last;
    } else if (transform == HALF_PIXEL_FOR_NEAREST) {
        axis->origin = axis->step / 2;
    } else if (transform == HALF_PIXEL_SYMMETRIC) {
        axis->origin = (last - gaps * axis->step) / 2;
    } else if (transform == HALF_PIXEL || (transform == PYTORCH_HALF_PIXEL && gaps > 0)) {
        axis->origin = (axis->step - 1) / 2;
    }
}

static void choose_filter(tarry__sampling *axis, const resizing *how, double scale) {
    const int rounding = how->rounding != BY_SCALE ? how->rounding : scale < 1 ? CEIL : FLOOR;
    axis->slope = how->slope;
    axis->drops_outside = how->excludes_outside;
    if (how->mode != NEAREST) {
        axis->filter = how->mode == LINEAR ? TARRY__FILTER_LINEAR : TARRY__FILTER_CUBIC;
        axis->spread = how->antialias && scale < 1 ? 1 / scale : 1;
        return;
    }
    axis->filter =
        rounding == ROUND_DOWN || rounding == CEIL ? TARRY__FILTER_CEIL : TARRY__FILTER_FLOOR;
    axis->origin += rounding == ROUND_DOWN ? -0.5 : rounding == ROUND_UP ? 0.5 : 0;
}

/* How many outputs come before they enter the input, or with `leaves` before they leave it. */
static int64_t count_until(const tarry__sampling *placed, bool leaves) {
    const bool rises = placed->step >= 0;
    int64_t low = 0, high = placed->output;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        const double at = tarry__sampling_position(placed, middle);
        const bool is_outside = rises == leaves ? at > (double)(placed->input - 1) : at < 0;
        if (is_outside == leaves)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Positions go one way, so those inside the input are one run. */
static tarry_array *extrapolate(tarry__eval *eval, tarry_array *y, const tarry__sampling *placed,
                                size_t axis, double value) {
    tarry_scope *scope = eval->scope;
    const int64_t first = count_until(placed, false), end = count_until(placed, true);
    if (!y || y->size == 0 || end - first == placed->output)
        return y;
    tarry_array *index = tarry__eval_count(eval, placed->output, y->ndim - 1 - axis);
    tarry_array *is_inside = tarry_op_logical_and(
        scope, tarry_op_greater_equal(scope, index, tarry__eval_index(eval, first)),
        tarry_op_less(scope, index, tarry__eval_index(eval, end)));
    return tarry_op_where(
        scope, is_inside, y,
        tarry__compose_cast(scope, tarry_scope_scalar(scope, value, TARRY_F64), y->dtype));
}

static tarry_error *resize(tarry__eval *eval) {
    const resizing *how = eval->node->data;
    tarry_array *x = eval->inputs[X];
    request asked = {0};
    tarry_error *error = read_request(eval, how, &asked);
    if (error)
        return error;
    tarry__sampling axes[TARRY_MAX_NDIM] = {0}, placed[TARRY_MAX_NDIM] = {0};
    for (size_t axis = 0; axis < x->ndim; axis++)
        axes[axis] = tarry__sampling_of(x->shape[axis]);
    for (size_t i = 0; i < asked.count; i++) {
        tarry__sampling *axis = &axes[asked.axes[i]];
        axis->output = asked.sizes[i];
        const bool stays =
            asked.scales[i] == 1 && axis->input == axis->output &&
            (how->transform != CROP || (asked.roi[i] == 0 && asked.roi[asked.count + i] == 1));
        if (stays || axis->output == 0)
            continue;
        place(axis, how->transform, asked.scales[i], asked.roi[i], asked.roi[asked.count + i]);
        placed[i] = *axis;
        choose_filter(axis, how, asked.scales[i]);
    }
    tarry_array *y = tarry__compose_resampling(eval->scope, x, axes);
    for (size_t i = 0; how->transform == CROP && i < asked.count; i++)
        y = extrapolate(eval, y, &placed[i], asked.axes[i], how->extrapolation);
    return tarry__eval_give(eval, y);
}

static void add_node(tarry__lowering *self, const resizing *how,
                     tarry__graph_value *const *inputs) {
    tarry__lowering_add(self,
                        (tarry__graph_node){.inputs = inputs,
                                            .input_count = SIZES + 1,
                                            .fn = resize,
                                            .data = tarry__lowering_keep(self, how, sizeof *how),
                                            .flags = TARRY__GRAPH_NODE_READS_SETTINGS});
}

static void lower_resize(tarry__lowering *self) {
    resizing how = {.slope = tarry__onnx_attribute_float(self, "cubic_coeff_a", -0.75F),
                    .extrapolation = tarry__onnx_attribute_float(self, "extrapolation_value", 0),
                    .antialias = tarry__onnx_attribute_int(self, "antialias", 0),
                    .excludes_outside = tarry__onnx_attribute_int(self, "exclude_outside", 0)};
    how.mode = tarry__onnx_attribute_choice(self, "mode", "nearest|linear|cubic");
    how.transform = tarry__onnx_attribute_choice(
        self, "coordinate_transformation_mode",
        "half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|asymmetric|"
        "tf_half_pixel_for_nn|tf_crop_and_resize");
    how.rounding = tarry__onnx_attribute_choice(self, "nearest_mode",
                                                "round_prefer_floor|round_prefer_ceil|floor|ceil");
    how.policy = tarry__onnx_attribute_choice(self, "keep_aspect_ratio_policy",
                                              "stretch|not_larger|not_smaller");
    const tarry_value axes = tarry__onnx_attribute_ints(self, "axes");
    if (axes.count > TARRY_MAX_NDIM)
        tarry__lowering_check(self, tarry__invalid("axes lists more than any array has"));
    for (; !self->error && how.axis_count < axes.count; how.axis_count++)
        how.axes[how.axis_count] = axes.list[how.axis_count];
    add_node(self, &how, self->node.inputs);
}

static tarry__graph_value *old_scales(tarry__lowering *self) {
    if (self->node.input_count > 1)
        return self->node.inputs[1];
    const Onnx__AttributeProto *list = tarry__onnx_attribute(self, "scales");
    const float four[] = {1, 1, (float)tarry__onnx_attribute_float(self, "height_scale", 1),
                          (float)tarry__onnx_attribute_float(self, "width_scale", 1)};
    tarry_array *scales = tarry__lowering_array(self, TARRY_F32, list ? list->floats : four,
                                                list ? &list->n_floats : &(size_t){4});
    return tarry__lowering_weight(self, tarry__lowering_value(self), scales);
}

static void lower_upsample(tarry__lowering *self) {
    const bool blends = tarry__onnx_attribute_choice(self, "mode", "nearest|linear|bilinear");
    const resizing how = {blends ? LINEAR : NEAREST, ASYMMETRIC, .rounding = BY_SCALE};
    add_node(self, &how,
             (tarry__graph_value * [SIZES + 1]){self->node.inputs[X], [SCALES] = old_scales(self)});
}

#define RESIZE                                                                                     \
    "coordinate_transformation_mode:string cubic_coeff_a:float exclude_outside:int "               \
    "extrapolation_value:float mode:string nearest_mode:string "

const tarry__onnx_op tarry__onnx_resize_ops[] = {
    {"Resize", 10, "xx", 1, "mode:string", .lower = lower_upsample},
    {"Resize", 11, "x???", 1, RESIZE, .lower = lower_resize},
    {"Resize", 18, "x???", 1, RESIZE "antialias:int axes:ints keep_aspect_ratio_policy:string",
     .lower = lower_resize},
    {"Upsample", 1, "x", 1, "mode:string height_scale:float! width_scale:float!",
     .lower = lower_upsample},
    {"Upsample", 7, "x", 1, "mode:string scales:floats!", .lower = lower_upsample},
    {"Upsample", 9, "xx", 1, "mode:string", .lower = lower_upsample},
    {0}};
