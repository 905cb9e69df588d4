/* Gradient rules of convolution and pooling. Their ops come in sets that are closed under taking
 * gradients, so that any order works. */
#include "ndarray/ops/layers/window.h"

#include <string.h>

#include "autograd/core/backward_step.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/layers/conv.h"
#include "ndarray/ops/layers/pool.h"
#include "ndarray/ops/scope.h"

enum {
    BIAS = 2
};

/* A convolution ties three arrays together. Each of its ops takes two, and gives the third. */
typedef enum {
    INPUT,
    WEIGHT,
    OUTPUT,
    ROLES
} role;

/* An array is NULL if it was not saved. */
typedef struct {
    tarry_scope *scope;
    const tarry_value *attrs;
    tarry_array *arrays[ROLES];
    tarry__view shapes[ROLES];
} triple;

/* Calls an op with the first attributes of the step's, and then `last` if it is given. */
static tarry_array *invoke(tarry_scope *scope, const tarry__op_row *row, tarry_array *first,
                           tarry_array *second, const tarry_value *given, const tarry_value *last) {
    const tarry_op *op = &row->op;
    tarry_value attrs[TARRY__MAX_ATTRS];
    memcpy(attrs, given, (op->attr_count - (last != NULL)) * sizeof *attrs);
    if (last)
        attrs[op->attr_count - 1] = *last;
    tarry_array *result = NULL;
    tarry_invoke(scope, op, (tarry_array *[]){first, second, NULL}, op->input_count, attrs,
                 op->attr_count, &result);
    return result;
}

/* output_padding restores the end of the input, which no window reached. */
static tarry_array *find_input(const triple *self) {
    const tarry__view *input = &self->shapes[INPUT];
    const tarry__window_attrs attrs = tarry__conv_attrs(&self->shapes[WEIGHT], self->attrs);
    tarry__window window;
    if (!tarry__scope_check(self->scope, tarry__window_resolve(input, &attrs, &window)))
        return NULL;
    int64_t unreached[TARRY__WINDOW_AXES];
    for (size_t i = 2; i < input->ndim; i++) {
        tarry__window_axis *axis = &window.axes[TARRY__WINDOW_AXES + i - input->ndim];
        axis->output = self->shapes[OUTPUT].shape[i];
        unreached[i - 2] = axis->input - tarry__window_cover(axis);
    }
    const tarry_value padding = tarry__list_value(unreached, input->ndim - 2);
    return invoke(self->scope, &tarry__op_conv_transpose, self->arrays[OUTPUT],
                  self->arrays[WEIGHT], self->attrs, &padding);
}

static tarry_array *find_weight(const triple *self) {
    const tarry_value shape =
        tarry__list_value(self->shapes[WEIGHT].shape, self->shapes[WEIGHT].ndim);
    return invoke(self->scope, &tarry__op_conv_weight_gradient, self->arrays[INPUT],
                  self->arrays[OUTPUT], self->attrs, &shape);
}

/* An output_padding of a stride or more makes room for windows that conv_transpose did not have. */
static tarry_array *find_output(const triple *self) {
    const tarry__view *output = &self->shapes[OUTPUT];
    tarry_array *all = invoke(self->scope, &tarry__op_conv, self->arrays[INPUT],
                              self->arrays[WEIGHT], self->attrs, NULL);
    if (!all || TARRY__SAME_SHAPE(all, output))
        return all;
    tarry__layout layout;
    tarry__array_layout(all, &layout);
    tarry__layout_set(&layout, all->dtype, output->shape, output->ndim);
    return tarry__compose_view(self->scope, all, &layout);
}

static bool has_terms(const tarry_backward *step, size_t inputs) {
    bool has = tarry_backward_seed(step, 0)->size > 0;
    for (size_t i = 0; i < inputs; i++)
        has &= tarry__view_size(tarry__backward_describe(step, i)) > 0;
    return has;
}

