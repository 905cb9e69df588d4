/* What rewrites are written with. A rewrite is a quicker way to do the work of a few steps.
 *
 * A plan knows neither the shapes nor the dtypes of what is fed. So a rewrite removes nothing: it
 * adds a shortcut, a node whose `fn` sets its one output if the inputs suit it. If that sets none,
 * the steps run as they are. The same goes for inputs that are wrong: the steps report them.
 *
 * Unless the plan's key allows fast math, a shortcut gives the very bits of the steps.
 *
 * A rewrite is asked about each step, in order, that no shortcut replaces yet. Errors go into the
 * scope, and the arrays that it makes there are dropped for it. The functions below take NULL for a
 * step and TARRY__NO_SLOT for a slot, and then give none either, so a pattern needs few checks. */
#ifndef TARRY_GRAPH_REWRITES_REWRITER_H
#define TARRY_GRAPH_REWRITES_REWRITER_H

#include "graph/plan/plan.h"
#include "ndarray/ops/rows.h"

typedef struct {
    uint32_t producer, last_user, constant; /* each is an index plus 1, or 0 for none */
    uint32_t channels_last_uses;
} tarry__slot_facts;

typedef struct {
    tarry__graph_plan *plan;
    tarry_scope *scope;

    tarry__slot_facts *slots; /* for those that the plan had before any rewrite */
    uint32_t slot_count;
    uint32_t *uses;
    uint32_t *replaced_by;     /* for each step, the index of its shortcut plus 1, or 0 */
    tarry__growable shortcuts; /* of tarry__graph_step */
} tarry__rewriter;

/* Each has a line in the list in rewrite.c. */
typedef void tarry__rewrite(tarry__rewriter *self, const tarry__graph_step *step);

/* Gives the step if it calls this op, or on float32 does just that, and is not replaced yet. */
const tarry__graph_step *tarry__rewriter_match(const tarry__rewriter *self,
                                               const tarry__graph_step *step,
                                               const tarry__op_row *op);

/* The slots of one of the op's inputs, of the source of one of its attributes, and of its first
 * output. */
uint32_t tarry__rewriter_input(const tarry__rewriter *self, const tarry__graph_step *step,
                               size_t index);
uint32_t tarry__rewriter_source(const tarry__rewriter *self, const tarry__graph_step *step,
                                size_t attr);
uint32_t tarry__rewriter_output(const tarry__rewriter *self, const tarry__graph_step *step);

/* For a step with two inputs, of which `slot` is one: the other. */
uint32_t tarry__rewriter_other(const tarry__rewriter *self, const tarry__graph_step *step,
                               uint32_t slot);

const tarry__graph_step *tarry__rewriter_producer(const tarry__rewriter *self, uint32_t slot);

/* The step that reads the first output of `step`, if no other does and it is not requested. */
const tarry__graph_step *tarry__rewriter_sole_user(const tarry__rewriter *self,
                                                   const tarry__graph_step *step);

/* Whether the slot's array may be a view with axis 1 innermost. Otherwise it has to be as dense as
 * its op would make it, because the order of a reduction depends on the strides. */
bool tarry__may_lie_channels_last(const tarry__rewriter *self, uint32_t slot);

/* The slot's constant, or NULL. Only its shape and dtype may be used. */
const tarry_array *tarry__rewriter_peek(const tarry__rewriter *self, uint32_t slot);

/* The slot's constant, if things may be computed from it ahead of time, or else NULL. The plan is
 * then made anew whenever it has been written to. */
tarry_array *tarry__rewriter_fixed(tarry__rewriter *self, uint32_t slot);

/* The same for a constant of that dtype and one element, which is there without a wait. */
bool tarry__rewriter_fixed_element(tarry__rewriter *self, uint32_t slot, tarry_dtype dtype,
                                   void *element);

static inline bool tarry__rewriter_fixed_number(tarry__rewriter *self, uint32_t slot,
                                                float *number) {
    return tarry__rewriter_fixed_element(self, slot, TARRY_F32, number);
}

/* Retains an array of the scope, as the constant of a new slot. */
uint32_t tarry__rewriter_add_constant(tarry__rewriter *self, tarry_array *array);

enum {
    TARRY__MAX_REPLACED = 16
};

typedef struct {
    const char *kind;
    tarry__eval_fn fn;
    const void *data; /* copied, for the node's `data` */
    size_t data_size;

    /* Each is an input of one of the steps that comes from outside them, a constant, or none. */
    uint32_t inputs[TARRY__MAX_REPLACED];
    size_t input_count;

    /* In any order; NULL is passed over. The first output of the latest is the shortcut's. */
    const tarry__graph_step *steps[TARRY__MAX_REPLACED];
} tarry__shortcut;

/* Does nothing, and gives false, if any other output of the steps is requested or read elsewhere.
 */
bool tarry__rewriter_add_shortcut(tarry__rewriter *self, const tarry__shortcut *shortcut);

#endif
