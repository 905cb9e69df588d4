/* Reads the index that a save replaces, and looks for copies of it. */
#include "ndarray/formats/safetensors/old_shards.h"

#include <stdlib.h>
#include <string.h>

#include "engine/system/files/folder.h"
#include "ndarray/formats/base/json.h"
#include "ndarray/formats/safetensors/shard_names.h"

typedef struct {
    json_t *json; /* NULL if the file is missing or no JSON */
    uint64_t size;
} index_file;

static tarry_error *read_index(const char *path, index_file *out) {
    tarry__source *source = NULL;
    tarry_error *error = tarry__source_open(path, &source);
    if (!error) {
        out->size = source->size;
        error = tarry__json_read(source, 0, source->size, &out->json);
    }
    tarry__source_release(source);
    if (tarry_error_code(error) == TARRY_ERR_NO_MEMORY)
        return error;
    tarry_error_release(error);
    return NULL;
}

/* Other files that an index names are not ours. */
static bool is_own(const tarry__route *route, const char *name) {
    for (size_t i = 0; name && i < route->count; i++) {
        if (tarry__is_shard_of(route->paths[i], name))
            return true;
    }
    return false;
}

static const char *first_own_shard(const tarry__route *route, const json_t *index) {
    const char *key;
    json_t *name;
    json_object_foreach (json_object_get(index, "weight_map"), key, name) {
        if (is_own(route, json_string_value(name)))
            return json_string_value(name);
    }
    return NULL;
}

tarry_error *tarry__locate_old_shards(const tarry__route *route, const char **home, char **shard) {
    index_file index = {0};
    *home = route->paths[route->count - 1];
    tarry_error *error = read_index(*home, &index);
    const char *name = first_own_shard(route, index.json);
    bool exists = false;
    for (size_t i = route->count; name && !error && !exists && i-- > 0;) {
        if ((error = tarry__shard_exists(route->paths[i], name, &exists)) || !exists)
            continue;
        *home = route->paths[i];
        if (!(*shard = tarry__path_beside(*home, name)))
            error = tarry__no_memory();
    }
    json_decref(index.json);
    return error;
}

/* A copy may have been laid out anew, or given notes. Far larger files are not worth reading. */
static bool may_be_copy(const char *name, uint64_t size, uint64_t original_size) {
    const uint64_t most = 4 * original_size + (64 << 10);
    return !tarry__path_ends_with(name, ".tmp") &&
           (size == original_size || (strstr(name, ".json") && size <= most));
}

static bool shares_an_entry(const json_t *index, const json_t *other) {
    const json_t *weights = json_object_get(index, "weight_map");
    const char *key;
    json_t *name;
    json_object_foreach (json_object_get(other, "weight_map"), key, name) {
        if (json_equal(name, json_object_get(weights, key)))
            return true;
    }
    return false;
}

typedef struct {
    const char *home;
    const index_file *index;
    bool found;
    tarry_error *error;
} copy_search;

static bool look_at_file(void *data, const char *name, uint64_t size) {
    copy_search *search = data;
    if (!may_be_copy(name, size, search->index->size))
        return true;
    index_file other = {0};
    char *path = tarry__path_beside(search->home, name);
    search->error = path ? read_index(path, &other) : tarry__no_memory();
    search->found = shares_an_entry(search->index->json, other.json);
    json_decref(other.json);
    free(path);
    return !search->error && !search->found;
}

/* Whoever keeps a checkpoint by copying its index, or by a hard link to it, needs the shards. */
static tarry_error *find_copy(const char *home, const index_file *index, bool *found) {
    copy_search search = {.home = home, .index = index};
    tarry_error *error = tarry__visit_files_beside(home, look_at_file, &search);
    *found = search.found;
    return error ? error : search.error;
}

static tarry_error *list_each_once(tarry__journal *journal, const tarry__route *route,
                                   const char *home, const json_t *index, json_t *seen) {
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(index, "weight_map"), key, value) {
        const char *name = json_string_value(value);
        if (!is_own(route, name) || json_object_get(seen, name))
            continue;
        char *path = tarry__path_beside(home, name);
        tarry_error *error = path && json_object_set_new(seen, name, json_true()) == 0
                                 ? tarry__journal_add(journal, TARRY__JOURNAL_OLD_SHARD, path, NULL)
                                 : tarry__no_memory();
        free(path);
        if (error)
            return error;
    }
    return NULL;
}

tarry_error *tarry__list_old_shards(tarry__journal *journal, const tarry__route *route,
                                    const char *home) {
    index_file index = {0};
    json_t *seen = json_object();
    bool has_copy = false;
    tarry_error *error = seen ? read_index(home, &index) : tarry__no_memory();
    if (index.json)
        error = find_copy(home, &index, &has_copy);
    if (!error && !has_copy)
        error = list_each_once(journal, route, home, index.json, seen);
    json_decref(index.json);
    json_decref(seen);
    return error;
}
