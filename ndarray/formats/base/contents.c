/* Collecting a file's entries and metadata, and checking them against each other. */
#include "ndarray/formats/base/contents.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

tarry_error *tarry__check_entry_count(uint64_t count) {
    if (count <= TARRY__MAX_ENTRIES)
        return NULL;
    return tarry__errorf(TARRY_ERR_LIMIT, "%" PRIu64 " entries are more than the limit of %d",
                         count, TARRY__MAX_ENTRIES);
}

tarry_error *tarry__contents_open(tarry__contents *contents, const char *path,
                                  tarry__source **out) {
    tarry__source *source = NULL;
    const tarry__open_hook *hook = &contents->before_open;
    tarry_error *error = hook->run ? hook->run(hook->data, path) : NULL;
    if (error || (error = tarry__source_open(path, &source))) {
        contents->lacked_descriptor = error->number == EMFILE || error->number == ENFILE;
        return error;
    }
    tarry__source **slot = tarry__growable_extend(&contents->sources, sizeof *slot, 1);
    if (!slot) {
        tarry__source_release(source);
        return tarry__no_memory();
    }
    *out = *slot = source;
    return NULL;
}

static tarry_scheme scheme_of(const tarry_file_entry *about) {
    const char *dot = strrchr(about->name, '.'); /* a weight saved by itself has none */
    if (about->dtype != TARRY_U8 || about->ndim < 2)
        return TARRY_NO_SCHEME;
    for (tarry_scheme scheme = 0; tarry_scheme_name(scheme); scheme++) {
        char own[32];
        snprintf(own, sizeof own, TARRY_SCHEME_SUFFIX, tarry_scheme_name(scheme));
        if (strcmp(dot ? dot + 1 : about->name, own + 1) == 0 &&
            tarry_scheme_group_size(scheme, about->shape[about->ndim - 1]))
            return scheme;
    }
    return TARRY_NO_SCHEME;
}

tarry_error *tarry__contents_add(tarry__contents *contents, const tarry__file_entry *entry) {
    const tarry_file_entry *about = &entry->about;
    size_t shape_size = about->ndim * sizeof *about->shape;
    size_t name_size = strlen(about->name) + 1;
    size_t dtype_size = about->unsupported ? strlen(about->unsupported) + 1 : 0;
    char *block = malloc(shape_size + name_size + dtype_size);
    tarry__file_entry *added =
        block ? tarry__growable_extend(&contents->entries, sizeof *added, 1) : NULL;
    if (!added) {
        free(block);
        return tarry__no_memory();
    }
    *added = *entry;
    added->about.scheme = scheme_of(about);
    added->about.shape = shape_size > 0 ? memcpy(block, about->shape, shape_size) : block;
    added->about.name = memcpy(block + shape_size, about->name, name_size);
    if (about->unsupported)
        added->about.unsupported =
            memcpy(block + shape_size + name_size, about->unsupported, dtype_size);
    return NULL;
}

tarry_error *tarry__contents_add_refused(tarry__contents *contents, const char *name,
                                         tarry__extent extent, tarry_error *why) {
    if (why->code == TARRY_ERR_NO_MEMORY || why->code == TARRY_ERR_IO)
        return why;
    tarry__file_entry entry = {
        .about = {name, .unsupported = why->message}, .extent = extent, .refusal = why->code};
    tarry_error *error = tarry__contents_add(contents, &entry);
    tarry_error_release(why);
    return error;
}

tarry_error *tarry__contents_add_metadata(tarry__contents *contents, const char *key,
                                          const char *value) {
    size_t key_size = strlen(key) + 1, value_size = strlen(value) + 1;
    char *block = malloc(key_size + value_size);
    tarry_metadata *added =
        block ? tarry__growable_extend(&contents->metadata, sizeof *added, 1) : NULL;
    if (!added) {
        free(block);
        return tarry__no_memory();
    }
    added->key = memcpy(block, key, key_size);
    added->value = memcpy(block + key_size, value, value_size);
    return NULL;
}

static const tarry__file_entry *entry_behind(const void *slot) {
    return *(const tarry__file_entry *const *)slot;
}

static int compare_with_name(const void *name, const void *slot) {
    return strcmp(name, entry_behind(slot)->about.name);
}

static int compare_names(const void *left, const void *right) {
    return compare_with_name(entry_behind(left)->about.name, right);
}

/* An empty extent comes before the one that starts at the same place. */
static int compare_extents(const void *left, const void *right) {
    const tarry__extent *a = &entry_behind(left)->extent, *b = &entry_behind(right)->extent;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return (a->stored_size > b->stored_size) - (a->stored_size < b->stored_size);
}

