/* Saving a tree: its arrays under their dotted names, and an outline if the names leave anything
 * untold. The tree is read under its mutex, and the save is queued afterwards. */
#include <search.h>
#include <stdlib.h>

#include "engine/base/sized.h"
#include "engine/base/text.h"
#include "ndarray/trees/outline.h"
#include "ndarray/trees/pointer_map.h"
#include "ndarray/trees/ties.h"
#include "ndarray/trees/walk.h"

typedef struct {
    tarry_format format;
    void *leaf_names;              /* owns them, for tsearch */
    tarry__growable names, arrays; /* of the file's entries; borrowed */
    tarry__growable order;         /* the ids of the outline's nodes */
    size_t *positions;             /* each id's place in that order */
    tarry__pointer_map tied; /* from an array to the place of its first node, in `positions` */
    json_t *ties;            /* between different arrays */
    bool needs_outline;
    char *outline;
} contents;

static tarry_error *check_node(void *data, const tarry__tree_visit *visit) {
    const contents *found = data;
    const tarry__tree_node *node = visit->node;
    if (node->kind == TARRY_NODE_POINTER)
        return tarry__invalid("an opaque pointer cannot be saved");
    if (found->format == TARRY_FORMAT_NPY && node->kind != TARRY_NODE_ARRAY)
        return tarry__invalid("a .npy file holds one array and nothing else");
    if (visit->is_first && node->kind == TARRY_NODE_TEXT && !tarry__is_utf8(node->text))
        return tarry__invalid("the text is not UTF-8");
    return NULL;
}

static tarry_error *add_entry(contents *found, const char *name, tarry_array *array) {
    const char **name_slot = tarry__growable_extend(&found->names, sizeof name, 1);
    tarry_array **array_slot = tarry__growable_extend(&found->arrays, sizeof array, 1);
    if (!name_slot || !array_slot)
        return tarry__no_memory();
    *name_slot = name;
    *array_slot = array;
    return NULL;
}

static int compare_text(const void *a, const void *b) {
    return strcmp(a, b);
}

static tarry_error *add_leaf(contents *found, const tarry__tree_visit *visit) {
    char *name = strdup(visit->id == TARRY_ROOT ? TARRY__ROOT_ARRAY_NAME : visit->path);
    char **kept = name ? tsearch(name, &found->leaf_names, compare_text) : NULL;
    if (!kept || *kept != name) {
        free(name);
        return kept ? tarry__invalid("two paths have this dotted name") : tarry__no_memory();
    }
    if (visit->node->kind != TARRY_NODE_ARRAY)
        return NULL;
    if (tarry__is_outline_key(*kept))
        return tarry__invalid("the name is reserved");
    return add_entry(found, *kept, visit->node->array);
}

/* Whether loading by dotted names alone would make this node again. */
static bool names_tell(const contents *found, const tarry__tree_visit *visit) {
    const tarry__tree_node *node = visit->node;
    if (node->kind == TARRY_NODE_ARRAY)
        return visit->id != TARRY_ROOT || found->format == TARRY_FORMAT_NPY;
    if (node->kind != TARRY_NODE_DICT)
        return false;
    for (size_t i = 0; i < node->edges.count; i++)
        if (strchr(tarry__tree_node_edge(node, i)->name, '.'))
            return false;
    return node->edges.count > 0 || visit->id == TARRY_ROOT;
}

/* Nodes that hold the same array become one node of the outline. */
static tarry_error *place_node(contents *found, const tarry__tree_visit *visit) {
    size_t *position = &found->positions[visit->id];
    if (visit->node->kind == TARRY_NODE_ARRAY) {
        void **first = tarry__pointer_map_place(&found->tied, visit->node->array);
        if (!first)
            return tarry__no_memory();
        if (*first) {
            *position = *(size_t *)*first;
            found->needs_outline = true;
            return NULL;
        }
        *first = position;
    }
    *position = found->order.count;
    tarry_node_id *slot = tarry__growable_extend(&found->order, sizeof *slot, 1);
    if (!slot)
        return tarry__no_memory();
    *slot = visit->id;
    return NULL;
}

