/* Shares out bands of filters and items. No bit depends on that cut. */
#include "ndarray/kernels/conv/overlap_add.h"

#include <float.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/conv/boxes.h"
#include "ndarray/kernels/conv/planar.h"
#include "ndarray/kernels/product/matmul.h"

enum {
    LEAST_WASTE = 3,
    MOST_ROWS = 32, /* of one product, which are items or positions */
    MOST_COLUMNS = 256,
    PIECE_WORK = 1 << 18, /* multiply-adds that are worth another thread */
    ADDITION_WORK = 32,
};

typedef struct {
    const tarry__team *team;
    const tarry__filtering *conv;
    int64_t size, channels, filters; /* of an element, and of one group */
    tarry__boxes parts;              /* of groups, filters and items */
    tarry__boxes slices;             /* of a part's filters and taps */
    atomic_bool failed, is_not_finite;
} overlap_job;

bool tarry__suits_overlap_add(const tarry__filtering *conv) {
    double waste = 1;
    for (const tarry__window_axis *axis = conv->window.axes;
         axis < conv->window.axes + TARRY__WINDOW_AXES; axis++)
        waste *= (double)axis->input / (double)axis->stride / (double)axis->output;
    return conv->is_transposed && waste >= LEAST_WASTE;
}

/* Adds one input's products with a slice of the weights to the planes from `to` on. */
TARRY__TOTAL_INLINE bool add_window_as(const tarry__window *window, const tarry__box *slice,
                                       const int64_t *at, char *to, const char *products,
                                       tarry_dtype dtype, int64_t size) {
    const int64_t inputs = tarry__window_inputs(window),
                  taps = slice->count[1] * slice->count[2] * slice->count[3];
    int64_t within[TARRY__WINDOW_AXES] = {0};
    bool is_finite = true;
    do {
        const int64_t tap[] = {slice->first[1] + within[0], slice->first[2] + within[1],
                               slice->first[3] + within[2]};
        const int64_t place = tarry__tap_source(window, at, tap);
        for (int64_t filter = 0; place >= 0 && filter < slice->count[0]; filter++) {
            char *element = to + (filter * inputs + place) * size;
            tarry__store_float(element, dtype,
                               tarry__load_float(element, dtype) +
                                   tarry__load_float(products + filter * taps * size, dtype));
            is_finite &= isfinite(tarry__load_float(element, dtype)) != 0;
        }
        products += size;
    } while (tarry__next_index(within, slice->count + 1, TARRY__WINDOW_AXES));
    return is_finite;
}

/* The rows are items of the part if each has one position, and otherwise positions of one item. */
static void add_rows(overlap_job *job, const tarry__box *part, const tarry__box *slice,
                     int64_t first, int64_t rows, char *products) {
    const tarry__filtering *conv = job->conv;
    const tarry__window_axis *axes = conv->window.axes;
    const int64_t positions = tarry__window_outputs(&conv->window),
                  taps = tarry__window_taps(&conv->window);
    const int64_t group = part->first[0], filter = part->first[1],
                  columns = tarry__box_size(slice->count);
    const int64_t input = (first / positions * conv->channels + group * job->channels) * positions +
                          first % positions;
    const int64_t weight =
        (group * job->channels * job->filters + filter) * taps +
        tarry__box_offset(slice, (int64_t[]){0, axes[1].taps * axes[2].taps, axes[2].taps, 1});
    const tarry__team alone = tarry__team_alone(job->team);
    const tarry__product product = {
        .out = {products, columns, 1, conv->dtype},
        .a = {(char *)conv->from + input * job->size, positions == 1 ? conv->channels : 1,
              positions, conv->dtype},
        .b = {(char *)conv->weights + weight * job->size, job->filters * taps, 1, conv->dtype},
        .rows = rows,
        .columns = columns,
        .depth = job->channels};
    if (!tarry__multiply(&alone, &product, NULL)) {
        atomic_store(&job->failed, true);
        return;
    }
    for (int64_t row = first; row < first + rows; row++, products += columns * job->size) {
        const int64_t line = row % positions / axes[2].output;
        const int64_t at[] = {line / axes[1].output, line % axes[1].output, row % axes[2].output};
        const int64_t plane = row / positions * conv->filters + group * job->filters + filter;
        char *to = (char *)conv->to + plane * tarry__window_inputs(&conv->window) * job->size;
        if (!(conv->dtype == TARRY_F32
                  ? add_window_as(&conv->window, slice, at, to, products, TARRY_F32, sizeof(float))
                  : add_window_as(&conv->window, slice, at, to, products, TARRY_F64,
                                  sizeof(double))))
            atomic_store_explicit(&job->is_not_finite, true, memory_order_relaxed);
    }
}

