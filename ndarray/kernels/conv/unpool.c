/* Takes bundles of planes where the window allows, and otherwise one element at a time. */
#include "ndarray/kernels/conv/unpool.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/conv/boxes.h"
#include "ndarray/kernels/conv/bundled.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    PIECE_ELEMENTS = 1 << 12, /* these are worth another thread */
    PIECE_ROUTED_ELEMENTS = 1 << 15,
    NARROWEST_SQUARES = 8,
    LARGEST_ROUTED_PLANE = 1 << 20, /* a piece does not stop within one */
};

typedef struct {
    const tarry__team *team;
    const tarry__filtering *pool;
    tarry__slide_kind kind;
} unpool_job;

/* The elements of a plane that one window sees, as a box. */
typedef struct {
    int64_t start, counts[TARRY__WINDOW_AXES], strides[TARRY__WINDOW_AXES];
    int64_t at[TARRY__WINDOW_AXES], place; /* of the current one */
    double divisor;
} sight;

/* Gives false if it sees only padding. `start` is that of the plane. */
static bool find_sight(const unpool_job *job, int64_t start, const int64_t *output, sight *self) {
    *self = (sight){.start = start, .divisor = 1};
    int64_t pitch = 1;
    for (int i = TARRY__WINDOW_AXES; i-- > 0;) {
        const tarry__window_axis *axis = &job->pool->window.axes[i];
        const tarry__range taps = tarry__window_inside(axis, output[i]);
        if ((self->counts[i] = taps.end - taps.begin) == 0)
            return false;
        self->start += tarry__window_source(axis, output[i], taps.begin) * pitch;
        self->strides[i] = self->counts[i] > 1 ? axis->dilation * pitch : 0;
        self->divisor *= (double)tarry__taps_averaged(job->kind, axis, output[i]);
        pitch *= axis->input;
    }
    self->place = self->start;
    return true;
}

static inline bool look_on(sight *self) {
    const bool has_more = tarry__next_index(self->at, self->counts, TARRY__WINDOW_AXES);
    self->place = self->start;
    for (int i = 0; i < TARRY__WINDOW_AXES; i++)
        self->place += self->at[i] * self->strides[i];
    return has_more;
}

static inline double get(const tarry__filtering *pool, const void *data, int64_t index) {
    return pool->dtype == TARRY_F32 ? ((const float *)data)[index] : ((const double *)data)[index];
}

static inline void put(const tarry__filtering *pool, int64_t index, double value) {
    if (pool->dtype == TARRY_F32)
        ((float *)pool->to)[index] = (float)value;
    else
        ((double *)pool->to)[index] = value;
}

static int64_t find_winner(const tarry__filtering *pool, sight *seen) {
    int64_t winner = seen->place;
    for (double peak = get(pool, pool->from, winner); !isnan(peak) && look_on(seen);) {
        if (!(get(pool, pool->from, seen->place) <= peak))
            peak = get(pool, pool->from, winner = seen->place);
    }
    return winner;
}

static void do_window(const unpool_job *job, sight *seen, int64_t position) {
    const tarry__filtering *pool = job->pool;
    if (job->kind != TARRY__SLIDE_MAX) {
        const double share = get(pool, pool->from, position) / seen->divisor;
        do
            put(pool, seen->place, get(pool, pool->to, seen->place) + share);
        while (look_on(seen));
        return;
    }
    const int64_t winner = find_winner(pool, seen);
    if (pool->is_transposed)
        put(pool, winner, get(pool, pool->to, winner) + get(pool, pool->weights, position));
    else
        put(pool, position, get(pool, pool->weights, winner));
}

