/* The libFuzzer target for ONNX. It loads the input as a model, and runs that on arrays that are
 * full of one small number. Zero alone would end every loop before its first round. */
#include <stdlib.h>
#include <tarry/tarry.h>

enum {
    MAX_ENDS = 16,
    MAX_ELEMENTS = 1 << 16,
    MEMORY_LIMIT = 32 << 20,
    TIMEOUT = 50 * 1000 * 1000
};

static tarry_engine *engine;

/* NULL for an input that is too large. */
static tarry_array *feed_for(tarry_scope *scope, const tarry_graph_value *input, double number) {
    int64_t shape[TARRY_MAX_NDIM];
    size_t ndim = input->ndim == TARRY_ANY_NDIM ? 0 : input->ndim;
    for (size_t i = 0; i < ndim; i++)
        shape[i] = input->shape[i] < 0 ? 2 : input->shape[i];
    const tarry_dtype dtype = input->dtype ? input->dtype : TARRY_F32;
    tarry_array *zeros = tarry_op_zeros(scope, shape, ndim, dtype);
    return zeros && tarry_array_size(zeros) <= MAX_ELEMENTS
               ? tarry_op_full(scope, shape, ndim, dtype == TARRY_BOOL ? number > 0 : number, dtype)
               : NULL;
}

static void run_on(tarry_scope *scope, tarry_graph *graph, double number) {
    size_t feed_count = tarry_graph_count(graph, TARRY_GRAPH_INPUTS);
    size_t count = tarry_graph_count(graph, TARRY_GRAPH_OUTPUTS);
    if (feed_count > MAX_ENDS || count > MAX_ENDS)
        return;
    tarry_graph_data feeds[MAX_ENDS], outputs[MAX_ENDS];
    for (size_t i = 0; i < feed_count; i++) {
        tarry_graph_value input = {.size = sizeof input};
        if (tarry_graph_describe(graph, TARRY_GRAPH_INPUTS, i, &input))
            abort();
        feeds[i] = (tarry_graph_data){input.name, feed_for(scope, &input, number), &feeds[i].array,
                                      1, .kind = input.kind & TARRY_GRAPH_SEQUENCE};
        if (!feeds[i].array)
            return;
    }
    bool has_run =
        tarry_graph_run_with(scope, graph, feeds, feed_count, NULL, count, TIMEOUT, NULL, outputs);
    if (has_run == (tarry_scope_error(scope) != NULL))
        abort();
}

/* Cancels what takes too long. By then, all memory has to be free. */
static void settle(void) {
    tarry_error *error = NULL;
    while ((error = tarry_wait_all(engine, TIMEOUT))) {
        if (tarry_error_code(error) == TARRY_ERR_TIMEOUT)
            tarry_error_release(tarry_engine_cancel(engine));
        tarry_error_release(error);
    }
    tarry_stats stats = {.size = sizeof stats};
    if (tarry_engine_stats(engine, &stats) || stats.live_bytes > 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tarry_engine_options options = {sizeof options, .workers = 1, .memory_limit = MEMORY_LIMIT};
    if (!engine && tarry_engine_create(&options, &engine))
        abort();
    tarry_graph_options graph_options = {sizeof graph_options,
                                         .flags = size % 2 ? TARRY_GRAPH_FAST_MATH : 0};
    tarry_graph *graph = NULL;
    tarry_error_release(tarry_onnx_load_bytes(engine, data, size, &graph_options, &graph));
    if (graph) {
        tarry_scope *scope = tarry_scope_open(engine);
        run_on(scope, graph, (double)(size / 2 % 4));
        tarry_error_release(tarry_scope_close(scope));
        tarry_graph_release(graph);
    }
    settle();
    return 0;
}
