/* Runs ONNX's own test cases, and prints a line for each.
 *
 * usage: tests/graph/onnx/cases [FOLDER...]
 *
 * A case is a folder with model.onnx, and test_data_set_N/input_N.pb and output_N.pb. It has to
 * pass or be refused at load as unsupported. A FOLDER is a case, holds cases, or names one of the
 * node cases of libonnx-testdata. Without any, all the node cases run, and enough of them have to
 * pass: also each one in onnx/node-cases.txt, where TARRY_TEST_DATA or ../shared/data has that
 * list. */
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tarry/tarry.h>
#include <unistd.h>

#include "engine/system/files/path.h"
#include "graph/node/handle.h"
#include "graph/node/type.h"
#include "graph/onnx/proto/tensor.h"
#include "ndarray/core/shape.h"

#define NODE_CASES "/usr/share/libonnx-testdata/data/node"
#define mismatch(...) tarry__errorf(TARRY_ERR_TASK, __VA_ARGS__)

enum {
    MIN_PASSED = 893,
    MAX_ENDS = 64,
    SKIPPED = 77
};

static tarry_engine *engine;
static json_t *passed; /* a set of names */
static int reported, failed, refused, left_out;
static double relative_tolerance, absolute_tolerance; /* of the case that runs */

static void report(const char *name, tarry_error *error) {
    printf("%sok %d - %s%s%s\n", error ? "not " : "", ++reported, name, error ? ": " : "",
           tarry_error_message(error));
    failed += error != NULL;
    tarry_error_release(error);
}

/* The cases were written through NumPy, which has no bfloat16. */
static tarry_error *convert(Onnx__TensorProto *tensor, const tarry_graph_value *value,
                            tarry_array **out) {
    if (value->dtype == TARRY_BF16 && tensor->data_type == ONNX__TENSOR_PROTO__DATA_TYPE__UINT16)
        tensor->data_type = ONNX__TENSOR_PROTO__DATA_TYPE__BFLOAT16;
    return tarry__onnx_tensor(&(tarry__onnx_tensors){.engine = engine}, tensor, out);
}

typedef struct {
    const uint8_t *at, *end;
} message;

static uint64_t take_varint(message *from) {
    uint64_t number = 0;
    for (int shift = 0; from->at < from->end && shift < 64; shift += 7) {
        number |= (uint64_t)(*from->at & 0x7f) << shift;
        if (*from->at++ < 0x80)
            break;
    }
    return number;
}

/* The next message in that field of a SequenceProto or an OptionalProto, which the schema lacks. */
static bool take_field(message *from, uint64_t field, message *out) {
    while (from->at < from->end) {
        const uint64_t key = take_varint(from), length = take_varint(from);
        if (key % 8 != 2 || length > (uint64_t)(from->end - from->at))
            continue;
        *out = (message){from->at, from->at + length};
        from->at = out->end;
        if (key / 8 == field)
            return true;
    }
    return false;
}

static tarry_error *read_tensor(message from, const tarry_graph_value *value, tarry_array **out) {
    Onnx__TensorProto *tensor =
        onnx__tensor_proto__unpack(NULL, (size_t)(from.end - from.at), from.at);
    if (!tensor)
        return mismatch("it holds no tensor");
    tarry_error *error = convert(tensor, value, out);
    onnx__tensor_proto__free_unpacked(tensor, NULL);
    return error;
}

static tarry_error *read_data(message from, const tarry_graph_value *value,
                              tarry_graph_data *data) {
    enum {
        TENSOR_FIELD = 3,
        SEQUENCE_FIELD = 5
    };
    const bool is_sequence = value->kind & TARRY_GRAPH_SEQUENCE;
    message inner = from;
    if (value->kind & TARRY_GRAPH_OPTIONAL &&
        !take_field(&from, is_sequence ? SEQUENCE_FIELD : TENSOR_FIELD, &inner)) {
        data->kind = TARRY_GRAPH_ABSENT;
        return NULL;
    }
    if (!is_sequence)
        return read_tensor(inner, value, &data->array);
    tarry_array **items = calloc((size_t)(inner.end - inner.at) + 1, sizeof(tarry_array *));
    tarry_error *error = items ? NULL : tarry__no_memory();
    data->kind = TARRY_GRAPH_SEQUENCE;
    data->items = items;
    for (message item; !error && take_field(&inner, TENSOR_FIELD, &item);)
        error = read_tensor(item, value, &items[data->count++]);
    return error;
}