/* `data` has the roles of the op's two inputs, and then of its result. */
static tarry_error *convolution(tarry_scope *scope, tarry_backward *step, void *data) {
    static tarry_array *(*const find[ROLES])(const triple *) = {find_input, find_weight,
                                                                find_output};
    const role *roles = data;
    tarry_array *seed = tarry_backward_seed(step, 0);
    if (tarry_backward_wants(step, BIAS))
        tarry_backward_give(step, BIAS,
                            tarry_op_sum(scope, seed, (int64_t[]){0, 2, 3, 4}, seed->ndim - 1U,
                                         TARRY_NO_DTYPE, false));
    if (!has_terms(step, 2))
        return NULL;
    triple self = {.scope = scope, .attrs = tarry_backward_attr(step, 0)};
    /* A seed is often a broadcast, which is then copied once and not by each op. */
    if (!seed->is_dense && tarry_backward_wants(step, 0) && tarry_backward_wants(step, 1))
        seed = tarry_op_copy(scope, seed);
    if (!seed)
        return NULL;
    self.arrays[roles[2]] = seed;
    self.shapes[roles[2]] = tarry__array_describe(seed, NULL);
    for (size_t i = 0; i < 2; i++) {
        self.arrays[roles[i]] = tarry_backward_input(step, i);
        self.shapes[roles[i]] = *tarry__backward_describe(step, i);
    }
    for (size_t i = 0; i < 2; i++) {
        if (tarry_backward_wants(step, i))
            tarry_backward_give(step, i, find[roles[i]](&self));
    }
    return NULL;
}

/* `data` is the row of the op's transpose. The values are its last input. */
static tarry_error *by_winners(tarry_scope *scope, tarry_backward *step, void *data) {
    const size_t values = tarry__backward_input_count(step) - 1;
    if (tarry_backward_wants(step, values) && has_terms(step, 1))
        tarry_backward_give(step, values,
                            invoke(scope, data, tarry_backward_input(step, 0),
                                   tarry_backward_seed(step, 0), tarry_backward_attr(step, 0),
                                   NULL));
    return NULL;
}

/* `data` is the row of the op's transpose. */
static tarry_error *by_means(tarry_scope *scope, tarry_backward *step, void *data) {
    const tarry__view *x = tarry__backward_describe(step, 0);
    const tarry_value shape = tarry__list_value(x->shape, x->ndim);
    if (has_terms(step, 1))
        tarry_backward_give(step, 0,
                            invoke(scope, data, tarry_backward_seed(step, 0), NULL,
                                   tarry_backward_attr(step, 0),
                                   data == &tarry__op_avg_pool_spread ? &shape : NULL));
    return NULL;
}

#define CONVOLUTION(...)                                                                           \
    .fn = convolution, .saves = {TARRY__SAVES_SECOND, TARRY__SAVES_FIRST},                         \
    .data = (const role[]) {                                                                       \
        __VA_ARGS__                                                                                \
    }

const tarry__gradient_rule tarry__window_rules[] = {
    {&tarry__op_avg_pool, by_means, .data = &tarry__op_avg_pool_spread, .tangent = TARRY__LINEAR},
    {&tarry__op_avg_pool_spread, by_means, .data = &tarry__op_avg_pool, .tangent = TARRY__LINEAR},
    {&tarry__op_conv, CONVOLUTION(INPUT, WEIGHT, OUTPUT)},
    {&tarry__op_conv_transpose, CONVOLUTION(OUTPUT, WEIGHT, INPUT)},
    {&tarry__op_conv_weight_gradient, CONVOLUTION(INPUT, OUTPUT, WEIGHT)},
    {&tarry__op_max_pool, by_winners, .saves = {TARRY__SAVES_FIRST},
     .data = &tarry__op_max_pool_spread},
    {&tarry__op_max_pool_pick, by_winners, .saves = {0, TARRY__SAVES_FIRST},
     .data = &tarry__op_max_pool_spread},
    {&tarry__op_max_pool_spread, by_winners, .saves = {0, TARRY__SAVES_FIRST},
     .data = &tarry__op_max_pool_pick},
    {0},
};
