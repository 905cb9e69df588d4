/* Tensors whose data lies in other files.
 *
 * A model may come from anybody, and whatever it reads can end up in its outputs. So a location is
 * judged twice: by its name, and by where its links lead. Model caches keep every file as a link
 * into a folder of blobs, so the folders that the model's own links lead to count too. */
#include "graph/onnx/proto/external.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/bounds.h"
#include "engine/system/files/path.h"
#include "graph/onnx/proto/expansion.h"
#include "graph/onnx/proto/unpack.h"
#include "ndarray/formats/load.h"
#include "ndarray/formats/path_order.h"

/* Both paths have folders with no links in them. */
static bool lies_beside(const char *real, const char *file) {
    return strncmp(real, file, (size_t)(tarry__path_name(file) - file)) == 0;
}

/* Hugging Face's cache has CACHE/REPOSITORY/blobs, whose files may be links into CACHE/blobs. */
static bool lies_in_shared_blobs(const char *real, const char *blob) {
    static const char blobs[] = "/blobs/";
    size_t length = (size_t)(tarry__path_name(blob) - blob), size = strlen(blobs);
    if (length <= size || strncmp(blob + length - size, blobs, size) != 0)
        return false;
    size_t cache = (size_t)((const char *)memrchr(blob, '/', length - size) - blob);
    return strncmp(real, blob, cache) == 0 && strncmp(real + cache, blobs, size) == 0;
}

/* Tries the model's path, and then each link on the way to its file. */
static tarry_error *check_place(const char *real, const char *model) {
    char *current = NULL;
    tarry_error *error = tarry__path_anchor(model, &current);
    for (int links = 0; current; links++) {
        char *next = NULL, *anchored = NULL;
        if (!lies_beside(real, current) && !(links > 0 && lies_in_shared_blobs(real, current))) {
            error = tarry__path_read_link(current, links, &next);
            if (!error)
                error = next ? tarry__path_anchor(next, &anchored)
                             : tarry__malformed("it leads outside the model's folder");
        }
        free(next);
        free(current);
        current = anchored;
    }
    return error;
}

static tarry_error *open_beside(tarry_engine *engine, const char *model, const char *location,
                                tarry__source **out) {
    if (!tarry__path_stays_in_folder(location))
        return tarry__malformed("it lies outside the model's folder");
    char *path = tarry__path_beside(model, location);
    if (!path)
        return tarry__no_memory();
    char *real = NULL;
    tarry_error *error = tarry__path_order_wait(engine, path);
    if (!error && !(error = tarry__path_resolve(path, &real)) &&
        !(error = check_place(real, model)))
        error = tarry__source_open(real, out);
    free(real);
    free(path);
    return error;
}

static void close_source(tarry__onnx_external *external) {
    tarry__source_release(external->source);
    free(external->location);
    external->source = NULL;
    external->location = NULL;
}

void tarry__onnx_external_close(tarry__onnx_external *external) {
    close_source(external);
    json_decref(external->copied);
    external->copied = NULL;
}

/* After a failure there is no source. */
static tarry_error *switch_source(tarry__onnx_external *external, tarry_engine *engine,
                                  const char *location) {
    if (external->source && strcmp(external->location, location) == 0)
        return NULL;
    close_source(external);
    size_t size = strlen(location) + 1;
    if (!(external->location = malloc(size)))
        return tarry__no_memory();
    memcpy(external->location, location, size);
    tarry_error *error = open_beside(engine, external->path, location, &external->source);
    if (!error && external->maps)
        tarry__source_map(external->source);
    return error;
}

/* NULL if the tensor has no such key. */
static const char *setting(const Onnx__TensorProto *tensor, const char *key) {
    const char *value = NULL;
    for (size_t i = 0; i < tensor->n_external_data; i++) {
        if (strcmp(tarry__onnx_text(tensor->external_data[i]->key), key) == 0)
            value = tarry__onnx_text(tensor->external_data[i]->value);
    }
    return value;
}

/* Leaves `out` alone if the tensor has no such key. */
static tarry_error *read_count(const Onnx__TensorProto *tensor, const char *key, uint64_t *out) {
    const char *text = setting(tensor, key);
    if (!text)
        return NULL;
    errno = 0;
    *out = strtoull(text, NULL, 10);
    if (!*text || text[strspn(text, "0123456789")] || errno == ERANGE)
        return tarry__malformed("%s '%s' is not a number of bytes", key, text);
    return NULL;
}

static tarry_error *find_offset(const Onnx__TensorProto *tensor, size_t size, uint64_t file_size,
                                uint64_t *offset) {
    uint64_t length = size;
    tarry_error *error = read_count(tensor, "offset", offset);
    if (error || (error = read_count(tensor, "length", &length)))
        return error;
    if (length != size)
        return tarry__malformed("the length is %" PRIu64 " bytes, but shape %s takes %zu", length,
                                tarry__format_shape(tensor->dims, tensor->n_dims).text, size);
    if (*offset > file_size || size > file_size - *offset)
        return tarry__malformed("truncated: the tensor takes %zu bytes from byte %" PRIu64
                                ", but the file has %" PRIu64,
                                size, *offset, file_size);
    return NULL;
}

/* Tensors may share their bytes, but copying more of a file than it has counts as expansion. */
static tarry_error *count_copy(tarry__onnx_external *external, size_t size, uint64_t *expansion) {
    char key[48];
    snprintf(key, sizeof key, "%" PRIx64 ":%" PRIx64, external->source->device,
             external->source->inode);
    if (!external->copied)
        external->copied = json_object();
    uint64_t wanted = (uint64_t)json_integer_value(json_object_get(external->copied, key)) + size;
    uint64_t copied = TARRY__MIN(wanted, external->source->size);
    if (json_object_set_new(external->copied, key, json_integer((json_int_t)copied)) != 0)
        return tarry__no_memory();
    return tarry__onnx_expand(expansion, wanted - copied);
}

tarry_error *tarry__onnx_external_tensor(tarry__onnx_external *external, tarry_engine *engine,
                                         const Onnx__TensorProto *tensor,
                                         const tarry_file_entry *about, size_t size,
                                         uint64_t *expansion, tarry_array **out) {
    const char *location = setting(tensor, "location");
    if (!location || !*location)
        return tarry__malformed("its external data has no location");
    if (!external->path)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED, "a model in memory cannot have external data");
    uint64_t offset = 0;
    tarry_error *error = switch_source(external, engine, location);
    if (external->source && !(error = find_offset(tensor, size, external->source->size, &offset))) {
        tarry__file_entry entry = {.about = *about,
                                   .extent = tarry__plain_extent(external->source, offset, size)};
        if (!tarry__file_entry_can_map(&entry) || about->dtype == TARRY_BOOL)
            error = count_copy(external, size, expansion);
        if (!error)
            error = tarry__file_entries_load(engine, &(const tarry__file_entry *){&entry}, 1, false,
                                             TARRY_CPU, out);
    }
    return error ? tarry__error_wrap(error, "external data '%s'", location) : NULL;
}
