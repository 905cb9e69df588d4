/* Attention and RotaryEmbedding. */
#include <math.h>

#include "graph/onnx/ops/layers/heads.h"
#include "graph/onnx/ops/layers/sampler.h"

enum {
    Q,
    K,
    V,
    MASK,
    PAST_KEYS,
    PAST_VALUES,
    LENGTHS
};

/* The outputs are Y, then K and V with their past, and then the scores at one of these stages. */
enum {
    SCORES = 3
};
enum {
    RAW,
    CAPPED,
    MASKED,
    SHARES
};

typedef struct {
    int64_t query_heads, key_heads;
    int64_t reach[2]; /* of a query to the left and to the right, or -1 for no bound */
    int64_t stage;
    double scale; /* or NaN */
    double cap;
    bool is_wide;      /* the softmax is in float64 */
    bool spreads_mask; /* one column of it is for all keys, as before opset 24 */
} attending;

typedef struct {
    tarry__eval *eval;
    const attending *how;
    tarry_array *q, *k, *v; /* with heads, and the past */
    tarry_array *lengths;   /* or NULL */
    int64_t past;
} operands;

static tarry_error *open_operands(operands *self) {
    static const char *const names[] = {"Q", "K", "V"};
    tarry_scope *scope = self->eval->scope;
    tarry_array **in = self->eval->inputs, *all[3];
    for (size_t i = Q; i <= V; i++) {
        all[i] = in[Q]->ndim == 4
                     ? in[i]
                     : tarry__split_heads(scope, in[i],
                                          i == Q ? self->how->query_heads : self->how->key_heads,
                                          names[i]);
        if (i != Q && in[PAST_KEYS])
            all[i] = tarry_op_concat(scope, (tarry_array *[]){in[PAST_KEYS + i - K], all[i]}, 2, 2);
    }
    const tarry_array *q = self->q = all[Q], *k = self->k = all[K], *v = self->v = all[V];
    if (scope->error)
        return tarry_error_retain(scope->error);
    if (k->ndim != 4 || v->ndim != 4 || k->shape[0] != q->shape[0] || k->shape[3] != q->shape[3] ||
        !tarry__same_shape(k->shape, 3, v->shape, 3) || k->shape[1] == 0 ||
        q->shape[1] % k->shape[1] != 0)
        return tarry__invalid("Q %s, K %s and V %s do not fit", TARRY__SHAPE(in[Q]),
                              TARRY__SHAPE(in[K]), TARRY__SHAPE(in[V]));
    self->past = in[PAST_KEYS] ? in[PAST_KEYS]->shape[2] : 0;
    if (self->eval->node->input_count > LENGTHS && in[LENGTHS])
        self->lengths =
            tarry_op_reshape(scope, in[LENGTHS], (int64_t[]){q->shape[0], 1, 1, 1}, 4, TARRY_NONE);
    return NULL;
}

static tarry_array *both(tarry_scope *scope, tarry_array *a, tarry_array *b) {
    return a ? tarry_op_logical_and(scope, a, b) : b;
}

/* Which keys are within a query's reach and its sequence. NULL stands for all. */
static tarry_array *find_seen(const operands *self, bool is_causal) {
    tarry__eval *eval = self->eval;
    tarry_scope *scope = eval->scope;
    const int64_t left = self->how->reach[0], right = is_causal ? -1 : self->how->reach[1];
    if (!self->lengths && left < 0 && right < 0)
        return NULL;
    tarry_array *keys = tarry__eval_count(eval, self->k->shape[2], 0);
    tarry_array *seen = self->lengths ? tarry_op_less(scope, keys, self->lengths) : NULL;
    if (left < 0 && right < 0)
        return seen;
    tarry_array *first =
        self->lengths
            ? tarry_op_subtract(scope, self->lengths, tarry__eval_index(eval, self->q->shape[2]))
            : tarry__eval_index(eval, self->past);
    tarry_array *ahead = tarry_op_subtract(
        scope, keys, tarry_op_add(scope, first, tarry__eval_count(eval, self->q->shape[2], 1)));
    if (left >= 0)
        seen =
            both(scope, seen, tarry_op_greater_equal(scope, ahead, tarry__eval_index(eval, -left)));
    return right >= 0 ? both(scope, seen,
                             tarry_op_less_equal(scope, ahead, tarry__eval_index(eval, right)))
                      : seen;
}

/* Bools, floats or NULL. A mask that is short hides the last keys. */
static tarry_array *find_mask(const operands *self, bool is_causal) {
    tarry_scope *scope = self->eval->scope;
    tarry_array *mask = self->eval->inputs[MASK], *seen = find_seen(self, is_causal);
    if (!mask)
        return seen;
    const bool is_bool = mask->dtype == TARRY_BOOL;
    if (!is_bool &&
        !(mask = tarry__compose_cast(scope, mask, tarry__compute_dtype(self->q->dtype))))
        return NULL;
    const int64_t keys = self->k->shape[2], width = mask->ndim ? mask->shape[mask->ndim - 1] : keys;
    if (width < keys && !(width == 1 && self->how->spreads_mask)) {
        int64_t margins[2 * TARRY_MAX_NDIM] = {0};
        margins[2 * mask->ndim - 1] = keys - width;
        mask =
            tarry_op_pad(scope, mask, margins, 2 * (size_t)mask->ndim, 0, is_bool ? 0 : -INFINITY);
    }
    if (!seen)
        return mask;
    return is_bool
               ? both(scope, seen, mask)
               : tarry_op_where(scope, seen, mask, tarry__eval_real(self->eval, -INFINITY, mask));
}

