/* A number has two integer keys. Stable sorts by the minor and then the major one give its order.
 */
#include "ndarray/kernels/index/complex_order.h"

#include <string.h>

#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/base/total.h"

enum {
    PIECE_ELEMENTS = 1 << 13,
    PIECE_SEARCHES = 1 << 10
};

/* The major keys from here on are for numbers with a NaN. */
#define LEAST_NAN_KEY (INT64_MAX - 2)

typedef struct {
    int64_t major, minor;
} keys;

static inline int64_t key_of(double number) {
    int64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits < 0 ? -(bits & INT64_MAX) : bits;
}

static inline keys keys_at(const tarry__view *view, int64_t offset, bool descending) {
    const double sign = descending ? -1 : 1;
    const void *parts = tarry__view_at(view, offset);
    const bool is_narrow = view->dtype == TARRY_C64;
    const double real = sign * (is_narrow ? ((const float *)parts)[0] : ((const double *)parts)[0]);
    const double other =
        sign * (is_narrow ? ((const float *)parts)[1] : ((const double *)parts)[1]);
    if (isnan(real))
        return isnan(other) ? (keys){LEAST_NAN_KEY + 2, 0}
                            : (keys){LEAST_NAN_KEY + 1, key_of(other)};
    return isnan(other) ? (keys){LEAST_NAN_KEY, key_of(real)} : (keys){key_of(real), key_of(other)};
}

/* The lists have the layout of `from`. */
typedef struct {
    const tarry__view *from;
    char *out;
    tarry__sorting sorting;
    int64_t length, stride; /* of the axis */
    int64_t *keys, *minor_order, *major_order;
} sort_job;

/* The offset of the first element in the line of that one. */
static int64_t line_start(const sort_job *job, int64_t offset) {
    return offset - offset / job->stride % job->length * job->stride;
}

static void make_minor_keys(void *data, int64_t begin, int64_t end) {
    const sort_job *job = data;
    for (int64_t i = begin; i < end; i++)
        job->keys[i] = keys_at(job->from, i, job->sorting.descending).minor;
}

static void make_major_keys(void *data, int64_t begin, int64_t end) {
    const sort_job *job = data;
    for (int64_t i = begin; i < end; i++) {
        const int64_t offset = line_start(job, i) + job->minor_order[i] * job->stride;
        job->keys[i] = keys_at(job->from, offset, job->sorting.descending).major;
    }
}

static void follow_orders(void *data, int64_t begin, int64_t end) {
    const sort_job *job = data;
    for (int64_t i = begin; i < end; i++) {
        const int64_t start = line_start(job, i);
        const int64_t index = job->minor_order[start + job->major_order[i] * job->stride];
        const void *element = tarry__view_at(job->from, start + index * job->stride);
        if (job->sorting.gives_indices)
            ((int64_t *)job->out)[i] = index;
        else if (job->from->dtype == TARRY_C64)
            memcpy((float *)job->out + 2 * i, element, 2 * sizeof(float));
        else
            memcpy((double *)job->out + 2 * i, element, 2 * sizeof(double));
    }
}

static bool sort_by(const tarry__team *team, sort_job *job, tarry__range_fn make_keys,
                    int64_t *order) {
    const tarry__view *from = job->from;
    tarry__team_for(team, make_keys, job, tarry__view_size(from), PIECE_ELEMENTS);
    return tarry__sort(team, order,
                       &(tarry__view){job->keys, from->shape, from->strides, from->ndim, TARRY_I64},
                       (tarry__sorting){job->sorting.axis, .gives_indices = true});
}

bool tarry__complex_sort(const tarry__team *team, void *out, const tarry__view *from,
                         tarry__sorting sorting) {
    const int64_t size = tarry__view_size(from);
    int64_t *room = tarry__scratch_borrow(team, 3 * (size_t)size * sizeof *room);
    if (!room)
        return false;
    sort_job job = {
        from,
        out,
        sorting,
        from->shape[sorting.axis],
        tarry__shape_size(from->shape + sorting.axis + 1, from->ndim - sorting.axis - 1),
        .keys = room,
        .minor_order = room + size,
        .major_order = room + 2 * size};
    const bool has_room = sort_by(team, &job, make_minor_keys, job.minor_order) &&
                          sort_by(team, &job, make_major_keys, job.major_order);
    if (has_room)
        tarry__team_for(team, follow_orders, &job, size, PIECE_ELEMENTS);
    tarry__scratch_return(room);
    return has_room;
}

typedef struct {
    void *out;
    const tarry__view *sorted, *wanted;
    tarry__search_kind kind;
} search_job;

static int compare(const search_job *job, int64_t place, keys wanted) {
    const keys met = keys_at(job->sorted, place * job->sorted->strides[0], false);
    if (met.major != wanted.major)
        return met.major < wanted.major ? -1 : 1;
    return (met.minor > wanted.minor) - (met.minor < wanted.minor);
}

static void search_piece(void *data, int64_t begin, int64_t end) {
    const search_job *job = data;
    const int64_t length = job->sorted->shape[0];
    const int limit = job->kind == TARRY__SEARCH_RIGHT;
    for (int64_t i = begin; i < end; i++) {
        const keys wanted = keys_at(job->wanted, i, false);
        int64_t place = 0;
        for (int64_t left = length; left > 0; left /= 2) {
            const int64_t step = left - left / 2;
            place += compare(job, place + step - 1, wanted) < limit ? step : 0;
        }
        if (job->kind < TARRY__SEARCH_PRESENT) {
            ((int64_t *)job->out)[i] = place;
            continue;
        }
        const bool is_there =
            place < length && wanted.major < LEAST_NAN_KEY && compare(job, place, wanted) == 0;
        ((uint8_t *)job->out)[i] = is_there == (job->kind == TARRY__SEARCH_PRESENT);
    }
}

void tarry__complex_search(const tarry__team *team, void *out, const tarry__view *sorted,
                           const tarry__view *wanted, tarry__search_kind kind) {
    tarry__team_for(team, search_piece, &(search_job){out, sorted, wanted, kind},
                    tarry__view_size(wanted), PIECE_SEARCHES);
}
