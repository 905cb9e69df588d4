/* Cast, CastLike and BitCast. */
#include "graph/onnx/ops/narrow.h"

typedef struct {
    int from;
    tarry__encoding to;
} conversion;

static conversion read_conversion(tarry__lowering *self) {
    const int round_mode = tarry__onnx_attribute_choice(self, "round_mode", "up|down|nearest");
    return (conversion){tarry__lowering_type(self, 0),
                        {tarry__lowering_output_type(self, 0),
                         tarry__onnx_attribute_int(self, "saturate", 1) != 0,
                         (tarry__round_mode)round_mode}};
}

static tarry_error *cast(tarry__eval *eval) {
    const conversion *how = eval->node->data;
    tarry_array *x = tarry__eval_decode(eval, eval->inputs[0], how->from);
    return tarry__eval_give(eval, tarry__eval_encode(eval, x, how->to));
}

static void lower_cast(tarry__lowering *self) {
    const conversion how = read_conversion(self);
    const tarry_dtype dtype = tarry__onnx_element_dtype(how.to.element);
    tarry__lowering_add(self,
                        (tarry__graph_node){TARRY__INPUTS(self->node.inputs[0]),
                                            .op = tarry_table_find("astype"),
                                            TARRY__ATTRS(tarry__int_value(dtype)), .fn = cast,
                                            .data = tarry__lowering_keep(self, &how, sizeof how)});
}

static tarry_error *sample_dtype(tarry__eval *eval) {
    return tarry__eval_give(eval, tarry_scope_scalar(eval->scope, 0, eval->inputs[0]->dtype));
}

static tarry_error *cast_like(tarry__eval *eval) {
    tarry_array *x = tarry__eval_decode(eval, eval->inputs[0], (int)tarry__eval_setting(eval));
    return tarry__eval_give(eval, tarry__compose_cast(eval->scope, x, eval->inputs[1]->dtype));
}

/* Where only the run knows the target's dtype, a node in between shows that the result does not
 * descend from the target's data. */
static void lower_cast_like(tarry__lowering *self) {
    if (tarry__lowering_type(self, 1) != TARRY__ONNX_UNKNOWN) {
        lower_cast(self);
        return;
    }
    const int64_t from = read_conversion(self).from;
    tarry__graph_value *sample = tarry__lowering_compute(
        self, (tarry__graph_node){TARRY__INPUTS(self->node.inputs[1]), .fn = sample_dtype,
                                  .flags = TARRY__GRAPH_NODE_READS_SHAPES});
    tarry__lowering_add(
        self, (tarry__graph_node){TARRY__INPUTS(self->node.inputs[0], sample), .fn = cast_like,
                                  .data = tarry__lowering_keep(self, &from, sizeof from)});
}

static tarry_error *check_widths(const char *name, size_t bits, int to) {
    if (bits == tarry__onnx_element_bits(to))
        return NULL;
    return tarry__invalid("%s has %zu bits, but %s has %u", name, bits,
                          tarry__onnx_element_name(to), tarry__onnx_element_bits(to));
}

/* A float of 4 bits lies in its byte as uint4 does. */
static tarry_error *bit_cast(tarry__eval *eval) {
    const conversion *how = eval->node->data;
    tarry_array *x = eval->inputs[0];
    int to = how->to.element;
    tarry_error *error =
        how->from ? NULL
                  : check_widths(tarry_dtype_name(x->dtype), 8 * tarry__dtype_size(x->dtype), to);
    if (error)
        return error;
    const tarry_dtype dtype = tarry__onnx_element_dtype(to);
    if (tarry__onnx_element_bits(to) < 8) {
        to = to == TARRY__ONNX_FLOAT4E2M1 ? TARRY__ONNX_UINT4 : to;
        return tarry__eval_give(eval,
                                tarry__eval_encode(eval, x, (tarry__encoding){.element = to}));
    }
    if (dtype == TARRY_BOOL || x->dtype == TARRY_BOOL || dtype == x->dtype)
        return tarry__eval_give(eval, tarry__compose_cast(eval->scope, x, dtype));
    return tarry__eval_give(eval, tarry_op_view(eval->scope, x, dtype));
}

static void lower_bit_cast(tarry__lowering *self) {
    const conversion how = read_conversion(self);
    if (how.from)
        tarry__lowering_check(self,
                              check_widths(tarry__onnx_element_name(how.from),
                                           tarry__onnx_element_bits(how.from), how.to.element));
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &how, sizeof how)});
}

#define NARROWING "saturate:int round_mode:string"

const tarry__onnx_op tarry__onnx_cast_ops[] = {
    {"BitCast", 26, "x", 1, "to:int!", lower_bit_cast, .fn = bit_cast},
    {"Cast", 1, "x", 1, "to:string!", .lower = lower_cast},
    {"Cast", 6, "x", 1, "to:int! " NARROWING, .lower = lower_cast},
    {"CastLike", 15, "xx", 1, NARROWING, .lower = lower_cast_like},
    {0}};
