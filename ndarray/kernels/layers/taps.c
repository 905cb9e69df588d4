/* Evaluates a filter at each position, in float64. */
#include "ndarray/kernels/layers/taps.h"

#include <math.h>
#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/map/copy.h"

enum {
    TAPS_PER_PIECE = 1 << 12
};

/* The C library's would be a call. */
static int64_t whole_below(double x) {
    const int64_t whole = (int64_t)x;
    return whole - ((double)whole > x);
}

static int64_t whole_above(double x) {
    return -whole_below(-x);
}

double tarry__sampling_position(const tarry__sampling *sampling, int64_t index) {
    const double way = (double)index * sampling->step, at = sampling->origin + way;
    if (at < -1 || at > (double)sampling->input)
        return at < 0 ? -1 : (double)sampling->input;
    const double whole = (double)whole_below(at + 0.5);
    return fabs(at - whole) < 0x1p-48 * (1 + fabs(sampling->origin) + fabs(way)) ? whole : at;
}

static int64_t inside(const tarry__sampling *sampling, int64_t index) {
    return tarry__larger(0, tarry__smaller(index, sampling->input - 1));
}

static double reach_of(const tarry__sampling *sampling) {
    return sampling->spread * (sampling->filter == TARRY__FILTER_CUBIC ? 2 : 1);
}

static double weight_at(const tarry__sampling *sampling, double x) {
    const double a = sampling->slope;
    if (sampling->filter == TARRY__FILTER_LINEAR)
        return 1 - x;
    return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (((x - 5) * x + 8) * x - 4);
}

static tarry__tap_run weigh(const tarry__sampling *sampling, double at, double *weights) {
    const double reach = reach_of(sampling), shrink = 1 / sampling->spread;
    const int64_t low = whole_below(at - reach) + 1, high = whole_above(at + reach) - 1;
    const int64_t first = inside(sampling, low), count = inside(sampling, high) - first + 1;
    double total = 0;
    for (int64_t tap = low; tap <= high; tap++) {
        const int64_t source = inside(sampling, tap);
        if (source != tap && sampling->drops_outside)
            continue;
        const double weight = weight_at(sampling, fabs((double)tap - at) * shrink);
        weights[source - first] += weight;
        total += weight;
    }
    for (int64_t i = 0; total != 0 && total != 1 && i < count; i++)
        weights[i] /= total;
    return (tarry__tap_run){first, count};
}

typedef struct {
    const tarry__taps *taps;
    const tarry__sampling *sampling;
} search;

static void find_runs(void *data, int64_t begin, int64_t end) {
    const tarry__taps *taps = ((const search *)data)->taps;
    const tarry__sampling sampling = *((const search *)data)->sampling;
    double *weights = taps->weights;
    if (weights)
        memset(weights + begin * taps->width, 0,
               (size_t)((end - begin) * taps->width) * sizeof *weights);
    for (int64_t i = begin; i < end; i++) {
        const double at = tarry__sampling_position(&sampling, i);
        if (weights && !tarry__sampling_picks(&sampling)) {
            taps->runs[i] = weigh(&sampling, at, weights + i * taps->width);
            continue;
        }
        const int64_t pick =
            sampling.filter == TARRY__FILTER_CEIL ? whole_above(at) : whole_below(at);
        taps->runs[i] = (tarry__tap_run){inside(&sampling, pick), 1};
        if (weights)
            weights[i] = 1;
    }
}

/* After the runs come the weights in float64, and then in float32. */
static bool borrow(const tarry__team *team, tarry__taps *taps, bool has_weights) {
    const double weights = has_weights ? (double)taps->width * (sizeof(double) + sizeof(float)) : 0;
    const double bytes = (double)taps->length * (sizeof *taps->runs + weights);
    taps->runs = bytes < 0x1p52 ? tarry__scratch_borrow(team, (size_t)bytes) : NULL;
    taps->weights = taps->runs && has_weights ? taps->runs + taps->length : NULL;
    return taps->runs;
}

/* Positions go one way, so the outputs that tap an input are a run too. */
static int64_t find_users(const tarry__taps *taps, tarry__tap_run *users) {
    int64_t width = 1;
    memset(users, 0, (size_t)taps->sources * sizeof *users);
    for (int64_t i = 0; i < taps->length; i++) {
        for (int64_t k = 0; k < taps->runs[i].count; k++) {
            tarry__tap_run *run = &users[taps->runs[i].first + k];
            run->first = run->count ? run->first : i;
            run->count = i - run->first + 1;
            width = tarry__larger(width, run->count);
        }
    }
    return width;
}

static bool transpose(const tarry__team *team, tarry__taps *taps) {
    const tarry__taps old = *taps;
    tarry__taps users = {.length = old.sources};
    if (!borrow(team, &users, false))
        return false;
    *taps = (tarry__taps){old.sources, old.length, .width = find_users(&old, users.runs)};
    if (borrow(team, taps, true)) {
        double *weights = taps->weights;
        memcpy(taps->runs, users.runs, (size_t)taps->length * sizeof *taps->runs);
        memset(weights, 0, (size_t)(taps->length * taps->width) * sizeof *weights);
        for (int64_t i = 0; i < old.length; i++) {
            for (int64_t k = 0, source = old.runs[i].first; k < old.runs[i].count; k++, source++)
                weights[source * taps->width + i - users.runs[source].first] =
                    ((const double *)old.weights)[i * old.width + k];
        }
    }
    tarry__scratch_return(users.runs);
    tarry__scratch_return(old.runs);
    return taps->runs;
}

bool tarry__taps_find(const tarry__team *team, tarry__taps *taps, const tarry__sampling *sampling,
                      bool is_transposed, tarry_dtype dtype) {
    /* Rounding may let a tap in at the very end of the reach, unless that is whole. */
    const double span = 2 * reach_of(sampling) + (sampling->spread > 1);
    const int64_t width =
        tarry__sampling_picks(sampling) ? 1 : (int64_t)fmin(ceil(span), (double)sampling->input);
    *taps = (tarry__taps){sampling->output, sampling->input, .width = width};
    if (!borrow(team, taps, dtype != TARRY_NO_DTYPE))
        return false;
    tarry__team_for(team, find_runs, &(search){taps, sampling}, taps->length,
                    tarry__divide_up(TAPS_PER_PIECE, width));
    if (tarry__team_stops(team))
        return true;
    if (is_transposed && !transpose(team, taps))
        return false;
    if (dtype == TARRY_F32) {
        double *wide = taps->weights;
        const int64_t count = taps->length * taps->width;
        taps->weights = wide + count;
        tarry__cast_run(taps->weights, TARRY_F32, 1, wide, TARRY_F64, 1, count);
    }
    return true;
}
