/* Nodes. A node is a call of one op, or a function that calls ops once its inputs' shapes and
 * dtypes are known. Either way the kernels are those of the op table. */
#ifndef TARRY_GRAPH_NODE_NODE_H
#define TARRY_GRAPH_NODE_NODE_H

#include "engine/base/error.h"
#include "graph/node/run_state.h"
#include "graph/node/value.h"
#include "ndarray/core/origin.h"

typedef struct tarry__graph_node tarry__graph_node;

/* One evaluation of a node in a run; eval.h has what a node's function may do with it. */
typedef struct {
    tarry_scope *scope;
    tarry__graph_run *run;
    const tarry__graph_node *node;
    tarry_array **inputs;  /* as many as the node has; NULL for one that was left out */
    tarry_array **outputs; /* as many as the node has; they start as NULL */
    const bool *wanted;    /* for each output: whether it has to be set */
} tarry__eval;

/* Calls ops in the evaluation's scope, and sets each wanted output to an input, an item of one, or
 * an array that the scope owns. All else that it made is dropped for it. It never writes to an
 * input. It returns NULL or an error, and an error in the scope counts too. Many threads may be in
 * it at once. */
typedef tarry_error *(*tarry__eval_fn)(tarry__eval *eval);

/* Flags of a node. */
enum {
    TARRY__GRAPH_NODE_READS_SHAPES = 1 << 0,   /* of its inputs, and never their data */
    TARRY__GRAPH_NODE_VARIES = 1 << 1,         /* it may give other results for the same inputs */
    TARRY__GRAPH_NODE_READS_SETTINGS = 1 << 2, /* the host reads all its inputs but the first */
    TARRY__GRAPH_NODE_IS_REAL = 1 << 3,        /* it refuses complex inputs */
    TARRY__GRAPH_NODE_TAKES_HANDLES = 1 << 8,  /* it checks the kinds of its inputs itself */
};

struct tarry__graph_node {
    const char *kind;     /* static, for messages and drawings; default: the op's name */
    const char *name;     /* in its model, or NULL; once added, it is only in the origin */
    tarry__origin origin; /* set once added: such as "node 'n', computing 'y' by Gather" */

    /* Inputs and outputs may be NULL. Once added, the inputs also include what follows from
     * `sources` and `bodies`: first a value for each attribute that has a source, then each body's
     * captures. */
    tarry__graph_value *const *inputs;
    size_t input_count;
    size_t own_input_count; /* set once added: the inputs before those */
    tarry__graph_value *const *outputs;
    size_t output_count;

    /* It needs `op`, `fn` or both. With both, `fn` runs. Once added, there is an attribute for each
     * of the op's, with its default filled in. */
    const tarry_op *op;
    const tarry_value *attrs;
    tarry__graph_value *const
        *sources; /* NULL, or for each attribute NULL or the value that gives it */
    size_t attr_count;

    tarry__eval_fn fn;
    void *data; /* for `fn`; owned, and freed with free */
    uint32_t flags;
    bool is_sequel; /* it is a later part of an imported op, and so is not shown as an op */

    tarry_graph *bodies[2]; /* for control flow only; the node's graph retains them */
    size_t state_count;     /* of a loop or a scan */
};

/* Checks a node, and copies it in one block, in the form that it has once added. `captures` become
 * its last inputs. It takes `data` even if it fails. */
tarry_error *tarry__graph_node_create(const tarry__graph_node *node,
                                      const tarry__growable *captures, tarry__graph_node **out);
void tarry__graph_node_free(tarry__graph_node *node);

#endif
