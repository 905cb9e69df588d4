/* Making the network, and computing with it.
 *
 * A scope owns the results of its ops and keeps their first error, so a run of ops has nothing to
 * release or to check. */
#include "network.h"

#include <math.h>

#include "model.h"

enum {
    HIDDEN = 256
};

static void add_layer(tarry_scope *scope, tarry_generator *random, tarry_tree *net,
                      const char *name, int64_t inputs, int64_t outputs) {
    double spread = sqrt(1.0 / (double)inputs);
    tarry_array *weights =
        tarry_op_normal(scope, random, (int64_t[]){inputs, outputs}, 2, 0, spread, TARRY_F32);
    tarry_array *bias = tarry_op_zeros(scope, &outputs, 1, TARRY_F32);
    tarry_node_id layer = add_node(net, TARRY_ROOT, name, (tarry_node){.kind = TARRY_NODE_DICT});
    add_node(net, layer, "weights", (tarry_node){.kind = TARRY_NODE_ARRAY, .array = weights});
    add_node(net, layer, "bias", (tarry_node){.kind = TARRY_NODE_ARRAY, .array = bias});
}

tarry_tree *new_network(tarry_engine *engine, tarry_generator *random) {
    tarry_tree *net = NULL;
    check(tarry_tree_create(engine, &net));
    add_node(net, TARRY_NO_NODE, NULL, (tarry_node){.kind = TARRY_NODE_DICT});
    tarry_scope *scope = tarry_scope_open(engine);
    add_layer(scope, random, net, "hidden", PIXELS, HIDDEN);
    add_layer(scope, random, net, "output", HIDDEN, CLASSES);
    check(tarry_scope_close(scope));
    return net;
}

/* A score for each image and class. */
static tarry_array *predict(tarry_scope *scope, tarry_tree *net, tarry_array *images) {
    tarry_array *x = tarry_op_matmul(scope, images, parameter(net, "hidden.weights"));
    x = tarry_op_relu(scope, tarry_op_add(scope, x, parameter(net, "hidden.bias")));
    x = tarry_op_matmul(scope, x, parameter(net, "output.weights"));
    return tarry_op_add(scope, x, parameter(net, "output.bias"));
}

static tarry_array *total(tarry_scope *scope, tarry_array *x) {
    return tarry_op_sum(scope, x, NULL, 0, TARRY_NO_DTYPE, false);
}

tarry_array *cross_entropy(tarry_scope *scope, tarry_tree *net, batch batch) {
    tarry_array *log_chances = tarry_op_log_softmax(scope, predict(scope, net, batch.images), -1);
    return tarry_op_negative(scope,
                             total(scope, tarry_op_multiply(scope, log_chances, batch.targets)));
}

/* How many of the batch's images the network gets right, as an int64. */
static tarry_array *count_right(tarry_scope *scope, tarry_tree *net, batch batch) {
    tarry_array *guesses = tarry_op_argmax(scope, predict(scope, net, batch.images), -1, false);
    tarry_array *answers = tarry_op_argmax(scope, batch.targets, -1, false);
    return total(scope, tarry_op_equal(scope, guesses, answers));
}

double measure_accuracy(tarry_engine *engine, tarry_generator *random, tarry_tree *net,
                        const samples *test) {
    tarry_scope *scope = tarry_scope_open(engine), *step_scope = tarry_scope_open(engine);
    tarry_array *order = tarry_op_permutation(scope, random, test->count);
    int64_t right = 0;
    for (int64_t first = 0; first < test->count; first += BATCH_SIZE) {
        batch next = new_batch(step_scope, batch_size(test->count - first));
        queue_batch(next, test, order, first);
        int64_t count = 0;
        check(tarry_array_read(count_right(step_scope, net, next), &count, sizeof count,
                               TARRY_FOREVER));
        check(tarry_scope_reset(step_scope));
        right += count;
    }
    check(tarry_scope_close(step_scope));
    check(tarry_scope_close(scope));
    return (double)right / (double)test->count;
}

/* The FNV-1a hash of all weights. A mapping shows an array's memory to the host without a copy. */
uint64_t checksum(tarry_tree *net) {
    uint64_t hash = 0xcbf29ce484222325;
    for (tarry_node_id id = 0; id < tarry_tree_count(net); id++) {
        tarry_array *array = node_at(net, id).array;
        if (!array)
            continue;
        tarry_mapping *mapping = NULL;
        check(tarry_array_map(array, TARRY_READ, TARRY_FOREVER, &mapping));
        const uint8_t *bytes = tarry_mapping_data(mapping);
        for (size_t at = 0; at < (size_t)tarry_array_size(array) * sizeof(float); at++)
            hash = (hash ^ bytes[at]) * 0x100000001b3;
        tarry_mapping_release(mapping);
    }
    return hash;
}

void save_network(tarry_tree *net, const char *path) {
    tarry_var *saved = NULL;
    check(tarry_tree_save(net, path, NULL, &saved));
    check(tarry_var_wait_to_read(saved, TARRY_FOREVER));
    tarry_var_release(saved);
}
