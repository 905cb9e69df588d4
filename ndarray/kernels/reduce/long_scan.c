/* Cuts the line into segments, and adds up each. That tells where each segment's running sum
 * starts, so that they can all advance side by side. */
#include "ndarray/kernels/reduce/long_scan.h"

#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    SEGMENT = 528, /* no power of two, so that neighbours use different sets of the cache */
    PIECE_SEGMENTS = 32,
    ROUND_SEGMENTS = TARRY__MOST_SCAN_LINES / 2,
};

typedef struct {
    tarry__scan_totals totals;
    tarry__scan_fn loop;
    char *to;
    const char *from;
    int64_t size;
    bool continues;
    atomic_bool is_unsound;
} round_job;

typedef struct {
    double value, excess;
} carry;

static void run_segments(void *data, int64_t begin, int64_t end) {
    round_job *job = data;
    const int64_t offset = begin * SEGMENT * job->size;
    if (!job->loop(&(tarry__scan_stretch){job->to + offset, job->from + offset, end - begin,
                                          SEGMENT, SEGMENT, job->continues, &job->totals, begin}))
        atomic_store(&job->is_unsound, true);
}

/* Replaces the total of each segment with that of all before it. */
static void pass_carry(tarry__scan_totals *totals, int64_t count, carry *sum, tarry_dtype dtype) {
    for (int64_t at = 0; at < count; at++) {
        const carry before = *sum;
        if (dtype == TARRY_U64) {
            uint64_t terms[2];
            memcpy(&terms[0], &before.value, sizeof *terms);
            memcpy(&terms[1], &totals->values[at], sizeof *terms);
            terms[0] += terms[1];
            memcpy(&sum->value, terms, sizeof *terms);
        } else {
            sum->value += totals->values[at];
        }
        if (dtype == TARRY_F64)
            sum->excess +=
                totals->excesses[at] + tarry__excess_of_sum(before.value, totals->values[at]);
        totals->values[at] = before.value;
        totals->excesses[at] = before.excess;
    }
}

static void repeat_last(tarry__scan_totals *totals, int64_t count) {
    for (int64_t at = count; at % 8 != 0; at++) {
        totals->values[at] = totals->values[count - 1];
        totals->excesses[at] = totals->excesses[count - 1];
    }
}

bool tarry__long_scan(const tarry__team *team, void *to, const void *from, tarry_dtype dtype,
                      int64_t length) {
    const tarry__scan_loops *loops = &tarry__kernels->scans[dtype];
    round_job job = {.to = to, .from = from, .size = (int64_t)tarry__dtype_size(dtype)};
    carry sum = {dtype == TARRY_U64 ? 0 : -0.0, 0};
    for (int64_t left = length / SEGMENT, count; left > 0 && !job.is_unsound; left -= count) {
        count = tarry__smaller(left, ROUND_SEGMENTS);
        job.loop = loops->row_totals;
        job.continues = false;
        tarry__team_for(team, run_segments, &job, count, PIECE_SEGMENTS);
        if (tarry__team_stops(team))
            return true;
        pass_carry(&job.totals, count, &sum, dtype);
        repeat_last(&job.totals, count);
        job.loop = loops->rows;
        job.continues = true;
        tarry__team_for(team, run_segments, &job, count, PIECE_SEGMENTS);
        job.to += count * SEGMENT * job.size;
        job.from += count * SEGMENT * job.size;
    }
    if (job.is_unsound || length % SEGMENT == 0)
        return !job.is_unsound;
    job.totals.values[0] = sum.value;
    job.totals.excesses[0] = sum.excess;
    repeat_last(&job.totals, 1);
    return loops->rows(
        &(tarry__scan_stretch){job.to, job.from, 1, length % SEGMENT, 0, true, &job.totals, 0});
}
