/* Takes a line through its steps, each of which a team can share and stop. */
#include "ndarray/kernels/fft/line.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/map/copy.h"

enum {
    /* A line above this size is far from the processor, so each visit to a row should take several
     * cache lines. */
    NEAR_BYTES = 128 << 10,
    FAR_ROW_BYTES = 256,
    POINTS_PER_PIECE = 1 << 12
};

typedef struct {
    const tarry__team *team;
    const tarry__fft_plan *plan;
    char *input, *output; /* spare lines */
    void *bundles;        /* the jobs' scratch, if there is no team */
    bool has_failed;
} worker;

static size_t spare_bytes(const tarry__fft_plan *plan) {
    const int64_t size = (plan->smooth + 1) * 2 * plan->real_size;
    return (size_t)tarry__divide_up(size, TARRY__LINE_BYTES) * TARRY__LINE_BYTES;
}

static size_t spare_count(const tarry__fft_plan *plan) {
    const bool is_real = plan->kind.is_from_real || plan->kind.is_to_real;
    return tarry__fft_convolves(plan) || (is_real && !plan->is_tangled) ? 2 : plan->kind.is_to_real;
}

/* How many a job takes. */
static int64_t job_columns(const tarry__fft_plan *plan) {
    const int64_t size = 2 * plan->real_size;
    return plan->smooth * size > NEAR_BYTES ? FAR_ROW_BYTES / size : 2 * plan->loops->lanes;
}

static size_t job_bytes(const tarry__fft_plan *plan) {
    const int64_t longest = tarry__larger(plan->stages[0].length, plan->stages[1].length);
    return tarry__fft_job_bytes(plan, job_columns(plan) / plan->loops->lanes,
                                tarry__fft_pitch(longest));
}

size_t tarry__fft_line_bytes(const tarry__fft_plan *plan, bool has_team) {
    return spare_count(plan) * spare_bytes(plan) + (has_team ? 0 : job_bytes(plan));
}

/* Its job is for all columns. */
typedef struct {
    const tarry__fft_plan *plan;
    tarry__fft_job job;
} column_step;

static void run_columns(void *data, void *scratch, int64_t begin, int64_t end) {
    const column_step *step = data;
    const int64_t size = step->plan->real_size, most = job_columns(step->plan);
    tarry__fft_job job = step->job;
    for (job.first_line = begin; job.first_line < end; job.first_line += most) {
        job.lines = tarry__smaller(most, end - job.first_line);
        job.from.data = (char *)step->job.from.data + job.first_line * job.from.line_stride * size;
        job.to.data = (char *)step->job.to.data + job.first_line * job.to.line_stride * size;
        job.ragged = step->job.ragged - 2 * job.first_line;
        step->plan->loops->transform(&job, scratch);
    }
}

static void transform_columns(worker *self, tarry__fft_job job) {
    job.pitch = tarry__fft_pitch(job.stage->length);
    column_step step = {self->plan, job};
    const int64_t unit = job_columns(self->plan);
    if (!self->team)
        run_columns(&step, self->bundles, 0, job.lines);
    else if (!self->has_failed)
        self->has_failed = !tarry__team_for_with_scratch(
            self->team, run_columns, &step, job.lines,
            tarry__divide_up(POINTS_PER_PIECE, unit * job.stage->length) * unit,
            job_bytes(self->plan));
}

/* `from` has that many reals, and is apart from `to`. */
static void transform_smooth(worker *self, void *to, const void *from, int64_t reals,
                             double scale) {
    const tarry__fft_plan *plan = self->plan;
    const int64_t rows = plan->stages[0].length, columns = plan->stages[1].length;
    transform_columns(self, (tarry__fft_job){.from = {(void *)from, 2, 2 * columns,
                                                      .count = reals / (2 * columns) * 2},
                                             .to = {to, 2 * rows, 2, .count = 2 * rows},
                                             .lines = columns,
                                             .ragged = reals % (2 * columns),
                                             .scale = 1,
                                             .stage = &plan->stages[0],
                                             .twiddles = &plan->twiddles});
    const tarry__fft_lines in_place = {to, 2, 2 * rows, .count = 2 * columns};
    transform_columns(self, (tarry__fft_job){in_place, in_place, rows, .scale = scale,
                                             .stage = &plan->stages[1]});
}

/* A step that goes along the line once. */
typedef struct {
    const tarry__fft_plan *plan;
    tarry__fft_product operands;
    int64_t length;
} plain_step;

static void run_plain(const worker *self, tarry__range_fn fn, plain_step step, int64_t count) {
    step.plan = self->plan;
    if (!self->has_failed)
        tarry__team_for(self->team, fn, &step, count, (int64_t)4 * POINTS_PER_PIECE);
}

static void multiply_part(void *data, int64_t begin, int64_t end) {
    const plain_step *step = data;
    step->plan->loops->multiply(&step->operands, begin, end);
}

static void multiply(const worker *self, tarry__fft_product product, int64_t reals) {
    run_plain(self, multiply_part, (plain_step){.operands = product}, reals);
}

static void tangle_part(void *data, int64_t begin, int64_t end) {
    const plain_step *step = data;
    step->plan->loops->tangle(&step->plan->tangle, step->operands.to, step->operands.from, begin,
                              end);
}

static void tangle(const worker *self, void *to, const void *from) {
    run_plain(self, tangle_part, (plain_step){.operands = {to, .from = from}},
              self->plan->points / 2);
}

