/* Binary search by keys. A batch of searches descends together and without branches, so that their
 * cache misses overlap. Where only presence matters and the keys lie close together, a table with a
 * bit for each takes its place. */
#include "ndarray/kernels/index/search.h"

#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/index/rows.h"

enum {
    BATCH = 16,
    BLOCK = 256, /* of wanted keys, which are made at once */
    PIECE_SEARCHES = 4096,
    BITS_PER_SEARCH = 256, /* up to here, clearing a table takes less than the searches */
    MOST_BITS = 1 << 26,
};

typedef struct {
    tarry__keyed_rows wanted;
    const void *sorted;
    int64_t length, stride;
    tarry__search_kind kind;
    uint64_t *table; /* or NULL. It has one more bit, which is clear, for all keys outside it. */
    uint64_t least, span;
} search_job;

/* Counts, for each key, the elements that go before it. */
__attribute__((always_inline)) static inline void descend_as(const search_job *job,
                                                             const int64_t *keys, int64_t *places,
                                                             int64_t count, size_t width) {
    tarry__keying keying = job->wanted.keying;
    keying.width = width;
    keying.is_bool &= width == 1;
    const bool after_equals = job->kind == TARRY__SEARCH_RIGHT;
    const int64_t stride = job->stride;
    const void *sorted = job->sorted;
    for (int64_t left = job->length; left > 0; left /= 2) {
        const int64_t step = left - left / 2;
        for (int64_t i = 0; i < count; i++) {
            const int64_t met = tarry__key_at(&keying, sorted, (places[i] + step - 1) * stride);
            places[i] += step & -(int64_t)(after_equals ? met <= keys[i] : met < keys[i]);
        }
    }
}

static void descend(const search_job *job, const int64_t *keys, int64_t *places, int64_t count) {
    const size_t width = job->wanted.keying.width;
    if (width == 4)
        descend_as(job, keys, places, count, 4);
    else if (width == 8)
        descend_as(job, keys, places, count, 8);
    else
        descend_as(job, keys, places, count, width);
}

static int64_t key_at(const search_job *job, int64_t place) {
    return tarry__key_at(&job->wanted.keying, job->sorted, place * job->stride);
}

static bool is_nan(const search_job *job, int64_t key) {
    return job->wanted.keying.infinity && key == job->wanted.keying.greatest;
}

static void search_batch(const search_job *job, const int64_t *keys, int64_t first, int64_t count) {
    int64_t places[BATCH] = {0};
    descend(job, keys, places, count);
    if (job->kind == TARRY__SEARCH_LEFT || job->kind == TARRY__SEARCH_RIGHT) {
        memcpy((int64_t *)job->wanted.out + first, places, (size_t)count * sizeof *places);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        const bool is_there =
            places[i] < job->length && key_at(job, places[i]) == keys[i] && !is_nan(job, keys[i]);
        job->wanted.out[first + i] = (char)(is_there == (job->kind == TARRY__SEARCH_PRESENT));
    }
}

static void look_up(const search_job *job, const int64_t *keys, char *out, int64_t count) {
    const uint64_t *table = job->table, least = job->least, span = job->span;
    const uint64_t inverts = job->kind == TARRY__SEARCH_ABSENT;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t distance = (uint64_t)keys[i] - least,
                       bit = distance < span ? distance : span;
        out[i] = (char)((table[bit / 64] >> bit % 64 & 1) ^ inverts);
    }
}

static void search_piece(void *data, int64_t begin, int64_t end) {
    const search_job *job = data;
    int64_t keys[BLOCK];
    for (; begin < end; begin += BLOCK) {
        const int64_t count = tarry__smaller(BLOCK, end - begin);
        tarry__rows_encode(&job->wanted, &tarry__kernels->sorts->wide, keys, begin, count);
        if (job->table)
            look_up(job, keys, job->wanted.out + begin, count);
        for (int64_t at = 0; !job->table && at < count; at += BATCH)
            search_batch(job, keys + at, begin + at, tarry__smaller(BATCH, count - at));
    }
}

/* Without memory for it, the searches do as well. */
static void make_table(const tarry__team *team, search_job *job, int64_t searches) {
    job->least = (uint64_t)key_at(job, 0);
    const uint64_t last = (uint64_t)key_at(job, job->length - 1) - job->least;
    if (last >= MOST_BITS || (int64_t)last / BITS_PER_SEARCH + job->length / BATCH > searches)
        return;
    job->span = last + 1;
    const size_t bytes = (job->span / 64 + 1) * sizeof *job->table;
    if (!(job->table = tarry__scratch_borrow(team, bytes)))
        return;
    memset(job->table, 0, bytes);
    for (int64_t i = 0, end; (end = tarry__team_leg(team, i, job->length, TARRY__LEG_LENGTH)) > i;)
        for (; i < end; i++) {
            const int64_t key = key_at(job, i);
            const uint64_t bit = (uint64_t)key - job->least;
            if (bit < job->span && !is_nan(job, key))
                job->table[bit / 64] |= UINT64_C(1) << bit % 64;
        }
}

void tarry__search(const tarry__team *team, void *out, const tarry__view *sorted,
                   const tarry__view *wanted, tarry__search_kind kind) {
    const int64_t searches = tarry__view_size(wanted);
    search_job job = {.wanted = {.keying = tarry__keying_for(sorted->dtype, false),
                                 .from = wanted->data,
                                 .out = out},
                      .sorted = sorted->data,
                      .length = sorted->shape[0],
                      .stride = sorted->strides[0],
                      .kind = kind};
    if (kind >= TARRY__SEARCH_PRESENT && job.length > 0 && !tarry__team_stops(team))
        make_table(team, &job, searches);
    tarry__team_for(team, search_piece, &job, searches,
                    job.table ? 8 * PIECE_SEARCHES : PIECE_SEARCHES);
    tarry__scratch_return(job.table);
}
