/* If, Loop and Scan. */
#include <inttypes.h>
#include <stdlib.h>

#include "graph/control/branch.h"
#include "graph/control/loop.h"
#include "graph/onnx/ops/evaluate.h"

static tarry__graph_node links_of(const tarry__onnx_node *node) {
    return (tarry__graph_node){.kind = node->op->type,
                               .name = node->proto->name,
                               .inputs = node->inputs,
                               .input_count = node->input_count,
                               .outputs = node->outputs,
                               .output_count = node->output_count};
}

static void lower_if(tarry__lowering *self) {
    tarry__graph_node links = links_of(&self->node);
    self->error =
        tarry__graph_add_if(self->node.graph, &links, self->node.bodies[0], self->node.bodies[1]);
}

/* The specification lets a loop without a condition ignore its body's. Exporters rely on ONNX
 * Runtime, which does not. */
static void lower_loop(tarry__lowering *self) {
    tarry__graph_node links = links_of(&self->node);
    tarry__graph_value *controls[2] = {links.input_count > 0 ? links.inputs[0] : NULL};
    if (links.input_count < 2) {
        links.inputs = controls;
        links.input_count = 2;
    }
    self->error = tarry__graph_add_loop(self->node.graph, &links, self->node.bodies[0], true);
}

/* The links of a scan along the first axis, which start as those of the ONNX node. */
typedef struct {
    tarry__graph_value **inputs, **outputs; /* in one block */
    size_t input_count, output_count, state_count;
} scan;

/* `skipped` inputs come before the states. The caller frees the scan's inputs. */
static bool open_scan(tarry__lowering *self, size_t skipped, scan *links) {
    const tarry__onnx_node *node = &self->node;
    size_t count = node->input_count - skipped;
    int64_t sequences = tarry__onnx_attribute_int(self, "num_scan_inputs", 0);
    if (sequences < 1 || (uint64_t)sequences > count ||
        count - (size_t)sequences > node->output_count) {
        tarry__lowering_check(self, tarry__invalid("num_scan_inputs %" PRId64
                                                   " does not suit %zu inputs and %zu outputs",
                                                   sequences, count, node->output_count));
        return false;
    }
    /* One more is for the lengths of a batch. */
    tarry__graph_value **block =
        calloc(count + 1 + node->output_count, sizeof(tarry__graph_value *));
    if (!block) {
        tarry__lowering_check(self, tarry__no_memory());
        return false;
    }
    *links = (scan){block, block + count + 1, count, node->output_count, count - (size_t)sequences};
    for (size_t i = 0; i < count; i++)
        links->inputs[i] = node->inputs[skipped + i];
    for (size_t i = 0; i < node->output_count; i++)
        links->outputs[i] = node->outputs[i];
    return true;
}

static void add_scan(tarry__lowering *self, const scan *links, tarry_graph *body) {
    tarry__graph_node node = {.kind = self->node.op->type,
                              .name = self->node.proto->name,
                              .inputs = links->inputs,
                              .input_count = links->input_count,
                              .outputs = links->outputs,
                              .output_count = links->output_count};
    if (!self->error)
        self->error = tarry__graph_add_scan(self->node.graph, &node, body,
                                            links->input_count - links->state_count);
}

/* An entry of a list that has one for each of `count` sequences, or else is absent. */
static int64_t read_entry(tarry__lowering *self, const char *name, size_t index, size_t count) {
    tarry_value list = tarry__onnx_attribute_ints(self, name);
    if (list.count == count)
        return list.list[index];
    if (list.count > 0 && !self->error)
        self->error =
            tarry__invalid("%s has %" PRIu32 " entries, not %zu", name, list.count, count);
    return 0;
}

/* How a sequence differs from one that runs forward along the first axis. */
typedef struct {
    int64_t axis;
    bool is_reversed;
} course;

static course read_course(tarry__lowering *self, const char *axes, const char *directions,
                          size_t index, size_t count) {
    int64_t direction = read_entry(self, directions, index, count);
    if (direction != 0 && direction != 1 && !self->error)
        self->error =
            tarry__invalid("%s has %" PRId64 ", which is not 0 or 1", directions, direction);
    return (course){read_entry(self, axes, index, count), direction == 1};
}

static const int64_t first_axis = 0;

static tarry_error *enter_course(tarry__eval *eval) {
    const course *how = eval->node->data;
    tarry_array *x = tarry_op_moveaxis(eval->scope, eval->inputs[0], &how->axis, 1, &first_axis, 1);
    return tarry__eval_give(eval,
                            how->is_reversed ? tarry_op_flip(eval->scope, x, &first_axis, 1) : x);
}

static tarry_error *leave_course(tarry__eval *eval) {
    const course *how = eval->node->data;
    tarry_array *x = eval->inputs[0];
    if (how->is_reversed)
        x = tarry_op_flip(eval->scope, x, &first_axis, 1);
    return tarry__eval_give(eval, tarry_op_moveaxis(eval->scope, x, &first_axis, 1, &how->axis, 1));
}

static void orient_inputs(tarry__lowering *self, scan *links, const char *directions) {
    size_t count = links->input_count - links->state_count;
    for (size_t i = 0; i < count; i++) {
        tarry__graph_value **sequence = &links->inputs[links->state_count + i];
        course how = read_course(self, "scan_input_axes", directions, i, count);
        if (how.axis != 0 || how.is_reversed)
            *sequence = tarry__lowering_compute(
                self, (tarry__graph_node){TARRY__INPUTS(*sequence), .fn = enter_course,
                                          .data = tarry__lowering_keep(self, &how, sizeof how)});
    }
}

