/* Making, recognising and finding the names of shards. */
#include "ndarray/formats/safetensors/shard_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/error.h"

#define EXTENSION ".safetensors"

static size_t measure_stem(const char *path) {
    static const char *const suffixes[] = {EXTENSION ".index.json", ".index.json", ".json", ""};
    size_t i = 0;
    while (!tarry__path_ends_with(path, suffixes[i]))
        i++;
    return strlen(path) - strlen(suffixes[i]);
}

char *tarry__shard_path(const char *index, size_t number, size_t count, unsigned generation) {
    char tag[16] = "", *path = NULL;
    if (generation > 0)
        snprintf(tag, sizeof tag, ".%u", generation);
    int size = asprintf(&path, "%.*s-%05zu-of-%05zu%s" EXTENSION, (int)measure_stem(index), index,
                        number, count, tag);
    return size < 0 ? NULL : path;
}

bool tarry__is_shard_of(const char *index, const char *name) {
    const char *stem = tarry__path_name(index);
    size_t stem_size = measure_stem(stem);
    if (strncmp(name, stem, stem_size) != 0)
        return false;
    const char *rest = name + stem_size;
    int size = 0;
    sscanf(rest, "-%*[0-9]-of-%*[0-9]%*[.0-9]%n", &size);
    return size > 0 && strcmp(rest + size - 1, EXTENSION) == 0;
}

tarry_error *tarry__shard_exists(const char *index, const char *name, bool *out) {
    char *path = tarry__path_beside(index, name);
    if (!path)
        return tarry__no_memory();
    *out = tarry__path_exists(path);
    free(path);
    return NULL;
}

tarry_error *tarry__find_shard(const tarry__route *route, const char *name, const char **index) {
    const char *found = NULL;
    for (size_t i = 0; route->count > 1 && i < route->count; i++) {
        bool exists = false;
        tarry_error *error = tarry__shard_exists(route->paths[i], name, &exists);
        if (error)
            return error;
        if (exists && (!found || (!tarry__is_shard_of(found, name) &&
                                  tarry__is_shard_of(route->paths[i], name))))
            found = route->paths[i];
    }
    *index = found ? found : route->paths[0];
    return NULL;
}
