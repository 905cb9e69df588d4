#include "autograd/gradient.h"

#include "autograd/mirror.h"
#include "ndarray/ops/compose.h"

enum {
    MOST_FLOAT32_TERMS = 256,
    MOST_BATCHES = 8,
    BATCHED_SHARE = 8, /* batches hold at most the chunk's size over this */
    ROW_OVERHEAD = 4,  /* in elements, as is the next */
    TERM_OVERHEAD = 64
};

void tarry__gradient_set(tarry__tape_node *node, tarry_array *gradient, bool is_own) {
    tarry_array *former = node->gradient;
    node->gradient = tarry_array_retain(gradient);
    node->owns_gradient = gradient && is_own;
    if (!gradient) {
        tarry__batches_free(node->batches);
        node->batches = NULL;
        node->terms = node->batched = 0;
    }
    tarry_array_release(former);
}

/* A view through which the slot's part of the gradient can be changed. */
static tarry_array *changeable_part(tarry_scope *scope, const tarry__slot *slot) {
    tarry__tape_node *node = slot->node;
    tarry_array *own = node->gradient;
    if (!own)
        own = tarry_op_zeros(scope, &slot->chunk_size, 1, tarry__compute_dtype(node->dtype));
    else if (!node->owns_gradient || !own->is_dense)
        own = tarry_op_copy(scope, own);
    tarry__gradient_set(node, own, true);
    return tarry__mirror_part(scope, own, slot);
}

static void count_term(tarry_scope *scope, tarry__tape_node *node) {
    if (++node->terms > MOST_FLOAT32_TERMS && node->gradient && node->gradient->dtype != TARRY_F64)
        tarry__gradient_set(node, tarry_op_astype(scope, node->gradient, TARRY_F64), true);
}

/* It borrows from the layout. */
static tarry__slot slot_for(tarry__tape_node *node, const tarry__layout *table,
                            int64_t chunk_size) {
    return (tarry__slot){.node = node,
                         .view = {NULL, table->shape, table->strides, table->ndim, node->dtype},
                         .offset = table->offset,
                         .chunk_size = chunk_size};
}

static void add_batches(tarry_scope *scope, tarry__tape_node *node) {
    tarry__batch *batches = node->batches;
    if (!batches)
        return;
    node->batches = NULL;
    node->batched = 0;
    count_term(scope, node);
    for (const tarry__batch *batch = batches; batch && !scope->error; batch = batch->next) {
        tarry__rows sum = tarry__batch_sum(scope, batch);
        tarry__slot slot = slot_for(node, &sum.table, node->size);
        tarry__rows_add_into(scope, changeable_part(scope, &slot), &sum);
    }
    tarry__batches_free(batches);
}

/* Whether a term of this size is better put aside than added. */
static bool suits_a_batch(const tarry__slot *slot, int64_t size) {
    const tarry__tape_node *node = slot->node;
    if (size + TERM_OVERHEAD > slot->chunk_size / BATCHED_SHARE)
        return false;
    if (!node->gradient)
        return node->dtype != tarry__compute_dtype(node->dtype);
    return node->gradient->dtype != TARRY_F64 && node->terms >= MOST_FLOAT32_TERMS / 2;
}

static void put_aside(tarry_scope *scope, const tarry__slot *slot, const tarry__rows *rows) {
    tarry__tape_node *node = slot->node;
    if (scope->error)
        return;
    int64_t size = rows->values->size, width = tarry__shape_size(rows->table.shape + rows->count,
                                                                 rows->table.ndim - rows->count);
    node->size = slot->chunk_size;
    node->batched += size + size / width * ROW_OVERHEAD + TERM_OVERHEAD;
    if (tarry__batches_add(scope, &node->batches, rows) >= MOST_BATCHES ||
        node->batched > node->size / BATCHED_SHARE)
        add_batches(scope, node);
}

tarry_array *tarry__gradient_fit(tarry_scope *scope, tarry_array *gradient, const int64_t *shape,
                                 size_t ndim) {
    if (!gradient)
        return NULL;
    int64_t axes[TARRY_MAX_NDIM];
    size_t count = 0;
    size_t extra = gradient->ndim > ndim ? gradient->ndim - ndim : 0;
    for (size_t axis = 0; axis < gradient->ndim; axis++) {
        if (gradient->shape[axis] != 1 &&
            (axis < extra || shape[axis + ndim - gradient->ndim] == 1))
            axes[count++] = (int64_t)axis;
    }
    if (count > 0)
        gradient = tarry_op_sum(scope, gradient, axes, count, TARRY_NO_DTYPE, true);
    if (gradient && extra > 0)
        gradient = tarry_op_reshape(scope, gradient, gradient->shape + extra, ndim, TARRY_NONE);
    bool fits = gradient && tarry__same_shape(gradient->shape, gradient->ndim, shape, ndim);
    return fits ? gradient : tarry_op_broadcast_to(scope, gradient, shape, ndim);
}

/* One of the runs along an axis, counted in row-major order. */
static tarry_array *line_of(tarry_scope *scope, tarry_array *array, size_t along, int64_t index) {
    const int64_t *strides = tarry_array_strides(array);
    tarry__layout line = {.dtype = array->dtype,
                          .ndim = 1,
                          .shape = {array->shape[along]},
                          .strides = {strides[along]}};
    for (size_t axis = array->ndim; axis-- > 0;) {
        if (axis != along) {
            line.offset += index % array->shape[axis] * strides[axis];
            index /= array->shape[axis];
        }
    }
    return tarry__compose_view(scope, array, &line);
}

