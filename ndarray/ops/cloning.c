/* Choosing how an array is cloned: by sharing its chunk, by a copy, or by the op. */
#include "ndarray/ops/cloning.h"

#include <tarry/ops.h>

#include "ndarray/ops/invoke.h"
#include "ndarray/plan/clone.h"

tarry_error *tarry__array_clone(tarry_array *array, tarry_array **out) {
    tarry_engine *engine = tarry__array_engine(array);
    size_t bytes = tarry__array_bytes(array);
    /* Sharing would keep the whole chunk alive for a small view, and copy all of it at a write. For
     * a tile it would also wait for the others. */
    if (array->writability == TARRY__WRITES_NOTHING || tarry__array_is_on_tile(array) ||
        bytes < array->chunk->variable.bytes / 2) {
        tarry_error *error = tarry__array_copy_new(array, out);
        if (!error)
            atomic_fetch_add_explicit(&engine->cow_copied_bytes, bytes, memory_order_relaxed);
        return error;
    }
    return tarry__array_share(array, out);
}

/* Recorders see only ops. */
static tarry_error *clone_by_op(tarry_array *array, tarry_array **out) {
    tarry_scope *scope = tarry_scope_open(tarry__array_engine(array));
    *out = tarry_array_retain(tarry_op_clone(scope, array));
    return tarry_scope_close(scope);
}

tarry_error *tarry__array_clone_chunk(tarry_array *array, tarry_array **out) {
    if (!tarry_array_is_recorded(array))
        return tarry__array_share(array, out);
    int64_t size = (int64_t)(array->chunk->variable.bytes / tarry__dtype_size(array->dtype));
    tarry__layout layout = {.dtype = array->dtype, .ndim = 1, .shape = {size}, .strides = {1}};
    tarry_array *whole = NULL;
    tarry_error *error = tarry__array_on_chunk(array->chunk, &layout, TARRY__WRITES_WHOLE, &whole);
    if (!error)
        error = clone_by_op(whole, out);
    tarry_array_release(whole);
    return error;
}

tarry_error *tarry_array_clone(tarry_array *array, tarry_array **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    tarry_error *error = tarry__array_check(array, __func__);
    if (error)
        return error;
    return tarry_array_is_recorded(array) ? clone_by_op(array, out)
                                          : tarry__array_clone(array, out);
}
