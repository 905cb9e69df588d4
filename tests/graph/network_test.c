/* A network's values must have the bits of the same ops called one by one, whichever of them a run
 * keeps to itself. */
#include <stdio.h>
#include <tarry/debug.h>

#include "tests/faults/fixtures.h"
#include "tests/graph/graphs.h"
#include "tests/ndarray/ops/same_bits.h"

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

#define NET_TEST(name)                                                                             \
    static void name##_body(void);                                                                 \
    TEST(name) {                                                                                   \
        with_engine((tarry_engine_options){.workers = 1}, name##_body);                            \
    }                                                                                              \
    static void name##_body(void)

static void start(void) {
    memset(&net, 0, sizeof net);
    net.graph = graph_with((tarry_graph_options){0});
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

static void check(const int *wanted, size_t count) {
    tarry_array *results[MOST_VALUES];
    call_one_by_one();
    ASSERT(run(scope, wanted, count, results));
    for (size_t i = 0; i < count; i++)
        assert_same_bits(results[i], net.values[wanted[i]].array);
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

/* Has every kind of layer, and ends in a sum whose order depends on the strides. */
static int build_network(void) {
    start();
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

NET_TEST(the_layers_of_a_network_take_the_maps_after_them) {
    int last = build_network();
    call_one_by_one();
    test_gate gate;
    PUSH_GATE(&gate, engine, .name = "stall");
    test_gate_await(&gate);
    ASSERT_OK(tarry_explain_start(engine));
    tarry_array *result = NULL;
    ASSERT(run(scope, &last, 1, &result));
    char *text = NULL;
    ASSERT_OK(tarry_explain_stop(engine, &text, NULL));
    test_gate_open(&gate);
    size_t epilogues = 0;
    for (const char *rest = text; (rest = strstr(rest, "as conv with an epilogue")); rest++)
        epilogues++;
    ASSERT_MSG(epilogues == 4, "%s", text);
    free(text);
    assert_same_bits(result, net.values[last].array);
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
    }
    tarry_graph_release(net.graph);
}
