/* Moving between planes and patches, with one op for each block of strided elements.
 *
 * Along each axis, a block has either one tap of all the outputs or all the taps of one output,
 * whichever makes fewer blocks. So it never has an element of the planes twice, and a window as
 * large as the input is a single block. Blocks leave the padding out. */
#include "autograd/rules/patches.h"

#include "ndarray/ops/compose.h"

enum {
    AXES = TARRY__WINDOW_AXES,
};

/* The axes of patches, before those of the taps and of the windows are each merged into one. */
enum {
    CHANNEL,
    TAPS,
    ITEM = TAPS + AXES,
    OUTPUTS,
    PATCH_NDIM = OUTPUTS + AXES,
};

static int64_t length_of(tarry__range range) {
    return range.end - range.begin;
}

static int64_t clamp(int64_t value, int64_t least, int64_t most) {
    return value < least ? least : value > most ? most : value;
}

tarry__patch_range tarry__whole_patch_range(const tarry__view *x, const tarry__window *window) {
    tarry__patch_range range = {*window, x->shape[0], x->shape[1], .items = {0, x->shape[0]}};
    for (size_t i = 0; i < AXES; i++)
        range.outputs[i].end = window->axes[i].output;
    return range;
}

/* Moves on to the next part of [0, limit), or else back to the first, and then gives false. */
static bool advance(tarry__range *range, int64_t length, int64_t limit) {
    range->begin = range->end < limit ? range->end : 0;
    range->end = clamp(range->begin + length, 0, limit);
    return range->begin > 0;
}

tarry_error *tarry__for_each_patch_range(tarry_engine *engine, tarry__patch_range whole,
                                         tarry__patch_range_fn visit, const void *data) {
    tarry__patch_range range = whole;
    int64_t room = TARRY__PATCH_ELEMENTS / whole.channels, lengths[AXES];
    for (size_t i = 0; i < AXES; i++)
        room /= whole.window.axes[i].taps;
    for (size_t i = AXES; i-- > 0;) {
        lengths[i] = range.outputs[i].end = clamp(room, 1, whole.outputs[i].end);
        room /= lengths[i];
    }
    int64_t items = range.items.end = clamp(room, 1, whole.batch);

    tarry_scope *scope = tarry_scope_open(engine);
    tarry_error *error = NULL;
    for (bool more = true; more && !error;) {
        visit(scope, &range, data);
        error = tarry_scope_reset(scope);
        more = false;
        for (size_t i = AXES; !more && i-- > 0;)
            more = advance(&range.outputs[i], lengths[i], whole.outputs[i].end);
        more = more || advance(&range.items, items, whole.batch);
    }
    tarry_error_release(tarry_scope_close(scope));
    return error;
}

/* The stride of one of the window's axes, which the planes may lack. */
static int64_t spatial_stride(const tarry_array *planes, size_t axis) {
    return axis + planes->ndim < AXES + 2 ? 0 : planes->shape[2 * planes->ndim + axis - AXES];
}

/* One tap of each of the range's windows, with strides only for the channels and the items. */
static void lay_out(tarry__layout *layout, const tarry__patch_range *range,
                    const tarry_array *planes) {
    const int64_t *strides = planes->shape + planes->ndim;
    *layout = (tarry__layout){planes->dtype, PATCH_NDIM, range->items.begin * strides[0],
                              .shape = {[CHANNEL] = planes->shape[1]},
                              .strides = {[CHANNEL] = strides[1], [ITEM] = strides[0]}};
    layout->shape[ITEM] = length_of(range->items);
    for (size_t i = 0; i < AXES; i++) {
        layout->shape[TAPS + i] = 1;
        layout->shape[OUTPUTS + i] = length_of(range->outputs[i]);
    }
}

static tarry_array *as_matrices(tarry_scope *scope, tarry_array *patches) {
    if (!patches)
        return NULL;
    int64_t shape[] = {patches->shape[CHANNEL], tarry__shape_size(patches->shape + TAPS, AXES), -1};
    return tarry_op_reshape(scope, patches, shape, 3, TARRY_NONE);
}

tarry_array *tarry__patch_range_outputs(tarry_scope *scope, const tarry__patch_range *range,
                                        tarry_array *planes) {
    if (tarry_scope_error(scope))
        return NULL;
    tarry__layout layout;
    lay_out(&layout, range, planes);
    for (size_t i = 0; i < AXES; i++) {
        layout.strides[OUTPUTS + i] = spatial_stride(planes, i);
        layout.offset += range->outputs[i].begin * spatial_stride(planes, i);
    }
    return as_matrices(scope, tarry__compose_view(scope, planes, &layout));
}

/* A block, along one axis. */
typedef struct {
    tarry__range taps, outputs;
} run;

static int64_t count_runs(const tarry__patch_range *range, size_t axis) {
    return clamp(range->window.axes[axis].taps, 0, length_of(range->outputs[axis]));
}

