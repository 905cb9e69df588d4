/* Shares out the bundles. One thread takes the bands of a bundle in order. */
#include "ndarray/kernels/conv/bundled.h"

#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/overflow.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/conv/bands.h"
#include "ndarray/kernels/conv/boxes.h"

enum {
    PIECE_WORK = 1 << 14, /* loads of a vector that are worth another thread */
    MOVE_WORK = 6,        /* of taking a vector into or out of a buffer */
    BANDS_PER_FOLD = 32,
    PIECE_SUMS = 1 << 13,
};

typedef struct bundled_job {
    const tarry__team *team;
    const tarry__filtering *filtering;
    tarry__slide_kind kind;
    tarry__banding plan;
    void (*run_bundle)(const struct bundled_job *job, tarry__bands *bands, int64_t first);
    bool descends;
    int64_t planes;
    char *plane_sums; /* of the weights' gradient: for each bundle, a vector for each tap */
    size_t totals_size;
    atomic_bool has_overflowed;
} bundled_job;

static bool goes_on(const bundled_job *job, int64_t band) {
    return band == 0 || !tarry__team_stops(job->team);
}

static void load_filters(const bundled_job *job, const tarry__bands *bands, int64_t first,
                         const int32_t *order) {
    const tarry__filtering *filtering = job->filtering;
    const tarry__banding *plan = &job->plan;
    int64_t filters[TARRY__MOST_LANES], weights[TARRY__MOST_LANES];
    for (int64_t lane = 0, filter = first % filtering->filters; lane < plan->loops->lanes; lane++) {
        filters[lane] = filter;
        weights[lane] = filter * plan->taps;
        if (first + lane + 1 < job->planes && ++filter == filtering->filters)
            filter = 0;
    }
    plan->loops->load(bands->band.weights, order, filtering->weights, weights, plan->taps, 0);
    if (filtering->bias)
        plan->loops->load(bands->bias, NULL, filtering->bias, filters, 1, 0);
}

static void slide_bundle(const bundled_job *job, tarry__bands *bands, int64_t first) {
    if (job->kind == TARRY__SLIDE_WEIGH)
        load_filters(job, bands, first, bands->order);
    for (int64_t band = 0; band < job->plan.count && goes_on(job, band); band++) {
        tarry__bands_seek(bands, band);
        tarry__bands_load_input(bands, job->filtering->from);
        job->plan.loops->slide(&bands->band, job->kind);
        tarry__bands_store_values(bands, job->filtering->to);
    }
}

static void spread_band(const bundled_job *job, const tarry__bands *bands) {
    const tarry__filtering *filtering = job->filtering;
    if (job->kind == TARRY__SLIDE_MAX) {
        tarry__bands_load_input(bands, filtering->from);
        tarry__bands_load_values(bands, filtering->weights);
        job->plan.loops->route(&bands->band, bands->sums);
        return;
    }
    tarry__bundle_band band = bands->band;
    band.padded = bands->sums;
    tarry__bands_load_values(bands, filtering->from);
    job->plan.loops->spread(&band, job->kind);
}

static void spread_bundle(const bundled_job *job, tarry__bands *bands, int64_t first) {
    if (job->kind == TARRY__SLIDE_WEIGH)
        load_filters(job, bands, first, NULL);
    tarry__bands_start_sums(bands);
    int64_t band = 0;
    do {
        tarry__bands_seek(bands, band);
        if (band < job->plan.count)
            spread_band(job, bands);
    } while (tarry__bands_store_sums(bands, job->filtering->to) && goes_on(job, ++band));
}

/* The totals lie just before the buffers. */
static void correlate_bundle(const bundled_job *job, tarry__bands *bands, int64_t first) {
    const tarry__banding *plan = &job->plan;
    double *totals = (double *)(bands->band.padded - job->totals_size);
    for (int64_t band = 0; band < plan->count && goes_on(job, band); band++) {
        if (band % BANDS_PER_FOLD == 0)
            plan->loops->fill(bands->band.weights, bands->bias, plan->taps + TARRY__BUNDLE_SLACK);
        tarry__bands_seek(bands, band);
        tarry__bands_load_input(bands, job->filtering->from);
        tarry__bands_load_values(bands, job->filtering->weights);
        plan->loops->correlate(&bands->band);
        if (job->totals_size > 0 && (band == plan->count - 1 || (band + 1) % BANDS_PER_FOLD == 0))
            tarry__fold_sums(totals, bands->band.weights, job->filtering->dtype,
                             plan->taps * plan->loops->lanes, band < BANDS_PER_FOLD);
    }
    int64_t starts[TARRY__MOST_LANES];
    for (int64_t lane = 0; lane < plan->loops->lanes; lane++)
        starts[lane] = tarry__smaller(first + lane, job->planes - 1) * plan->taps;
    plan->loops->store(job->plane_sums, starts, bands->band.weights, NULL, plan->taps, 0);
}

