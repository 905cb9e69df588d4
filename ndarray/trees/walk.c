/* The walk over a tree, and the paths that it spells. */
#include "ndarray/trees/walk.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHOWN_PATH_BYTES = 200
};

typedef enum {
    UNSEEN,
    OPEN, /* on the stack */
    SEEN
} node_state;

typedef struct {
    tarry_node_id id;
    size_t next_child, path_length;
} frame;

typedef struct {
    tarry_tree *tree;
    tarry__walk_mode mode;
    tarry__tree_visitor visitor;
    void *data;
    unsigned char *states; /* a node_state for each node */
    tarry__growable stack; /* of frame */
    tarry__growable path;  /* of char, with a NUL past its count */
    size_t paths, bytes_of_paths;
} walk;

static bool append_to_path(walk *w, const char *text, size_t length) {
    char *end = tarry__growable_extend(&w->path, 1, length + 1);
    if (!end)
        return false;
    memcpy(end, text, length);
    end[length] = '\0';
    w->path.count--;
    return true;
}

static bool extend_path(walk *w, const tarry__tree_edge *edge, size_t index) {
    if (w->stack.count > 1 && !append_to_path(w, ".", 1))
        return false;
    if (edge->name)
        return append_to_path(w, edge->name, edge->length);
    char digits[24];
    return append_to_path(w, digits, (size_t)snprintf(digits, sizeof digits, "%zu", index));
}

static tarry_error *check_path(walk *w, tarry_node_id id) {
    if (w->states[id] == OPEN)
        return tarry__invalid("a cycle leads back to node %zu", id);
    if (++w->paths > TARRY__MAX_PATHS)
        return tarry__errorf(TARRY_ERR_LIMIT, "the tree has more than %d paths", TARRY__MAX_PATHS);
    if (w->path.count > TARRY__MAX_PATH_BYTES)
        return tarry__errorf(TARRY_ERR_LIMIT, "the dotted name has more than %d bytes",
                             TARRY__MAX_PATH_BYTES);
    w->bytes_of_paths += w->path.count;
    if (w->bytes_of_paths > TARRY__MAX_BYTES_OF_PATHS)
        return tarry__errorf(TARRY_ERR_LIMIT, "the tree's paths have more than %d bytes together",
                             TARRY__MAX_BYTES_OF_PATHS);
    return NULL;
}

static tarry_error *enter(walk *w, tarry_node_id id) {
    tarry__tree_visit visit = {id, tarry__tree_node_at(w->tree, id), w->path.items,
                               w->states[id] == UNSEEN};
    if (w->mode == TARRY__WALK_NODES && !visit.is_first)
        return NULL;
    tarry_error *error = w->mode == TARRY__WALK_PATHS ? check_path(w, id) : NULL;
    if (!error)
        error = w->visitor(w->data, &visit);
    if (error)
        return error;
    frame *top = tarry__growable_extend(&w->stack, sizeof *top, 1);
    if (!top)
        return tarry__no_memory();
    *top = (frame){id, 0, w->path.count};
    w->states[id] = OPEN;
    return NULL;
}

/* Enters the next child of the node on top of the stack, or leaves that node. */
static tarry_error *step(walk *w) {
    frame *top = (frame *)w->stack.items + w->stack.count - 1;
    const tarry__tree_node *node = tarry__tree_node_at(w->tree, top->id);
    if (top->next_child == tarry__tree_node_child_count(node)) {
        w->states[top->id] = SEEN;
        w->stack.count--;
        return NULL;
    }
    size_t index = top->next_child++;
    const tarry__tree_edge *edge = tarry__tree_node_edge(node, index);
    w->path.count = top->path_length;
    return extend_path(w, edge, index) ? enter(w, edge->child) : tarry__no_memory();
}

/* Of a long path, only the end is shown, from the start of a UTF-8 character. */
static tarry_error *blame_path(const walk *w, tarry_node_id start, tarry_error *error) {
    if (start != TARRY_ROOT)
        return tarry__error_wrap(error, "at or under node %zu", start);
    if (w->stack.count == 0)
        return tarry__error_wrap(error, "at the root");
    const char *path = w->path.items;
    if (w->path.count <= SHOWN_PATH_BYTES)
        return tarry__error_wrap(error, "at '%s'", path);
    path += w->path.count - SHOWN_PATH_BYTES;
    while ((*path & 0xc0) == 0x80)
        path++;
    return tarry__error_wrap(error, "at '...%s'", path);
}

static tarry_error *walk_from(walk *w, tarry_node_id start) {
    w->path.count = 0;
    tarry_error *error = append_to_path(w, "", 0) ? enter(w, start) : tarry__no_memory();
    while (!error && w->stack.count > 0)
        error = step(w);
    return error ? blame_path(w, start, error) : NULL;
}

tarry_error *tarry__tree_walk(tarry_tree *tree, tarry__walk_mode mode, tarry__tree_visitor visitor,
                              void *data) {
    if (tree->nodes.count == 0)
        return NULL;
    walk w = {tree, mode, visitor, data, .states = calloc(tree->nodes.count, 1)};
    tarry_error *error = w.states ? NULL : tarry__no_memory();
    size_t starts = mode == TARRY__WALK_NODES ? tree->nodes.count : 1;
    for (tarry_node_id start = 0; !error && start < starts; start++)
        error = walk_from(&w, start);
    free(w.states);
    free(w.stack.items);
    free(w.path.items);
    return error;
}
