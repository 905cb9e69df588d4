/* The public calls that build and read a tree. Each checks its arguments and takes the mutex. */
#include <string.h>

#include "engine/base/sized.h"
#include "ndarray/trees/tree.h"

/* Takes the mutex, unless it fails. A node that exists now always will. */
static tarry_error *lock_with_node(tarry_tree *tree, tarry_node_id id, const char *function) {
    tarry_error *error = tarry__tree_check(tree, function);
    if (error)
        return error;
    tarry__mutex_lock(&tree->mutex);
    size_t count = tree->nodes.count;
    if (id < count)
        return NULL;
    tarry__mutex_unlock(&tree->mutex);
    return tarry__invalid("%s: there is no node %zu in a tree of %zu", function, id, count);
}

static tarry_error *check_node(const tarry_tree *tree, const tarry_node *node) {
    if (node->kind < TARRY_NODE_DICT || node->kind > TARRY_NODE_POINTER)
        return tarry__invalid("tarry_tree_add: %d is no kind of node", (int)node->kind);
    if (node->kind == TARRY_NODE_ARRAY && !node->array)
        return tarry__invalid("tarry_tree_add: the array is NULL");
    if (node->kind == TARRY_NODE_ARRAY && tarry__array_engine(node->array) != tree->engine)
        return tarry__invalid("tarry_tree_add: the array belongs to another engine");
    if (node->kind == TARRY_NODE_TEXT && !node->text)
        return tarry__invalid("tarry_tree_add: the text is NULL");
    if (node->kind == TARRY_NODE_VALUE && node->value.kind > TARRY_VALUE_FLOAT &&
        node->value.kind != TARRY_VALUE_COMPLEX)
        return tarry__invalid("tarry_tree_add: a value of kind %u is not none, a bool or a number",
                              node->value.kind);
    return NULL;
}

tarry_error *tarry_tree_add(tarry_tree *tree, const tarry_node *node, tarry_node_id *out) {
    if (out)
        *out = TARRY_NO_NODE;
    if (!node || !out)
        return tarry__null_argument(node ? "out" : "node");
    tarry_node ours;
    tarry_error *error = tarry__tree_check(tree, __func__);
    if (!error)
        error = tarry__sized_read(&ours, sizeof ours, node, "tarry_node");
    if (!error)
        error = check_node(tree, &ours);
    if (error)
        return error;
    tarry__mutex_lock(&tree->mutex);
    error = tarry__tree_add(tree, &ours, out);
    tarry__mutex_unlock(&tree->mutex);
    return error;
}

tarry_error *tarry_tree_link(tarry_tree *tree, tarry_node_id parent, const char *name,
                             tarry_node_id child) {
    tarry_error *error = lock_with_node(tree, parent > child ? parent : child, __func__);
    if (error)
        return error;
    const tarry__tree_node *node = tarry__tree_node_at(tree, parent);
    if (tarry__tree_node_is_leaf(node))
        error = tarry__invalid("%s: node %zu is a leaf", __func__, parent);
    else if (node->kind == TARRY_NODE_DICT && !name)
        error = tarry__invalid("%s: node %zu is a dict, so a child needs a name", __func__, parent);
    else if (node->kind == TARRY_NODE_LIST && name)
        error = tarry__invalid("%s: node %zu is a list, so a child has no name", __func__, parent);
    else
        error = tarry__tree_add_edge(tree, parent, name, name ? strlen(name) : 0, child);
    tarry__mutex_unlock(&tree->mutex);
    return error;
}

size_t tarry_tree_count(tarry_tree *tree) {
    if (!tree)
        return 0;
    /* A forked child may have inherited the mutex locked, and cannot change the tree. */
    if (tarry__engine_is_forked(tree->engine))
        return tree->nodes.count;
    tarry__mutex_lock(&tree->mutex);
    size_t count = tree->nodes.count;
    tarry__mutex_unlock(&tree->mutex);
    return count;
}

tarry_error *tarry_tree_describe(tarry_tree *tree, tarry_node_id id, tarry_node *node) {
    if (!node)
        return tarry__null_argument("node");
    tarry_error *error = lock_with_node(tree, id, __func__);
    if (error)
        return error;
    tarry_node ours = tarry__tree_node_describe(tarry__tree_node_at(tree, id));
    tarry__mutex_unlock(&tree->mutex);
    return tarry__sized_write(node, &ours, sizeof ours, "tarry_node");
}

tarry_error *tarry_tree_child(tarry_tree *tree, tarry_node_id parent, size_t index,
                              const char **name, tarry_node_id *out) {
    if (name)
        *name = NULL;
    if (!out)
        return tarry__null_argument("out");
    *out = TARRY_NO_NODE;
    tarry_error *error = lock_with_node(tree, parent, __func__);
    if (error)
        return error;
    const tarry__tree_node *node = tarry__tree_node_at(tree, parent);
    size_t count = tarry__tree_node_child_count(node);
    if (index < count) {
        *out = tarry__tree_node_edge(node, index)->child;
        if (name)
            *name = tarry__tree_node_edge(node, index)->name;
    } else {
        error = tarry__invalid("%s: node %zu has %zu children, so none at index %zu", __func__,
                               parent, count, index);
    }
    tarry__mutex_unlock(&tree->mutex);
    return error;
}

/* Both steps give the edge that the path starts with, and set `*end` to where its part ends. */
static const tarry__tree_edge *step_in_list(const tarry__tree_node *list, const char *path,
                                            const char **end) {
    size_t index = 0;
    for (*end = path; **end >= '0' && **end <= '9' && index < list->edges.count; ++*end)
        index = index * 10 + (size_t)(**end - '0');
    bool is_number = *end > path && (**end == '.' || !**end) && (*path != '0' || *end == path + 1);
    return is_number && index < list->edges.count ? tarry__tree_node_edge(list, index) : NULL;
}

static const tarry__tree_edge *step_in_dict(const tarry_tree *tree, const tarry__tree_node *dict,
                                            const char *path, const char **end) {
    for (size_t length = strnlen(path, dict->longest_name) + 1; length-- > 0;) {
        *end = path + length;
        const tarry__tree_edge *edge =
            **end == '.' || !**end ? tarry__tree_node_find(dict, path, length) : NULL;
        if (edge && (!**end || !tarry__tree_node_is_leaf(tarry__tree_node_at(tree, edge->child))))
            return edge;
    }
    return NULL;
}

static tarry_node_id follow(const tarry_tree *tree, tarry_node_id id, const char *path) {
    for (const char *end = NULL;; path = end + 1) {
        const tarry__tree_node *node = tarry__tree_node_at(tree, id);
        const tarry__tree_edge *edge = NULL;
        if (node->kind == TARRY_NODE_DICT)
            edge = step_in_dict(tree, node, path, &end);
        else if (node->kind == TARRY_NODE_LIST)
            edge = step_in_list(node, path, &end);
        if (!edge)
            return TARRY_NO_NODE;
        id = edge->child;
        if (!*end)
            return id;
    }
}

tarry_error *tarry_tree_find(tarry_tree *tree, tarry_node_id from, const char *path,
                             tarry_node_id *out) {
    if (out)
        *out = TARRY_NO_NODE;
    if (!path || !out)
        return tarry__null_argument(path ? "out" : "path");
    tarry_error *error = lock_with_node(tree, from, __func__);
    if (error)
        return error;
    *out = follow(tree, from, path);
    tarry__mutex_unlock(&tree->mutex);
    return NULL;
}
