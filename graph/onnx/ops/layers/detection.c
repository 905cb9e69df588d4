/* The ops of object detectors. */
#include <math.h>

#include "graph/onnx/ops/layers/sampler.h"
#include "ndarray/ops/scope.h"

static tarry_error *suppress(tarry__eval *eval) {
    static const char *const names[] = {"max_output_boxes_per_class", "iou_threshold",
                                        "score_threshold"};
    tarry_scope *scope = eval->scope;
    tarry_array *boxes = eval->inputs[0], *scores = eval->inputs[1];
    if (boxes->ndim != 3 || scores->ndim != 3 || boxes->shape[0] != scores->shape[0])
        return tarry__invalid(
            "boxes %s and scores %s are not (batch, count, 4) and (batch, classes, "
            "count)",
            TARRY__SHAPE(boxes), TARRY__SHAPE(scores));
    tarry_value settings[3] = {[2] = {.real = NAN}};
    for (size_t i = 0; i < 3; i++) {
        tarry_array *given = eval->inputs[2 + i];
        tarry_error *error =
            given ? tarry__eval_constant(eval, given, names[i], &settings[i]) : NULL;
        if (error)
            return error;
    }
    tarry_array *kept = tarry_op_non_max_suppression(
        scope, tarry_op_expand_dims(scope, boxes, 1), scores, settings[1].real, settings[2].real,
        settings[0].integer > 0 ? settings[0].integer : 0, tarry__eval_setting(eval));
    return tarry__eval_give(eval, tarry_op_matrix_transpose(scope, kept));
}

static void lower_suppression(tarry__lowering *self) {
    const int64_t is_centred = tarry__onnx_attribute_int(self, "center_point_box", 0);
    if (is_centred != 0 && is_centred != 1)
        tarry__lowering_check(self, tarry__invalid("center_point_box is neither 0 nor 1"));
    tarry__lowering_add_with(self, is_centred);
}

enum {
    MOST_SAMPLES = 1 << 20, /* in a bin */
    OUTSIDE = -3            /* a position whose taps are all zeros */
};

typedef struct {
    int64_t bins[2];
    double scale;
    int64_t samples; /* along each axis of a bin, or 0 for as many as it covers elements */
    bool is_pool;    /* of whole elements, as opposed to interpolated ones */
    bool takes_largest, is_half_pixel;
} region_pooling;

/* One axis of the bins. The arrays broadcast to (regions, rows, columns). */
typedef struct {
    tarry_array *first, *gap, *count; /* of the samples in each bin */
    double length;                    /* of the image */
    int64_t most;                     /* of the counts */
} bin_axis;

static tarry_array *column_of(tarry__eval *eval, tarry_array *regions, int64_t column) {
    const int64_t key[] = {TARRY_INDEX_ELLIPSIS, TARRY_INDEX_INTEGER, column, TARRY_INDEX_NEW_AXIS,
                           TARRY_INDEX_NEW_AXIS};
    return tarry_op_index(eval->scope, regions, key, 5);
}

/* Halves round away from zero. */
static tarry_array *nearest_whole(tarry__eval *eval, tarry_array *x) {
    tarry_scope *scope = eval->scope;
    tarry_array *half = tarry_op_copysign(scope, tarry__eval_real(eval, 0.5, x), x);
    return tarry_op_trunc(scope, tarry_op_add(scope, x, half));
}

