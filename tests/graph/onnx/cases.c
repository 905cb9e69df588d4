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
#include "graph/node/type.h"
#include "graph/onnx/proto/tensor.h"
#include "ndarray/core/shape.h"

#define NODE_CASES "/usr/share/libonnx-testdata/data/node"
#define mismatch(...) tarry__errorf(TARRY_ERR_TASK, __VA_ARGS__)

enum {
    MIN_PASSED = 511,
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

static tarry_error *unpack_tensor(const char *path, Onnx__TensorProto **out) {
    tarry__source *source = NULL;
    tarry_error *error = tarry__source_open(path, &source);
    if (error)
        return error;
    tarry__source_map(source);
    if (source->map)
        *out = onnx__tensor_proto__unpack(NULL, source->size, (uint8_t *)source->map->data);
    tarry__source_release(source);
    return *out ? NULL : mismatch("it holds no tensor");
}

/* The cases were written through NumPy, which has no bfloat16. */
static tarry_error *convert(Onnx__TensorProto *tensor, const tarry_graph_value *value,
                            tarry_array **out) {
    if (value->dtype == TARRY_BF16 && tensor->data_type == ONNX__TENSOR_PROTO__DATA_TYPE__UINT16)
        tensor->data_type = ONNX__TENSOR_PROTO__DATA_TYPE__BFLOAT16;
    return tarry__onnx_tensor(&(tarry__onnx_tensors){.engine = engine}, tensor, out);
}

/* Reads the file for an input or output of the graph. */
static tarry_error *read_end(tarry_graph *graph, tarry_graph_role role, size_t index,
                             const char *set, tarry_graph_feed *end) {
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/%s_%zu.pb", set,
             role == TARRY_GRAPH_INPUTS ? "input" : "output", index);
    tarry_graph_value value = {.size = sizeof value};
    Onnx__TensorProto *tensor = NULL;
    tarry_error *error = tarry_graph_describe(graph, role, index, &value);
    if (!error)
        error = unpack_tensor(path, &tensor);
    if (!tensor)
        return tarry__error_wrap(error, "%s", path);
    end->name = value.name;
    error = convert(tensor, &value, &end->array);
    onnx__tensor_proto__free_unpacked(tensor, NULL);
    return error;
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

static tarry_error *run_set(tarry_graph *graph, const char *set) {
    size_t input_count = tarry_graph_count(graph, TARRY_GRAPH_INPUTS);
    size_t count = tarry_graph_count(graph, TARRY_GRAPH_OUTPUTS);
    if (input_count > MAX_ENDS || count > MAX_ENDS)
        return mismatch("the runner takes at most %d inputs or outputs", MAX_ENDS);
    tarry_graph_feed feeds[MAX_ENDS] = {0}, expected[MAX_ENDS] = {0};
    tarry_array *outputs[MAX_ENDS] = {0};
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < input_count; i++)
        error = read_end(graph, TARRY_GRAPH_INPUTS, i, set, &feeds[i]);
    for (size_t i = 0; !error && i < count; i++)
        error = read_end(graph, TARRY_GRAPH_OUTPUTS, i, set, &expected[i]);

    tarry_scope *scope = tarry_scope_open(engine);
    if (!error &&
        !tarry_graph_run(scope, graph, feeds, input_count, NULL, count, TARRY_FOREVER, outputs))
        error = tarry_scope_reset(scope);
    for (size_t i = 0; !error && i < count; i++) {
        if ((error = compare(scope, outputs[i], expected[i].array)))
            error = tarry__error_wrap(error, "output '%s'", expected[i].name);
    }
    tarry_error_release(tarry_scope_close(scope));
    for (size_t i = 0; i < MAX_ENDS; i++) {
        tarry_array_release(feeds[i].array);
        tarry_array_release(expected[i].array);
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
    return (strstr(name, "resize_downsample_scales") && strstr(name, "align_corners")) ||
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
