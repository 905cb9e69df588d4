/* Shortcuts for the layers of networks, by the ops of ndarray/ops/layers/packed.h:
 *
 *     conv by a constant    [batch_norm] [add]  [relu or clip]
 *     matmul by a constant  [add]        [add]  [relu or clip]
 *     max_pool, avg_pool
 *
 * Weights are packed once for the plan. A result lies channels last if all its users like that. */
#include "graph/rewrites/layers.h"

#include "ndarray/core/array.h"
#include "ndarray/ops/layers/batch_norm.h"
#include "ndarray/ops/layers/packed.h"

/* A shortcut's inputs. */
enum {
    X,
    WEIGHT,
    PACKED,
    BIAS,
    CENTER,
    SCALE,
    SHIFT,
    RESIDUAL,
    LOW,
    HIGH,
    INPUT_COUNT
};

/* A shortcut's data. */
typedef struct {
    const tarry__graph_node *first;
    bool is_rectified, is_channels_last;
} layer;

/* A shortcut in the making. */
typedef struct {
    tarry__rewriter *rewriter;
    tarry__shortcut shortcut;
    size_t length;
    layer data;
} chain;

static tarry__epilogue_arrays finish_of(const tarry__eval *eval) {
    const layer *data = eval->node->data;
    tarry_array *const *inputs = eval->inputs;
    return (tarry__epilogue_arrays){.bias = inputs[BIAS],
                                    .center = inputs[CENTER],
                                    .scale = inputs[SCALE],
                                    .shift = inputs[SHIFT],
                                    .residual = inputs[RESIDUAL],
                                    .low = inputs[LOW],
                                    .high = inputs[HIGH],
                                    .is_rectified = data->is_rectified,
                                    .is_channels_last = data->is_channels_last};
}

static tarry_error *convolve(tarry__eval *eval) {
    const layer *data = eval->node->data;
    const tarry__epilogue_arrays finish = finish_of(eval);
    eval->outputs[0] = tarry__packed_conv(eval->scope, eval->inputs[X], eval->inputs[WEIGHT],
                                          eval->inputs[PACKED], data->first->attrs, &finish);
    return NULL;
}

/* Only now does the shape of the first addend tell whether it is a bias or a residual. */
static tarry_error *multiply(tarry__eval *eval) {
    tarry_array *x = eval->inputs[X], *weight = eval->inputs[WEIGHT];
    if (!eval->run->is_fast_math && !tarry__packed_matmul_is_exact(x, weight))
        return NULL;
    tarry__epilogue_arrays finish = finish_of(eval);
    const tarry_array *addend = finish.bias;
    if (addend && addend->ndim > 1 && addend->ndim <= x->ndim &&
        addend->size == addend->shape[addend->ndim - 1]) {
        finish.bias = tarry_op_reshape(eval->scope, finish.bias, &addend->size, 1, TARRY_NONE);
    } else if (addend && addend->ndim > 1 && !finish.residual) {
        finish.residual = finish.bias;
        finish.bias = NULL;
    }
    eval->outputs[0] = tarry__packed_matmul(eval->scope, x, weight, eval->inputs[PACKED], &finish);
    return NULL;
}

static tarry_error *pool(tarry__eval *eval) {
    const layer *data = eval->node->data;
    const tarry__epilogue_arrays finish = finish_of(eval);
    eval->outputs[0] = tarry__pool_channels_last(eval->scope, data->first->op, eval->inputs[X],
                                                 data->first->attrs, &finish);
    return NULL;
}

/* The step, if it calls this op with attributes that are the same in every run. */
static const tarry__graph_step *step_if(const tarry__rewriter *self, const tarry__graph_step *step,
                                        const tarry__op_row *op) {
    step = tarry__rewriter_match(self, step, op);
    for (size_t i = 0; step && i < step->node->attr_count; i++) {
        if (tarry__rewriter_source(self, step, i) != TARRY__NO_SLOT)
            return NULL;
    }
    return step;
}

static chain begin(tarry__rewriter *self, const tarry__graph_step *step, tarry__eval_fn fn) {
    chain made = {.rewriter = self,
                  .shortcut = {.kind = step->node->op->name,
                               .fn = fn,
                               .input_count = INPUT_COUNT,
                               .steps = {step}},
                  .length = 1,
                  .data = {.first = step->node}};
    for (size_t i = 0; i < INPUT_COUNT; i++)
        made.shortcut.inputs[i] = i == X ? tarry__rewriter_input(self, step, 0) : TARRY__NO_SLOT;
    return made;
}

static uint32_t result_of(const chain *self) {
    return tarry__rewriter_output(self->rewriter, self->shortcut.steps[self->length - 1]);
}

static const tarry__graph_step *next_if(const chain *self, const tarry__op_row *op) {
    return step_if(
        self->rewriter,
        tarry__rewriter_sole_user(self->rewriter, self->shortcut.steps[self->length - 1]), op);
}

/* The same, where the chain's result has to be the op's first input. */
static const tarry__graph_step *next_on_result(const chain *self, const tarry__op_row *op) {
    const tarry__graph_step *step = next_if(self, op);
    return tarry__rewriter_input(self->rewriter, step, 0) == result_of(self) ? step : NULL;
}

