/* A language model of the Llama family, such as SmolLM2 or TinyLlama. */
#ifndef EXAMPLES_LLAMA_H
#define EXAMPLES_LLAMA_H

#include <tarry/tarry.h>

/* Floats, or the groups of a quantised matrix. */
typedef struct {
    tarry_array *array;
    tarry_scheme scheme;
} weight;

enum {
    ATTENTION_NORM,
    QUERY,
    KEY,
    VALUE,
    ATTENTION_OUT,
    MLP_NORM,
    GATE,
    UP,
    DOWN,
    LAYER_WEIGHTS
};

typedef struct {
    weight weights[LAYER_WEIGHTS];
    tarry_array *keys,
        *values; /* (key_heads, context, head_size); float16 beside quantised weights */
} layer;

typedef struct {
    tarry_engine *engine;
    int64_t layer_count, heads, key_heads, head_size;
    double epsilon, rope_base;
    bool interleaves; /* GGUF stores the pairs of the queries and keys side by side */
    weight embedding, norm, output;
    layer *layers;
} llama;

/* Queues the work for a vector of tokens, which come after `position` earlier ones. Gives the
 * logits of the next token, for the caller to release. */
tarry_array *llama_run(const llama *model, tarry_array *tokens, int64_t position);

#endif
