/* LinearAttention and CausalConvWithState, which carry a state of fixed size from run to run. */
#include <math.h>

#include "graph/onnx/ops/layers/heads.h"

enum {
    Q,
    K,
    V,
    STATE,
    DECAY,
    BETA,
    INPUT_COUNT
};

typedef struct {
    int64_t query_heads, key_heads, state_heads;
    double scale; /* or 0 */
} linear_attention;

/* Gives (batch, heads, tokens, features), with a head of the queries and keys for each of the
 * state's, or more. After an error in the scope it gives NULL. */
static tarry_array *split_input(tarry__eval *eval, size_t i) {
    static const char *const names[] = {"query", "key", "value", "", "decay", "beta"};
    const linear_attention *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[i], *q = eval->inputs[Q];
    if (!x || scope->error)
        return NULL;
    const int64_t heads = how->state_heads;
    const bool is_shared = x->ndim == 3 && x->shape[2] == 1;
    const int64_t counts[] = {how->query_heads,     how->key_heads, heads, 0, heads,
                              is_shared ? 1 : heads};
    tarry_array *split = tarry__eval_widen(eval, tarry__split_heads(scope, x, counts[i], names[i]));
    if (!split)
        return NULL;
    const int64_t features = split->shape[3];
    const bool fits = i == V || (i != BETA && features == q->shape[2] / how->query_heads) ||
                      (i > V && features == 1);
    if (fits && tarry__same_shape(x->shape, 2, q->shape, 2))
        return i <= K && counts[i] < heads ? tarry__repeat_heads(scope, split, heads) : split;
    tarry__scope_check(scope, tarry__invalid("%s %s does not suit query %s", names[i],
                                             TARRY__SHAPE(x), TARRY__SHAPE(q)));
    return NULL;
}

static tarry_array *first_state(tarry__eval *eval, const int64_t *shape, tarry_dtype dtype) {
    tarry_array *past = eval->inputs[STATE];
    if (past && !tarry__same_shape(past->shape, past->ndim, shape, 4))
        tarry__scope_check(eval->scope,
                           tarry__invalid("past_state has the shape %s, and not %s",
                                          TARRY__SHAPE(past), tarry__format_shape(shape, 4).text));
    return past ? tarry__eval_widen(eval, past) : tarry_op_zeros(eval->scope, shape, 4, dtype);
}

static tarry_array *token_of(tarry_scope *scope, tarry_array *x, int64_t token) {
    return tarry_op_slice(scope, x, 2, token, token + 1, 1);
}

static tarry_array *next_state(tarry_scope *scope, tarry_array *const *in, tarry_array *state,
                               int64_t token) {
    tarry_array *key = token_of(scope, in[K], token), *value = token_of(scope, in[V], token);
    if (in[DECAY])
        state =
            tarry_op_multiply(scope, state,
                              tarry_op_matrix_transpose(
                                  scope, tarry_op_exp(scope, token_of(scope, in[DECAY], token))));
    if (in[BETA])
        value =
            tarry_op_multiply(scope, token_of(scope, in[BETA], token),
                              tarry_op_subtract(scope, value, tarry_op_matmul(scope, key, state)));
    return tarry_op_add(scope, state,
                        tarry_op_multiply(scope, tarry_op_matrix_transpose(scope, key), value));
}

static tarry_error *attend_linearly(tarry__eval *eval) {
    const linear_attention *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *in[INPUT_COUNT] = {0};
    for (size_t i = Q; i < INPUT_COUNT; i++)
        in[i] = i == STATE ? NULL : split_input(eval, i);
    if (!in[Q] || !in[V])
        return NULL;
    const int64_t *q = in[Q]->shape, heads = how->state_heads, width = in[V]->shape[3];
    const tarry_dtype kept = eval->inputs[eval->inputs[STATE] ? STATE : Q]->dtype;
    tarry_array *y = tarry_op_zeros(scope, (int64_t[]){q[0], q[1], q[2], width}, 4, in[Q]->dtype);
    tarry_array *state = first_state(eval, (int64_t[]){q[0], heads, q[3], width}, in[Q]->dtype),
                *states = NULL;
    if (eval->node->output_count > 2 && eval->wanted[2])
        states = eval->outputs[2] =
            tarry_op_zeros(scope, (int64_t[]){q[0], q[2], heads, q[3], width}, 5, kept);
    const size_t owned = scope->count;
    for (int64_t token = 0; token < q[2] && !scope->error && state->size > 0; token++) {
        state = next_state(scope, in, state, token);
        tarry_array *queries =
            tarry_op_reshape(scope, token_of(scope, in[Q], token),
                             (int64_t[]){q[0], heads, q[1] / heads, q[3]}, 4, TARRY_NONE);
        tarry_op_copy_into(scope, token_of(scope, y, token),
                           tarry_op_reshape(scope, tarry_op_matmul(scope, queries, state),
                                            (int64_t[]){q[0], q[1], 1, width}, 4, TARRY_NONE));
        if (states)
            tarry_op_copy_into(scope, tarry_op_slice(scope, states, 1, token, token + 1, 1),
                               tarry_op_expand_dims(scope, state, 1));
        tarry__scope_drop_since(scope, owned, &state, state != NULL);
        tarry__scope_check(scope, tarry__graph_run_proceed(eval->run));
    }
    eval->outputs[1] = tarry__compose_cast(scope, state, kept);
    y = tarry__eval_scale(eval, y, how->scale != 0 ? how->scale : 1 / sqrt(fmax(1, (double)q[3])));
    return tarry__eval_give_alike(eval, tarry__join_heads(scope, y));
}