static void do_planes(void *data, int64_t begin, int64_t end) {
    const unpool_job *job = data;
    const tarry__window *window = &job->pool->window;
    const int64_t shape[] = {window->axes[0].output, window->axes[1].output,
                             window->axes[2].output};
    const int64_t results = tarry__filtering_plane(job->pool);
    for (int64_t i = begin * results, leg;
         (leg = tarry__team_leg(job->team, i, end * results, TARRY__LEG_LENGTH)) > i;)
        for (; i < leg; i++)
            put(job->pool, i, 0);
    int64_t position = begin * tarry__window_outputs(window), work = 0;
    for (int64_t plane = begin; plane < end; plane++) {
        int64_t output[TARRY__WINDOW_AXES] = {0};
        do {
            sight seen;
            if (find_sight(job, plane * tarry__window_inputs(window), output, &seen))
                do_window(job, &seen, position);
            position++;
            work += 1 + seen.counts[0] * seen.counts[1] * seen.counts[2];
            if (work > TARRY__LEG_LENGTH && (work = 0, tarry__team_stops(job->team)))
                return;
        } while (tarry__next_index(output, shape, TARRY__WINDOW_AXES));
    }
}

static bool halves(const tarry__window_axis *axis) {
    return axis->taps == 2 && axis->stride == 2 && axis->dilation == 1 && axis->before == 0 &&
           axis->input == 2 * axis->output;
}

static bool has_squares(const tarry__window *window) {
    const tarry__window_axis *axes = window->axes;
    return axes[0].taps == 1 && axes[0].stride == 1 && axes[0].before == 0 &&
           axes[0].input == axes[0].output && halves(&axes[1]) && halves(&axes[2]) &&
           axes[2].input >= NARROWEST_SQUARES && axes[2].input <= TARRY__LEG_LENGTH;
}

static void route_pairs(void *data, int64_t begin, int64_t end) {
    const tarry__filtering *pool = ((const unpool_job *)data)->pool;
    const int64_t width = pool->window.axes[2].input;
    const int64_t start = begin * width * (int64_t)tarry__dtype_size(pool->dtype);
    tarry__kernels->bundles[pool->dtype].route_squares(
        (char *)pool->to + 2 * start, (const char *)pool->from + 2 * start,
        (const char *)pool->weights + start / 2, end - begin, width);
}

static bool has_whole_planes(const tarry__window *window) {
    for (const tarry__window_axis *axis = window->axes; axis < window->axes + TARRY__WINDOW_AXES;
         axis++)
        if (axis->output > 1 || axis->taps < axis->input || axis->dilation > 1 || axis->before > 0)
            return false;
    const int64_t size = tarry__window_inputs(window);
    return size >= TARRY__MOST_LANES && size <= LARGEST_ROUTED_PLANE;
}

static void route_planes(void *data, int64_t begin, int64_t end) {
    const tarry__filtering *pool = ((const unpool_job *)data)->pool;
    const int64_t size = tarry__window_inputs(&pool->window);
    const int64_t start = begin * (int64_t)tarry__dtype_size(pool->dtype);
    tarry__kernels->bundles[pool->dtype].route_planes(
        (char *)pool->to + start * size, (const char *)pool->from + start * size,
        (const char *)pool->weights + start, end - begin, size);
}

bool tarry__unpool(const tarry__team *team, const tarry__filtering *pool, tarry__slide_kind kind) {
    unpool_job job = {team, pool, kind};
    const bool routes = kind == TARRY__SLIDE_MAX && pool->is_transposed;
    if (routes && has_whole_planes(&pool->window)) {
        tarry__team_for(
            team, route_planes, &job, pool->batch * pool->channels,
            tarry__divide_up(PIECE_ROUTED_ELEMENTS, tarry__window_inputs(&pool->window)));
        return true;
    }
    if (routes && has_squares(&pool->window)) {
        const int64_t pair = 2 * pool->window.axes[2].input;
        tarry__team_for(team, route_pairs, &job,
                        pool->batch * pool->channels * tarry__window_inputs(&pool->window) / pair,
                        tarry__divide_up(PIECE_ROUTED_ELEMENTS, pair));
        return true;
    }
    const tarry__bundled_outcome outcome =
        pool->is_transposed ? tarry__bundled_slide(team, pool, kind) : TARRY__BUNDLED_UNSUITED;
    if (outcome == TARRY__BUNDLED_UNSUITED)
        tarry__team_for(team, do_planes, &job, pool->batch * pool->channels,
                        tarry__divide_up(PIECE_ELEMENTS, tarry__window_inputs(&pool->window)));
    return outcome != TARRY__BUNDLED_NO_MEMORY;
}
