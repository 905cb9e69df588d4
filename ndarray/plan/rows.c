/* Where the rows of a call's operands lie. */
#include "ndarray/plan/rows.h"

#include <stdlib.h>

#include "ndarray/kernels/base/counts.h"

enum {
    /* Of a transposed operand, a part with fewer rows would use little of each cache line. */
    LEAST_TRANSPOSED_ROWS = 32
};

/* In bytes from the start of the chunk: where the first row lies, and the step to the next. */
typedef struct {
    int64_t low, high;
    int64_t pitch; /* 0 if there is only one row, or if the steps differ */
} row_span;

static bool is_transposed(const tarry__view *view) {
    const size_t last = view->ndim - 1;
    return view->ndim > 1 && view->shape[last] > 1 && llabs(view->strides[last]) > 1 &&
           view->shape[last - 1] > 1 && llabs(view->strides[last - 1]) == 1;
}

static void describe_as_map(const tarry__call *call, tarry__row_rule *rule) {
    const tarry__view *frame = call->outputs;
    const int64_t size = tarry__view_size(frame);
    *rule = (tarry__row_rule){.frame = (uint8_t)call->input_count,
                              .depth = (uint8_t)frame->ndim,
                              .most_parts = size,
                              .work = (double)size};
    for (size_t i = 0; i <= call->input_count; i++) {
        const tarry__view *view = &call->views[i];
        if (view->ndim <= frame->ndim)
            rule->follows[i] =
                (tarry__followed_axes){(uint8_t)(frame->ndim - view->ndim), (uint8_t)frame->ndim};
        if (is_transposed(view) && size > 0 && call->op->flags & TARRY_OP_ELEMENTWISE) {
            const int64_t least =
                tarry__smaller(LEAST_TRANSPOSED_ROWS, view->shape[view->ndim - 2]);
            rule->most_parts = tarry__larger(1, size / (least * view->shape[view->ndim - 1]));
        }
    }
}

bool tarry__respects(const tarry__call *user, const tarry__call *writer) {
    const tarry__row_use written = tarry__output_of(writer);
    for (size_t i = 0; i <= user->input_count; i++) {
        if (user->locations[i].chunk == tarry__use_location(written)->chunk &&
            !tarry__is_same_view((tarry__row_use){user, i}, written))
            return false;
    }
    return true;
}

/* Such an op can join other small ones whole. A lookup touches little of its table. */
static bool is_small(const tarry__call *call) {
    const bool looks_up = call->rules->indexed_axis && !(call->op->flags & TARRY_OP_UPDATES);
    for (size_t i = looks_up; i < tarry__call_operand_count(call); i++) {
        if (tarry__view_size(&call->views[i]) > TARRY__SMALL_WORK)
            return false;
    }
    return !(call->rules->flags & TARRY__HEAVY);
}

/* A later step takes a value as it was computed, so a destination must not round it again. */
bool tarry__rows_find_rule(tarry__call *call) {
    const tarry__op_rules *rules = call->rules;
    if ((!rules->step && !rules->cut && !is_small(call)) || call->op->output_count != 1 ||
        call->input_count >= TARRY__MAX_ROW_OPERANDS ||
        call->outputs->dtype != call->result_dtype || !tarry__respects(call, call))
        return false;
    describe_as_map(call, &call->rows);
    if (call->rows.most_parts == 0)
        return false;
    if (rules->step)
        return true;
    for (size_t i = 0; i < call->input_count; i++) {
        if (call->locations[i].chunk == call->locations[call->input_count].chunk ||
            tarry__view_size(&call->inputs[i]) == 0)
            return false;
    }
    if (rules->cut)
        rules->cut(call, &call->rows);
    else
        call->rows = (tarry__row_rule){call->rows.frame, .may_fail = true, .work = call->rows.work};
    call->rows.may_fail |= (rules->flags & TARRY__OF_USER) != 0;
    const int64_t rows = tarry__shape_size(tarry__frame_of(call)->shape, call->rows.depth);
    call->rows.most_parts = tarry__larger(1, tarry__smaller(rows, call->rows.most_parts));
    return true;
}

