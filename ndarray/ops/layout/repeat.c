/* Ops that repeat elements. An even repetition is the copy of a view with strides of 0. */
#include <inttypes.h>
#include <stdlib.h>

#include "engine/hold.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/ops/compose.h"
#include "ndarray/ops/scope.h"

/* Axes of length 1 are left out, as the repeating view has up to twice the axes of its input. */
static tarry_error *add_axis(tarry__layout *layout, int64_t length, int64_t stride) {
    return length == 1 ? NULL : tarry__layout_append(layout, length, stride);
}

static tarry_error *multiply_length(int64_t *length, int64_t count) {
    int64_t before = *length;
    if (count < 0)
        return tarry__invalid("the count %" PRId64 " is negative", count);
    if (__builtin_mul_overflow(before, count, length))
        return tarry__errorf(TARRY_ERR_LIMIT, "%" PRId64 " times the length %" PRId64 " overflows",
                             count, before);
    return NULL;
}

/* Copies a view of `x`, and gives the copy in the shape of `target`. */
static tarry_array *copy_as(tarry_scope *scope, tarry_array *x, const tarry__layout *view,
                            const tarry__layout *target) {
    tarry_array *result = tarry__compose_zeros(scope, target->dtype, target->shape, target->ndim);
    if (tarry_array_size(result) > 0)
        tarry_op_copy_into(scope, tarry_op_reshape(scope, result, view->shape, view->ndim, false),
                           tarry__compose_view(scope, x, view));
    return result;
}

static tarry_error *compose_tile(const tarry__call *call, tarry_scope *scope,
                                 tarry_array *const *inputs, tarry_array **result) {
    const tarry__view *x = call->inputs;
    const tarry_value *counts = &call->attrs[0];
    size_t ndim = x->ndim > counts->count ? x->ndim : counts->count;
    tarry__layout view = {.dtype = x->dtype}, target = {.dtype = x->dtype, .ndim = ndim};
    tarry_error *error = NULL;
    for (size_t axis = 0; !error && axis < ndim; axis++) {
        size_t from_end = ndim - axis;
        int64_t count = from_end <= counts->count ? counts->list[counts->count - from_end] : 1;
        target.shape[axis] = from_end <= x->ndim ? x->shape[x->ndim - from_end] : 1;
        error = add_axis(&view, count, 0);
        if (!error && from_end <= x->ndim)
            error = add_axis(&view, target.shape[axis], x->strides[x->ndim - from_end]);
        if (!error)
            error = multiply_length(&target.shape[axis], count);
    }
    if (!error)
        *result = copy_as(scope, inputs[0], &view, &target);
    return error;
}

TARRY__OP(tile, OTHER, "x: any, repetitions: shape, /",
          "Repeats the whole of x along each axis. The counts line up with the last axes.") = {
    .compose = compose_tile};

/* A call of repeat. With no axis, the result is flat, and `axis` is 0. */
typedef struct {
    const tarry__view *x;
    tarry_array *array;
    bool flat;
    size_t axis;
    tarry__layout target; /* starts as the shape of x, or of x flattened */
} repetition;

static tarry_error *repeat_evenly(repetition *self, tarry_scope *scope, int64_t count,
                                  tarry_array **result) {
    const tarry__view *x = self->x;
    size_t place = self->flat ? x->ndim : self->axis + 1;
    tarry__layout view = {.dtype = x->dtype};
    tarry_error *error = multiply_length(&self->target.shape[self->axis], count);
    for (size_t axis = 0; !error && axis <= x->ndim; axis++) {
        if (axis == place)
            error = add_axis(&view, count, 0);
        if (!error && axis < x->ndim)
            error = add_axis(&view, x->shape[axis], x->strides[axis]);
    }
    if (!error)
        *result = copy_as(scope, self->array, &view, &self->target);
    return error;
}

/* Gives `total` indices, in which each i comes counts[i] times. */
static tarry_error *spell_out(tarry_scope *scope, const int64_t *counts, int64_t total,
                              tarry_array **indices) {
    *indices = tarry__compose_zeros(scope, TARRY_I64, &total, 1);
    if (!*indices)
        return NULL;
    size_t bytes = (size_t)total * sizeof(int64_t);
    int64_t *list = malloc(bytes);
    if (!list)
        return tarry__errorf(TARRY_ERR_NO_MEMORY, "out of memory for %zu bytes of indices", bytes);
    for (int64_t i = 0, done = 0; done < total; i++) {
        for (int64_t end = done + counts[i]; done < end; done++)
            list[done] = i;
    }
    tarry_error *error = tarry_array_write(*indices, list, bytes);
    free(list);
    return error;
}

static tarry_error *repeat_each(repetition *self, tarry_scope *scope, const int64_t *counts,
                                tarry_array **result) {
    tarry__layout *target = &self->target;
    int64_t length = target->shape[self->axis], total = 0;
    for (int64_t i = 0; i < length; i++) {
        if (counts[i] < 0)
            return tarry__invalid("repeats[%" PRId64 "] is negative: %" PRId64, i, counts[i]);
        if (__builtin_add_overflow(total, counts[i], &total))
            return tarry__errorf(TARRY_ERR_LIMIT, "the sum of the counts overflows");
    }
    target->shape[self->axis] = total;
    *result = tarry__compose_zeros(scope, target->dtype, target->shape, target->ndim);
    if (tarry_array_size(*result) == 0)
        return NULL;
    tarry_array *indices = NULL;
    tarry_error *error = spell_out(scope, counts, total, &indices);
    if (error)
        return error;
    tarry_array *x =
        self->flat ? tarry_op_reshape(scope, self->array, &length, 1, TARRY_NONE) : self->array;
    tarry_op_take_into(scope, *result, x, indices, (int64_t)self->axis);
    return NULL;
}