/* A query that sees no key has no shares. */
static void apply_mask(const operands *self, tarry_array **stages) {
    tarry__eval *eval = self->eval;
    tarry_scope *scope = eval->scope;
    tarry_array *mask = find_mask(self, false), *scores = stages[CAPPED];
    if (!mask || !scores) {
        stages[SHARES] = tarry_op_softmax(scope, stages[MASKED] = scores, -1);
        return;
    }
    tarry_array *hidden = tarry__eval_real(eval, -INFINITY, scores),
                *zero = tarry__eval_real(eval, 0, scores);
    const bool is_bool = mask->dtype == TARRY_BOOL;
    mask = tarry_op_broadcast_to(scope, mask, scores->shape, scores->ndim);
    stages[MASKED] =
        is_bool ? tarry_op_where(scope, mask, scores, hidden) : tarry_op_add(scope, scores, mask);
    tarry_array *sees = tarry_op_any(
        scope, is_bool ? mask : tarry_op_not_equal(scope, mask, hidden), &(int64_t){-1}, 1, true);
    tarry_array *shares =
        tarry_op_softmax(scope, tarry_op_where(scope, sees, stages[MASKED], zero), -1);
    stages[SHARES] = tarry_op_where(scope, sees, shares, zero);
}

/* For what `attention` does not do. */
static tarry_array *attend_by_stages(const operands *self, bool shows_scores) {
    tarry__eval *eval = self->eval;
    tarry_scope *scope = eval->scope;
    const attending *how = self->how;
    const int64_t heads = self->q->shape[1];
    const double scale =
        isnan(how->scale) ? 1 / sqrt(fmax(1, (double)self->q->shape[3])) : how->scale;
    tarry_array *q =
        how->is_wide ? tarry__eval_widest(eval, self->q) : tarry__eval_widen(eval, self->q);
    tarry_array *keys =
        tarry_op_matrix_transpose(scope, tarry__repeat_heads(scope, self->k, heads));
    tarry_array *stages[SHARES + 1];
    stages[CAPPED] = stages[RAW] = tarry_op_matmul(scope, tarry__eval_scale(eval, q, scale), keys);
    if (how->cap > 0)
        stages[CAPPED] = tarry__eval_scale(
            eval, tarry_op_tanh(scope, tarry__eval_scale(eval, stages[RAW], 1 / how->cap)),
            how->cap);
    apply_mask(self, stages);
    if (shows_scores)
        eval->outputs[SCORES] = tarry__compose_cast(scope, stages[how->stage], self->q->dtype);
    return tarry_op_matmul(scope, stages[SHARES], tarry__repeat_heads(scope, self->v, heads));
}

static tarry_error *attend(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    const attending *how = eval->node->data;
    operands self = {.eval = eval, .how = how};
    tarry_error *error = open_operands(&self);
    if (error)
        return error;
    eval->outputs[K] = self.k;
    eval->outputs[V] = self.v;
    /* That op's causal queries are the last of the keys. */
    const bool is_causal =
        how->reach[1] == 0 && !self.lengths && self.past + self.q->shape[2] == self.k->shape[2];
    tarry_array *y = eval->wanted[SCORES] || how->cap > 0 || how->is_wide
                         ? attend_by_stages(&self, eval->wanted[SCORES])
                         : tarry_op_attention(scope, self.q, self.k, self.v,
                                              find_mask(&self, is_causal), is_causal, how->scale);
    return tarry__eval_give_alike(eval,
                                  eval->inputs[Q]->ndim == 4 ? y : tarry__join_heads(scope, y));
}

static void lower_attention(tarry__lowering *self) {
    tarry__graph_value *const *in = self->node.inputs;
    attending how = {tarry__onnx_attribute_int(self, "q_num_heads", 0),
                     tarry__onnx_attribute_int(self, "kv_num_heads", 0),
                     {tarry__onnx_attribute_int(self, "left_window_size", -1),
                      tarry__onnx_attribute_int(self, "right_window_size", -1)},
                     tarry__onnx_attribute_int(self, "qk_matmul_output_mode", RAW),
                     tarry__onnx_attribute_float(self, "scale", NAN),
                     tarry__onnx_attribute_float(self, "softcap", 0),
                     tarry__onnx_attribute_int(self, "softmax_precision", 0) ==
                         ONNX__TENSOR_PROTO__DATA_TYPE__DOUBLE,
                     self->node.opset < 24};
    if (how.reach[0] < -1 || how.reach[1] < -1)
        tarry__lowering_check(self, tarry__invalid("the size of a window is less than -1"));
    if (how.stage < RAW || how.stage > SHARES)
        tarry__lowering_check(self, tarry__invalid("qk_matmul_output_mode is not from 0 to 3"));
    if (!in[PAST_KEYS] != !in[PAST_VALUES] ||
        (in[PAST_KEYS] && self->node.input_count > LENGTHS && in[LENGTHS]))
        tarry__lowering_check(
            self,
            tarry__invalid("past_key and past_value go together, and not with nonpad_kv_seqlen"));
    if (tarry__onnx_attribute_int(self, "is_causal", 0))
        how.reach[1] = 0;
    tarry__lowering_add(
        self,
        (tarry__graph_node){.fn = attend, .data = tarry__lowering_keep(self, &how, sizeof how)});
}

