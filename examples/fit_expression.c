/* Fits the constants of x1 + cos(a * x2 - c) to data, as symbolic regression does.
 *
 * The expression is a tree, and the tape records whatever ops its evaluation happens to call.
 * Gradient descent finds the right frequency only from nearby, so a population of clones starts
 * from different guesses. One thread queues the steps of them all. No candidate writes what another
 * reads, so the engine trains them in parallel. */
#include <math.h>

#include "expression.h"

#define TOLERANCE 1e-3
#define LEARNING_RATE 0.5

enum {
    CANDIDATES = 8,
    STEPS = 60
};

/* Queues one step, and waits for nothing. */
static void improve(tarry_engine *engine, tarry_tree *candidate, problem problem) {
    tarry_tape *tape = NULL;
    check(tarry_tape_create(engine, &tape));
    check(tarry_tape_watch_tree(tape, candidate));
    tarry_scope *scope = tarry_scope_open(engine);
    tarry_scope_set_tape(scope, tape);
    tarry_array *loss = mean_squared_error(scope, candidate, problem);
    tarry_scope_set_tape(scope, NULL);

    tarry_tree *gradients = NULL;
    check(tarry_tape_backward(tape, loss, NULL, 0));
    check(tarry_tape_gradient_tree(tape, candidate, &gradients));
    descend(scope, candidate, gradients, LEARNING_RATE);
    check(tarry_scope_close(scope));
    tarry_tree_release(gradients);
    tarry_tape_release(tape);
}

/* Whether the candidate with the least error has found the true constants. */
static bool fit(tarry_engine *engine, tarry_scope *scope, expression truth, problem problem) {
    tarry_tree *population[CANDIDATES];
    for (int i = 0; i < CANDIDATES; i++)
        population[i] = new_candidate(scope, truth, i + 1);
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < CANDIDATES; i++)
            improve(engine, population[i], problem);
    }

    double least_error = INFINITY;
    bool found = false;
    for (int i = 0; i < CANDIDATES; i++) {
        double error = read_number(mean_squared_error(scope, population[i], problem));
        double a = read_number(node_at(population[i], truth.frequency).array);
        double c = read_number(node_at(population[i], truth.phase).array);
        printf("from a = %d: x1 + cos(%.3f * x2 %c %.3f), error %.4f\n", i + 1, a,
               c < 0 ? '+' : '-', fabs(c), error);
        if (error < least_error) {
            least_error = error;
            found = fabs(a - TRUE_FREQUENCY) < TOLERANCE && fabs(c - TRUE_PHASE) < TOLERANCE;
        }
        tarry_tree_release(population[i]);
    }
    return found;
}

int main(void) {
    tarry_engine *engine = NULL;
    check(tarry_engine_create(NULL, &engine));
    tarry_scope *scope = tarry_scope_open(engine);

    expression truth = new_truth(engine, scope);
    bool found = fit(engine, scope, truth, new_problem(scope, truth));
    printf("the best candidate %s a = %g and c = %g\n", found ? "found" : "missed", TRUE_FREQUENCY,
           TRUE_PHASE);

    check(tarry_scope_close(scope));
    tarry_tree_release(truth.tree);
    check(tarry_engine_close(engine, TARRY_FOREVER));
    tarry_engine_release(engine);
    return found ? EXIT_SUCCESS : EXIT_FAILURE;
}
