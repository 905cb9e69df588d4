/* Writes the fuzz targets' first inputs, into the folders that tests/fuzz/run has made. */
#include <stdio.h>
#include <stdlib.h>
#include <tarry/tarry.h>

#include "tests/ndarray/formats/gguf/sample.h"

static void check(tarry_error *error) {
    if (error) {
        fprintf(stderr, "seeds: %s\n", tarry_error_message(error));
        exit(EXIT_FAILURE);
    }
}

static void write_gguf(void) {
    const gguf_sample sample = make_gguf_sample();
    FILE *file = fopen("gguf/sample.gguf", "w");
    if (!file || fwrite(sample.bytes, 1, sample.size, file) != sample.size || fclose(file) != 0)
        check(tarry_error_create(TARRY_ERR_IO, "cannot write gguf/sample.gguf"));
}

int main(void) {
    write_gguf();
    tarry_engine *engine = NULL;
    check(tarry_engine_create(NULL, &engine));
    tarry_scope *scope = tarry_scope_open(engine);
    tarry_array *arrays[] = {tarry_op_zeros(scope, (int64_t[]){2, 3}, 2, TARRY_F32),
                             tarry_scope_scalar(scope, 7, TARRY_I64),
                             tarry_op_zeros(scope, (int64_t[]){0}, 1, TARRY_BOOL)};
    tarry_metadata metadata = {"key", "value"};
    tarry_save_options deflated = {sizeof deflated, .flags = TARRY_SAVE_DEFLATE};
    tarry_save_options whole = {sizeof whole, .metadata = &metadata, .metadata_count = 1};
    tarry_save_options sharded = whole;
    sharded.shard_bytes = 16;

    check(tarry_file_save(engine, "npy/matrix.npy", NULL, arrays, 1, NULL, NULL));
    check(tarry_file_save(engine, "npy/scalar.npy", NULL, arrays + 1, 1, NULL, NULL));
    check(tarry_file_save(engine, "npy/empty.npy", NULL, arrays + 2, 1, NULL, NULL));
    check(tarry_file_save(engine, "npz/stored.npz", NULL, arrays, 3, NULL, NULL));
    check(tarry_file_save(engine, "npz/deflated.npz", NULL, arrays, 3, &deflated, NULL));
    check(tarry_file_save(engine, "safetensors/one.safetensors", NULL, arrays, 1, NULL, NULL));
    check(tarry_file_save(engine, "safetensors/all.safetensors", NULL, arrays, 3, &whole, NULL));
    check(tarry_file_save(engine, "m.json", NULL, arrays, 3, &sharded, NULL));
    check(tarry_scope_close(scope));
    check(tarry_engine_close(engine, TARRY_FOREVER));
    tarry_engine_release(engine);
    return EXIT_SUCCESS;
}