/* Has the scan give a new value, which `node` then takes first and turns into the output. */
static void finish_output(tarry__lowering *self, tarry__graph_value **output,
                          tarry__graph_value *other, tarry__graph_node node) {
    tarry__graph_value *result = *output, *inputs[] = {tarry__lowering_value(self), other};
    *output = inputs[0];
    node.inputs = inputs;
    node.input_count = other ? 2 : 1;
    node.outputs = &result;
    node.output_count = 1;
    tarry__lowering_add(self, node);
}

static void lower_scan(tarry__lowering *self) {
    scan links = {0};
    if (!open_scan(self, 0, &links))
        return;
    orient_inputs(self, &links, "scan_input_directions");
    size_t count = links.output_count - links.state_count;
    for (size_t i = 0; i < count; i++) {
        course how = read_course(self, "scan_output_axes", "scan_output_directions", i, count);
        if (how.axis != 0 || how.is_reversed)
            finish_output(
                self, &links.outputs[links.state_count + i], NULL,
                (tarry__graph_node){.fn = leave_course,
                                    .data = tarry__lowering_keep(self, &how, sizeof how)});
    }
    add_scan(self, &links, self->node.bodies[0]);
    free(links.inputs);
}

static tarry_error *shorten(tarry__eval *eval) {
    tarry_array *sequence = eval->inputs[0];
    tarry_value length = {0};
    tarry_error *error = tarry__eval_list(eval, 1, "sequence_lens", &length);
    if (error)
        return error;
    if (length.count != 1 || sequence->ndim == 0 || length.list[0] < 0 ||
        length.list[0] > sequence->shape[0])
        return tarry__invalid("sequence_lens gives %s for a sequence of shape %s",
                              tarry__format_shape(length.list, length.count).text,
                              TARRY__SHAPE(sequence));
    return tarry__eval_give(eval, tarry_op_slice(eval->scope, sequence, 0, 0, length.list[0], 1));
}

/* Pads the items with zeros, to the length of a whole sequence. Both have passed through a scan. */
static tarry_error *lengthen(tarry__eval *eval) {
    tarry_array *items = eval->inputs[0];
    int64_t widths[2 * TARRY_MAX_NDIM] = {0, eval->inputs[1]->shape[0] - items->shape[0]};
    return tarry__eval_give(
        eval, tarry_op_pad(eval->scope, items, widths, 2 * (size_t)items->ndim, 0, 0));
}

static tarry__graph_value *add_input(tarry__lowering *self) {
    tarry__graph_value *input = tarry__lowering_value(self);
    if (input)
        self->error = tarry__graph_add_input(self->node.graph, input);
    return input;
}

/* Fills an empty graph with the scan of one sample. Its values are hidden, so that the captures of
 * the model's body pass through. */
static void scan_sample(tarry__lowering *self, scan *links, bool has_length) {
    for (size_t i = 0; i < links->input_count; i++)
        links->inputs[i] = add_input(self);
    tarry__graph_value *length = has_length ? add_input(self) : NULL;
    tarry__graph_value *whole = links->inputs[links->state_count];
    for (size_t i = links->state_count; length && i < links->input_count; i++)
        links->inputs[i] = tarry__lowering_compute(
            self, (tarry__graph_node){TARRY__INPUTS(links->inputs[i], length), .fn = shorten});
    orient_inputs(self, links, "directions");
    for (size_t i = 0; i < links->output_count && !self->error; i++) {
        links->outputs[i] = tarry__lowering_value(self);
        if (links->outputs[i])
            self->error = tarry__graph_add_output(self->node.graph, links->outputs[i]);
        if (length && i >= links->state_count)
            finish_output(self, &links->outputs[i], whole, (tarry__graph_node){.fn = lengthen});
    }
    add_scan(self, links, self->node.bodies[0]);
}

/* At opset 8 all has a batch axis, so this is a scan over the batch whose body scans one sample. */
static void lower_batch_of_scans(tarry__lowering *self) {
    tarry_graph *graph = self->node.graph, *sample = NULL;
    tarry__graph_value *lengths = self->node.inputs[0];
    scan outer = {0}, inner = {0};
    if (open_scan(self, 1, &outer) && open_scan(self, 1, &inner) &&
        tarry__lowering_check(self, tarry_graph_create(graph->engine, NULL, &sample))) {
        self->node.graph = sample;
        scan_sample(self, &inner, lengths);
        for (size_t i = 0; i < sample->nodes.count; i++)
            tarry__graph_node_at(sample, i)->is_sequel = true;
        self->node.graph = graph;
        outer.state_count = 0;
        if (lengths)
            outer.inputs[outer.input_count++] = lengths;
        add_scan(self, &outer, sample);
    }
    tarry_graph_release(sample);
    free(outer.inputs);
    free(inner.inputs);
}

const tarry__onnx_op tarry__onnx_control_ops[] = {
    {"If", 1, "x", TARRY__ANY_COUNT, "then_branch:graph! else_branch:graph!", .lower = lower_if},
    {"Loop", 1, "??*", TARRY__ANY_COUNT, "body:graph!", .lower = lower_loop},
    {"Scan", 8, "?x*", TARRY__ANY_COUNT, "body:graph! num_scan_inputs:int! directions:ints",
     .lower = lower_batch_of_scans},
    {"Scan", 9, "x*", TARRY__ANY_COUNT,
     "body:graph! num_scan_inputs:int! scan_input_axes:ints scan_input_directions:ints "
     "scan_output_axes:ints scan_output_directions:ints",
     .lower = lower_scan},
    {0}};
