/* The record of one call of an op, and the rules that an op gives for it.
 *
 * One record goes all the way. It is opened on the caller's stack, where the arguments are checked
 * and recorders look on. It is then inferred, and gets its results. A small call runs there and
 * then. Any other is kept: copied into one allocation that holds no array handle, only chunks that
 * its task's claims keep alive. That is how the engine can tell when nothing but queued work needs
 * a chunk. */
#ifndef TARRY_CORE_CALL_H
#define TARRY_CORE_CALL_H

#include <tarry/device.h>

#include "ndarray/core/array.h"
#include "ndarray/kernels/base/epilogue.h"
#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/device/launcher.h"
#include "ndarray/kernels/map/step.h"
#include "ndarray/kernels/reduce/reduction.h"

#define TARRY__MAX_ATTRS 12
#define TARRY__MAX_OUTPUTS 4
#define TARRY__MAX_ROW_OPERANDS 8

/* Where an operand's first element lies. */
typedef struct {
    tarry__chunk *chunk; /* NULL for an input that was left out */
    size_t offset;       /* in bytes */
} tarry__location;

/* An operand's leading axes are the frame's from `first` up to `end`, or are broadcast to them. */
typedef struct {
    uint8_t first, end;
} tarry__followed_axes;

/* Whether an op gives the same bits, and is fast, where its first input or its output lies channels
 * last. */
typedef enum {
    TARRY__CHANNELS_FIRST,
    TARRY__KEEPS_CHANNELS_LAST, /* if both do */
    TARRY__MAKES_CHANNELS_LAST  /* also if only the output does */
} tarry__layout_taste;

/* How the planner may cut a call with one output into parts, each of which gives the bits that it
 * has in the whole. One operand is the frame. A part has a range of each of its leading axes. */
typedef struct {
    uint8_t frame, depth; /* the operand, and how many of its axes can be cut */
    tarry__followed_axes follows[TARRY__MAX_ROW_OPERANDS];
    bool is_sink;        /* a reduction that only collects the parts; see plan/sink.h */
    bool may_fail;       /* for more than a lack of memory */
    bool takes_prologue; /* on a GPU: it is just its `reduction`, into a new result */
    bool takes_epilogue; /* `run` may hand its output to one */
    uint8_t column_axis; /* for that */
    uint8_t taste;       /* a tarry__layout_taste */
    uint16_t sink_items;
    int64_t most_parts; /* smaller ones would be slow */
    double work;        /* in elements of a cheap map */
} tarry__row_rule;

/* Its operands are its inputs, and then its outputs. No view has data before it runs.
 *
 * An input that was left out has the dtype TARRY_NO_DTYPE. Every attribute is present, with its
 * default filled in, and is either none or of its type's own kind: a list for axes, shape and ints,
 * `real` for a float, any kind of number for a scalar, else `integer`. A dtype or choice is valid;
 * axes and shapes are for the op to check. In `run`, a generator is a list of two: the seed, and
 * the count that this call took. */
