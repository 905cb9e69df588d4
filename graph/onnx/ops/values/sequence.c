/* The ops on sequences. Items are the arrays themselves, so a tape needs to see none of this. */
#include <inttypes.h>

#include "graph/control/map.h"
#include "graph/node/handle.h"
#include "graph/node/placement.h"
#include "graph/onnx/ops/evaluate.h"

enum {
    MAX_PARTS = 1 << 20 /* since no memory limit counts views */
};

static tarry_error *expect(const tarry__eval *eval, size_t input, uint32_t kind) {
    return tarry__expect_kind(eval->inputs[input], kind, eval->node->inputs[input]->name);
}

static tarry_error *check_item(const tarry__eval *eval, size_t input, const tarry_array *first) {
    tarry_error *error = expect(eval, input, TARRY_GRAPH_TENSOR);
    if (error || !first || first->dtype == eval->inputs[input]->dtype)
        return error;
    return tarry__bad_dtype(
        "'%s' is %s, but the sequence holds %s", eval->node->inputs[input]->name,
        tarry_dtype_name(eval->inputs[input]->dtype), tarry_dtype_name(first->dtype));
}

static tarry_error *construct(tarry__eval *eval) {
    const size_t count = eval->node->input_count;
    for (size_t i = 0; i < count; i++) {
        tarry_error *error = check_item(eval, i, eval->inputs[0]);
        if (error)
            return error;
    }
    return tarry__eval_give(eval, tarry__sequence_create(eval->scope, eval->inputs, count));
}

/* A position in the first input, which is by default the last that there is. `beyond` is 1 if the
 * end counts as one. */
static tarry_error *read_position(tarry__eval *eval, size_t input, int64_t beyond,
                                  size_t *position) {
    tarry_value given = {0};
    tarry_error *error = expect(eval, 0, TARRY_GRAPH_SEQUENCE);
    if (error || (error = tarry__eval_list(eval, input, "the position", &given)))
        return error;
    if (eval->inputs[input] && given.count != 1)
        return tarry__invalid("the position must have one element, but has the shape %s",
                              TARRY__SHAPE(eval->inputs[input]));
    const int64_t count = (int64_t)tarry__data_of(eval->inputs[0]).count;
    const int64_t at = given.count ? given.list[0] : count + beyond - 1;
    if (at < -count || at >= count + beyond)
        return tarry__bad_index(
            "position %" PRId64 " is out of range for a sequence of %" PRId64 " items", at, count);
    *position = (size_t)(at < 0 ? at + count : at);
    return NULL;
}

static tarry_error *item_at(tarry__eval *eval) {
    size_t position = 0;
    tarry_error *error = read_position(eval, 1, 0, &position);
    return error ? error : tarry__eval_give(eval, tarry__data_of(eval->inputs[0]).items[position]);
}

static tarry_error *insert(tarry__eval *eval) {
    const tarry_graph_data sequence = tarry__data_of(eval->inputs[0]);
    size_t position = 0;
    tarry_error *error = read_position(eval, 2, 1, &position);
    if (error || (error = check_item(eval, 1, sequence.count > 0 ? sequence.items[0] : NULL)))
        return error;
    return tarry__eval_give(
        eval, tarry__sequence_insert(eval->scope, eval->inputs[0], position, eval->inputs[1]));
}

static tarry_error *erase(tarry__eval *eval) {
    size_t position = 0;
    tarry_error *error = read_position(eval, 1, 0, &position);
    return error ? error
                 : tarry__eval_give(eval,
                                    tarry__sequence_erase(eval->scope, eval->inputs[0], position));
}

static tarry_error *length(tarry__eval *eval) {
    const tarry_value count = tarry__int_value((int64_t)tarry__data_of(eval->inputs[0]).count);
    tarry_error *error = expect(eval, 0, TARRY_GRAPH_SEQUENCE);
    return error ? error
                 : tarry__eval_give(eval, tarry_scope_value(eval->scope, &count, TARRY_I64));
}

typedef struct {
    int64_t axis;
    bool keeps_axis; /* the items have it, as well as the whole */
} cut;

static tarry_error *join(tarry__eval *eval) {
    const cut *how = eval->node->data;
    const tarry_graph_data sequence = tarry__data_of(eval->inputs[0]);
    tarry_error *error = expect(eval, 0, TARRY_GRAPH_SEQUENCE);
    if (error || sequence.count == 0)
        return error ? error : tarry__invalid("the sequence is empty");
    tarry_array **items = tarry__eval_scratch(eval, sequence.count * sizeof(tarry_array *));
    if (!items)
        return tarry__no_memory();
    for (size_t i = 0; i < sequence.count; i++)
        items[i] = tarry_array_retain(sequence.items[i]);
    tarry__graph_gather(eval->scope, items, sequence.count);
    eval->outputs[0] = (how->keeps_axis ? tarry_op_concat : tarry_op_stack)(
        eval->scope, items, sequence.count, how->axis);
    for (size_t i = 0; i < sequence.count; i++)
        tarry_array_release(items[i]);
    return NULL;
}

