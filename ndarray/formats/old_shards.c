#include "ndarray/formats/old_shards.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "engine/system/descriptors.h"
#include "ndarray/formats/json.h"
#include "ndarray/formats/shard_names.h"

/* Leaves `out` alone if the file is no JSON. */
static tarry_error *read_index(const char *path, json_t **out) {
    tarry__source *source = NULL;
    tarry_error *error = tarry__source_open(path, &source);
    if (!error)
        error = tarry__json_read(source, 0, source->size, out);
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
    json_t *index = NULL;
    *home = route->paths[route->count - 1];
    tarry_error *error = read_index(*home, &index);
    const char *name = first_own_shard(route, index);
    bool exists = false;
    for (size_t i = route->count; name && !error && !exists && i-- > 0;) {
        if ((error = tarry__shard_exists(route->paths[i], name, &exists)) || !exists)
            continue;
        *home = route->paths[i];
        if (!(*shard = tarry__path_beside(*home, name)))
            error = tarry__no_memory();
    }
    json_decref(index);
    return error;
}

/* A copy may have been laid out anew, or given notes. Far larger files are not worth reading. */
static bool may_be_copy(const char *name, const struct stat *status, const struct stat *original) {
    const off_t most = 4 * original->st_size + (64 << 10);
    return S_ISREG(status->st_mode) && (status->st_size == original->st_size ||
                                        (strstr(name, ".json") && status->st_size <= most));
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

/* Whoever keeps a checkpoint by copying its index, or by a hard link to it, needs the shards. */
static tarry_error *find_copy(const char *home, const json_t *index, bool *found) {
    struct stat original, status;
    char *path = tarry__path_beside(home, ".");
    if (!path)
        return tarry__no_memory();
    tarry__stdio_reserve();
    DIR *folder = stat(home, &original) == 0 ? opendir(path) : NULL;
    tarry__stdio_release();
    free(path);
    if (!folder)
        return NULL;
    tarry_error *error = NULL;
    for (const struct dirent *each; !error && !*found && (each = readdir(folder));) {
        if (strcmp(each->d_name, tarry__path_name(home)) == 0 ||
            tarry__path_ends_with(each->d_name, ".tmp") ||
            fstatat(dirfd(folder), each->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !may_be_copy(each->d_name, &status, &original))
            continue;
        json_t *other = NULL;
        path = tarry__path_beside(home, each->d_name);
        error = path ? read_index(path, &other) : tarry__no_memory();
        *found = shares_an_entry(index, other);
        json_decref(other);
        free(path);
    }
    closedir(folder);
    return error;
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
    json_t *index = NULL, *seen = json_object();
    bool has_copy = false;
    tarry_error *error = seen ? read_index(home, &index) : tarry__no_memory();
    if (index)
        error = find_copy(home, index, &has_copy);
    if (!error && !has_copy)
        error = list_each_once(journal, route, home, index, seen);
    json_decref(index);
    json_decref(seen);
    return error;
}