static void run_bundles(void *data, void *scratch, int64_t begin, int64_t end) {
    bundled_job *job = data;
    tarry__bands bands;
    tarry__bands_open(&bands, &job->plan, job->kind, job->descends,
                      (char *)scratch + job->totals_size);
    tarry__take_overflow();
    for (int64_t bundle = begin; bundle < end && goes_on(job, bundle - begin); bundle++) {
        tarry__bands_take(&bands, bundle * job->plan.loops->lanes, job->planes);
        job->run_bundle(job, &bands, bundle * job->plan.loops->lanes);
    }
    if (tarry__take_overflow())
        atomic_store(&job->has_overflowed, true);
}

static bool run(bundled_job *job) {
    const tarry__window *window = &job->filtering->window;
    const int64_t bundles = tarry__divide_up(job->planes, job->plan.loops->lanes);
    const double work =
        (double)tarry__window_inputs(window) * MOVE_WORK +
        (double)tarry__window_outputs(window) * (double)(MOVE_WORK + job->plan.taps);
    /* Each piece makes its own lists, which larger pieces repay better. */
    const int64_t grain =
        tarry__team_grain(job->team, bundles, 1 + (int64_t)(PIECE_WORK / work), INT64_MAX);
    return tarry__team_for_with_scratch(job->team, run_bundles, job, bundles, grain,
                                        job->totals_size + tarry__bands_scratch_size(&job->plan));
}

static tarry__bundled_outcome outcome_of(const bundled_job *job, bool done) {
    if (!done)
        return TARRY__BUNDLED_NO_MEMORY;
    return job->kind == TARRY__SLIDE_WEIGH && atomic_load(&job->has_overflowed)
               ? TARRY__BUNDLED_OVERFLOWED
               : TARRY__BUNDLED_DONE;
}

tarry__bundled_outcome tarry__bundled_slide(const tarry__team *team,
                                            const tarry__filtering *filtering,
                                            tarry__slide_kind kind) {
    bundled_job job = {team,
                       filtering,
                       kind,
                       .run_bundle = filtering->is_transposed ? spread_bundle : slide_bundle,
                       .descends = !filtering->is_transposed,
                       .planes = filtering->batch * filtering->channels};
    if (!tarry__plan_bands(&job.plan, &filtering->window, filtering->dtype))
        return TARRY__BUNDLED_UNSUITED;
    return outcome_of(&job, run(&job));
}

TARRY__TOTAL_INLINE void add_items_as(const bundled_job *job, int64_t begin, int64_t end,
                                      tarry_dtype dtype, int64_t size) {
    const int64_t weights = job->filtering->channels * job->plan.taps;
    for (int64_t weight = begin; weight < end; weight++) {
        double total[TARRY__TOTAL_MOST_DOUBLES];
        tarry__sum_start(total, dtype, 0);
        for (int64_t item = 0; item < job->filtering->batch; item++)
            tarry__sum_add(
                total, dtype,
                tarry__load_float(job->plane_sums + (item * weights + weight) * size, dtype));
        tarry__store_float((char *)job->filtering->to + weight * size, dtype,
                           tarry__sum_value(total, dtype));
    }
}

static void add_items(void *data, int64_t begin, int64_t end) {
    const bundled_job *job = data;
    if (job->filtering->dtype == TARRY_F32)
        add_items_as(job, begin, end, TARRY_F32, sizeof(float));
    else
        add_items_as(job, begin, end, TARRY_F64, sizeof(double));
}

tarry__bundled_outcome tarry__bundled_weight_gradient(const tarry__team *team,
                                                      const tarry__filtering *conv) {
    bundled_job job = {team, conv, TARRY__SLIDE_WEIGH, .run_bundle = correlate_bundle,
                       .planes = conv->batch * conv->channels};
    const tarry__banding *plan = &job.plan;
    /* The sums of each plane are to take no more memory than a few times the input. */
    if (!tarry__plan_bands(&job.plan, &conv->window, conv->dtype) ||
        plan->taps > MOVE_WORK * tarry__window_inputs(&conv->window))
        return TARRY__BUNDLED_UNSUITED;
    if (plan->count > BANDS_PER_FOLD)
        job.totals_size =
            (size_t)(plan->taps * TARRY__MOST_LANES * tarry__sum_doubles(conv->dtype)) *
            sizeof(double);
    job.plane_sums = tarry__scratch_borrow(team, (size_t)(job.planes * plan->taps * plan->size));
    const bool done = job.plane_sums && run(&job);
    if (done)
        tarry__team_for(team, add_items, &job, conv->channels * plan->taps,
                        tarry__divide_up(PIECE_SUMS, conv->batch));
    tarry__scratch_return(job.plane_sums);
    return outcome_of(&job, done);
}
