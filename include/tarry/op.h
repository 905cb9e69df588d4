/* The op table and the generic call, for bindings. C programs use the typed wrappers in ops.h,
 * which come from the same table. */
#ifndef TARRY_OP_H
#define TARRY_OP_H

#include <tarry/random.h>
#include <tarry/scope.h>

typedef enum {
    TARRY_VALUE_NONE = 0,  /* not given: the attribute's default */
    TARRY_VALUE_BOOL,      /* in `integer` */
    TARRY_VALUE_INT,       /* in `integer` */
    TARRY_VALUE_UINT,      /* in `integer`, to be read as a uint64_t */
    TARRY_VALUE_FLOAT,     /* in `real` */
    TARRY_VALUE_LIST,      /* `count` integers at `list` */
    TARRY_VALUE_GENERATOR, /* in `generator` */
    TARRY_VALUE_COMPLEX /* in `real`, with the bits of a double for its imaginary part in `integer`
                         */
} tarry_value_kind;

/* The value of an attribute. Calls copy what they need. */
typedef struct {
    tarry_value_kind kind;
    uint32_t count;
    int64_t integer;
    double real;
    const int64_t *list;
    tarry_generator *generator;
} tarry_value;

typedef enum {
    TARRY_PARAM_ARRAY = 1,
    TARRY_PARAM_ARRAYS,   /* a list of arrays; an op that has this has no other input */
    TARRY_PARAM_BOOL,     /* takes a bool or an integer */
    TARRY_PARAM_INT,      /* takes an integer */
    TARRY_PARAM_FLOAT,    /* takes any real number */
    TARRY_PARAM_SCALAR,   /* takes a number, and keeps its kind; complex with TARRY_PARAM_COMPLEX */
    TARRY_PARAM_AXIS,     /* takes an integer; a negative one counts from the end */
    TARRY_PARAM_AXES,     /* takes a list, or an integer as a list of one */
    TARRY_PARAM_SHAPE,    /* the same */
    TARRY_PARAM_INTS,     /* the same */
    TARRY_PARAM_DTYPE,    /* takes a tarry_dtype as an integer */
    TARRY_PARAM_CHOICE,   /* takes an index into the parameter's choices */
    TARRY_PARAM_GENERATOR /* takes a generator */
} tarry_param_type;

/* Flags of a parameter. Those about position are for languages with named arguments. */
enum {
    TARRY_PARAM_OPTIONAL = 1 << 0, /* may be NULL or TARRY_VALUE_NONE */
    TARRY_PARAM_POSITIONAL_ONLY = 1 << 1,
    TARRY_PARAM_KEYWORD_ONLY = 1 << 2,
    /* Each array of the list is a positional argument, as with Python's *arrays. There may be none,
     * whereas any other list needs at least one. */
    TARRY_PARAM_UNPACKED = 1 << 3,
    /* TARRY_VALUE_NONE has a meaning of its own, and does not stand for the default. */
    TARRY_PARAM_NULLABLE = 1 << 4,
    /* The input says what to select, and holds no values. In a list, the first array holds values
     * all the same, and so does the last with TARRY_OP_UPDATES. */
    TARRY_PARAM_INDICES = 1 << 5,
    TARRY_PARAM_MASK = 1 << 6,
    /* The dtypes that an input or a dtype attribute takes; TARRY_PARAM_TAKES names one alone. With
     * none of these, indices are integers, a mask is of bools, and anything else takes all
     * but the complex ones. */
    TARRY_PARAM_BOOLS = 0x1 << 9,
    TARRY_PARAM_INTEGERS = 0xff << 10,
    TARRY_PARAM_FLOATS = 0xf << 18,
    TARRY_PARAM_COMPLEX = 0x3 << 22,
};
#define TARRY_PARAM_TAKES(dtype) (UINT32_C(1) << (8 + (dtype)))

typedef struct {
    const char *name;
    tarry_param_type type;
    uint32_t flags;      /* TARRY_PARAM_ flags */
    tarry_value initial; /* the default of an optional attribute, which may be none */
    const char *choices; /* for TARRY_PARAM_CHOICE: names separated by '|' */
} tarry_param;

/* Flags of an op. It has at most one of ELEMENTWISE, VIEW, REDUCE and PRODUCT, which is its kind.
 */
enum {
    TARRY_OP_ELEMENTWISE = 1 << 0, /* broadcasts its inputs, and treats each element alone */
    TARRY_OP_VIEW = 1 << 1,        /* gives a view of its input where it can */
    TARRY_OP_INTO = 1 << 2,        /* works with tarry_invoke_into */
    TARRY_OP_WAITS = 1 << 3,       /* the result's shape depends on data, so the call blocks */
    TARRY_OP_LIST = 1 << 4,        /* its one output is a list, whose length depends on the call */
    TARRY_OP_REDUCE = 1 << 5,      /* combines the elements along axes into one */
    TARRY_OP_PRODUCT = 1 << 6,     /* sums products of its first two inputs, and adds any third */
    TARRY_OP_UPDATES = 1 << 7,     /* gives its first input, with its last stored in part of it */
    TARRY_OP_CONSTANT = 1 << 8,    /* its results have no gradient, whatever its inputs */
    /* These two tell a binding what to do with a number that does not fit the arrays' dtype. */
    TARRY_OP_PICKS = 1 << 9,     /* picks one of the dtype's floats, so round the number first */
    TARRY_OP_BY_VALUE = 1 << 10, /* gives the same in any integer dtype, so use a wider one */
};