size_t tarry__rows_depth(const tarry__call *call, int64_t rows) {
    const int64_t *shape = tarry__frame_of(call)->shape;
    size_t depth = 0;
    int64_t found = 1;
    while (found < rows && depth < call->rows.depth)
        found *= shape[depth++];
    return found == rows ? depth : TARRY_MAX_NDIM + 1;
}

/* Gives false if several rows use the same elements. */
static bool find_span(tarry__row_use use, int64_t rows, row_span *span) {
    const tarry__view *view = &use.call->views[use.operand], *frame = tarry__frame_of(use.call);
    const tarry__followed_axes follows = use.call->rows.follows[use.operand];
    const size_t depth = tarry__rows_depth(use.call, rows);
    const int64_t size = (int64_t)tarry__dtype_size(view->dtype);
    const int64_t offset = (int64_t)tarry__use_location(use)->offset;
    *span = (row_span){offset, offset + size, 0};
    int64_t inner = 1;
    for (size_t axis = depth; axis-- > 0; inner *= frame->shape[axis]) {
        if (frame->shape[axis] == 1)
            continue;
        if (axis < follows.first || axis >= follows.end || view->shape[axis - follows.first] == 1)
            return false;
        const int64_t stride = view->strides[axis - follows.first] * size;
        if (stride == 0)
            return false;
        span->pitch = inner == 1 ? stride : stride == span->pitch * inner ? span->pitch : 0;
    }
    const size_t cut = (size_t)tarry__smaller((int64_t)depth, follows.end);
    for (size_t axis = cut > follows.first ? cut - follows.first : 0; axis < view->ndim; axis++) {
        const int64_t reach = (view->shape[axis] - 1) * view->strides[axis] * size;
        *(reach < 0 ? &span->low : &span->high) += reach;
    }
    return true;
}

static bool tiles_chunk(const row_span *span, tarry__row_use use, int64_t rows) {
    const size_t bytes = tarry__use_location(use)->chunk->variable.bytes;
    return rows == 1 || (span->high <= span->pitch && (size_t)span->pitch == bytes / (size_t)rows &&
                         bytes % (size_t)rows == 0);
}

bool tarry__rows_tile_chunk(tarry__row_use use, int64_t rows) {
    row_span span;
    return find_span(use, rows, &span) && tiles_chunk(&span, use, rows);
}

int64_t tarry__rows_apart(tarry__row_use a, tarry__row_use b, int64_t rows) {
    row_span x, y;
    if (!find_span(a, rows, &x) || !find_span(b, rows, &y))
        return -1;
    if (rows == 1 || tarry__is_same_view(a, b))
        return 0;
    if (x.pitch != y.pitch || x.pitch <= 0)
        return -1;
    return (tarry__larger(x.high - y.low, y.high - x.low) - 1) / x.pitch;
}

void tarry__box_find(tarry__row_box *box, const tarry__view *frame, size_t depth, int64_t first,
                     int64_t count) {
    box->depth = depth;
    box->rows = 1;
    bool is_whole = true; /* along the axes so far */
    for (size_t axis = depth; axis-- > 0;) {
        const int64_t length = frame->shape[axis], start = first < length ? first : first % length;
        const int64_t taken = is_whole ? tarry__smaller(length - start, count) : 1;
        box->starts[axis] = start;
        box->lengths[axis] = taken;
        box->rows *= taken;
        is_whole &= taken == length;
        first = first < length ? 0 : first / length;
        count = is_whole ? count / length : 1;
    }
}

int64_t tarry__box_cut(const tarry__row_box *box, tarry__row_use use, tarry__view *part,
                       int64_t *shape) {
    const tarry__view *view = &use.call->views[use.operand];
    const tarry__followed_axes follows = use.call->rows.follows[use.operand];
    int64_t offset = 0;
    for (size_t own = 0; own < view->ndim; own++) {
        const size_t axis = own + follows.first;
        const bool is_cut = axis < box->depth && axis < follows.end && view->shape[own] > 1;
        shape[own] = is_cut ? box->lengths[axis] : view->shape[own];
        offset += is_cut ? box->starts[axis] * view->strides[own] : 0;
    }
    *part = (tarry__view){NULL, shape, view->strides, view->ndim, view->dtype};
    return (int64_t)tarry__use_location(use)->offset +
           offset * (int64_t)tarry__dtype_size(view->dtype);
}