/* `counts` has room for the elements twice, the second time as they are stored. A task cannot wait,
 * but may use counts that are ready. */
static tarry_error *read_counts(tarry_array *repeats, int64_t *counts) {
    tarry_dtype dtype = tarry_array_dtype(repeats);
    int64_t size = tarry_array_size(repeats);
    tarry_error *error =
        tarry_array_read(repeats, counts + size, (size_t)size * tarry__dtype_size(dtype),
                         tarry__current_task ? 0 : TARRY_FOREVER);
    if (error)
        return error;
    tarry__cast_run(counts, TARRY_I64, 1, counts + size, dtype, 1, size);
    for (int64_t i = 0; dtype == TARRY_U64 && i < size; i++) {
        if (counts[i] < 0)
            return tarry__errorf(TARRY_ERR_LIMIT, "the count %" PRIu64 " overflows",
                                 (uint64_t)counts[i]);
    }
    return NULL;
}

static tarry_error *check_repeat(const tarry__call *call, repetition *self) {
    const tarry__view *x = self->x, *repeats = &call->inputs[1];
    int64_t size = tarry__view_size(x), count = tarry__view_size(repeats);
    tarry__layout_set(&self->target, x->dtype, self->flat ? &size : x->shape,
                      self->flat ? 1 : x->ndim);
    tarry_error *error =
        self->flat ? NULL : tarry__resolve_axis(call->attrs[0].integer, x->ndim, &self->axis);
    if (error)
        return error;
    int64_t length = self->target.shape[self->axis];
    if (repeats->ndim > 1 || (count != 1 && count != length))
        return tarry__invalid("repeats of shape %s do not broadcast to (%" PRId64 ",)",
                              TARRY__SHAPE(repeats), length);
    return NULL;
}

static tarry_error *compose_repeat(const tarry__call *call, tarry_scope *scope,
                                   tarry_array *const *inputs, tarry_array **result) {
    repetition self = {
        .x = call->inputs, .array = inputs[0], .flat = call->attrs[0].kind == TARRY_VALUE_NONE};
    tarry_error *error = check_repeat(call, &self);
    if (error)
        return error;
    size_t size = (size_t)tarry_array_size(inputs[1]);
    int64_t *counts = calloc(size + 1, 2 * sizeof *counts);
    if (!counts)
        return tarry__errorf(TARRY_ERR_NO_MEMORY, "out of memory for %zu counts", size);
    /* x is read once, and the counts have to be those of that moment. */
    const size_t owned = scope->count;
    uint64_t version = 0;
    do {
        tarry__scope_drop_since(scope, owned, NULL, 0);
        repetition turn = self;
        version = tarry_array_version(inputs[1]);
        error = read_counts(inputs[1], counts);
        if (!error)
            error = size == 1 ? repeat_evenly(&turn, scope, counts[0], result)
                              : repeat_each(&turn, scope, counts, result);
    } while (!error && !scope->error && version != tarry_array_version(inputs[1]));
    free(counts);
    return error;
}

TARRY__OP(repeat, OTHER | WAITS, "x: any, repeats: counts, /, *, axis: axis = none",
          "Repeats each element, by one count or by one each. With no axis, x is flattened.") = {
    .compose = compose_repeat};

enum {
    XY,
    IJ
};

static tarry_error *count_meshgrid(const tarry__call *call, size_t *count) {
    if (call->input_count > TARRY_MAX_NDIM)
        return tarry__errorf(TARRY_ERR_LIMIT, "%zu dimensions are more than the limit of %d",
                             call->input_count, TARRY_MAX_NDIM);
    *count = call->input_count;
    return NULL;
}

static size_t grid_axis(const tarry__call *call, size_t input) {
    return call->attrs[0].integer == XY && call->input_count > 1 && input < 2 ? 1 - input : input;
}

static tarry_error *compose_meshgrid(const tarry__call *call, tarry_scope *scope,
                                     tarry_array *const *inputs, tarry_array **results) {
    size_t ndim = call->input_count;
    tarry__layout grid = {.ndim = ndim};
    for (size_t i = 0; i < ndim; i++) {
        if (call->inputs[i].ndim > 1)
            return tarry__invalid("shape %s of arrays[%zu] is not a vector's",
                                  TARRY__SHAPE(&call->inputs[i]), i);
        grid.shape[grid_axis(call, i)] = tarry__view_size(&call->inputs[i]);
    }
    for (size_t i = 0; i < ndim; i++) {
        const tarry__view *x = &call->inputs[i];
        tarry__layout view = grid;
        view.dtype = x->dtype;
        view.strides[grid_axis(call, i)] = x->ndim > 0 ? x->strides[0] : 1;
        results[i] = tarry__compose_view(scope, inputs[i], &view);
    }
    for (size_t i = 0; i < ndim; i++)
        results[i] = tarry_op_copy(scope, results[i]);
    return NULL;
}

TARRY__OP(meshgrid, OTHER, "*arrays: any, indexing: xy|ij = xy -> grids...",
          "Gives one grid of coordinates for each vector. With xy, the first two axes swap.") = {
    .compose = compose_meshgrid, .flags = TARRY__READS_IN_TURN, .count = count_meshgrid};
