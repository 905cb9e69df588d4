/* Shortcuts for the layers of networks, by the ops of ndarray/ops/layers/packed.h:
 *
 *     conv by a constant    [batch_norm] [add]  [relu or clip]
 *     matmul by a constant  [add]        [add]  [relu or clip]
 *     max_pool, avg_pool
 *
 * Weights are packed once for the plan. A result lies channels last if all its users like that. */
#include "graph/rewriter.h"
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

static tarry__epilogue_arrays finish_of(const tarry__turn *turn) {
    const layer *data = turn->node->data;
    tarry_array *const *inputs = turn->inputs;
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

static tarry_error *convolve(tarry__turn *turn) {
    const layer *data = turn->node->data;
    const tarry__epilogue_arrays finish = finish_of(turn);
    turn->outputs[0] = tarry__packed_conv(turn->scope, turn->inputs[X], turn->inputs[WEIGHT],
                                          turn->inputs[PACKED], data->first->attrs, &finish);
    return NULL;
}

/* Only now does the shape of the first addend tell whether it is a bias or a residual. */
static tarry_error *multiply(tarry__turn *turn) {
    tarry_array *x = turn->inputs[X], *weight = turn->inputs[WEIGHT];
    if (!turn->run->is_fast_math && !tarry__packed_matmul_is_exact(x, weight))
        return NULL;
    tarry__epilogue_arrays finish = finish_of(turn);
    const tarry_array *addend = finish.bias;
    if (addend && addend->ndim > 1 && addend->ndim <= x->ndim &&
        addend->size == addend->shape[addend->ndim - 1]) {
        finish.bias = tarry_op_reshape(turn->scope, finish.bias, &addend->size, 1, TARRY_NONE);
    } else if (addend && addend->ndim > 1 && !finish.residual) {
        finish.residual = finish.bias;
        finish.bias = NULL;
    }
    turn->outputs[0] = tarry__packed_matmul(turn->scope, x, weight, turn->inputs[PACKED], &finish);
    return NULL;
}

static tarry_error *pool(tarry__turn *turn) {
    const layer *data = turn->node->data;
    const tarry__epilogue_arrays finish = finish_of(turn);
    turn->outputs[0] = tarry__pool_channels_last(turn->scope, data->first->op, turn->inputs[X],
                                                 data->first->attrs, &finish);
    return NULL;
}

/* The step, if it calls this op with attributes that are the same in every run. */
static const tarry__plan_step *step_if(const tarry__rewriter *self, const tarry__plan_step *step,
                                       const char *op) {
    step = tarry__step_if(self, step, op);
    for (size_t i = 0; step && i < step->node->attr_count; i++) {
        if (tarry__step_source(self, step, i) != TARRY__NO_SLOT)
            return NULL;
    }
    return step;
}

static chain begin(tarry__rewriter *self, const tarry__plan_step *step, tarry__node_fn fn) {
    chain made = {.rewriter = self,
                  .shortcut = {.kind = step->node->op->name,
                               .fn = fn,
                               .input_count = INPUT_COUNT,
                               .steps = {step}},
                  .length = 1,
                  .data = {.first = step->node}};
    for (size_t i = 0; i < INPUT_COUNT; i++)
        made.shortcut.inputs[i] = i == X ? tarry__input_of_step(self, step, 0) : TARRY__NO_SLOT;
    return made;
}

static uint32_t result_of(const chain *self) {
    return tarry__step_output(self->rewriter, self->shortcut.steps[self->length - 1]);
}

static const tarry__plan_step *next_if(const chain *self, const char *op) {
    return step_if(self->rewriter,
                   tarry__sole_user(self->rewriter, self->shortcut.steps[self->length - 1]), op);
}

/* The same, where the chain's result has to be the op's first input. */
static const tarry__plan_step *next_on_result(const chain *self, const char *op) {
    const tarry__plan_step *step = next_if(self, op);
    return tarry__input_of_step(self->rewriter, step, 0) == result_of(self) ? step : NULL;
}

static bool has_one_float_each(const tarry_array *array, int64_t filters) {
    return array && array->dtype == TARRY_F32 && array->ndim == 1 && array->size == filters;
}

static void take_batch_norm(chain *self, int64_t filters) {
    tarry__rewriter *rewriter = self->rewriter;
    const tarry__plan_step *step = next_on_result(self, "batch_norm");
    const uint32_t variance_slot = tarry__input_of_step(rewriter, step, 2);
    const uint32_t weight_slot = tarry__input_of_step(rewriter, step, 3);
    const uint32_t center = tarry__input_of_step(rewriter, step, 1);
    const uint32_t shift = tarry__input_of_step(rewriter, step, 4);
    if (!has_one_float_each(tarry__peek(rewriter, variance_slot), filters) ||
        !has_one_float_each(tarry__peek(rewriter, weight_slot), filters) ||
        center == TARRY__NO_SLOT || shift == TARRY__NO_SLOT ||
        !tarry__batch_norm_takes(step->node->attrs[0].real))
        return;
    tarry_array *variance = tarry__fixed(rewriter, variance_slot);
    tarry_array *weight = tarry__fixed(rewriter, weight_slot);
    if (!variance || !weight)
        return;
    self->shortcut.inputs[SCALE] =
        tarry__add_constant(rewriter, tarry__batch_norm_scale(rewriter->scope, variance, weight,
                                                              step->node->attrs[0].real));
    self->shortcut.inputs[CENTER] = center;
    self->shortcut.inputs[SHIFT] = shift;
    self->shortcut.steps[self->length++] = step;
}

/* A constant is hardly ever a residual, and the whole shortcut would be lost over it. */
static void take_add(chain *self, size_t role) {
    const tarry__plan_step *step = next_if(self, "add");
    const uint32_t addend = tarry__step_other(self->rewriter, step, result_of(self));
    if (addend == TARRY__NO_SLOT || (role == RESIDUAL && tarry__peek(self->rewriter, addend)))
        return;
    self->shortcut.inputs[role] = addend;
    self->shortcut.steps[self->length++] = step;
}

static void take_clamp(chain *self) {
    const tarry__plan_step *relu = next_on_result(self, "relu");
    const tarry__plan_step *clip = next_on_result(self, "clip");
    self->data.is_rectified = relu;
    self->shortcut.inputs[LOW] = tarry__input_of_step(self->rewriter, clip, 1);
    self->shortcut.inputs[HIGH] = tarry__input_of_step(self->rewriter, clip, 2);
    if (relu || clip)
        self->shortcut.steps[self->length++] = relu ? relu : clip;
}

static void end(chain *self) {
    self->data.is_channels_last = tarry__may_lie_channels_last(self->rewriter, result_of(self));
    self->shortcut.data = &self->data;
    self->shortcut.data_size = sizeof self->data;
    tarry__add_shortcut(self->rewriter, &self->shortcut);
}

static bool take_weights(chain *self, uint32_t slot, tarry_array *packed) {
    self->shortcut.inputs[WEIGHT] = slot;
    self->shortcut.inputs[PACKED] = tarry__add_constant(self->rewriter, packed);
    return self->shortcut.inputs[PACKED] != TARRY__NO_SLOT;
}

void tarry__rewrite_conv(tarry__rewriter *self, const tarry__plan_step *step) {
    const uint32_t slot = tarry__input_of_step(self, step_if(self, step, "conv"), 1);
    const tarry_array *seen = tarry__peek(self, slot);
    if (!seen || seen->dtype != TARRY_F32)
        return;
    chain made = begin(self, step, convolve);
    if (!take_weights(&made, slot,
                      tarry__pack_filters(self->scope, tarry__fixed(self, slot),
                                          step->node->attrs[3].integer)))
        return;
    made.shortcut.inputs[BIAS] = tarry__input_of_step(self, step, 2);
    take_batch_norm(&made, seen->shape[0]);
    take_add(&made, RESIDUAL);
    take_clamp(&made);
    end(&made);
}

void tarry__rewrite_matmul(tarry__rewriter *self, const tarry__plan_step *step) {
    const uint32_t slot = tarry__input_of_step(self, step_if(self, step, "matmul"), 1);
    const tarry_array *seen = tarry__peek(self, slot);
    if (!seen || seen->dtype != TARRY_F32 ||
        !(self->plan->key.is_fast_math || tarry__packed_matmul_can_be_exact(seen)))
        return;
    chain made = begin(self, step, multiply);
    if (!take_weights(&made, slot, tarry__pack_matrix(self->scope, tarry__fixed(self, slot))))
        return;
    take_add(&made, BIAS);
    take_add(&made, RESIDUAL);
    take_clamp(&made);
    end(&made);
}

void tarry__rewrite_pool(tarry__rewriter *self, const tarry__plan_step *step) {
    if (!step_if(self, step, "max_pool") && !step_if(self, step, "avg_pool"))
        return;
    chain made = begin(self, step, pool);
    end(&made);
}
