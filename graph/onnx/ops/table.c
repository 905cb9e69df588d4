/* Finding the form of an op, and checking a node against it. */
#include "graph/onnx/ops/table.h"

#include <stdlib.h>
#include <string.h>

#include "graph/onnx/ops/narrow.h"

enum {
    MOST_FIXED = 9, /* inputs or outputs of a form that has a fixed number */
    MOST_OPS = 512,
    NEWEST_OPSET = 29
};

/* The forms of each family of ops. Those of one op are neighbours, the oldest first, and one with
 * no type ends the list. */
extern const tarry__onnx_op tarry__onnx_activation_ops[];
extern const tarry__onnx_op tarry__onnx_attention_ops[];
extern const tarry__onnx_op tarry__onnx_cast_ops[];
extern const tarry__onnx_op tarry__onnx_constant_ops[];
extern const tarry__onnx_op tarry__onnx_control_ops[];
extern const tarry__onnx_op tarry__onnx_detection_ops[];
extern const tarry__onnx_op tarry__onnx_dropout_ops[];
extern const tarry__onnx_op tarry__onnx_elementwise_ops[];
extern const tarry__onnx_op tarry__onnx_grid_ops[];
extern const tarry__onnx_op tarry__onnx_indexing_ops[];
extern const tarry__onnx_op tarry__onnx_integer_ops[];
extern const tarry__onnx_op tarry__onnx_linear_ops[];
extern const tarry__onnx_op tarry__onnx_loss_ops[];
extern const tarry__onnx_op tarry__onnx_microsoft_ops[];
extern const tarry__onnx_op tarry__onnx_normalisation_ops[];
extern const tarry__onnx_op tarry__onnx_patch_ops[];
extern const tarry__onnx_op tarry__onnx_packing_ops[];
extern const tarry__onnx_op tarry__onnx_optional_ops[];
extern const tarry__onnx_op tarry__onnx_product_ops[];
extern const tarry__onnx_op tarry__onnx_recurrent_ops[];
extern const tarry__onnx_op tarry__onnx_random_ops[];
extern const tarry__onnx_op tarry__onnx_reduction_ops[];
extern const tarry__onnx_op tarry__onnx_resize_ops[];
extern const tarry__onnx_op tarry__onnx_selection_ops[];
extern const tarry__onnx_op tarry__onnx_sequence_ops[];
extern const tarry__onnx_op tarry__onnx_shape_ops[];
extern const tarry__onnx_op tarry__onnx_signal_ops[];
extern const tarry__onnx_op tarry__onnx_slicing_ops[];
extern const tarry__onnx_op tarry__onnx_stateful_ops[];
extern const tarry__onnx_op tarry__onnx_window_ops[];

/* clang-format off */
static const tarry__onnx_op *const families[] = {
    tarry__onnx_activation_ops,
    tarry__onnx_attention_ops,
    tarry__onnx_cast_ops,
    tarry__onnx_constant_ops,
    tarry__onnx_control_ops,
    tarry__onnx_detection_ops,
    tarry__onnx_dropout_ops,
    tarry__onnx_elementwise_ops,
    tarry__onnx_grid_ops,
    tarry__onnx_indexing_ops,
    tarry__onnx_integer_ops,
    tarry__onnx_linear_ops,
    tarry__onnx_loss_ops,
    tarry__onnx_microsoft_ops,
    tarry__onnx_normalisation_ops,
    tarry__onnx_patch_ops,
    tarry__onnx_packing_ops,
    tarry__onnx_optional_ops,
    tarry__onnx_product_ops,
    tarry__onnx_recurrent_ops,
    tarry__onnx_random_ops,
    tarry__onnx_reduction_ops,
    tarry__onnx_resize_ops,
    tarry__onnx_selection_ops,
    tarry__onnx_sequence_ops,
    tarry__onnx_shape_ops,
    tarry__onnx_signal_ops,
    tarry__onnx_slicing_ops,
    tarry__onnx_stateful_ops,
    tarry__onnx_window_ops,
};
/* clang-format on */

