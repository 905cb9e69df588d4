/* RNN, LSTM and GRU. Each direction is one product for all its inputs, and then its own sweep. */
#include <inttypes.h>

#include "graph/onnx/ops/layers/cells.h"
#include "graph/onnx/ops/layers/sampler.h"

enum {
    X,
    W,
    R,
    B,
    LENGTHS,
    INITIAL_H,
    INITIAL_C,
    PEEPHOLES,
    INPUT_COUNT
};

enum {
    FORWARD,
    REVERSE,
    BIDIRECTIONAL
};

typedef struct {
    int direction;
    bool is_batch_first;
    int64_t units; /* or 0, if the node does not say */
    tarry__onnx_cell cells[2];
} layer;

typedef struct {
    tarry__eval *eval;
    const layer *how;
    tarry_array *inputs[INPUT_COUNT]; /* X as a matrix, and states with the directions first */
    tarry_array *mask;                /* or NULL */
    int64_t directions, steps, batch, units, gates;
} pass;

static tarry_error *check_shapes(const pass *self) {
    const bool flips = self->how->is_batch_first;
    const int64_t count = self->directions, units = self->units, rows = self->gates * units;
    const int64_t first = flips ? self->batch : count, second = flips ? count : self->batch;
    const struct {
        const char *name;
        size_t ndim;
        int64_t shape[3];
    } wanted[INPUT_COUNT] = {[W] = {"W", 3, {count, rows, self->inputs[X]->shape[2]}},
                             [R] = {"R", 3, {count, rows, units}},
                             [B] = {"B", 2, {count, 2 * rows}},
                             [LENGTHS] = {"sequence_lens", 1, {self->batch}},
                             [INITIAL_H] = {"initial_h", 3, {first, second, units}},
                             [INITIAL_C] = {"initial_c", 3, {first, second, units}},
                             [PEEPHOLES] = {"P", 2, {count, 3 * units}}};
    for (size_t i = W; i < INPUT_COUNT; i++) {
        if (self->inputs[i] && !TARRY__SAME_SHAPE(self->inputs[i], &wanted[i]))
            return tarry__invalid("%s has the shape %s, and not %s", wanted[i].name,
                                  TARRY__SHAPE(self->inputs[i]), TARRY__SHAPE(&wanted[i]));
    }
    return NULL;
}

static tarry_array *swap_first_axes(const pass *self, tarry_array *x) {
    return x && self->how->is_batch_first
               ? tarry_op_permute_dims(self->eval->scope, x, (int64_t[]){1, 0, 2}, 3)
               : x;
}

/* Looking the lengths up refuses a bad one, and waits for none. */
static tarry_array *mask_of(const pass *self) {
    tarry__eval *eval = self->eval;
    tarry_scope *scope = eval->scope;
    tarry_array *lengths = tarry__eval_indices(eval, self->inputs[LENGTHS], self->steps + 1);
    lengths = tarry_op_take(scope, tarry__eval_count(eval, self->steps + 1, 0), lengths, 0);
    return tarry_op_less(scope, tarry__eval_count(eval, self->steps, 1), lengths);
}

static tarry_error *open_pass(pass *self) {
    tarry__eval *eval = self->eval;
    const tarry_array *x = eval->inputs[X], *weight = eval->inputs[R];
    if (x->ndim != 3 || weight->ndim != 3)
        return tarry__invalid("X %s and R %s need 3 dimensions each", TARRY__SHAPE(x),
                              TARRY__SHAPE(weight));
    memcpy(self->inputs, eval->inputs, eval->node->own_input_count * sizeof(tarry_array *));
    self->directions = self->how->direction == BIDIRECTIONAL ? 2 : 1;
    self->steps = x->shape[self->how->is_batch_first];
    self->batch = x->shape[!self->how->is_batch_first];
    self->units = self->how->units ? self->how->units : weight->shape[2];
    self->gates = tarry__cell_gates(self->how->cells->cell);
    if (self->units > INT32_MAX)
        return tarry__errorf(TARRY_ERR_LIMIT, "hidden_size %" PRId64 " is too large", self->units);
    tarry_error *error = check_shapes(self);
    if (error)
        return error;
    const int64_t matrix[] = {self->steps * self->batch, x->shape[2]};
    self->inputs[X] = tarry_op_reshape(
        eval->scope, tarry__eval_widen(eval, swap_first_axes(self, self->inputs[X])), matrix, 2,
        TARRY_NONE);
    self->inputs[INITIAL_H] = swap_first_axes(self, self->inputs[INITIAL_H]);
    self->inputs[INITIAL_C] = swap_first_axes(self, self->inputs[INITIAL_C]);
    self->mask = self->inputs[LENGTHS] ? mask_of(self) : NULL;
    return NULL;
}

