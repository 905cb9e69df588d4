/* Loads a file's entries and saves them again. */
#include "cli/convert.h"

#include <stdlib.h>
#include <string.h>

#include "cli/escape.h"

/* The metadata has room for one more than the input has. */
typedef struct {
    tarry_engine *engine;
    tarry_format format;
    const char **names;
    tarry_array **arrays; /* owned */
    size_t count;
    tarry_metadata *metadata;
    size_t metadata_count;
    char *outline; /* owned, if it came from an entry */
} output;

static bool holds(tarry_format format, const char *key) {
    return format == TARRY_FORMAT_NPZ ? strcmp(key, TARRY_TREE_KEY) == 0
                                      : format != TARRY_FORMAT_NPY;
}

static tarry_error *outline_to_metadata(output *to, tarry_array *array) {
    size_t length = (size_t)tarry_array_size(array);
    to->outline = calloc(length + 1, 1);
    if (!to->outline)
        return out_of_memory();
    to->metadata[to->metadata_count++] = (tarry_metadata){TARRY_TREE_KEY, to->outline};
    return tarry_array_read(array, to->outline, length, TARRY_FOREVER);
}

static tarry_error *add_entry(output *to, tarry_file *from, const tarry_file_entry *entry) {
    tarry_array *array = NULL;
    tarry_error *error = tarry_file_load(from, entry->name, &array);
    if (error)
        return error;
    if (entry->dtype == TARRY_U8 && strcmp(entry->name, TARRY_TREE_KEY) == 0) {
        error = outline_to_metadata(to, array);
        tarry_array_release(array);
    } else {
        to->names[to->count] = entry->name;
        to->arrays[to->count++] = array;
    }
    return error;
}

static tarry_error *gather(output *to, tarry_file *from) {
    size_t entry_count = tarry_file_count(from);
    size_t metadata_count = tarry_file_metadata_count(from);
    to->names = calloc(entry_count + 1, sizeof *to->names);
    to->arrays = calloc(entry_count + 1, sizeof *to->arrays);
    to->metadata = calloc(metadata_count + 1, sizeof *to->metadata);
    if (!to->names || !to->arrays || !to->metadata)
        return out_of_memory();
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < entry_count; i++)
        error = add_entry(to, from, tarry_file_at(from, i));
    const tarry_metadata *metadata = tarry_file_metadata(from);
    for (size_t i = 0; !error && i < metadata_count; i++) {
        if (holds(to->format, metadata[i].key))
            to->metadata[to->metadata_count++] = metadata[i];
    }
    return error;
}

static tarry_error *save(const output *to, tarry_file *from, const char *path, bool deflate) {
    tarry_save_options options = {.size = sizeof options,
                                  .flags = deflate ? TARRY_SAVE_DEFLATE : 0,
                                  .metadata = to->metadata,
                                  .metadata_count = to->metadata_count};
    tarry_error *error =
        tarry_file_save(to->engine, path, to->names, to->arrays, to->count, &options, NULL);
    const tarry_metadata *metadata = tarry_file_metadata(from);
    for (size_t i = 0; !error && i < tarry_file_metadata_count(from); i++) {
        if (holds(to->format, metadata[i].key))
            continue;
        fprintf(stderr, "tarry: warning: %s has no place for the metadata '",
                tarry_format_name(to->format));
        write_escaped(stderr, metadata[i].key);
        fputs("', which was left out\n", stderr);
    }
    return error;
}

tarry_error *run_convert(const arguments *given) {
    output to = {.engine = given->engine, .format = tarry_format_of_path(given->files[1])};
    tarry_file *from = NULL;
    tarry_error *error =
        tarry_file_open(given->engine, given->files[0], TARRY_FILE_MAP | TARRY_FILE_DEFER, &from);
    if (!error)
        error = gather(&to, from);
    if (!error)
        error = save(&to, from, given->files[1], given->has_option);
    for (size_t i = 0; i < to.count; i++)
        tarry_array_release(to.arrays[i]);
    free(to.names);
    free(to.arrays);
    free(to.metadata);
    free(to.outline);
    tarry_file_release(from);
    return error;
}