/* The first form of each op, by name. */
static const tarry__onnx_op *sorted[MOST_OPS];
static size_t op_count;

static int by_name(const void *a, const void *b) {
    return strcmp((*(const tarry__onnx_op *const *)a)->type,
                  (*(const tarry__onnx_op *const *)b)->type);
}

/* The priority puts this before the constructors of a program that is linked statically. */
__attribute__((constructor(101))) static void sort_ops(void) {
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        for (const tarry__onnx_op *op = families[i]; op->type && op_count < MOST_OPS; op++) {
            if (op == families[i] || strcmp(op[-1].type, op->type) != 0)
                sorted[op_count++] = op;
        }
    }
    qsort(sorted, op_count, sizeof(void *), by_name);
}

const tarry__onnx_op *const *tarry__onnx_ops(size_t *count) {
    *count = op_count;
    return sorted;
}

const tarry__onnx_op *tarry__onnx_op_find(const char *domain, const char *type) {
    size_t count = 0;
    const tarry__onnx_op *const *ops = tarry__onnx_ops(&count);
    const tarry__onnx_op *key = &(tarry__onnx_op){.type = type};
    const tarry__onnx_op *const *found = bsearch(&key, ops, count, sizeof(void *), by_name);
    return found && strcmp((*found)->domain ? (*found)->domain : "", domain) == 0 ? *found : NULL;
}

int64_t tarry__onnx_newest_opset(const char *domain) {
    return *domain ? 1 : NEWEST_OPSET;
}

static const tarry__onnx_op *form_at(const tarry__onnx_op *op, int64_t opset) {
    while (op[1].type && strcmp(op[1].type, op->type) == 0 && op[1].since <= opset)
        op++;
    return op;
}

static tarry_error *check_links(const tarry__onnx_node *node) {
    const char *form = node->op->inputs;
    size_t fixed = strcspn(form, "*");
    if (!form[fixed] && node->input_count > fixed)
        return tarry__invalid("has %zu inputs, but takes at most %zu", node->input_count, fixed);
    for (size_t i = 0; i < fixed || i < node->input_count; i++)
        if ((i >= fixed || form[i] == 'x') && (i >= node->input_count || !node->inputs[i]))
            return tarry__invalid("input %zu is missing", i);
    if (node->output_count == 0)
        return tarry__invalid("has no outputs");
    if (node->output_count > node->op->outputs)
        return tarry__invalid("has %zu outputs, but gives at most %zu", node->output_count,
                              node->op->outputs);
    return NULL;
}

tarry_error *tarry__onnx_match(tarry__onnx_node *node) {
    node->op = form_at(tarry__onnx_op_find(node->proto->domain, node->proto->op_type), node->opset);
    tarry_error *error = check_links(node);
    return error ? error : tarry__onnx_attributes_check(node->proto, node->op->attributes);
}

/* `room` is all NULL. */
static void fill_up(tarry__graph_value *const **values, size_t *count, tarry__graph_value **room,
                    size_t full_count) {
    for (size_t i = 0; i < *count; i++)
        room[i] = (*values)[i];
    *values = room;
    *count = full_count;
}

tarry_error *tarry__onnx_lower(const tarry__onnx_node *node) {
    tarry__lowering self = {.node = *node};
    const tarry__onnx_op *form = node->op;
    tarry__graph_value *inputs[MOST_FIXED] = {0}, *outputs[MOST_FIXED] = {0};
    if (!strchr(form->inputs, '*'))
        fill_up(&self.node.inputs, &self.node.input_count, inputs, strlen(form->inputs));
    if (form->outputs != TARRY__ANY_COUNT)
        fill_up(&self.node.outputs, &self.node.output_count, outputs, form->outputs);
    if (form->decodes)
        inputs[0] = tarry__lowering_decode(&self, 0);
    if (form->lower)
        form->lower(&self);
    else
        tarry__lowering_add(&self, (tarry__graph_node){0});
    return self.error;
}
