/* A tree's storage: making and freeing its nodes and edges. */
#include "ndarray/trees/tree.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

tarry_error *tarry_tree_create(tarry_engine *engine, tarry_tree **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    tarry_error *error = tarry__engine_check(engine, __func__);
    if (error)
        return error;
    tarry_tree *tree = malloc(sizeof *tree);
    if (!tree)
        return tarry__no_memory();
    *tree = (tarry_tree){.references = 1, .engine = tarry_engine_retain(engine)};
    *out = tree;
    return NULL;
}

tarry_tree *tarry_tree_retain(tarry_tree *tree) {
    if (tree)
        atomic_fetch_add_explicit(&tree->references, 1, memory_order_relaxed);
    return tree;
}

static void keep(void *edge) {
    (void)edge;
}

static void clear_node(tarry__tree_node *node) {
    if (node->kind == TARRY_NODE_ARRAY) {
        tarry_array_release(node->array);
    } else if (node->kind == TARRY_NODE_TEXT) {
        free(node->text);
    } else if (!tarry__tree_node_is_leaf(node)) {
        tdestroy(node->index, keep);
        for (size_t i = 0; i < node->edges.count; i++)
            free(tarry__tree_node_edge(node, i));
        free(node->edges.items);
    }
}

void tarry_tree_release(tarry_tree *tree) {
    if (!tree || atomic_fetch_sub_explicit(&tree->references, 1, memory_order_acq_rel) != 1)
        return;
    for (tarry_node_id id = 0; id < tree->nodes.count; id++)
        clear_node(tarry__tree_node_at(tree, id));
    free(tree->nodes.items);
    tarry_engine_release(tree->engine);
    free(tree);
}

tarry_error *tarry__tree_check(const tarry_tree *tree, const char *function) {
    return tree ? tarry__engine_check_readable(tree->engine, function)
                : tarry__invalid("%s: tree is NULL", function);
}

/* The value without the fields that its kind does not use. */
static tarry_value plain_value(const tarry_value *value) {
    tarry_value plain = {.kind = value->kind};
    if (value->kind == TARRY_VALUE_FLOAT || value->kind == TARRY_VALUE_COMPLEX)
        plain.real = value->real;
    if (value->kind == TARRY_VALUE_BOOL)
        plain.integer = value->integer != 0;
    else if (value->kind != TARRY_VALUE_NONE && value->kind != TARRY_VALUE_FLOAT)
        plain.integer = value->integer;
    return plain;
}

tarry_error *tarry__tree_add(tarry_tree *tree, const tarry_node *given, tarry_node_id *out) {
    tarry__tree_node node = {.kind = given->kind};
    if (node.kind == TARRY_NODE_ARRAY) {
        node.array = tarry_array_retain(given->array);
    } else if (node.kind == TARRY_NODE_VALUE) {
        node.value = plain_value(&given->value);
    } else if (node.kind == TARRY_NODE_POINTER) {
        node.pointer = given->pointer;
    } else if (node.kind == TARRY_NODE_TEXT) {
        node.text = strdup(given->text);
        if (!node.text)
            return tarry__no_memory();
    }
    tarry__tree_node *place = tarry__growable_extend(&tree->nodes, sizeof node, 1);
    if (!place) {
        clear_node(&node);
        return tarry__no_memory();
    }
    *place = node;
    *out = tree->nodes.count - 1;
    return NULL;
}

tarry_node tarry__tree_node_describe(const tarry__tree_node *node) {
    return (tarry_node){.size = sizeof(tarry_node),
                        .kind = node->kind,
                        .child_count = tarry__tree_node_child_count(node),
                        .array = node->kind == TARRY_NODE_ARRAY ? node->array : NULL,
                        .value = node->kind == TARRY_NODE_VALUE ? node->value : (tarry_value){0},
                        .text = node->kind == TARRY_NODE_TEXT ? node->text : NULL,
                        .pointer = node->kind == TARRY_NODE_POINTER ? node->pointer : NULL};
}

static int compare_names(const void *left, const void *right) {
    const tarry__tree_edge *a = left, *b = right;
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    return memcmp(a->name, b->name, a->length);
}

tarry__tree_edge *tarry__tree_node_find(const tarry__tree_node *dict, const char *name,
                                        size_t length) {
    tarry__tree_edge key = {.name = name, .length = length};
    tarry__tree_edge **found = tfind(&key, &dict->index, compare_names);
    return found ? *found : NULL;
}

static tarry__tree_edge *create_edge(const char *name, size_t length, tarry_node_id child) {
    tarry__tree_edge *edge = calloc(1, sizeof *edge + (name ? length + 1 : 0));
    if (edge)
        *edge = (tarry__tree_edge){child, name ? memcpy(edge + 1, name, length) : NULL, length};
    return edge;
}

tarry_error *tarry__tree_add_edge(tarry_tree *tree, tarry_node_id parent, const char *name,
                                  size_t length, tarry_node_id child) {
    tarry__tree_node *node = tarry__tree_node_at(tree, parent);
    tarry__tree_edge *edge = name ? tarry__tree_node_find(node, name, length) : NULL;
    if (edge) {
        edge->child = child;
        return NULL;
    }
    tarry__tree_edge **place = tarry__growable_extend(&node->edges, sizeof *place, 1);
    if (!place)
        return tarry__no_memory();
    edge = create_edge(name, length, child);
    if (!edge || (name && !tsearch(edge, &node->index, compare_names))) {
        node->edges.count--;
        free(edge);
        return tarry__no_memory();
    }
    *place = edge;
    if (length > node->longest_name)
        node->longest_name = length;
    return NULL;
}