static void mirror_part(void *data, int64_t begin, int64_t end) {
    const plain_step *step = data;
    step->plan->loops->mirror(step->operands.to, step->length, begin, end);
}

static void mirror(const worker *self, void *line, int64_t length) {
    run_plain(self, mirror_part, (plain_step){.operands.to = line, .length = length},
              (length - 1) / 2);
}

/* Strides count reals. */
static void copy_reals(const worker *self, void *to, int64_t to_stride, const void *from,
                       int64_t from_stride, int64_t count) {
    const tarry_dtype dtype = self->plan->kind.dtype;
    if (!self->has_failed)
        tarry__copy(self->team, &(tarry__view){to, &count, &to_stride, 1, dtype},
                    &(tarry__view){(void *)from, &count, &from_stride, 1, dtype});
}

static void clear_reals(const worker *self, void *line, int64_t begin, int64_t end) {
    static const union {
        float narrow;
        double wide;
    } zero = {.wide = 0};
    copy_reals(self, (char *)line + begin * self->plan->real_size, 1, &zero, 0, end - begin);
}

/* It may read the spare input, and write the spare output. The second transform of a convolution is
 * a forward one too, between two conjugations. */
static void transform(worker *self, void *to, const void *from, int64_t reals, double scale) {
    const tarry__fft_plan *plan = self->plan;
    if (!tarry__fft_convolves(plan)) {
        transform_smooth(self, to, from, reals, scale);
        return;
    }
    const bool is_inverse = plan->kind.is_inverse;
    char *signal = self->input, *spectrum = self->output;
    multiply(self, (tarry__fft_product){signal, from, plan->chirp, 1, false, is_inverse}, reals);
    transform_smooth(self, spectrum, signal, reals + reals % 2, 1);
    multiply(self, (tarry__fft_product){spectrum, spectrum, plan->spectrum, 1, true, !is_inverse},
             2 * plan->smooth);
    transform_smooth(self, signal, spectrum, 2 * plan->smooth, 1);
    multiply(self, (tarry__fft_product){to, signal, plan->chirp, scale, true, is_inverse},
             2 * plan->points);
}

static void from_real(worker *self, const tarry__fft_line *line) {
    const int64_t length = self->plan->kind.length;
    if (self->plan->is_tangled) {
        transform(self, line->to, line->from, line->from_count, line->scale);
        tangle(self, line->to, line->to);
    } else {
        clear_reals(self, self->input, 0, 2 * line->from_count);
        copy_reals(self, self->input, 2, line->from, 1, line->from_count);
        transform(self, self->output, self->input, 2 * line->from_count, line->scale);
        clear_reals(self, self->output, 1, 2);
        copy_reals(self, line->to, 1, self->output, 1, length + 1);
    }
    if (line->to_count == length)
        mirror(self, line->to, length);
}

static void to_real(worker *self, const tarry__fft_line *line) {
    const tarry__fft_plan *plan = self->plan;
    const int64_t length = plan->kind.length, needed = length / 2 + 1;
    const void *from = line->from;
    if (!plan->is_tangled || line->from_count < needed) {
        copy_reals(self, self->input, 1, from, 1, 2 * line->from_count);
        clear_reals(self, self->input, 2 * line->from_count, 2 * needed);
        from = self->input;
    }
    if (plan->is_tangled) {
        tangle(self, self->input, from);
        transform(self, line->to, self->input, length, line->scale);
    } else {
        clear_reals(self, self->input, 1, 2);
        mirror(self, self->input, length);
        transform(self, self->output, self->input, 2 * length, line->scale);
        copy_reals(self, line->to, 1, self->output, 2, length);
    }
}

bool tarry__fft_run_line(const tarry__team *team, const tarry__fft_plan *plan,
                         const tarry__fft_line *line, void *scratch) {
    const size_t spares = spare_count(plan) * spare_bytes(plan);
    worker self = {team, plan, scratch, (char *)scratch + spares / 2,
                   .bundles = (char *)scratch + spares};
    if (plan->kind.is_from_real)
        from_real(&self, line);
    else if (plan->kind.is_to_real)
        to_real(&self, line);
    else
        transform(&self, line->to, line->from, 2 * line->from_count, line->scale);
    return !self.has_failed;
}

/* The filter is the chirp's conjugate, to both sides of point 0. */
bool tarry__fft_find_spectrum(const tarry__team *team, const tarry__fft_plan *plan) {
    const int64_t points = plan->points, smooth = plan->smooth, size = plan->real_size;
    char *filter = tarry__scratch_borrow(team, spare_bytes(plan) + (team ? 0 : job_bytes(plan)));
    if (!filter)
        return false;
    worker self = {team, plan, .bundles = filter + spare_bytes(plan)};
    char *last = filter + 2 * (smooth - 1) * size;
    copy_reals(&self, filter, 1, plan->chirp, 1, 2 * points);
    run_plain(&self, mirror_part, (plain_step){.operands.to = filter, .length = smooth},
              points - 1);
    clear_reals(&self, filter, 2 * points, 2 * (smooth - points + 1));
    copy_reals(&self, filter + 3 * size, 2, last + size, -2, points - 1);
    transform_smooth(&self, (void *)plan->spectrum, filter, 2 * smooth, 1 / (double)smooth);
    tarry__scratch_return(filter);
    return !self.has_failed;
}
