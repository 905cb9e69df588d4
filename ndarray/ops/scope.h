#ifndef TARRY_OPS_SCOPE_H
#define TARRY_OPS_SCOPE_H

#include <tarry/scope.h>

#include "ndarray/core/array.h"

/* One call of tarry_invoke, or if it has no `outputs`, of tarry_invoke_into. */
typedef struct {
    const tarry_op *op;
    tarry_array *to;
    tarry_array *const *inputs;
    size_t input_count;
    const tarry_value *attrs;
    size_t attr_count;
    tarry_array **outputs;
} tarry__request;

typedef struct tarry__recorder tarry__recorder;

/* Does what the request asks without offering it to recorders, which still get the ops inside a
 * composed one. */
bool tarry__perform(tarry_scope *scope, const tarry__request *request);

struct tarry_scope {
    tarry__recorder *recorder; /* owned, or NULL */
    tarry__recorder *inner;    /* borrowed, or NULL: only older recorders see the ops */
    uint64_t checkpoint;
    tarry_engine *engine; /* retained; NULL if it was opened on none */
    tarry_error *error;
    tarry_array **owned; /* in no order; each array knows its slot */
    size_t count, capacity;
    bool is_composing; /* its ops are the steps of a composed one */
    bool is_eager;     /* its tiny ops are arithmetic on shapes; see TARRY__LAUNCH_EAGER */
};

/* Takes an error, which may be NULL, keeps it if it is the first, and tells whether there was none.
 */
bool tarry__scope_check(tarry_scope *scope, tarry_error *error);

/* Makes room for more arrays, so that nothing is queued whose result the scope could not own. */
tarry_error *tarry__scope_reserve(tarry_scope *scope, size_t more);

/* Takes a new array, for which there is room, and gives it back. */
tarry_array *tarry__scope_own(tarry_scope *scope, tarry_array *array);

/* Drops what the scope has come to own since it had `count` arrays, except for those to keep. */
void tarry__scope_drop_since(tarry_scope *scope, size_t count, tarry_array *const *keep,
                             size_t keep_count);

#endif
