/* The shortcuts for layers. A graph's value must have the bits of the same ops called one by one,
 * and the trace tells which ops it really ran. */
#include <stdio.h>
#include <tarry/debug.h>

#include "ndarray/kernels/micro/kernels.h"
#include "tests/faults/fixtures.h"
#include "tests/graph/graphs.h"
#include "tests/ndarray/ops/same_bits.h"
#include "tests/support/scratch.h"

enum {
    MOST_VALUES = 48,
    NONE = -1
};

/* A graph, together with what its values come to when its ops are called in turn. */
static struct {
    tarry_graph *graph;
    int count;
    struct value {
        char name[16];
        tarry_array *array;
        bool is_fed;
        const tarry_op *op;
        int inputs[5];
        tarry_value attrs[6];
        size_t input_count, attr_count;
    } values[MOST_VALUES];
} net;

static char trace[1 << 18];

#define NET_TEST(name)                                                                             \
    static void name##_body(void);                                                                 \
    TEST(name) {                                                                                   \
        test_enter_scratch_folder();                                                               \
        with_engine(                                                                               \
            (tarry_engine_options){.workers = 2,                                                   \
                                   .flags = TARRY_ENGINE_NO_INLINE | TARRY_ENGINE_NO_FUSION},      \
            name##_body);                                                                          \
    }                                                                                              \
    static void name##_body(void)

static void start(uint32_t flags) {
    memset(&net, 0, sizeof net);
    net.graph = graph_with((tarry_graph_options){.flags = flags});
}

static struct value *new_value(tarry_array *array) {
    ASSERT(net.count < MOST_VALUES);
    struct value *value = &net.values[net.count];
    *value = (struct value){.array = array};
    snprintf(value->name, sizeof value->name, "v%d", net.count++);
    return value;
}

static int input(tarry_array *array) {
    struct value *value = new_value(array);
    value->is_fed = true;
    ASSERT_OK(tarry_graph_add_input(net.graph, value->name, TARRY_NO_DTYPE, NULL, TARRY_ANY_NDIM));
    return net.count - 1;
}

static int weight(tarry_array *array) {
    WEIGHT(net.graph, new_value(array)->name, array);
    return net.count - 1;
}

#define OF(...) (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__}) / sizeof(int)
#define CALL(op, ...) call(op, OF(__VA_ARGS__), NOTHING)
static int call(const char *op, const int *inputs, size_t input_count, const tarry_value *attrs,
                size_t attr_count) {
    struct value *value = new_value(NULL);
    const char *names[5];
    value->op = tarry_table_find(op);
    for (size_t i = 0; i < input_count; i++) {
        value->inputs[value->input_count++] = inputs[i];
        names[i] = inputs[i] == NONE ? NULL : net.values[inputs[i]].name;
    }
    for (size_t i = 0; i < attr_count; i++)
        value->attrs[value->attr_count++] = attrs[i];
    NODE_WITH(net.graph, value->name, op, names, input_count, attrs, attr_count);
    return net.count - 1;
}

static void call_one_by_one(void) {
    for (struct value *value = net.values; value < net.values + net.count; value++) {
        tarry_array *inputs[5];
        for (size_t i = 0; i < value->input_count; i++)
            inputs[i] = value->inputs[i] == NONE ? NULL : net.values[value->inputs[i]].array;
        if (value->op)
            ASSERT(tarry_invoke(scope, value->op, inputs, value->input_count, value->attrs,
                                value->attr_count, &value->array));
    }
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
}

static bool run(tarry_scope *in, const int *wanted, size_t count, tarry_array **results) {
    tarry_graph_feed feeds[MOST_VALUES];
    const char *names[MOST_VALUES];
    size_t feed_count = 0;
    for (const struct value *value = net.values; value < net.values + net.count; value++) {
        if (value->is_fed)
            feeds[feed_count++] = (tarry_graph_feed){value->name, value->array};
    }
    for (size_t i = 0; i < count; i++)
        names[i] = net.values[wanted[i]].name;
    return tarry_graph_run(in, net.graph, feeds, feed_count, names, count, TARRY_FOREVER, results);
}

static void run_traced(const int *wanted, size_t count, tarry_array **results) {
    const char *path = "trace.json";
    call_one_by_one();
    ASSERT_OK(tarry_trace_start(engine, path));
    ASSERT(run(scope, wanted, count, results));
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_OK(tarry_trace_stop(engine));
    FILE *file = fopen(path, "r");
    ASSERT(file);
    size_t size = fread(trace, 1, sizeof trace, file);
    ASSERT(fclose(file) == 0 && size < sizeof trace);
    trace[size] = '\0';
}

static void check(const int *wanted, size_t count) {
    tarry_array *results[MOST_VALUES];
    run_traced(wanted, count, results);
    for (size_t i = 0; i < count; i++)
        assert_same_bits(results[i], net.values[wanted[i]].array);
}

/* Whether the last run had a task of this name. */
static bool ran(const char *name) {
    char quoted[64];
    snprintf(quoted, sizeof quoted, "\"%s\"", name);
    return strstr(trace, quoted);
}

/* Without fused multiply-adds, only depthwise filters have a shortcut. */
static bool has_panels(void) {
    return tarry__kernels->has_fma;
}

static int conv(int x, int filters, int bias, int64_t stride, int64_t groups) {
    int64_t padding = tarry_array_shape(net.values[filters].array)[2] / 2;
    return call("conv", OF(x, filters, bias),
                ATTRS(tarry__int_value(stride), tarry__int_value(padding), tarry__int_value(1),
                      tarry__int_value(groups)));
}

static int batch_norm(int x, int64_t channels) {
    int mean = weight(NOISE(channels)), variance = weight(tarry_op_abs(scope, NOISE(channels)));
    int scale = weight(NOISE(channels)), shift = weight(NOISE(channels));
    return CALL("batch_norm", x, mean, variance, scale, shift);
}

static int pool(const char *op, int x) {
    return call(op, OF(x), ATTRS(tarry__int_value(3), tarry__int_value(2), tarry__int_value(1)));
}

/* Has every kind of shortcut for images, and ends in a sum whose order depends on the strides. */
static int build_network(void) {
    start(0);
    int x = input(NOISE(2, 3, 37, 37));
    x = conv(x, weight(NOISE(26, 3, 3, 3)), NONE, 1, 1);
    x = pool("max_pool", CALL("relu", batch_norm(x, 26)));
    int bias = weight(NOISE(26));
    int y = batch_norm(conv(x, weight(NOISE(26, 1, 3, 3)), bias, 1, 26), 26);
    int low = weight(SCALAR(TARRY_F32, 0));
    y = CALL("clip", y, low, weight(SCALAR(TARRY_F32, 6)));
    y = conv(y, weight(NOISE(26, 13, 1, 1)), bias, 1, 2);
    x = pool("avg_pool", CALL("relu", CALL("add", x, y)));
    y = conv(x, weight(NOISE(33, 26, 3, 3)), NONE, 1, 1);
    y = CALL("add", y, conv(x, weight(NOISE(33, 26, 1, 1)), NONE, 1, 1));
    static const int64_t plane[] = {2, 3};
    return call("mean", OF(y), ATTRS(tarry__list_value(plane, 2)));
}

NET_TEST(a_network_runs_as_packed_layers_alone) {
    int last = build_network();
    check(&last, 1);
    ASSERT(ran("pack_weights"));
    check(&last, 1);
    ASSERT(ran("packed_conv") && !ran("pack_weights") && !ran("clip"));
    static const char *const replaced[] = {"conv", "subtract", "multiply", "sqrt",
                                           "add",  "relu",     "max_pool", "avg_pool"};
    for (size_t i = 0; has_panels() && i < sizeof replaced / sizeof *replaced; i++)
        ASSERT_MSG(!ran(replaced[i]), "%s ran", replaced[i]);
    tarry_graph_release(net.graph);
}

/* Each request has a plan of its own, and there are more of them than the graph keeps. */
static void *run_each_request(void *data) {
    const int last = net.count - 1, offset = *(const int *)data;
    tarry_scope *own = tarry_scope_open(engine);
    for (int i = 0; i < last; i++) {
        const int wanted[] = {last, (i + offset) % last};
        tarry_array *results[2];
        if (!net.values[wanted[1]].op)
            continue;
        ASSERT(run(own, wanted, 2, results));
        for (int j = 0; j < 2; j++)
            assert_same_bits(results[j], net.values[wanted[j]].array);
    }
    ASSERT_OK(tarry_scope_close(own));
    return NULL;
}

NET_TEST(threads_share_a_network_while_its_plans_come_and_go) {
    static int offsets[] = {0, 0, 5, 17};
    pthread_t threads[4];
    build_network();
    call_one_by_one();
    for (int i = 0; i < 4; i++)
        threads[i] = start_thread(run_each_request, &offsets[i]);
    for (int i = 0; i < 4; i++)
        join_thread(threads[i]);
    tarry_graph_release(net.graph);
}

NET_TEST(any_value_of_a_network_can_be_requested_or_fed) {
    int last = build_network();
    for (int i = 1; i < last; i++) {
        if (net.values[i].op)
            check(OF(i, last));
    }
    for (int i = 1; i < last; i++) {
        if (net.values[i].op)
            continue;
        tarry_array *own = net.values[i].array;
        net.values[i].array = tarry_op_multiply(scope, own, SCALAR(TARRY_F32, 0.75));
        net.values[i].is_fed = true;
        check(&last, 1);
        net.values[i].array = own;
        net.values[i].is_fed = false;
    }
    tarry_graph_release(net.graph);
}

NET_TEST(a_write_to_any_weight_is_seen) {
    int last = build_network();
    check(&last, 1);
    for (int i = 1; i < last; i++) {
        if (net.values[i].op)
            continue;
        tarry_op_add_into(scope, net.values[i].array, net.values[i].array, SCALAR(TARRY_F32, 0.25));
        check(&last, 1);
        ASSERT(ran("packed_conv"));
    }
    tarry_graph_release(net.graph);
}

NET_TEST(a_chain_ends_where_a_value_has_another_use) {
    start(0);
    int x = input(NOISE(1, 8, 9, 9));
    int sums = conv(x, weight(NOISE(8, 1, 3, 3)), NONE, 1, 8);
    int both = CALL("multiply", CALL("relu", sums), sums);
    int twice = conv(x, weight(NOISE(8, 1, 3, 3)), NONE, 1, 8);
    twice = CALL("add", twice, twice);
    int bound = CALL("clip", x, conv(x, weight(NOISE(8, 1, 3, 3)), NONE, 1, 8));
    int shifted = conv(x, weight(NOISE(8, 1, 3, 3)), NONE, 1, 8);
    shifted = CALL("add", shifted, weight(NOISE(8, 1, 1)));
    check(OF(both, twice, bound, shifted));
    ASSERT(ran("packed_conv") && !ran("conv") && ran("relu") && ran("add") && ran("clip"));
    tarry_graph_release(net.graph);
}

NET_TEST(the_steps_run_when_the_feeds_do_not_suit_the_shortcut) {
    start(0);
    int x = input(NOISE(1, 8, 5, 5)), other = input(NOISE(1, 8, 5, 5));
    int last = CALL("relu", CALL("add", other, conv(x, weight(NOISE(8, 1, 3, 3)), NONE, 1, 8)));
    check(&last, 1);
    ASSERT(ran("packed_conv") && !ran("conv"));
    net.values[other].array = NOISE(3, 1, 1, 5);
    check(&last, 1);
    ASSERT(!ran("packed_conv") && ran("conv"));
    net.values[other].array = NOISE(1);
    net.values[x].array = NOISE(0, 8, 5, 5);
    check(&last, 1);

    net.values[x].array = NOISE(1, 7, 5, 5);
    tarry_scope *attempt = tarry_scope_open(engine);
    tarry_array *result = NULL;
    ASSERT(!run(attempt, &last, 1, &result));
    ASSERT_ERROR(tarry_scope_close(attempt), TARRY_ERR_INVALID, "'v3': conv: 7 channels");
    tarry_graph_release(net.graph);
}

NET_TEST(a_dense_layer_takes_a_bias_a_residual_or_both) {
    start(0);
    int x = input(NOISE(2, 19, 300)), residual = input(NOISE(2, 19, 70));
    int matrix = weight(NOISE(300, 70)), bias = weight(NOISE(70));
    int turned = CALL("matrix_transpose", weight(NOISE(70, 300)));
    int both = CALL("relu", CALL("add", residual, CALL("add", bias, CALL("matmul", x, matrix))));
    int row = CALL("matmul", x, turned);
    row = CALL("add", row, weight(NOISE(1, 70)));
    int skip = CALL("add", CALL("matmul", x, matrix), residual);
    check(OF(both, row, skip));
    if (has_panels())
        ASSERT(ran("packed_matmul") && !ran("matmul") && !ran("add") && !ran("relu"));
    int reversed = CALL("add", CALL("add", CALL("matmul", x, matrix), residual), residual);
    check(&reversed, 1);
    tarry_graph_release(net.graph);
}

NET_TEST(only_fast_math_packs_a_product_that_would_be_summed_otherwise) {
    for (uint32_t flags = 0; flags <= TARRY_GRAPH_FAST_MATH; flags++) {
        start(flags);
        int x = input(NOISE(700));
        int last = CALL("matmul", x, weight(NOISE(700, 30)));
        tarry_array *result = NULL;
        run_traced(&last, 1, &result);
        ASSERT_EQ(ran("packed_matmul"), flags != 0 && has_panels());
        float *got = read_floats(result, 30), *wanted = read_floats(net.values[last].array, 30);
        for (int i = 0; i < 30; i++)
            ASSERT_NEAR(got[i], wanted[i], flags ? 1e-3 : 0);
        free(got);
        free(wanted);
        tarry_graph_release(net.graph);
    }
}
