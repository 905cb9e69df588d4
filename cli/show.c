/* Prints what a file or a model holds. */
#include "cli/show.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "cli/escape.h"

enum {
    MAX_NAME_COLUMN = 60
};

static void print_entry(const tarry_file_entry *entry, size_t name_column) {
    fputs("  ", stdout);
    for (size_t width = write_escaped(stdout, entry->name); width < name_column; width++)
        putchar(' ');
    printf("  %-11s  (", entry->unsupported ? "unsupported" : tarry_dtype_name(entry->dtype));
    for (size_t axis = 0; axis < entry->ndim; axis++)
        printf("%s%" PRId64, axis > 0 ? ", " : "", entry->shape[axis]);
    fputs(entry->ndim == 1 ? ",)" : ")", stdout);
    if (entry->unsupported) {
        fputs("  ", stdout);
        write_escaped(stdout, entry->unsupported);
    }
    putchar('\n');
}

static void print_entries(const tarry_file *file) {
    size_t count = tarry_file_count(file), name_column = 0;
    for (size_t i = 0; i < count; i++) {
        size_t width = write_escaped(NULL, tarry_file_at(file, i)->name);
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
        write_escaped(stdout, metadata[i].value);
        putchar('\n');
    }
}

static tarry_error *print_values(tarry_file *file, const char *name) {
    tarry_array *array = NULL;
    char *text = NULL;
    tarry_print_options options = {.size = sizeof options, .indent = 2};
    tarry_error *error = tarry_file_load(file, name, &array);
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
        error = print_values(file, tarry_file_at(file, 0)->name);
    tarry_file_release(file);
    return error;
}
