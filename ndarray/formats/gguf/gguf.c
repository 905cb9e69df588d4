/* Reading GGUF's list of tensors. A quantised one becomes its groups, as they lie in the file. */
#include "ndarray/formats/gguf/gguf.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/core/shape.h"
#include "ndarray/formats/gguf/metadata.h"
#include "ndarray/kernels/base/scheme.h"

enum {
    MAX_AXES = 8
};

/* It has a dtype, or else the name of what Tarry lacks. */
typedef struct {
    tarry_dtype dtype;
    tarry_scheme scheme;
    const char *lacking;
} tensor_type;

#define PLAIN(name)                                                                                \
    { TARRY_##name, TARRY_NO_SCHEME, NULL }
#define GROUPS(name)                                                                               \
    { TARRY_U8, TARRY_SCHEME_##name, NULL }
#define LACKING(name)                                                                              \
    { TARRY_NO_DTYPE, TARRY_NO_SCHEME, #name }

static const tensor_type types[] = {
    [0] = PLAIN(F32),        [1] = PLAIN(F16),      [2] = GROUPS(Q4_0),      [3] = GROUPS(Q4_1),
    [6] = GROUPS(Q5_0),      [7] = GROUPS(Q5_1),    [8] = GROUPS(Q8_0),      [9] = LACKING(Q8_1),
    [10] = GROUPS(Q2_K),     [11] = GROUPS(Q3_K),   [12] = GROUPS(Q4_K),     [13] = GROUPS(Q5_K),
    [14] = GROUPS(Q6_K),     [15] = LACKING(Q8_K),  [16] = LACKING(IQ2_XXS), [17] = LACKING(IQ2_XS),
    [18] = LACKING(IQ3_XXS), [19] = LACKING(IQ1_S), [20] = GROUPS(IQ4_NL),   [21] = LACKING(IQ3_S),
    [22] = LACKING(IQ2_S),   [23] = GROUPS(IQ4_XS), [24] = PLAIN(I8),        [25] = PLAIN(I16),
    [26] = PLAIN(I32),       [27] = PLAIN(I64),     [28] = PLAIN(F64),       [29] = LACKING(IQ1_M),
    [30] = PLAIN(BF16),      [34] = LACKING(TQ1_0), [35] = LACKING(TQ2_0),   [39] = GROUPS(MXFP4),
};

/* The file has the innermost axis first. */
static void read_shape(tarry__gguf_cursor *cursor, tarry__layout *layout) {
    const uint64_t ndim = tarry__gguf_number(cursor, 4);
    if (ndim > MAX_AXES)
        tarry__gguf_check(cursor,
                          tarry__errorf(TARRY_ERR_LIMIT,
                                        "%" PRIu64 " dimensions are more than the limit of %d",
                                        ndim, MAX_AXES));
    layout->ndim = cursor->error ? 0 : (size_t)ndim;
    for (size_t axis = layout->ndim; axis-- > 0;) {
        layout->shape[axis] = (int64_t)tarry__gguf_number(cursor, 8);
        if (layout->shape[axis] < 0)
            tarry__gguf_check(cursor, tarry__malformed("a dimension is 2^63 or more"));
    }
}

static tarry_error *split_into_groups(tarry__layout *layout, tarry_scheme scheme) {
    const tarry__scheme_facts *facts = &tarry__schemes[scheme];
    if (layout->ndim == 0 || layout->shape[layout->ndim - 1] % facts->group_size != 0)
        return tarry__malformed("the rows of shape %s are not whole groups of %" PRId64
                                ", as %s needs",
                                TARRY__SHAPE(layout), facts->group_size, facts->name);
    layout->shape[layout->ndim - 1] /= facts->group_size;
    return tarry__layout_append(layout, facts->group_bytes, 0);
}

/* Its offset still counts from the start of the data. */
static tarry_error *add_tensor(tarry__contents *contents, const char *name, tarry__layout *layout,
                               uint64_t number, tarry__extent extent) {
    const tensor_type type =
        number < sizeof types / sizeof *types ? types[number] : (tensor_type){0};
    char unknown[32], *marked = NULL;
    snprintf(unknown, sizeof unknown, "GGUF type %" PRIu64, number);
    tarry__file_entry entry = {.about = {name, .dtype = type.dtype}, .extent = extent};
    tarry_error *error = NULL;
    size_t bytes = 0;
    if (!type.dtype)
        entry.about.unsupported = type.lacking ? type.lacking : unknown;
    else if (type.scheme != TARRY_NO_SCHEME && !(error = split_into_groups(layout, type.scheme)) &&
             asprintf(&marked, "%s" TARRY_SCHEME_SUFFIX, name, tarry_scheme_name(type.scheme)) < 0)
        return tarry__no_memory();
    if (!error && type.dtype)
        error = tarry__check_shape(type.dtype, layout->shape, layout->ndim, &bytes);
    entry.about.name = marked ? marked : name;
    entry.about.shape = layout->shape;
    entry.about.ndim = layout->ndim;
    entry.extent.size = entry.extent.stored_size = bytes;
    if (!error)
        error = tarry__contents_add(contents, &entry);
    free(marked);
    return error;
}

/* With their suffixes, two names might differ after all. */
static tarry_error *note_name(json_t *seen, const char *name) {
    if (json_object_get(seen, name))
        return tarry__malformed("two entries are named '%.200s'", name);
    return json_object_set_new_nocheck(seen, name, json_true()) == 0 ? NULL : tarry__no_memory();
}

static void read_tensors(tarry__contents *contents, tarry__gguf_cursor *cursor,
                         tarry__source *source, uint64_t count, uint64_t alignment) {
    json_t *seen = json_object();
    for (char *name; count-- > 0 && (name = tarry__gguf_text(cursor)); free(name)) {
        tarry__layout layout;
        read_shape(cursor, &layout);
        const uint64_t type = tarry__gguf_number(cursor, 4), offset = tarry__gguf_number(cursor, 8);
        if (!cursor->error && (offset % alignment != 0 || offset > INT64_MAX))
            cursor->error = tarry__malformed("its offset %" PRIu64 " is not a multiple of %" PRIu64
                                             " below 2^63",
                                             offset, alignment);
        if (!cursor->error)
            cursor->error =
                add_tensor(contents, name, &layout, type, tarry__plain_extent(source, offset, 0));
        if (cursor->error)
            cursor->error = tarry__error_wrap(cursor->error, "entry '%.200s'", name);
        else
            cursor->error = note_name(seen, name);
    }
    json_decref(seen);
}

static tarry_error *check_version(uint64_t magic, uint64_t version) {
    if (memcmp(&magic, TARRY__GGUF_MAGIC, 4) != 0)
        return tarry__malformed("the file does not start with " TARRY__GGUF_MAGIC);
    if (version == 2 || version == 3)
        return NULL;
    if (version > 0 && version % (1 << 24) == 0)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED, "the GGUF file is big-endian");
    return tarry__errorf(TARRY_ERR_UNSUPPORTED,
                         "the file is of GGUF version %" PRIu64 ", and Tarry reads 2 and 3",
                         version);
}

tarry_error *tarry__gguf_read(tarry__contents *contents, tarry__source *source) {
    tarry__gguf_cursor cursor = {.source = source};
    const uint64_t magic = tarry__gguf_number(&cursor, 4), version = tarry__gguf_number(&cursor, 4);
    tarry__gguf_check(&cursor, check_version(magic, version));
    const uint64_t tensors = tarry__gguf_number(&cursor, 8), pairs = tarry__gguf_number(&cursor, 8);
    tarry__gguf_check(&cursor, tarry__check_entry_count(tensors));
    const uint64_t alignment = tarry__gguf_read_metadata(contents, &cursor, pairs);
    read_tensors(contents, &cursor, source, tensors, alignment);
    free(cursor.text.items);
    if (cursor.error)
        return cursor.error;
    const uint64_t start = (cursor.position + alignment - 1) & -alignment;
    tarry__file_entry *entries = contents->entries.items;
    for (size_t i = 0; i < contents->entries.count; i++)
        entries[i].extent.offset += start;
    return tarry__contents_check_extents(contents, start, source->size, false);
}
