/* Ops that make arrays out of attributes and shapes. */
#include <inttypes.h>

#include "graph/onnx/ops/evaluate.h"
#include "graph/onnx/proto/type.h"

static tarry_array *read_tensor(tarry__lowering *self, const Onnx__AttributeProto *given) {
    tarry_array *array = NULL;
    tarry__onnx_tensors *tensors = self->node.tensors;
    tarry_error *error = given->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__TENSOR
                             ? tarry__onnx_tensor(tensors, given->t, &array)
                             : tarry__onnx_sparse_tensor(tensors, given->sparse_tensor, &array);
    tarry__lowering_check(self, error);
    return error ? NULL : array;
}

static tarry_array *read_constant(tarry__lowering *self, const Onnx__AttributeProto *given) {
    switch (given->type) {
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT:
        return tarry__lowering_array(self, TARRY_F32, &given->f, NULL);
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOATS:
        return tarry__lowering_array(self, TARRY_F32, given->floats, &given->n_floats);
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT:
        return tarry__lowering_array(self, TARRY_I64, &given->i, NULL);
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS:
        return tarry__lowering_array(self, TARRY_I64, given->ints, &given->n_ints);
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__TENSOR:
    case ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__SPARSE_TENSOR:
        return read_tensor(self, given);
    default:
        tarry__lowering_check(self,
                              tarry__errorf(TARRY_ERR_UNSUPPORTED, "strings are not supported"));
        return NULL;
    }
}

static void lower_constant(tarry__lowering *self) {
    static const char *const names[] = {"value",        "sparse_value", "value_float",
                                        "value_floats", "value_int",    "value_ints",
                                        "value_string", "value_strings"};
    const Onnx__AttributeProto *given = NULL;
    size_t count = 0;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const Onnx__AttributeProto *found = tarry__onnx_attribute(self, names[i]);
        given = found ? found : given;
        count += found != NULL;
    }
    if (given && count == 1)
        tarry__lowering_weight(self, self->node.outputs[0], read_constant(self, given));
    else
        tarry__lowering_check(self, tarry__invalid("needs one value, but has %zu", count));
}

static void lower_constant_of_shape(tarry__lowering *self) {
    const Onnx__AttributeProto *given = tarry__onnx_attribute(self, "value");
    tarry_array *array = given ? read_tensor(self, given)
                               : tarry__lowering_array(self, TARRY_F32, &(float){0}, NULL);
    tarry_array *number = NULL;
    if (array && array->size != 1)
        tarry__lowering_check(
            self, tarry__invalid("value must have one element, not %" PRId64, array->size));
    else if (array)
        tarry__lowering_check(
            self, tarry__array_view(array, &(tarry__layout){.dtype = array->dtype}, &number));
    tarry_array_release(array);
    tarry__graph_value *fill = tarry__lowering_weight(self, tarry__lowering_value(self), number);
    tarry__lowering_add(self, (tarry__graph_node){TARRY__INPUTS(fill), TARRY__ATTRS({0}),
                                                  .sources = self->node.inputs});
}

static tarry_array *zero_with_slope(tarry_scope *scope, tarry_array *x) {
    x = tarry_op_reshape(scope, x, &x->size, 1, TARRY_NONE);
    return tarry_op_subtract(scope, x, tarry_op_stop_gradient(scope, x));
}

/* The limit only says how many elements there are, and so has no slope. */
static tarry_error *range(tarry__eval *eval) {
    static const char *const names[] = {"start", "limit", "delta"};
    tarry_value attrs[4] = {[3] = tarry__int_value(eval->inputs[0]->dtype)};
    for (size_t i = 0; i < 3; i++) {
        tarry_error *error = tarry__eval_constant(eval, eval->inputs[i], names[i], &attrs[i]);
        if (error)
            return error;
    }
    tarry_scope *scope = eval->scope;
    tarry_array *y = tarry__eval_invoke(eval, "arange", NULL, attrs, 4);
    if (y && tarry__eval_differentiates(eval, eval->inputs[0]))
        y = tarry_op_add(scope, y, zero_with_slope(scope, eval->inputs[0]));
    if (y && tarry__eval_differentiates(eval, eval->inputs[2]))
        y = tarry_op_add(scope, y,
                         tarry_op_multiply(scope,
                                           tarry_op_arange(scope, 0, (double)y->size, 1, TARRY_F64),
                                           zero_with_slope(scope, eval->inputs[2])));
    return tarry__eval_give_alike(eval, y);
}

typedef struct {
    int64_t diagonal;
    tarry_dtype dtype; /* or none for that of the input */
} eye;

static tarry_error *eye_like(tarry__eval *eval) {
    const eye *how = eval->node->data;
    const tarry_array *x = eval->inputs[0];
    if (x->ndim != 2)
        return tarry__invalid("shape %s is no matrix", TARRY__SHAPE(x));
    return tarry__eval_give(eval,
                            tarry_op_eye(eval->scope, x->shape[0], x->shape[1], how->diagonal,
                                         how->dtype == TARRY_NO_DTYPE ? x->dtype : how->dtype));
}

static void lower_eye_like(tarry__lowering *self) {
    int64_t diagonal = tarry__onnx_attribute_int(self, "k", 0);
    eye how = {diagonal == TARRY_NONE ? diagonal + 1 : diagonal, TARRY_NO_DTYPE};
    const Onnx__AttributeProto *type = tarry__onnx_attribute(self, "dtype");
    if (type)
        tarry__lowering_check(self, tarry__onnx_dtype(type->i, &how.dtype));
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &how, sizeof how),
                                            .flags = TARRY__GRAPH_NODE_READS_SHAPES});
}

static tarry__graph_node shape_node(void) {
    return (tarry__graph_node){.op = tarry_table_find("shape_of"),
                               .flags = TARRY__GRAPH_NODE_READS_SHAPES};
}

static void lower_shape(tarry__lowering *self) {
    tarry_value start = tarry__int_value(tarry__onnx_attribute_int(self, "start", 0));
    tarry_value end = tarry__int_value(tarry__onnx_attribute_int(self, "end", INT64_MAX));
    if (start.integer == 0 && end.integer == INT64_MAX) {
        tarry__lowering_add(self, shape_node());
        return;
    }
    tarry__graph_value *shape = tarry__lowering_compute(self, shape_node());
    tarry__lowering_add(self, (tarry__graph_node){TARRY__INPUTS(shape),
                                                  TARRY__ATTRS(tarry__int_value(0), start, end)});
}

static void lower_size(tarry__lowering *self) {
    tarry__graph_value *shape = tarry__lowering_compute(self, shape_node());
    tarry__lowering_add(self, (tarry__graph_node){TARRY__INPUTS(shape)});
}

const tarry__onnx_op tarry__onnx_constant_ops[] = {
    {"Constant", 1, "", 1,
     "value:tensor sparse_value:sparse_tensor value_float:float value_floats:floats value_int:int "
     "value_ints:ints value_string:string value_strings:strings",
     .lower = lower_constant},
    {"ConstantOfShape", 9, "x", 1, "value:tensor", lower_constant_of_shape,
     .table_op = "broadcast_to"},
    {"EyeLike", 9, "x", 1, "dtype:int k:int", lower_eye_like, .fn = eye_like},
    {"Range", 11, "xxx", 1, "stash_type:int", .fn = range},
    {"Shape", 1, "x", 1, "", .lower = lower_shape},
    {"Shape", 15, "x", 1, "start:int end:int", lower_shape, .table_op = "slice"},
    {"Size", 1, "x", 1, "", lower_size, .table_op = "prod"},
    {0}};
