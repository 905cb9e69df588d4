/* Binary search by keys. A batch of searches descends together and without branches, so that their
 * cache misses overlap. */
#include "ndarray/kernels/index/search.h"

#include "ndarray/kernels/index/sort_key.h"

enum {
    BATCH = 16,
    PIECE_SEARCHES = 4096
};

typedef struct {
    void *out;
    const void *sorted, *wanted;
    int64_t length, stride;
    tarry__keying keying;
    tarry__search_kind kind;
} search_job;

/* Counts, for each key, the elements that go before it. */
static void descend(search_job job, const uint64_t *keys, int64_t *places, int64_t count) {
    bool after_equals = job.kind == TARRY__SEARCH_RIGHT;
    for (int64_t left = job.length; left > 0; left /= 2) {
        int64_t step = left - left / 2;
        for (int64_t i = 0; i < count; i++) {
            uint64_t met =
                tarry__key_at(&job.keying, job.sorted, (places[i] + step - 1) * job.stride);
            places[i] += step & -(int64_t)(after_equals ? met <= keys[i] : met < keys[i]);
        }
    }
}

static bool is_at(const search_job *job, uint64_t key, int64_t place) {
    bool is_nan = job->keying.infinity && key == job->keying.greatest;
    return !is_nan && place < job->length &&
           tarry__key_at(&job->keying, job->sorted, place * job->stride) == key;
}

static void search_piece(void *data, int64_t begin, int64_t end) {
    const search_job *job = data;
    for (; begin < end; begin += BATCH) {
        int64_t count = end - begin < BATCH ? end - begin : BATCH, places[BATCH] = {0};
        uint64_t keys[BATCH] = {0};
        for (int64_t i = 0; i < count; i++)
            keys[i] = tarry__key_at(&job->keying, job->wanted, begin + i);
        descend(*job, keys, places, count);
        for (int64_t i = 0; i < count; i++) {
            if (job->kind == TARRY__SEARCH_LEFT || job->kind == TARRY__SEARCH_RIGHT)
                ((int64_t *)job->out)[begin + i] = places[i];
            else
                ((uint8_t *)job->out)[begin + i] =
                    is_at(job, keys[i], places[i]) == (job->kind == TARRY__SEARCH_PRESENT);
        }
    }
}

void tarry__search(const tarry__team *team, void *out, const tarry__view *sorted,
                   const tarry__view *wanted, tarry__search_kind kind) {
    search_job job = {.out = out,
                      .sorted = sorted->data,
                      .wanted = wanted->data,
                      .length = sorted->shape[0],
                      .stride = sorted->strides[0],
                      .keying = tarry__keying_for(sorted->dtype, false),
                      .kind = kind};
    tarry__team_for(team, search_piece, &job, tarry__view_size(wanted), PIECE_SEARCHES);
}
