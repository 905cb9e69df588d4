/* Graphs: ops over named values, built once and run many times.
 *
 * A value is an input, a weight or the output of a node, and is defined once. Nodes may come in any
 * order. A run takes any values as feeds, and computes only what the requested ones need. It pushes
 * each node as ordinary ops, and gives up each value after its last use.
 *
 * Names are text of any kind but the empty one, and are copied. A graph has at most 2^28 values. An
 * addition that fails changes nothing. */
#ifndef TARRY_GRAPH_H
#define TARRY_GRAPH_H

#include <tarry/op.h>
#include <tarry/random.h>

typedef struct tarry_graph tarry_graph;

/* How deep bodies may lie within bodies. */
#define TARRY_MAX_GRAPH_DEPTH 32

/* Flags for tarry_graph_options. */
enum {
    /* Allows other rounding where that is faster. Nothing takes this liberty at present: a run
     * gives the very bits of its ops called one by one. */
    TARRY_GRAPH_FAST_MATH = 1 << 0,

    /* For tarry_onnx_load: map external data as TARRY_FILE_MAP does, instead of reading it. Nobody
     * may then change its files in place while the weights live. */
    TARRY_GRAPH_MAP_WEIGHTS = 1 << 1,
};

typedef struct {
    size_t size;
    uint32_t flags;     /* TARRY_GRAPH_ flags; a body follows the graph that is run */
    uint32_t max_plans; /* how many sets of feeds and outputs keep their plan; default: 8 */
} tarry_graph_options;

TARRY_API tarry_error *tarry_graph_create(tarry_engine *engine, const tarry_graph_options *options,
                                          tarry_graph **out);
TARRY_API tarry_graph *tarry_graph_retain(tarry_graph *graph);
TARRY_API void tarry_graph_release(tarry_graph *graph);

/* For the `ndim` of a value whose shape is not declared. */
#define TARRY_ANY_NDIM SIZE_MAX

/* A value that has to be fed if it is needed. TARRY_NO_DTYPE allows any dtype, a dimension of -1
 * any length, and TARRY_ANY_NDIM any shape. */
TARRY_API tarry_error *tarry_graph_add_input(tarry_graph *graph, const char *name,
                                             tarry_dtype dtype, const int64_t *shape, size_t ndim);

/* The graph retains the array itself, so later runs see what you write to it, and a tape may watch
 * it. */
TARRY_API tarry_error *tarry_graph_add_weight(tarry_graph *graph, const char *name,
                                              tarry_array *array);

/* Adds a value, which need not be defined yet, to those that a run gives by default. */
TARRY_API tarry_error *tarry_graph_add_output(tarry_graph *graph, const char *name);

/* The values that a node takes and gives. NULL stands for an optional input that is left out, or an
 * output that is not needed. */
typedef struct {
    size_t size;
    const char *const *inputs;
    size_t input_count;
    const char *const *outputs;
    size_t output_count;
} tarry_graph_links;

/* A call of an op, as by tarry_invoke. `sources` is NULL, or has an entry for each of `attrs`:
 * NULL, or the name of a value whose elements are that attribute in each run. A tape takes
 * attributes for constants. */
TARRY_API tarry_error *tarry_graph_add_op(tarry_graph *graph, const tarry_op *op,
                                          const tarry_graph_links *links, const tarry_value *attrs,
                                          const char *const *sources, size_t attr_count);

/* Control flow. A body is a graph whose inputs and outputs count by position. A name that it uses
 * but does not define is captured from the graph around it. The node retains its bodies, which from
 * then on take no additions; that may also hold after this one fails. A body's inputs are checked
 * for their dtype only. After no rounds, a stacked item is empty: it follows the item's declared
 * type if there is one, and else is a vector of float32. */

/* Input: a condition of one element. Outputs: those of the chosen body, which has no inputs. */
TARRY_API tarry_error *tarry_graph_add_if(tarry_graph *graph, const tarry_graph_links *links,
                                          tarry_graph *then_body, tarry_graph *else_body);

/* Repeats the body while the round, counted from 0, is below a limit and a condition holds.
 *
 *     inputs          the limit or NULL, the condition or NULL, the first states...
 *     body's inputs   the round, the condition, states...
 *     body's outputs  the next condition, next states..., items...
 *     outputs         last states..., each item's values stacked along a new first axis...
 *
 * Without a condition at the start, the body's one does not end the loop. */
TARRY_API tarry_error *tarry_graph_add_loop(tarry_graph *graph, const tarry_graph_links *links,
                                            tarry_graph *body);

/* Runs the body along the first axis of the last `sequence_count` inputs.
 *
 *     inputs          first states..., sequences...
 *     body's inputs   states..., an item of each sequence...
 *     body's outputs  next states..., items...
 *     outputs         last states..., each item's values stacked along a new first axis... */
TARRY_API tarry_error *tarry_graph_add_scan(tarry_graph *graph, const tarry_graph_links *links,
                                            tarry_graph *body, size_t sequence_count);