/* One row of the table, which the library owns and never changes. */
typedef struct {
    const char *name;
    const char *doc;
    const tarry_param *inputs;
    size_t input_count;
    const tarry_param *attrs;
    size_t attr_count;
    const char *const *outputs; /* their names */
    size_t output_count;
    uint64_t flags; /* TARRY_OP_ flags */
} tarry_op;

/* The ops are numbered from 0. Each gives NULL where there is no such op. */
TARRY_API const tarry_op *tarry_table_at(size_t index);
TARRY_API const tarry_op *tarry_table_find(const char *name);

typedef enum {
    TARRY_KIND_OTHER = 0,
    TARRY_KIND_MAP, /* TARRY_OP_ELEMENTWISE */
    TARRY_KIND_REDUCE,
    TARRY_KIND_PRODUCT,
    TARRY_KIND_VIEW
} tarry_kind;

TARRY_API tarry_kind tarry_table_kind(const tarry_op *op);

typedef enum {
    TARRY_ROLE_NONE = 0, /* there is no such input */
    TARRY_ROLE_VALUES,
    TARRY_ROLE_INDICES,
    TARRY_ROLE_MASK
} tarry_role;

/* What the input at `index` holds, in a call with `count` inputs. Only a list needs the count. */
TARRY_API tarry_role tarry_table_role(const tarry_op *op, size_t index, size_t count);

/* The dtypes that such an input takes, with the bit 1 << dtype for each. A map first promotes all
 * its values to one dtype, and only that one has to be in the set. */
TARRY_API uint32_t tarry_table_dtypes(const tarry_op *op, size_t index, size_t count);

/* Whether gradients and tangents pass through the op. A registered one has to have its rule. */
TARRY_API bool tarry_table_has_gradient(const tarry_op *op);

/* How many arrays tarry_invoke gives for these arguments: the op's output_count, unless it has
 * TARRY_OP_LIST. It never blocks. On failure it gives 0, and the scope has the error. */
TARRY_API size_t tarry_invoke_count(tarry_scope *scope, const tarry_op *op,
                                    tarry_array *const *inputs, size_t input_count,
                                    const tarry_value *attrs, size_t attr_count);

/* Checks the call and queues the op. Inputs and attributes come in the table's order, and trailing
 * optional ones may be left out. `outputs` has the room that tarry_invoke_count tells, and
 * receives arrays that the scope owns. On failure it gives false, and the scope has the error; the
 * outputs are then NULL, or for a list left as they were. A call that is refused queues nothing. It
 * may block for back-pressure, as tarry_push does. */
TARRY_API bool tarry_invoke(tarry_scope *scope, const tarry_op *op, tarry_array *const *inputs,
                            size_t input_count, const tarry_value *attrs, size_t attr_count,
                            tarry_array **outputs);

/* The same, with the result written into `to`, which may overlap the inputs. It has the result's
 * shape, or for an elementwise op one that the result broadcasts to. The result is cast to its
 * dtype, but never to a lower kind in the order bool, unsigned, signed, float, complex. */
TARRY_API bool tarry_invoke_into(tarry_scope *scope, const tarry_op *op, tarry_array *to,
                                 tarry_array *const *inputs, size_t input_count,
                                 const tarry_value *attrs, size_t attr_count);

/* A quicker tarry_invoke for an op that gives one view of one array. It needs no scope, and the
 * caller releases the view. It gives NULL if the call needs anything more or would fail; then
 * tarry_invoke does it, or tells why not. */
TARRY_API tarry_array *tarry_try_view(const tarry_op *op, tarry_array *array,
                                      const tarry_value *attrs, size_t attr_count);

/* A 0-d array, owned by the scope, for combining a number with an array of dtype `like`. As with a
 * Python scalar, it takes that dtype unless it is of a higher kind; then it is int64, uint64,
 * float64 or complex, as precise as a float `like`. An integer that does not fit is a
 * TARRY_ERR_LIMIT. */
TARRY_API tarry_array *tarry_scope_value(tarry_scope *scope, const tarry_value *value,
                                         tarry_dtype like);

/* A 0-d array of exactly that dtype, owned by the scope. */
TARRY_API tarry_array *tarry_scope_scalar(tarry_scope *scope, double value, tarry_dtype dtype);

/* For an optional axis or integer of a typed wrapper: not given. */
#define TARRY_NONE INT64_MIN

/* The key of the op `index` is a run of items, each one of these followed by its numbers. */
enum {
    TARRY_INDEX_INTEGER = 1, /* the position; a negative one counts from the end */
    TARRY_INDEX_SLICE,       /* start, stop and step, each of which may be TARRY_NONE */
    TARRY_INDEX_NEW_AXIS,
    TARRY_INDEX_ELLIPSIS
};

#endif
