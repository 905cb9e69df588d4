/* Activations by name, and a recurrent layer's steps one by one. */
#include "graph/onnx/ops/layers/cells.h"

#include <math.h>
#include <strings.h>

#include "graph/onnx/ops/layers/sampler.h"
#include "ndarray/ops/scope.h"

enum {
    SIGMOID,
    TANH,
    RELU,
    SOFTSIGN,
    SOFTPLUS,
    LEAKY_RELU, /* from here on they take an alpha */
    THRESHOLDED_RELU,
    ELU,
    AFFINE, /* and from here a beta too */
    SCALED_TANH,
    HARD_SIGMOID,
    FUNCTION_COUNT
};

static const struct {
    const char *name;
    float alpha, beta;
} functions[FUNCTION_COUNT] = {{"Sigmoid", 0, 0},
                               {"Tanh", 0, 0},
                               {"Relu", 0, 0},
                               {"Softsign", 0, 0},
                               {"Softplus", 0, 0},
                               {"LeakyRelu", 0.01F, 0},
                               {"ThresholdedRelu", 1, 0},
                               {"Elu", 1, 0},
                               {"Affine", 1, 0},
                               {"ScaledTanh", 1, 1},
                               {"HardSigmoid", 0.2F, 0.5F}};

static int find_function(tarry__lowering *self, ProtobufCBinaryData name) {
    const char *text = name.len > 0 ? (const char *)name.data : "";
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        if (strlen(functions[i].name) == name.len &&
            strncasecmp(functions[i].name, text, name.len) == 0)
            return i;
    }
    tarry__lowering_check(self, tarry__invalid("\"%.*s\" is no activation",
                                               name.len < 100 ? (int)name.len : 100, text));
    return SIGMOID;
}

static double next_float(const Onnx__AttributeProto *list, size_t *used, float fallback) {
    return list && *used < list->n_floats ? list->floats[(*used)++] : fallback;
}

void tarry__onnx_cells_read(tarry__lowering *self, tarry__cell_kind kind, tarry__onnx_cell *cells,
                            size_t count) {
    const Onnx__AttributeProto *names = tarry__onnx_attribute(self, "activations");
    const Onnx__AttributeProto *alphas = tarry__onnx_attribute(self, "activation_alpha");
    const Onnx__AttributeProto *betas = tarry__onnx_attribute(self, "activation_beta");
    const size_t each = kind == TARRY__CELL_TANH ? 1 : (size_t)tarry__cell_gates(kind) - 1;
    const size_t given = names ? names->n_strings : 0;
    const double clip = tarry__onnx_attribute_float(self, "clip", INFINITY);
    /* The default of an RNN names two, whatever its direction. */
    if (given != 0 && given != count * each && (each != 1 || given != 2))
        tarry__lowering_check(
            self, tarry__invalid("activations has %zu names, and not %zu", given, count * each));
    if (!(clip > 0))
        tarry__lowering_check(self, tarry__invalid("clip is %g, and not above 0", clip));
    for (size_t d = 0, alpha = 0, beta = 0; d < count && !self->error; d++) {
        tarry__onnx_cell *cell = &cells[d];
        *cell =
            (tarry__onnx_cell){kind, .clip = clip,
                               .couples_gates = tarry__onnx_attribute_int(self, "input_forget", 0)};
        cell->is_usual = isinf(clip) && !cell->couples_gates;
        for (size_t i = 0; i < each; i++) {
            const int usual = i == 0 && each > 1 ? SIGMOID : TANH;
            const int function = given ? find_function(self, names->strings[d * each + i]) : usual;
            cell->activations[i] = (tarry__activation){
                function,
                function >= LEAKY_RELU ? next_float(alphas, &alpha, functions[function].alpha) : 0,
                function >= AFFINE ? next_float(betas, &beta, functions[function].beta) : 0};
            if (each == 1 && function == RELU)
                cell->cell = TARRY__CELL_RELU;
            else
                cell->is_usual &= function == usual;
        }
    }
}

static tarry_array *activate(tarry__eval *eval, const tarry__activation *how, tarry_array *x) {
    tarry_scope *scope = eval->scope;
    tarry_array *zero = how->function > RELU ? tarry__eval_real(eval, 0, x) : NULL, *below = NULL;
    switch (how->function) {
    case SIGMOID:
        return tarry_op_sigmoid(scope, x);
    case TANH:
        return tarry_op_tanh(scope, x);
    case RELU:
        return tarry_op_relu(scope, x);
    case SOFTSIGN:
        return tarry_op_divide(
            scope, x, tarry_op_add(scope, tarry_op_abs(scope, x), tarry__eval_real(eval, 1, x)));
    case SOFTPLUS:
        return tarry_op_logaddexp(scope, x, zero);
    case THRESHOLDED_RELU:
        return tarry_op_where(scope, tarry_op_less(scope, x, tarry__eval_real(eval, how->alpha, x)),
                              zero, x);
    case LEAKY_RELU:
    case ELU:
        below = how->function == ELU ? tarry_op_expm1(scope, tarry_op_minimum(scope, x, zero)) : x;
        return tarry_op_where(scope, tarry_op_less(scope, x, zero),
                              tarry__eval_scale(eval, below, how->alpha), x);
    case SCALED_TANH:
        return tarry__eval_scale(eval, tarry_op_tanh(scope, tarry__eval_scale(eval, x, how->beta)),
                                 how->alpha);
    default:
        x = tarry__eval_affine(eval, x, how->alpha, how->beta);
        return how->function == AFFINE ? x : tarry__eval_between(eval, x, 0, 1);
    }
}