/* Reads the file for an input or output of the graph. */
static tarry_error *read_end(tarry_graph *graph, tarry_graph_role role, size_t index,
                             const char *set, tarry_graph_data *end) {
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/%s_%zu.pb", set,
             role == TARRY_GRAPH_INPUTS ? "input" : "output", index);
    tarry_graph_value value = {.size = sizeof value};
    tarry__source *source = NULL;
    tarry_error *error = tarry_graph_describe(graph, role, index, &value);
    if (error || (error = tarry__source_open(path, &source)))
        return tarry__error_wrap(error, "%s", path);
    uint8_t *bytes = malloc(source->size + 1);
    error = bytes ? tarry__source_read(source, 0, bytes, source->size) : tarry__no_memory();
    end->name = value.name;
    if (!error)
        error = read_data((message){bytes, bytes + source->size}, &value, end);
    free(bytes);
    tarry__source_release(source);
    return error ? tarry__error_wrap(error, "%s", path) : NULL;
}

static void free_end(const tarry_graph_data *end) {
    tarry_array_release(end->array);
    for (size_t i = 0; i < end->count; i++)
        tarry_array_release(end->items[i]);
    free((void *)end->items);
}

static double tolerance_or(json_t *settings, const char *key, double fallback) {
    json_t *given = json_object_get(settings, key);
    return given ? json_number_value(given) : fallback;
}

/* These are ONNX's own, unless the case's data.json has others. Where dft_inverse should give 0,
 * its stored output has a rounding error of 2e-7. */
static void read_tolerances(const char *folder) {
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/data.json", folder);
    json_t *settings = json_load_file(path, 0, NULL);
    bool has_noise = strstr(tarry__path_name(folder), "dft_inverse");
    relative_tolerance = tolerance_or(settings, "rtol", 1e-3);
    absolute_tolerance = tolerance_or(settings, "atol", has_noise ? 1e-6 : 1e-7);
    json_decref(settings);
}

/* bfloat16 may be off by one unit in the last place. */
static bool is_close(double actual, double expected, tarry_dtype dtype) {
    if (!isfinite(expected))
        return isnan(expected) ? isnan(actual) : actual == expected;
    double relative = fmax(relative_tolerance, dtype == TARRY_BF16 ? 0x1p-7 : 0);
    return fabs(actual - expected) <= absolute_tolerance + relative * fabs(expected);
}

static tarry_error *read_as(tarry_scope *scope, tarry_array *array, tarry_dtype dtype, void *to) {
    return tarry_array_read(tarry_op_astype(scope, array, dtype), to,
                            (size_t)tarry_array_size(array) * 8, TARRY_FOREVER);
}

static tarry_error *compare_elements(tarry_scope *scope, tarry_array *actual,
                                     tarry_array *expected) {
    tarry_dtype dtype = tarry_array_dtype(expected);
    tarry_dtype wide = dtype >= TARRY_F16 ? TARRY_F64 : TARRY_I64;
    size_t count = (size_t)tarry_array_size(expected);
    union {
        double real;
        long long integer;
    } *ours = calloc(2 * count + 1, sizeof *ours), *theirs;
    if (!ours)
        return tarry__no_memory();
    theirs = ours + count;
    tarry_error *error = read_as(scope, actual, wide, ours);
    if (!error)
        error = read_as(scope, expected, wide, theirs);
    for (size_t i = 0; !error && i < count; i++) {
        if (wide == TARRY_F64 && !is_close(ours[i].real, theirs[i].real, dtype))
            error = mismatch("element %zu is %.9g, not %.9g", i, ours[i].real, theirs[i].real);
        if (wide == TARRY_I64 && ours[i].integer != theirs[i].integer)
            error =
                mismatch("element %zu is %lld, not %lld", i, ours[i].integer, theirs[i].integer);
    }
    free(ours);
    return error;
}

