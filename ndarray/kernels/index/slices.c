/* Describes slices, and finds their offsets a batch at a time, so that those stay in the cache. */
#include "ndarray/kernels/index/slices.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    LEAST_PIECE_BYTES = 1 << 16,
    MOST_PIECE_BYTES = 1 << 20,
    SLICE_COST = 8,  /* finding a slice takes as long as moving this many bytes */
    LONG_ROW = 16,   /* positions, from which vector loops pay */
    DIRECT_ROW = 64, /* and from which a row makes a batch by itself */
    BATCHES_PER_LOOK = 64,
};

static void count_flags(void *data, int64_t begin, int64_t end) {
    tarry__mask *mask = data;
    mask->before[begin / mask->grain + 1] =
        tarry__kernels->offsets->count_true(mask->flags + begin, end - begin);
}

void tarry__mask_init(const tarry__team *team, tarry__mask *mask, const uint8_t *flags,
                      int64_t size, int64_t slice_bytes) {
    const int64_t fewest = 1 + 4 * LEAST_PIECE_BYTES / (slice_bytes + 1);
    const tarry__team alone = tarry__team_alone(team);
    mask->flags = flags;
    mask->grain = tarry__larger(fewest, size / TARRY__MASK_PIECES + 1);
    const int64_t pieces = size > 0 ? tarry__divide_up(size, mask->grain) : 0;
    memset(mask->before, 0, (size_t)(pieces + 1) * sizeof *mask->before);
    tarry__team_for(size > 2 * LEAST_PIECE_BYTES ? team : &alone, count_flags, mask, size,
                    mask->grain);
    for (int64_t piece = 0; piece < pieces; piece++)
        mask->before[piece + 1] += mask->before[piece];
    mask->count = mask->before[pieces];
}

void tarry__slices_init(tarry__slices *slices, const tarry__view *view) {
    slices->data = view->data;
    slices->dtype = view->dtype;
    slices->ndim = view->ndim;
    slices->index_count = 0;
    for (size_t axis = 0; axis < view->ndim; axis++) {
        slices->shape[axis] = view->shape[axis];
        slices->strides[axis] = view->strides[axis];
    }
}

void tarry__slices_index(tarry__slices *slices, const tarry__view *indices, size_t first,
                         int64_t size, int64_t stride) {
    tarry__indices *added = &slices->indices[slices->index_count++];
    added->data = indices->data;
    added->axis = tarry__axis_indexed_by(indices->dtype, size, size > 1 ? stride : 0);
    for (size_t axis = 0; axis < slices->ndim; axis++) {
        const size_t own = axis - first;
        added->steps[axis] =
            own < indices->ndim && indices->shape[own] > 1 ? indices->strides[own] : 0;
    }
}

static bool follows_on(const tarry__slices *slices, size_t before, size_t axis) {
    const int64_t length = slices->shape[axis];
    bool follows = slices->strides[before] == length * slices->strides[axis];
    for (size_t i = 0; i < slices->index_count; i++)
        follows &= slices->indices[i].steps[before] == length * slices->indices[i].steps[axis];
    return follows;
}

static void join_axes(tarry__slices *slices) {
    size_t ndim = 0;
    for (size_t axis = 0; axis < slices->ndim; axis++) {
        const int64_t length = slices->shape[axis];
        if (length == 1)
            continue;
        if (ndim > 0 && follows_on(slices, ndim - 1, axis))
            slices->shape[ndim - 1] *= length;
        else
            slices->shape[ndim++] = length;
        slices->strides[ndim - 1] = slices->strides[axis];
        for (size_t i = 0; i < slices->index_count; i++)
            slices->indices[i].steps[ndim - 1] = slices->indices[i].steps[axis];
    }
    slices->ndim = ndim;
}

static bool ends_in_a_dense_run(const tarry__slices *slices) {
    bool is_dense = slices->ndim > 0 && slices->strides[slices->ndim - 1] == 1;
    for (size_t i = 0; is_dense && i < slices->index_count; i++)
        is_dense = slices->indices[i].steps[slices->ndim - 1] == 0;
    return is_dense;
}

/* Gives the number of elements that the axis multiplies by. */
static uint64_t extend_span(tarry__slices *slices, int64_t length, int64_t stride) {
    slices->least += tarry__smaller(0, (length - 1) * stride);
    slices->span += (length - 1) * llabs(stride);
    return stride ? (uint64_t)length : 1;
}

