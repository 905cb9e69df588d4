/* Arithmetic, logic and activations. */
#include <inttypes.h>
#include <math.h>

#include "graph/onnx/ops/evaluate.h"

/* Before opset 7, the axes of B may line up with those of A from a given one on. */
static tarry_error *align(tarry__eval *eval) {
    tarry_array *a = eval->inputs[0], *b = eval->inputs[1];
    if (b->size == 1)
        return tarry__eval_give(eval, tarry_op_reshape(eval->scope, b, b->shape, 0, TARRY_NONE));
    size_t axis = 0;
    tarry_error *error = tarry__resolve_axis(tarry__eval_setting(eval), a->ndim, &axis);
    if (error)
        return error;
    if (axis + b->ndim > a->ndim)
        return tarry__invalid("shape %s does not fit into shape %s from axis %zu on",
                              TARRY__SHAPE(b), TARRY__SHAPE(a), axis);
    for (axis += b->ndim; axis < a->ndim; axis++)
        b = tarry_op_expand_dims(eval->scope, b, -1);
    return tarry__eval_give(eval, b);
}

static void lower_aligned(tarry__lowering *self) {
    tarry__graph_value *a = self->node.inputs[0], *b = self->node.inputs[1];
    if (tarry__onnx_attribute_int(self, "broadcast", 0) && tarry__onnx_attribute(self, "axis")) {
        int64_t axis = tarry__onnx_attribute_axis(self, 0);
        b = tarry__lowering_compute(
            self, (tarry__graph_node){.fn = align,
                                      .data = tarry__lowering_keep(self, &axis, sizeof axis)});
    }
    tarry__lowering_add(self, (tarry__graph_node){TARRY__INPUTS(a, b)});
}

static tarry_error *divide(tarry__eval *eval) {
    tarry_array *a = eval->inputs[0], *b = eval->inputs[1];
    if (tarry__is_float(a) || tarry__is_float(b))
        return tarry__eval_give(eval, tarry_op_divide(eval->scope, a, b));
    return tarry__eval_give(eval, tarry__eval_quotient(eval, a, b));
}

static tarry_error *power(tarry__eval *eval) {
    tarry_array *base = eval->inputs[0], *exponent = eval->inputs[1];
    if (!tarry__is_float(base) && exponent->dtype == TARRY_U64) /* or they would meet as floats */
        exponent = tarry_op_astype(eval->scope, exponent, TARRY_I64);
    return tarry__eval_give_alike(eval, tarry_op_pow(eval->scope, base, exponent));
}

static tarry_error *error_function(tarry__eval *eval) {
    return tarry__eval_give_alike(eval, tarry_op_erf(eval->scope, eval->inputs[0]));
}

static void lower_mod(tarry__lowering *self) {
    int64_t truncates = tarry__onnx_attribute_int(self, "fmod", 0);
    if (truncates != 0 && truncates != 1)
        tarry__lowering_check(self, tarry__invalid("fmod is %" PRId64 ", not 0 or 1", truncates));
    tarry__lowering_add(
        self, (tarry__graph_node){.op = tarry_table_find(truncates ? "fmod" : "remainder")});
}

/* Combines any number of inputs from the left. */
static void lower_chain(tarry__lowering *self) {
    tarry__graph_value *const *inputs = self->node.inputs, *so_far = inputs[0];
    size_t last = self->node.input_count - 1;
    for (size_t i = 1; i < last; i++)
        so_far =
            tarry__lowering_compute(self, (tarry__graph_node){TARRY__INPUTS(so_far, inputs[i])});
    tarry__lowering_add(self, last > 0 ? (tarry__graph_node){TARRY__INPUTS(so_far, inputs[last])}
                                       : (tarry__graph_node){.fn = tarry__eval_pass_on});
}

