/* Gathers the entries and metadata of an index's shards. */
#include "ndarray/formats/safetensors/sharded.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/formats/base/json.h"
#include "ndarray/formats/safetensors/safetensors.h"
#include "ndarray/formats/safetensors/shard_names.h"

typedef struct {
    tarry__contents *contents; /* owns the shards' sources too */
    tarry__route route;        /* to the index */
    const char *index_path;    /* the one of those that the shards lie beside, once it is known */
    tarry__growable shards;    /* of tarry__contents */
    json_t *numbers;           /* from a shard's name to its place in that list */
    json_t *keys;              /* the metadata keys so far */
} gathering;

/* The first value for a key stands. */
static tarry_error *merge_metadata(gathering *all, const char *key, const char *value) {
    if (json_object_get(all->keys, key))
        return NULL;
    if (json_object_set_new_nocheck(all->keys, key, json_true()) != 0)
        return tarry__no_memory();
    return tarry__contents_add_metadata(all->contents, key, value);
}

static tarry_error *read_shard(gathering *all, const char *name) {
    /* The name alone is judged: caches of models keep shards as links to files elsewhere. */
    if (!tarry__path_stays_in_folder(name))
        return tarry__malformed("it lies outside the index's folder");
    tarry_error *error =
        all->index_path ? NULL : tarry__find_shard(&all->route, name, &all->index_path);
    if (error)
        return error;
    json_int_t number = (json_int_t)all->shards.count;
    tarry__contents *shard = tarry__growable_extend(&all->shards, sizeof *shard, 1);
    if (!shard)
        return tarry__no_memory();
    *shard = (tarry__contents){0};
    if (json_object_set_new_nocheck(all->numbers, name, json_integer(number)) != 0)
        return tarry__no_memory();

    tarry__source *source = NULL;
    char *path = tarry__path_beside(all->index_path, name);
    error = path ? tarry__contents_open(all->contents, path, &source) : tarry__no_memory();
    free(path);
    if (!error)
        error = tarry__safetensors_read(shard, source);
    if (!error)
        error = tarry__contents_index(shard);
    const tarry_metadata *metadata = shard->metadata.items;
    for (size_t i = 0; !error && i < shard->metadata.count; i++)
        error = merge_metadata(all, metadata[i].key, metadata[i].value);
    return error;
}

static tarry_error *add_tensor(gathering *all, const char *name, const char *shard_name) {
    if (!*shard_name)
        return tarry__malformed("the shard of entry '%s' is not a file name", name);
    tarry_error *error =
        json_object_get(all->numbers, shard_name) ? NULL : read_shard(all, shard_name);
    if (error)
        return tarry__error_wrap(error, "shard '%s'", shard_name);
    const tarry__contents *shards = all->shards.items;
    json_int_t number = json_integer_value(json_object_get(all->numbers, shard_name));
    const tarry__file_entry *entry = tarry__contents_find(&shards[number], name);
    if (!entry)
        return tarry__malformed("shard '%s' lacks entry '%s'", shard_name, name);
    return tarry__contents_add(all->contents, entry);
}

/* Calls `take` with the text of a key and of its value, which is empty if that is no string. */
static tarry_error *take_pair(gathering *all, const char *key, const json_t *value,
                              tarry_error *(*take)(gathering *, const char *, const char *)) {
    char *key_text = tarry__json_unescape(key);
    char *value_text = tarry__json_unescape(json_is_string(value) ? json_string_value(value) : "");
    tarry_error *error =
        key_text && value_text ? take(all, key_text, value_text) : tarry__no_memory();
    free(key_text);
    free(value_text);
    return error;
}

static tarry_error *gather(gathering *all, const json_t *index) {
    json_t *weights = json_object_get(index, "weight_map");
    json_t *metadata = json_object_get(index, "metadata");
    if (!json_is_object(weights))
        return tarry__malformed("the JSON is no safetensors index: it has no 'weight_map' object");
    tarry_error *error = tarry__check_entry_count(json_object_size(weights));
    const char *key;
    json_t *value;
    json_object_foreach (metadata, key, value) {
        if (!error && json_is_string(value))
            error = take_pair(all, key, value, merge_metadata);
    }
    json_object_foreach (weights, key, value) {
        if (!error)
            error = take_pair(all, key, value, add_tensor);
    }
    return error;
}

tarry_error *tarry__sharded_read(tarry__contents *contents, tarry__source *source) {
    json_t *index = NULL;
    gathering all = {contents, .numbers = json_object(), .keys = json_object()};
    tarry_error *error = all.numbers && all.keys ? tarry__json_read(source, 0, source->size, &index)
                                                 : tarry__no_memory();
    if (!error && !(error = tarry__route_trace(&all.route, source->path)))
        error = gather(&all, index);
    tarry__route_free(&all.route);
    tarry__contents *shards = all.shards.items;
    for (size_t i = 0; i < all.shards.count; i++)
        tarry__contents_free(&shards[i]);
    free(shards);
    json_decref(all.numbers);
    json_decref(all.keys);
    json_decref(index);
    return error;
}
