/* Reads a model's settings and weights, under the names of Hugging Face or those of GGUF. */
#include "examples/llama_load.h"

#include <inttypes.h>
#include <jansson.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "examples/check.h"

typedef struct {
    tarry_file *file;
    bool is_gguf; /* which picks from each pair of names */
    json_t *settings;
    size_t used; /* entries */
} source;

static const char *const layer_names[LAYER_WEIGHTS][2] = {
    {"input_layernorm", "attn_norm"},    {"self_attn.q_proj", "attn_q"},
    {"self_attn.k_proj", "attn_k"},      {"self_attn.v_proj", "attn_v"},
    {"self_attn.o_proj", "attn_output"}, {"post_attention_layernorm", "ffn_norm"},
    {"mlp.gate_proj", "ffn_gate"},       {"mlp.up_proj", "ffn_up"},
    {"mlp.down_proj", "ffn_down"}};

static void require(bool condition, const char *message) {
    check(condition ? NULL : tarry_error_create(TARRY_ERR_UNSUPPORTED, message));
}

static json_t *read_settings(const source *from, char *path) {
    if (!from->is_gguf) {
        char config[PATH_MAX + 16];
        json_error_t error;
        snprintf(config, sizeof config, "%s/config.json", dirname(path));
        json_t *settings = json_load_file(config, 0, &error);
        require(settings, error.text);
        return settings;
    }
    json_t *settings = json_object();
    for (size_t i = 0; i < tarry_file_metadata_count(from->file); i++) {
        const tarry_metadata *pair = &tarry_file_metadata(from->file)[i];
        json_t *number =
            *pair->value == '[' ? NULL : json_loads(pair->value, JSON_DECODE_ANY, NULL);
        json_object_set_new(settings, pair->key,
                            number ? number : json_stringn(pair->value, strnlen(pair->value, 64)));
    }
    return settings;
}

static json_t *setting(const source *from, const char *name, const char *gguf_name) {
    return json_object_get(from->settings, from->is_gguf ? gguf_name : name);
}

static double number_or(const json_t *value, double fallback) {
    return json_is_number(value) ? json_number_value(value) : fallback;
}

static bool is_text(const json_t *value, const char *text) {
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

static void read_sizes(llama *model, const source *from) {
    require(is_text(setting(from, "model_type", "general.architecture"), "llama"),
            "the model is no Llama");
    json_t *rope = json_object_get(from->settings, "rope_parameters");
    json_t *scaling = rope ? json_object_get(rope, "rope_type")
                           : setting(from, "rope_scaling", "llama.rope.scaling.type");
    require(!scaling || json_is_null(scaling) || is_text(scaling, "default") ||
                is_text(scaling, "none"),
            "this example does not scale positions");
    model->rope_base = number_or(rope ? json_object_get(rope, "rope_theta")
                                      : setting(from, "rope_theta", "llama.rope.freq_base"),
                                 10000);
    model->epsilon =
        number_or(setting(from, "rms_norm_eps", "llama.attention.layer_norm_rms_epsilon"), 1e-6);
    model->layer_count =
        json_integer_value(setting(from, "num_hidden_layers", "llama.block_count"));
    model->heads =
        json_integer_value(setting(from, "num_attention_heads", "llama.attention.head_count"));
    model->key_heads =
        (int64_t)number_or(setting(from, "num_key_value_heads", "llama.attention.head_count_kv"),
                           (double)model->heads);
    require(model->layer_count > 0 && model->heads > 0,
            "the settings lack the layers or the heads");
}

static weight load(source *from, const char *name) {
    weight loaded;
    check(tarry_file_load(from->file, name, &loaded.array));
    loaded.scheme = tarry_file_find(from->file, name)->scheme;
    from->used++;
    return loaded;
}

static void load_layer(llama *model, source *from, int64_t index, int64_t context) {
    layer *own = &model->layers[index];
    for (int i = 0; i < LAYER_WEIGHTS; i++) {
        char name[128];
        snprintf(name, sizeof name, "%s.%" PRId64 ".%s.weight",
                 from->is_gguf ? "blk" : "model.layers", index, layer_names[i][from->is_gguf]);
        own->weights[i] = load(from, name);
    }
    require(tarry_array_ndim(own->weights[QUERY].array) > 1, "the queries' weight is no matrix");
    model->head_size = tarry_array_shape(own->weights[QUERY].array)[0] / model->heads;
    const tarry_dtype dtype = own->weights[KEY].scheme == TARRY_NO_SCHEME ? TARRY_F32 : TARRY_F16;
    const int64_t shape[] = {model->key_heads, context, model->head_size};
    check(tarry_array_create(model->engine, dtype, shape, 3, TARRY_DELAY_ALLOC, &own->keys));
    check(tarry_array_create(model->engine, dtype, shape, 3, TARRY_DELAY_ALLOC, &own->values));
}

void llama_load(llama *model, tarry_engine *engine, const char *path, int64_t context) {
    char file[PATH_MAX];
    struct stat about;
    const bool is_folder = stat(path, &about) == 0 && S_ISDIR(about.st_mode);
    snprintf(file, sizeof file, "%s%s", path, is_folder ? "/model.safetensors" : "");
    source from = {0};
    check(tarry_file_open(engine, file, TARRY_FILE_MAP, &from.file));
    from.is_gguf = tarry_file_format(from.file) == TARRY_FORMAT_GGUF;
    from.settings = read_settings(&from, file);

    *model = (llama){.engine = engine, .interleaves = from.is_gguf};
    read_sizes(model, &from);
    model->layers = calloc((size_t)model->layer_count, sizeof *model->layers);
    require(model->layers, "out of memory");
    for (int64_t i = 0; i < model->layer_count; i++)
        load_layer(model, &from, i, context);
    model->embedding =
        load(&from, from.is_gguf ? "token_embd.weight" : "model.embed_tokens.weight");
    model->norm = load(&from, from.is_gguf ? "output_norm.weight" : "model.norm.weight");
    const char *output = from.is_gguf ? "output.weight" : "lm_head.weight";
    model->output =
        tarry_file_find(from.file, output)
            ? load(&from, output)
            : (weight){tarry_array_retain(model->embedding.array), model->embedding.scheme};
    require(from.used == tarry_file_count(from.file),
            "the model has weights that this example would leave out");
    json_decref(from.settings);
    tarry_file_release(from.file);
}

void llama_free(llama *model) {
    for (layer *own = model->layers; own < model->layers + model->layer_count; own++) {
        for (int i = 0; i < LAYER_WEIGHTS; i++)
            tarry_array_release(own->weights[i].array);
        tarry_array_release(own->keys);
        tarry_array_release(own->values);
    }
    tarry_array_release(model->embedding.array);
    tarry_array_release(model->norm.array);
    tarry_array_release(model->output.array);
    free(model->layers);
}
