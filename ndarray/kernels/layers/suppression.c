/* Takes candidates from a heap, and compares each with the boxes that are already kept. */
#include "ndarray/kernels/layers/suppression.h"

#include <math.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/map/copy.h"

enum {
    RUN_LENGTH = 256,
    SCORES_PER_PIECE = 1 << 10,
    TURNS_PER_LOOK = 64 /* at whether the team stops */
};

typedef struct {
    double score;
    int64_t index;
} candidate;

typedef struct {
    double low[2], high[2];
} box;

typedef struct {
    const tarry__suppression *job;
    const tarry__team *team;
    int64_t count; /* of the boxes in a row */
} plan;

static bool precedes(candidate a, candidate b) {
    return (a.score > b.score) | ((a.score == b.score) & (a.index < b.index));
}

static void sift_down(candidate *heap, int64_t count, int64_t place) {
    const candidate moved = heap[place];
    for (int64_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], moved))
            break;
        heap[place] = heap[child];
    }
    heap[place] = moved;
}

/* A threshold is rounded as a Python number beside such an array would be. */
static double rounded_like(double number, const tarry__view *array) {
    return tarry__compute_dtype(array->dtype) == TARRY_F32 ? (float)number : number;
}

static int64_t make_heap(const plan *self, candidate *heap, int64_t offset) {
    const tarry__view *scores = self->job->scores;
    const int64_t stride = scores->strides[scores->ndim - 1];
    const double threshold = rounded_like(self->job->score_threshold, scores);
    const double least = isnan(threshold) ? -INFINITY : nextafter(threshold, INFINITY);
    double run[RUN_LENGTH];
    int64_t count = 0;
    for (int64_t first = 0; first < self->count && threshold != INFINITY; first += RUN_LENGTH) {
        const int64_t length = tarry__smaller(RUN_LENGTH, self->count - first);
        tarry__cast_run(run, TARRY_F64, 1, tarry__view_at(scores, offset + first * stride),
                        scores->dtype, stride, length);
#pragma GCC unroll 4
        for (int64_t i = 0; i < length; i++) {
            if (run[i] >= least)
                heap[count++] = (candidate){run[i], first + i};
        }
    }
    for (int64_t place = count / 2; place-- > 0;)
        sift_down(heap, count, place);
    return count;
}

static double lesser(double a, double b) {
    return a < b ? a : b;
}

static double greater(double a, double b) {
    return a > b ? a : b;
}

static box read_box(const tarry__suppression *job, int64_t offset) {
    const tarry__view *boxes = job->boxes;
    double numbers[4];
    box read;
    tarry__cast_run(numbers, TARRY_F64, 1, tarry__view_at(boxes, offset), boxes->dtype,
                    boxes->strides[boxes->ndim - 1], 4);
    for (size_t i = 0; i < 2; i++) {
        const double a = job->is_centred ? numbers[i] - numbers[2 + i] / 2 : numbers[i];
        const double b = job->is_centred ? numbers[i] + numbers[2 + i] / 2 : numbers[2 + i];
        read.low[i] = a < b ? a : b;
        read.high[i] = a < b ? b : a;
    }
    return read;
}

static double area_of(const box *self) {
    return (self->high[0] - self->low[0]) * (self->high[1] - self->low[1]);
}

static bool is_covered(const tarry__suppression *job, box next, const box *kept, int64_t count) {
    const double most = rounded_like(job->most_overlap, job->boxes);
    for (const box *other = kept; other < kept + count; other++) {
        double sides[2];
        for (size_t i = 0; i < 2; i++)
            sides[i] = lesser(next.high[i], other->high[i]) - greater(next.low[i], other->low[i]);
        if (!(lesser(sides[0], sides[1]) > 0))
            continue;
        const double shared = sides[0] * sides[1];
        if (rounded_like(shared / (area_of(&next) + area_of(other) - shared), job->boxes) > most)
            return true;
    }
    return false;
}

static void suppress_row(const plan *self, candidate *heap, int64_t row) {
    const tarry__suppression *job = self->job;
    int64_t scores = 0, boxes = 0, *indices = job->kept + row * (1 + job->limit) + 1, found = 0;
    for (size_t back = 1; back < job->scores->ndim; back++) {
        const int64_t length = job->scores->shape[job->scores->ndim - 1 - back];
        scores += row % length * tarry__stride_from_end(job->scores, back);
        boxes += row % length * tarry__stride_from_end(job->boxes, back + 1);
        row /= length;
    }
    box *kept = (box *)(heap + self->count);
    for (int64_t left = make_heap(self, heap, scores); left > 0 && found < job->limit;) {
        if (left % TURNS_PER_LOOK == 0 && tarry__team_stops(self->team))
            break;
        indices[found] = heap->index;
        kept[found] = read_box(job, boxes + heap->index * tarry__stride_from_end(job->boxes, 1));
        found += !is_covered(job, kept[found], kept, found);
        *heap = heap[--left];
        sift_down(heap, left, 0);
    }
    indices[-1] = found;
}

static void suppress_rows(void *data, void *scratch, int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row++)
        suppress_row(data, scratch, row);
}

bool tarry__suppress(const tarry__team *team, const tarry__suppression *job) {
    const tarry__view *scores = job->scores;
    plan self = {job, team, scores->shape[scores->ndim - 1]};
    if (self.count > PTRDIFF_MAX / (int64_t)(sizeof(candidate) + sizeof(box)))
        return false;
    return tarry__team_for_with_scratch(
        team, suppress_rows, &self, tarry__shape_size(scores->shape, scores->ndim - 1),
        1 + SCORES_PER_PIECE / (1 + self.count),
        (size_t)self.count * sizeof(candidate) + (size_t)job->limit * sizeof(box));
}
