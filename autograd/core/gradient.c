/* Adding to a node's gradient, and taking parts of it. */
#include "autograd/core/gradient.h"

#include "autograd/core/mirror.h"
#include "ndarray/ops/compose.h"
#include "ndarray/ops/scope.h"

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
        tarry__row_batches_free(tarry__list_take_all(&node->batches));
        node->terms = node->batched = 0;
    }
    tarry_array_release(former);
}

/* A view through which the operand's part of the gradient can be changed. */
static tarry_array *changeable_part(tarry_scope *scope, const tarry__tape_operand *operand) {
    tarry__tape_node *node = operand->node;
    tarry_array *own = node->gradient;
    if (!own)
        own = tarry_op_zeros(scope, &operand->chunk_size, 1,
                             tarry__compute_dtype(operand->view.dtype));
    else if (!node->owns_gradient || !own->is_dense)
        own = tarry_op_copy(scope, own);
    tarry__gradient_set(node, own, true);
    return tarry__mirror_part(scope, own, operand);
}

static bool is_widest(const tarry_array *gradient) {
    return gradient->dtype == tarry__widest_dtype(gradient->dtype);
}

static void count_term(tarry_scope *scope, tarry__tape_node *node) {
    tarry_array *sum = node->gradient;
    if (++node->terms > MOST_FLOAT32_TERMS && sum && !is_widest(sum))
        tarry__gradient_set(node, tarry_op_astype(scope, sum, tarry__widest_dtype(sum->dtype)),
                            true);
}

/* It borrows from the layout. */
static tarry__tape_operand operand_for(tarry__tape_node *node, const tarry__layout *table,
                                       int64_t chunk_size) {
    return (tarry__tape_operand){
        .node = node,
        .view = {NULL, table->shape, table->strides, table->ndim, table->dtype},
        .offset = table->offset,
        .chunk_size = chunk_size,
        .device = node->device};
}

static void add_batches(tarry_scope *scope, tarry__tape_node *node) {
    if (tarry__list_is_empty(&node->batches))
        return;
    tarry__list batches = tarry__list_take_all(&node->batches);
    node->batched = 0;
    count_term(scope, node);
    TARRY__EACH (tarry__row_batch, batch, &batches, link) {
        if (scope->error)
            break;
        tarry__rows sum = tarry__row_batch_sum(scope, batch);
        tarry__tape_operand operand = operand_for(node, &sum.table, node->size);
        tarry__rows_add_into(scope, changeable_part(scope, &operand), &sum);
    }
    tarry__row_batches_free(batches);
}

/* Whether a term of this size is better put aside than added. */
static bool suits_a_batch(const tarry__tape_operand *operand, int64_t size) {
    const tarry__tape_node *node = operand->node;
    if (node->device || operand->view.dtype != node->dtype ||
        size + TERM_OVERHEAD > operand->chunk_size / BATCHED_SHARE)
        return false;
    if (!node->gradient)
        return node->dtype != tarry__compute_dtype(node->dtype);
    return !is_widest(node->gradient) && node->terms >= MOST_FLOAT32_TERMS / 2;
}

