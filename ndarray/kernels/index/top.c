/* Keeps the best so far in a heap, whose root is the first to give way. */
#include "ndarray/kernels/index/top.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/micro/index/key.h"

enum {
    PIECE_ELEMENTS = 1 << 13
};

typedef struct {
    int64_t key, index;
} candidate;

typedef struct {
    const tarry__team *team;
    int64_t *indices;
    const tarry__view *from;
    int64_t length, count;
    int64_t flip; /* of a key's bits, so that greater is better */
} job;

static bool is_worse(candidate a, candidate b) {
    return a.key < b.key || (a.key == b.key && a.index > b.index);
}

static void replace_root(candidate *heap, int64_t count, candidate newcomer) {
    int64_t at = 0;
    for (int64_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_worse(heap[child + 1], heap[child]);
        if (!is_worse(heap[child], newcomer))
            break;
        heap[at] = heap[child];
    }
    heap[at] = newcomer;
}

static void find_in_row(const job *self, candidate *heap, int64_t row) {
    const tarry__keying keying = tarry__keying_for(self->from->dtype, false);
    const void *data = tarry__view_at(self->from, row * self->length);
    for (int64_t i = 0; i < self->count; i++)
        heap[i] = (candidate){INT64_MIN, INT64_MAX};
    for (int64_t i = 0, end;
         (end = tarry__team_leg(self->team, i, self->length, TARRY__LEG_LENGTH)) > i;) {
        for (; i < end; i++) {
            const candidate next = {tarry__key_at(&keying, data, i) ^ self->flip, i};
            if (is_worse(*heap, next))
                replace_root(heap, self->count, next);
        }
    }
    for (int64_t done = 0, end;
         (end = tarry__team_leg(self->team, done, self->count, TARRY__LEG_LENGTH)) > done;) {
        for (; done < end; done++) {
            const int64_t left = self->count - done - 1;
            self->indices[row * self->count + left] = heap->index;
            replace_root(heap, left, heap[left]);
        }
    }
}

static void find_in_rows(void *data, void *heap, int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row++)
        find_in_row(data, heap, row);
}

bool tarry__find_top(const tarry__team *team, int64_t *indices, const tarry__view *from,
                     int64_t count, bool largest) {
    job self = {team, NULL, from, from->shape[from->ndim - 1], count, largest ? 0 : -1};
    self.indices = indices;
    return tarry__team_for_with_scratch(
        team, find_in_rows, &self, tarry__view_size(from) / self.length,
        tarry__divide_up(PIECE_ELEMENTS, self.length), (size_t)count * sizeof(candidate));
}
