/* A Llama from its files. */
#ifndef EXAMPLES_LLAMA_LOAD_H
#define EXAMPLES_LLAMA_LOAD_H

#include "examples/llama.h"

/* Maps a GGUF file, or a safetensors file or index that has config.json beside it. A folder stands
 * for its model.safetensors. The model can then take `context` tokens in all. */
void llama_load(llama *model, tarry_engine *engine, const char *path, int64_t context);
void llama_free(llama *model);

#endif
