/* Prints the op table. A jansson call that is handed a NULL from a failed allocation fails too, so
 * one check covers a whole value. */
#include "cli/ops.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* In the order of tarry_param_type, and of the flags' bits. */
static const char *const type_names[] = {"unknown", "array",  "arrays", "bool",     "int",
                                         "float",   "scalar", "axis",   "axes",     "shape",
                                         "ints",    "dtype",  "choice", "generator"};
static const char *const param_flag_names[] = {"optional", "positional_only", "keyword_only",
                                               "unpacked", "nullable"};
static const char *const op_flag_names[] = {"elementwise", "view", "into", "waits", "list"};

/* Consumes both. */
static json_t *append(json_t *list, json_t *item) {
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *describe_flags(uint64_t flags, const char *const *names, size_t count) {
    json_t *list = json_array();
    for (size_t bit = 0; bit < count; bit++)
        if (flags >> bit & 1)
            list = append(list, json_string(names[bit]));
    return list;
}

static json_t *describe_choices(const char *choices) {
    json_t *list = json_array();
    while (choices && *choices) {
        size_t length = strcspn(choices, "|");
        list = append(list, json_stringn(choices, length));
        choices += length + (choices[length] == '|');
    }
    return list;
}

static json_t *describe_integer(const tarry_param *param) {
    int64_t integer = param->initial.integer;
    if (param->type == TARRY_PARAM_BOOL || param->initial.kind == TARRY_VALUE_BOOL)
        return json_boolean(integer);
    if (param->type == TARRY_PARAM_DTYPE)
        return json_pack("s?", tarry_dtype_name((tarry_dtype)integer));
    if (param->type != TARRY_PARAM_CHOICE)
        return json_integer(integer);
    json_t *choices = describe_choices(param->choices);
    json_t *choice = json_incref(json_array_get(choices, (size_t)integer));
    json_decref(choices);
    return choice;
}

static json_t *describe_default(const tarry_param *param) {
    const tarry_value *value = &param->initial;
    if (value->kind == TARRY_VALUE_NONE || value->kind == TARRY_VALUE_GENERATOR)
        return json_null();
    if (value->kind == TARRY_VALUE_FLOAT && !isfinite(value->real))
        return json_string(isnan(value->real) ? "nan" : value->real < 0 ? "-inf" : "inf");
    if (value->kind == TARRY_VALUE_FLOAT)
        return json_real(value->real);
    if (value->kind != TARRY_VALUE_LIST)
        return describe_integer(param);
    json_t *list = json_array();
    for (size_t i = 0; i < value->count; i++)
        list = append(list, json_integer(value->list[i]));
    return list;
}

static json_t *describe_params(const tarry_param *params, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        const tarry_param *param = &params[i];
        const char *type = type_names[param->type < COUNT(type_names) ? param->type : 0];
        json_t *flags = describe_flags(param->flags, param_flag_names, COUNT(param_flag_names));
        list = append(list, json_pack("{ss ss so so so}", "name", param->name, "type", type,
                                      "flags", flags, "default", describe_default(param), "choices",
                                      describe_choices(param->choices)));
    }
    return list;
}

static json_t *describe_op(const tarry_op *op) {
    json_t *outputs = json_array();
    for (size_t i = 0; i < op->output_count; i++)
        outputs = append(outputs, json_string(op->outputs[i]));
    return json_pack("{ss ss so so so so}", "name", op->name, "doc", op->doc, "inputs",
                     describe_params(op->inputs, op->input_count), "attrs",
                     describe_params(op->attrs, op->attr_count), "outputs", outputs, "flags",
                     describe_flags(op->flags, op_flag_names, COUNT(op_flag_names)));
}

static tarry_error *print_json(void) {
    json_t *ops = json_array();
    for (size_t i = 0; tarry_table_at(i); i++)
        ops = append(ops, describe_op(tarry_table_at(i)));
    bool printed = ops && json_dumpf(ops, stdout, JSON_INDENT(2)) == 0;
    json_decref(ops);
    putchar('\n');
    return printed || ferror(stdout) ? NULL : out_of_memory();
}

static void print_op(const tarry_op *op) {
    printf("%s(", op->name);
    for (size_t i = 0; i < op->input_count + op->attr_count; i++) {
        const tarry_param *param =
            i < op->input_count ? &op->inputs[i] : &op->attrs[i - op->input_count];
        fputs(i > 0 ? ", " : "", stdout);
        printf(param->flags & TARRY_PARAM_OPTIONAL ? "[%s]" : "%s", param->name);
    }
    printf(")\n    %s\n", op->doc);
}

tarry_error *run_ops(const arguments *given) {
    if (given->has_option)
        return print_json();
    for (size_t i = 0; tarry_table_at(i); i++)
        print_op(tarry_table_at(i));
    return NULL;
}
