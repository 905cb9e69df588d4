/* Arithmetic, logic, activations and casts. */
#include <inttypes.h>

#include "graph/onnx/ops/evaluate.h"
#include "graph/onnx/proto/type.h"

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
static tarry_error *add_all(tarry__eval *eval) {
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
    return tarry__eval_give(eval, tarry__compose_cast(scope, total, dtype));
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

static void lower_gelu(tarry__lowering *self) {
    bool is_approximate = tarry__onnx_attribute_choice(self, "approximate", "none|tanh");
    tarry__lowering_add(
        self, (tarry__graph_node){.op = tarry_table_find(is_approximate ? "gelu_tanh" : "gelu")});
}

static tarry_array *ramp(tarry__eval *eval, tarry_array *x, double slope, double offset) {
    tarry_scope *scope = eval->scope;
    tarry_array *line = tarry__eval_scale(eval, x, slope);
    line = tarry_op_add(scope, line, tarry__eval_real(eval, offset, x));
    return tarry_op_clip(scope, line, tarry__eval_real(eval, 0, x), tarry__eval_real(eval, 1, x));
}

static tarry_error *hard_sigmoid(tarry__eval *eval) {
    const double *line = eval->node->data;
    tarry_array *x = tarry__eval_widen(eval, eval->inputs[0]);
    return tarry__eval_give_alike(eval, ramp(eval, x, line[0], line[1]));
}

static void lower_hard_sigmoid(tarry__lowering *self) {
    double line[] = {tarry__onnx_attribute_float(self, "alpha", 0.2F),
                     tarry__onnx_attribute_float(self, "beta", 0.5F)};
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, line, sizeof line)});
}

static tarry_error *hard_swish(tarry__eval *eval) {
    tarry_array *x = tarry__eval_widen(eval, eval->inputs[0]);
    return tarry__eval_give_alike(eval,
                                  tarry_op_multiply(eval->scope, x, ramp(eval, x, 1.0 / 6, 0.5)));
}

static tarry_error *cast(tarry__eval *eval) {
    tarry_dtype dtype = (tarry_dtype)eval->node->attrs[0].integer;
    return tarry__eval_give(eval, tarry__compose_cast(eval->scope, eval->inputs[0], dtype));
}

/* `saturate` and `round_mode` bear only on floats of 8 bits, which Tarry lacks. */
#define NARROWING "saturate:int round_mode:string"

static void check_round_mode(tarry__lowering *self) {
    tarry__onnx_attribute_choice(self, "round_mode", "up|down|nearest");
}

static void lower_cast(tarry__lowering *self) {
    tarry_dtype dtype = TARRY_NO_DTYPE;
    check_round_mode(self);
    tarry__lowering_check(self,
                          tarry__onnx_dtype(tarry__onnx_attribute_int(self, "to", 0), &dtype));
    tarry__lowering_add(self, (tarry__graph_node){TARRY__ATTRS(tarry__int_value(dtype))});
}

static tarry_error *sample_dtype(tarry__eval *eval) {
    return tarry__eval_give(eval, tarry_scope_scalar(eval->scope, 0, eval->inputs[0]->dtype));
}

static tarry_error *cast_like(tarry__eval *eval) {
    return tarry__eval_give(
        eval, tarry__compose_cast(eval->scope, eval->inputs[0], eval->inputs[1]->dtype));
}

/* The node in between shows that the result does not descend from the target's data. */
static void lower_cast_like(tarry__lowering *self) {
    check_round_mode(self);
    tarry__graph_value *sample = tarry__lowering_compute(
        self, (tarry__graph_node){TARRY__INPUTS(self->node.inputs[1]), .fn = sample_dtype,
                                  .flags = TARRY__GRAPH_NODE_READS_SHAPES});
    tarry__lowering_add(self, (tarry__graph_node){TARRY__INPUTS(self->node.inputs[0], sample)});
}

/* clang-format off */
#define UNARY(type, op) {type, 1, "x", 1, "", .table_op = (op)}
#define BINARY(type, ...)                                                                          \
    {type, 1, "xx", 1, "broadcast:int axis:int", lower_aligned, __VA_ARGS__},                      \
    {type, 7, "xx", 1, "", __VA_ARGS__}
/* clang-format on */

const tarry__onnx_op tarry__onnx_elementwise_ops[] = {
    UNARY("Abs", "abs"),
    BINARY("Add", .table_op = "add"),
    BINARY("And", .table_op = "logical_and"),
    {"Cast", 6, "x", 1, "to:int! " NARROWING, lower_cast, "astype", .fn = cast},
    {"CastLike", 15, "xx", 1, NARROWING, lower_cast_like, .fn = cast_like},
    UNARY("Ceil", "ceil"),
    {"Clip", 1, "x", 1, "min:float max:float", lower_clip, "clip", .fn = clip_alike},
    {"Clip", 11, "x??", 1, "", .table_op = "clip"},
    BINARY("Div", .fn = divide),
    BINARY("Equal", .table_op = "equal"),
    {"Erf", 9, "x", 1, "", .fn = error_function},
    UNARY("Exp", "exp"),
    {"Gelu", 20, "x", 1, "approximate:string", .lower = lower_gelu},
    BINARY("Greater", .table_op = "greater"),
    {"GreaterOrEqual", 12, "xx", 1, "", .table_op = "greater_equal"},
    {"HardSigmoid", 1, "x", 1, "alpha:float beta:float", lower_hard_sigmoid, .fn = hard_sigmoid},
    {"HardSwish", 14, "x", 1, "", .fn = hard_swish},
    {"Identity", 1, "x", 1, "", .fn = tarry__eval_pass_on},
    UNARY("IsNaN", "isnan"),
    BINARY("Less", .table_op = "less"),
    {"LessOrEqual", 12, "xx", 1, "", .table_op = "less_equal"},
    UNARY("Log", "log"),
    {"Max", 1, "x*", 1, "", lower_chain, .table_op = "maximum"},
    {"Min", 1, "x*", 1, "", lower_chain, .table_op = "minimum"},
    {"Mod", 10, "xx", 1, "fmod:int", .lower = lower_mod},
    BINARY("Mul", .table_op = "multiply"),
    UNARY("Neg", "negative"),
    UNARY("Not", "logical_not"),
    BINARY("Or", .table_op = "logical_or"),
    BINARY("Pow", .fn = power),
    UNARY("Reciprocal", "reciprocal"),
    UNARY("Relu", "relu"),
    UNARY("Sigmoid", "sigmoid"),
    UNARY("Sqrt", "sqrt"),
    BINARY("Sub", .table_op = "subtract"),
    {"Sum", 1, "x*", 1, "", lower_sum, .table_op = "add"},
    UNARY("Tanh", "tanh"),
    {"Where", 9, "xxx", 1, "", .table_op = "where"},
    {0}};
