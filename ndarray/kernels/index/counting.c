/* A counting sort. Each part of the row has counts of its own, and its elements follow those of
 * earlier parts with the same key, so the sort is stable however it is cut. */
#include "ndarray/kernels/index/counting.h"

#include <string.h>

#include "ndarray/kernels/base/counts.h"

enum {
    LEAST_LENGTH = 1 << 10,
    MOST_SPAN = 1 << 16,
    ELEMENTS_PER_KEY = 4,
    LEAST_PART = 1 << 16,
    MOST_PARTS = 16,
    BLOCK = 512, /* of keys, which are made anew for each pass */
};

typedef struct {
    const tarry__keyed_rows *row;
    int64_t least, span, grain;
    uint32_t *counts; /* of each key in each part, and then their next places */
    bool places;      /* this pass writes indices, rather than only count */
    atomic_uint lost;
} counting_job;

int64_t tarry__countable_span(int64_t length) {
    if (length < LEAST_LENGTH || length > UINT32_MAX)
        return 0;
    return tarry__smaller(MOST_SPAN, length / ELEMENTS_PER_KEY);
}

static int64_t most_parts(const tarry__team *team, int64_t length) {
    return tarry__smaller(tarry__smaller(MOST_PARTS, tarry__team_workers(team)),
                          tarry__divide_up(length, LEAST_PART));
}

/* Each part has a spare count, for a key that foreign code has changed since it was measured. */
size_t tarry__counting_bytes(const tarry__team *team, int64_t length) {
    return (size_t)(most_parts(team, length) * (tarry__countable_span(length) + 1)) *
           sizeof(uint32_t);
}

static void pass_over_part(void *data, int64_t begin, int64_t end) {
    counting_job *job = data;
    const tarry__keyed_rows *row = job->row;
    const uint64_t least = (uint64_t)job->least, span = (uint64_t)job->span;
    const int64_t last = row->length - 1;
    uint32_t *counts = job->counts + begin / job->grain * (job->span + 1);
    int64_t keys[BLOCK], *out = job->places ? (int64_t *)row->out : NULL;
    unsigned lost = 0;
    for (int64_t limit;
         (limit = tarry__team_leg(row->team, begin, end, TARRY__LEG_LENGTH)) > begin;)
        for (int64_t count; begin < limit; begin += count) {
            count = tarry__smaller(BLOCK, limit - begin);
            lost |= tarry__rows_encode(row, &tarry__kernels->sorts->wide, keys, begin, count);
            for (int64_t i = 0; i < count; i++) {
                const uint64_t entry = (uint64_t)keys[i] - least;
                const int64_t place = counts[entry < span ? entry : span]++;
                if (out)
                    out[tarry__smaller(place, last)] = begin + i;
            }
        }
    atomic_fetch_or_explicit(&job->lost, lost, memory_order_relaxed);
}

/* The first part's places are where each key starts. */
static void fill(void *data, int64_t begin, int64_t end) {
    const counting_job *job = data;
    const tarry__keying *keying = &job->row->keying;
    const tarry__mover *mover = tarry__mover_for(tarry__bits_dtype(keying->width));
    const uint32_t *ends = job->counts + 1;
    int64_t entry = 0;
    for (int64_t left = job->span - 1; left > 0; left /= 2)
        entry += ends[entry + (left - 1) / 2] <= begin ? left - left / 2 : 0;
    for (; begin < end && entry < job->span; entry++) {
        const int64_t count = tarry__smaller(end, ends[entry]) - begin;
        if (count <= 0)
            continue;
        int64_t element;
        tarry__store_signed(&element, 0, keying->width, tarry__bits_of(keying, job->least + entry));
        mover->strided(job->row->out + (size_t)begin * keying->width, 1, &element, 0, count);
        begin += count;
    }
}

unsigned tarry__sort_by_counting(const tarry__keyed_rows *row, int64_t least, int64_t span,
                                 void *counts) {
    const int64_t parts = most_parts(row->team, row->length), pitch = span + 1;
    counting_job job = {row, least, span, tarry__divide_up(row->length, parts), .counts = counts};
    memset(counts, 0, (size_t)(parts * pitch) * sizeof *job.counts);
    tarry__team_for(row->team, pass_over_part, &job, row->length, job.grain);
    uint32_t start = 0;
    for (int64_t entry = 0; entry < pitch; entry++) {
        for (int64_t part = 0; part < parts; part++) {
            const uint32_t count = job.counts[part * pitch + entry];
            job.counts[part * pitch + entry] = start;
            start += count;
        }
    }
    job.places = row->gives_indices;
    tarry__team_for(row->team, job.places ? pass_over_part : fill, &job, row->length,
                    job.places ? job.grain : TARRY__LEG_LENGTH);
    return atomic_load_explicit(&job.lost, memory_order_relaxed);
}
