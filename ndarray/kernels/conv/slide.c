/* Runs the window loops over all planes, unless bundles of them are quicker (bundled.h).
 *
 * Shares out the positions of each set of a few planes. No output depends on where the cuts fall.
 */
#include "ndarray/kernels/conv/slide.h"

#include <stdatomic.h>

#include "ndarray/kernels/base/overflow.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/base/wide_sum.h"
#include "ndarray/kernels/conv/boxes.h"
#include "ndarray/kernels/conv/bundled.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    PIECE_TAPS = 1 << 16, /* for each plane of a set: some tens of microseconds */
    LEAST_POSITIONS = 64,
};

typedef struct {
    const tarry__team *team;
    const tarry__filtering *filtering;
    tarry__slide_kind kind;
    atomic_bool has_overflowed;
} slide_job;

/* The last set is filled up with repeats of the last plane. */
static tarry__plane locate_plane(const tarry__filtering *filtering, int64_t index) {
    const tarry__window *window = &filtering->window;
    int64_t size = (int64_t)tarry__dtype_size(filtering->dtype);
    int64_t last = filtering->batch * filtering->filters - 1;
    index = index < last ? index : last;
    int64_t source = index / (filtering->filters / filtering->groups);
    int64_t filter = index % filtering->filters;

    tarry__plane plane = {
        .to = (char *)filtering->to + index * tarry__window_outputs(window) * size,
        .from = (const char *)filtering->from + source * tarry__window_inputs(window) * size};
    if (filtering->weights)
        plane.weights =
            (const char *)filtering->weights + filter * tarry__window_taps(window) * size;
    if (filtering->bias)
        plane.bias = (const char *)filtering->bias + filter * size;
    return plane;
}

static void slide_range(void *data, int64_t begin, int64_t end) {
    slide_job *job = data;
    const tarry__filtering *filtering = job->filtering;
    const tarry__window_loops *loops = &tarry__kernels->windows[filtering->dtype];
    int64_t outputs = tarry__window_outputs(&filtering->window);
    tarry__take_overflow();
    for (int64_t set = begin / outputs; set * outputs < end; set++) {
        tarry__plane planes[TARRY__SLIDE_PLANES];
        for (int plane = 0; plane < TARRY__SLIDE_PLANES; plane++)
            planes[plane] = locate_plane(filtering, set * TARRY__SLIDE_PLANES + plane);
        int64_t first = begin - set * outputs, limit = end - set * outputs;
        loops->slide(job->kind, &filtering->window, planes,
                     (tarry__range){first > 0 ? first : 0, limit < outputs ? limit : outputs});
    }
    if (tarry__take_overflow())
        atomic_store(&job->has_overflowed, true);
}

static double float_at(const void *data, int64_t index, tarry_dtype dtype) {
    return tarry__load_float((const char *)data + index * (int64_t)tarry__dtype_size(dtype), dtype);
}

static double wide_sum_at(const tarry__filtering *filtering, const tarry__plane *plane,
                          int64_t position) {
    const tarry__window_axis *axes = filtering->window.axes;
    const tarry_dtype dtype = filtering->dtype;
    const int64_t line = position / axes[2].output;
    const int64_t at[] = {line / axes[1].output, line % axes[1].output, position % axes[2].output};
    tarry__wide_sum sum = {0};
    if (plane->bias)
        tarry__wide_add_product(&sum, float_at(plane->bias, 0, dtype), 1);
    for (int64_t term = 0; term < tarry__window_taps(&filtering->window); term++) {
        const int64_t column = term / axes[1].taps;
        const int64_t taps[] = {column / axes[2].taps, term % axes[1].taps, column % axes[2].taps};
        const int64_t source = tarry__tap_source(&filtering->window, at, taps);
        const int64_t tap = (taps[0] * axes[1].taps + taps[1]) * axes[2].taps + taps[2];
        tarry__wide_add_product(&sum, source < 0 ? 0 : float_at(plane->from, source, dtype),
                                float_at(plane->weights, tap, dtype));
    }
    return (double)tarry__wide_value(&sum);
}

/* Computes the weighted sums of these planes that are not finite again. */
static void mend_planes(void *data, int64_t begin, int64_t end) {
    const slide_job *job = data;
    const tarry__filtering *filtering = job->filtering;
    const tarry_dtype dtype = filtering->dtype;
    for (int64_t index = begin; index < end && filtering->weights; index++) {
        const tarry__plane plane = locate_plane(filtering, index);
        for (int64_t at = 0; at < tarry__window_outputs(&filtering->window); at++) {
            void *to = (char *)plane.to + at * (int64_t)tarry__dtype_size(dtype);
            if (isfinite(tarry__load_float(to, dtype)))
                continue;
            if (tarry__team_stops(job->team))
                return;
            const double sum = wide_sum_at(filtering, &plane, at);
            if (!isnan(sum))
                tarry__store_float(to, dtype, sum);
        }
    }
}

/* The two ways give the same bits. This one is quicker, given planes enough to fill its vectors and
 * to go round the workers, or lines too short to fill the other's. */
static bool suits_bundles(const tarry__team *team, const tarry__filtering *filtering) {
    const int64_t lanes = tarry__kernels->bundles[filtering->dtype].lanes;
    const int64_t planes = filtering->batch * filtering->channels;
    return filtering->filters == filtering->channels &&
           (2 * planes >= lanes * tarry__team_workers(team) ||
            planes > filtering->window.axes[2].output);
}

static void slide_along_lines(slide_job *job) {
    const tarry__filtering *filtering = job->filtering;
    int64_t sets = (filtering->batch * filtering->filters - 1) / TARRY__SLIDE_PLANES + 1;
    int64_t grain = PIECE_TAPS;
    for (int axis = 0; axis < TARRY__WINDOW_AXES; axis++)
        grain /= filtering->window.axes[axis].taps;
    tarry__team_for(job->team, slide_range, job, sets * tarry__window_outputs(&filtering->window),
                    grain > LEAST_POSITIONS ? grain : LEAST_POSITIONS);
}

bool tarry__slide(const tarry__team *team, const tarry__filtering *filtering,
                  tarry__slide_kind kind) {
    const tarry__bundled_outcome outcome = suits_bundles(team, filtering)
                                               ? tarry__bundled_slide(team, filtering, kind)
                                               : TARRY__BUNDLED_UNSUITED;
    slide_job job = {team, filtering, kind, outcome == TARRY__BUNDLED_OVERFLOWED};
    if (outcome == TARRY__BUNDLED_UNSUITED)
        slide_along_lines(&job);
    if (kind == TARRY__SLIDE_WEIGH && atomic_load(&job.has_overflowed))
        tarry__team_for(team, mend_planes, &job, filtering->batch * filtering->filters, 1);
    return outcome != TARRY__BUNDLED_NO_MEMORY;
}
