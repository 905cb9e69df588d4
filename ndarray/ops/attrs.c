/* Checking attribute values, and storing a number as an element. */
#include "ndarray/ops/attrs.h"

#include <inttypes.h>
#include <string.h>

#include "ndarray/core/generator.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/ops/param.h"

enum {
    MAX_LIST_LENGTH = 1 << 20
};

static bool is_integer(const tarry_value *value) {
    return value->kind == TARRY_VALUE_INT || value->kind == TARRY_VALUE_BOOL ||
           (value->kind == TARRY_VALUE_UINT && value->integer >= 0);
}

static bool is_number(const tarry_value *value) {
    return (value->kind >= TARRY_VALUE_BOOL && value->kind <= TARRY_VALUE_FLOAT) ||
           value->kind == TARRY_VALUE_COMPLEX;
}

static double as_real(const tarry_value *number) {
    if (number->kind == TARRY_VALUE_FLOAT || number->kind == TARRY_VALUE_COMPLEX)
        return number->real;
    return number->kind == TARRY_VALUE_UINT ? (double)(uint64_t)number->integer
                                            : (double)number->integer;
}

static int64_t count_choices(const char *choices) {
    int64_t count = 1;
    while ((choices = strchr(choices, '|'))) {
        choices++;
        count++;
    }
    return count;
}

static tarry_error *resolve_list(tarry_value *value, const tarry_param *param,
                                 const tarry_value *given) {
    if (is_integer(given)) {
        *value = tarry__list_value(&given->integer, 1);
        return NULL;
    }
    if (given->kind != TARRY_VALUE_LIST)
        return tarry__invalid("%s must be an integer or a list of them", param->name);
    if (given->count > 0 && !given->list)
        return tarry__invalid("%s is NULL, with %" PRIu32 " entries", param->name, given->count);
    uint32_t limit = param->type == TARRY_PARAM_INTS ? MAX_LIST_LENGTH : TARRY_MAX_NDIM;
    if (given->count > limit)
        return tarry__errorf(TARRY_ERR_LIMIT,
                             "%s has %" PRIu32 " entries, more than the limit of %" PRIu32,
                             param->name, given->count, limit);
    *value = tarry__list_value(given->list, given->count);
    return NULL;
}

static tarry_error *resolve_integer(tarry_value *value, const tarry_param *param,
                                    const tarry_value *given) {
    if (!is_integer(given))
        return tarry__invalid(
            "%s must be %s", param->name,
            param->type == TARRY_PARAM_BOOL ? "a bool" : "an integer that fits in 64 signed bits");
    int64_t integer = given->integer;
    if (param->type == TARRY_PARAM_DTYPE && !tarry__is_dtype(integer))
        return tarry__invalid("%s is %" PRId64 ", which is not a dtype", param->name, integer);
    if (param->type == TARRY_PARAM_DTYPE && !(tarry__param_dtypes(param) >> integer & 1))
        return tarry__param_refuse_dtype(param, (tarry_dtype)integer);
    if (param->type == TARRY_PARAM_CHOICE &&
        (integer < 0 || integer >= count_choices(param->choices)))
        return tarry__invalid("%s is %" PRId64 ", which is not the index of one of %s", param->name,
                              integer, param->choices);
    *value = param->type == TARRY_PARAM_BOOL ? tarry__bool_value(integer != 0)
                                             : tarry__int_value(integer);
    return NULL;
}

static tarry_error *resolve(tarry_value *value, const tarry_param *param,
                            const tarry_value *given) {
    switch (param->type) {
    case TARRY_PARAM_FLOAT:
    case TARRY_PARAM_SCALAR:
        if (!is_number(given))
            return tarry__invalid("%s must be a number", param->name);
        if (given->kind == TARRY_VALUE_COMPLEX &&
            (param->type == TARRY_PARAM_FLOAT || !(param->flags & TARRY_PARAM_COMPLEX)))
            return tarry__bad_dtype("%s must be real, not complex", param->name);
        *value = (tarry_value){.kind = param->type == TARRY_PARAM_FLOAT ? TARRY_VALUE_FLOAT
                                                                        : given->kind,
                               .integer = given->integer,
                               .real = as_real(given)};
        return NULL;
    case TARRY_PARAM_AXES:
    case TARRY_PARAM_SHAPE:
    case TARRY_PARAM_INTS:
        return resolve_list(value, param, given);
    case TARRY_PARAM_GENERATOR:
        if (given->kind != TARRY_VALUE_GENERATOR || !given->generator)
            return tarry__invalid("%s must be a generator", param->name);
        *value = tarry__generator_value(given->generator);
        return tarry__generator_check(given->generator);
    default:
        return resolve_integer(value, param, given);
    }
}

