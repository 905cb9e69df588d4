/* A step is one run of an entry's gradient rule. */
#ifndef TARRY_AUTOGRAD_STEP_H
#define TARRY_AUTOGRAD_STEP_H

#include "autograd/entry.h"

struct tarry_backward {
    tarry_scope *scope;
    const tarry__tape_entry *entry;
    tarry_array **seeds;
    bool owns_first_seed;
    const tarry_array *taken_seed;
    bool has_first_gradient; /* the first input has its gradient already, and wants none */

    /* In a backward pass these are NULL, and what the rule gives goes to the inputs' nodes. */
    tarry_array *const *wanted; /* for each input, NULL unless it is */
    tarry_array **given;        /* for each input, the sum of what the rule has given it */
    bool keeps_shapes;          /* of what is given, instead of fitting it to the input's */
};

/* The dtype of the seed for an output. A user's rule gets the output's own. */
tarry_dtype tarry__seed_dtype(const tarry__tape_entry *entry, size_t output);

/* Leaves any error in the step's scope. */
void tarry__step_run(tarry_backward *step);

#endif
