/* Loads a file's entries and saves them again. */
#include "cli/convert.h"

#include <stdlib.h>
#include <string.h>

#include "cli/escape.h"
#include "cli/recode_tree.h"

/* The metadata has room for one more than the input has. */
typedef struct {
    tarry_engine *engine;
    tarry_format format;
    recoder coder;
    char **names;         /* owned */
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

static char *new_name(const tarry_file_entry *entry, tarry_scheme scheme) {
    if (scheme == entry->scheme)
        return strdup(entry->name);
    const int stem = (int)stem_length(entry);
    char *name = NULL;
    return asprintf(&name, "%.*s%s", stem, entry->name, suffix_of(scheme).text) < 0 ? NULL : name;
}

static tarry_error *add_entry(output *to, tarry_file *from, const tarry_file_entry *entry) {
    tarry_array *array = NULL;
    tarry_error *error = tarry_file_load(from, entry->name, &array);
    if (error)
        return error;
    if (entry->dtype == TARRY_U8 && strcmp(entry->name, TARRY_TREE_KEY) == 0) {
        error = outline_to_metadata(to, array);
        tarry_array_release(array);
        return error;
    }
    weight item = {entry->name, array, entry->scheme};
    error = recode(&to->coder, &item);
    if (!(to->names[to->count] = new_name(entry, item.scheme)) && !error)
        error = out_of_memory();
    to->arrays[to->count++] = item.array;
    if (!error && item.scheme != TARRY_NO_SCHEME && to->format == TARRY_FORMAT_NPY)
        return tarry_error_create(TARRY_ERR_INVALID,
                                  "npy has no place for the scheme of a quantised weight");
    return error;
}

static tarry_error *save_entries(output *to, tarry_file *from, const char *path,
                                 tarry_save_options options) {
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < tarry_file_count(from); i++)
        error = add_entry(to, from, tarry_file_at(from, i));
    options.metadata_count = to->metadata_count;
    return error ? error
                 : tarry_file_save(to->engine, path, (const char *const *)to->names, to->arrays,
                                   to->count, &options, NULL);
}

static tarry_error *save(output *to, tarry_file *from, const arguments *given) {
    const bool recodes = recoder_has_work(&to->coder);
    bool has_outline = tarry_file_find(from, TARRY_TREE_KEY);
    const tarry_metadata *metadata = tarry_file_metadata(from);
    for (size_t i = 0; i < tarry_file_metadata_count(from); i++) {
        const bool is_outline = strcmp(metadata[i].key, TARRY_TREE_KEY) == 0;
        has_outline |= is_outline;
        if (holds(to->format, metadata[i].key) && !(is_outline && recodes))
            to->metadata[to->metadata_count++] = metadata[i];
    }
    tarry_save_options options = {.size = sizeof options,
                                  .flags = given->has_option ? TARRY_SAVE_DEFLATE : 0,
                                  .metadata = to->metadata,
                                  .metadata_count = to->metadata_count};
    if (!has_outline || !recodes)
        return save_entries(to, from, given->files[1], options);
    options.flags |= TARRY_SAVE_OUTLINE;
    return recode_tree(&to->coder, given, &options);
}

static void warn_of_metadata(tarry_format format, const tarry_file *from) {
    const tarry_metadata *metadata = tarry_file_metadata(from);
    for (size_t i = 0; i < tarry_file_metadata_count(from); i++) {
        if (holds(format, metadata[i].key))
            continue;
        fprintf(stderr, "tarry: warning: %s has no place for the metadata '",
                tarry_format_name(format));
        write_escaped(stderr, metadata[i].key);
        fputs("', which was left out\n", stderr);
    }
}

tarry_error *run_convert(const arguments *given) {
    output to = {.engine = given->engine, .format = tarry_format_of_path(given->files[1])};
    tarry_file *from = NULL;
    tarry_error *error =
        tarry_file_open(given->engine, given->files[0], TARRY_FILE_MAP | TARRY_FILE_DEFER, &from);
    if (error)
        return error;
    recoder_start(&to.coder, given, from);
    to.names = calloc(tarry_file_count(from) + 1, sizeof *to.names);
    to.arrays = calloc(tarry_file_count(from) + 1, sizeof *to.arrays);
    to.metadata = calloc(tarry_file_metadata_count(from) + 1, sizeof *to.metadata);
    if (!to.format) /* which the save refuses, before any work is spent */
        error = tarry_file_save(to.engine, given->files[1], NULL, NULL, 0, NULL, NULL);
    else
        error = to.names && to.arrays && to.metadata ? save(&to, from, given) : out_of_memory();
    recoder_end(&to.coder, !error);
    if (!error)
        warn_of_metadata(to.format, from);
    for (size_t i = 0; to.names && to.arrays && i < to.count; i++) {
        free(to.names[i]);
        tarry_array_release(to.arrays[i]);
    }
    free(to.names);
    free(to.arrays);
    free(to.metadata);
    free(to.outline);
    tarry_file_release(from);
    return error;
}