static bin_axis place_bins(tarry__eval *eval, tarry_array *regions, size_t axis) {
    const region_pooling *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    bin_axis bins = {.length = (double)eval->inputs[0]->shape[2 + axis], .most = how->samples};
    tarry_array *ends[2];
    for (int64_t i = 0; i < 2; i++) {
        ends[i] = tarry__eval_affine(eval, column_of(eval, regions, 2 * i - 3 - (int64_t)axis),
                                     how->scale, how->is_half_pixel ? -0.5 : 0);
        ends[i] = how->is_pool ? nearest_whole(eval, ends[i]) : ends[i];
    }
    tarry_array *size =
        tarry__eval_affine(eval, tarry_op_subtract(scope, ends[1], ends[0]), 1, how->is_pool);
    if (!how->is_half_pixel)
        size = tarry__eval_between(eval, size, 1, INFINITY);
    size = tarry_op_divide(scope, size, tarry__eval_real(eval, (double)how->bins[axis], size));
    if (!size)
        return bins;
    tarry_array *index =
        tarry_op_astype(scope, tarry__eval_count(eval, how->bins[axis], 1 - axis), size->dtype);
    tarry_array *start = tarry_op_multiply(scope, index, size);
    if (how->is_pool) {
        tarry_array *end = tarry_op_multiply(scope, tarry__eval_affine(eval, index, 1, 1), size);
        start = tarry_op_add(scope, tarry_op_floor(scope, start), ends[0]);
        end = tarry_op_add(scope, tarry_op_ceil(scope, end), ends[0]);
        bins.first = tarry__eval_between(eval, start, 0, bins.length);
        bins.count =
            tarry_op_subtract(scope, tarry__eval_between(eval, end, 0, bins.length), bins.first);
        bins.gap = tarry__eval_real(eval, 1, size);
        return bins;
    }
    bins.count = how->samples ? tarry__eval_real(eval, (double)how->samples, size)
                              : tarry_op_ceil(scope, size);
    bins.gap = tarry_op_divide(scope, size, tarry__eval_between(eval, bins.count, 1, INFINITY));
    bins.first = tarry_op_add(scope, tarry_op_add(scope, ends[0], start),
                              tarry__eval_scale(eval, bins.gap, 0.5));
    return bins;
}

/* This waits for the regions, unless the node fixes the count. `others` is the most along the
 * axis that is already counted. */
static tarry_error *count_samples(tarry__eval *eval, bin_axis *bins, int64_t others) {
    tarry_value most = {.real = (double)bins->most};
    tarry_error *error = NULL;
    if (bins->most == 0 && bins->count && bins->count->size > 0)
        error = tarry__eval_constant(eval, tarry_op_max(eval->scope, bins->count, NULL, 0, false),
                                     "rois", &most);
    if (!error && !(most.real * (double)others <= MOST_SAMPLES))
        return tarry__errorf(TARRY_ERR_LIMIT, "a bin would take %g samples, and the limit is %d",
                             most.real * (double)others, MOST_SAMPLES);
    bins->most = most.real > 1 ? (int64_t)most.real : 1;
    return error;
}

/* A bin that has fewer samples gives zeros to a sum, and its last again to a maximum. */
static tarry_array *place_sample(tarry__eval *eval, const bin_axis *bins, int64_t sample) {
    const region_pooling *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *wanted = tarry__eval_real(eval, (double)sample, bins->count);
    tarry_array *index =
        tarry_op_minimum(scope, wanted, tarry__eval_affine(eval, bins->count, 1, -1));
    tarry_array *at = tarry_op_add(scope, bins->first, tarry_op_multiply(scope, index, bins->gap));
    tarry_array *counts = tarry_op_logical_and(
        scope, tarry_op_equal(scope, at, tarry__eval_between(eval, at, -1, bins->length)),
        tarry_op_greater_equal(scope, index,
                               how->takes_largest ? tarry__eval_real(eval, 0, index) : wanted));
    return tarry_op_where(scope, counts, tarry__eval_between(eval, at, 0, bins->length - 1),
                          tarry__eval_real(eval, OUTSIDE, at));
}

static tarry_array *sample_bins(const tarry__sampler *sampler, const bin_axis *bins) {
    tarry__eval *eval = sampler->eval;
    tarry_scope *scope = eval->scope;
    const size_t owned = scope->count;
    tarry_array *y = NULL;
    for (int64_t i = 0; i < bins[0].most * bins[1].most && !scope->error; i++) {
        tarry_array *positions[2];
        positions[0] = place_sample(eval, &bins[0], i / bins[1].most);
        positions[1] = place_sample(eval, &bins[1], i % bins[1].most);
        tarry_array *term = tarry__sample(sampler, positions);
        y = !y ? term : (sampler->takes_largest ? tarry_op_maximum : tarry_op_add)(scope, y, term);
        tarry__scope_drop_since(scope, owned, &y, y != NULL);
        tarry__scope_check(scope, tarry__graph_run_proceed(eval->run));
    }
    if (sampler->takes_largest)
        return y;
    tarry_array *count = tarry_op_multiply(scope, bins[0].count, bins[1].count);
    return tarry_op_divide(
        scope, y, tarry_op_expand_dims(scope, tarry__eval_between(eval, count, 1, INFINITY), -1));
}

