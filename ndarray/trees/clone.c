/* Cloning a tree, with one new chunk for each old one, so that views stay aliased. */
#include "ndarray/ops/cloning.h"
#include "ndarray/trees/map.h"
#include "ndarray/trees/pointer_map.h"
#include "ndarray/trees/tree.h"

/* `chunks` maps each original to its clone. The two trees keep both alive. */
static tarry_error *clone_view(void *chunks, tarry_array *array, tarry_array **out) {
    void **chunk = tarry__pointer_map_place(chunks, array->chunk);
    if (!chunk)
        return tarry__no_memory();
    tarry_array *twin = NULL;
    if (!*chunk) {
        tarry_error *error = tarry__array_clone_chunk(array, &twin);
        if (error)
            return error;
        *chunk = twin->chunk;
    }
    tarry__layout layout;
    tarry__array_layout(array, &layout);
    layout.offset = array->offset;
    /* The clone of read-only memory is not read-only, though that of a broadcast view is. That of a
     * tile is a plain view. */
    tarry__writability writability =
        array->writability == TARRY__WRITES_NOTHING || tarry__array_is_on_tile(array)
            ? tarry__writability_on(*chunk, &layout)
            : array->writability;
    tarry_error *error = tarry__array_on_chunk(*chunk, &layout, writability, out);
    tarry_array_release(twin);
    return error;
}

tarry_error *tarry_tree_clone(tarry_tree *tree, tarry_tree **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    if (!tree)
        return tarry__null_argument("tree");
    tarry_error *error = tarry__engine_check(tree->engine, __func__);
    if (error)
        return error;
    tarry__pointer_map chunks = {0};
    error = tarry__tree_map(tree, clone_view, &chunks, out);
    tarry__pointer_map_free(&chunks);
    return error ? tarry__error_wrap(error, "%s", __func__) : NULL;
}
