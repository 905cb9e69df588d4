/* Rows: what a pipeline is cut into.
 *
 * A call has that many rows if some leading axes of its frame (core/call.h) have that many
 * elements together. Their number is the call's depth. So calls whose shapes differ can share rows,
 * as a softmax of (8, 128, 500) does with a sum of (1024, 500). */
#ifndef TARRY_PLAN_ROWS_H
#define TARRY_PLAN_ROWS_H

#include "ndarray/core/call.h"

/* An op with no more work than this would not be shared among workers anyway. */
#define TARRY__SMALL_WORK (1 << 14)

/* One operand of a call. */
typedef struct {
    const tarry__call *call;
    size_t operand;
} tarry__row_use;

typedef struct {
    int64_t first, count;
} tarry__row_run;

/* A run of rows that is one range along each leading axis of a frame. */
typedef struct {
    size_t depth; /* 0 for all of the frame */
    int64_t rows;
    int64_t starts[TARRY_MAX_NDIM], lengths[TARRY_MAX_NDIM];
} tarry__row_box;

/* Fills in the row rule of a kept call, and tells whether it has one. */
bool tarry__rows_find_rule(tarry__call *call);

static inline const tarry__view *tarry__frame_of(const tarry__call *call) {
    return &call->views[call->rows.frame];
}

static inline const tarry__location *tarry__use_location(tarry__row_use use) {
    return &use.call->locations[use.operand];
}

static inline tarry__row_use tarry__output_of(const tarry__call *call) {
    return (tarry__row_use){call, call->input_count};
}

static inline bool tarry__is_same_view(tarry__row_use a, tarry__row_use b) {
    return tarry__use_location(a)->offset == tarry__use_location(b)->offset &&
           tarry__same_layout(&a.call->views[a.operand], &b.call->views[b.operand]);
}

/* Whether the user meets the writer's output chunk only through the writer's own view. */
bool tarry__respects(const tarry__call *user, const tarry__call *writer);

/* More than the rule's depth if the call cannot have that many rows. */
size_t tarry__rows_depth(const tarry__call *call, int64_t rows);

/* The rest take calls that have that many rows. This is for a row of the output, were it dense. */
static inline int64_t tarry__row_bytes(const tarry__call *call, int64_t rows) {
    return tarry__view_size(call->outputs) / rows *
           (int64_t)tarry__dtype_size(call->outputs->dtype);
}

/* Whether, with the chunk cut into as many
 * equal runs of bytes, each row of the use keeps to its own. */
bool tarry__rows_tile_chunk(tarry__row_use use, int64_t rows);

/* For two uses of one chunk: by how many rows those that meet can be apart, or -1 if unknown. */
int64_t tarry__rows_apart(tarry__row_use a, tarry__row_use b, int64_t rows);

/* The longest box that starts at the row `first`, and has at most `count`. */
void tarry__box_find(tarry__row_box *box, const tarry__view *frame, size_t depth, int64_t first,
                     int64_t count);

/* Makes `part` the box's share of the use, with `shape` as room for its own. Gives its distance in
 * bytes from the start of the chunk, and leaves `data` to the caller. */
int64_t tarry__box_cut(const tarry__row_box *box, tarry__row_use use, tarry__view *part,
                       int64_t *shape);

#endif
