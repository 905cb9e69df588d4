/* A backward step is one run of an entry's gradient rule: what the rule may ask, and where the
 * gradients that it gives go. */
#ifndef TARRY_AUTOGRAD_CORE_BACKWARD_STEP_H
#define TARRY_AUTOGRAD_CORE_BACKWARD_STEP_H

#include "autograd/core/entry.h"

struct tarry_backward {
    tarry_scope *scope;
    const tarry__tape_entry *entry;
    tarry_array **seeds;
    bool owns_first_seed;
    uint8_t unreached; /* a bit for each of the first outputs whose seed is zeros for want of one */
    const tarry_array *taken_seed;
    bool has_first_gradient; /* the first input has its gradient already, and wants none */

    /* In a backward pass these are NULL, and what the rule gives goes to the inputs' nodes. */
    tarry_array *const *wanted; /* for each input, NULL unless it is */
    tarry_array **given;        /* for each input, the sum of what the rule has given it */

    /* For a TARRY__SYMMETRIC rule: the seed is the tangent of the one input that is wanted, and
     * what is given is the result's, which is neither cast nor fitted. The Jacobian of a complex
     * map is seldom its own transpose, so its rule has to look here. */
    bool is_forward;
};

/* The dtype of the seed for an output. A user's rule gets the output's own precision. */
tarry_dtype tarry__seed_dtype(const tarry__tape_entry *entry, size_t output);

/* Leaves any error in the step's scope. */
void tarry__backward_run(tarry_backward *step);

/* The rest is for built-in rules, beside the public calls. */

size_t tarry__backward_input_count(const tarry_backward *step);

/* The dtype and shape of an input, saved or not. One that was left out has TARRY_NO_DTYPE. */
const tarry__view *tarry__backward_describe(const tarry_backward *step, size_t index);

/* The seed of an output, or NULL if no gradient has reached it. */
tarry_array *tarry__backward_reached_seed(const tarry_backward *step, size_t index);

/* The first seed, as an array that the rule may change and then give to an input. For an op that
 * updates its input in place, this costs nothing. */
tarry_array *tarry__backward_take_seed(tarry_backward *step);

/* Gives the first input the gradient of `x[indices...]`, where x is that input with `axis` moved to
 * the front. It costs only those rows. This is for a rule that is TARRY__SELECTING, which forward
 * mode never runs. */
void tarry__backward_give_rows(tarry_backward *step, size_t axis, tarry_array *const *indices,
                               size_t count, tarry_array *values);

#endif
