/* Adds slices of floats by way of wide totals. A total takes its values in their order, and then
 * its element.
 *
 * Where many values meet few elements, as in a histogram, every element gets a total. Otherwise the
 * slices are sorted by offset. Only a run that coincides then needs totals, and those stay in the
 * cache. */
#include "ndarray/kernels/index/scatter_floats.h"

#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/index/sort.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    DOUBLES_PER_SLICE = 12, /* up to here, going through all the totals beats sorting */
    CACHED_DOUBLES = 1 << 17,
    TERMS_PER_CACHED_DOUBLE = 4,
    RUN_COLUMNS = 256, /* that get totals at once */
    BATCH = 256,       /* of slices */
    RUNS_AHEAD = 4,
    PIECE_ELEMENTS = 1 << 15,
    SLICE_COST = 8, /* in elements */
};

typedef struct {
    const tarry__team *team;
    const tarry__scattering *scattering;
    const tarry__adding_loops *loops;
    int64_t doubles; /* in a total */

    double *totals; /* of the whole span */
    int64_t owners;

    const int64_t *offsets, *order; /* of the slices */
    int64_t grain, bands;
} float_job;

static void total_shares(void *data, int64_t begin, int64_t end) {
    const float_job *job = data;
    const tarry__slices *to = job->scattering->to;
    const int64_t size = (int64_t)tarry__dtype_size(to->dtype);
    tarry__slice_batch band =
        tarry__band_of(to, job->scattering->values, job->scattering->are_shared, 0);
    band.data = (char *)(job->totals - to->least * job->doubles);
    band.width = to->width;
    band.element_size = (size_t)job->doubles * sizeof(double);
    band.is_far = to->reach * (int64_t)band.element_size > TARRY__NEAR_BYTES;
    for (int64_t owner = begin; owner < end; owner++) {
        const tarry__share share = tarry__owners_share(to, owner, job->owners);
        double *totals = job->totals + (share.least - to->least) * job->doubles;
        job->loops->start_totals(totals, share.limit - share.least);
        tarry__write_share(job->team, to, share, band, job->loops->add_to_totals);
        job->loops->finish_totals(to->data + share.least * size, totals, share.limit - share.least);
    }
}

static bool add_with_all_totals(float_job *job) {
    const tarry__slices *to = job->scattering->to;
    const int64_t bytes = job->doubles * (int64_t)sizeof(double);
    job->totals = tarry__scratch_borrow(job->team, (size_t)(to->span * bytes));
    if (!job->totals)
        return false;
    job->owners = tarry__owner_count(job->team, to, bytes);
    tarry__team_for(job->team, total_shares, job, job->owners, 1);
    tarry__scratch_return(job->totals);
    return true;
}

/* Adds the `count` slices from the `first` of the order on, which coincide. */
static void add_run(const float_job *job, tarry__slice_batch band, int64_t first, int64_t count) {
    static const int64_t zeros[BATCH];
    double totals[RUN_COLUMNS * TARRY__TOTAL_MOST_DOUBLES];
    const int64_t size = (int64_t)band.element_size, width = band.width;
    char *slice = band.data + job->offsets[job->order[first]] * size;
    band.data = (char *)totals;
    band.offsets = zeros;
    band.is_far &= width > 1;
    for (int64_t column = 0; column < width; column += RUN_COLUMNS) {
        band.width = tarry__smaller(RUN_COLUMNS, width - column);
        job->loops->start_totals(totals, band.width);
        for (int64_t done = 0; done < count; done += BATCH) {
            if (done > 0 && tarry__team_stops(job->team))
                return;
            band.places = job->order + first + done;
            band.count = tarry__smaller(BATCH, count - done);
            job->loops->add_to_totals(&band);
        }
        job->loops->finish_totals(slice + column * size, totals, band.width);
        band.values += band.width * size;
    }
}

/* The start of its slice, and of its first two values. */
static void fetch_run(const float_job *job, const tarry__slice_batch *band, int64_t first) {
    const int64_t *places = job->order + first;
    __builtin_prefetch(band->data + job->offsets[*places] * (int64_t)band->element_size);
    __builtin_prefetch(band->values + places[0] * band->pitch);
    __builtin_prefetch(band->values + places[1] * band->pitch);
}

