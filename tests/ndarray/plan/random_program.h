/* Seeded programs with every kind of stage that the planner knows.
 *
 * A program keeps matrices in a few slots, and replaces them as it goes, so that most results are
 * released while their ops are queued. What it calls depends on its seed alone. */
#ifndef TARRY_TESTS_NDARRAY_PLAN_RANDOM_PROGRAM_H
#define TARRY_TESTS_NDARRAY_PLAN_RANDOM_PROGRAM_H

#include <tarry/tarry.h>

enum {
    PROGRAM_SLOTS = 5,
    PROGRAM_ROUNDS = 4
};

typedef struct {
    tarry_engine *engine;
    tarry_device device;
    uint64_t seed;
    bool is_complex;                                 /* most of its arrays */
    uint64_t digests[PROGRAM_ROUNDS][PROGRAM_SLOTS]; /* of the slots, after each round */
} program_outcome;

/* A thread's function, which fills in the digests of a program_outcome. */
void *program_run(void *data);

uint64_t program_digest(tarry_array *array);

#endif
