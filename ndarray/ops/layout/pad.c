/* Padding. The input goes in the middle of the result, and then grows along one axis at a time. */
#include <inttypes.h>

#include "ndarray/kernels/map/copy.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/op.h"

enum {
    CONSTANT,
    EDGE,
    REFLECT,
    WRAP
};

enum {
    BEFORE,
    AFTER
};

static int64_t width_of(const tarry__call *call, size_t axis, size_t side) {
    const tarry_value *widths = &call->attrs[0];
    return widths->list[(2 * axis + side) % widths->count];
}

static tarry_error *infer(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = call->inputs;
    size_t count = call->attrs[0].count;
    if (count != 1 && count != 2 && count != 2 * x->ndim)
        return tarry__invalid("pad_width has %zu entries, but shape %s takes 1, 2 or %zu", count,
                              TARRY__SHAPE(x), 2 * x->ndim);
    tarry__layout_set(result, x->dtype, x->shape, x->ndim);
    for (size_t i = 0; i < 2 * x->ndim; i++) {
        size_t axis = i / 2;
        int64_t width = width_of(call, axis, i % 2);
        if (width < 0)
            return tarry__invalid("axis %zu has the negative width %" PRId64, axis, width);
        if (width > 0 && x->shape[axis] == 0 && call->attrs[1].integer != CONSTANT)
            return tarry__invalid("axis %zu of shape %s is empty, so only a constant can pad it",
                                  axis, TARRY__SHAPE(x));
        if (__builtin_add_overflow(result->shape[axis], width, &result->shape[axis]))
            return tarry__errorf(TARRY_ERR_LIMIT, "the padded length of axis %zu overflows", axis);
    }
    max_align_t element;
    return tarry__store_value(&element, x->dtype, &call->attrs[2]);
}

/* The part of the result that has its values, seen along the axis that grows. */
typedef struct {
    const tarry__team *team;
    tarry__layout layout;
    tarry__view whole;
    size_t axis;
} region;

/* Fills `count` positions from `to` on with those at `from`, `from + step` and so on, or with a
 * constant if there is one. Positions count from the region's start, and may be negative. */
static void fill(const region *self, int64_t to, int64_t count, int64_t from, int64_t step,
                 const tarry__view *constant) {
    tarry__layout source = self->layout;
    int64_t stride = source.strides[self->axis];
    source.shape[self->axis] = count;
    source.strides[self->axis] *= step;
    tarry__view target = {tarry__view_at(&self->whole, source.offset + to * stride), source.shape,
                          self->layout.strides, source.ndim, source.dtype};
    tarry__view values = {tarry__view_at(&self->whole, source.offset + from * stride), source.shape,
                          source.strides, source.ndim, source.dtype};
    tarry__copy(self->team, &target, constant ? constant : &values);
}

/* Fills the margin on one side. Until the last round, what is filled stays a whole number of
 * periods, so each round can copy all of it. */
static void fill_margin(const region *self, size_t side, int64_t width, int64_t mode,
                        const tarry__view *constant) {
    int64_t length = self->layout.shape[self->axis];
    if (length == 1 && mode == REFLECT)
        mode = EDGE;
    for (int64_t done = 0, count; done < width; done += count) {
        int64_t filled = length + done, available = mode == REFLECT ? filled - 1 : filled;
        count = mode <= EDGE || width - done < available ? width - done : available;
        int64_t edge = side == AFTER ? filled - 1 : -done;
        int64_t to = side == AFTER ? edge + 1 : edge - count;
        if (mode == CONSTANT)
            fill(self, to, count, 0, 0, constant);
        else if (mode == EDGE)
            fill(self, to, count, edge, 0, NULL);
        else if (mode == REFLECT)
            fill(self, to, count, edge + (edge - to), -1, NULL);
        else
            fill(self, to, count, side == AFTER ? to - filled : to + filled, 1, NULL);
    }
}

static tarry_error *run(tarry__call *call) {
    const tarry__view *x = call->inputs, *out = call->outputs;
    max_align_t element;
    tarry__view constant = {.data = &element, .dtype = out->dtype};
    tarry_error *error = tarry__store_value(&element, out->dtype, &call->attrs[2]);
    if (error)
        return error;

    region self = {.team = call->team, .whole = *out};
    tarry__layout *layout = &self.layout;
    tarry__layout_set(layout, out->dtype, x->shape, x->ndim);
    tarry__dense_strides(layout->strides, out->shape, out->ndim);
    for (size_t axis = 0; axis < x->ndim; axis++)
        layout->offset += width_of(call, axis, BEFORE) * layout->strides[axis];
    tarry__view middle = {tarry__view_at(out, layout->offset), x->shape, layout->strides, x->ndim,
                          out->dtype};
    tarry__copy(call->team, &middle, x);

    /* The last axis goes first, as its margins are the slowest to fill, and are smallest now. */
    for (self.axis = x->ndim; self.axis-- > 0;) {
        for (size_t side = BEFORE; side <= AFTER; side++)
            fill_margin(&self, side, width_of(call, self.axis, side), call->attrs[1].integer,
                        &constant);
        layout->offset -= width_of(call, self.axis, BEFORE) * layout->strides[self.axis];
        layout->shape[self.axis] = out->shape[self.axis];
    }
    return NULL;
}

TARRY__OP(pad, OTHER,
          "x: any, /, pad_width: ints, mode: constant|edge|reflect|wrap = constant, *, "
          "constant_values: scalar = 0",
          "Adds margins: one width for all, one (before, after) pair, or a pair for each axis.") = {
    .infer = infer, .run = run};