tarry_error *tarry__attrs_resolve(tarry_value *values, const tarry_op *op, const tarry_value *given,
                                  size_t given_count) {
    if (given_count > op->attr_count)
        return tarry__invalid("takes %zu attributes, but got %zu", op->attr_count, given_count);
    if (given_count > 0 && !given)
        return tarry__invalid("attrs is NULL");
    for (size_t i = 0; i < op->attr_count; i++) {
        const tarry_param *param = &op->attrs[i];
        bool is_given = i < given_count &&
                        (given[i].kind != TARRY_VALUE_NONE || param->flags & TARRY_PARAM_NULLABLE);
        if (!is_given && !(param->flags & TARRY_PARAM_OPTIONAL))
            return tarry__invalid("%s is missing", param->name);
        const tarry_value *value = is_given ? &given[i] : &param->initial;
        values[i] = (tarry_value){0};
        tarry_error *error =
            value->kind == TARRY_VALUE_NONE ? NULL : resolve(&values[i], param, value);
        if (error)
            return error;
    }
    return NULL;
}

static bool fits(const tarry_value *integer, tarry_dtype dtype) {
    unsigned bits = 8 * (unsigned)tarry__dtype_size(dtype);
    bool is_signed = tarry__dtype_kind(dtype) == TARRY__KIND_SIGNED;
    uint64_t largest = UINT64_MAX >> (64 - bits + is_signed);
    if (integer->kind == TARRY_VALUE_INT && integer->integer < 0)
        return is_signed && ~(uint64_t)integer->integer <= largest;
    return (uint64_t)integer->integer <= largest;
}

static tarry_error *store_complex(void *element, tarry_dtype dtype, const tarry_value *value) {
    if (!tarry__is_complex(dtype) && dtype != TARRY_BOOL)
        return tarry__bad_dtype("a complex number does not fit in %s; take real or abs first",
                                tarry_dtype_name(dtype));
    const double parts[] = {value->real, tarry__imaginary_part(value)};
    tarry__cast_run(element, dtype, 1, parts, TARRY_C128, 1, 1);
    return NULL;
}

tarry_error *tarry__store_value(void *element, tarry_dtype dtype, const tarry_value *value) {
    if (!is_number(value))
        return tarry__invalid("the value is not a number");
    if (value->kind == TARRY_VALUE_COMPLEX)
        return store_complex(element, dtype, value);
    if (value->kind == TARRY_VALUE_FLOAT) {
        tarry__cast_run(element, dtype, 1, &value->real, TARRY_F64, 1, 1);
        return NULL;
    }
    tarry__kind kind = tarry__dtype_kind(dtype);
    bool is_unsigned = value->kind == TARRY_VALUE_UINT;
    tarry_value whole =
        value->kind == TARRY_VALUE_BOOL ? tarry__int_value(value->integer != 0) : *value;
    if ((kind == TARRY__KIND_SIGNED || kind == TARRY__KIND_UNSIGNED) && !fits(&whole, dtype)) {
        bool negative = !is_unsigned && whole.integer < 0;
        return tarry__bad_number("%s%" PRIu64 " does not fit in %s", negative ? "-" : "",
                                 negative ? 0 - (uint64_t)whole.integer : (uint64_t)whole.integer,
                                 tarry_dtype_name(dtype));
    }
    tarry__cast_run(element, dtype, 1, &whole.integer, is_unsigned ? TARRY_U64 : TARRY_I64, 1, 1);
    return NULL;
}
