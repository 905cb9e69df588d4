/* Gradients of any order, in reverse and forward mode.
 *
 * A tape watches arrays, and records the ops that depend on them. Gradients belong to chunks, so
 * views of one array share them, and in-place ops are as good as any others. What the backward pass
 * will need is saved as copy-on-write clones, which no later write can spoil.
 *
 * Floats and complex numbers have gradients. That of x + iy is dL/dx + i dL/dy, for a real loss L.
 *
 * Each started tape and each tarry_tangents is a level. A level sees the work of those started
 * after it, their backward passes included. So start the outer one first, and stop the inner one
 * first.
 *
 * If a chunk that a level follows has a write that it does not see (a mapping, a plain task, a
 * DLPack export, or a scope that the tape is not on), the next use of that chunk is an error. */
#ifndef TARRY_AUTOGRAD_H
#define TARRY_AUTOGRAD_H

#include <tarry/tree.h>

typedef struct tarry_tape tarry_tape;

/* Makes a tape that records in every scope and thread, until it is stopped or a backward pass
 * begins. It sees tarry_array_clone, tarry_array_copy and tarry_tree_clone too. If other threads
 * use an array for work of their own, watch a clone of it. */
TARRY_API tarry_error *tarry_tape_start(tarry_engine *engine, tarry_tape **out);
TARRY_API void tarry_tape_stop(tarry_tape *tape);

/* Makes a tape that records only in the scopes that it is set on. It sees no backward pass, and
 * refuses a gradient that reaches the result of one. */
TARRY_API tarry_error *tarry_tape_create(tarry_engine *engine, tarry_tape **out);

TARRY_API tarry_tape *tarry_tape_retain(tarry_tape *tape);
TARRY_API void tarry_tape_release(tarry_tape *tape);

/* Records the scope's ops from now on, or with NULL stops. The scope retains the tape, also across
 * a reset. A failure is an error in the scope. */
TARRY_API void tarry_scope_set_tape(tarry_scope *scope, tarry_tape *tape);

/* Asks for the gradient with respect to the value that the array's chunk has now. Its dtype must be
 * a float or complex. Watching a chunk again changes nothing. Any number of tapes can watch it. */
TARRY_API tarry_error *tarry_tape_watch(tarry_tape *tape, tarry_array *array);

/* The same for each float or complex array of a tree. */
TARRY_API tarry_error *tarry_tape_watch_tree(tarry_tape *tape, tarry_tree *tree);

/* Flags for tarry_tape_backward. */
enum {
    TARRY_BACKWARD_KEEP = 1 << 0, /* keep the record and its saved values, for another pass */
};

/* Queues the backward pass from the value that `output` has now. `seed` is the gradient of the
 * output, and has its shape. With NULL it is 1, and the output must be one real number. The pass
 * changes none of your arrays, and may block for back-pressure. It fails, naming the op, if a
 * gradient reaches an op that has no rule.
 *
 * Unless it is kept, the record is released on the way, and the tape records no more. */
TARRY_API tarry_error *tarry_tape_backward(tarry_tape *tape, tarry_array *output, tarry_array *seed,
                                           uint32_t flags);

/* The same for the sum over several outputs. `seeds` may be NULL. */
TARRY_API tarry_error *tarry_tape_backward_many(tarry_tape *tape, tarry_array *const *outputs,
                                                tarry_array *const *seeds, size_t count,
                                                uint32_t flags);

/* After a backward pass: a new array with the gradient for any view of a watched chunk. It is zeros
 * if the output does not depend on it. */
TARRY_API tarry_error *tarry_tape_gradient(tarry_tape *tape, tarry_array *array, tarry_array **out);

/* The same for a tree. The result has the same ids, links and settings, with zeros for integers and
 * bools. */
TARRY_API tarry_error *tarry_tape_gradient_tree(tarry_tape *tape, tarry_tree *tree,
                                                tarry_tree **out);

/* Makes the scope's ops part of a checkpoint, or with 0 stops. For a stretch of ops with one
 * number, tapes save only what comes from outside it, and the backward pass computes the rest
 * again. */
TARRY_API void tarry_scope_set_checkpoint(tarry_scope *scope, uint64_t number);

/* Forward mode. Until it is stopped, each op in any scope or thread that reads an array with a
 * tangent gives its results theirs. Nothing is saved, and a tangent's memory goes with its array's.
 */
typedef struct tarry_tangents tarry_tangents;

TARRY_API tarry_error *tarry_tangents_start(tarry_engine *engine, tarry_tangents **out);
TARRY_API void tarry_tangents_stop(tarry_tangents *tangents);
TARRY_API void tarry_tangents_release(tarry_tangents *tangents);

/* Gives the array's elements a copy of `tangent`, which has its shape. The rest of its chunk starts
 * with zeros. */
TARRY_API tarry_error *tarry_tangents_set(tarry_tangents *tangents, tarry_array *array,
                                          tarry_array *tangent);

