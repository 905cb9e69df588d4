/* Cuts the lines into blocks of neighbours. Short lines go from memory straight into bundles, and
 * so do fairly long ones that lie side by side. Other long ones that are not dense, and any of
 * another dtype, are copied a block at a time. */
#include "ndarray/kernels/fft/fft.h"

#include <stdlib.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/fft/line.h"
#include "ndarray/kernels/map/copy.h"

enum {
    POINTS_PER_PIECE = 1 << 13,
    LEAST_SHARED_POINTS = 1 << 13,
    LEAST_BUNDLE_POINTS = 128, /* of all in a job, to pay for it */
    /* Of lines that lie side by side, a block takes about this much of each row. */
    ROW_BYTES = 256,
    MOST_BLOCK_BYTES = 1 << 20,
    MOST_BUNDLED_POINTS = 1 << 13
};

/* Strides count elements. */
typedef struct {
    int64_t length, to_stride, from_stride;
} batch_axis;

typedef struct {
    const tarry__view *view;
    tarry_dtype dtype;     /* that the transform reads or writes */
    int64_t count, stride; /* along a line */
    int64_t line_stride;
    int64_t copy_pitch; /* the bytes of a line's dense copy, or 0 if it needs none */
} side;

typedef struct {
    const tarry__fft_plan *plan;
    bool is_bundled;
    const tarry__team *line_team; /* if it shares each line */
    side to, from;
    double scale;
    batch_axis axes[TARRY_MAX_NDIM]; /* blocks lie along the first */
    size_t axis_count;
    int64_t block_lines, blocks_along, pitch;
    bool has_failed;
} batch;

static int64_t size_of(tarry_dtype dtype) {
    return (int64_t)tarry__dtype_size(dtype);
}

/* From the innermost, and merged where they can be. */
static void list_axes(batch *self, size_t along) {
    const tarry__view *to = self->to.view, *from = self->from.view;
    batch_axis *last = self->axes;
    *last = (batch_axis){.length = 1};
    for (size_t i = to->ndim; i-- > 0;) {
        const batch_axis axis = {to->shape[i], to->strides[i], from->strides[i]};
        if (i == along || axis.length == 1)
            continue;
        if (last->length == 1)
            *last = axis;
        else if (axis.to_stride == last->length * last->to_stride &&
                 axis.from_stride == last->length * last->from_stride)
            last->length *= axis.length;
        else
            *++last = axis;
    }
    self->axis_count = (size_t)(last - self->axes) + 1;
}

/* A side moves fast if its lines are dense or lie side by side. Short lines have to fill lanes. */
static int64_t merit(const batch *self, const batch_axis *axis) {
    const int64_t speed = 2 + (self->to.stride == 1 || axis->to_stride == 1) +
                          (self->from.stride == 1 || axis->from_stride == 1);
    return speed *
           tarry__smaller(axis->length, self->is_bundled ? 4 * self->plan->loops->lanes : 1);
}

static void choose_block_axis(batch *self) {
    for (size_t i = 1; i < self->axis_count; i++) {
        const batch_axis other = self->axes[i];
        if (merit(self, &other) > merit(self, self->axes)) {
            self->axes[i] = self->axes[0];
            self->axes[0] = other;
        }
    }
    self->to.line_stride = self->axes->to_stride;
    self->from.line_stride = self->axes->from_stride;
}

static side side_of(const batch *of, const tarry__view *view, size_t axis, bool is_real,
                    int64_t most) {
    const tarry_dtype dtype = of->plan->kind.dtype;
    side self = {view, is_real ? dtype : tarry__complex_dtype(dtype),
                 tarry__smaller(most, view->shape[axis]), .stride = view->strides[axis]};
    const int64_t cache_lines =
        tarry__divide_up(self.count * size_of(self.dtype), TARRY__LINE_BYTES);
    if (view->dtype != self.dtype || (!of->is_bundled && self.stride != 1))
        self.copy_pitch = (cache_lines | 1) * TARRY__LINE_BYTES;
    return self;
}

static bool lies_side_by_side(const side *self) {
    return llabs(self->line_stride) < llabs(self->stride);
}

static int64_t choose_block_lines(const batch *self) {
    const tarry__fft_plan *plan = self->plan;
    const int64_t size = 2 * plan->real_size, unit = self->is_bundled ? plan->loops->lanes : 1;
    int64_t units = tarry__divide_up(LEAST_BUNDLE_POINTS, plan->points + 8);
    if (lies_side_by_side(&self->to) || lies_side_by_side(&self->from))
        units = tarry__larger(units, ROW_BYTES / size / unit);
    return unit *
           tarry__larger(1, tarry__smaller(units, MOST_BLOCK_BYTES / size / unit / plan->points));
}

/* Copies between a block and its dense copy. */
static void copy_block(const batch *self, const side *of, void *block, void *copy, int64_t lines) {
    const int64_t shape[] = {lines, of->count};
    const tarry__view strided = {block, shape, (int64_t[]){of->line_stride, of->stride}, 2,
                                 of->view->dtype};
    const tarry__view dense = {copy, shape, (int64_t[]){of->copy_pitch / size_of(of->dtype), 1}, 2,
                               of->dtype};
    if (of == &self->to)
        tarry__copy(self->line_team, &strided, &dense);
    else
        tarry__copy(self->line_team, &dense, &strided);
}

static tarry__fft_lines lines_of(const batch *self, const side *of, void *block, void *copy) {
    const bool is_real = !tarry__is_complex(of->dtype);
    const int64_t reals = is_real ? 1 : 2;
    if (of->copy_pitch)
        return (tarry__fft_lines){copy, of->copy_pitch / self->plan->real_size, reals,
                                  reals * of->count, .is_real = is_real};
    return (tarry__fft_lines){block, reals * of->line_stride, reals * of->stride, reals * of->count,
                              .is_real = is_real};
}

