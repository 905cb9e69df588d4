/* Building and reading trees in tests. Each function fails the test instead of giving an error. */
#ifndef TARRY_TESTS_NDARRAY_TREES_BUILDING_H
#define TARRY_TESTS_NDARRAY_TREES_BUILDING_H

#include "tests/support/arrays.h"

static inline tarry_node_id add_node(tarry_tree *tree, tarry_node_id parent, const char *name,
                                     tarry_node node) {
    tarry_node_id id = 0;
    node.size = sizeof node;
    ASSERT_OK(tarry_tree_add(tree, &node, &id));
    if (parent != TARRY_NO_NODE)
        ASSERT_OK(tarry_tree_link(tree, parent, name, id));
    return id;
}

/* ADD(tree, parent, "name", TEXT, .text = "x") takes the fields of tarry_node. */
#define ADD(tree, parent, name, ...)                                                               \
    add_node(tree, parent, name, (tarry_node){.kind = TARRY_NODE_##__VA_ARGS__})

/* A tree whose root is an empty dict. */
static inline tarry_tree *new_tree(void) {
    tarry_tree *tree = NULL;
    ASSERT_OK(tarry_tree_create(engine, &tree));
    ADD(tree, TARRY_NO_NODE, NULL, DICT);
    return tree;
}

static inline tarry_tree *clone_of(tarry_tree *tree) {
    tarry_tree *clone = NULL;
    ASSERT_OK(tarry_tree_clone(tree, &clone));
    return clone;
}

static inline tarry_node_id id_at(tarry_tree *tree, const char *path) {
    tarry_node_id id = 0;
    ASSERT_OK(tarry_tree_find(tree, TARRY_ROOT, path, &id));
    return id;
}

static inline tarry_node node_of(tarry_tree *tree, tarry_node_id id) {
    tarry_node node = {.size = sizeof node};
    ASSERT_OK(tarry_tree_describe(tree, id, &node));
    return node;
}

static inline tarry_node node_at(tarry_tree *tree, const char *path) {
    ASSERT_MSG(id_at(tree, path) != TARRY_NO_NODE, "there is no '%s'", path);
    return node_of(tree, id_at(tree, path));
}

static inline const char *child_name(tarry_tree *tree, tarry_node_id parent, size_t index) {
    const char *name = NULL;
    ASSERT_OK(tarry_tree_child(tree, parent, index, &name, &(tarry_node_id){0}));
    return name;
}

#endif
