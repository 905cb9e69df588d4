/* Numbers as 0-d arrays. */
#include "engine/base/floats.h"
#include "ndarray/core/write.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/scope.h"

static tarry_error *create_scalar(tarry_engine *engine, const tarry_value *value, tarry_dtype dtype,
                                  tarry_array **out) {
    TARRY__DEFAULT_FLOATS;
    max_align_t element;
    tarry_error *error = tarry__array_create(engine, dtype, NULL, 0, out);
    if (!error)
        error = tarry__store_value(&element, dtype, value);
    return error ? error : tarry__array_initialise(*out, &element);
}

static tarry_array *own_scalar(tarry_scope *scope, const tarry_value *value, tarry_dtype dtype,
                               const char *function) {
    if (!scope || scope->error ||
        !tarry__scope_check(scope, tarry__engine_check(scope->engine, function)))
        return NULL;
    TARRY__WITH_PRIORITY_OF(scope);
    tarry_array *array = NULL;
    tarry_error *error = value ? tarry__scope_reserve(scope, 1) : tarry__invalid("value is NULL");
    if (!error)
        error = create_scalar(scope->engine, value, dtype, &array);
    if (!error)
        return tarry__scope_own(scope, array);
    tarry_array_release(array);
    tarry__scope_check(scope, tarry__error_wrap(error, "%s", function));
    return NULL;
}

static tarry_dtype weak_dtype(const tarry_value *value, tarry_dtype like) {
    if (!value || !tarry__is_dtype(like) || value->kind == TARRY_VALUE_BOOL)
        return like;
    if (value->kind == TARRY_VALUE_COMPLEX)
        return tarry__complex_dtype(like);
    if (value->kind == TARRY_VALUE_FLOAT)
        return tarry__is_inexact(like) ? like : TARRY_F64;
    if (like != TARRY_BOOL)
        return like;
    return value->kind == TARRY_VALUE_UINT ? TARRY_U64 : TARRY_I64;
}

tarry_array *tarry_scope_value(tarry_scope *scope, const tarry_value *value, tarry_dtype like) {
    return own_scalar(scope, value, weak_dtype(value, like), __func__);
}

tarry_array *tarry_scope_scalar(tarry_scope *scope, double value, tarry_dtype dtype) {
    tarry_value number = tarry__float_value(value);
    return own_scalar(scope, &number, dtype, __func__);
}
