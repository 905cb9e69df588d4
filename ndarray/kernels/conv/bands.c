/* The geometry and the buffers of bands.h. */
#include "ndarray/kernels/conv/bands.h"

#include <math.h>
#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/micro/kernels.h"

/* In vectors. */
enum {
    USUAL_BUFFER = 400, /* it stays in the first-level cache */
    LARGEST_BUFFER = 1 << 14,
};

enum {
    NO_BAND = -1,
    INNER_BAND = -2, /* any that meets no padding along the axis of the rows */
};

static int64_t span_of(const tarry__window_axis *axis, int64_t outputs) {
    return (outputs - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
}

static bool is_trivial(const tarry__window_axis *axis) {
    return axis->input == 1 && axis->output == 1 && axis->taps == 1 && axis->before == 0;
}

/* Where the input starts along an axis of the buffer, other than that of the rows. */
static int64_t margin_of(const tarry__window_axis *axis) {
    return tarry__larger(0, axis->before);
}

static int64_t rows_for(const tarry__window_axis *axis, int64_t height) {
    return tarry__larger(span_of(axis, height), height * axis->stride);
}

/* A band has more rows than it shares with the next, if there is room. */
static int64_t choose_height(const tarry__window_axis *axis, int64_t pitch) {
    const int64_t span = span_of(axis, 1), most = LARGEST_BUFFER / pitch;
    const int64_t rows = tarry__smaller(most, tarry__larger(USUAL_BUFFER / pitch, 4 * span));
    const int64_t height =
        tarry__larger(1, (rows - tarry__larger(span, axis->stride)) / axis->stride + 1);
    return tarry__divide_up(axis->output, tarry__divide_up(axis->output, height));
}

bool tarry__plan_bands(tarry__banding *plan, const tarry__window *window, tarry_dtype dtype) {
    *plan = (tarry__banding){&tarry__kernels->bundles[dtype], *window,
                             (int64_t)tarry__dtype_size(dtype), .row_inputs = 1, .row_outputs = 1};
    plan->vector_bytes = plan->loops->lanes * plan->size;
    while (plan->axis < TARRY__WINDOW_AXES - 1 && is_trivial(&window->axes[plan->axis]))
        plan->axis++;
    int64_t pitch = 1;
    for (int i = TARRY__WINDOW_AXES - 1; i > plan->axis; i--) {
        const tarry__window_axis *axis = &window->axes[i];
        const int64_t length =
            margin_of(axis) +
            tarry__larger(axis->input, span_of(axis, axis->output) - axis->before);
        if (axis->input == 0 || length > LARGEST_BUFFER / pitch)
            return false;
        plan->pitches[i] = pitch;
        plan->row_inputs *= axis->input;
        plan->row_outputs *= axis->output;
        pitch *= length;
    }
    const tarry__window_axis *axis = &window->axes[plan->axis];
    if (plan->loops->lanes == 0 || axis->input == 0 || rows_for(axis, 1) > LARGEST_BUFFER / pitch)
        return false;
    plan->pitches[plan->axis] = pitch;
    plan->height = choose_height(axis, pitch);
    plan->rows = rows_for(axis, plan->height);
    plan->count = tarry__divide_up(axis->output, plan->height);
    plan->taps = tarry__window_taps(window);
    return true;
}

static int64_t buffer_vectors(const tarry__banding *plan) {
    return plan->rows * plan->pitches[plan->axis];
}

/* Gives the next part of the scratch. Its address is a number, which is 0 to find its size. */
static void *carve(uintptr_t scratch, size_t *used, int64_t count, int64_t size) {
    void *part = (void *)(scratch + *used);
    *used += (size_t)tarry__divide_up(count * size, TARRY__LINE_BYTES) * TARRY__LINE_BYTES;
    return part;
}

static size_t lay_out(tarry__bands *self, const tarry__banding *plan, uintptr_t scratch) {
    const int64_t outputs = plan->height * plan->row_outputs + TARRY__BUNDLE_SLACK;
    const int64_t taps = plan->taps + TARRY__BUNDLE_SLACK;
    size_t used = 0;
    self->band.padded = carve(scratch, &used, buffer_vectors(plan), plan->vector_bytes);
    self->band.values = carve(scratch, &used, outputs, plan->vector_bytes);
    self->band.weights = carve(scratch, &used, taps, plan->vector_bytes);
    self->band.bias = self->bias = carve(scratch, &used, 1, plan->vector_bytes);
    self->padding = carve(scratch, &used, 1, plan->vector_bytes);
    self->band.corners = carve(scratch, &used, outputs, sizeof(int32_t));
    self->band.taps = carve(scratch, &used, taps, sizeof(int32_t));
    self->band.facts = self->facts = carve(scratch, &used, outputs, sizeof(double));
    self->places = carve(scratch, &used, plan->rows * plan->row_inputs, sizeof(int32_t));
    self->order = carve(scratch, &used, taps, sizeof(int32_t));
    self->sums = carve(scratch, &used, buffer_vectors(plan), plan->vector_bytes);
    return used;
}

size_t tarry__bands_scratch_size(const tarry__banding *plan) {
    return lay_out(&(tarry__bands){0}, plan, 0);
}

/* Lists the offsets of a grid in the buffer, and then `slack` repeats of the last. */
static void list_grid(const tarry__banding *plan, int32_t *list, const int64_t *counts,
                      const int64_t *steps, int64_t start, int slack) {
    for (int64_t z = 0; z < counts[0]; z++)
        for (int64_t y = 0; y < counts[1]; y++)
            for (int64_t x = 0; x < counts[2]; x++)
                *list++ = (int32_t)((start + z * steps[0] + y * steps[1] + x * steps[2]) *
                                    plan->vector_bytes);
    for (int i = 0; i < slack; i++)
        list[i] = list[-1];
}

static void list_offsets(const tarry__bands *self, bool descends) {
    const tarry__banding *plan = self->plan;
    int64_t inputs[TARRY__WINDOW_AXES], outputs[TARRY__WINDOW_AXES], taps[TARRY__WINDOW_AXES];
    int64_t strides[TARRY__WINDOW_AXES], reaches[TARRY__WINDOW_AXES], start = 0, corner = 0;
    for (int i = 0; i < TARRY__WINDOW_AXES; i++) {
        const tarry__window_axis *axis = &plan->window.axes[i];
        const int turn = descends && i > 0 ? TARRY__WINDOW_AXES - i : i;
        inputs[i] = i == plan->axis ? plan->rows : axis->input;
        outputs[i] = i == plan->axis ? plan->height : axis->output;
        strides[i] = axis->stride * plan->pitches[i];
        taps[turn] = axis->taps;
        reaches[turn] = axis->dilation * plan->pitches[i];
        if (i > plan->axis) {
            start += margin_of(axis) * plan->pitches[i];
            corner += (margin_of(axis) - axis->before) * plan->pitches[i];
        }
    }
    list_grid(plan, self->places, inputs, plan->pitches, start, 0);
    list_grid(plan, (int32_t *)self->band.corners, outputs, strides, corner, TARRY__BUNDLE_SLACK);
    list_grid(plan, (int32_t *)self->band.taps, taps, reaches, 0, TARRY__BUNDLE_SLACK);
    if (descends)
        list_grid(plan, self->order, (int64_t[]){taps[0], taps[2], taps[1]},
                  (int64_t[]){taps[1] * taps[2], 1, taps[2]}, 0, 0);
}

void tarry__bands_open(tarry__bands *self, const tarry__banding *plan, tarry__slide_kind kind,
                       bool descends, void *scratch) {
    *self = (tarry__bands){plan, kind, {.tap_count = plan->taps}, .described = NO_BAND};
    lay_out(self, plan, (uintptr_t)scratch);
    list_offsets(self, descends);
    for (int64_t lane = 0; lane < plan->loops->lanes; lane++)
        tarry__store_float((char *)self->padding + lane * plan->size,
                           plan->size == sizeof(float) ? TARRY_F32 : TARRY_F64,
                           kind == TARRY__SLIDE_MAX ? -INFINITY : 0);
    memset(self->bias, 0, (size_t)plan->vector_bytes);
    plan->loops->fill(self->band.weights, self->bias, plan->taps + TARRY__BUNDLE_SLACK);
    if (plan->pitches[plan->axis] > plan->row_inputs)
        plan->loops->fill(self->band.padded, self->padding, buffer_vectors(plan));
}

void tarry__bands_take(tarry__bands *self, int64_t first, int64_t planes) {
    const tarry__window *window = &self->plan->window;
    for (int64_t lane = 0; lane < self->plan->loops->lanes; lane++) {
        const int64_t plane = tarry__smaller(first + lane, planes - 1);
        self->inputs[lane] = plane * tarry__window_inputs(window);
        self->outputs[lane] = plane * tarry__window_outputs(window);
    }
}

/* The row of the input that the buffer starts with. */
static int64_t top_row(const tarry__bands *self) {
    const tarry__banding *plan = self->plan;
    return tarry__window_source(&plan->window.axes[plan->axis], self->index * plan->height, 0);
}

/* Takes one more axis into the fact of an output. */
static double extend_fact(tarry__slide_kind kind, double fact, const tarry__window_axis *axis,
                          int64_t output) {
    if (kind != TARRY__SLIDE_MAX)
        return fact * (double)tarry__taps_averaged(kind, axis, output);
    return fact * (double)axis->taps +
           (double)tarry__smaller(tarry__window_taps_below(axis, output, 0), axis->taps - 1);
}

static void list_facts(const tarry__bands *self) {
    const tarry__banding *plan = self->plan;
    const tarry__window_axis *axes = plan->window.axes;
    tarry__range along[] = {{0, axes[0].output}, {0, axes[1].output}, {0, axes[2].output}};
    along[plan->axis].begin = self->index * plan->height;
    along[plan->axis].end = along[plan->axis].begin + self->band.count / plan->row_outputs;
    double *fact = self->facts;
    for (int64_t z = along[0].begin; z < along[0].end; z++) {
        const double layer = extend_fact(self->kind, self->kind != TARRY__SLIDE_MAX, &axes[0], z);
        for (int64_t y = along[1].begin; y < along[1].end; y++) {
            const double line = extend_fact(self->kind, layer, &axes[1], y);
            for (int64_t x = along[2].begin; x < along[2].end; x++)
                *fact++ = extend_fact(self->kind, line, &axes[2], x);
        }
    }
    for (int i = 0; i < TARRY__BUNDLE_SLACK; i++)
        fact[i] = 1;
}

void tarry__bands_seek(tarry__bands *self, int64_t index) {
    const tarry__banding *plan = self->plan;
    const tarry__window_axis *axis = &plan->window.axes[plan->axis];
    const int64_t height = tarry__smaller(plan->height, axis->output - index * plan->height);
    self->index = index;
    self->band.count = tarry__larger(0, height) * plan->row_outputs;
    const int64_t top = top_row(self);
    /* A short band can use the start of a full one's facts. */
    const bool is_inner = top >= 0 && top + span_of(axis, height) <= axis->input &&
                          (height == plan->height || self->described == INNER_BAND);
    const int64_t key = is_inner ? INNER_BAND : index;
    if (self->kind != TARRY__SLIDE_WEIGH && height > 0 && key != self->described) {
        list_facts(self);
        self->described = key;
    }
}

/* Which of the buffer's first `count` rows are in the input. */
static tarry__range rows_inside(const tarry__bands *self, int64_t count) {
    const int64_t top = top_row(self), input = self->plan->window.axes[self->plan->axis].input;
    const int64_t begin = tarry__smaller(count, tarry__larger(0, -top));
    return (tarry__range){begin, tarry__larger(begin, tarry__smaller(count, input - top))};
}

/* How far on the next band lies, in planes that have these rows, which are `step` for each band. */
static int64_t distance_ahead(const tarry__bands *self, int64_t row, int64_t rows, int64_t step) {
    const tarry__banding *plan = self->plan;
    const bool is_last = self->index >= plan->count - 1;
    return row * (is_last ? plan->loops->lanes * rows - (plan->count - 1) * step : step);
}

static int64_t inputs_ahead(const tarry__bands *self) {
    const tarry__window_axis *axis = &self->plan->window.axes[self->plan->axis];
    return distance_ahead(self, self->plan->row_inputs, axis->input,
                          self->plan->height * axis->stride);
}

static int64_t outputs_ahead(const tarry__bands *self) {
    const tarry__window_axis *axis = &self->plan->window.axes[self->plan->axis];
    return distance_ahead(self, self->plan->row_outputs, axis->output, self->plan->height);
}

void tarry__bands_load_input(const tarry__bands *self, const void *from) {
    const tarry__banding *plan = self->plan;
    const int64_t pitch = plan->pitches[plan->axis];
    const int64_t seen = span_of(&plan->window.axes[plan->axis], plan->height);
    const tarry__range rows = rows_inside(self, seen);
    plan->loops->fill(self->band.padded, self->padding, rows.begin * pitch);
    if (rows.begin < rows.end)
        plan->loops->load(
            self->band.padded, self->places + rows.begin * plan->row_inputs,
            (const char *)from + (top_row(self) + rows.begin) * plan->row_inputs * plan->size,
            self->inputs, (rows.end - rows.begin) * plan->row_inputs, inputs_ahead(self));
    plan->loops->fill(self->band.padded + rows.end * pitch * plan->vector_bytes, self->padding,
                      (seen - rows.end) * pitch);
}

static int64_t values_offset(const tarry__bands *self) {
    return self->index * self->plan->height * self->plan->row_outputs * self->plan->size;
}

void tarry__bands_load_values(const tarry__bands *self, const void *from) {
    self->plan->loops->load(self->band.values, NULL, (const char *)from + values_offset(self),
                            self->outputs, self->band.count, outputs_ahead(self));
}

void tarry__bands_store_values(const tarry__bands *self, void *to) {
    self->plan->loops->store((char *)to + values_offset(self), self->outputs, self->band.values,
                             NULL, self->band.count, outputs_ahead(self));
}

void tarry__bands_start_sums(const tarry__bands *self) {
    self->plan->loops->fill(self->sums, self->bias, buffer_vectors(self->plan));
}

bool tarry__bands_store_sums(const tarry__bands *self, void *to) {
    const tarry__banding *plan = self->plan;
    const tarry__window_axis *axis = &plan->window.axes[plan->axis];
    const bool is_last =
        self->index >= plan->count - 1 && top_row(self) + plan->rows >= axis->input;
    const int64_t done = is_last ? plan->rows : plan->height * axis->stride;
    const tarry__range rows = rows_inside(self, done);
    if (rows.begin < rows.end)
        plan->loops->store((char *)to +
                               (top_row(self) + rows.begin) * plan->row_inputs * plan->size,
                           self->inputs, self->sums, self->places + rows.begin * plan->row_inputs,
                           (rows.end - rows.begin) * plan->row_inputs, inputs_ahead(self));
    if (is_last)
        return false;
    const int64_t moved = done * plan->pitches[plan->axis], kept = buffer_vectors(plan) - moved;
    memmove(self->sums, self->sums + moved * plan->vector_bytes,
            (size_t)(kept * plan->vector_bytes));
    plan->loops->fill(self->sums + kept * plan->vector_bytes, self->bias, moved);
    return true;
}