void tarry__slices_finish(tarry__slices *slices, const tarry__mask *mask, int64_t width) {
    join_axes(slices);
    slices->mask = mask;
    slices->width = !mask && ends_in_a_dense_run(slices) ? slices->shape[--slices->ndim] : width;
    if (slices->ndim == 0) {
        slices->shape[slices->ndim++] = 1;
        slices->strides[0] = 0;
        for (size_t i = 0; i < slices->index_count; i++)
            slices->indices[i].steps[0] = 0;
    }
    slices->positions = slices->group = tarry__shape_size(slices->shape, slices->ndim);
    for (size_t axis = 0; axis < slices->ndim && slices->strides[axis] != 0; axis++)
        slices->group /= slices->shape[axis];
    slices->least = 0;
    slices->span = slices->width;
    uint64_t elements = (uint64_t)slices->width;
    for (size_t axis = 0; axis < slices->ndim; axis++)
        elements *= extend_span(slices, slices->shape[axis], slices->strides[axis]);
    const int64_t own_span = slices->span;
    for (size_t i = 0; i < slices->index_count; i++)
        elements *=
            extend_span(slices, slices->indices[i].axis.size, slices->indices[i].axis.stride);
    slices->reach = slices->span - own_span;
    slices->fills_span = elements == (uint64_t)slices->span;
}

int64_t tarry__slices_grain(const tarry__team *team, const tarry__slices *slices, int64_t bytes) {
    if (slices->mask)
        return slices->mask->grain;
    const int64_t least = 1 + LEAST_PIECE_BYTES / (bytes + SLICE_COST);
    return tarry__team_grain(team, slices->positions, least,
                             least * (MOST_PIECE_BYTES / LEAST_PIECE_BYTES));
}

static inline void move_along(tarry__cursor *cursor, size_t axis, int64_t distance) {
    const tarry__slices *slices = cursor->slices;
    cursor->position[axis] += distance;
    cursor->rows[0] += distance * slices->strides[axis];
    for (size_t i = 0; i < slices->index_count; i++)
        cursor->rows[1 + i] += distance * slices->indices[i].steps[axis];
}

void tarry__cursor_init(tarry__cursor *cursor, const tarry__team *team, const tarry__slices *slices,
                        int64_t begin, int64_t end, int64_t width) {
    const int64_t *before =
        slices->mask ? &slices->mask->before[begin / slices->mask->grain] : NULL;
    cursor->first = before ? before[0] : begin;
    cursor->last = before ? before[1] : end;
    cursor->count = cursor->batches = 0;
    cursor->is_bad = false;
    cursor->team = team;
    cursor->slices = slices;
    cursor->at = begin;
    cursor->end = end;
    cursor->most = tarry__smaller(TARRY__CURSOR_SLICES, 1 + TARRY__LEG_LENGTH / width);
    for (size_t i = 0; i <= slices->index_count; i++)
        cursor->rows[i] = 0;
    const size_t last = slices->ndim - 1;
    cursor->position[last] = begin % slices->shape[last];
    for (size_t axis = last; axis-- > 0;) {
        begin /= slices->shape[axis + 1];
        cursor->position[axis] = 0;
        move_along(cursor, axis, begin % slices->shape[axis]);
    }
}

/* Moves on by `count` positions, which lie in one row. */
static inline void pass(tarry__cursor *cursor, int64_t count) {
    const tarry__slices *slices = cursor->slices;
    size_t axis = slices->ndim - 1;
    cursor->at += count;
    if ((cursor->position[axis] += count) < slices->shape[axis])
        return;
    cursor->position[axis] = 0;
    while (axis-- > 0) {
        const bool wraps = cursor->position[axis] + 1 == slices->shape[axis];
        move_along(cursor, axis, wraps ? -cursor->position[axis] : 1);
        if (!wraps)
            return;
    }
}

static inline const void *index_at(const tarry__cursor *cursor, size_t which) {
    const size_t last = cursor->slices->ndim - 1;
    const tarry__indices *indices = &cursor->slices->indices[which];
    const int64_t at = cursor->rows[1 + which] + cursor->position[last] * indices->steps[last];
    return (const char *)indices->data + at * (indices->axis.is_narrow ? 4 : 8);
}

static inline bool advance_singly(int64_t *offsets, const void *indices, int64_t step,
                                  int64_t count, tarry__indexed_axis axis) {
    for (int64_t i = 0; i < count; i++) {
        int64_t index = axis.is_narrow ? ((const int32_t *)indices)[i * step]
                                       : ((const int64_t *)indices)[i * step];
        index += index < 0 ? axis.wrap : 0;
        if (tarry__index_fault(index, axis.size) < 0)
            return false;
        offsets[i] += index * axis.stride;
    }
    return true;
}

/* Lists the offsets of the next positions, which lie in one row and start at `first`. */
static inline bool list_by_indices(const tarry__cursor *cursor, int64_t *offsets, int64_t count,
                                   int64_t first) {
    const tarry__slices *slices = cursor->slices;
    const tarry__offset_loops *loops = tarry__kernels->offsets;
    const size_t last = slices->ndim - 1;
    bool fit = true;
    for (size_t i = 0; i < slices->index_count; i++) {
        if (slices->indices[i].steps[last] == 0)
            fit &= advance_singly(&first, index_at(cursor, i), 0, 1, slices->indices[i].axis);
    }
    if (count >= LONG_ROW)
        loops->count_up(offsets, count, first, slices->strides[last]);
    for (int64_t i = 0; count < LONG_ROW && i < count; i++)
        offsets[i] = first + i * slices->strides[last];
    for (size_t i = 0; fit && i < slices->index_count; i++) {
        const tarry__indices *indices = &slices->indices[i];
        const int64_t step = indices->steps[last];
        if (step == 1 && count >= LONG_ROW)
            fit = loops->advance(offsets, index_at(cursor, i), count, &indices->axis);
        else if (step != 0)
            fit = advance_singly(offsets, index_at(cursor, i), step, count, indices->axis);
    }
    return fit;
}