static tarry__type_text type_of(const tarry_array *array) {
    return tarry__format_type(&(tarry__type){tarry_array_dtype(array), tarry_array_ndim(array),
                                             tarry_array_shape(array), NULL});
}

static tarry_error *compare(tarry_scope *scope, tarry_array *actual, tarry_array *expected) {
    if (strcmp(type_of(actual).text, type_of(expected).text) != 0)
        return mismatch("it is %s, not %s", type_of(actual).text, type_of(expected).text);
    return compare_elements(scope, actual, expected);
}

static tarry_error *compare_data(tarry_scope *scope, const tarry_graph_data *actual,
                                 const tarry_graph_data *expected) {
    if (actual->kind != expected->kind)
        return mismatch("it is %s, not %s", tarry__kind_text(actual->kind),
                        tarry__kind_text(expected->kind));
    if (actual->count != expected->count)
        return mismatch("it has %zu items, not %zu", actual->count, expected->count);
    for (size_t i = 0; i < actual->count; i++) {
        tarry_error *error = compare(scope, actual->items[i], expected->items[i]);
        if (error)
            return tarry__error_wrap(error, "item %zu", i);
    }
    return actual->array ? compare(scope, actual->array, expected->array) : NULL;
}

static tarry_error *run_set(tarry_graph *graph, const char *set) {
    size_t input_count = tarry_graph_count(graph, TARRY_GRAPH_INPUTS);
    size_t count = tarry_graph_count(graph, TARRY_GRAPH_OUTPUTS);
    if (input_count > MAX_ENDS || count > MAX_ENDS)
        return mismatch("the runner takes at most %d inputs or outputs", MAX_ENDS);
    tarry_graph_data feeds[MAX_ENDS] = {0}, expected[MAX_ENDS] = {0}, outputs[MAX_ENDS] = {0};
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < input_count; i++)
        error = read_end(graph, TARRY_GRAPH_INPUTS, i, set, &feeds[i]);
    for (size_t i = 0; !error && i < count; i++)
        error = read_end(graph, TARRY_GRAPH_OUTPUTS, i, set, &expected[i]);

    tarry_scope *scope = tarry_scope_open(engine);
    if (!error && !tarry_graph_run_with(scope, graph, feeds, input_count, NULL, count,
                                        TARRY_FOREVER, NULL, outputs))
        error = tarry_scope_reset(scope);
    for (size_t i = 0; !error && i < count; i++) {
        if ((error = compare_data(scope, &outputs[i], &expected[i])))
            error = tarry__error_wrap(error, "output '%s'", expected[i].name);
    }
    tarry_error_release(tarry_scope_close(scope));
    for (size_t i = 0; i < MAX_ENDS; i++) {
        free_end(&feeds[i]);
        free_end(&expected[i]);
    }
    return error;
}

static tarry_error *run_sets(tarry_graph *graph, const char *folder) {
    char set[PATH_MAX + 32];
    for (int i = 0;; i++) {
        snprintf(set, sizeof set, "%s/test_data_set_%d", folder, i);
        if (i > 0 && access(set, F_OK) != 0)
            return NULL;
        tarry_error *error = run_set(graph, set);
        if (error)
            return error;
    }
}

static uint64_t live_bytes(void) {
    tarry_stats stats = {.size = sizeof stats};
    tarry_error_release(tarry_wait_all(engine, TARRY_FOREVER));
    tarry_error_release(tarry_engine_stats(engine, &stats));
    return stats.live_bytes;
}

/* Their outputs are those of NumPy's generator, which the specification does not ask for. */
static bool is_random(const char *name) {
    return strstr(name, "bernoulli") ||
           (strstr(name, "training_dropout") && !strstr(name, "zero_ratio"));
}

