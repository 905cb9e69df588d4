/* What composed ops share: their steps, and the arrays that they make directly. */
#include "ndarray/ops/compose.h"

#include "ndarray/device/transfer.h"
#include "ndarray/ops/cloning.h"
#include "ndarray/ops/param.h"
#include "ndarray/ops/scope.h"

const tarry_param tarry__step_params[] = {
    {.name = "x1", .type = TARRY_PARAM_ARRAY, .flags = TARRY__PARAM_DTYPES},
    {.name = "x2", .type = TARRY_PARAM_ARRAY, .flags = TARRY__PARAM_DTYPES},
    {.name = "n1", .type = TARRY_PARAM_INT},
    {.name = "n2", .type = TARRY_PARAM_INT}};
const char *const tarry__step_output = "result";

tarry_array *tarry__compose_step(tarry_scope *scope, const tarry__op_row *step,
                                 tarry_array *const *inputs, const tarry_value *attrs) {
    tarry_array *result = NULL;
    tarry_invoke(scope, &step->op, inputs, step->op.input_count, attrs, step->op.attr_count,
                 &result);
    return result;
}

static bool make_room(tarry_scope *scope) {
    return !scope->error && tarry__scope_check(scope, tarry__scope_reserve(scope, 1));
}

static tarry_array *own(tarry_scope *scope, tarry_error *error, tarry_array *const *made) {
    return tarry__scope_check(scope, error) ? tarry__scope_own(scope, *made) : NULL;
}

tarry_array *tarry__compose_zeros(tarry_scope *scope, tarry_dtype dtype, const int64_t *shape,
                                  size_t ndim) {
    tarry_array *made = NULL;
    if (!make_room(scope))
        return NULL;
    return own(scope,
               tarry__array_create_on(scope->engine, scope->device, dtype, shape, ndim, &made),
               &made);
}

tarry_array *tarry__compose_view(tarry_scope *scope, tarry_array *base,
                                 const tarry__layout *layout) {
    tarry_array *made = NULL;
    return make_room(scope) ? own(scope, tarry__array_view(base, layout, &made), &made) : NULL;
}

tarry_array *tarry__compose_clone(tarry_scope *scope, tarry_array *array) {
    tarry_array *made = NULL;
    return make_room(scope) ? own(scope, tarry__array_clone(array, &made), &made) : NULL;
}

tarry_array *tarry__compose_transfer(tarry_scope *scope, tarry_array *array, int64_t device) {
    tarry_array *made = NULL;
    return make_room(scope) ? own(scope, tarry__array_transfer(array, device, &made), &made) : NULL;
}

tarry_array *tarry__compose_cast(tarry_scope *scope, tarry_array *array, tarry_dtype dtype) {
    return array && array->dtype == dtype ? array : tarry_op_astype(scope, array, dtype);
}