/* Whether the next indices can serve as offsets just as they are. */
static bool are_offsets(const tarry__cursor *cursor, int64_t count) {
    const tarry__slices *slices = cursor->slices;
    const tarry__indices *only = slices->indices;
    const size_t last = slices->ndim - 1;
    return count >= DIRECT_ROW && slices->index_count == 1 && slices->strides[last] == 0 &&
           only->steps[last] == 1 && only->axis.stride == 1 && !only->axis.is_narrow &&
           tarry__kernels->offsets->all_fit(index_at(cursor, 0), count,
                                            &(tarry__indexed_axis){.size = only->axis.size});
}

/* A batch may come out empty. */
static void find_batch(tarry__cursor *cursor) {
    const tarry__slices *slices = cursor->slices;
    const size_t last = slices->ndim - 1;
    const int64_t stride = slices->strides[last];
    const int64_t end = tarry__smaller(cursor->end, cursor->at + 16 * cursor->most);
    cursor->offsets = cursor->room;
    cursor->base = 0;
    while (!cursor->is_bad && cursor->at < end && 2 * cursor->count < cursor->most) {
        const int64_t column = cursor->position[last], first = cursor->rows[0] + column * stride;
        int64_t count = tarry__smaller(slices->shape[last] - column, end - cursor->at);
        count = tarry__smaller(count, cursor->most - cursor->count);
        int64_t *next = cursor->room + cursor->count;
        if (slices->mask) {
            count -= count > DIRECT_ROW ? count % DIRECT_ROW : 0;
            cursor->count += tarry__kernels->offsets->keep_true(
                next, slices->mask->flags + cursor->at, count, first, stride);
        } else if (cursor->count == 0 && are_offsets(cursor, count)) {
            cursor->offsets = index_at(cursor, 0);
            cursor->base = first;
            cursor->count = count;
            pass(cursor, count);
            return;
        } else {
            cursor->is_bad = !list_by_indices(cursor, next, count, first);
            cursor->count += count;
        }
        pass(cursor, count);
    }
}

/* Foreign code may have changed a mask since it was counted. */
bool tarry__cursor_next(tarry__cursor *cursor) {
    const int64_t batches_per_look = cursor->most < TARRY__CURSOR_SLICES ? 1 : BATCHES_PER_LOOK;
    cursor->first += cursor->count;
    cursor->count = 0;
    while (cursor->count == 0 && cursor->at < cursor->end && cursor->first < cursor->last) {
        if (cursor->batches++ == batches_per_look) {
            if (tarry__team_stops(cursor->team))
                return false;
            cursor->batches = 1;
        }
        find_batch(cursor);
    }
    cursor->count = tarry__smaller(cursor->count, cursor->last - cursor->first);
    const tarry__indices *indices = cursor->slices->indices;
    const bool are_dense =
        cursor->slices->index_count > 0 && indices->steps[cursor->slices->ndim - 1] == 1;
    cursor->upcoming = (uintptr_t)(are_dense ? index_at(cursor, 0) : cursor->room);
    cursor->upcoming_bytes = are_dense ? cursor->count * (indices->axis.is_narrow ? 4 : 8) : 0;
    return cursor->count > 0 && !cursor->is_bad;
}

typedef struct {
    const tarry__team *team;
    const tarry__slices *slices;
    int64_t *offsets;
    int64_t count;
    atomic_bool has_bad;
} list_job;

static void list_piece(void *data, int64_t begin, int64_t end) {
    list_job *job = data;
    tarry__cursor cursor;
    tarry__cursor_init(&cursor, job->team, job->slices, begin, end, 1);
    cursor.last = tarry__smaller(cursor.last, job->count);
    while (tarry__cursor_next(&cursor)) {
        int64_t *to = job->offsets + cursor.first;
        memcpy(to, cursor.offsets, (size_t)cursor.count * sizeof *to);
        for (int64_t i = 0; cursor.base && i < cursor.count; i++)
            to[i] += cursor.base;
    }
    if (cursor.is_bad)
        atomic_store(&job->has_bad, true);
}

bool tarry__list_offsets(const tarry__team *team, int64_t *offsets, int64_t count,
                         const tarry__slices *slices) {
    list_job job = {team, slices, offsets, .count = count};
    tarry__team_for(team, list_piece, &job, slices->positions,
                    tarry__slices_grain(team, slices, sizeof *offsets));
    return !atomic_load(&job.has_bad);
}
