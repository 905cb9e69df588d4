/* Showing an op's declaration, to users of the table and in errors. */
#include "ndarray/ops/param.h"

#include <stdio.h>

tarry__dtypes_text tarry__format_dtypes(uint32_t set) {
    static const struct {
        uint32_t flags;
        tarry__dtypes_text name;
    } families[] = {{TARRY_PARAM_FLOATS, {"a float"}},
                    {TARRY_PARAM_INTEGERS, {"integers"}},
                    {TARRY_PARAM_COMPLEX, {"complex"}},
                    {TARRY_PARAM_FLOATS | TARRY_PARAM_COMPLEX, {"a float or complex"}},
                    {TARRY__PARAM_REALS, {"real"}},
                    {TARRY_PARAM_INTEGERS | TARRY_PARAM_FLOATS, {"a real number"}},
                    {TARRY__PARAM_DTYPES & ~TARRY_PARAM_BOOLS, {"a number"}},
                    {TARRY_PARAM_INTEGERS | TARRY_PARAM_BOOLS, {"an integer or bool"}}};
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        if (set == TARRY__DTYPE_SET(families[i].flags))
            return families[i].name;
    }
    tarry__dtypes_text list = {""};
    for (size_t length = 0; set; set &= set - 1) {
        const char *joint = length == 0 ? "" : set & (set - 1) ? ", " : " or ";
        length += (size_t)snprintf(list.text + length, sizeof list.text - length, "%s%s", joint,
                                   tarry_dtype_name((tarry_dtype)__builtin_ctz(set)));
    }
    return list;
}

tarry_error *tarry__param_refuse_dtype(const tarry_param *param, tarry_dtype dtype) {
    bool lists_indices = param->type == TARRY_PARAM_ARRAYS && param->flags & TARRY_PARAM_INDICES;
    return tarry__bad_dtype("%s must be %s, not %s", lists_indices ? "indices" : param->name,
                            tarry__format_dtypes(tarry__param_dtypes(param)).text,
                            tarry_dtype_name(dtype));
}

tarry_kind tarry_table_kind(const tarry_op *op) {
    uint64_t flags = op ? op->flags : 0;
    return flags & TARRY_OP_ELEMENTWISE ? TARRY_KIND_MAP
           : flags & TARRY_OP_REDUCE    ? TARRY_KIND_REDUCE
           : flags & TARRY_OP_PRODUCT   ? TARRY_KIND_PRODUCT
           : flags & TARRY_OP_VIEW      ? TARRY_KIND_VIEW
                                        : TARRY_KIND_OTHER;
}

static bool has_input(const tarry_op *op, size_t index, size_t count) {
    return op && index < (tarry__takes_list(op) ? count : op->input_count);
}

tarry_role tarry_table_role(const tarry_op *op, size_t index, size_t count) {
    return has_input(op, index, count) ? tarry__input_role(op, index, count) : TARRY_ROLE_NONE;
}

uint32_t tarry_table_dtypes(const tarry_op *op, size_t index, size_t count) {
    return has_input(op, index, count) ? tarry__input_dtypes(op, index, count) : 0;
}
