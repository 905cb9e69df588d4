/* Measures ONNX models on the examples that tests/networks/fetch.py saves beside them.
 *
 * usage: PROGRAM FOLDER workers=N MODEL
 * Prints "MODEL", the nanoseconds for a run and its wait, and "MODEL/first", those for starting the
 * engine, loading and the first run. In bytes, "MODEL/resident" is the most that the process has
 * grown by. For MobileNetV2, "MODEL/peak" is the most that a run holds beyond the loaded and
 * planned model, and "MODEL/values" the sum of all that it computes on the way to its outputs. */
#include <limits.h>
#include <math.h>

#include "bench/graph/runs.h"
#include "bench/resident.h"

enum {
    MAX_ENDS = 16,
    LEAST_RUNS = 3,
    MOST_RUNS = 201,
    RUNS_NANOSECONDS = 300 * 1000 * 1000
};

typedef struct {
    const char *folder, *name;
    tarry_engine *engine;
    tarry_scope *scope;
    tarry_graph *graph;
    tarry_graph_feed feeds[MAX_ENDS];
    tarry_array *outputs[MAX_ENDS];
    size_t feed_count, output_count;
} model;

static const char *name_of(const model *self, tarry_graph_role role, size_t index) {
    tarry_graph_value value = {.size = sizeof value};
    check(tarry_graph_describe(self->graph, role, index, &value));
    return value.name;
}

static tarry_array *load_example(const model *self, const char *value) {
    char path[PATH_MAX];
    tarry_array *array = NULL;
    snprintf(path, sizeof path, "%s/%s.%s.npy", self->folder, self->name, value);
    check(tarry_array_load(self->engine, path, 0, &array));
    return array;
}

static void load(model *self) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.onnx", self->folder, self->name);
    check(tarry_onnx_load(self->engine, path, NULL, &self->graph));
    self->feed_count = tarry_graph_count(self->graph, TARRY_GRAPH_INPUTS);
    self->output_count = tarry_graph_count(self->graph, TARRY_GRAPH_OUTPUTS);
    if (self->feed_count > MAX_ENDS || self->output_count > MAX_ENDS)
        bench_fail("the model has too many inputs or outputs");
    for (size_t i = 0; i < self->feed_count; i++) {
        const char *name = name_of(self, TARRY_GRAPH_INPUTS, i);
        self->feeds[i] = (tarry_graph_feed){name, load_example(self, name)};
    }
}

static double time_run(model *self) {
    double start = bench_nanoseconds();
    check(tarry_scope_reset(self->scope));
    run_graph(self->scope, self->graph, self->feeds, self->feed_count, NULL, self->output_count,
              self->outputs);
    return bench_nanoseconds() - start;
}

/* Two models magnify rounding errors; tests/networks/compare.py checks them in parts. Kokoro's
 * sound only has to have the right length, and no NaN. */
static double tolerance_of(const model *self) {
    if (strcmp(self->name, "kokoro") == 0)
        return INFINITY;
    return strcmp(self->name, "minilm_int8") == 0 ? 0.15 : 1e-3;
}

static void check_outputs(const model *self) {
    tarry_scope *scope = self->scope;
    for (size_t i = 0; i < self->output_count; i++) {
        tarry_array *example = load_example(self, name_of(self, TARRY_GRAPH_OUTPUTS, i));
        tarry_array *expected = tarry_op_astype(scope, example, TARRY_F32);
        tarry_array *found = tarry_op_astype(scope, self->outputs[i], TARRY_F32);
        float error = largest_size(scope, tarry_op_subtract(scope, found, expected));
        if (!(error <= tolerance_of(self) * largest_size(scope, expected)))
            bench_fail("an output differs from ONNX Runtime's");
        tarry_array_release(example);
    }
}

static double bytes_of(tarry_array *const *arrays, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)tarry_array_size(arrays[i]) *
               (double)tarry_dtype_size(tarry_array_dtype(arrays[i]));
    return sum;
}

static double bytes_computed(const model *self) {
    size_t count = tarry_graph_count(self->graph, TARRY_GRAPH_COMPUTED);
    const char **names = calloc(count + 1, sizeof *names);
    tarry_array **values = calloc(count + 1, sizeof(tarry_array *));
    if (!names || !values)
        bench_fail("out of memory");
    for (size_t i = 0; i < count; i++)
        names[i] = name_of(self, TARRY_GRAPH_COMPUTED, i);
    run_graph(self->scope, self->graph, self->feeds, self->feed_count, names, count, values);
    double sum = bytes_of(values, count);
    free(names);
    free(values);
    return sum;
}

static double median_run(model *self) {
    double times[MOST_RUNS], total = 0;
    int count = 0;
    for (; count < LEAST_RUNS || (count < MOST_RUNS && total < RUNS_NANOSECONDS); count++)
        total += times[count] = time_run(self);
    return bench_median(times, count);
}

static void measure_activations(model *self) {
    check(tarry_scope_reset(self->scope));
    double idle = begin_peak(self->engine);
    time_run(self);
    printf("%s/peak %.1f B\n", self->name, peak_bytes(self->engine) - idle);
    printf("%s/values %.1f B\n", self->name,
           bytes_computed(self) - bytes_of(self->outputs, self->output_count));
}

int main(int argc, char **argv) {
    if (argc != 4)
        bench_fail("the arguments are FOLDER workers=N MODEL");
    const double idle = status_bytes("VmRSS:"), start = bench_nanoseconds();
    tarry_engine *engine = start_engine(argv[2]);
    model self = {argv[1], argv[3], engine, .scope = tarry_scope_open(engine)};
    load(&self);
    time_run(&self);
    const double first = bench_nanoseconds() - start, median = median_run(&self);
    const double resident = status_bytes("VmHWM:") - idle;
    check_outputs(&self);
    printf("%s %.1f ns\n%s/first %.1f once\n", self.name, median, self.name, first);
    printf("%s/resident %.1f B\n", self.name, resident);
    if (strcmp(self.name, "mobilenetv2") == 0)
        measure_activations(&self);

    check(tarry_scope_close(self.scope));
    for (size_t i = 0; i < self.feed_count; i++)
        tarry_array_release(self.feeds[i].array);
    tarry_graph_release(self.graph);
    tarry_engine_release(engine);
    return 0;
}