typedef struct {
    tarry__eval *eval;
    const tarry__onnx_cell *cell;
    const tarry__onnx_sweep *sweep;
    int64_t units;
    tarry_array *x, *state; /* of this step */
} step;

static tarry_array *part(const step *self, tarry_array *x, int64_t axis, int64_t index) {
    return tarry_op_slice(self->eval->scope, x, axis, index * self->units,
                          (index + 1) * self->units, 1);
}

static tarry_array *feedback(const step *self, tarry_array *hidden, int64_t gate) {
    tarry_scope *scope = self->eval->scope;
    tarry_array *weight =
        tarry_op_matrix_transpose(scope, part(self, self->sweep->weight, 0, gate));
    tarry_array *sums = tarry_op_matmul(scope, hidden, weight), *bias = self->sweep->bias;
    return bias ? tarry_op_add(scope, sums, part(self, bias, 0, gate)) : sums;
}

static tarry_array *open_gate(const step *self, int64_t gate, size_t activation,
                              tarry_array *sums) {
    const double clip = self->cell->clip;
    sums = tarry_op_add(self->eval->scope, sums, part(self, self->x, -1, gate));
    return activate(self->eval, &self->cell->activations[activation],
                    isinf(clip) ? sums : tarry__eval_between(self->eval, sums, -clip, clip));
}

static tarry_array *peep(const step *self, int64_t gate, tarry_array *cells) {
    tarry_scope *scope = self->eval->scope;
    tarry_array *sums = feedback(self, part(self, self->state, -1, 0), gate);
    if (self->sweep->peepholes)
        sums = tarry_op_add(
            scope, sums,
            tarry_op_multiply(scope, cells, part(self, self->sweep->peepholes, 0, gate)));
    return open_gate(self, gate, 0, sums);
}

static tarry_array *rest_of(const step *self, tarry_array *x) {
    return tarry_op_subtract(self->eval->scope, tarry__eval_real(self->eval, 1, x), x);
}

static tarry_array *step_lstm(const step *self) {
    tarry_scope *scope = self->eval->scope;
    tarry_array *cells = part(self, self->state, -1, 1), *input = peep(self, 0, cells);
    tarry_array *forget = self->cell->couples_gates ? rest_of(self, input) : peep(self, 2, cells);
    tarry_array *fresh = open_gate(self, 3, 1, feedback(self, part(self, self->state, -1, 0), 3));
    cells = tarry_op_add(scope, tarry_op_multiply(scope, forget, cells),
                         tarry_op_multiply(scope, input, fresh));
    tarry_array *hidden = tarry_op_multiply(
        scope, peep(self, 1, cells), activate(self->eval, &self->cell->activations[2], cells));
    return tarry_op_concat(scope, (tarry_array *[]){hidden, cells}, 2, -1);
}

static tarry_array *step_gru(const step *self) {
    tarry_scope *scope = self->eval->scope;
    tarry_array *update = open_gate(self, 0, 0, feedback(self, self->state, 0));
    tarry_array *reset = open_gate(self, 1, 0, feedback(self, self->state, 1));
    tarry_array *sums = self->cell->cell == TARRY__CELL_GRU
                            ? tarry_op_multiply(scope, reset, feedback(self, self->state, 2))
                            : feedback(self, tarry_op_multiply(scope, reset, self->state), 2);
    return tarry_op_add(
        scope, tarry_op_multiply(scope, update, self->state),
        tarry_op_multiply(scope, rest_of(self, update), open_gate(self, 2, 1, sums)));
}

static tarry_array *next_state(const step *self) {
    if (self->cell->cell < TARRY__CELL_LSTM)
        return open_gate(self, 0, 0, feedback(self, self->state, 0));
    return self->cell->cell == TARRY__CELL_LSTM ? step_lstm(self) : step_gru(self);
}

tarry_array *tarry__onnx_cell_run(tarry__eval *eval, const tarry__onnx_cell *cell,
                                  const tarry__onnx_sweep *sweep) {
    tarry_scope *scope = eval->scope;
    if (scope->error)
        return NULL;
    step self = {eval, cell, sweep, sweep->weight->shape[1], .state = sweep->state};
    const int64_t shape[] = {sweep->x->shape[0], self.state->shape[0], self.state->shape[1]};
    tarry_array *states = tarry_op_zeros(scope, shape, 3, sweep->x->dtype);
    const size_t owned = scope->count;
    for (int64_t i = 0; !scope->error && states->size > 0 && i < shape[0]; i++) {
        const int64_t key[] = {TARRY_INDEX_INTEGER, sweep->is_reversed ? shape[0] - 1 - i : i};
        self.x = tarry_op_index(scope, sweep->x, key, 2);
        tarry_array *next = next_state(&self);
        if (sweep->mask)
            next = tarry_op_where(
                scope, tarry_op_expand_dims(scope, tarry_op_index(scope, sweep->mask, key, 2), -1),
                next, self.state);
        tarry_op_copy_into(scope, tarry_op_index(scope, states, key, 2), self.state = next);
        tarry__scope_drop_since(scope, owned, &next, next != NULL);
        tarry__scope_check(scope, tarry__graph_run_proceed(eval->run));
    }
    return states;
}