static run find_run(const tarry__patch_range *range, size_t axis, int64_t index) {
    const tarry__window_axis *along = &range->window.axes[axis];
    tarry__range outputs = range->outputs[axis];
    if (along->taps > length_of(outputs)) {
        int64_t output = outputs.begin + index;
        return (run){tarry__window_inside(along, output), {output, output + 1}};
    }
    /* An index of the input depends on the tap just as it does on the output. */
    tarry__window_axis swapped = *along;
    swapped.taps = along->output;
    swapped.stride = along->dilation;
    swapped.dilation = along->stride;
    tarry__range inside = tarry__window_inside(&swapped, index);
    return (run){{index, index + 1},
                 {clamp(inside.begin, outputs.begin, outputs.end),
                  clamp(inside.end, outputs.begin, outputs.end)}};
}

/* Narrows both layouts to a block, and gives false if it is all padding. */
static bool find_block(const tarry__patch_range *range, int64_t index, const tarry_array *planes,
                       tarry__layout *in_planes, tarry__layout *in_patches) {
    for (size_t i = 0; i < AXES; i++) {
        const tarry__window_axis *axis = &range->window.axes[i];
        run part = find_run(range, i, index % count_runs(range, i));
        index /= count_runs(range, i);
        int64_t taps = length_of(part.taps), outputs = length_of(part.outputs);
        if (taps == 0 || outputs == 0)
            return false;
        in_planes->shape[TAPS + i] = in_patches->shape[TAPS + i] = taps;
        in_planes->shape[OUTPUTS + i] = in_patches->shape[OUTPUTS + i] = outputs;

        int64_t stride = spatial_stride(planes, i);
        in_planes->strides[TAPS + i] = taps > 1 ? axis->dilation * stride : 0;
        in_planes->strides[OUTPUTS + i] = outputs > 1 ? axis->stride * stride : 0;
        in_planes->offset +=
            tarry__window_source(axis, part.outputs.begin, part.taps.begin) * stride;
        in_patches->offset +=
            part.taps.begin * in_patches->strides[TAPS + i] +
            (part.outputs.begin - range->outputs[i].begin) * in_patches->strides[OUTPUTS + i];
    }
    return true;
}

/* `patches` has all its axes. It is added to the planes, or else it is copied from them. */
static void move_blocks(tarry_scope *scope, const tarry__patch_range *range, tarry_array *planes,
                        tarry_array *patches, bool adds_patches) {
    int64_t count = count_runs(range, 0) * count_runs(range, 1) * count_runs(range, 2);
    for (int64_t index = 0; index < count && !tarry_scope_error(scope); index++) {
        tarry__layout in_planes, in_patches;
        lay_out(&in_planes, range, planes);
        tarry__array_layout(patches, &in_patches);
        for (size_t i = TAPS; i < TAPS + AXES; i++)
            in_patches.strides[i] *= in_patches.shape[i] > 1;
        if (!find_block(range, index, planes, &in_planes, &in_patches))
            continue;
        tarry_array *of_planes = tarry__compose_view(scope, planes, &in_planes);
        tarry_array *of_patches = tarry__compose_view(scope, patches, &in_patches);
        if (adds_patches)
            tarry_op_add_into(scope, of_planes, of_planes, of_patches);
        else
            tarry_op_copy_into(scope, of_patches, of_planes);
    }
}

static void find_shape(int64_t *shape, const tarry__patch_range *range, int64_t channels,
                       bool has_taps) {
    shape[CHANNEL] = channels;
    shape[ITEM] = length_of(range->items);
    for (size_t i = 0; i < AXES; i++) {
        shape[TAPS + i] = has_taps ? range->window.axes[i].taps : 1;
        shape[OUTPUTS + i] = length_of(range->outputs[i]);
    }
}

tarry_array *tarry__take_patches(tarry_scope *scope, const tarry__patch_range *range,
                                 tarry_array *planes, double padding) {
    if (tarry_scope_error(scope))
        return NULL;
    int64_t shape[PATCH_NDIM];
    find_shape(shape, range, planes->shape[1], true);
    tarry_array *patches = tarry_op_full(scope, shape, PATCH_NDIM, padding, planes->dtype);
    move_blocks(scope, range, planes, patches, false);
    return as_matrices(scope, patches);
}

void tarry__add_patches(tarry_scope *scope, const tarry__patch_range *range, tarry_array *planes,
                        tarry_array *patches) {
    if (tarry_scope_error(scope))
        return;
    int64_t shape[PATCH_NDIM];
    find_shape(shape, range, planes->shape[1], patches->shape[1] > 1);
    move_blocks(scope, range, planes,
                tarry_op_reshape(scope, patches, shape, PATCH_NDIM, TARRY_NONE), true);
}
