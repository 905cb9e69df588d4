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
    tarry_array *keys, *values; /* of the tokens so far: (key_heads, context, head_size) */
} layer;

typedef struct {
    tarry_engine *engine;
    int64_t layer_count, heads, key_heads, head_size;
    double epsilon, rope_base;
    bool interleaves; /* GGUF stores the pairs of the queries and keys side by side */
    weight embedding, norm, output;
    layer *layers;
} llama;

/* Maps a GGUF file, or a safetensors file or index that has config.json beside it. A folder stands
 * for its model.safetensors. The model can then take `context` tokens in all. */
void llama_load(llama *model, tarry_engine *engine, const char *path, int64_t context);
void llama_free(llama *model);

/* Queues the work for a vector of tokens, which come after `position` earlier ones. Gives the
 * logits of the next token, for the caller to release. */
tarry_array *llama_run(const llama *model, tarry_array *tokens, int64_t position);

#endif