/* Gives NULL when out of memory. */
static const tarry__file_entry **sort_entries(const tarry__contents *contents,
                                              int (*compare)(const void *, const void *)) {
    const tarry__file_entry *entries = contents->entries.items;
    size_t count = contents->entries.count;
    const tarry__file_entry **sorted = calloc(count + 1, sizeof *sorted);
    if (!sorted)
        return NULL;
    for (size_t i = 0; i < count; i++)
        sorted[i] = &entries[i];
    qsort(sorted, count, sizeof *sorted, compare);
    return sorted;
}

tarry_error *tarry__contents_index(tarry__contents *contents) {
    const tarry__file_entry **sorted = contents->by_name = sort_entries(contents, compare_names);
    if (!sorted)
        return tarry__no_memory();
    for (size_t i = 1; i < contents->entries.count; i++) {
        if (compare_names(&sorted[i - 1], &sorted[i]) == 0)
            return tarry__malformed("two entries are named '%s'", sorted[i]->about.name);
    }
    return NULL;
}

const tarry__file_entry *tarry__contents_find(const tarry__contents *contents, const char *name) {
    const void *slot = bsearch(name, contents->by_name, contents->entries.count,
                               sizeof *contents->by_name, compare_with_name);
    return slot ? entry_behind(slot) : NULL;
}

typedef struct {
    const char *stem;
    char suffix[32];
} marked_name;

static int compare_with_marked(const void *key, const void *slot) {
    const marked_name *wanted = key;
    const char *name = entry_behind(slot)->about.name;
    const size_t length = strlen(wanted->stem);
    const int order = strncmp(wanted->stem, name, length);
    return order != 0 ? order : strcmp(wanted->suffix, name + length);
}

const tarry__file_entry *tarry__contents_find_weight(const tarry__contents *contents,
                                                     const char *name) {
    const tarry__file_entry *entry = tarry__contents_find(contents, name);
    for (tarry_scheme scheme = 0; !entry && tarry_scheme_name(scheme); scheme++) {
        marked_name wanted = {.stem = name};
        snprintf(wanted.suffix, sizeof wanted.suffix, TARRY_SCHEME_SUFFIX,
                 tarry_scheme_name(scheme));
        const void *slot = bsearch(&wanted, contents->by_name, contents->entries.count,
                                   sizeof *contents->by_name, compare_with_marked);
        entry = slot && entry_behind(slot)->about.scheme == scheme ? entry_behind(slot) : NULL;
    }
    return entry;
}

tarry_error *tarry__contents_check_extents(const tarry__contents *contents, uint64_t start,
                                           uint64_t end, bool packed) {
    const tarry__file_entry **sorted = sort_entries(contents, compare_extents);
    if (!sorted)
        return tarry__no_memory();
    tarry_error *error = NULL;
    uint64_t reached = start;
    const char *previous = "";
    for (size_t i = 0; !error && i < contents->entries.count; i++) {
        const char *name = sorted[i]->about.name;
        uint64_t offset = sorted[i]->extent.offset, size = sorted[i]->extent.stored_size;
        if (offset > end || size > end - offset)
            error = tarry__malformed("truncated: entry '%s' takes %" PRIu64 " bytes from byte "
                                     "%" PRIu64 ", but the file has %" PRIu64,
                                     name, size, offset, end);
        else if (offset < reached && size > 0)
            error = tarry__malformed("entries '%s' and '%s' overlap", previous, name);
        else if (offset > reached && packed)
            error = tarry__malformed("the %" PRIu64 " bytes before entry '%s' belong to no entry",
                                     offset - reached, name);
        if (size > 0) {
            reached = offset + size;
            previous = name;
        }
    }
    free(sorted);
    if (!error && packed && reached < end)
        error = tarry__malformed("the last %" PRIu64 " bytes belong to no entry", end - reached);
    return error;
}

void tarry__contents_free(tarry__contents *contents) {
    const tarry__file_entry *entries = contents->entries.items;
    const tarry_metadata *metadata = contents->metadata.items;
    tarry__source **sources = contents->sources.items;
    for (size_t i = 0; i < contents->entries.count; i++)
        free((void *)entries[i].about.shape);
    for (size_t i = 0; i < contents->metadata.count; i++)
        free((void *)metadata[i].key);
    for (size_t i = 0; i < contents->sources.count; i++)
        tarry__source_release(sources[i]);
    free(contents->entries.items);
    free(contents->metadata.items);
    free(contents->sources.items);
    free(contents->by_name);
    *contents = (tarry__contents){.before_open = contents->before_open};
}