static bool has_one_float_each(const tarry_array *array, int64_t filters) {
    return array && array->dtype == TARRY_F32 && array->ndim == 1 && array->size == filters;
}

static void take_batch_norm(chain *self, int64_t filters) {
    tarry__rewriter *rewriter = self->rewriter;
    const tarry__graph_step *step = next_on_result(self, &tarry__op_batch_norm);
    const uint32_t variance_slot = tarry__rewriter_input(rewriter, step, 2);
    const uint32_t weight_slot = tarry__rewriter_input(rewriter, step, 3);
    const uint32_t center = tarry__rewriter_input(rewriter, step, 1);
    const uint32_t shift = tarry__rewriter_input(rewriter, step, 4);
    if (!has_one_float_each(tarry__rewriter_peek(rewriter, variance_slot), filters) ||
        !has_one_float_each(tarry__rewriter_peek(rewriter, weight_slot), filters) ||
        center == TARRY__NO_SLOT || shift == TARRY__NO_SLOT ||
        !tarry__batch_norm_takes(step->node->attrs[0].real))
        return;
    tarry_array *variance = tarry__rewriter_fixed(rewriter, variance_slot);
    tarry_array *weight = tarry__rewriter_fixed(rewriter, weight_slot);
    if (!variance || !weight)
        return;
    self->shortcut.inputs[SCALE] = tarry__rewriter_add_constant(
        rewriter,
        tarry__batch_norm_scale(rewriter->scope, variance, weight, step->node->attrs[0].real));
    self->shortcut.inputs[CENTER] = center;
    self->shortcut.inputs[SHIFT] = shift;
    self->shortcut.steps[self->length++] = step;
}

/* A constant is hardly ever a residual, and the whole shortcut would be lost over it. */
static void take_add(chain *self, size_t role) {
    const tarry__graph_step *step = next_if(self, &tarry__op_add);
    const uint32_t addend = tarry__rewriter_other(self->rewriter, step, result_of(self));
    if (addend == TARRY__NO_SLOT ||
        (role == RESIDUAL && tarry__rewriter_peek(self->rewriter, addend)))
        return;
    self->shortcut.inputs[role] = addend;
    self->shortcut.steps[self->length++] = step;
}

static void take_clamp(chain *self) {
    const tarry__graph_step *relu = next_on_result(self, &tarry__op_relu);
    const tarry__graph_step *clip = next_on_result(self, &tarry__op_clip);
    self->data.is_rectified = relu;
    self->shortcut.inputs[LOW] = tarry__rewriter_input(self->rewriter, clip, 1);
    self->shortcut.inputs[HIGH] = tarry__rewriter_input(self->rewriter, clip, 2);
    if (relu || clip)
        self->shortcut.steps[self->length++] = relu ? relu : clip;
}

static void end(chain *self) {
    self->data.is_channels_last = tarry__may_lie_channels_last(self->rewriter, result_of(self));
    self->shortcut.data = &self->data;
    self->shortcut.data_size = sizeof self->data;
    tarry__rewriter_add_shortcut(self->rewriter, &self->shortcut);
}

static bool take_weights(chain *self, uint32_t slot, tarry_array *packed) {
    self->shortcut.inputs[WEIGHT] = slot;
    self->shortcut.inputs[PACKED] = tarry__rewriter_add_constant(self->rewriter, packed);
    return self->shortcut.inputs[PACKED] != TARRY__NO_SLOT;
}

void tarry__rewrite_conv(tarry__rewriter *self, const tarry__graph_step *step) {
    const uint32_t slot = tarry__rewriter_input(self, step_if(self, step, &tarry__op_conv), 1);
    const tarry_array *seen = tarry__rewriter_peek(self, slot);
    if (!seen || seen->dtype != TARRY_F32)
        return;
    chain made = begin(self, step, convolve);
    if (!take_weights(&made, slot,
                      tarry__pack_filters(self->scope, tarry__rewriter_fixed(self, slot),
                                          step->node->attrs[3].integer)))
        return;
    made.shortcut.inputs[BIAS] = tarry__rewriter_input(self, step, 2);
    take_batch_norm(&made, seen->shape[0]);
    take_add(&made, RESIDUAL);
    take_clamp(&made);
    end(&made);
}

void tarry__rewrite_matmul(tarry__rewriter *self, const tarry__graph_step *step) {
    const uint32_t slot = tarry__rewriter_input(self, step_if(self, step, &tarry__op_matmul), 1);
    const tarry_array *seen = tarry__rewriter_peek(self, slot);
    if (!seen || seen->dtype != TARRY_F32 ||
        !(self->plan->key.is_fast_math || tarry__packed_matmul_can_be_exact(seen)))
        return;
    chain made = begin(self, step, multiply);
    if (!take_weights(&made, slot,
                      tarry__pack_matrix(self->scope, tarry__rewriter_fixed(self, slot))))
        return;
    take_add(&made, BIAS);
    take_add(&made, RESIDUAL);
    take_clamp(&made);
    end(&made);
}

void tarry__rewrite_pool(tarry__rewriter *self, const tarry__graph_step *step) {
    if (!step_if(self, step, &tarry__op_max_pool) && !step_if(self, step, &tarry__op_avg_pool))
        return;
    chain made = begin(self, step, pool);
    end(&made);
}
