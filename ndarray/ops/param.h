/* What an op's parameters declare: the role of each input, and the dtypes that it takes. */
#ifndef TARRY_OPS_PARAM_H
#define TARRY_OPS_PARAM_H

#include "ndarray/core/shape.h"

#define TARRY__PARAM_REALS (TARRY_PARAM_BOOLS | TARRY_PARAM_INTEGERS | TARRY_PARAM_FLOATS)
#define TARRY__PARAM_DTYPES (TARRY__PARAM_REALS | TARRY_PARAM_COMPLEX)

/* A set of dtypes has the bit 1 << dtype for each. */
#define TARRY__DTYPE_SET(flags) (((flags)&TARRY__PARAM_DTYPES) / TARRY_PARAM_TAKES(0))

static inline bool tarry__takes_list(const tarry_op *op) {
    return op->input_count == 1 && op->inputs->type == TARRY_PARAM_ARRAYS;
}

static inline const tarry_param *tarry__input_param(const tarry_op *op, size_t index) {
    return &op->inputs[tarry__takes_list(op) ? 0 : index];
}

static inline uint32_t tarry__param_dtypes(const tarry_param *param) {
    return TARRY__DTYPE_SET(param->flags & TARRY__PARAM_DTYPES   ? param->flags
                            : param->flags & TARRY_PARAM_INDICES ? TARRY_PARAM_INTEGERS
                            : param->flags & TARRY_PARAM_MASK    ? TARRY_PARAM_BOOLS
                                                                 : TARRY__PARAM_REALS);
}

/* These two are tarry_table_role and tarry_table_dtypes, for an input that exists. */
static inline tarry_role tarry__input_role(const tarry_op *op, size_t index, size_t count) {
    uint32_t flags = tarry__input_param(op, index)->flags;
    if (!(flags & (TARRY_PARAM_INDICES | TARRY_PARAM_MASK)) ||
        (tarry__takes_list(op) &&
         (index == 0 || (index == count - 1 && op->flags & TARRY_OP_UPDATES))))
        return TARRY_ROLE_VALUES;
    return flags & TARRY_PARAM_INDICES ? TARRY_ROLE_INDICES : TARRY_ROLE_MASK;
}

static inline uint32_t tarry__input_dtypes(const tarry_op *op, size_t index, size_t count) {
    const tarry_param *param = tarry__input_param(op, index);
    bool is_beside_keys = param->flags & (TARRY_PARAM_INDICES | TARRY_PARAM_MASK) &&
                          tarry__input_role(op, index, count) == TARRY_ROLE_VALUES;
    return is_beside_keys ? TARRY__DTYPE_SET(TARRY__PARAM_DTYPES) : tarry__param_dtypes(param);
}

/* The dtype that the given inputs which hold values promote to, or TARRY_NO_DTYPE for none. */
static inline tarry_dtype tarry__promoted_values(const tarry_op *op, const tarry__view *inputs,
                                                 size_t count) {
    tarry_dtype promoted = TARRY_NO_DTYPE;
    for (size_t i = 0; i < count; i++) {
        tarry_dtype dtype = inputs[i].dtype;
        if (dtype && dtype != promoted && tarry__input_role(op, i, count) == TARRY_ROLE_VALUES)
            promoted = promoted ? tarry_dtype_promote(promoted, dtype) : dtype;
    }
    return promoted;
}

/* A set as it would follow "must be", such as "a float" or "int32 or int64". */
typedef struct {
    char text[160];
} tarry__dtypes_text;
tarry__dtypes_text tarry__format_dtypes(uint32_t set);

/* The error for a dtype that the parameter does not take. */
tarry_error *tarry__param_refuse_dtype(const tarry_param *param, tarry_dtype dtype);

#endif
