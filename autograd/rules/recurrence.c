/* The gradient rule of `recurrence`. The states give the gates of all steps at once, so only a few
 * ops are left for each step back in time. */
#include "ndarray/ops/layers/recurrence.h"

#include "autograd/core/backward_step.h"
#include "ndarray/ops/scope.h"

/* The arrays after `weight` have all the steps, on their first axis. */
typedef struct {
    tarry_scope *scope;
    tarry__cell_kind cell;
    int64_t units;
    tarry_array *weight;
    tarry_array *before; /* the state that a step starts from */
    tarry_array *slopes; /* of what each gate feeds, by the gate's input */
    tarry_array *keeps;  /* the forget gate, or the update gate */
    tarry_array *link;   /* the slope of an LSTM's hidden values by its cells, or the reset gate */
} history;

#define JOINED(self, ...)                                                                          \
    tarry_op_concat((self)->scope, (tarry_array *[]){__VA_ARGS__},                                 \
                    sizeof((tarry_array *[]){__VA_ARGS__}) / sizeof(tarry_array *), -1)

static tarry_array *gates_of(const history *self, tarry_array *x, int64_t first, int64_t end) {
    return tarry_op_slice(self->scope, x, -1, first * self->units, end * self->units, 1);
}

static tarry_array *gate_of(const history *self, tarry_array *x, int64_t gate) {
    return gates_of(self, x, gate, gate + 1);
}

static tarry_array *weights_of(const history *self, int64_t first, int64_t end) {
    return tarry_op_slice(self->scope, self->weight, 0, first * self->units, end * self->units, 1);
}

static tarry_array *at_step(const history *self, tarry_array *x, int64_t step) {
    return tarry_op_index(self->scope, x, (int64_t[]){TARRY_INDEX_INTEGER, step}, 2);
}

static tarry_array *times(const history *self, tarry_array *a, tarry_array *b) {
    return tarry_op_multiply(self->scope, a, b);
}

static tarry_array *plus(const history *self, tarry_array *a, tarry_array *b) {
    return tarry_op_add(self->scope, a, b);
}

static tarry_array *rest_of(const history *self, tarry_array *x) {
    return x ? tarry_op_subtract(self->scope, tarry_scope_scalar(self->scope, 1, x->dtype), x)
             : NULL;
}

/* These two take the function's value, and multiply its slope by a factor. */
static tarry_array *through_sigmoid(const history *self, tarry_array *y, tarry_array *factor) {
    return times(self, times(self, y, rest_of(self, y)), factor);
}

static tarry_array *through_tanh(const history *self, tarry_array *y, tarry_array *factor) {
    return times(self, rest_of(self, times(self, y, y)), factor);
}

/* What the hidden values and the bias, which may be NULL, add to some gates. */
static tarry_array *feedback(const history *self, tarry_array *hidden, tarry_array *bias,
                             int64_t first, int64_t end) {
    tarry_array *sums = tarry_op_matmul(
        self->scope, hidden, tarry_op_matrix_transpose(self->scope, weights_of(self, first, end)));
    return bias ? plus(self, sums, gates_of(self, bias, first, end)) : sums;
}

static void recall_lstm(history *self, tarry_array *x, tarry_array *bias, tarry_array *states) {
    tarry_scope *scope = self->scope;
    tarry_array *sums = plus(self, x, feedback(self, gate_of(self, self->before, 0), bias, 0, 4));
    tarry_array *input = tarry_op_sigmoid(scope, gate_of(self, sums, 0));
    tarry_array *output = tarry_op_sigmoid(scope, gate_of(self, sums, 1));
    tarry_array *fresh = tarry_op_tanh(scope, gate_of(self, sums, 3));
    tarry_array *shown = tarry_op_tanh(scope, gate_of(self, states, 1));
    self->keeps = tarry_op_sigmoid(scope, gate_of(self, sums, 2));
    self->link = through_tanh(self, shown, output);
    self->slopes =
        JOINED(self, through_sigmoid(self, input, fresh), through_sigmoid(self, output, shown),
               through_sigmoid(self, self->keeps, gate_of(self, self->before, 1)),
               through_tanh(self, fresh, input));
}