static void lower_linear_attention(tarry__lowering *self) {
    const int rule =
        tarry__onnx_attribute_choice(self, "update_rule", "gated_delta|gated|delta|linear");
    const int64_t values = tarry__onnx_attribute_int(self, "v_num_heads", 0);
    const int64_t keys = tarry__onnx_attribute_int(self, "kv_num_heads", 0);
    const linear_attention how = {tarry__onnx_attribute_int(self, "q_num_heads", 0), keys,
                                  values ? values : keys,
                                  tarry__onnx_attribute_float(self, "scale", 0)};
    if (keys < 1 || how.query_heads < 1 || values < 0 || how.query_heads % keys != 0 ||
        values % keys != 0 || (values && how.query_heads != keys))
        tarry__lowering_check(
            self,
            tarry__invalid(
                "q_num_heads or else v_num_heads must be a positive multiple of kv_num_heads"));
    if (!self->node.inputs[DECAY] != (rule >= 2) || !self->node.inputs[BETA] != (rule % 2 == 1))
        tarry__lowering_check(
            self, tarry__invalid(
                      "takes decay if and only if its update_rule is gated, and beta for a delta"));
    tarry__lowering_add(self,
                        (tarry__graph_node){.fn = attend_linearly,
                                            .data = tarry__lowering_keep(self, &how, sizeof how)});
}

typedef struct {
    int64_t dilation;
    bool has_silu;
} causal_conv;

static tarry_error *convolve_causally(tarry__eval *eval) {
    const causal_conv *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[0], *weight = eval->inputs[1], *past = eval->inputs[3];
    if (x->ndim != 3 || weight->ndim != 3 || weight->shape[0] != x->shape[1] ||
        weight->shape[1] != 1 || weight->shape[2] < 1 || weight->shape[2] > INT32_MAX)
        return tarry__invalid(
            "input %s and weight %s are not (batch, channels, length) and (channels, 1, taps)",
            TARRY__SHAPE(x), TARRY__SHAPE(weight));
    const int64_t shape[] = {x->shape[0], x->shape[1], (weight->shape[2] - 1) * how->dilation};
    if (past && !tarry__same_shape(past->shape, past->ndim, shape, 3))
        return tarry__invalid("past_state has the shape %s, and not %s", TARRY__SHAPE(past),
                              tarry__format_shape(shape, 3).text);
    tarry_array *parts[] = {past ? past : tarry_op_zeros(scope, shape, 3, x->dtype), x};
    tarry_array *whole = tarry_op_concat(scope, parts, 2, 2);
    eval->outputs[1] =
        tarry_op_copy(scope, tarry_op_slice(scope, whole, 2, x->shape[2], TARRY_NONE, 1));
    if (x->size == 0)
        return tarry__eval_pass_on(eval);
    tarry_array *y = tarry_op_conv(scope, tarry__eval_widen(eval, whole), weight, eval->inputs[2],
                                   NULL, 0, NULL, 0, &how->dilation, 1, x->shape[1]);
    return tarry__eval_give_alike(eval, how->has_silu ? tarry_op_silu(scope, y) : y);
}

static void lower_causal_conv(tarry__lowering *self) {
    const causal_conv how = {tarry__onnx_attribute_int(self, "dilation", 1),
                             tarry__onnx_attribute_choice(self, "activation", "none|silu|swish")};
    if (how.dilation < 1 || how.dilation > INT32_MAX)
        tarry__lowering_check(self, tarry__invalid("dilation must be from 1 to %d", INT32_MAX));
    tarry__lowering_add(self,
                        (tarry__graph_node){.fn = convolve_causally,
                                            .data = tarry__lowering_keep(self, &how, sizeof how)});
}

#define LINEAR "chunk_size:int kv_num_heads:int! q_num_heads:int! scale:float update_rule:string "

const tarry__onnx_op tarry__onnx_stateful_ops[] = {
    {"CausalConvWithState", 27, "xx??", 2, "activation:string", .lower = lower_causal_conv},
    {"CausalConvWithState", 29, "xx??", 2, "activation:string dilation:int",
     .lower = lower_causal_conv},
    {"LinearAttention", 27, "xxx???", 2, LINEAR, .lower = lower_linear_attention},
    {"LinearAttention", 29, "xxx???", 3, LINEAR "v_num_heads:int", .lower = lower_linear_attention},
    {0}};
