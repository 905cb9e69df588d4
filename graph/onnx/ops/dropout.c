/* Dropout, which outside training passes its input on. */
#include "graph/node/draws.h"
#include "graph/onnx/ops/narrow.h"

typedef struct {
    double ratio; /* unless an input gives it, as for `trains` */
    bool trains;
    bool has_bool_mask; /* or else it has the dtype of the data */
    int elements[2];    /* of the data and of the ratio */
    tarry__draws draws;
} dropout;

static tarry_error *read_mode(tarry__eval *eval, double *ratio) {
    const dropout *how = eval->node->data;
    tarry_value trains = tarry__bool_value(how->trains), given = tarry__float_value(how->ratio);
    size_t count = eval->node->input_count;
    tarry_error *error = NULL;
    if (count > 2 && eval->inputs[2])
        error = tarry__eval_constant(eval, eval->inputs[2], "training_mode", &trains);
    if (error || !trains.integer)
        return error;
    if (count > 1 && eval->inputs[1])
        error = tarry__eval_number(
            eval, tarry__eval_decode(eval, eval->inputs[1], how->elements[1]), "ratio", &given);
    if (!error && !(given.kind == TARRY_VALUE_FLOAT && given.real >= 0 && given.real < 1))
        error = tarry__invalid("ratio must be a float from 0 up to, but not including, 1");
    *ratio = given.real;
    return error;
}

static tarry_array *draw_mask(tarry__eval *eval, double ratio) {
    const tarry_array *x = eval->inputs[0];
    tarry_generator *generator = tarry__eval_generator(eval, &((dropout *)eval->node->data)->draws);
    tarry_array *chance =
        tarry_op_uniform(eval->scope, generator, x->shape, x->ndim, 0, 1, TARRY_F32);
    return tarry_op_greater_equal(eval->scope, chance, tarry__eval_real(eval, ratio, chance));
}

static tarry_error *drop_out(tarry__eval *eval) {
    const dropout *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[0], *y = x;
    tarry_dtype mask_dtype = how->has_bool_mask ? TARRY_BOOL : x->dtype;
    double ratio = 0;
    tarry_error *error = read_mode(eval, &ratio);
    if (error)
        return error;
    tarry_array *mask = ratio > 0 ? draw_mask(eval, ratio) : NULL;
    if (ratio > 0) {
        y = tarry__eval_widen(eval, tarry__eval_decode(eval, x, how->elements[0]));
        y = tarry__eval_scale(eval, tarry_op_multiply(scope, y, mask), 1 / (1 - ratio));
        if (tarry__onnx_is_narrow(how->elements[0]))
            y = tarry__eval_encode(eval, y, (tarry__encoding){how->elements[0], .saturates = true});
    }
    if (eval->wanted[1])
        eval->outputs[1] =
            ratio > 0 ? tarry__compose_cast(scope, mask, mask_dtype)
                      : tarry_op_broadcast_to(scope, tarry_scope_scalar(scope, 1, mask_dtype),
                                              x->shape, x->ndim);
    return tarry__eval_give_alike(eval, y);
}

static void lower_dropout(tarry__lowering *self) {
    const tarry__onnx_node *from = &self->node;
    dropout how = {.ratio = tarry__onnx_attribute_float(self, "ratio", 0.5F),
                   .trains = from->opset < 7 && !tarry__onnx_attribute_int(self, "is_test", 0),
                   .has_bool_mask = from->opset >= 10,
                   .elements = {tarry__lowering_type(self, 0), tarry__lowering_type(self, 1)},
                   .draws = {.has_seed = tarry__onnx_attribute(self, "seed"),
                             .seed = (uint64_t)tarry__onnx_attribute_int(self, "seed", 0)}};
    bool may_train = how.trains || (from->input_count > 2 && from->inputs[2]);
    tarry__lowering_add(self,
                        (tarry__graph_node){.inputs = from->inputs,
                                            .input_count = may_train ? from->input_count : 1,
                                            .data = tarry__lowering_keep(self, &how, sizeof how),
                                            .flags = may_train ? TARRY__GRAPH_NODE_VARIES : 0});
}

const tarry__onnx_op tarry__onnx_dropout_ops[] = {
    {"Dropout", 1, "x", 2, "is_test:int ratio:float", lower_dropout, .fn = drop_out},
    {"Dropout", 7, "x", 2, "ratio:float", lower_dropout, .fn = drop_out},
    {"Dropout", 12, "x??", 2, "seed:int", lower_dropout, .fn = drop_out},
    {0}};