typedef struct {
    /* From the check on. */
    tarry_engine *engine;
    const tarry_op *op;
    const struct tarry__op_rules *rules;
    const tarry_value *attrs;
    size_t input_count;
    tarry__view *views;                  /* of the operands */
    const tarry__view *inputs, *outputs; /* those, or while it runs temporaries that stand in */
    tarry_device device;
    bool is_flat; /* the inputs and any destination are dense, and of one shape */

    /* From inference on. */
    tarry_dtype result_dtype; /* of the first output, before any destination takes it */
    tarry__step step;         /* of a map */
    bool computes_aside;      /* it writes its destination last, and so can stop until then */

    /* From the launch on. */
    tarry__location *locations; /* of the operands */
    int32_t priority;
    bool is_into;        /* the output is a destination, and so may overlap an input */
    bool replaces_value; /* the destination has one, so a write to it is never left half done */
    bool takes_guests;   /* waiting threads may help with it */
    uint64_t weight;     /* what it adds to `large_work` while it is pending, if it is large */
    atomic_uint_fast64_t *large_work;
    tarry__row_rule rows; /* of a kept call, if it has one */
    const char *origin;   /* likewise; see origin.h */

    /* While it runs. */
    const tarry__team *team;
    tarry__epilogue epilogue;
    uint32_t
        steady_inputs; /* a bit for each that lies in its chunk, which this task does not write */
    tarry__list scratch;
    bool has_begun_output;             /* as opposed to a temporary that stands in */
    tarry__launcher *launcher;         /* on a GPU, in place of the team */
    tarry__index_bounds result_bounds; /* of the first output, if `enqueue` knows them */

    /* The caller's side, which a kept call does not have. */
    tarry_array **arrays;  /* the operands; NULL for an input that was left out */
    tarry_array **results; /* where the outputs go: the end of `arrays`, unless they are a list */
    tarry_array *to;       /* the destination, or NULL for new results */
    tarry__dep *deps;      /* room for one for each operand */
    size_t dep_count;
    bool may_be_followed; /* some operand had attachments at the check */
    bool is_gathered;     /* its scope already keeps many results */
    bool is_step;         /* of a composed op, whose destinations have no value of their own */
    /* The caller is about to read the result. So a tiny op that is ready runs in the call, even on
     * an engine that queues everything else. */
    bool is_awaited;
} tarry__call;

/* Flags of the rules. What users can see of an op is in its TARRY_OP_ flags instead. */
enum {
    /* Its work grows faster than its operands. Only a tiny product runs inside the call. */
    TARRY__HEAVY = 1 << 0,
    /* `run` checks the data of its inputs, so it is called even when the outputs are empty. */
    TARRY__CHECKS_DATA = 1 << 1,
    /* Its one result holds the elements of its inputs, at most cast. */
    TARRY__COPIES = 1 << 2,
    /* `run` takes a float output that is wider than the inferred one, and rounds only to that. */
    TARRY__WIDENS = 1 << 3,
    /* `run` is a user's code, which only workers run. */
    TARRY__OF_USER = 1 << 4,
    /* Several steps of `compose` read its inputs; see ops/one_moment.h. */
    TARRY__READS_IN_TURN = 1 << 5,
    /* `compose` takes inputs on several devices. */
    TARRY__MIXES_DEVICES = 1 << 6,
    /* `run` may wait for that of another op, so no thread of the host's runs it. */
    TARRY__MAY_BLOCK = 1 << 7,
};

/* An op has `step`, or `infer` and `run`, or `view`, or `compose`. Each sees only the dtypes that
 * the op declares. */
typedef struct tarry__op_rules {
    /* Makes a map a step of a program, which reads the call's inputs and stores to its output. The
     * result's shape, the kernel and fusion all follow from that. */
    void (*step)(const tarry__call *call, tarry__step *step);

    /* Checks the call, and sets the dtype and shape of each result. The caller checks their size.
     * A map has this only if it refuses some calls. */
    tarry_error *(*infer)(const tarry__call *call, tarry__layout *results);

    /* Fills the outputs, which are dense, as inferred, and apart from the inputs. Inputs have any
     * strides, and may be empty. It is not called when all outputs are empty. With a taste for it,
     * the output may lie channels last instead.
     *
     * With TARRY_OP_UPDATES the output has any strides and already holds the first input, which it
     * does not read. A map may have one too, for when it runs alone: its output has any dtype and
     * strides, and may be the very same view as an input. */
    tarry_error *(*run)(tarry__call *call);

    /* As `run`, on a GPU, for an op that is no map. It gives false, before it writes an output, for
     * a call that it cannot do or that would fail. That runs on the CPU through a copy, as do all
     * calls of an op without this. With TARRY_OP_UPDATES the output does not yet hold the first
     * input, unless the two are the very same view. */
    bool (*enqueue)(tarry__call *call);

    /* For an op that can run in a pipeline, and fails only for lack of memory. No operand is empty.
     * `rule` starts as a map's. A sink also says which reduction it is. */
    void (*cut)(const tarry__call *call, tarry__row_rule *rule);
    void (*reduction)(const tarry__call *call, tarry__reduction *reduction);

    /* For a heavy op whose work the sizes of its operands do not bound, once `infer` has succeeded:
     * about how many multiply-adds of a product would take as long. */
    double (*work)(const tarry__call *call);

    /* For an op whose `run` checks indices, once `infer` has succeeded: gives the axis of the first
     * input that the first of them are for, or false if they will never be followed. */
    bool (*indexed_axis)(const tarry__call *call, size_t *axis);

    /* Changes `result`, which starts as the input's layout with offset 0, into the view's. */
    tarry_error *(*view)(const tarry__call *call, tarry__layout *result);

    /* Makes the results out of other ops. The scope owns them, and nothing else that it made. It
     * may return NULL and leave an error in the scope. */
    tarry_error *(*compose)(const tarry__call *call, tarry_scope *scope, tarry_array *const *inputs,
                            tarry_array **results);

    /* For a composed op: as `view`, or false if this call is no plain view or would fail. */
    bool (*try_view)(const tarry__call *call, tarry__layout *result);

    /* For an op that composes a list: its length. `compose` is called only if this succeeds. */
    tarry_error *(*count)(const tarry__call *call, size_t *count);

    uint32_t flags;
    int variant; /* tells apart ops that share their functions */
} tarry__op_rules;

