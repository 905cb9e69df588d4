/* The libFuzzer target for the parser that FUZZ_PARSER names. It parses the input as a file, checks
 * what loading relies on, and reads each entry's data. */
#include <assert.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ndarray/core/shape.h"
#include "ndarray/formats/base/contents.h"
#include "ndarray/formats/gguf/gguf.h"
#include "ndarray/formats/numpy/npy.h"
#include "ndarray/formats/numpy/npz.h"
#include "ndarray/formats/safetensors/safetensors.h"
#include "ndarray/formats/safetensors/sharded.h"

#ifndef FUZZ_PARSER
#define FUZZ_PARSER tarry__npy_read
#endif

static void read_entry(const tarry__file_entry *entry) {
    const tarry_file_entry *about = &entry->about;
    const tarry__extent *extent = &entry->extent;
    size_t bytes = 0;
    tarry_error *error = tarry__check_shape(about->dtype, about->shape, about->ndim, &bytes);
    assert(!error && extent->size >= entry->header_size + bytes);
    assert(extent->deflated || extent->size == extent->stored_size);
    assert(extent->offset <= extent->source->size &&
           extent->stored_size <= extent->source->size - extent->offset);

    tarry__reader reader = {.extent = *extent};
    error = tarry__reader_read(&reader, NULL, extent->size);
    tarry_error_release(error ? error : tarry__reader_verify(&reader));
    tarry__reader_close(&reader);
}

static void read_entries(const tarry__contents *contents) {
    const tarry__file_entry *entries = contents->entries.items;
    for (size_t i = 0; i < contents->entries.count; i++) {
        assert(tarry__contents_find(contents, entries[i].about.name) == &entries[i]);
        if (!entries[i].about.unsupported)
            read_entry(&entries[i]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    int descriptor = memfd_create("input", 0);
    tarry__source *source = NULL;
    /* By this name, an index has its shards in the working directory. */
    if (write(descriptor, data, size) != (ssize_t)size ||
        tarry__source_create(descriptor, "input", &source))
        abort();

    tarry__contents contents = {0};
    tarry_error *error = FUZZ_PARSER(&contents, source);
    if (!error && !(error = tarry__contents_index(&contents)))
        read_entries(&contents);
    tarry_error_release(error);
    tarry__contents_free(&contents);
    tarry__source_release(source);
    return 0;
}