/* Which array it is makes no difference. */
static bool may_overlap(const tarry_array *array, const tarry__layout *layout) {
    return tarry__writability_on(array->chunk, layout) == TARRY__WRITES_NOTHING;
}

/* Through DLPack a view can overlap itself without being broadcast, as sliding windows do. One op
 * would then lose some of the terms, but no single line of it overlaps itself. */
static void add_in_place(tarry_scope *scope, tarry_array *part, tarry_array *gradient) {
    tarry__layout layout;
    tarry__array_layout(part, &layout);
    if (!may_overlap(part, &layout)) {
        tarry_op_add_into(scope, part, part, gradient);
        return;
    }
    size_t longest = 0;
    for (size_t axis = 1; axis < part->ndim; axis++)
        longest = part->shape[axis] > part->shape[longest] ? axis : longest;
    for (int64_t i = 0; !scope->error && i < part->size / part->shape[longest]; i++) {
        tarry_array *line = line_of(scope, part, longest, i);
        tarry_op_add_into(scope, line, line, line_of(scope, gradient, longest, i));
    }
}

void tarry__gradient_add(tarry_scope *scope, const tarry__slot *slot, tarry_array *gradient,
                         bool is_own) {
    tarry__tape_node *node = slot->node;
    const tarry_array *given = gradient;
    if (tarry__has_gradient(gradient))
        gradient = tarry__widened(scope, gradient);
    gradient = tarry__gradient_fit(scope, gradient, slot->view.shape, slot->view.ndim);

    /* The places of a broadcast view that are one element all add to that element. */
    int64_t shape[TARRY_MAX_NDIM] = {0};
    tarry__slot distinct = *slot;
    distinct.view.shape = shape;
    for (size_t axis = 0; axis < slot->view.ndim; axis++)
        shape[axis] = slot->view.strides[axis] == 0 && slot->view.shape[axis] > 1
                          ? 1
                          : slot->view.shape[axis];
    gradient = tarry__gradient_fit(scope, gradient, shape, slot->view.ndim);
    gradient = tarry__compose_cast(scope, gradient, tarry__compute_dtype(node->dtype));
    if (!gradient || gradient->size == 0)
        return;

    if (tarry__view_is_dense(&distinct.view) && suits_a_batch(slot, gradient->size)) {
        tarry__rows rows = tarry__rows_of_run(scope, &distinct, gradient);
        put_aside(scope, slot, &rows);
        return;
    }
    count_term(scope, node);
    if (!tarry__slot_is_whole(&distinct)) {
        tarry_array *part = changeable_part(scope, &distinct);
        if (part)
            add_in_place(scope, part, gradient);
    } else if (node->gradient) {
        tarry__gradient_set(
            node,
            tarry_op_add(scope, tarry__mirror_part(scope, node->gradient, &distinct), gradient),
            true);
    } else {
        tarry__gradient_set(node, gradient, is_own && gradient == given);
    }
}

void tarry__gradient_add_rows(tarry_scope *scope, const tarry__slot *slot, tarry__rows rows) {
    tarry__rows_collapse(scope, &rows);
    if (scope->error || rows.values->size == 0)
        return;
    tarry__slot table = slot_for(slot->node, &rows.table, slot->chunk_size);
    if (may_overlap(rows.values, &rows.table)) {
        tarry_array *total =
            tarry_op_zeros(scope, rows.table.shape, rows.table.ndim, rows.values->dtype);
        tarry__rows_add_into(scope, total, &rows);
        tarry__gradient_add(scope, &table, total, true);
    } else if (suits_a_batch(slot, rows.values->size)) {
        put_aside(scope, slot, &rows);
    } else {
        count_term(scope, slot->node);
        tarry__rows_add_into(scope, changeable_part(scope, &table), &rows);
    }
}

tarry_array *tarry__gradient_share(tarry_scope *scope, tarry__tape_node *node) {
    if (!node->gradient && node->batches && !node->batches->next) {
        /* Each element gets one term, and so needs no wider dtype. */
        tarry__rows sum = tarry__batch_sum(scope, node->batches);
        tarry__slot slot = slot_for(node, &sum.table, node->size);
        tarry_array *total = tarry_op_zeros(scope, &node->size, 1, node->dtype);
        tarry__rows_add_into(scope, tarry__mirror_part(scope, total, &slot), &sum);
        return total;
    }
    add_batches(scope, node);
    node->owns_gradient = false;
    return node->gradient ? tarry__compose_cast(scope, node->gradient, node->dtype) : NULL;
}

tarry_array *tarry__gradient_peek(tarry_scope *scope, const tarry__slot *slot) {
    add_batches(scope, slot->node);
    return slot->node->gradient ? changeable_part(scope, slot) : NULL;
}

tarry_array *tarry__gradient_take(tarry_scope *scope, const tarry__slot *slot, bool *is_own) {
    tarry__tape_node *node = slot->node;
    *is_own = true;
    if (node)
        add_batches(scope, node);
    if (!node || !node->gradient)
        return NULL;
    const tarry_dtype dtype = tarry__compute_dtype(node->dtype);
    if (!tarry__slot_is_whole(slot)) {
        tarry_array *part = changeable_part(scope, slot);
        tarry_array *taken = tarry_op_astype(scope, part, dtype);
        tarry_op_copy_into(scope, part, tarry_scope_scalar(scope, 0, dtype));
        return taken;
    }
    /* A view, so that the scope has a handle of its own. */
    tarry_array *taken =
        tarry_op_reshape(scope, node->gradient, slot->view.shape, slot->view.ndim, TARRY_NONE);
    *is_own = node->owns_gradient;
    tarry__gradient_set(node, NULL, false);
    return tarry__compose_cast(scope, taken, dtype);
}