/* ONNX has since corrected these, to agree with its specification and with ONNX Runtime. */
static bool is_outdated(const char *name) {
    bool shows_scores = strstr(name, "qk_matmul_bias") || strstr(name, "qk_matmul_softcap");
    return (shows_scores && !strstr(name, "expanded")) ||
           (strstr(name, "qlinearmatmul") && strstr(name, "_int8")) ||
           (strstr(name, "resize_downsample_scales") && strstr(name, "align_corners")) ||
           strstr(name, "maxunpool_export_with_output_shape");
}

static void run_case(const char *model) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)(tarry__path_name(model) - model - 1), model);
    const char *name = tarry__path_name(folder);
    if (is_random(name) || is_outdated(name)) {
        printf("# %s: left out, as its outputs are %s\n", name,
               is_random(name) ? "random" : "outdated");
        left_out++;
        return;
    }
    read_tolerances(folder);
    tarry_graph *graph = NULL;
    uint64_t live_before = live_bytes();
    tarry_error *error = tarry_onnx_load(engine, model, NULL, &graph);
    if (tarry_error_code(error) == TARRY_ERR_UNSUPPORTED) {
        printf("# %s%s\n", name, tarry_error_message(error) + strlen(model));
        tarry_error_release(error);
        refused++;
        return;
    }
    if (!error)
        error = run_sets(graph, folder);
    tarry_graph_release(graph);
    if (!error && live_bytes() != live_before)
        error = mismatch("arrays outlive the graph");
    if (!error)
        json_object_set_new(passed, name, json_true());
    report(name, error);
}

/* Tells whether the folder had any case. `inner` is a pattern for the cases within it. */
static bool run_folder(const char *folder, const char *inner) {
    char pattern[PATH_MAX];
    size_t length = strlen(folder);
    length -= length > 0 && folder[length - 1] == '/';
    snprintf(pattern, sizeof pattern, "%.*s/%s/model.onnx", (int)length, folder, inner);
    if (!*inner)
        snprintf(pattern, sizeof pattern, "%.*s/model.onnx", (int)length, folder);
    glob_t found;
    bool has_cases = glob(pattern, 0, NULL, &found) == 0;
    for (size_t i = 0; has_cases && i < found.gl_pathc; i++)
        run_case(found.gl_pathv[i]);
    globfree(&found);
    return has_cases;
}

static void check_list(void) {
    char path[PATH_MAX], name[256];
    const char *data = getenv("TARRY_TEST_DATA"), *sources = getenv("srcdir");
    if (data)
        snprintf(path, sizeof path, "%s/onnx/node-cases.txt", data);
    else
        snprintf(path, sizeof path, "%s/../shared/data/onnx/node-cases.txt",
                 sources ? sources : ".");
    FILE *list = fopen(path, "r");
    if (!list && !data)
        return;
    tarry_error *error = list ? NULL : mismatch("cannot open %s", path);
    while (list && fscanf(list, "%255s", name) == 1) {
        if (!json_object_get(passed, name))
            error = tarry__error_wrap(error ? error : mismatch("did not pass"), "%s", name);
    }
    if (list)
        fclose(list);
    report("each listed case passes", error);
}

/* Tells whether the package is there. */
static bool run_package(void) {
    if (!run_folder(NODE_CASES, "*"))
        return false;
    size_t count = json_object_size(passed);
    report("enough cases pass",
           count >= MIN_PASSED ? NULL : mismatch("%zu are fewer than %d", count, MIN_PASSED));
    check_list();
    return true;
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    tarry_error *error = tarry_engine_create(NULL, &engine);
    if (error) {
        report("an engine starts", error);
        return EXIT_FAILURE;
    }
    passed = json_object();
    bool has_cases = argc > 1 || run_package();
    for (int i = 1; i < argc; i++) {
        if (!run_folder(argv[i], "") && !run_folder(argv[i], "*") &&
            !run_folder(NODE_CASES, argv[i]))
            report(argv[i], mismatch("no case is there"));
    }
    printf("# %zu passed, %d refused, %d wrong, %d left out\n", json_object_size(passed), refused,
           failed, left_out);
    json_decref(passed);
    tarry_error_release(tarry_engine_close(engine, TARRY_FOREVER));
    tarry_engine_release(engine);
    return !has_cases ? SKIPPED : failed > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