typedef struct {
    const char *name;
    tarry_array *array;
} tarry_graph_feed;

/* Queues the ops that the named values need, in the scope and so on its tape. With NULL `names`, it
 * computes the graph's outputs, of which there must be `count`. `outputs` receives arrays that the
 * scope owns. Each is dense, and writing to it changes nothing else. Feeds and weights are never
 * written. On failure it gives false, the outputs are NULL, and the scope's error names the value.
 *
 * If a feed is on a GPU, so are the outputs, and the other feeds and the weights are copied there
 * as needed. The graph keeps such copies of its weights until those are written.
 *
 * It waits only where a condition, an attribute or a shape needs data, and for back-pressure. With
 * a timeout above 0, it also stops when that ends before all is queued. */
TARRY_API bool tarry_graph_run(tarry_scope *scope, tarry_graph *graph,
                               const tarry_graph_feed *feeds, size_t feed_count,
                               const char *const *names, size_t count, int64_t timeout,
                               tarry_array **outputs);

/* The values of an imported model need not be tensors. */
enum {
    TARRY_GRAPH_TENSOR = 0,
    TARRY_GRAPH_SEQUENCE = 1 << 0, /* a list of tensors of one dtype */
    TARRY_GRAPH_OPTIONAL = 1 << 1, /* declared beside either of those: it may be absent */
    TARRY_GRAPH_ABSENT = 1 << 2    /* in a run: an optional that holds nothing */
};

/* What a value holds in a run. An optional that is there is simply its tensor or sequence. */
typedef struct {
    const char *name;
    tarry_array *array;        /* of a tensor */
    tarry_array *const *items; /* of a sequence */
    size_t count;
    uint32_t kind; /* TARRY_GRAPH_TENSOR, TARRY_GRAPH_SEQUENCE or TARRY_GRAPH_ABSENT */
    uint32_t reserved;
} tarry_graph_data;

typedef struct {
    size_t size;
    /* What the random ops of an imported model draw from, in place of their own seeds. By default a
     * node without a seed draws unpredictable numbers. */
    tarry_generator *generator;
} tarry_graph_run_options;

/* As tarry_graph_run, which fails for an output that is no tensor, but with values of any kind. An
 * optional input that is not fed is absent. Items are checked for their dtype only.
 *
 * A sequence's items are like any other outputs, but the scope keeps them and their list until it
 * is reset. An output's name is borrowed from the graph. On failure the outputs are all zero. */
TARRY_API bool tarry_graph_run_with(tarry_scope *scope, tarry_graph *graph,
                                    const tarry_graph_data *feeds, size_t feed_count,
                                    const char *const *names, size_t count, int64_t timeout,
                                    const tarry_graph_run_options *options,
                                    tarry_graph_data *outputs);

typedef enum {
    TARRY_GRAPH_INPUTS = 1,
    TARRY_GRAPH_OUTPUTS,
    TARRY_GRAPH_WEIGHTS,
    TARRY_GRAPH_COMPUTED /* the outputs of all nodes */
} tarry_graph_role;

/* A value as it was declared. Pointers are borrowed from the graph. */
typedef struct {
    size_t size;
    const char *name;
    tarry_array *weight;       /* or NULL */
    const char *const *labels; /* NULL, or for each dimension NULL or a name such as "batch" */
    const int64_t *shape;      /* -1 for a dimension that may vary */
    size_t ndim;               /* or TARRY_ANY_NDIM */
    tarry_dtype dtype;         /* or TARRY_NO_DTYPE */
    uint32_t reserved;
    uint32_t kind;        /* of a sequence, the dtype and the shape are those of its items */
    uint32_t is_constant; /* 1 for a weight that stands for an op, such as ONNX's Constant */

    /* NULL, or the name of an element type that has no dtype, such as "int4" or "float8e5m2". The
     * dtype is then a byte, which holds the value of an integer or the bits of a float. */
    const char *narrow;
} tarry_graph_value;

/* The values of one role are numbered from 0, in the order of their addition. */
TARRY_API size_t tarry_graph_count(tarry_graph *graph, tarry_graph_role role);
TARRY_API tarry_error *tarry_graph_describe(tarry_graph *graph, tarry_graph_role role, size_t index,
                                            tarry_graph_value *value);

typedef enum {
    TARRY_GRAPH_SUMMARY = 1, /* inputs and outputs, the size of the weights, and ops with counts */
    TARRY_GRAPH_DOT          /* a drawing for Graphviz, with each body as a cluster */
} tarry_graph_style;

/* Gives the graph as it was built, in lines of UTF-8. Each body counts once,
 * and so does an imported op that became several nodes. In names, each byte that is not UTF-8 or is
 * part of a control character appears as \xNN. A drawing cuts them at 200 characters.
 *
 * It reads no array. Release the text with tarry_text_release. */
TARRY_API tarry_error *tarry_graph_to_text(tarry_graph *graph, tarry_graph_style style, char **out);

#endif