static void recall_gru(history *self, tarry_array *x, tarry_array *bias) {
    tarry_scope *scope = self->scope;
    const bool is_first = self->cell == TARRY__CELL_GRU_RESET_FIRST;
    tarry_array *both = tarry_op_sigmoid(
        scope, plus(self, gates_of(self, x, 0, 2), feedback(self, self->before, bias, 0, 2)));
    self->keeps = gate_of(self, both, 0);
    self->link = gate_of(self, both, 1);
    tarry_array *scaled = is_first ? self->before : feedback(self, self->before, bias, 2, 3);
    tarry_array *sums = times(self, self->link, scaled);
    tarry_array *fresh = tarry_op_tanh(
        scope, plus(self, gate_of(self, x, 2), is_first ? feedback(self, sums, bias, 2, 3) : sums));
    self->slopes = JOINED(
        self, through_sigmoid(self, self->keeps, tarry_op_subtract(scope, self->before, fresh)),
        through_sigmoid(self, self->link, scaled),
        through_tanh(self, fresh, rest_of(self, self->keeps)));
}

static void recall(history *self, tarry_backward *step, tarry_array *states) {
    tarry_scope *scope = self->scope;
    tarry_array *x = tarry_backward_input(step, TARRY__RECURRENCE_X);
    tarry_array *bias = tarry_backward_input(step, TARRY__RECURRENCE_BIAS);
    if (bias)
        bias = tarry_op_broadcast_to(scope, bias, self->weight->shape, 1);
    if (self->cell == TARRY__CELL_LSTM)
        recall_lstm(self, x, bias, states);
    else if (self->cell > TARRY__CELL_LSTM)
        recall_gru(self, x, bias);
    else if (self->cell == TARRY__CELL_TANH)
        self->slopes = rest_of(self, times(self, states, states));
    else
        self->slopes = tarry_op_greater(scope, states, tarry_scope_scalar(scope, 0, states->dtype));
}

/* Each of these takes the gradient of the state after a step. It sets that of the step's x, and
 * gives that of the state before. */
static tarry_array *undo_lstm(const history *self, int64_t step, tarry_array *seed,
                              tarry_array **gates) {
    tarry_array *hidden = gate_of(self, seed, 0);
    tarry_array *cells =
        plus(self, gate_of(self, seed, 1), times(self, hidden, at_step(self, self->link, step)));
    *gates =
        times(self, JOINED(self, cells, hidden, cells, cells), at_step(self, self->slopes, step));
    return JOINED(self, tarry_op_matmul(self->scope, *gates, self->weight),
                  times(self, cells, at_step(self, self->keeps, step)));
}

static tarry_array *undo_gru(const history *self, int64_t step, tarry_array *seed,
                             tarry_array **gates) {
    tarry_scope *scope = self->scope;
    const bool is_first = self->cell == TARRY__CELL_GRU_RESET_FIRST;
    tarry_array *slopes = at_step(self, self->slopes, step),
                *reset = at_step(self, self->link, step);
    tarry_array *fresh = times(self, seed, gate_of(self, slopes, 2));
    tarry_array *scaled = is_first ? tarry_op_matmul(scope, fresh, weights_of(self, 2, 3)) : fresh;
    tarry_array *both = times(self, JOINED(self, seed, scaled), gates_of(self, slopes, 0, 2));
    *gates = JOINED(self, both, fresh);
    scaled = times(self, scaled, reset);
    tarry_array *fed =
        is_first ? plus(self, tarry_op_matmul(scope, both, weights_of(self, 0, 2)), scaled)
                 : tarry_op_matmul(scope, JOINED(self, both, scaled), self->weight);
    return plus(self, fed, times(self, seed, at_step(self, self->keeps, step)));
}

static tarry_array *undo_plain(const history *self, int64_t step, tarry_array *seed,
                               tarry_array **gates) {
    *gates = times(self, seed, at_step(self, self->slopes, step));
    return tarry_op_matmul(self->scope, *gates, self->weight);
}

/* Fills in `gates`, and gives the gradient of the first state. `mask` may be NULL. */
static tarry_array *go_back(const history *self, tarry_array *seeds, tarry_array *mask,
                            bool is_reversed, tarry_array *gates) {
    tarry_scope *scope = self->scope;
    tarry_array *zero = tarry_scope_scalar(scope, 0, seeds->dtype), *carried = zero;
    const size_t owned = scope->count;
    for (int64_t i = 0, steps = seeds->shape[0]; i < steps && !scope->error; i++) {
        const int64_t step = is_reversed ? i : steps - 1 - i;
        tarry_array *seed = plus(self, at_step(self, seeds, step), carried), *found = NULL;
        carried = (self->cell == TARRY__CELL_LSTM  ? undo_lstm
                   : self->cell > TARRY__CELL_LSTM ? undo_gru
                                                   : undo_plain)(self, step, seed, &found);
        if (mask) {
            tarry_array *is_taken = at_step(self, mask, step);
            carried = tarry_op_where(scope, is_taken, carried, seed);
            found = tarry_op_where(scope, is_taken, found, zero);
        }
        tarry_op_copy_into(scope, at_step(self, gates, step), found);
        tarry__scope_drop_since(scope, owned, &carried, carried != NULL);
    }
    return carried;
}