static tarry_error *gather_node(void *data, const tarry__tree_visit *visit) {
    contents *found = data;
    if (!tarry__is_utf8(visit->path))
        return tarry__invalid("the name is not UTF-8");
    found->needs_outline |= !visit->is_first || !names_tell(found, visit);
    tarry_error *error = visit->is_first ? place_node(found, visit) : NULL;
    return !error && tarry__tree_node_is_leaf(visit->node) ? add_leaf(found, visit) : error;
}

/* The first walk keeps nothing, so a tree past the limits is refused before it costs memory. */
static tarry_error *gather(contents *found, tarry_tree *tree) {
    if (tree->nodes.count == 0)
        return tarry__invalid("the tree has no root");
    tarry_error *error = tarry__tree_walk(tree, TARRY__WALK_PATHS, check_node, found);
    if (error)
        return error;
    found->positions = calloc(tree->nodes.count, sizeof *found->positions);
    if (!found->positions)
        return tarry__no_memory();
    error = tarry__tree_walk(tree, TARRY__WALK_PATHS, gather_node, found);
    if (!error)
        error = tarry__ties_find(tree, found->order.items, found->order.count, &found->ties);
    if (error || (!found->needs_outline && json_array_size(found->ties) == 0))
        return error;
    return tarry__outline_write(tree, found->order.items, found->order.count, found->positions,
                                found->ties, &found->outline);
}

static void free_contents(contents *found) {
    tdestroy(found->leaf_names, free);
    free(found->names.items);
    free(found->arrays.items);
    free(found->order.items);
    free(found->positions);
    tarry__pointer_map_free(&found->tied);
    json_decref(found->ties);
    free(found->outline);
}

/* The caller's metadata may come from an earlier file, whose outline no longer holds. */
static tarry_error *merge_metadata(tarry_save_options *options, const char *outline,
                                   tarry_metadata **out) {
    if (options->metadata_count > 0 && !options->metadata)
        return tarry__invalid("metadata is NULL");
    size_t room = options->metadata_count + 1, count = 0;
    *out = room > 0 ? calloc(room, sizeof **out) : NULL;
    if (!*out)
        return tarry__no_memory();
    for (size_t i = 0; i < options->metadata_count; i++)
        if (!options->metadata[i].key || !tarry__is_outline_key(options->metadata[i].key))
            (*out)[count++] = options->metadata[i];
    if (outline)
        (*out)[count++] = (tarry_metadata){TARRY_TREE_KEY, outline};
    options->metadata = *out;
    options->metadata_count = count;
    return NULL;
}

static tarry_error *save(tarry_tree *tree, const char *path, tarry_save_options *options,
                         tarry_var **done) {
    contents found = {.format = options->format ? options->format : tarry_format_of_path(path)};
    found.needs_outline = (options->flags & TARRY_SAVE_OUTLINE) && found.format != TARRY_FORMAT_NPY;
    options->flags &= ~(uint32_t)TARRY_SAVE_OUTLINE;
    tarry_metadata *metadata = NULL;
    tarry__mutex_lock(&tree->mutex);
    tarry_error *error = gather(&found, tree);
    tarry__mutex_unlock(&tree->mutex);
    if (!error)
        error = merge_metadata(options, found.outline, &metadata);
    if (error)
        error = tarry__error_wrap(error, "cannot save the tree to %s", path);
    else
        error = tarry_file_save(tree->engine, path, found.names.items, found.arrays.items,
                                found.arrays.count, options, done);
    free(metadata);
    free_contents(&found);
    return error;
}

tarry_error *tarry_tree_save(tarry_tree *tree, const char *path, const tarry_save_options *options,
                             tarry_var **done) {
    if (done)
        *done = NULL;
    if (!tree || !path)
        return tarry__null_argument(tree ? "path" : "tree");
    tarry_save_options ours;
    tarry_error *error = tarry__engine_check(tree->engine, __func__);
    if (!error)
        error = tarry__sized_read(&ours, sizeof ours, options, "tarry_save_options");
    ours.size = sizeof ours;
    return error ? error : save(tree, path, &ours, done);
}