/* Gives NULL for NULL. */
static tarry_array *item(const pass *self, tarry_array *x, int64_t index) {
    return x ? tarry_op_index(self->eval->scope, x, (int64_t[]){TARRY_INDEX_INTEGER, index}, 2)
             : NULL;
}

static tarry_array *half(const pass *self, tarry_array *x, int64_t which, int64_t length) {
    return tarry_op_slice(self->eval->scope, x, -1, which * length, (which + 1) * length, 1);
}

static tarry_array *initial_state(const pass *self, int64_t direction) {
    tarry_scope *scope = self->eval->scope;
    const size_t count = (size_t)tarry__cell_states(self->how->cells->cell);
    tarry_array *parts[2];
    for (size_t i = 0; i < count; i++)
        parts[i] = self->inputs[INITIAL_H + i]
                       ? item(self, self->inputs[INITIAL_H + i], direction)
                       : tarry_op_zeros(scope, (int64_t[]){self->batch, self->units}, 2,
                                        self->eval->inputs[X]->dtype);
    return count > 1 ? tarry_op_concat(scope, parts, count, -1) : parts[0];
}

/* Both biases go with the inputs, unless a gate scales the second. */
static tarry__onnx_sweep prepare(const pass *self, int64_t direction) {
    tarry_scope *scope = self->eval->scope;
    tarry__onnx_sweep sweep = {
        tarry_op_matmul(scope, self->inputs[X],
                        tarry_op_matrix_transpose(scope, item(self, self->inputs[W], direction))),
        item(self, self->inputs[R], direction), .mask = self->mask,
        .peepholes = item(self, self->inputs[PEEPHOLES], direction),
        .is_reversed = direction == 1 || self->how->direction == REVERSE};
    if (self->inputs[B]) {
        tarry_array *both = tarry__eval_widen(self->eval, item(self, self->inputs[B], direction));
        tarry_array *first = half(self, both, 0, self->gates * self->units);
        tarry_array *second = half(self, both, 1, self->gates * self->units);
        if (self->how->cells->cell == TARRY__CELL_GRU)
            sweep.bias = second;
        else
            first = tarry_op_add(scope, first, second);
        sweep.x = tarry_op_add(scope, sweep.x, first);
    }
    const int64_t shape[] = {self->steps, self->batch, self->gates * self->units};
    sweep.x = tarry_op_reshape(scope, sweep.x, shape, 3, TARRY_NONE);
    sweep.state = initial_state(self, direction);
    return sweep;
}

static tarry_array *run_sweep(tarry__eval *eval, const tarry__onnx_cell *cell,
                              const tarry__onnx_sweep *sweep) {
    if (!cell->is_usual || sweep->peepholes)
        return tarry__onnx_cell_run(eval, cell, sweep);
    return tarry_op_recurrence(eval->scope, sweep->x, sweep->weight, sweep->bias, sweep->state,
                               sweep->mask, cell->cell, sweep->is_reversed);
}

/* Takes one part of each direction's states, and puts the directions on that axis. */
static tarry_array *join(const pass *self, tarry_array *const *states, int64_t part, int64_t axis) {
    tarry_scope *scope = self->eval->scope;
    tarry_array *parts[2] = {0};
    for (int64_t i = 0; i < self->directions; i++)
        parts[i] = half(self, states[i], part, self->units);
    return self->directions == 1 ? tarry_op_expand_dims(scope, parts[0], axis)
                                 : tarry_op_stack(scope, parts, 2, axis);
}

