/* The model's arithmetic, op by op. It is in float32, whatever the weights and the caches hold. */
#include "examples/llama.h"

#include <math.h>

#include "examples/check.h"

static tarry_array *linear(tarry_scope *in, tarry_array *x, weight w) {
    if (w.scheme != TARRY_NO_SCHEME)
        return tarry_op_quantized_matmul(in, x, w.array, w.scheme);
    return tarry_op_matmul(in, x, tarry_op_matrix_transpose(in, w.array));
}

static tarry_array *look_up(tarry_scope *in, weight table, tarry_array *tokens) {
    tarry_array *rows = tarry_op_take(in, table.array, tokens, 0);
    if (table.scheme != TARRY_NO_SCHEME)
        return tarry_op_dequantize(in, rows, table.scheme, TARRY_F32);
    return tarry_op_astype(in, rows, TARRY_F32);
}

static tarry_array *norm(tarry_scope *in, const llama *model, tarry_array *x, weight w) {
    return tarry_op_rms_norm(in, x, w.array, -1, model->epsilon);
}

static tarry_array *swap_heads_and_tokens(tarry_scope *in, tarry_array *x) {
    return tarry_op_permute_dims(in, x, (int64_t[]){1, 0, 2}, 3);
}

/* From (tokens, width) to (heads, tokens, head_size). */
static tarry_array *to_heads(tarry_scope *in, const llama *model, tarry_array *x, weight w) {
    const int64_t shape[] = {x ? tarry_array_shape(x)[0] : 0, -1, model->head_size};
    return swap_heads_and_tokens(in, tarry_op_reshape(in, linear(in, x, w), shape, 3, TARRY_NONE));
}

/* Adds the tokens from `first` up to `end` to the layer's cache. */
static tarry_array *attend(tarry_scope *in, const llama *model, const layer *own, tarry_array *x,
                           int64_t first, int64_t end) {
    const weight *w = own->weights;
    tarry_array *q = tarry_op_rope(in, to_heads(in, model, x, w[QUERY]), NULL, first,
                                   model->rope_base, 1, model->interleaves);
    tarry_op_rope_into(in, tarry_op_slice(in, own->keys, 1, first, end, 1),
                       to_heads(in, model, x, w[KEY]), NULL, first, model->rope_base, 1,
                       model->interleaves);
    tarry_op_copy_into(in, tarry_op_slice(in, own->values, 1, first, end, 1),
                       to_heads(in, model, x, w[VALUE]));
    tarry_array *mixed =
        tarry_op_attention(in, q, tarry_op_slice(in, own->keys, 1, 0, end, 1),
                           tarry_op_slice(in, own->values, 1, 0, end, 1), NULL, true, NAN);
    mixed = tarry_op_reshape(in, swap_heads_and_tokens(in, mixed), (int64_t[]){end - first, -1}, 2,
                             TARRY_NONE);
    return linear(in, mixed, w[ATTENTION_OUT]);
}

static tarry_array *mlp(tarry_scope *in, const weight *w, tarry_array *x) {
    tarry_array *gate = tarry_op_silu(in, linear(in, x, w[GATE]));
    return linear(in, tarry_op_multiply(in, gate, linear(in, x, w[UP])), w[DOWN]);
}

/* What the scope no longer holds needs no memory, or gives it back. */
static tarry_array *keep_only(tarry_scope *in, tarry_array *result, tarry_array *former) {
    tarry_array_retain(result);
    tarry_array_release(former);
    check(tarry_scope_reset(in));
    return result;
}

tarry_array *llama_run(const llama *model, tarry_array *tokens, int64_t position) {
    const int64_t end = position + tarry_array_size(tokens);
    tarry_scope *in = tarry_scope_open(model->engine);
    tarry_array *x = keep_only(in, look_up(in, model->embedding, tokens), NULL);
    for (int64_t i = 0; i < model->layer_count; i++) {
        const layer *own = &model->layers[i];
        tarry_array *y = norm(in, model, x, own->weights[ATTENTION_NORM]);
        x = keep_only(in, tarry_op_add(in, x, attend(in, model, own, y, position, end)), x);
        if (i + 1 == model->layer_count) /* only the last token's is needed from here on */
            x = keep_only(in, tarry_op_index(in, x, (int64_t[]){TARRY_INDEX_INTEGER, -1}, 2), x);
        y = norm(in, model, x, own->weights[MLP_NORM]);
        x = keep_only(in, tarry_op_add(in, x, mlp(in, own->weights, y)), x);
    }
    x = keep_only(in, linear(in, norm(in, model, x, model->norm), model->output), x);
    check(tarry_scope_close(in));
    return x;
}