/* A new array with the tangent of the array's present value. It is zeros if there is none. */
TARRY_API tarry_error *tarry_tangents_get(tarry_tangents *tangents, tarry_array *array,
                                          tarry_array **out);

/* One recorded op, as its rule sees it. It, and all that it gives, lasts until the rule returns. */
typedef struct tarry_backward tarry_backward;

/* Gives each wanted input its gradient, by calling ops in `scope`. It changes none of the arrays
 * that it is given. It returns NULL or an error, and an error in the scope counts too. It
 * cannot use the tape that calls it. */
typedef tarry_error *(*tarry_rule_fn)(tarry_scope *scope, tarry_backward *step, void *data);

/* Gives an op of your own its rule, once and for the life of the process. Its inputs and outputs
 * are saved. */
TARRY_API tarry_error *tarry_table_set_rule(const tarry_op *op, tarry_rule_fn rule, void *data);

/* The values that the op had, and its attributes with their defaults. Each gives NULL past the
 * last. */
TARRY_API tarry_array *tarry_backward_input(const tarry_backward *step, size_t index);
TARRY_API tarry_array *tarry_backward_output(const tarry_backward *step, size_t index);
TARRY_API const tarry_value *tarry_backward_attr(const tarry_backward *step, size_t index);

/* The gradient of an output, in its shape. It is NULL for integers and bools. */
TARRY_API tarry_array *tarry_backward_seed(const tarry_backward *step, size_t index);

/* Whether an input depends on a watched array. */
TARRY_API bool tarry_backward_wants(const tarry_backward *step, size_t index);

/* Adds to the gradient of an input, if it is wanted. The gradient is cast to the input's dtype, and
 * is summed or broadcast to its shape. A real input keeps its real part. A failure is an error in
 * the rule's scope. */
TARRY_API void tarry_backward_give(tarry_backward *step, size_t index, tarry_array *gradient);

/* Computes its outputs by any means, and changes none of its inputs. `scope` owns what it makes. */
typedef tarry_error *(*tarry_custom_fn)(tarry_scope *scope, tarry_array *const *inputs,
                                        tarry_array **outputs, void *data);

/* Calls a function, for which every level uses `rule` in place of what happens inside. Both get
 * `data`, which has to outlive the tapes. It tells whether it succeeded, and leaves any error in
 * the scope. */
TARRY_API bool tarry_custom_call(tarry_scope *scope, tarry_custom_fn fn, tarry_rule_fn rule,
                                 void *data, tarry_array *const *inputs, size_t input_count,
                                 tarry_array **outputs, size_t output_count);

typedef struct {
    size_t size;
    tarry_rule_fn rule;
    void *data;
    void (*destroy)(void *data); /* runs once the rule is not needed, also after a failure */
} tarry_custom_gradient;

/* The same in two halves, for the innermost level that follows an input. The first gives clones of
 * the inputs that only outer levels follow. Compute `values` from those. The second gives
 * `outputs`, clones of the values for which that level uses the rule. The scope owns both kinds of
 * clone, whose lists may take the room of the originals. */
TARRY_API bool tarry_custom_begin(tarry_scope *scope, tarry_array *const *inputs, size_t count,
                                  tarry_array **detached);
TARRY_API bool tarry_custom_end(tarry_scope *scope, const tarry_custom_gradient *gradient,
                                tarry_array *const *inputs, size_t input_count,
                                tarry_array *const *values, size_t value_count,
                                tarry_array **outputs);

/* Computes an array of any shape, by ops in `scope`. It may change its inputs, which are copies. */
typedef tarry_array *(*tarry_checked_fn)(tarry_scope *scope, tarry_array *const *inputs,
                                         void *data);

/* Flags for what to check besides the gradient. */
enum {
    TARRY_CHECK_FORWARD = 1 << 0, /* the tangent that forward mode gives */
    /* The derivatives of the gradient, in both modes; with the flag above, also of the tangent. */
    TARRY_CHECK_SECOND_ORDER = 1 << 1,
};

typedef struct {
    size_t size;
    double step; /* default: 1e-6 if all floats are float64 or complex128, and else 1e-2 */
    double
        tolerance; /* relative to the slope, or to 1 if that is less; default: 1e-5, or else 1e-2 */
    uint64_t flags;
} tarry_gradient_check_options;

/* Compares the gradients of `fn` with central differences, for each element of each float input,
 * along one fixed random direction of its result. It calls `fn` twice for each element, or with
 * flags up to nine times, and is a wait without a limit. A mismatch is a TARRY_ERR_INVALID that
 * names the input, the element and both values. Each part of a complex number is an element. */
TARRY_API tarry_error *tarry_gradient_check(tarry_engine *engine, tarry_checked_fn fn, void *data,
                                            tarry_array *const *inputs, size_t input_count,
                                            const tarry_gradient_check_options *options);

#endif
