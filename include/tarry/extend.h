/* Adding an op of your own to the table. It then works like a built-in one: through tarry_invoke
 * and tarry_invoke_into, in bindings, and in traces. */
#ifndef TARRY_EXTEND_H
#define TARRY_EXTEND_H

#include <tarry/op.h>

/* One use of the op. It, and all that it gives, lasts until your function returns. */
typedef struct tarry_call tarry_call;

/* An input or output, dense and row-major. `data` is NULL in the shape rule. */
typedef struct {
    void *data;
    int64_t count; /* of its elements */
    const int64_t *shape;
    size_t ndim;
    tarry_dtype dtype; /* TARRY_NO_DTYPE for an input that was left out */
    uint32_t reserved;
} tarry_operand;

/* Returns NULL, or an error that Tarry takes. */
typedef tarry_error *(*tarry_call_fn)(tarry_call *call, void *data);

typedef struct {
    size_t size;

    /* The op's row, which is copied. Names are identifiers. It has at most 12 attributes and from 1
     * to 4 outputs; with none given, it has one.
     *
     * Its flags may give its kind (TARRY_OP_ELEMENTWISE, _REDUCE or _PRODUCT), and _CONSTANT,
     * _PICKS and _BY_VALUE. Those of its parameters may give their roles and dtypes, and then
     * neither function sees any other dtype. The range of indices is for the kernel to check.
     *
     * Both functions of an elementwise op get its values promoted to one dtype, and all its inputs
     * broadcast to one shape, which is the shape of each output.
     *
     * With one output and no generator, such an op fuses with its neighbours. Its kernel is then
     * called on parts of the arrays, on several threads at once, and perhaps twice on the same. So
     * each element of the output may depend only on those at its place, and on the attributes. The
     * kernel must not wait for other work. */
    const tarry_op *op;

    /* The shape rule. It runs in the call, checks the inputs and attributes, and sets every output.
     */
    tarry_call_fn infer;

    /* Runs as a task and fills the outputs, which overlap no input. It is not called when they are
     * all empty. An error marks them. */
    tarry_call_fn kernel;

    void *data; /* for both functions, for the life of the process */
} tarry_op_definition;

/* Adds an op for the life of the process. Fails if its name is taken. `out` may be NULL. */
TARRY_API tarry_error *tarry_table_register(const tarry_op_definition *definition,
                                            const tarry_op **out);

/* Each gives NULL past the last one. Only a kernel has outputs. */
TARRY_API const tarry_operand *tarry_call_input(const tarry_call *call, size_t index);
TARRY_API const tarry_operand *tarry_call_output(const tarry_call *call, size_t index);

/* An attribute, with its default filled in. It is none, or of its type's own kind: a list for axes,
 * shape and ints, a float for a float, any number for a scalar, and otherwise in `integer`. In a
 * kernel, a generator is a list of two: its seed, and the count that this call took. */
TARRY_API const tarry_value *tarry_call_attr(const tarry_call *call, size_t index);

/* For the shape rule. */
TARRY_API tarry_error *tarry_call_set_output(tarry_call *call, size_t index, tarry_dtype dtype,
                                             const int64_t *shape, size_t ndim);

/* For a kernel: its task, as for tarry_task_parallel_for. A kernel must not defer. */
TARRY_API tarry_task *tarry_call_task(const tarry_call *call);

#endif
