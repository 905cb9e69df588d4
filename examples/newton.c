/* Fits the constants of x1 + cos(a * x2 - c) to data by Newton's method, which needs the second
 * derivatives of the error.
 *
 * Forward mode follows a gradient's computation like any other ops. With a tangent of 1 for one
 * constant, the tangents of the gradient are therefore one column of the Hessian. Near the answer,
 * each step doubles the number of right digits. */
#include <math.h>

#include "expression.h"

#define FIRST_GUESS 3.0
#define TOLERANCE 1e-5

enum {
    CONSTANTS = 2,
    MOST_STEPS = 8
};

typedef struct {
    double error, gradient[CONSTANTS], hessian[CONSTANTS][CONSTANTS];
} derivatives;

/* Consumes the array. */
static double take_number(tarry_array *array) {
    double number = read_number(array);
    tarry_array_release(array);
    return number;
}

static void find_column(tarry_engine *engine, tarry_tree *candidate, tarry_array *const *constants,
                        problem problem, int column, derivatives *found) {
    tarry_scope *scope = tarry_scope_open(engine);
    tarry_tangents *outer = NULL;
    check(tarry_tangents_start(engine, &outer));
    check(tarry_tangents_set(outer, constants[column], tarry_scope_scalar(scope, 1, TARRY_F32)));

    tarry_tape *inner = NULL;
    check(tarry_tape_start(engine, &inner));
    check(tarry_tape_watch_tree(inner, candidate));
    tarry_array *error = mean_squared_error(scope, candidate, problem);
    check(tarry_tape_backward(inner, error, NULL, 0));

    for (int row = 0; row < CONSTANTS; row++) {
        tarry_array *slope = NULL, *curvature = NULL;
        check(tarry_tape_gradient(inner, constants[row], &slope));
        check(tarry_tangents_get(outer, slope, &curvature));
        found->gradient[row] = take_number(slope);
        found->hessian[row][column] = take_number(curvature);
    }
    found->error = read_number(error);
    tarry_tape_release(inner);
    tarry_tangents_release(outer);
    check(tarry_scope_close(scope));
}

/* Moves to the lowest point of the quadratic that has these derivatives, by Cramer's rule. */
static void step(tarry_scope *scope, tarry_array *const *constants, const derivatives *at) {
    const double *g = at->gradient, (*h)[CONSTANTS] = at->hessian;
    double determinant = h[0][0] * h[1][1] - h[0][1] * h[1][0];
    const double moves[] = {g[0] * h[1][1] - g[1] * h[0][1], g[1] * h[0][0] - g[0] * h[1][0]};
    for (int i = 0; i < CONSTANTS; i++)
        tarry_op_subtract_into(scope, constants[i], constants[i],
                               tarry_scope_scalar(scope, moves[i] / determinant, TARRY_F32));
}

int main(void) {
    tarry_engine *engine = NULL;
    check(tarry_engine_create(NULL, &engine));
    tarry_scope *scope = tarry_scope_open(engine);
    expression truth = new_truth(engine, scope);
    problem problem = new_problem(scope, truth);
    tarry_tree *candidate = new_candidate(scope, truth, FIRST_GUESS);
    tarry_array *constants[] = {node_at(candidate, truth.frequency).array,
                                node_at(candidate, truth.phase).array};

    bool found = false;
    for (int steps = 0; !found && steps <= MOST_STEPS; steps++) {
        derivatives here = {0};
        for (int column = 0; column < CONSTANTS; column++)
            find_column(engine, candidate, constants, problem, column, &here);
        double a = read_number(constants[0]), c = read_number(constants[1]);
        printf("after %d steps: a = %.6f, c = %.6f, error %.1e\n", steps, a, c, here.error);
        found = fabs(a - TRUE_FREQUENCY) < TOLERANCE && fabs(c - TRUE_PHASE) < TOLERANCE;
        step(scope, constants, &here);
    }

    check(tarry_scope_close(scope));
    tarry_tree_release(candidate);
    tarry_tree_release(truth.tree);
    check(tarry_engine_close(engine, TARRY_FOREVER));
    tarry_engine_release(engine);
    return found ? EXIT_SUCCESS : EXIT_FAILURE;
}