/* Floats are rounded once. Each partial result is dropped at once, so that the steps can fuse. */
static tarry_error *give_total(tarry__eval *eval, size_t divisor) {
    tarry_scope *scope = eval->scope;
    tarry_dtype dtype = eval->inputs[0]->dtype;
    for (size_t i = 1; i < eval->node->input_count; i++)
        dtype = tarry_dtype_promote(dtype, eval->inputs[i]->dtype);
    tarry_array *total = tarry_op_astype(
        scope, eval->inputs[0], tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT ? TARRY_F64 : dtype);
    for (size_t i = 1; i < eval->node->input_count; i++) {
        tarry_array *before = total;
        total = tarry_op_add(scope, before, eval->inputs[i]);
        tarry_scope_drop(scope, before);
    }
    if (divisor > 1)
        total = tarry_op_divide(scope, total, tarry__eval_real(eval, (double)divisor, total));
    return tarry__eval_give(eval, tarry__compose_cast(scope, total, dtype));
}

static tarry_error *add_all(tarry__eval *eval) {
    return give_total(eval, 1);
}

static tarry_error *average(tarry__eval *eval) {
    return give_total(eval, eval->node->input_count);
}

static void lower_sum(tarry__lowering *self) {
    if (self->node.input_count > 2)
        tarry__lowering_add(self, (tarry__graph_node){.fn = add_all});
    else
        lower_chain(self);
}

/* The bounds that attributes give are float32, whatever x is. */
static tarry_error *clip_alike(tarry__eval *eval) {
    return tarry__eval_give_alike(
        eval, tarry_op_clip(eval->scope, eval->inputs[0], eval->inputs[1], eval->inputs[2]));
}

static void lower_clip(tarry__lowering *self) {
    tarry__graph_value *least = tarry__lowering_float_or(self, "min", NULL);
    tarry__graph_value *most = tarry__lowering_float_or(self, "max", NULL);
    tarry__lowering_add(self,
                        (tarry__graph_node){TARRY__INPUTS(self->node.inputs[0], least, most)});
}

static void lower_shift(tarry__lowering *self) {
    const char *op = tarry__onnx_attribute_choice(self, "direction", "LEFT|RIGHT")
                         ? "bitwise_right_shift"
                         : "bitwise_left_shift";
    tarry__lowering_add(self, (tarry__graph_node){.op = tarry_table_find(op)});
}

enum {
    NEGATIVE = 1 << 0,
    POSITIVE = 1 << 1
};

/* The setting has the signs that count. */
static tarry_error *is_infinite(tarry__eval *eval) {
    tarry_array *x = eval->inputs[0];
    int64_t signs = tarry__eval_setting(eval);
    if (signs == 0)
        return tarry__eval_give(eval, tarry_op_zeros_like(eval->scope, x, TARRY_BOOL));
    if (signs == (NEGATIVE | POSITIVE))
        return tarry__eval_give(eval, tarry_op_isinf(eval->scope, x));
    tarry_array *infinity = tarry__eval_real(eval, signs == POSITIVE ? INFINITY : -INFINITY, x);
    return tarry__eval_give(eval, tarry_op_equal(eval->scope, x, infinity));
}

static void lower_is_infinite(tarry__lowering *self) {
    tarry__lowering_add_with(
        self, (tarry__onnx_attribute_int(self, "detect_negative", 1) ? NEGATIVE : 0) |
                  (tarry__onnx_attribute_int(self, "detect_positive", 1) ? POSITIVE : 0));
}

/* clang-format off */
#define UNARY(type, op) {type, 1, "x", 1, "", .table_op = (op)}
#define BINARY(type, ...)                                                                          \
    {type, 1, "xx", 1, "broadcast:int axis:int", lower_aligned, __VA_ARGS__},                      \
    {type, 7, "xx", 1, "", __VA_ARGS__}
/* clang-format on */

