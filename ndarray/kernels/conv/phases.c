/* The geometry of phases.h. */
#include "ndarray/kernels/conv/phases.h"

#include "ndarray/kernels/base/counts.h"

/* Taps this far apart belong to one phase. */
static int64_t period_of(const tarry__window_axis *axis) {
    return axis->stride / tarry__common_step(axis);
}

static int64_t phases_along(const tarry__filtering *conv, int axis) {
    const tarry__window_axis *along = &conv->window.axes[axis];
    return conv->is_transposed ? tarry__smaller(along->taps, period_of(along)) : 1;
}

int64_t tarry__phase_count(const tarry__filtering *conv) {
    return phases_along(conv, 0) * phases_along(conv, 1) * phases_along(conv, 2);
}

bool tarry__phases_cover(const tarry__filtering *conv) {
    bool covers = true;
    for (int i = 0; i < TARRY__WINDOW_AXES && conv->is_transposed; i++)
        covers &= phases_along(conv, i) == conv->window.axes[i].stride;
    return covers;
}

/* Narrows one axis to the phase that has this tap as its first. */
static void transpose_axis(tarry__phase *phase, int index, int64_t tap) {
    const tarry__window_axis axis = phase->window.axes[index];
    const int64_t period = period_of(&axis), shift = axis.dilation * period / axis.stride;
    const int64_t later_taps = (axis.taps - 1 - tap) / period;
    const int64_t source = tarry__window_source(&axis, 0, tap);
    const int64_t first = (source % axis.stride + axis.stride) % axis.stride;
    phase->window.axes[index] = (tarry__window_axis){
        .input = axis.output,
        .output = first < axis.input ? tarry__divide_up(axis.input - first, axis.stride) : 0,
        .taps = 1 + later_taps,
        .stride = 1,
        .dilation = shift,
        .before = (source - first) / axis.stride + later_taps * shift};
    int64_t *weight_stride = &phase->weight_strides[1 + index];
    phase->weight_offset += (tap + later_taps * period) * *weight_stride;
    *weight_stride *= later_taps > 0 ? -period : 0;
    /* A stride that is never taken could be too large to multiply. */
    int64_t *output_stride = &phase->output_strides[1 + index];
    phase->output_offset += tarry__smaller(first, axis.input) * *output_stride;
    *output_stride *= tarry__smaller(axis.stride, axis.input);
}

tarry__phase tarry__phase_at(const tarry__filtering *conv, int64_t index) {
    tarry__phase phase = {.window = conv->window};
    int64_t taps = 1, outputs = conv->gives_channels_last ? conv->filters : 1;
    for (int i = TARRY__WINDOW_AXES; i-- > 0;) {
        const tarry__window_axis *axis = &conv->window.axes[i];
        phase.weight_strides[1 + i] = taps;
        phase.output_strides[1 + i] = outputs;
        taps *= axis->taps;
        outputs *= conv->is_transposed ? axis->input : axis->output;
        if (conv->is_transposed) {
            const int64_t phases = phases_along(conv, i);
            transpose_axis(&phase, i, index % phases);
            index /= phases;
        }
    }
    phase.output_strides[0] = conv->filters * tarry__filtering_plane(conv);
    phase.weight_strides[0] = conv->is_transposed ? conv->filters / conv->groups * taps : taps;
    phase.filter_stride = conv->is_transposed ? taps : conv->channels / conv->groups * taps;
    return phase;
}

tarry__window tarry__largest_phase(const tarry__filtering *conv) {
    tarry__window window = tarry__phase_at(conv, 0).window;
    for (int i = 0; i < TARRY__WINDOW_AXES && conv->is_transposed; i++)
        window.axes[i].output =
            tarry__divide_up(conv->window.axes[i].input, conv->window.axes[i].stride);
    return window;
}
