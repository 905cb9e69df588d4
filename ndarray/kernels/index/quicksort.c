/* A quicksort of keys, whose partitions and small sorts are vector loops.
 *
 * Pivots come from samples, for twice as many levels as even splits would need. After that they
 * halve the bounds of the keys. So no input takes more than those levels and one for each bit.
 *
 * A team first splits the keys into a few ranges for each worker, and then shares those out. */
#include "ndarray/kernels/index/quicksort.h"

#include <string.h>

#include "ndarray/kernels/base/counts.h"

enum {
    LEAST_SHARED = 1 << 13,  /* keys in a range that is worth splitting for another thread */
    LEAST_PART = 1 << 15,    /* of a partition that the team shares */
    LONGEST_PART = 1 << 20,  /* which one thread partitions without a look at the team */
    LEAST_SAMPLED = 1 << 12, /* keys for which a better pivot pays */
    MOST_SAMPLES = 128,
    MOST_PARTS = 256,
    MOST_RANGES = 256,
    RANGES_PER_WORKER = 4,
};

tarry__unsorted tarry__unsorted_keys(const tarry__key_loops *loops, void *keys, int64_t count) {
    const int64_t greatest = loops->width == 4 ? INT32_MAX : INT64_MAX;
    return (tarry__unsorted){keys, count, ~greatest, greatest,
                             2 * (64 - __builtin_clzll((uint64_t)count | 1))};
}

/* One sample comes from each stretch, at a place that follows no period of the data. */
static int64_t median_of_samples(const tarry__key_loops *loops, const tarry__unsorted *range) {
    int64_t samples[MOST_SAMPLES];
    const int64_t count =
        tarry__smaller(loops->longest_row, range->count > LEAST_PART ? MOST_SAMPLES : 32);
    const uint64_t stretch = (uint64_t)(range->count / count);
    const uint64_t jitter = stretch > UINT32_MAX ? UINT32_MAX : stretch;
    for (uint64_t i = 0, state = stretch; i < (uint64_t)count; i++) {
        state = state * UINT64_C(0x9e3779b97f4a7c15) + 1;
        const char *key =
            range->keys + (i * stretch + ((state >> 32) * jitter >> 32)) * loops->width;
        if (loops->width == 4)
            memcpy((char *)samples + 4 * i, key, 4);
        else
            memcpy(samples + i, key, 8);
    }
    loops->sort_rows(samples, 1, count);
    return tarry__load_signed(samples, count / 2, loops->width);
}

/* It is above the lower bound, so that both sides get narrower bounds. */
static int64_t choose_pivot(const tarry__key_loops *loops, const tarry__unsorted *range) {
    if (range->guesses == 0)
        return range->greatest -
               (int64_t)(((uint64_t)range->greatest - (uint64_t)range->least) / 2);
    const int64_t guess = range->count >= LEAST_SAMPLED
                              ? median_of_samples(loops, range)
                              : loops->guess_median(range->keys, range->count);
    return tarry__smaller(range->greatest, tarry__larger(guess, range->least + 1));
}

/* Each part is partitioned by itself. The greater keys that then lie before the middle are as many
 * as the lesser ones after it, and trade places with them. */
typedef struct {
    const tarry__key_loops *loops;
    char *keys;
    int64_t count, pivot, grain, middle;
    int64_t lesser[MOST_PARTS]; /* keys in each part */
} parted_job;

static void partition_part(void *data, int64_t begin, int64_t end) {
    parted_job *job = data;
    job->lesser[begin / job->grain] = job->loops->partition(
        job->keys + (size_t)begin * job->loops->width, end - begin, job->pivot);
}

/* Keys of one part that lie on the wrong side of the middle. */
typedef struct {
    bool are_lesser;
    int64_t part, first, count;
} strays;

static void find_strays(const parted_job *job, strays *run) {
    const int64_t start = run->part * job->grain, split = start + job->lesser[run->part];
    run->first = run->are_lesser ? tarry__larger(start, job->middle) : split;
    const int64_t end = run->are_lesser ? split : tarry__smaller(start + job->grain, job->middle);
    run->count = tarry__larger(0, end - run->first);
}

/* Moves on by that many strays, to one that exists. */
static void skip_strays(const parted_job *job, strays *run, int64_t count) {
    while (count >= run->count) {
        count -= run->count;
        run->part++;
        find_strays(job, run);
    }
    run->first += count;
    run->count -= count;
}

static void trade_strays(void *data, int64_t begin, int64_t end) {
    const parted_job *job = data;
    const size_t width = job->loops->width;
    strays greater = {false, .part = -1}, lesser = {true, .part = -1};
    char held[4096];
    for (int64_t count = begin; begin < end; begin += count) {
        skip_strays(job, &greater, count);
        skip_strays(job, &lesser, count);
        count = tarry__smaller(tarry__smaller(greater.count, lesser.count),
                               tarry__smaller(end - begin, (int64_t)(sizeof held / width)));
        char *a = job->keys + (size_t)greater.first * width;
        char *b = job->keys + (size_t)lesser.first * width;
        memcpy(held, a, (size_t)count * width);
        memcpy(a, b, (size_t)count * width);
        memcpy(b, held, (size_t)count * width);
    }
}

