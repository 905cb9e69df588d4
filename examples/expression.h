/* The expression x1 + cos(a * x2 - c) as a tree, and data to fit its constants to. */
#ifndef EXAMPLES_EXPRESSION_H
#define EXAMPLES_EXPRESSION_H

#include <string.h>

#include "model.h"

#define TRUE_FREQUENCY 3.3
#define TRUE_PHASE 0.2

enum {
    VARIABLES = 2,
    SAMPLES = 4096,
    SEED = 1
};

/* As in Lisp, a call is a list of a function's name and its arguments. A variable is the number of
 * a row of the data, and a constant is an array. */

static inline tarry_node_id add_call(tarry_tree *tree, tarry_node_id parent, const char *function) {
    tarry_node_id call = add_node(tree, parent, NULL, (tarry_node){.kind = TARRY_NODE_LIST});
    add_node(tree, call, NULL, (tarry_node){.kind = TARRY_NODE_TEXT, .text = function});
    return call;
}

static inline void add_variable(tarry_tree *tree, tarry_node_id call, int64_t row) {
    tarry_value value = {.kind = TARRY_VALUE_INT, .integer = row};
    add_node(tree, call, NULL, (tarry_node){.kind = TARRY_NODE_VALUE, .value = value});
}

static inline tarry_node_id add_constant(tarry_scope *scope, tarry_tree *tree, tarry_node_id call,
                                         double value) {
    tarry_array *array = tarry_op_full(scope, NULL, 0, value, TARRY_F32);
    return add_node(tree, call, NULL, (tarry_node){.kind = TARRY_NODE_ARRAY, .array = array});
}

typedef struct {
    tarry_tree *tree;
    tarry_node_id frequency, phase; /* a and c, in any clone too */
} expression;

/* (+ x1 (cos (- (* a x2) c))) */
static inline expression new_truth(tarry_engine *engine, tarry_scope *scope) {
    tarry_tree *tree = NULL;
    check(tarry_tree_create(engine, &tree));
    tarry_node_id sum = add_call(tree, TARRY_NO_NODE, "+");
    add_variable(tree, sum, 0);
    tarry_node_id angle = add_call(tree, add_call(tree, sum, "cos"), "-");
    tarry_node_id product = add_call(tree, angle, "*");
    tarry_node_id frequency = add_constant(scope, tree, product, TRUE_FREQUENCY);
    add_variable(tree, product, 1);
    return (expression){tree, frequency, add_constant(scope, tree, angle, TRUE_PHASE)};
}

static inline tarry_node_id child(tarry_tree *tree, tarry_node_id call, size_t index) {
    tarry_node_id id = TARRY_NO_NODE;
    check(tarry_tree_child(tree, call, index, NULL, &id));
    return id;
}

/* The value of a subexpression for each column of the data. */
static inline tarry_array *evaluate(tarry_scope *scope, tarry_tree *tree, tarry_node_id id,
                                    tarry_array *data) {
    tarry_node node = node_at(tree, id);
    if (node.kind == TARRY_NODE_ARRAY)
        return node.array;
    if (node.kind == TARRY_NODE_VALUE)
        return tarry_op_slice(scope, data, 0, node.value.integer, node.value.integer + 1, 1);

    const char *function = node_at(tree, child(tree, id, 0)).text;
    tarry_array *first = evaluate(scope, tree, child(tree, id, 1), data);
    if (strcmp(function, "cos") == 0)
        return tarry_op_cos(scope, first);
    tarry_array *second = evaluate(scope, tree, child(tree, id, 2), data);
    if (strcmp(function, "*") == 0)
        return tarry_op_multiply(scope, first, second);
    return strcmp(function, "+") == 0 ? tarry_op_add(scope, first, second)
                                      : tarry_op_subtract(scope, first, second);
}

typedef struct {
    tarry_array *data;    /* (VARIABLES, SAMPLES) */
    tarry_array *answers; /* (1, SAMPLES) */
} problem;

/* A clone shares its arrays' memory only until they are written, so the original is safe. */
static inline tarry_tree *new_candidate(tarry_scope *scope, expression original, double frequency) {
    tarry_tree *tree = NULL;
    check(tarry_tree_clone(original.tree, &tree));
    tarry_op_full_into(scope, node_at(tree, original.frequency).array, NULL, 0, frequency,
                       TARRY_F32);
    tarry_op_full_into(scope, node_at(tree, original.phase).array, NULL, 0, 0, TARRY_F32);
    return tree;
}

static inline tarry_array *mean_squared_error(tarry_scope *scope, tarry_tree *candidate,
                                              problem problem) {
    tarry_array *guesses = evaluate(scope, candidate, TARRY_ROOT, problem.data);
    tarry_array *misses = tarry_op_subtract(scope, guesses, problem.answers);
    return tarry_op_mean(scope, tarry_op_square(scope, misses), NULL, 0, false);
}

static inline double read_number(tarry_array *array) {
    float value = 0;
    check(tarry_array_read(array, &value, sizeof value, TARRY_FOREVER));
    return value;
}

static inline problem new_problem(tarry_scope *scope, expression truth) {
    tarry_generator *random = NULL;
    check(tarry_generator_create(SEED, &random));
    tarry_array *data =
        tarry_op_normal(scope, random, (int64_t[]){VARIABLES, SAMPLES}, 2, 0, 1, TARRY_F32);
    tarry_generator_release(random);
    return (problem){data, evaluate(scope, truth.tree, TARRY_ROOT, data)};
}

#endif
