/* Reading .npy. */
#include "ndarray/formats/numpy/npy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/core/shape.h"
#include "ndarray/formats/numpy/npy_dictionary.h"

enum {
    MAX_DICTIONARY_SIZE = 1 << 20
};

const char *tarry__npy_dtype_code(tarry_dtype dtype) {
    static const char *const codes[] = {
        [TARRY_BOOL] = "b1", [TARRY_I8] = "i1",    [TARRY_I16] = "i2", [TARRY_I32] = "i4",
        [TARRY_I64] = "i8",  [TARRY_U8] = "u1",    [TARRY_U16] = "u2", [TARRY_U32] = "u4",
        [TARRY_U64] = "u8",  [TARRY_F16] = "f2",   [TARRY_F32] = "f4", [TARRY_F64] = "f8",
        [TARRY_C64] = "c8",  [TARRY_C128] = "c16",
    };
    return codes[dtype];
}

/* NumPy writes an order and a code. It also reads a bare code, a letter, and names such as
 * "float32". */
static tarry_dtype find_dtype(const char *descr) {
    const char *bare = descr + (*descr && strchr("<>|=", *descr));
    static const char letters[] = {
        [TARRY_BOOL] = '?', [TARRY_I8] = 'b',  [TARRY_I16] = 'h', [TARRY_I32] = 'i',
        [TARRY_I64] = 'q',  [TARRY_U8] = 'B',  [TARRY_U16] = 'H', [TARRY_U32] = 'I',
        [TARRY_U64] = 'Q',  [TARRY_F16] = 'e', [TARRY_F32] = 'f', [TARRY_F64] = 'd',
        [TARRY_C64] = 'F',  [TARRY_C128] = 'D'};
    for (tarry_dtype dtype = TARRY_BOOL; dtype < TARRY__DTYPE_COUNT; dtype++) {
        const char *code = tarry__npy_dtype_code(dtype);
        if (code && ((bare[0] == letters[dtype] && !bare[1]) || strcmp(bare, code) == 0 ||
                     strcmp(descr, tarry_dtype_name(dtype)) == 0))
            return dtype;
    }
    return TARRY_NO_DTYPE;
}

static tarry_error *read_dictionary_size(tarry__reader *reader, uint32_t *size) {
    unsigned char version[2];
    tarry_error *error = tarry__reader_read(reader, version, sizeof version);
    if (error)
        return error;
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED, "npy version %d.%d is not 1.0, 2.0 or 3.0",
                             version[0], version[1]);
    *size = 0;
    error = tarry__reader_read(reader, size, version[0] == 1 ? 2 : 4);
    if (!error && *size > MAX_DICTIONARY_SIZE)
        error =
            tarry__errorf(TARRY_ERR_LIMIT, "a header of %" PRIu32 " bytes is past the limit of %d",
                          *size, MAX_DICTIONARY_SIZE);
    return error;
}

static tarry_error *read_dictionary(tarry__reader *reader, tarry__npy_dictionary *dictionary) {
    uint32_t size = 0;
    tarry_error *error = read_dictionary_size(reader, &size);
    if (error)
        return error;
    char *text = calloc(size + 1, 1);
    if (!text)
        return tarry__no_memory();
    error = tarry__reader_read(reader, text, size);
    if (!error)
        error = tarry__npy_parse(dictionary, text, size);
    free(text);
    return error;
}

/* Ends the entry's extent where its data ends, unless a checksum covers the rest too. */
static tarry_error *fit_extent(tarry__file_entry *entry) {
    const tarry_file_entry *about = &entry->about;
    tarry__extent *extent = &entry->extent;
    size_t needed = 0;
    tarry_error *error = tarry__check_shape(about->dtype, about->shape, about->ndim, &needed);
    if (error)
        return error;
    uint64_t present = extent->size - entry->header_size;
    if (present < needed)
        return tarry__malformed(
            "truncated: shape %s in %s takes %zu bytes, but %" PRIu64 " follow the header",
            TARRY__SHAPE(about), tarry_dtype_name(about->dtype), needed, present);
    if (extent->has_checksum)
        return NULL;
    extent->size -= present - needed;
    extent->stored_size -= present - needed;
    return NULL;
}

tarry_error *tarry__npy_add(tarry__contents *contents, const char *name, tarry__reader *reader) {
    tarry__npy_dictionary dictionary = {0};
    tarry_error *error = read_dictionary(reader, &dictionary);
    if (error)
        return error;
    tarry_dtype dtype = find_dtype(dictionary.descr);
    tarry__file_entry entry = {
        .about = {.name = name,
                  .unsupported = dtype ? NULL : dictionary.descr,
                  .shape = dictionary.shape,
                  .ndim = dictionary.ndim,
                  .dtype = dtype},
        .extent = reader->extent,
        .header_size = (size_t)reader->position,
        .big_endian = dictionary.descr[0] == '>' && tarry_dtype_size(dtype) > 1,
        .column_major = dictionary.fortran_order,
    };
    if (dtype && (error = fit_extent(&entry)))
        return error;
    return tarry__contents_add(contents, &entry);
}

tarry_error *tarry__npy_read(tarry__contents *contents, tarry__source *source) {
    tarry__reader reader = {.extent = tarry__plain_extent(source, 0, source->size)};
    tarry_error *error = tarry__reader_read(&reader, NULL, TARRY__NPY_MAGIC_SIZE);
    if (!error)
        error = tarry__npy_add(contents, "arr_0", &reader);
    tarry__reader_close(&reader);
    return error;
}
