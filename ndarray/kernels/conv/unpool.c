/* Shares out the planes, and runs the loops of window_loops.h over each in legs. */
#include "ndarray/kernels/conv/unpool.h"

#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    LEG_TAPS = 1 << 18,
    PIECE_ELEMENTS = 1 << 14, /* these are worth another thread */
};

typedef struct {
    const tarry__team *team;
    const tarry__filtering *pool;
    tarry__slide_kind kind;
    int64_t inputs, outputs, size;
    int64_t leg; /* in positions */
} unpool_job;

static unpool_job describe(const tarry__team *team, const tarry__filtering *pool,
                           tarry__slide_kind kind) {
    int64_t leg = LEG_TAPS;
    for (const tarry__window_axis *axis = pool->window.axes;
         axis < pool->window.axes + TARRY__WINDOW_AXES; axis++)
        leg /= tarry__smaller(axis->taps, axis->input);
    return (unpool_job){team,
                        pool,
                        kind,
                        tarry__window_inputs(&pool->window),
                        tarry__window_outputs(&pool->window),
                        (int64_t)tarry__dtype_size(pool->dtype),
                        tarry__larger(1, leg)};
}

static void clear(const unpool_job *job, char *to, int64_t count) {
    for (int64_t done = 0, end; (end = tarry__team_leg(job->team, done, count, LEG_TAPS)) > done;
         done = end)
        memset(to + done * job->size, 0, (size_t)((end - done) * job->size));
}

/* The last bundle is filled up with repeats of the last plane. */
static void route_planes(void *data, int64_t begin, int64_t end) {
    const unpool_job *job = data;
    const tarry__filtering *pool = job->pool;
    const int64_t results = tarry__filtering_plane(pool);
    const int64_t values = pool->is_transposed ? job->outputs : job->inputs;
    for (int64_t first = begin; first < end; first += TARRY__SLIDE_PLANES) {
        tarry__plane planes[TARRY__SLIDE_PLANES];
        for (int i = 0; i < TARRY__SLIDE_PLANES; i++) {
            const int64_t bytes = tarry__smaller(first + i, end - 1) * job->size;
            planes[i] = (tarry__plane){(char *)pool->to + bytes * results,
                                       (const char *)pool->from + bytes * job->inputs,
                                       (const char *)pool->weights + bytes * values, NULL};
        }
        if (pool->is_transposed)
            clear(job, planes->to, tarry__smaller(TARRY__SLIDE_PLANES, end - first) * results);
        for (tarry__range leg = {0};
             (leg.end = tarry__team_leg(job->team, leg.begin, job->outputs, job->leg)) > leg.begin;
             leg.begin = leg.end)
            tarry__kernels->windows[pool->dtype].route(pool->is_transposed, &pool->window, planes,
                                                       leg);
    }
}

void tarry__route_maxima(const tarry__team *team, const tarry__filtering *pool) {
    unpool_job job = describe(team, pool, TARRY__SLIDE_MAX);
    tarry__team_for(team, route_planes, &job, pool->batch * pool->channels,
                    tarry__divide_up(PIECE_ELEMENTS / TARRY__SLIDE_PLANES, job.inputs) *
                        TARRY__SLIDE_PLANES);
}

static void spread_planes(void *data, void *scratch, int64_t begin, int64_t end) {
    const unpool_job *job = data;
    const tarry__filtering *pool = job->pool;
    for (int64_t index = begin; index < end; index++) {
        const tarry__plane plane = {.to = (char *)pool->to + index * job->inputs * job->size,
                                    .from = (const char *)pool->from +
                                            index * job->outputs * job->size};
        clear(job, plane.to, job->inputs);
        for (tarry__range leg = {0};
             (leg.end = tarry__team_leg(job->team, leg.begin, job->outputs, job->leg)) > leg.begin;
             leg.begin = leg.end)
            tarry__kernels->windows[pool->dtype].spread_means(job->kind, &pool->window, &plane, leg,
                                                              scratch);
    }
}

bool tarry__spread_means(const tarry__team *team, const tarry__filtering *pool,
                         tarry__slide_kind kind) {
    unpool_job job = describe(team, pool, kind);
    const tarry__window_axis *across = &pool->window.axes[TARRY__WINDOW_AXES - 1];
    return tarry__team_for_with_scratch(team, spread_planes, &job, pool->batch * pool->channels,
                                        tarry__divide_up(PIECE_ELEMENTS, job.inputs),
                                        (size_t)((across->input + across->output) * job.size));
}