static inline bool tarry__is_given(const tarry__view *input) {
    return input->dtype != TARRY_NO_DTYPE;
}

static inline size_t tarry__call_operand_count(const tarry__call *call) {
    return call->input_count + call->op->output_count;
}

/* What the call's task asks for to use that operand, which is given. */
static inline tarry__dep tarry__call_dep(const tarry__call *call, size_t operand) {
    bool is_output = operand >= call->input_count;
    tarry__dep dep =
        tarry__array_dep(call->arrays[operand], is_output ? TARRY_OVERWRITE : TARRY_READ);
    dep.is_first = is_output && (!call->to || call->is_step);
    return dep;
}

/* For a checked call that is neither a view nor composed: gives the layouts of its results. */
tarry_error *tarry__call_infer(tarry__call *call, tarry__layout *results);

/* Copies a launched call, and all that it points to, into one allocation. NULL when out of memory.
 */
tarry__call *tarry__call_keep(const tarry__call *call);

/* Points an operand's view at its data, once its chunk is prepared. */
static inline void tarry__call_locate(const tarry__call *call, size_t operand) {
    const tarry__location *location = &call->locations[operand];
    if (location->chunk)
        call->views[operand].data = tarry__chunk_data(location->chunk) + location->offset;
}

/* Runs a call whose views have data, so that the result is that of reading all inputs first. The
 * first output may have any strides, another dtype than was inferred, and overlap.
 *
 * If the team stops, what this gives means nothing, and neither do the outputs. But a destination
 * whose value it replaces is then untouched. */
tarry_error *tarry__call_run(tarry__call *call, const tarry__team *team);

/* For `run`: scratch that goes back when it returns, or NULL. This and the next three may be
 * refused, so they come before the first write to an output; see kernels/base/scratch.h. */
void *tarry__call_scratch(tarry__call *call, size_t size);

/* For `run`: a dense view of `input` in that dtype, copied to scratch memory only if need be. */
tarry_error *tarry__call_dense(tarry__call *call, const tarry__view *input, tarry_dtype dtype,
                               tarry__view *dense);

/* The same, with the input broadcast to the shape of `like`. */
tarry_error *tarry__call_broadcast(tarry__call *call, const tarry__view *input,
                                   const tarry__view *like, tarry_dtype dtype, tarry__view *dense);

/* For `run`: a dense view in scratch memory with the shape of `like`, not filled in. */
tarry_error *tarry__call_temporary(tarry__call *call, const tarry__view *like, tarry_dtype dtype,
                                   tarry__view *temporary);

/* The shape that the given inputs broadcast to, with that dtype. */
tarry_error *tarry__call_broadcast_shape(const tarry__call *call, tarry_dtype dtype,
                                         tarry__layout *result);

#endif