static tarry_error *check_regions(const tarry__eval *eval, bool is_pool) {
    const tarry_array *x = eval->inputs[0], *regions = eval->inputs[1];
    if (x->ndim != 4 || regions->ndim != 2 || regions->shape[1] != 4 + is_pool)
        return tarry__invalid(
            "X %s and rois %s are not (batch, channels, height, width) and (count, %d)",
            TARRY__SHAPE(x), TARRY__SHAPE(regions), 4 + is_pool);
    if (!is_pool && (eval->inputs[2]->ndim != 1 || eval->inputs[2]->size != regions->shape[0]))
        return tarry__invalid("batch_indices %s does not suit rois %s",
                              TARRY__SHAPE(eval->inputs[2]), TARRY__SHAPE(regions));
    return tarry__sampler_check(x, 2);
}

static tarry_error *pool_regions(tarry__eval *eval) {
    const region_pooling *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[0], *regions = tarry__eval_widen(eval, eval->inputs[1]);
    tarry_error *error = check_regions(eval, how->is_pool);
    bin_axis bins[2];
    for (size_t axis = 0; !error && axis < 2; axis++) {
        bins[axis] = place_bins(eval, regions, axis);
        error = count_samples(eval, &bins[axis], axis > 0 ? bins[0].most : 1);
    }
    if (error)
        return error;
    tarry_array *items = column_of(
        eval, how->is_pool ? regions : tarry_op_expand_dims(scope, eval->inputs[2], 1), 0);
    items = tarry_op_take(scope, tarry__eval_count(eval, x->shape[0], 0),
                          tarry__eval_indices(eval, items, x->shape[0]), 0);
    const tarry__sampler sampler = {eval,
                                    x,
                                    tarry__sampler_table(eval, x),
                                    items,
                                    how->is_pool ? 1 : 2,
                                    TARRY__EDGE_ZEROS,
                                    how->takes_largest};
    return tarry__eval_give_alike(eval, tarry_op_permute_dims(scope, sample_bins(&sampler, bins),
                                                              (int64_t[]){0, 3, 1, 2}, 4));
}

static void add_pooling(tarry__lowering *self, region_pooling how) {
    how.scale = tarry__onnx_attribute_float(self, "spatial_scale", 1);
    if (how.bins[0] < 1 || how.bins[1] < 1)
        tarry__lowering_check(self,
                              tarry__invalid("its output needs a height and a width above 0"));
    if (how.samples < 0)
        tarry__lowering_check(self, tarry__invalid("sampling_ratio is negative"));
    tarry__lowering_add(self,
                        (tarry__graph_node){.fn = pool_regions,
                                            .data = tarry__lowering_keep(self, &how, sizeof how)});
}

static void lower_region_pool(tarry__lowering *self) {
    const tarry_value shape = tarry__onnx_attribute_ints(self, "pooled_shape");
    region_pooling how = {.is_pool = true, .takes_largest = true};
    if (shape.count == 2)
        memcpy(how.bins, shape.list, sizeof how.bins);
    add_pooling(self, how);
}

static void lower_region_align(tarry__lowering *self) {
    region_pooling how = {{tarry__onnx_attribute_int(self, "output_height", 1),
                           tarry__onnx_attribute_int(self, "output_width", 1)},
                          .samples = tarry__onnx_attribute_int(self, "sampling_ratio", 0),
                          .takes_largest = tarry__onnx_attribute_choice(self, "mode", "avg|max")};
    how.is_half_pixel = self->node.opset >= 16 &&
                        !tarry__onnx_attribute_choice(self, "coordinate_transformation_mode",
                                                      "half_pixel|output_half_pixel");
    add_pooling(self, how);
}

#define ALIGN                                                                                      \
    "mode:string output_height:int output_width:int sampling_ratio:int spatial_scale:float "

const tarry__onnx_op tarry__onnx_detection_ops[] = {
    {"MaxRoiPool", 1, "xx", 1, "pooled_shape:ints! spatial_scale:float",
     .lower = lower_region_pool},
    {"NonMaxSuppression", 10, "xx???", 1, "center_point_box:int", lower_suppression,
     "non_max_suppression", .fn = suppress},
    {"RoiAlign", 10, "xxx", 1, ALIGN, .lower = lower_region_align},
    {"RoiAlign", 16, "xxx", 1, ALIGN "coordinate_transformation_mode:string",
     .lower = lower_region_align},
    {0}};
