/* Seeded programs with every kind of stage that the planner knows.
 *
 * A program keeps matrices in a few slots, and replaces them as it goes, so that most results are
 * released while their ops are queued. What it calls depends on its seed alone. */
#ifndef TARRY_TESTS_NDARRAY_PLAN_RANDOM_PROGRAM_H
#define TARRY_TESTS_NDARRAY_PLAN_RANDOM_PROGRAM_H

#include <tarry/tarry.h>

enum {
    PROGRAM_SLOTS = 5
};

typedef struct {
    uint64_t random;
    int64_t shape[2];
    tarry_dtype favourite; /* most arrays have this dtype, so that buffers can be donated */
    uint64_t special_gap;  /* one in this many elements starts as a NaN, an infinity or the like */
    tarry_scope *scope;
    tarry_array *slots[PROGRAM_SLOTS];
    size_t latest; /* the slot that was written last */
} random_program;

void program_open(random_program *self, tarry_engine *engine, uint64_t seed);
void program_close(random_program *self);

uint64_t program_below(random_program *self, uint64_t limit);

/* Gives a slot new values, without waiting. */
void program_fill(random_program *self, size_t slot);

/* Calls one op or a few. */
void program_step(random_program *self);

#endif