static void put_aside(tarry_scope *scope, const tarry__tape_operand *operand,
                      const tarry__rows *rows) {
    tarry__tape_node *node = operand->node;
    if (scope->error)
        return;
    int64_t size = rows->values->size, width = tarry__shape_size(rows->table.shape + rows->count,
                                                                 rows->table.ndim - rows->count);
    node->size = operand->chunk_size;
    node->batched += size + size / width * ROW_OVERHEAD + TERM_OVERHEAD;
    if (tarry__row_batches_add(scope, &node->batches, rows) >= MOST_BATCHES ||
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

void tarry__gradient_add(tarry_scope *scope, const tarry__tape_operand *operand,
                         tarry_array *gradient, bool is_own) {
    tarry__tape_node *node = operand->node;
    const tarry_array *given = gradient;
    TARRY__ON_DEVICE(scope, node->device);
    if (node->device) /* one for the CPU is summed before it is moved */
        gradient = tarry__moved(scope, gradient, node->device);
    if (tarry__has_gradient(gradient))
        gradient = tarry__widened(scope, gradient);
    gradient = tarry__gradient_fit(scope, gradient, operand->view.shape, operand->view.ndim);

    /* The places of a broadcast view that are one element all add to that element. */
    int64_t shape[TARRY_MAX_NDIM] = {0};
    tarry__tape_operand distinct = *operand;
    distinct.view.shape = shape;
    for (size_t axis = 0; axis < operand->view.ndim; axis++)
        shape[axis] = operand->view.strides[axis] == 0 && operand->view.shape[axis] > 1
                          ? 1
                          : operand->view.shape[axis];
    gradient = tarry__gradient_fit(scope, gradient, shape, operand->view.ndim);
    gradient = tarry__gradient_cast(scope, gradient, tarry__compute_dtype(operand->view.dtype));
    gradient = tarry__moved(scope, gradient, node->device);
    if (!gradient || gradient->size == 0)
        return;

    if (tarry__view_is_dense(&distinct.view) && suits_a_batch(operand, gradient->size)) {
        tarry__rows rows = tarry__rows_of_dense(scope, &distinct, gradient);
        put_aside(scope, operand, &rows);
        return;
    }
    count_term(scope, node);
    if (!tarry__tape_operand_is_whole(&distinct)) {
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

void tarry__gradient_add_rows(tarry_scope *scope, const tarry__tape_operand *operand,
                              tarry__rows rows) {
    TARRY__ON_DEVICE(scope, operand->device);
    rows.values = tarry__moved(scope, rows.values, operand->device);
    for (size_t axis = 0; axis < rows.count; axis++)
        rows.indices[axis] = tarry__moved(scope, rows.indices[axis], operand->device);
    tarry__rows_collapse(scope, &rows);
    if (scope->error || rows.values->size == 0)
        return;
    tarry__tape_operand table = operand_for(operand->node, &rows.table, operand->chunk_size);
    if (may_overlap(rows.values, &rows.table)) {
        tarry_array *total =
            tarry_op_zeros(scope, rows.table.shape, rows.table.ndim, rows.values->dtype);
        tarry__rows_add_into(scope, total, &rows);
        tarry__gradient_add(scope, &table, total, true);
    } else if (suits_a_batch(operand, rows.values->size)) {
        put_aside(scope, operand, &rows);
    } else {
        count_term(scope, operand->node);
        tarry__rows_add_into(scope, changeable_part(scope, &table), &rows);
    }
}

tarry_array *tarry__gradient_share(tarry_scope *scope, tarry__tape_node *node) {
    TARRY__ON_DEVICE(scope, node->device);
    const tarry__row_batch *batch = TARRY__ITEM(node->batches.first, tarry__row_batch, link);
    if (!node->gradient && batch && !batch->link.next) {
        /* Each element gets one term, and so needs no wider dtype. */
        tarry__rows sum = tarry__row_batch_sum(scope, batch);
        tarry__tape_operand operand = operand_for(node, &sum.table, node->size);
        tarry_array *total = tarry_op_zeros(scope, &node->size, 1, node->dtype);
        tarry__rows_add_into(scope, tarry__mirror_part(scope, total, &operand), &sum);
        return total;
    }
    add_batches(scope, node);
    node->owns_gradient = false;
    tarry_array *whole = tarry__mirror_as(scope, node->gradient, node->dtype);
    return whole ? tarry__compose_cast(scope, whole, node->dtype) : NULL;
}

tarry_array *tarry__gradient_peek(tarry_scope *scope, const tarry__tape_operand *operand) {
    TARRY__ON_DEVICE(scope, operand->device);
    add_batches(scope, operand->node);
    return operand->node->gradient ? changeable_part(scope, operand) : NULL;
}

tarry_array *tarry__gradient_take(tarry_scope *scope, const tarry__tape_operand *operand,
                                  bool *is_own) {
    tarry__tape_node *node = operand->node;
    TARRY__ON_DEVICE(scope, operand->device);
    *is_own = true;
    if (node)
        add_batches(scope, node);
    if (!node || !node->gradient)
        return NULL;
    const tarry_dtype dtype = tarry__compute_dtype(operand->view.dtype);
    if (!tarry__tape_operand_is_whole(operand)) {
        tarry_array *part = changeable_part(scope, operand);
        tarry_array *taken = tarry_op_astype(scope, part, dtype);
        tarry_op_copy_into(scope, part, tarry_scope_scalar(scope, 0, dtype));
        return taken;
    }
    /* A view, so that the scope has a handle of its own. */
    tarry_array *taken = tarry_op_reshape(scope, tarry__mirror_as(scope, node->gradient, dtype),
                                          operand->view.shape, operand->view.ndim, TARRY_NONE);
    *is_own = node->owns_gradient;
    tarry__gradient_set(node, NULL, false);
    return tarry__compose_cast(scope, taken, dtype);
}
