/* Handles: the values that are not tensors, which are sequences and absent optionals. An optional
 * that is there is simply its content.
 *
 * A handle passes for an array without a dtype, so slots, scopes and bodies hold and release it
 * like any other. No op or user ever sees one, and it never changes. It stays on the thread of its
 * run, and so must not become a constant of a plan.
 *
 * Those that make one give a handle that the scope owns, or NULL with an error in the scope. They
 * do nothing after an error. */
#ifndef TARRY_GRAPH_NODE_HANDLE_H
#define TARRY_GRAPH_NODE_HANDLE_H

#include <tarry/graph.h>

#include "ndarray/core/array.h"

/* The array may be NULL. */
static inline bool tarry__is_handle(const tarry_array *array) {
    return array && array->dtype == TARRY_NO_DTYPE;
}

/* What an array or a handle holds. It borrows, and has no name. */
tarry_graph_data tarry__data_of(tarry_array *array);

/* Such as "a sequence". */
const char *tarry__kind_text(uint32_t kind);

/* Fails unless the array or handle is of that kind. `name` is that of the value. */
tarry_error *tarry__expect_kind(tarry_array *array, uint32_t kind, const char *name);

tarry_array *tarry__handle_absent(tarry_scope *scope);

/* Another handle of the same value. */
tarry_array *tarry__handle_share(tarry_scope *scope, tarry_array *handle);

/* Retains the items, which are tensors. */
tarry_array *tarry__sequence_create(tarry_scope *scope, tarry_array *const *items, size_t count);

/* The position is in range. At either end these take constant time on average, unless the same
 * sequence has been extended there before. */
tarry_array *tarry__sequence_insert(tarry_scope *scope, tarry_array *sequence, size_t position,
                                    tarry_array *item);
tarry_array *tarry__sequence_erase(tarry_scope *scope, tarry_array *sequence, size_t position);

#endif