const tarry__onnx_op tarry__onnx_elementwise_ops[] = {
    UNARY("Abs", "abs"),
    {"Acos", 7, "x", 1, "", .table_op = "acos"},
    {"Acosh", 9, "x", 1, "", .table_op = "acosh"},
    BINARY("Add", .table_op = "add"),
    BINARY("And", .table_op = "logical_and"),
    {"Asin", 7, "x", 1, "", .table_op = "asin"},
    {"Asinh", 9, "x", 1, "", .table_op = "asinh"},
    {"Atan", 7, "x", 1, "", .table_op = "atan"},
    {"Atanh", 9, "x", 1, "", .table_op = "atanh"},
    {"BitShift", 11, "xx", 1, "direction:string!", .lower = lower_shift},
    {"BitwiseAnd", 18, "xx", 1, "", .table_op = "bitwise_and"},
    {"BitwiseNot", 18, "x", 1, "", .table_op = "bitwise_invert"},
    {"BitwiseOr", 18, "xx", 1, "", .table_op = "bitwise_or"},
    {"BitwiseXor", 18, "xx", 1, "", .table_op = "bitwise_xor"},
    UNARY("Ceil", "ceil"),
    {"Clip", 1, "x", 1, "min:float max:float", lower_clip, "clip", .fn = clip_alike},
    {"Clip", 11, "x??", 1, "", .table_op = "clip"},
    {"Cos", 7, "x", 1, "", .table_op = "cos"},
    {"Cosh", 9, "x", 1, "", .table_op = "cosh"},
    BINARY("Div", .fn = divide),
    BINARY("Equal", .table_op = "equal"),
    {"Erf", 9, "x", 1, "", .fn = error_function},
    UNARY("Exp", "exp"),
    {"Expm1", 29, "x", 1, "", .table_op = "expm1"},
    {"Floor", 1, "x", 1, "", .table_op = "floor"},
    BINARY("Greater", .table_op = "greater"),
    {"GreaterOrEqual", 12, "xx", 1, "", .table_op = "greater_equal"},
    {"IsInf", 10, "x", 1, "detect_negative:int detect_positive:int", lower_is_infinite,
     .fn = is_infinite, .decodes = true},
    {"IsNaN", 9, "x", 1, "", .table_op = "isnan", .decodes = true},
    BINARY("Less", .table_op = "less"),
    {"LessOrEqual", 12, "xx", 1, "", .table_op = "less_equal"},
    UNARY("Log", "log"),
    {"Log1p", 29, "x", 1, "", .table_op = "log1p"},
    {"Max", 1, "x*", 1, "", lower_chain, .table_op = "maximum"},
    {"Mean", 1, "x*", 1, "", .fn = average},
    {"Min", 1, "x*", 1, "", lower_chain, .table_op = "minimum"},
    {"Mod", 10, "xx", 1, "fmod:int", .lower = lower_mod},
    BINARY("Mul", .table_op = "multiply"),
    UNARY("Neg", "negative"),
    UNARY("Not", "logical_not"),
    BINARY("Or", .table_op = "logical_or"),
    BINARY("Pow", .fn = power),
    UNARY("Reciprocal", "reciprocal"),
    UNARY("Relu", "relu"),
    {"Round", 11, "x", 1, "", .table_op = "round"},
    UNARY("Sigmoid", "sigmoid"),
    {"Sign", 9, "x", 1, "", .table_op = "sign"},
    {"Sin", 7, "x", 1, "", .table_op = "sin"},
    {"Sinh", 9, "x", 1, "", .table_op = "sinh"},
    UNARY("Sqrt", "sqrt"),
    BINARY("Sub", .table_op = "subtract"),
    {"Sum", 1, "x*", 1, "", lower_sum, .table_op = "add"},
    {"Tan", 7, "x", 1, "", .table_op = "tan"},
    UNARY("Tanh", "tanh"),
    {"Where", 9, "xxx", 1, "", .table_op = "where"},
    BINARY("Xor", .table_op = "logical_xor"),
    {0}};
