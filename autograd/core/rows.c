/* Gradients of rows, and their batches. */
#include "autograd/core/rows.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/compose.h"
#include "ndarray/ops/scope.h"

static tarry_array *integer(tarry_scope *scope, int64_t number) {
    tarry_value value = tarry__int_value(number);
    return tarry_scope_value(scope, &value, TARRY_I64);
}

/* Zeros in the shape of the indices. They fail as the lookup did, for an index out of range. */
static tarry_array *checked_zeros(tarry_scope *scope, tarry_array *indices, int64_t length) {
    return tarry_op_take(scope, tarry_op_broadcast_to(scope, integer(scope, 0), &length, 1),
                         indices, 0);
}

void tarry__rows_collapse(tarry_scope *scope, tarry__rows *rows) {
    tarry__layout *table = &rows->table;
    for (size_t axis = 0; axis < table->ndim; axis++) {
        if (table->strides[axis] != 0 || table->shape[axis] <= 1)
            continue;
        int64_t from_end = (int64_t)axis - (int64_t)table->ndim;
        if (axis < rows->count)
            rows->indices[axis] = checked_zeros(scope, rows->indices[axis], table->shape[axis]);
        else
            rows->values = tarry_op_sum(scope, rows->values, &from_end, 1, TARRY_NO_DTYPE, true);
        table->shape[axis] = 1;
    }
}

tarry__rows tarry__rows_of_dense(tarry_scope *scope, const tarry__tape_operand *operand,
                                 tarry_array *gradient) {
    int64_t width = tarry__common_divisor(tarry__common_divisor(gradient->size, operand->offset),
                                          operand->chunk_size);
    int64_t first = operand->offset / width, count = gradient->size / width;
    return (tarry__rows){
        .table = {operand->view.dtype, 2, .shape = {operand->chunk_size / width, width},
                  .strides = {width, 1}},
        .count = 1,
        .indices = {tarry_op_arange(scope, (double)first, (double)(first + count), 1, TARRY_I64)},
        .values = tarry_op_reshape(scope, gradient, (int64_t[]){count, width}, 2, TARRY_NONE)};
}

void tarry__rows_add_into(tarry_scope *scope, tarry_array *table, const tarry__rows *rows) {
    tarry_array *operands[TARRY_MAX_NDIM + 2] = {table};
    memcpy(operands + 1, rows->indices, rows->count * sizeof(tarry_array *));
    operands[rows->count + 1] = rows->values;
    tarry_op_scatter_add_into(scope, table, operands, rows->count + 2);
}

tarry_array *tarry__number_rows(tarry_scope *scope, const int64_t *shape,
                                tarry_array *const *indices, size_t count) {
    tarry_array *numbers = NULL;
    for (size_t axis = 0; axis < count; axis++) {
        tarry_array *length = integer(scope, shape[axis]);
        tarry_array *places = tarry_op_add(
            scope,
            tarry_op_remainder(scope, tarry__compose_cast(scope, indices[axis], TARRY_I64), length),
            checked_zeros(scope, indices[axis], shape[axis]));
        numbers = numbers ? tarry_op_add(scope, tarry_op_multiply(scope, numbers, length), places)
                          : places;
    }
    return numbers;
}

static bool is_for(const tarry__row_batch *batch, const tarry__rows *rows) {
    const tarry__layout *a = &batch->table, *b = &rows->table;
    return batch->count == rows->count && a->offset == b->offset && TARRY__SAME_SHAPE(a, b) &&
           memcmp(a->strides, b->strides, a->ndim * sizeof *a->strides) == 0;
}

static void append(tarry_scope *scope, tarry__growable *list, tarry_array *array) {
    tarry_array **place = tarry__growable_extend(list, sizeof(tarry_array *), 1);
    if (place)
        *place = tarry_array_retain(array);
    else
        tarry__scope_check(scope, tarry__no_memory());
}

/* The batch for the rows' table, which it makes if there is none. NULL when out of memory. */
static tarry__row_batch *batch_for(tarry__list *batches, const tarry__rows *rows, size_t *passed) {
    TARRY__EACH (tarry__row_batch, batch, batches, link) {
        if (is_for(batch, rows))
            return batch;
        ++*passed;
    }
    tarry__row_batch *batch = malloc(sizeof *batch);
    if (batch) {
        *batch = (tarry__row_batch){.table = rows->table, .count = rows->count};
        tarry__list_append(batches, &batch->link);
    }
    return batch;
}

size_t tarry__row_batches_add(tarry_scope *scope, tarry__list *batches, const tarry__rows *rows) {
    size_t passed = 0;
    tarry__row_batch *batch = batch_for(batches, rows, &passed);
    if (!batch) {
        tarry__scope_check(scope, tarry__no_memory());
        return passed;
    }
    /* A part would keep all of its chunk alive. */
    tarry_array *values = rows->values;
    if (values->chunk->variable.bytes > tarry__array_bytes(values))
        values = tarry_op_copy(scope, values);
    append(scope, &batch->values, values);
    append(scope, &batch->numbers,
           tarry__number_rows(scope, rows->table.shape, rows->indices, rows->count));
    return passed;
}

tarry__rows tarry__row_batch_sum(tarry_scope *scope, const tarry__row_batch *batch) {
    tarry__rows sum = {.table = batch->table, .count = batch->count};
    tarry_array **numbers = batch->numbers.items, **values = batch->values.items;
    tarry_array *sorted = tarry_op_sort(
        scope, tarry_op_concat(scope, numbers, batch->numbers.count, TARRY_NONE), 0, false, false);
    if (!sorted)
        return sum;
    int64_t shape[TARRY_MAX_NDIM] = {sorted->size};
    size_t row_ndim = batch->table.ndim - batch->count;
    memcpy(shape + 1, batch->table.shape + batch->count, row_ndim * sizeof *shape);
    sum.values =
        tarry_op_zeros(scope, shape, 1 + row_ndim, tarry__widest_dtype(batch->table.dtype));
    for (size_t i = 0; i < batch->numbers.count; i++) {
        tarry_array *operands[] = {
            sum.values, tarry_op_searchsorted(scope, sorted, numbers[i], NULL, 0), values[i]};
        tarry_op_scatter_add_into(scope, sum.values, operands, 3);
    }
    for (size_t axis = batch->count; --axis > 0;) {
        tarry_array *length = integer(scope, batch->table.shape[axis]);
        sum.indices[axis] = tarry_op_remainder(scope, sorted, length);
        sorted = tarry_op_floor_divide(scope, sorted, length);
    }
    sum.indices[0] = sorted;
    return sum;
}

static void release_all(const tarry__growable *arrays) {
    for (size_t i = 0; i < arrays->count; i++)
        tarry_array_release(((tarry_array **)arrays->items)[i]);
    free(arrays->items);
}

void tarry__row_batches_free(tarry__list batches) {
    TARRY__EACH (tarry__row_batch, batch, &batches, link) {
        release_all(&batch->numbers);
        release_all(&batch->values);
        free(batch);
    }
}
