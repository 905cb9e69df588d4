/* How an op is declared. One TARRY__OP in its family's file is all there is: generate.awk reads it,
 * and writes the table's row, the typed wrappers and their header.
 *
 *     TARRY__OP(sum, "x, /, *, axis: axes = none, keepdims: bool = false",
 *               "Adds up the elements along the axes.") = {.infer = infer, .run = run};
 *
 * The signature reads like Python's. Inputs come first: `x` is required, `x = none` is optional,
 * `arrays...` takes a list of one or more, and `*arrays` any number. An attribute is `name: type`
 * or `name: type = default`, where the type is bool, int, float, scalar, axis, axes, shape, ints,
 * dtype, generator, or a choice such as `left|right`. With `type or none`, none is not the default.
 * An op with several results ends in `-> values, counts`, and one with a list in `-> arrays...`.
 * The generator looks for `.run`, `.view` and the flags in the initialiser, so spell them out
 * there.
 *
 * An op has `infer` and `run`, or `view`, or `compose`. Errors get the op's name put in front. */
#ifndef TARRY_OPS_OP_H
#define TARRY_OPS_OP_H

#include "ndarray/core/shape.h"
#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/base/team.h"

#define TARRY__MAX_ATTRS 12
#define TARRY__MAX_OUTPUTS 4

/* One use of an op. Before `run`, no view has data and there are no outputs.
 *
 * An input that was left out has the dtype TARRY_NO_DTYPE. Every attribute is present, with its
 * default filled in, and is either none or of its type's own kind: a list for axes, shape and ints,
 * `real` for a float, any kind of number for a scalar, else `integer`. A dtype or choice is valid;
 * axes and shapes are for the op to check. In `run`, a generator is a list of two: the seed, and
 * the count that this call took. */
typedef struct {
    const struct tarry__op_rules *rules;
    const tarry_value *attrs;
    const tarry__view *inputs;
    size_t input_count;
    const tarry__view *outputs;
    const tarry__team *team;
    struct tarry__scratch *scratch;
} tarry__call;

/* Flags of the rules. */
enum {
    /* `run` takes an output of any dtype and strides, with a shape that the inputs broadcast to. It
     * may be the very same view as an input. */
    TARRY__ELEMENTWISE = 1 << 0,
    /* Too slow to run inside the call, even on small arrays. */
    TARRY__HEAVY = 1 << 1,
    /* `compose` waits for data. */
    TARRY__WAITS = 1 << 2,
    /* `compose` gives a view where it can. */
    TARRY__VIEWS = 1 << 3,
    /* `run` changes part of an output that has any strides and already holds the first input, which
     * it does not read. If the two are the very same view, nothing is copied. */
    TARRY__UPDATES = 1 << 4,
    /* `run` checks the data of its inputs, so it is called even when the outputs are empty. */
    TARRY__CHECKS_DATA = 1 << 5,
    /* An elementwise op that only casts its input to the inferred dtype, and so can be fused. */
    TARRY__CASTS = 1 << 6,
    /* Its one result holds the elements of its inputs, at most cast. */
    TARRY__COPIES = 1 << 7,
    /* `run` takes a float output that is wider than the inferred one, and rounds only to that. */
    TARRY__WIDENS = 1 << 8,
};

/* The `count` inputs from `first` on hold indices, for the first input's axes from `axis` on. */
typedef struct {
    size_t first, count, axis;
} tarry__indexing;

typedef struct tarry__op_rules {
    /* Checks the call, and sets the dtype and shape of each result. The caller checks their size.
     */
    tarry_error *(*infer)(const tarry__call *call, tarry__layout *results);

    /* Fills the outputs, which are dense, as inferred, and apart from the inputs. Inputs have any
     * strides, and may be empty. It is not called when all outputs are empty. */
    tarry_error *(*run)(tarry__call *call);

    /* For an op that takes indices, once `infer` has succeeded: those that `run` would check. */
    tarry__indexing (*indexing)(const tarry__call *call);

    /* Changes `result`, which starts as the input's layout with offset 0, into the view's. */
    tarry_error *(*view)(const tarry__call *call, tarry__layout *result);

    /* Makes the results out of other ops. The scope owns them, and nothing else that it made. It
     * may return NULL and leave an error in the scope. */
    tarry_error *(*compose)(const tarry__call *call, tarry_scope *scope, tarry_array *const *inputs,
                            tarry_array **results);

    /* For an op that composes a list: its length. `compose` is called only if this succeeds. */
    tarry_error *(*count)(const tarry__call *call, size_t *count);

    uint32_t flags;
    int variant; /* tells apart ops that share their functions */
} tarry__op_rules;

#define TARRY__OP(name, signature, doc) const tarry__op_rules tarry__rules_##name

static inline bool tarry__is_given(const tarry__view *input) {
    return input->dtype != TARRY_NO_DTYPE;
}

/* The value of an optional dtype attribute. */
static inline tarry_dtype tarry__dtype_or(const tarry_value *dtype, tarry_dtype fallback) {
    return dtype->kind == TARRY_VALUE_NONE ? fallback : (tarry_dtype)dtype->integer;
}

/* For `run`: 64-byte aligned memory that is freed when it returns. NULL when out of memory. */
void *tarry__call_scratch(tarry__call *call, size_t size);

/* For `run`: a dense view of `input` in that dtype, copied to scratch memory only if need be. */
tarry_error *tarry__call_dense(tarry__call *call, const tarry__view *input, tarry_dtype dtype,
                               tarry__view *dense);

/* For `run`: a dense view in scratch memory with the shape of `like`, not filled in. */
tarry_error *tarry__call_temporary(tarry__call *call, const tarry__view *like, tarry_dtype dtype,
                                   tarry__view *temporary);

/* Stores a number as one element of that dtype, rounding as a cast does. An integer that does not
 * fit is a TARRY_ERR_LIMIT. */
tarry_error *tarry__store_value(void *element, tarry_dtype dtype, const tarry_value *value);

#endif