static int64_t partition_in_parts(const tarry__team *team, const tarry__key_loops *loops,
                                  const tarry__unsorted *range, int64_t pivot) {
    const int64_t count = range->count, share = tarry__divide_up(count, tarry__team_workers(team));
    parted_job job = {loops, range->keys, count, pivot,
                      .grain = tarry__larger(tarry__larger(LEAST_PART, count / MOST_PARTS + 1),
                                             tarry__smaller(LONGEST_PART, share))};
    tarry__team_for(team, partition_part, &job, count, job.grain);
    const int64_t parts = tarry__divide_up(count, job.grain);
    int64_t stray_count = 0;
    for (int64_t part = 0; part < parts; part++)
        job.middle += job.lesser[part];
    for (strays run = {.are_lesser = true}; run.part < parts; run.part++) {
        find_strays(&job, &run);
        stray_count += run.count;
    }
    tarry__team_for(team, trade_strays, &job, stray_count, LEAST_PART / 2);
    return job.middle;
}

/* Leaves the lesser keys in `range`, and gives the others. */
static inline tarry__unsorted split(const tarry__team *team, const tarry__key_loops *loops,
                                    tarry__unsorted *range) {
    const int64_t pivot = choose_pivot(loops, range);
    const int64_t longest = tarry__team_workers(team) > 1 ? 2 * LEAST_PART : LONGEST_PART;
    const int64_t lesser = range->count > longest
                               ? partition_in_parts(team, loops, range, pivot)
                               : loops->partition(range->keys, range->count, pivot);
    range->guesses -= range->guesses > 0;
    const tarry__unsorted greater = {range->keys + (size_t)lesser * loops->width,
                                     range->count - lesser, pivot, range->greatest, range->guesses};
    range->count = lesser;
    range->greatest = pivot - 1;
    return greater;
}

/* The longer side waits, so what goes on is at most half, and few ever wait. */
static void sort_alone(const tarry__team *alone, const tarry__key_loops *loops,
                       tarry__unsorted range) {
    tarry__unsorted waiting[64];
    for (size_t depth = 0;; range = waiting[--depth]) {
        while (range.count > loops->longest_row && range.least < range.greatest) {
            if (range.count > TARRY__LEG_LENGTH && tarry__team_stops(alone))
                return;
            const tarry__unsorted greater = split(alone, loops, &range);
            const bool is_shorter = greater.count < range.count;
            waiting[depth++] = is_shorter ? range : greater;
            range = is_shorter ? greater : range;
        }
        if (range.least < range.greatest)
            loops->sort_rows(range.keys, 1, range.count);
        if (depth == 0)
            return;
    }
}

typedef struct {
    const tarry__team *range_team; /* for the work on one range */
    const tarry__key_loops *loops;
    int64_t count;
    tarry__unsorted ranges[MOST_RANGES];
} shared_job;

static void split_ranges(void *data, int64_t begin, int64_t end) {
    shared_job *job = data;
    for (int64_t i = begin; i < end; i++) {
        tarry__unsorted *range = &job->ranges[i];
        const bool splits = range->count >= LEAST_SHARED && range->least < range->greatest;
        range[job->count] =
            splits ? split(job->range_team, job->loops, range) : (tarry__unsorted){0};
    }
}

static void sort_ranges(void *data, int64_t begin, int64_t end) {
    const shared_job *job = data;
    for (int64_t i = begin; i < end; i++)
        sort_alone(job->range_team, job->loops, job->ranges[i]);
}

void tarry__quicksort(const tarry__team *team, const tarry__key_loops *loops, tarry__unsorted all) {
    const tarry__team alone = tarry__team_alone(team);
    const int64_t workers = tarry__team_workers(team);
    if (workers == 1 || all.count < LEAST_SHARED) {
        sort_alone(&alone, loops, all);
        return;
    }
    const int64_t wanted = tarry__smaller(tarry__smaller(MOST_RANGES, RANGES_PER_WORKER * workers),
                                          2 * all.count / LEAST_SHARED);
    shared_job job = {.loops = loops, .count = 1, .ranges = {all}};
    for (; job.count < wanted; job.count *= 2) {
        const bool are_few = job.count * job.count < workers;
        job.range_team = are_few ? team : &alone;
        tarry__team_for(are_few ? &alone : team, split_ranges, &job, job.count, 1);
    }
    job.range_team = &alone;
    tarry__team_for(team, sort_ranges, &job, job.count, 1);
}
