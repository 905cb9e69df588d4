/* Gradients of trees. */
#include <math.h>

#include "tests/autograd/taped.h"

static tarry_node_id add_node(tarry_tree *tree, tarry_node_id parent, const char *name,
                              tarry_node node) {
    tarry_node_id id = 0;
    node.size = sizeof node;
    ASSERT_OK(tarry_tree_add(tree, &node, &id));
    if (name)
        ASSERT_OK(tarry_tree_link(tree, parent, name, id));
    return id;
}

static tarry_node_id add_array(tarry_tree *tree, const char *name, tarry_array *array) {
    return add_node(tree, TARRY_ROOT, name, (tarry_node){.kind = TARRY_NODE_ARRAY, .array = array});
}

static tarry_tree *new_dict(void) {
    tarry_tree *tree = NULL;
    ASSERT_OK(tarry_tree_create(engine, &tree));
    add_node(tree, TARRY_NO_NODE, NULL, (tarry_node){.kind = TARRY_NODE_DICT});
    return tree;
}

static tarry_node_id find(tarry_tree *tree, const char *path) {
    tarry_node_id id = 0;
    ASSERT_OK(tarry_tree_find(tree, TARRY_ROOT, path, &id));
    return id;
}

static tarry_node at(tarry_tree *tree, const char *path) {
    tarry_node node = {.size = sizeof node};
    ASSERT_OK(tarry_tree_describe(tree, find(tree, path), &node));
    return node;
}

/* Takes the tree. */
static tarry_tree *gradients_of(tarry_tree *tree) {
    tarry_tree *gradients = NULL;
    ASSERT_OK(tarry_tape_gradient_tree(tape, tree, &gradients));
    ASSERT_EQ(tarry_tree_count(gradients), tarry_tree_count(tree));
    tarry_tree_release(tree);
    return gradients;
}

static tarry_array *row(tarry_array *matrix, int64_t index) {
    return tarry_op_slice(scope, matrix, 0, index, index + 1, 1);
}

/* Mooncake 428 and 210. */
TAPE_TEST(a_tree_that_holds_itself_has_a_gradient_that_holds_itself) {
    tarry_tree *tree = new_dict();
    tarry_array *x = times(COUNTING(TARRY_F64, 3, 100), SCALAR(TARRY_F64, 0.01));
    add_array(tree, "x", x);
    ASSERT_OK(tarry_tree_link(tree, TARRY_ROOT, "self", TARRY_ROOT));
    ASSERT_OK(tarry_tape_watch_tree(tape, tree));
    tarry_array *angle = tarry_op_subtract(scope, row(x, 1), SCALAR(TARRY_F64, 0.2));
    tarry_array *terms = tarry_op_add(scope, row(x, 0), tarry_op_cos(scope, angle));
    tarry_array *sum = tarry_op_sum(scope, terms, NO_DIMS, TARRY_NO_DTYPE, false);
    ASSERT_OK(tarry_tape_backward(tape, sum, NULL, 0));

    tarry_tree *gradients = gradients_of(tree);
    ASSERT_EQ(find(gradients, "self.self"), TARRY_ROOT);
    double *rows = to_numbers(scope, at(gradients, "self.x").array);
    for (int i = 0; i < 100; i++) {
        ASSERT_NEAR(rows[i], 1, 0);
        ASSERT_NEAR(rows[100 + i], -sin((100 + i) * 0.01 - 0.2), 1e-12);
        ASSERT_NEAR(rows[200 + i], 0, 0);
    }
    free(rows);
    tarry_tree_release(gradients);
}

TAPE_TEST(tied_weights_get_the_sum_and_stay_tied) {
    tarry_tree *tree = new_dict();
    tarry_array *weights = VECTOR(1, 2), *flipped = EVERY(weights, -1);
    ASSERT_OK(tarry_tree_link(tree, TARRY_ROOT, "shared", add_array(tree, "first", weights)));
    add_array(tree, "again", weights);
    add_array(tree, "flipped", flipped);
    ASSERT_OK(tarry_tape_watch_tree(tape, tree));
    ASSERT_OK(backward(
        tarry_op_add(scope, times(weights, VECTOR(1, 2)), times(flipped, VECTOR(10, 20))), 0));

    tarry_tree *gradients = gradients_of(tree);
    ASSERT_EQ(find(gradients, "shared"), find(gradients, "first"));
    ASSERT(at(gradients, "again").array == at(gradients, "first").array);
    ASSERT_ARRAY(at(gradients, "first").array, "(2,)", 21, 12);
    ASSERT_ARRAY(at(gradients, "flipped").array, "(2,)", 12, 21);
    tarry_tree_release(gradients);
}

TAPE_TEST(settings_are_kept_and_integers_get_zeros) {
    tarry_tree *tree = new_dict();
    tarry_array *x = VECTOR(3), *counts = ARRAY(TARRY_I32, DIMS(1), 5);
    add_array(tree, "x", x);
    add_array(tree, "counts", counts);
    add_node(tree, TARRY_ROOT, "name", (tarry_node){.kind = TARRY_NODE_TEXT, .text = "net"});
    add_node(tree, TARRY_ROOT, "owner", (tarry_node){.kind = TARRY_NODE_POINTER, .pointer = x});
    add_node(tree, TARRY_ROOT, "rate",
             (tarry_node){.kind = TARRY_NODE_VALUE, .value = {TARRY_VALUE_FLOAT, .real = 0.5}});
    ASSERT_OK(tarry_tape_watch_tree(tape, tree));
    ASSERT_OK(backward(times(x, counts), 0));

    tarry_tree *gradients = gradients_of(tree);
    ASSERT_ARRAY(at(gradients, "x").array, "(1,)", 5);
    ASSERT_ARRAY(at(gradients, "counts").array, "(1,)", 0);
    ASSERT_STR_EQ(at(gradients, "name").text, "net");
    ASSERT(at(gradients, "owner").pointer == x);
    ASSERT_NEAR(at(gradients, "rate").value.real, 0.5, 0);
    tarry_tree_release(gradients);
}

TAPE_TEST(a_leaf_added_after_the_watch_is_an_error) {
    tarry_tree *tree = new_dict(), *gradients = NULL;
    ASSERT_OK(tarry_tape_watch_tree(tape, tree));
    add_array(tree, "late", VECTOR(1));
    ASSERT_OK(backward(at(tree, "late").array, 0));
    ASSERT_ERROR(tarry_tape_gradient_tree(tape, tree, &gradients), TARRY_ERR_INVALID,
                 "not watched");
    tarry_tree_release(tree);
}
