/* How an op is declared. One TARRY__OP in its family's file is all there is: generate.awk reads it,
 * and writes the table's row, the typed wrappers and their header.
 *
 *     TARRY__OP(sum, REDUCE, "x, /, *, axis: axes = none, keepdims: bool = false",
 *               "Adds up the elements along the axes.") = {.infer = infer, .run = run};
 *
 * After the name comes the kind: MAP, REDUCE, PRODUCT, VIEW or OTHER. Any of WAITS, UPDATES,
 * CONSTANT, PICKS and BY_VALUE may follow it with a `|`, and stand for those TARRY_OP_ flags. An op
 * with no inputs is CONSTANT without saying so.
 *
 * The signature reads like Python's. Inputs come first: `x` is required, `x = none` is optional,
 * `arrays...` takes a list of one or more, and `*arrays` any number. An input holds values of any
 * real dtype, unless it has one of these types:
 *
 *     any, numbers            values: all dtypes; all but bool
 *     floats, reals, bits     values: floats; those or integers; integers or bools
 *     complex, inexact        values: complex numbers; those or floats
 *     bias, bytes, narrow     values: floats or bools; uint8; that or int8
 *     indices, counts         indices: integers; those or bools
 *     mask, condition         a mask: bools; any dtype
 *
 * An attribute is `name: type` or `name: type = default`, where the type is bool, int, float,
 * scalar, axis, axes, shape, ints, dtype, `dtype of floats` and the like, generator, or a choice
 * such as `left|right`. With `type or none`, none is not the default. Two types differ in the typed
 * wrapper: `axis or axes` is axes, of which that takes one, and `text` is ints, which it takes as a
 * string. An op with several results ends in `-> values, counts`, and one with a list in
 * `-> arrays...`.
 *
 * The initialiser gives the rules; see core/call.h. The generator looks for `.step` and `.run` in
 * it, so spell them out there. Errors get the op's name put in front. */
#ifndef TARRY_OPS_OP_H
#define TARRY_OPS_OP_H

#include "ndarray/core/call.h"

#define TARRY__OP(name, traits, signature, doc) const tarry__op_rules tarry__rules_##name

/* The value of an optional dtype attribute. */
static inline tarry_dtype tarry__dtype_or(const tarry_value *dtype, tarry_dtype fallback) {
    return dtype->kind == TARRY_VALUE_NONE ? fallback : (tarry_dtype)dtype->integer;
}

#endif