/* Adds the runs that start in [begin, end) of the order. */
static void add_runs(const float_job *job, tarry__slice_batch band, int64_t begin, int64_t end) {
    const int64_t *offsets = job->offsets, *order = job->order;
    const int64_t count = job->scattering->to->positions;
    int64_t single_offsets[BATCH], single_places[BATCH], run_starts[BATCH], run_ends[BATCH];
    tarry__slice_batch singles = band;
    singles.offsets = single_offsets;
    singles.places = single_places;
    for (const int64_t before = begin - 1;
         before >= 0 && begin < end && offsets[order[begin]] == offsets[order[before]];)
        begin++;
    for (int64_t next = begin, runs = 0; begin < end; begin = next) {
        const int64_t offset = offsets[order[begin]];
        while (++next < count && offsets[order[next]] == offset)
            continue;
        /* Both lists are written and one is kept, which spares a branch. */
        single_offsets[singles.count] = offset;
        single_places[singles.count] = order[begin];
        run_starts[runs] = begin;
        run_ends[runs] = next;
        singles.count += next - begin == 1;
        runs += next - begin > 1;
        if (singles.count + runs < BATCH && next < end)
            continue;
        job->loops->add(&singles);
        for (int64_t i = 0; i < runs; i++) {
            if (i + RUNS_AHEAD < runs)
                fetch_run(job, &band, run_starts[i + RUNS_AHEAD]);
            add_run(job, band, run_starts[i], run_ends[i] - run_starts[i]);
        }
        singles.count = runs = 0;
    }
}

static void add_pieces(void *data, int64_t begin, int64_t end) {
    const float_job *job = data;
    const tarry__scattering *scattering = job->scattering;
    const tarry__slices *to = scattering->to;
    for (int64_t piece = begin; piece < end; piece++) {
        const int64_t first = piece / job->bands * job->grain;
        add_runs(job,
                 tarry__band_of(to, scattering->values, scattering->are_shared, piece % job->bands),
                 first, tarry__smaller(first + job->grain, to->positions));
    }
}

static bool add_in_sorted_order(float_job *job) {
    const tarry__slices *to = job->scattering->to;
    const int64_t count = to->positions, stride = 1;
    int64_t *offsets = count < PTRDIFF_MAX / 16
                           ? tarry__scratch_borrow(job->team, 2 * (size_t)count * sizeof *offsets)
                           : NULL;
    if (!offsets)
        return false;
    job->offsets = offsets;
    job->order = offsets + count;
    job->bands = tarry__band_count(to);
    job->grain = 1 + PIECE_ELEMENTS / (to->width + SLICE_COST);
    const bool is_listed = tarry__list_offsets(job->team, offsets, count, to);
    const bool has_room =
        !is_listed || tarry__sort(job->team, offsets + count,
                                  &(tarry__view){offsets, &count, &stride, 1, TARRY_I64},
                                  (tarry__sorting){.gives_indices = true});
    if (is_listed && has_room)
        tarry__team_for(job->team, add_pieces, job,
                        tarry__divide_up(count, job->grain) * job->bands, 1);
    tarry__scratch_return(offsets);
    return has_room;
}

bool tarry__scatter_floats(const tarry__team *team, const tarry__scattering *job) {
    const tarry__slices *to = job->to;
    float_job floats = {team, job, &tarry__kernels->slicing->adding[to->dtype],
                        .doubles = tarry__sum_doubles(to->dtype)};
    const int64_t doubles = to->span * floats.doubles;
    const bool totals_pay = doubles / DOUBLES_PER_SLICE <= to->positions ||
                            (doubles <= CACHED_DOUBLES &&
                             doubles * TERMS_PER_CACHED_DOUBLE / to->width <= to->positions);
    return to->fills_span && totals_pay ? add_with_all_totals(&floats)
                                        : add_in_sorted_order(&floats);
}
