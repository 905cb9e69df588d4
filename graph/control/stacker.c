/* Stacking items in batches, and joining the batches. */
#include "graph/control/stacker.h"

#include <stdlib.h>
#include <tarry/ops.h>

#include "graph/node/handle.h"
#include "graph/node/placement.h"
#include "ndarray/core/array.h"

enum {
    BATCH_ITEMS = 64,
    BATCH_BYTES = 1 << 20 /* of the chunks that the items keep for no use */
};

static size_t count_items(const tarry__stacker *stacker) {
    return stacker->arrays.count - stacker->batch_count;
}

static void stack_batch(tarry__stacker *stacker, tarry_scope *scope) {
    tarry_array **items = (tarry_array **)stacker->arrays.items + stacker->batch_count;
    tarry__graph_gather(scope, items, count_items(stacker));
    tarry_array *batch = tarry_op_stack(scope, items, count_items(stacker), 0);
    if (!batch)
        return;
    for (size_t i = 0; i < count_items(stacker); i++)
        tarry_array_release(items[i]);
    items[0] = tarry_array_retain(batch);
    stacker->arrays.count = ++stacker->batch_count;
    tarry_scope_drop(scope, batch);
}

tarry_error *tarry__stacker_add(tarry__stacker *stacker, tarry_scope *scope, tarry_array *item,
                                const tarry__graph_value *value) {
    tarry_array **place = tarry__growable_extend(&stacker->arrays, sizeof(tarry_array *), 1);
    if (!place) {
        tarry_array_release(item);
        return tarry__no_memory();
    }
    *place = item;
    tarry__type type = tarry__type_of(*(tarry_array **)stacker->arrays.items);
    if (stacker->batch_count > 0) {
        type.shape++;
        type.ndim--;
    }
    tarry_error *error = tarry__expect_kind(item, TARRY_GRAPH_TENSOR, value->name);
    if (error || (error = tarry__type_check(&type, item, value->name)))
        return tarry__error_wrap(error, "to be stacked with those of earlier rounds");
    size_t bytes = tarry__array_bytes(item), kept = item->chunk->variable.bytes;
    if (count_items(stacker) == BATCH_ITEMS ||
        (kept > bytes && kept - bytes >= BATCH_BYTES / count_items(stacker)))
        stack_batch(stacker, scope);
    return NULL;
}

static tarry_array *no_items(tarry_scope *scope, const tarry__graph_value *value) {
    const tarry__type type = tarry__graph_value_type(value);
    const size_t ndim = type.ndim == TARRY_ANY_NDIM ? 0 : type.ndim;
    int64_t shape[TARRY_MAX_NDIM + 1] = {0};
    for (size_t axis = 0; axis < ndim; axis++)
        shape[axis + 1] = type.shape[axis] < 0 ? 0 : type.shape[axis];
    return tarry_op_zeros(scope, shape, ndim + 1,
                          type.dtype == TARRY_NO_DTYPE ? TARRY_F32 : type.dtype);
}

tarry_array *tarry__stacker_finish(tarry__stacker *stacker, tarry_scope *scope,
                                   const tarry__graph_value *value) {
    if (stacker->arrays.count == 0)
        return no_items(scope, value);
    tarry__graph_gather(scope, stacker->arrays.items, stacker->arrays.count);
    if (stacker->batch_count == 0)
        return tarry_op_stack(scope, stacker->arrays.items, stacker->arrays.count, 0);
    if (count_items(stacker) > 0)
        stack_batch(stacker, scope);
    return tarry_op_concat(scope, stacker->arrays.items, stacker->arrays.count, 0);
}

void tarry__stacker_free(tarry__stacker *stacker) {
    for (size_t i = 0; i < stacker->arrays.count; i++)
        tarry_array_release(((tarry_array **)stacker->arrays.items)[i]);
    free(stacker->arrays.items);
}
