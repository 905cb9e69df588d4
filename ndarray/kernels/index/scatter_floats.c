/* Adds slices of floats by way of wide totals. A total starts from its element, and takes the
 * values in their order.
 *
 * Where many values meet few elements, as in a histogram, every element gets a total. Otherwise the
 * slices are sorted by offset. Only a run that coincides then needs totals, and those stay in the
 * cache. Where few are likely to coincide, a sieve first spares most slices the sort. */
#include "ndarray/kernels/index/scatter_floats.h"

#include <string.h>

#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/index/sort.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    DOUBLES_PER_SLICE = 12, /* up to here, going through all the totals beats sorting */
    CONVERSION_COST = 3,    /* how much longer that takes for 16-bit floats */
    CACHED_DOUBLES = 1 << 17,
    TERMS_PER_CACHED_DOUBLE = 4,
    RUN_COLUMNS = 256, /* that get totals at once */
    BATCH = 256,       /* of slices */
    RUNS_AHEAD = 4,
    SIEVE_ENTRIES_PER_SLICE = 8,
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

    /* The slices that may coincide, and those that surely do not. Without a sieve, `places` is
     * NULL, since it would only count up. */
    int64_t *offsets, *places, *order, count;
    int64_t *lone_offsets, *lone_places, lone_count;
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
        char *elements = to->data + share.least * size;
        job->loops->start_totals(totals, elements, share.limit - share.least);
        tarry__write_share(job->team, to, share, band, job->loops->add_to_totals);
        job->loops->finish_totals(elements, totals, share.limit - share.least);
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
    char *slice = band.data + job->offsets[first] * size;
    band.data = (char *)totals;
    band.offsets = zeros;
    band.is_far &= width > 1;
    for (int64_t column = 0; column < width; column += RUN_COLUMNS) {
        band.width = tarry__smaller(RUN_COLUMNS, width - column);
        job->loops->start_totals(totals, slice + column * size, band.width);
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
    __builtin_prefetch(band->data + job->offsets[first] * (int64_t)band->element_size);
    __builtin_prefetch(band->values + places[0] * band->pitch);
    __builtin_prefetch(band->values + places[1] * band->pitch);
}

