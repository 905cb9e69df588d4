/* Making a tree of the same shape with other arrays. The nodes are copied under the mutex. The
 * arrays are then replaced in the copy, which nobody else can see, so back-pressure never holds up
 * the users of the original. */
#include "ndarray/trees/map.h"

#include "ndarray/trees/pointer_map.h"
#include "ndarray/trees/walk.h"

static tarry_error *copy_nodes(tarry_tree *to, const tarry_tree *from) {
    tarry_error *error = NULL;
    for (tarry_node_id id = 0; !error && id < from->nodes.count; id++) {
        const tarry__tree_node *node = tarry__tree_node_at(from, id);
        tarry_node description = tarry__tree_node_describe(node);
        tarry_node_id copy = 0;
        error = tarry__tree_add(to, &description, &copy);
        for (size_t i = 0; !error && i < description.child_count; i++) {
            const tarry__tree_edge *edge = tarry__tree_node_edge(node, i);
            error = tarry__tree_add_edge(to, copy, edge->name, edge->length, edge->child);
        }
    }
    return error;
}

typedef struct {
    tarry__leaf_fn fn;
    void *data;
    tarry__pointer_map made; /* from each old array to its new one; the two trees keep both alive */
} mapper;

static tarry_error *replace_array(void *data, const tarry__tree_visit *visit) {
    mapper *self = data;
    if (visit->node->kind != TARRY_NODE_ARRAY)
        return NULL;
    void **known = tarry__pointer_map_place(&self->made, visit->node->array);
    if (!known)
        return tarry__no_memory();
    tarry_array *made = tarry_array_retain(*known);
    tarry_error *error = made ? NULL : self->fn(self->data, visit->node->array, &made);
    if (error)
        return error;
    tarry_array_release(visit->node->array);
    *known = visit->node->array = made;
    return NULL;
}

tarry_error *tarry__tree_map(tarry_tree *tree, tarry__leaf_fn fn, void *data, tarry_tree **out) {
    tarry_tree *copy = NULL;
    tarry_error *error = tarry_tree_create(tree->engine, &copy);
    if (error)
        return error;
    tarry__mutex_lock(&tree->mutex);
    error = copy_nodes(copy, tree);
    tarry__mutex_unlock(&tree->mutex);
    mapper self = {.fn = fn, .data = data};
    if (!error)
        error = tarry__tree_walk(copy, TARRY__WALK_NODES, replace_array, &self);
    tarry__pointer_map_free(&self.made);
    if (error)
        tarry_tree_release(copy);
    else
        *out = copy;
    return error;
}
