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
static const char *const param_flag_names[] = {
    "optional", "positional_only", "keyword_only", "unpacked", "nullable", "indices", "mask"};
static const char *const op_flag_names[] = {"elementwise", "view",   "into",    "waits",
                                            "list",        "reduce", "product", "updates",
                                            "constant",    "picks",  "by_value"};
static const char *const kind_names[] = {"other", "map", "reduce", "product", "view"};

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

/* The set of dtypes of an input or a dtype attribute, else 0. For a list it is that of a middle
 * array. */
static uint32_t dtypes_of(const tarry_op *op, size_t index) {
    const uint32_t reals = TARRY_PARAM_BOOLS | TARRY_PARAM_INTEGERS | TARRY_PARAM_FLOATS;
    if (index < op->input_count)
        return tarry_table_dtypes(op, op->inputs->type == TARRY_PARAM_ARRAYS ? 1 : index, 3);
    const tarry_param *attr = &op->attrs[index - op->input_count];
    if (attr->type != TARRY_PARAM_DTYPE)
        return 0;
    const uint32_t declared = attr->flags & (reals | TARRY_PARAM_COMPLEX);
    return (declared ? declared : reals) / TARRY_PARAM_TAKES(0);
}

static json_t *describe_dtypes(uint32_t set) {
    json_t *list = json_array();
    for (; set; set &= set - 1)
        list = append(list, json_string(tarry_dtype_name((tarry_dtype)__builtin_ctz(set))));
    return list;
}

/* Parameters are numbered with the inputs first. */
static const tarry_param *param_at(const tarry_op *op, size_t index) {
    return index < op->input_count ? &op->inputs[index] : &op->attrs[index - op->input_count];
}

static json_t *describe_params(const tarry_op *op, size_t first, size_t count) {
    json_t *list = json_array();
    for (size_t i = first; i < first + count; i++) {
        const tarry_param *param = param_at(op, i);
        const char *type = type_names[param->type < COUNT(type_names) ? param->type : 0];
        json_t *flags = describe_flags(param->flags, param_flag_names, COUNT(param_flag_names));
        list = append(list, json_pack("{ss ss so so so so}", "name", param->name, "type", type,
                                      "flags", flags, "default", describe_default(param), "choices",
                                      describe_choices(param->choices), "dtypes",
                                      describe_dtypes(dtypes_of(op, i))));
    }
    return list;
}

static json_t *describe_op(const tarry_op *op) {
    json_t *outputs = json_array();
    for (size_t i = 0; i < op->output_count; i++)
        outputs = append(outputs, json_string(op->outputs[i]));
    return json_pack("{ss ss ss sb so so so so}", "name", op->name, "doc", op->doc, "kind",
                     kind_names[tarry_table_kind(op)], "has_gradient", tarry_table_has_gradient(op),
                     "inputs", describe_params(op, 0, op->input_count), "attrs",
                     describe_params(op, op->input_count, op->attr_count), "outputs", outputs,
                     "flags", describe_flags(op->flags, op_flag_names, COUNT(op_flag_names)));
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

/* Prints nothing for values of any dtype but the complex ones. */
static void print_limits(const tarry_param *param) {
    static const struct {
        uint32_t flags;
        const char *name;
    } words[] = {{TARRY_PARAM_INDICES, "indices"}, {TARRY_PARAM_MASK, "mask"},
                 {TARRY_PARAM_BOOLS, "bools"},     {TARRY_PARAM_INTEGERS, "integers"},
                 {TARRY_PARAM_FLOATS, "floats"},   {TARRY_PARAM_COMPLEX, "complex"}};
    bool is_first = true;
    for (size_t i = 0; i < COUNT(words); i++) {
        if (!(param->flags & words[i].flags))
            continue;
        if (is_first)
            printf("; %s:", param->name);
        printf("%s %s", is_first ? "" : ",", words[i].name);
        is_first = false;
    }
}

static void print_op(const tarry_op *op) {
    const size_t count = op->input_count + op->attr_count;
    printf("%s(", op->name);
    for (size_t i = 0; i < count; i++) {
        const tarry_param *param = param_at(op, i);
        fputs(i > 0 ? ", " : "", stdout);
        printf(param->flags & TARRY_PARAM_OPTIONAL ? "[%s]" : "%s", param->name);
    }
    printf(")\n    %s\n    kind: %s; gradient: %s", op->doc, kind_names[tarry_table_kind(op)],
           tarry_table_has_gradient(op) ? "yes" : "no");
    for (size_t i = 0; i < count; i++)
        print_limits(param_at(op, i));
    putchar('\n');
}

tarry_error *run_ops(const arguments *given) {
    if (given->has_option)
        return print_json();
    for (size_t i = 0; tarry_table_at(i); i++)
        print_op(tarry_table_at(i));
    return NULL;
}
