/* Cuts the steps of a long line into pieces. */
#include "ndarray/kernels/fft/steps.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/map/copy.h"

enum {
    JOB_ROW_BYTES = 256, /* so that each visit to a row takes several cache lines */
    POINTS_PER_PIECE = 1 << 12,
    MOVED_PER_PIECE = 1 << 14
};

static int64_t job_columns(const tarry__fft_plan *plan) {
    return plan->kind.dtype == TARRY_F64 ? JOB_ROW_BYTES / 16 : JOB_ROW_BYTES / 8;
}

size_t tarry__fft_bundles_bytes(const tarry__fft_plan *plan) {
    const int64_t longest = tarry__larger(plan->stages[0].length, plan->stages[1].length);
    return tarry__fft_job_bytes(plan, job_columns(plan), tarry__fft_pitch(longest));
}

typedef struct {
    const tarry__fft_plan *plan;
    const tarry__fft_job *whole;
} column_step;

static void run_columns(void *data, void *scratch, int64_t begin, int64_t end) {
    const column_step *step = data;
    const int64_t size = step->plan->real_size, most = job_columns(step->plan);
    const tarry__fft_job *whole = step->whole;
    tarry__fft_job job = *whole;
    for (int64_t first = begin; first < end; first += most) {
        job.first_line = first;
        job.lines = tarry__smaller(most, end - first);
        job.from.data = (char *)whole->from.data + first * job.from.line_stride * size;
        job.to.data = (char *)whole->to.data + first * job.to.line_stride * size;
        job.from.is_cut = whole->from.is_cut && first + job.lines == whole->lines;
        job.to.is_cut = whole->to.is_cut && first + job.lines == whole->lines;
        job.ragged = whole->ragged - 2 * first;
        step->plan->loops->transform(&job, scratch);
    }
}

void tarry__fft_columns(tarry__fft_worker *self, tarry__fft_job job) {
    job.pitch = tarry__fft_pitch(job.stage->length);
    column_step step = {self->plan, &job};
    const int64_t unit = job_columns(self->plan);
    if (!self->team)
        run_columns(&step, self->bundles, 0, job.lines);
    else if (!self->has_failed)
        self->has_failed = !tarry__team_for_with_scratch(
            self->team, run_columns, &step, job.lines,
            tarry__divide_up(POINTS_PER_PIECE, unit * job.stage->length) * unit,
            tarry__fft_bundles_bytes(self->plan));
}

void tarry__fft_smooth(tarry__fft_worker *self, void *to, const void *from, int64_t count,
                       double scale) {
    const tarry__fft_plan *plan = self->plan;
    const int64_t rows = plan->stages[0].length, columns = plan->stages[1].length;
    tarry__fft_columns(self, (tarry__fft_job){.from = {(void *)from, 2, 2 * columns,
                                                       .count = count / (2 * columns) * 2},
                                              .to = {to, 2 * rows, 2, .count = 2 * rows},
                                              .lines = columns,
                                              .ragged = count % (2 * columns),
                                              .scale = 1,
                                              .stage = &plan->stages[0],
                                              .twiddling = TARRY__FFT_TWIDDLE_AFTER,
                                              .twiddles = &plan->twiddles});
    const tarry__fft_lines in_place = {to, 2, 2 * rows, .count = 2 * columns};
    tarry__fft_columns(self, (tarry__fft_job){in_place, in_place, rows, .scale = scale,
                                              .stage = &plan->stages[1]});
}

void tarry__fft_for(const tarry__fft_worker *self, tarry__range_fn fn, void *data, int64_t count,
                    int64_t reals) {
    if (!self->team)
        fn(data, 0, count);
    else if (!self->has_failed)
        tarry__team_for(self->team, fn, data, count, tarry__divide_up(MOVED_PER_PIECE, reals));
}

/* A step that goes along the line once. */
typedef struct {
    const tarry__fft_plan *plan;
    tarry__fft_product operands;
} plain_step;

static void multiply_part(void *data, int64_t begin, int64_t end) {
    const plain_step *step = data;
    step->plan->loops->multiply(&step->operands, begin, end);
}

void tarry__fft_multiply(const tarry__fft_worker *self, tarry__fft_product product, int64_t count) {
    tarry__fft_for(self, multiply_part, &(plain_step){self->plan, product}, count, 1);
}

static void tangle_part(void *data, int64_t begin, int64_t end) {
    const plain_step *step = data;
    step->plan->loops->tangle(&step->plan->tangle, step->operands.to, step->operands.from, begin,
                              end);
}

void tarry__fft_tangle_line(const tarry__fft_worker *self, void *to, const void *from) {
    tarry__fft_for(self, tangle_part, &(plain_step){self->plan, {to, .from = from}},
                   self->plan->points / 2, 4);
}

static void mirror_part(void *data, int64_t begin, int64_t end) {
    const plain_step *step = data;
    const int64_t offset = 2 * begin * step->plan->real_size;
    step->plan->loops->mirror((char *)step->operands.to - offset,
                              (const char *)step->operands.from + offset, end - begin);
}

/* The last points of the line become the conjugates of those that follow its first. */
void tarry__fft_mirror(const tarry__fft_worker *self, void *line, int64_t length, int64_t points) {
    const int64_t size = 2 * self->plan->real_size;
    plain_step step = {self->plan,
                       {(char *)line + (length - 1) * size, .from = (char *)line + size}};
    tarry__fft_for(self, mirror_part, &step, points, 2);
}

void tarry__fft_copy(const tarry__fft_worker *self, void *to, int64_t to_stride, const void *from,
                     int64_t from_stride, int64_t count) {
    const tarry_dtype dtype = self->plan->kind.dtype;
    if (!self->has_failed)
        tarry__copy(self->team, &(tarry__view){to, &count, &to_stride, 1, dtype},
                    &(tarry__view){(void *)from, &count, &from_stride, 1, dtype});
}

void tarry__fft_clear(const tarry__fft_worker *self, void *line, int64_t begin, int64_t end) {
    static const double zero; /* in either precision */
    tarry__fft_copy(self, (char *)line + begin * self->plan->real_size, 1, &zero, 0, end - begin);
}
