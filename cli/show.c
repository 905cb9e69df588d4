/* Prints what a file or a model holds. */
#include "cli/show.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "cli/escape.h"
#include "cli/recode.h"

enum {
    MAX_NAME_COLUMN = 60,
    MAX_GGUF_VALUE = 200 /* bytes; it may be a whole vocabulary */
};

/* Without the suffix of a scheme. The stream may be NULL. */
static size_t write_name(FILE *stream, const tarry_file_entry *entry) {
    return write_escaped_part(stream, entry->name, stem_length(entry));
}

/* A quantised weight has the shape of the floats that it stands for. */
static void print_entry(const tarry_file_entry *entry, size_t name_column) {
    const char *scheme = tarry_scheme_name(entry->scheme);
    const size_t ndim = entry->ndim - (scheme != NULL);
    const int64_t group = scheme ? tarry_scheme_group_size(entry->scheme, entry->shape[ndim]) : 1;
    fputs("  ", stdout);
    for (size_t width = write_name(stdout, entry); width < name_column; width++)
        putchar(' ');
    printf("  %-11s  (", entry->unsupported ? "unsupported"
                         : scheme           ? scheme
                                            : tarry_dtype_name(entry->dtype));
    for (size_t axis = 0; axis < ndim; axis++)
        printf("%s%" PRIu64, axis > 0 ? ", " : "",
               (uint64_t)entry->shape[axis] * (uint64_t)(axis + 1 == ndim ? group : 1));
    fputs(ndim == 1 ? ",)" : ")", stdout);
    if (scheme)
        printf("  in groups of %" PRId64, group);
    if (entry->unsupported) {
        fputs("  ", stdout);
        write_escaped(stdout, entry->unsupported);
    }
    putchar('\n');
}

static void print_entries(const tarry_file *file) {
    size_t count = tarry_file_count(file), name_column = 0;
    for (size_t i = 0; i < count; i++) {
        size_t width = write_name(NULL, tarry_file_at(file, i));
        if (width > name_column && width <= MAX_NAME_COLUMN)
            name_column = width;
    }
    printf("entries: %zu\n", count);
    for (size_t i = 0; i < count; i++)
        print_entry(tarry_file_at(file, i), name_column);
}

static void print_metadata(const tarry_file *file) {
    const tarry_metadata *metadata = tarry_file_metadata(file);
    for (size_t i = 0; i < tarry_file_metadata_count(file); i++) {
        fputs(i == 0 ? "metadata:\n  " : "  ", stdout);
        write_escaped(stdout, metadata[i].key);
        fputs(": ", stdout);
        const size_t size = strlen(metadata[i].value);
        const bool is_cut = tarry_file_format(file) == TARRY_FORMAT_GGUF && size > MAX_GGUF_VALUE;
        write_escaped_part(stdout, metadata[i].value, is_cut ? MAX_GGUF_VALUE : size);
        if (is_cut)
            printf("... (%zu bytes)", size);
        putchar('\n');
    }
}

static tarry_error *load_values(tarry_file *file, const tarry_file_entry *entry,
                                tarry_array **out) {
    tarry_error *error = tarry_file_load(file, entry->name, out);
    if (error || entry->scheme == TARRY_NO_SCHEME)
        return error;
    tarry_array *groups = *out;
    tarry_scope *scope = tarry_scope_open(tarry_array_engine(groups));
    *out = tarry_array_retain(tarry_op_dequantize(scope, groups, entry->scheme, TARRY_F32));
    tarry_array_release(groups);
    return tarry_scope_close(scope);
}

static tarry_error *print_values(tarry_file *file, const tarry_file_entry *entry) {
    tarry_array *array = NULL;
    char *text = NULL;
    tarry_print_options options = {.size = sizeof options, .indent = 2};
    tarry_error *error = load_values(file, entry, &array);
    if (!error)
        error = tarry_array_to_text(array, &options, TARRY_FOREVER, &text);
    if (!error)
        printf("values:\n  %s\n", text);
    tarry_text_release(text);
    tarry_array_release(array);
    return error;
}

static tarry_error *show_model(const arguments *given) {
    tarry_graph *graph = NULL;
    char *text = NULL;
    tarry_graph_options options = {.size = sizeof options, .flags = TARRY_GRAPH_MAP_WEIGHTS};
    tarry_error *error = tarry_onnx_load(given->engine, given->files[0], &options, &graph);
    if (!error)
        error = tarry_graph_to_text(
            graph, given->has_option ? TARRY_GRAPH_DOT : TARRY_GRAPH_SUMMARY, &text);
    if (!error) {
        fputs(given->has_option ? "" : "format: onnx\n", stdout);
        fputs(text, stdout);
    }
    tarry_text_release(text);
    tarry_graph_release(graph);
    return error;
}

/* A model has no signature, so what is no file of arrays is tried as one. If it is neither, its
 * extension tells which error helps. */
static tarry_error *show_other(const arguments *given, tarry_error *as_arrays) {
    const char *extension = strrchr(given->files[0], '.');
    tarry_error *as_model = show_model(given);
    bool is_model = !as_model || (extension && strcasecmp(extension, ".onnx") == 0);
    tarry_error_release(is_model ? as_arrays : as_model);
    return is_model ? as_model : as_arrays;
}

tarry_error *run_show(const arguments *given) {
    if (given->has_option)
        return show_model(given);
    tarry_file *file = NULL;
    tarry_error *error = tarry_file_open(given->engine, given->files[0], TARRY_FILE_MAP, &file);
    if (error)
        return tarry_format_of_path(given->files[0]) ? error : show_other(given, error);
    printf("format: %s\n", tarry_format_name(tarry_file_format(file)));
    print_entries(file);
    print_metadata(file);
    if (tarry_file_count(file) == 1 && !tarry_file_at(file, 0)->unsupported)
        error = print_values(file, tarry_file_at(file, 0));
    tarry_file_release(file);
    return error;
}