static tarry_array *states_before(tarry_scope *scope, tarry_array *states, tarry_array *first,
                                  bool is_reversed) {
    tarry__layout one;
    tarry__layout_set(&one, states->dtype, states->shape, states->ndim);
    one.shape[0] = 1;
    tarry_array *parts[2];
    parts[is_reversed] = tarry_op_broadcast_to(
        scope, first ? first : tarry_scope_scalar(scope, 0, one.dtype), one.shape, one.ndim);
    parts[!is_reversed] =
        tarry_op_slice(scope, states, 0, is_reversed, states->shape[0] - !is_reversed, 1);
    return tarry_op_concat(scope, parts, 2, 0);
}

/* Sums the outer products over the steps and the batch. */
static tarry_array *sum_outer(const history *self, tarry_array *gates, tarry_array *hidden) {
    tarry_scope *scope = self->scope;
    if (!gates)
        return NULL;
    const int64_t left[] = {-1, gates->shape[gates->ndim - 1]}, right[] = {-1, self->units};
    return tarry_op_matmul(
        scope,
        tarry_op_matrix_transpose(scope, tarry_op_reshape(scope, gates, left, 2, TARRY_NONE)),
        tarry_op_reshape(scope, hidden, right, 2, TARRY_NONE));
}

static tarry_array *weight_gradient(const history *self, tarry_array *gates) {
    tarry_array *hidden = gate_of(self, self->before, 0);
    if (self->cell != TARRY__CELL_GRU_RESET_FIRST)
        return sum_outer(self, gates, hidden);
    tarry_array *parts[] = {
        sum_outer(self, gates_of(self, gates, 0, 2), hidden),
        sum_outer(self, gate_of(self, gates, 2), times(self, hidden, self->link))};
    return tarry_op_concat(self->scope, parts, 2, 0);
}

static tarry_error *recurrence(tarry_scope *scope, tarry_backward *step, void *data) {
    (void)data;
    const tarry__view *x = tarry__backward_describe(step, TARRY__RECURRENCE_X);
    const bool is_reversed = tarry_backward_attr(step, TARRY__RECURRENCE_REVERSE)->integer;
    tarry_array *seeds = tarry_backward_seed(step, 0);
    tarry_array *states = tarry__compose_cast(scope, tarry_backward_output(step, 0), seeds->dtype);
    tarry_array *mask = tarry_backward_input(step, TARRY__RECURRENCE_MASK);
    if (!states || seeds->size == 0)
        return NULL;
    history self = {
        .scope = scope,
        .cell = (tarry__cell_kind)tarry_backward_attr(step, TARRY__RECURRENCE_CELL)->integer,
        .weight = tarry_backward_input(step, TARRY__RECURRENCE_WEIGHT),
        .before = states_before(scope, states, tarry_backward_input(step, TARRY__RECURRENCE_STATE),
                                is_reversed)};
    self.units = self.weight->shape[1];
    recall(&self, step, states);
    if (mask)
        mask = tarry_op_expand_dims(scope,
                                    tarry_op_broadcast_to(scope, mask, x->shape, x->ndim - 1), -1);
    tarry_array *gates = tarry_op_zeros(scope, x->shape, x->ndim, seeds->dtype);
    tarry_backward_give(step, TARRY__RECURRENCE_STATE,
                        go_back(&self, seeds, mask, is_reversed, gates));
    tarry_backward_give(step, TARRY__RECURRENCE_X, gates);
    if (self.cell == TARRY__CELL_GRU)
        gates = JOINED(&self, gates_of(&self, gates, 0, 2),
                       times(&self, gate_of(&self, gates, 2), self.link));
    tarry_backward_give(step, TARRY__RECURRENCE_BIAS, gates);
    if (tarry_backward_wants(step, TARRY__RECURRENCE_WEIGHT))
        tarry_backward_give(step, TARRY__RECURRENCE_WEIGHT, weight_gradient(&self, gates));
    return NULL;
}

#define ALL (TARRY__SAVES_INPUTS | TARRY__SAVES_OUTPUTS | TARRY__SAVES_INDICES)

const tarry__gradient_rule tarry__recurrence_rules[] = {
    {&tarry__op_recurrence, recurrence, .saves = {ALL, ALL, ALL}},
    {0},
};