/* `sizes` is one for all the parts if `repeats`, and the last may then be shorter. */
static tarry_error *count_parts(tarry_value sizes, bool repeats, int64_t whole, int64_t *count) {
    if (repeats && sizes.list[0] < 1)
        return tarry__invalid("split is %" PRId64 ", which is not positive", sizes.list[0]);
    int64_t left = repeats ? 0 : whole;
    for (size_t i = 0; !repeats && left >= 0 && i < sizes.count; i++)
        left = sizes.list[i] < 0 ? -1 : left - sizes.list[i];
    if (left != 0)
        return tarry__invalid("split must be lengths that add up to %" PRId64, whole);
    *count = repeats ? whole / sizes.list[0] + (whole % sizes.list[0] > 0) : sizes.count;
    return *count <= MAX_PARTS
               ? NULL
               : tarry__errorf(TARRY_ERR_LIMIT, "%" PRId64 " parts are more than the limit of %d",
                               *count, MAX_PARTS);
}

static tarry_error *split(tarry__eval *eval) {
    const cut *how = eval->node->data;
    tarry_array *x = eval->inputs[0], *given = eval->inputs[1];
    tarry_value sizes = tarry__list_value(&(const int64_t){1}, 1);
    tarry_error *error = expect(eval, 0, TARRY_GRAPH_TENSOR);
    if (error || (given && (error = tarry__eval_list(eval, 1, "split", &sizes))))
        return error;
    if (how->axis < -x->ndim || how->axis >= x->ndim)
        return tarry__invalid("axis %" PRId64 " is out of range for the shape %s", how->axis,
                              TARRY__SHAPE(x));
    if (given && given->ndim > 1)
        return tarry__invalid("split must be a number or a vector, but has the shape %s",
                              TARRY__SHAPE(given));
    const bool repeats = !given || given->ndim == 0;
    const int64_t whole = x->shape[how->axis < 0 ? how->axis + x->ndim : how->axis];
    int64_t count = 0;
    if ((error = count_parts(sizes, repeats, whole, &count)))
        return error;
    /* The specification ignores keepdims beside a split. PyTorch's unbind relies on ONNX Runtime,
     * which heeds it beside the number 1. */
    const bool drops_axis = !how->keeps_axis && repeats && sizes.list[0] == 1;
    tarry_array **parts = tarry__eval_scratch(eval, (size_t)count * sizeof(tarry_array *));
    if (!parts)
        return tarry__no_memory();
    for (int64_t i = 0, start = 0; i < count; i++) {
        const int64_t size = sizes.list[repeats ? 0 : i],
                      end = size < whole - start ? start + size : whole;
        parts[i] = tarry_op_slice(eval->scope, x, how->axis, start, end, 1);
        if (drops_axis)
            parts[i] = tarry_op_squeeze(eval->scope, parts[i], &how->axis, 1);
        start = end;
    }
    return tarry__eval_give(eval, tarry__sequence_create(eval->scope, parts, (size_t)count));
}

/* No plan may keep a sequence, so none of these is computed ahead. Each item stays on its device.
 */
static void add(tarry__lowering *self, void *data) {
    const uint32_t placement = self->node.input_count > 0 ? TARRY__GRAPH_NODE_READS_SETTINGS : 0;
    tarry__lowering_add(self, (tarry__graph_node){.data = data,
                                                  .flags = TARRY__GRAPH_NODE_TAKES_HANDLES |
                                                           TARRY__GRAPH_NODE_VARIES | placement});
}

static void lower_maker(tarry__lowering *self) {
    add(self, NULL);
}

static void lower_reader(tarry__lowering *self) {
    tarry__lowering_add(self, (tarry__graph_node){.flags = TARRY__GRAPH_NODE_TAKES_HANDLES |
                                                           TARRY__GRAPH_NODE_READS_SETTINGS});
}

static void lower_join(tarry__lowering *self) {
    const cut how = {tarry__onnx_attribute_axis(self, 0),
                     !tarry__onnx_attribute_int(self, "new_axis", 0)};
    add(self, tarry__lowering_keep(self, &how, sizeof how));
}

static void lower_split(tarry__lowering *self) {
    const cut how = {tarry__onnx_attribute_axis(self, 0),
                     tarry__onnx_attribute_int(self, "keepdims", 1)};
    add(self, tarry__lowering_keep(self, &how, sizeof how));
}

static void lower_map(tarry__lowering *self) {
    const tarry__onnx_node *node = &self->node;
    const tarry__graph_node links = {.kind = node->op->type,
                                     .name = node->proto->name,
                                     .inputs = node->inputs,
                                     .input_count = node->input_count,
                                     .outputs = node->outputs,
                                     .output_count = node->output_count};
    self->error = tarry__graph_add_map(node->graph, &links, node->bodies[0]);
}

const tarry__onnx_op tarry__onnx_sequence_ops[] = {
    {"ConcatFromSequence", 11, "x", 1, "axis:int! new_axis:int", lower_join, .fn = join},
    {"SequenceAt", 11, "xx", 1, "", lower_reader, .fn = item_at},
    {"SequenceConstruct", 11, "x*", 1, "", lower_maker, .fn = construct},
    {"SequenceEmpty", 11, "", 1, "dtype:int", lower_maker, .fn = construct},
    {"SequenceErase", 11, "x?", 1, "", lower_maker, .fn = erase},
    {"SequenceInsert", 11, "xx?", 1, "", lower_maker, .fn = insert},
    {"SequenceLength", 11, "x", 1, "", lower_reader, .fn = length},
    {"SequenceMap", 17, "x*", TARRY__ANY_COUNT, "body:graph!", .lower = lower_map},
    {"SplitToSequence", 11, "x?", 1, "axis:int keepdims:int", lower_split, .fn = split},
    {0}};