static void transform_block(batch *self, tarry__fft_job *job, void *scratch) {
    const tarry__fft_plan *plan = self->plan;
    if (self->is_bundled) {
        plan->loops->transform(job, scratch);
        return;
    }
    for (int64_t i = 0; i < job->lines && !self->has_failed; i++) {
        const tarry__fft_line line = {
            (char *)job->to.data + i * job->to.line_stride * plan->real_size,
            (char *)job->from.data + i * job->from.line_stride * plan->real_size, self->to.count,
            self->from.count, self->scale};
        if (!tarry__fft_run_line(self->line_team, plan, &line, scratch))
            self->has_failed = true; /* only with a team, and so outside its pieces */
    }
}

static void run_block(batch *self, char *scratch, int64_t index) {
    const int64_t first = index % self->blocks_along * self->block_lines;
    int64_t to_offset = first * self->to.line_stride, from_offset = first * self->from.line_stride;
    index /= self->blocks_along;
    for (const batch_axis *axis = self->axes + 1; index > 0; index /= axis++->length) {
        to_offset += index % axis->length * axis->to_stride;
        from_offset += index % axis->length * axis->from_stride;
    }
    void *to = tarry__view_at(self->to.view, to_offset),
         *from = tarry__view_at(self->from.view, from_offset);
    char *from_copy = scratch, *to_copy = from_copy + self->block_lines * self->from.copy_pitch;
    tarry__fft_job job = {lines_of(self, &self->from, from, from_copy),
                          lines_of(self, &self->to, to, to_copy),
                          tarry__smaller(self->block_lines, self->axes->length - first),
                          .scale = self->scale,
                          .stage = self->plan->stages,
                          .tangle = self->plan->is_tangled ? &self->plan->tangle : NULL,
                          .twiddling = self->plan->is_long ? TARRY__FFT_TWIDDLE_BETWEEN
                                                           : TARRY__FFT_TWIDDLE_NEVER,
                          .twiddles = &self->plan->twiddles,
                          .pitch = self->pitch};
    if (self->from.copy_pitch)
        copy_block(self, &self->from, from, from_copy, job.lines);
    transform_block(self, &job, to_copy + self->block_lines * self->to.copy_pitch);
    if (self->to.copy_pitch && !self->has_failed)
        copy_block(self, &self->to, to, to_copy, job.lines);
}

static void run_blocks(void *data, void *scratch, int64_t begin, int64_t end) {
    batch *self = data;
    for (int64_t i = begin; i < end && !self->has_failed && !tarry__team_stops(self->line_team);
         i++)
        run_block(self, scratch, i);
}

/* That is when the team shares each line. */
bool tarry__fft_may_fail_late(const tarry__team *team, const tarry__fft_plan *plan, int64_t lines) {
    const int64_t workers = tarry__team_workers(team);
    return team &&
           (plan->smooth > TARRY__FFT_MOST_UNSHARED ||
            (plan->smooth >= LEAST_SHARED_POINTS && lines < 4 * workers && lines % workers != 0));
}

/* The two ways could give a NaN different signs, so this looks at nothing that a cut changes. */
static bool suits_bundles(const tarry__fft_plan *plan, int64_t to_stride) {
    return !plan->is_long ||
           (to_stride >= plan->loops->lanes && plan->points <= MOST_BUNDLED_POINTS &&
            !plan->is_odd_real && !tarry__fft_convolves(plan));
}

/* Gives the scratch of a block. */
static size_t cut_into_blocks(batch *self, size_t axis) {
    const tarry__fft_plan *plan = self->plan;
    list_axes(self, axis);
    choose_block_axis(self);
    self->block_lines = tarry__smaller(choose_block_lines(self), self->axes->length);
    self->blocks_along = tarry__divide_up(self->axes->length, self->block_lines);
    self->pitch =
        tarry__fft_pitch(tarry__larger(plan->points, plan->kind.is_to_real ? 0 : self->to.count));
    return (size_t)(self->block_lines * (self->from.copy_pitch + self->to.copy_pitch)) +
           (self->is_bundled ? tarry__fft_job_bytes(plan, self->block_lines, self->pitch)
                             : tarry__fft_line_bytes(plan, self->line_team));
}

bool tarry__fft(const tarry__team *team, const tarry__fft_plan *plan, const tarry__view *to,
                const tarry__view *from, size_t axis, double scale) {
    const tarry__fft_kind *kind = &plan->kind;
    const int64_t lines = tarry__view_size(to) / to->shape[axis];
    const int64_t read = kind->is_to_real ? kind->length / 2 + 1 : kind->length;
    batch self = {plan, suits_bundles(plan, to->strides[axis]), .scale = scale};
    self.line_team = !self.is_bundled && tarry__fft_may_fail_late(team, plan, lines) ? team : NULL;
    self.to = side_of(&self, to, axis, kind->is_to_real, kind->length);
    self.from = side_of(&self, from, axis, kind->is_from_real, read);
    const size_t size = cut_into_blocks(&self, axis);
    const int64_t blocks = lines / self.axes->length * self.blocks_along;
    if (!self.line_team)
        return tarry__team_for_with_scratch(
            team, run_blocks, &self, blocks,
            tarry__divide_up(POINTS_PER_PIECE, self.block_lines * plan->smooth), size);
    void *scratch = tarry__scratch_borrow(team, size);
    if (scratch)
        run_blocks(&self, scratch, 0, blocks);
    tarry__scratch_return(scratch);
    return scratch && !self.has_failed;
}
