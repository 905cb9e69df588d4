/* The calls through which a gradient rule reads its op and gives its gradients. */
#include "autograd/core/backward_step.h"

#include <string.h>

#include "autograd/core/gradient.h"
#include "ndarray/ops/compose.h"
#include "ndarray/ops/scope.h"
#include "ndarray/ops/table.h"

tarry_array *tarry_backward_input(const tarry_backward *step, size_t index) {
    return step && index < step->entry->input_count ? step->entry->operands[index].saved : NULL;
}

tarry_array *tarry_backward_output(const tarry_backward *step, size_t index) {
    return step && index < step->entry->output_count
               ? step->entry->operands[step->entry->input_count + index].saved
               : NULL;
}

const tarry_value *tarry_backward_attr(const tarry_backward *step, size_t index) {
    return step && index < step->entry->op->attr_count ? &step->entry->attrs[index] : NULL;
}

tarry_array *tarry_backward_seed(const tarry_backward *step, size_t index) {
    return step && index < step->entry->output_count ? step->seeds[index] : NULL;
}

bool tarry_backward_wants(const tarry_backward *step, size_t index) {
    if (!step || index >= step->entry->input_count || (index == 0 && step->has_first_gradient))
        return false;
    return step->wanted ? step->wanted[index] != NULL : step->entry->operands[index].node != NULL;
}

static void collect(tarry_backward *step, size_t index, tarry_array *gradient) {
    const tarry__view *input = &step->entry->operands[index].view;
    if (!step->is_forward)
        gradient = tarry__gradient_fit(
            step->scope,
            tarry__gradient_cast(step->scope, gradient, tarry__compute_dtype(input->dtype)),
            input->shape, input->ndim);
    if (!tarry__is_builtin(step->entry->op))
        gradient = tarry__moved(step->scope, gradient, step->entry->operands[index].device);
    tarry_array **sum = &step->given[index];
    *sum = *sum ? tarry_op_add(step->scope, *sum, gradient) : gradient;
}

void tarry_backward_give(tarry_backward *step, size_t index, tarry_array *gradient) {
    if (!tarry_backward_wants(step, index))
        return;
    if (!gradient)
        tarry__scope_check(step->scope, tarry__invalid("the gradient of input %zu is NULL", index));
    else if (!tarry__is_builtin(step->entry->op)) /* a user may go on to change the array */
        gradient = tarry_op_clone(step->scope, gradient);
    if (gradient && step->given)
        collect(step, index, gradient);
    else if (gradient)
        tarry__gradient_add(step->scope, &step->entry->operands[index], gradient,
                            gradient == step->taken_seed);
}

void tarry__backward_give_rows(tarry_backward *step, size_t axis, tarry_array *const *indices,
                               size_t count, tarry_array *values) {
    const tarry__tape_operand *operand = step->entry->operands;
    const tarry__view *x = &operand->view;
    tarry__rows rows = {{x->dtype, x->ndim, .offset = operand->offset}, count, .values = values};
    memcpy(rows.indices, indices, count * sizeof(tarry_array *));
    for (size_t i = 0; i < x->ndim; i++) {
        size_t source = i == 0 ? axis : i <= axis ? i - 1 : i;
        rows.table.shape[i] = x->shape[source];
        rows.table.strides[i] = x->strides[source];
    }
    tarry__gradient_add_rows(step->scope, operand, rows);
}

size_t tarry__backward_input_count(const tarry_backward *step) {
    return step->entry->input_count;
}

const tarry__view *tarry__backward_describe(const tarry_backward *step, size_t index) {
    return &step->entry->operands[index].view;
}

tarry_array *tarry__backward_reached_seed(const tarry_backward *step, size_t index) {
    return step->unreached >> index & 1 ? NULL : tarry_backward_seed(step, index);
}

tarry_array *tarry__backward_take_seed(tarry_backward *step) {
    tarry_array *seed =
        step->owns_first_seed ? step->seeds[0] : tarry_op_copy(step->scope, step->seeds[0]);
    step->taken_seed = seed;
    return seed;
}

tarry_dtype tarry__seed_dtype(const tarry__tape_entry *entry, size_t output) {
    tarry_dtype dtype = entry->operands[entry->input_count + output].view.dtype;
    if (entry->has_real_result)
        dtype = tarry__real_dtype(dtype);
    return tarry__is_builtin(entry->op) ? tarry__compute_dtype(dtype) : dtype;
}

void tarry__backward_run(tarry_backward *step) {
    const tarry__gradient_rule *rule = step->entry->rule;
    TARRY__ON_DEVICE(step->scope, step->entry->device);
    if (!step->scope->error)
        tarry__scope_check(step->scope, rule ? rule->fn(step->scope, step, (void *)rule->data)
                                             : tarry__errorf(TARRY_ERR_UNSUPPORTED,
                                                             "the op has no gradient rule"));
}