/* Adds the runs that start in [begin, end) of the order. */
static void add_runs(const float_job *job, tarry__slice_batch band, int64_t begin, int64_t end) {
    const int64_t *offsets = job->offsets, *order = job->order;
    const int64_t count = job->count;
    int64_t single_offsets[BATCH], single_places[BATCH], run_starts[BATCH], run_ends[BATCH];
    tarry__slice_batch singles = band;
    singles.offsets = single_offsets;
    singles.places = single_places;
    for (const int64_t before = begin - 1;
         before >= 0 && begin < end && offsets[begin] == offsets[before];)
        begin++;
    for (int64_t next = begin, runs = 0; begin < end; begin = next) {
        const int64_t offset = offsets[begin];
        while (++next < count && offsets[next] == offset)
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

/* The pieces of the runs come first, and then those of the lone slices. */
static void add_pieces(void *data, int64_t begin, int64_t end) {
    const float_job *job = data;
    const tarry__scattering *scattering = job->scattering;
    const int64_t runs_end = (job->count + job->grain - 1) / job->grain * job->grain;
    for (int64_t piece = begin; piece < end; piece++) {
        const int64_t first = piece / job->bands * job->grain, lone = first - runs_end;
        tarry__slice_batch band = tarry__band_of(scattering->to, scattering->values,
                                                 scattering->are_shared, piece % job->bands);
        if (lone < 0) {
            add_runs(job, band, first, tarry__smaller(first + job->grain, job->count));
            continue;
        }
        band.offsets = job->lone_offsets + lone;
        band.places = job->lone_places + lone;
        band.count = tarry__smaller(job->grain, job->lone_count - lone);
        job->loops->add(&band);
    }
}

static inline uint64_t hash_of(int64_t offset, int bits) {
    return (uint64_t)offset * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

/* Moves the slices whose offsets have a hash to themselves to the lone ones. The sieve has two bits
 * for each of its entries, and takes the place of the order, which is not needed yet. */
static void sift(float_job *job) {
    const int64_t count = job->count;
    const int bits = 64 - __builtin_clzll((uint64_t)(SIEVE_ENTRIES_PER_SLICE * count));
    int64_t *offsets = job->offsets, *places = job->places, kept = 0;
    int64_t *lone_offsets = job->lone_offsets, *lone_places = job->lone_places;
    uint64_t *words = memset(job->order, 0, (size_t)1 << (bits - 2));
    for (int64_t i = 0, end; (end = tarry__team_leg(job->team, i, count, TARRY__LEG_LENGTH)) > i;)
        for (; i < end; i++) {
            const uint64_t entry = hash_of(offsets[i], bits), seen = UINT64_C(1) << entry % 32;
            words[entry / 32] |= seen | (words[entry / 32] & seen) << 32;
        }
    for (int64_t i = 0, end; (end = tarry__team_leg(job->team, i, count, TARRY__LEG_LENGTH)) > i;)
        for (; i < end; i++) {
            const int64_t offset = offsets[i];
            const uint64_t entry = hash_of(offset, bits);
            offsets[kept] = lone_offsets[i - kept] = offset;
            places[kept] = lone_places[i - kept] = i;
            kept += (int64_t)(words[entry / 32] >> (32 + entry % 32) & 1);
        }
    job->count = kept;
    job->lone_count = count - kept;
}

typedef struct {
    float_job *job;
    int64_t *sorted;
} sorted_job;

static void follow_order(void *data, int64_t begin, int64_t end) {
    const sorted_job *self = data;
    const int64_t *offsets = self->job->offsets, *places = self->job->places;
    int64_t *order = self->job->order;
    for (int64_t i = begin; i < end; i++) {
        self->sorted[i] = offsets[order[i]];
        order[i] = places ? places[order[i]] : order[i];
    }
}

/* Leaves the offsets sorted, and the slices' places in `order`. False when out of memory. */
static bool sort_slices(float_job *job, int64_t *sorted) {
    const tarry__view offsets = {job->offsets, &job->count, (int64_t[]){1}, 1, TARRY_I64};
    if (job->count > 0 &&
        !tarry__sort(job->team, job->order, &offsets, (tarry__sorting){.gives_indices = true}))
        return false;
    tarry__team_for(job->team, follow_order, &(sorted_job){job, sorted}, job->count,
                    PIECE_ELEMENTS);
    job->offsets = sorted;
    return true;
}

static bool add_in_sorted_order(float_job *job) {
    const tarry__slices *to = job->scattering->to;
    const int64_t count = job->count = to->positions;
    const bool sifts = count >= BATCH && count <= to->span / to->width / SIEVE_ENTRIES_PER_SLICE;
    const size_t lists = sifts ? 6 : 3;
    int64_t *room = count < PTRDIFF_MAX / 64
                        ? tarry__scratch_borrow(job->team, lists * (size_t)count * sizeof *room)
                        : NULL;
    if (!room)
        return false;
    job->offsets = room;
    job->order = room + count;
    job->bands = tarry__band_count(to);
    job->grain = 1 + PIECE_ELEMENTS / (to->width + SLICE_COST);
    const bool goes_on =
        tarry__list_offsets(job->team, room, count, to) && !tarry__team_stops(job->team);
    if (goes_on && sifts) {
        job->places = room + 3 * count;
        job->lone_offsets = room + 4 * count;
        job->lone_places = room + 5 * count;
        sift(job);
    }
    const bool has_room = !goes_on || sort_slices(job, room + 2 * count);
    const int64_t ranges = (job->count + job->grain - 1) / job->grain +
                           (job->lone_count + job->grain - 1) / job->grain;
    if (goes_on && has_room)
        tarry__team_for(job->team, add_pieces, job, ranges * job->bands, 1);
    tarry__scratch_return(room);
    return has_room;
}

bool tarry__scatter_floats(const tarry__team *team, const tarry__scattering *job) {
    const tarry__slices *to = job->to;
    float_job floats = {team, job, &tarry__kernels->slicing->adding[to->dtype],
                        .doubles = tarry__sum_doubles(to->dtype)};
    const int64_t doubles = to->span * floats.doubles;
    const int64_t cost = tarry__dtype_size(to->dtype) == 2 ? CONVERSION_COST : 1;
    const bool totals_pay = doubles / (DOUBLES_PER_SLICE / cost) <= to->positions ||
                            (doubles <= CACHED_DOUBLES &&
                             doubles * TERMS_PER_CACHED_DOUBLE / to->width <= to->positions);
    return to->fills_span && totals_pay ? add_with_all_totals(&floats)
                                        : add_in_sorted_order(&floats);
}
