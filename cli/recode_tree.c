/* Copies the tree breadth first. In it, a quantised weight is a dict whose one array is named by
 * the suffix of its scheme. */
#include "cli/recode_tree.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    tarry_node_id copy;
    char *path;     /* the first that leads to it, or NULL before that is found */
    bool is_linked; /* its children are dealt with */
} visit;

typedef struct {
    recoder *coder;
    tarry_tree *from, *to;
    visit *visits; /* by id */
    tarry_node_id *queue;
    size_t found;
} copier;

static tarry_error *add_weight(copier *self, const weight *item, tarry_node_id *out) {
    const tarry_node array = {sizeof array, TARRY_NODE_ARRAY, .array = item->array};
    if (item->scheme == TARRY_NO_SCHEME)
        return tarry_tree_add(self->to, &array, out);
    tarry_node_id groups = 0;
    tarry_error *error =
        tarry_tree_add(self->to, &(tarry_node){sizeof array, .kind = TARRY_NODE_DICT}, out);
    if (!error)
        error = tarry_tree_add(self->to, &array, &groups);
    return error ? error
                 : tarry_tree_link(self->to, *out, suffix_of(item->scheme).text + 1, groups);
}

static bool has_groups(const tarry_node *node, tarry_scheme scheme) {
    const size_t ndim = node->kind == TARRY_NODE_ARRAY ? tarry_array_ndim(node->array) : 0;
    return ndim >= 2 && tarry_array_dtype(node->array) == TARRY_U8 &&
           tarry_scheme_group_size(scheme, tarry_array_shape(node->array)[ndim - 1]) > 0;
}

/* Finds the array of a node that is one, or that is a quantised weight. Python's has a second
 * child, which tells that it is an object. */
static tarry_error *find_weight(const copier *self, tarry_node_id id, tarry_node node,
                                weight *item) {
    item->name = self->visits[id].path;
    if (node.kind != TARRY_NODE_DICT) {
        item->array = node.kind == TARRY_NODE_ARRAY ? tarry_array_retain(node.array) : NULL;
        return NULL;
    }
    tarry_node_id child = TARRY_NO_NODE;
    tarry_error *error = tarry_tree_find(self->from, id, "__tarry_kind__", &child);
    if (error || node.child_count != 1U + (child != TARRY_NO_NODE))
        return error;
    for (tarry_scheme scheme = 0; !error && tarry_scheme_name(scheme); scheme++) {
        error = tarry_tree_find(self->from, id, suffix_of(scheme).text + 1, &child);
        if (!error && child != TARRY_NO_NODE &&
            !(error = tarry_tree_describe(self->from, child, &node)) && has_groups(&node, scheme)) {
            item->scheme = scheme;
            item->array = tarry_array_retain(node.array);
        }
    }
    return error;
}

/* Takes the path. */
static tarry_error *copy_node(copier *self, tarry_node_id id, char *path) {
    visit *own = &self->visits[id];
    if (!(own->path = path))
        return out_of_memory();
    self->queue[self->found++] = id;
    tarry_node node = {.size = sizeof node};
    weight item = {.scheme = TARRY_NO_SCHEME};
    tarry_error *error = tarry_tree_describe(self->from, id, &node);
    if (!error)
        error = find_weight(self, id, node, &item);
    own->is_linked = item.array;
    if (!error && !item.array)
        error = tarry_tree_add(self->to, &node, &own->copy);
    else if (!error && !(error = recode(self->coder, &item)))
        error = add_weight(self, &item, &own->copy);
    tarry_array_release(item.array);
    return error;
}

static tarry_error *copy_children(copier *self, tarry_node_id id) {
    const visit *own = &self->visits[id];
    const char *dot = id == TARRY_ROOT ? "" : ".";
    tarry_node node = {.size = sizeof node};
    tarry_error *error = tarry_tree_describe(self->from, id, &node);
    for (size_t i = 0; !error && !own->is_linked && i < node.child_count; i++) {
        const char *name = NULL;
        tarry_node_id child = 0;
        if (!(error = tarry_tree_child(self->from, id, i, &name, &child)) &&
            !self->visits[child].path) {
            char *path = NULL;
            const int length = name ? asprintf(&path, "%s%s%s", own->path, dot, name)
                                    : asprintf(&path, "%s%s%zu", own->path, dot, i);
            error = copy_node(self, child, length < 0 ? NULL : path);
        }
        if (!error)
            error = tarry_tree_link(self->to, own->copy, name, self->visits[child].copy);
    }
    return error;
}

static tarry_error *copy_tree(copier *self) {
    tarry_error *error = copy_node(self, TARRY_ROOT, strdup(""));
    for (size_t i = 0; !error && i < self->found; i++)
        error = copy_children(self, self->queue[i]);
    for (size_t i = 0; i < self->found; i++)
        free(self->visits[self->queue[i]].path);
    return error;
}

tarry_error *recode_tree(recoder *coder, const arguments *given,
                         const tarry_save_options *options) {
    copier self = {.coder = coder};
    tarry_error *error =
        tarry_tree_load(given->engine, given->files[0], TARRY_FILE_MAP, &self.from);
    if (!error)
        error = tarry_tree_create(given->engine, &self.to);
    const size_t count = tarry_tree_count(self.from);
    self.visits = calloc(count + 1, sizeof *self.visits);
    self.queue = calloc(count + 1, sizeof *self.queue);
    if (!error)
        error = self.visits && self.queue ? copy_tree(&self) : out_of_memory();
    if (!error)
        error = tarry_tree_save(self.to, given->files[1], options, NULL);
    free(self.visits);
    free(self.queue);
    tarry_tree_release(self.from);
    tarry_tree_release(self.to);
    return error;
}