typedef struct {
    int64_t heads, features; /* those that turn, or 0 for all */
    bool is_interleaved;
} rotation;

/* The cosines or the sines, with an axis for the heads. */
static tarry_array *find_turns(tarry__eval *eval, tarry_array *cache, const tarry_array *x,
                               int64_t pairs) {
    tarry_scope *scope = eval->scope;
    tarry_array *positions = eval->inputs[3];
    if (cache->ndim != (positions ? 2 : 3) || cache->shape[cache->ndim - 1] != pairs) {
        tarry__scope_check(scope,
                           tarry__invalid("a cache of shape %s does not suit %" PRId64 " pairs",
                                          TARRY__SHAPE(cache), pairs));
        return NULL;
    }
    cache = tarry__eval_widen(eval, positions ? tarry_op_take(scope, cache, positions, 0) : cache);
    cache = tarry_op_broadcast_to(scope, cache, (int64_t[]){x->shape[0], x->shape[2], pairs}, 3);
    return tarry_op_expand_dims(scope, cache, 1);
}

static tarry_error *rotate(tarry__eval *eval) {
    const rotation *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    const bool has_heads = eval->inputs[0]->ndim == 4;
    tarry_array *x =
        has_heads ? eval->inputs[0] : tarry__split_heads(scope, eval->inputs[0], how->heads, "X");
    if (!x)
        return NULL;
    const int64_t count = how->features ? how->features : x->shape[3], pairs = count / 2;
    if (count < 0 || count > x->shape[3] || count % 2 != 0)
        return tarry__invalid("cannot turn %" PRId64 " of %" PRId64 " features in pairs", count,
                              x->shape[3]);
    tarry_array *cosines = find_turns(eval, eval->inputs[1], x, pairs);
    tarry_array *sines = find_turns(eval, eval->inputs[2], x, pairs);
    const int64_t step = 1 + how->is_interleaved;
    tarry_array *a = tarry_op_slice(scope, x, 3, 0, step * pairs, step);
    tarry_array *b = tarry_op_slice(scope, x, 3, how->is_interleaved ? 1 : pairs, count, step);
    tarry_array *parts[2];
    parts[0] = tarry_op_subtract(scope, tarry_op_multiply(scope, a, cosines),
                                 tarry_op_multiply(scope, b, sines));
    parts[1] = tarry_op_add(scope, tarry_op_multiply(scope, a, sines),
                            tarry_op_multiply(scope, b, cosines));
    tarry_array *y =
        tarry_op_reshape(scope, tarry_op_stack(scope, parts, 2, how->is_interleaved ? 4 : 3),
                         (int64_t[]){x->shape[0], x->shape[1], x->shape[2], count}, 4, TARRY_NONE);
    if (count < x->shape[3])
        y = tarry_op_concat(
            scope, (tarry_array *[]){y, tarry_op_slice(scope, x, 3, count, TARRY_NONE, 1)}, 2, 3);
    return tarry__eval_give_alike(eval, has_heads ? y : tarry__join_heads(scope, y));
}

static void lower_rotation(tarry__lowering *self) {
    const rotation how = {tarry__onnx_attribute_int(self, "num_heads", 0),
                          tarry__onnx_attribute_int(self, "rotary_embedding_dim", 0),
                          tarry__onnx_attribute_int(self, "interleaved", 0)};
    tarry__lowering_add(
        self,
        (tarry__graph_node){.fn = rotate, .data = tarry__lowering_keep(self, &how, sizeof how)});
}

#define ATTENTION                                                                                  \
    "is_causal:int kv_num_heads:int q_num_heads:int qk_matmul_output_mode:int scale:float "        \
    "softcap:float softmax_precision:int "

const tarry__onnx_op tarry__onnx_attention_ops[] = {
    {"Attention", 23, "xxx???", 4, ATTENTION, .lower = lower_attention},
    {"Attention", 24, "xxx????", 4, ATTENTION, .lower = lower_attention},
    {"Attention", 25, "xxx????", 4, ATTENTION "left_window_size:int right_window_size:int",
     .lower = lower_attention},
    {"RotaryEmbedding", 23, "xxx?", 1, "interleaved:int num_heads:int rotary_embedding_dim:int",
     .lower = lower_rotation},
    {0}};