/* The directions lie side by side in memory, which is how the next layer takes them. */
static tarry_array *join_steps(const pass *self, tarry_array *const *states) {
    tarry_scope *scope = self->eval->scope;
    tarry_array *y = join(self, states, 0, 2);
    if (self->mask)
        y = tarry_op_where(scope,
                           tarry_op_reshape(scope, self->mask,
                                            (int64_t[]){self->steps, self->batch, 1, 1}, 4,
                                            TARRY_NONE),
                           y, tarry__eval_real(self->eval, 0, y));
    static const int64_t orders[2][4] = {{0, 2, 1, 3}, {1, 0, 2, 3}};
    return tarry_op_permute_dims(scope, y, orders[self->how->is_batch_first], 4);
}

static tarry_error *recur(tarry__eval *eval) {
    pass self = {.eval = eval, .how = eval->node->data};
    tarry_error *error = open_pass(&self);
    if (error)
        return error;
    tarry__onnx_sweep sweeps[2];
    tarry_array *states[2] = {0}, *lasts[2] = {0};
    for (int64_t i = 0; i < self.directions; i++)
        sweeps[i] = prepare(&self, i);
    for (int64_t i = 0; i < self.directions; i++) {
        states[i] = run_sweep(eval, &self.how->cells[i], &sweeps[i]);
        lasts[i] =
            self.steps ? item(&self, states[i], sweeps[i].is_reversed ? 0 : -1) : sweeps[i].state;
    }
    for (size_t i = 0; i < eval->node->output_count; i++) {
        if (!eval->wanted[i])
            continue;
        tarry_array *result = i == 0 ? join_steps(&self, states)
                                     : join(&self, lasts, (int64_t)i - 1, self.how->is_batch_first);
        eval->outputs[i] = tarry__compose_cast(eval->scope, result, eval->inputs[X]->dtype);
    }
    return NULL;
}

static void lower_layer(tarry__lowering *self, tarry__cell_kind kind) {
    const int64_t layout = tarry__onnx_attribute_int(self, "layout", 0);
    layer how = {tarry__onnx_attribute_choice(self, "direction", "forward|reverse|bidirectional"),
                 layout, .units = tarry__onnx_attribute_int(self, "hidden_size", 0)};
    if (layout != 0 && layout != 1)
        tarry__lowering_check(self, tarry__invalid("layout is %" PRId64 ", not 0 or 1", layout));
    if (how.units < 0)
        tarry__lowering_check(self, tarry__invalid("hidden_size is negative"));
    tarry__onnx_cells_read(self, kind, how.cells, how.direction == BIDIRECTIONAL ? 2 : 1);
    tarry__lowering_add(
        self,
        (tarry__graph_node){.fn = recur, .data = tarry__lowering_keep(self, &how, sizeof how)});
}

static void lower_rnn(tarry__lowering *self) {
    lower_layer(self, TARRY__CELL_TANH);
}

static void lower_lstm(tarry__lowering *self) {
    lower_layer(self, TARRY__CELL_LSTM);
}

static void lower_gru(tarry__lowering *self) {
    lower_layer(self, tarry__onnx_attribute_int(self, "linear_before_reset", 0)
                          ? TARRY__CELL_GRU
                          : TARRY__CELL_GRU_RESET_FIRST);
}

#define COMMON                                                                                     \
    "activation_alpha:floats activation_beta:floats activations:strings clip:float "               \
    "direction:string hidden_size:int "

/* clang-format off */
#define RECURRENT(type, inputs, outputs, own, function)                                            \
    {type, 1, inputs, outputs, COMMON own "output_sequence:int", .lower = (function)},             \
    {type, 7, inputs, outputs, COMMON own, .lower = (function)},                                   \
    {type, 14, inputs, outputs, COMMON own "layout:int", .lower = (function)}
/* clang-format on */

const tarry__onnx_op tarry__onnx_recurrent_ops[] = {
    RECURRENT("GRU", "xxx???", 2, "linear_before_reset:int ", lower_gru),
    RECURRENT("LSTM", "xxx?????", 3, "input_forget:int ", lower_lstm),
    RECURRENT("RNN", "xxx???", 2, "", lower_rnn),
    {0}};