static void add_part(overlap_job *job, const tarry__box *part, char *products) {
    const int64_t positions = tarry__window_outputs(&job->conv->window);
    const int64_t end = (part->first[2] + part->count[2]) * positions;
    tarry__boxes slices = job->slices;
    slices.whole[0] = part->count[1];
    for (int64_t index = 0; index < tarry__box_count(&slices); index++) {
        const tarry__box slice = tarry__box_at(&slices, index);
        for (int64_t row = part->first[2] * positions, rows;
             row < end && !tarry__team_stops(job->team); row += rows) {
            rows =
                tarry__smaller(MOST_ROWS, positions == 1 ? end - row : positions - row % positions);
            add_rows(job, part, &slice, row, rows, products);
        }
    }
}

static void add_parts(void *data, int64_t begin, int64_t end) {
    overlap_job *job = data;
    char *products =
        tarry__scratch_borrow(job->team, (size_t)(job->size * MOST_ROWS * MOST_COLUMNS));
    if (!products) {
        atomic_store(&job->failed, true);
        return;
    }
    for (int64_t index = begin; index < end; index++) {
        const tarry__box part = tarry__box_at(&job->parts, index);
        add_part(job, &part, products);
    }
    tarry__scratch_return(products);
}

static double largest_finite(const overlap_job *job, const char *numbers, int64_t count) {
    double largest = 0;
    for (int64_t i = 0, leg; (leg = tarry__team_leg(job->team, i, count, TARRY__LEG_LENGTH)) > i;) {
        for (; i < leg; i++) {
            const double size = fabs(tarry__load_float(numbers + i * job->size, job->conv->dtype));
            if (isfinite(size) && size > largest)
                largest = size;
        }
    }
    return largest;
}

/* Products clear the processor's flag, so this keeps infinite and NaN operands from the slow sums.
 */
static bool may_overflow(const overlap_job *job) {
    const tarry__filtering *conv = job->conv;
    const tarry__window *window = &conv->window;
    const double term =
        largest_finite(job, conv->from,
                       conv->batch * conv->channels * tarry__window_outputs(window)) *
        largest_finite(job, conv->weights,
                       conv->channels * job->filters * tarry__window_taps(window));
    const double bias = conv->bias ? largest_finite(job, conv->bias, conv->filters) : 0;
    return term * (double)job->channels * tarry__window_overlap(window) + bias >
           (conv->dtype == TARRY_F32 ? FLT_MAX : DBL_MAX) / 2;
}

bool tarry__overlap_add(const tarry__team *team, const tarry__filtering *conv) {
    overlap_job job = {team, conv, (int64_t)tarry__dtype_size(conv->dtype),
                       conv->channels / conv->groups, .filters = conv->filters / conv->groups};
    job.slices = tarry__cut_terms(&conv->window, job.filters, MOST_COLUMNS);
    const int64_t positions = tarry__window_outputs(&conv->window);
    job.parts =
        (tarry__boxes){{conv->groups, job.filters, conv->batch, 1},
                       {1, job.slices.part[0],
                        tarry__smaller(conv->batch, tarry__divide_up(MOST_ROWS, positions)), 1}};
    const double work = (double)tarry__box_size(job.parts.part) * (double)positions *
                        (double)tarry__window_taps(&conv->window) *
                        (double)(job.channels + ADDITION_WORK);
    tarry__team_for(team, add_parts, &job, tarry__box_count(&job.parts),
                    1 + (int64_t)(PIECE_WORK / work));
    if (atomic_load(&job.is_not_finite) && !atomic_load(&job.failed) && may_overflow(&job))
        tarry__planar_mend(team, conv);
    return !atomic_load(&job.failed);
}
