/* The checks on a registered row, and its copy in one block. */
#include "ndarray/ops/definition.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/ops/attrs.h"

enum {
    MAX_INPUTS = 64,
    KINDS = TARRY_OP_ELEMENTWISE | TARRY_OP_REDUCE | TARRY_OP_PRODUCT,
    TRAITS = TARRY_OP_CONSTANT | TARRY_OP_PICKS | TARRY_OP_BY_VALUE,
};

static const char *const one_output[] = {"result"};

/* Bindings turn names into their language's names, so they are plain ASCII identifiers. */
static tarry_error *check_name(const char *name, const char *what) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    if (!name)
        return tarry__invalid("the name of %s is NULL", what);
    if (!*name || (*name >= '0' && *name <= '9') || name[strspn(name, allowed)])
        return tarry__invalid("the name of %s is '%s', which is not an identifier", what, name);
    return NULL;
}

static const tarry_param *param_at(const tarry_op *op, size_t index) {
    return index < op->input_count ? &op->inputs[index] : &op->attrs[index - op->input_count];
}

static tarry_error *check_param(const tarry_op *op, size_t index) {
    const tarry_param *param = param_at(op, index);
    tarry_error *error = check_name(param->name, "a parameter");
    if (error)
        return error;
    for (size_t other = 0; other < index; other++) {
        if (strcmp(param_at(op, other)->name, param->name) == 0)
            return tarry__invalid("two parameters are named '%s'", param->name);
    }
    if (index < op->input_count) {
        if (param->flags & TARRY_PARAM_INDICES && param->flags & TARRY_PARAM_MASK)
            return tarry__invalid("input '%s' cannot be both indices and a mask", param->name);
        bool variadic = param->type == TARRY_PARAM_ARRAYS && op->input_count == 1;
        return param->type == TARRY_PARAM_ARRAY || variadic
                   ? NULL
                   : tarry__invalid("input '%s' must be an array, or arrays and the only input",
                                    param->name);
    }
    if (param->type < TARRY_PARAM_BOOL || param->type > TARRY_PARAM_GENERATOR)
        return tarry__invalid("attribute '%s' has the type %u, which is no attribute's",
                              param->name, param->type);
    if (param->type == TARRY_PARAM_CHOICE && !param->choices)
        return tarry__invalid("attribute '%s' has no choices", param->name);
    if (param->initial.kind == TARRY_VALUE_NONE)
        return NULL;
    if (param->initial.kind == TARRY_VALUE_GENERATOR)
        return tarry__invalid("attribute '%s' cannot have a generator as its default", param->name);
    return tarry__attrs_resolve(&(tarry_value){0}, &(tarry_op){.attrs = param, .attr_count = 1},
                                &param->initial, 1);
}

static tarry_error *check_row(const tarry_op *op) {
    tarry_error *error = check_name(op->name, "the op");
    if (error)
        return error;
    if (op->input_count > MAX_INPUTS || op->attr_count > TARRY__MAX_ATTRS ||
        op->output_count > TARRY__MAX_OUTPUTS)
        return tarry__errorf(TARRY_ERR_LIMIT,
                             "'%s' has more than %d inputs, %d attributes or %d outputs", op->name,
                             MAX_INPUTS, TARRY__MAX_ATTRS, TARRY__MAX_OUTPUTS);
    if ((op->input_count && !op->inputs) || (op->attr_count && !op->attrs) || !op->outputs)
        return tarry__invalid("'%s' counts inputs, attributes or outputs whose list is NULL",
                              op->name);
    if (op->flags & ~(uint64_t)(KINDS | TRAITS))
        return tarry__invalid("'%s' has flags that only built-in ops or the table may set",
                              op->name);
    if (__builtin_popcountll(op->flags & KINDS) > 1)
        return tarry__invalid("'%s' has the flags of more than one kind", op->name);
    for (size_t i = 0; !error && i < op->input_count + op->attr_count; i++)
        error = check_param(op, i);
    for (size_t i = 0; !error && i < op->output_count; i++)
        error = check_name(op->outputs[i], "an output");
    return error;
}

/* One block of memory that is filled in order. A first pass with no memory measures it. */
typedef struct {
    char *memory;
    size_t used;
} block;

static void *keep(block *into, const void *bytes, size_t size) {
    if (!bytes)
        return NULL;
    void *kept = into->memory ? memcpy(into->memory + into->used, bytes, size) : NULL;
    into->used += (size + sizeof(int64_t) - 1) / sizeof(int64_t) * sizeof(int64_t);
    return kept;
}

static const char *keep_text(block *into, const char *text) {
    return keep(into, text, text ? strlen(text) + 1 : 0);
}

static const tarry_param *keep_params(block *into, const tarry_param *params, size_t count) {
    tarry_param *kept = keep(into, params, count * sizeof *params);
    for (size_t i = 0; i < count; i++) {
        tarry_param param = params[i];
        param.name = keep_text(into, param.name);
        param.choices = keep_text(into, param.type == TARRY_PARAM_CHOICE ? param.choices : NULL);
        param.initial.list =
            keep(into, param.initial.kind == TARRY_VALUE_LIST ? param.initial.list : NULL,
                 param.initial.count * sizeof(int64_t));
        if (kept)
            kept[i] = param;
    }
    return kept;
}

/* The name comes first, and so is the block's address. */
static tarry_op keep_row(block *into, const tarry_op *op) {
    tarry_op kept = *op;
    kept.name = keep_text(into, op->name);
    kept.doc = keep_text(into, op->doc ? op->doc : "");
    kept.inputs = keep_params(into, op->inputs, op->input_count);
    kept.attrs = keep_params(into, op->attrs, op->attr_count);
    const char *outputs[TARRY__MAX_OUTPUTS];
    for (size_t i = 0; i < op->output_count; i++)
        outputs[i] = keep_text(into, op->outputs[i]);
    kept.outputs = keep(into, outputs, op->output_count * sizeof *outputs);
    kept.flags |= op->output_count == 1 ? TARRY_OP_INTO : 0;
    return kept;
}

tarry_error *tarry__row_copy(tarry_op *copy, const tarry_op *given) {
    tarry_op op = *given;
    if (op.output_count == 0) {
        op.outputs = one_output;
        op.output_count = 1;
    }
    tarry_error *error = check_row(&op);
    if (error)
        return error;
    block measured = {0};
    keep_row(&measured, &op);
    block filled = {.memory = malloc(measured.used)};
    if (!filled.memory)
        return tarry__no_memory();
    *copy = keep_row(&filled, &op);
    return NULL;
}

void tarry__row_free(tarry_op *copy) {
    free((void *)copy->name);
}
