/* Nodes. A node is a call of one op, or a function that calls ops once its inputs' shapes and
 * dtypes are known. Either way the kernels are those of the op table. */
#ifndef TARRY_GRAPH_NODE_H
#define TARRY_GRAPH_NODE_H

#include <tarry/graph.h>

#include "engine/base/error.h"
#include "engine/base/growable.h"

typedef struct tarry__value tarry__value;
typedef struct tarry__graph_node tarry__graph_node;

/* One turn of a node in a run. */
typedef struct {
    tarry_scope *scope;
    struct tarry__run *run;
    const tarry__graph_node *node;
    tarry_array **inputs;  /* as many as the node has; NULL for one that was left out */
    tarry_array **outputs; /* as many as the node has; they start as NULL */
    const bool *wanted;    /* for each output: whether it has to be set */
} tarry__turn;

/* Calls ops in the turn's scope, and sets each wanted output to an input or to an array that the
 * scope owns. All else that it made is dropped for it. It never writes to an input. It returns NULL
 * or an error, and an error in the scope counts too. Many threads may be in it at once. */
typedef tarry_error *(*tarry__node_fn)(tarry__turn *turn);

/* Flags of a node. */
enum {
    TARRY__NODE_READS_SHAPES = 1 << 0, /* of its inputs, and never their data */
    TARRY__NODE_VARIES = 1 << 1,       /* it may give other results for the same inputs */
};

struct tarry__graph_node {
    const char *kind; /* static, for messages and drawings; default: the op's name */

    /* Inputs and outputs may be NULL. Once added, the inputs also include what follows from
     * `sources` and `bodies`: first a value for each attribute that has a source, then each body's
     * captures. */
    tarry__value *const *inputs;
    size_t input_count;
    size_t own_input_count; /* set once added: the inputs before those */
    tarry__value *const *outputs;
    size_t output_count;

    /* It needs `op`, `fn` or both. With both, `fn` runs, and `op` tells rewrites what it does to
     * inputs that are all float32. Once added, there is an attribute for each of the op's, with its
     * default filled in. */
    const tarry_op *op;
    const tarry_value *attrs;
    tarry__value *const *sources; /* NULL, or for each attribute NULL or the value that gives it */
    size_t attr_count;

    tarry__node_fn fn;
    void *data; /* for `fn`; owned, and freed with free */
    uint32_t flags;
    bool is_sequel; /* it is a later part of an imported op, and so is not shown as an op */

    tarry_graph *bodies[2]; /* retained; for control flow only */
    size_t state_count;     /* of a loop or a scan */
};

/* Checks a node, and copies it in one block, in the form that it has once added. `captures` become
 * its last inputs. It takes `data` even if it fails. */
tarry_error *tarry__node_create(const tarry__graph_node *node, const tarry__growable *captures,
                                tarry__graph_node **out);
void tarry__node_free(tarry__graph_node *node);

/* For `fn`: all the elements of an array of integers or bools, in row-major order. They last until
 * the turn ends. This waits if they are not there yet. `what` names the array in errors. */
tarry_error *tarry__turn_integers(tarry__turn *turn, tarry_array *array, const char *what,
                                  const int64_t **integers, size_t *count);

/* The same for an array of any dtype that has one element, where no slope can be lost: the result
 * is flat in it, as in a condition, or the caller puts the slope back. */
tarry_error *tarry__turn_constant(tarry__turn *turn, tarry_array *array, const char *what,
                                  tarry_value *number);

/* The same for any other use. It refuses a float that is being differentiated. */
tarry_error *tarry__turn_number(tarry__turn *turn, tarry_array *array, const char *what,
                                tarry_value *number);

/* Whether the array is of floats that a tape or forward mode follows in the turn's scope. */
bool tarry__turn_differentiates(const tarry__turn *turn, tarry_array *array);

/* For `fn`: memory that lasts until the turn ends. NULL when out of memory. */
void *tarry__turn_scratch(tarry__turn *turn, size_t size);

#endif
