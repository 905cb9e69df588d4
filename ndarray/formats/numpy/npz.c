/* Reading .npz.
 *
 * libzip reads the directory. Its handles serve one thread at a time, so each member is noted as an
 * extent of the file instead, which lets members load in parallel and be mapped. */
#include "ndarray/formats/numpy/npz.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/text.h"
#include "engine/system/files/path.h"
#include "ndarray/formats/numpy/archive.h"
#include "ndarray/formats/numpy/npy.h"

/* Deflate cannot do better, so a size past this is a lie, and gets no memory. */
enum {
    MAX_COMPRESSION = 1032
};

static tarry_error *unsupported(const char *what) {
    return tarry__errorf(TARRY_ERR_UNSUPPORTED, "it is %s", what);
}

static tarry_error *check_readable(const zip_stat_t *member) {
    if (member->encryption_method != ZIP_EM_NONE)
        return unsupported("encrypted");
    if (member->comp_method != ZIP_CM_STORE && member->comp_method != ZIP_CM_DEFLATE)
        return unsupported("compressed with another method than deflate");
    return member->size < TARRY__NPY_MAGIC_SIZE ? unsupported("not an array") : NULL;
}

static tarry_error *locate(tarry__archive *archive, const zip_stat_t *member,
                           tarry__extent *extent) {
    extent->stored_size = member->comp_size;
    extent->size = member->size;
    extent->checksum = member->crc;
    extent->has_checksum = true;
    extent->deflated = member->comp_method == ZIP_CM_DEFLATE;
    if (extent->deflated ? extent->size / MAX_COMPRESSION >= extent->stored_size
                         : extent->size != extent->stored_size)
        return tarry__malformed("%" PRIu64 " stored bytes cannot hold the declared %" PRIu64,
                                extent->stored_size, extent->size);
    return tarry__archive_locate(archive, member->index, &extent->offset);
}

/* As in NumPy, the content tells what is an array, whatever the member is called. */
static tarry_error *add_member(tarry__contents *contents, const char *name, tarry__archive *archive,
                               const zip_stat_t *member, tarry__source *source) {
    tarry__reader reader = {.extent.source = source};
    char magic[TARRY__NPY_MAGIC_SIZE];
    tarry_error *error = check_readable(member);
    if (!error)
        error = locate(archive, member, &reader.extent);
    if (!error)
        error = tarry__reader_read(&reader, magic, sizeof magic);
    if (!error)
        error = memcmp(magic, TARRY__NPY_MAGIC, sizeof magic) == 0
                    ? tarry__npy_add(contents, name, &reader)
                    : unsupported("not an array");
    tarry__reader_close(&reader);
    if (!error)
        return NULL;
    return tarry__contents_add_refused(contents, name, tarry__plain_extent(source, 0, 0), error);
}

/* libzip takes a name with a control character for CP437, and would turn that into a symbol. */
static const char *path_of(const tarry__archive *archive, uint64_t index) {
    const char *raw = zip_get_name(archive->zip, index, ZIP_FL_ENC_RAW);
    return raw && tarry__is_utf8(raw) ? raw : zip_get_name(archive->zip, index, 0);
}

/* Folders, and the notes that macOS adds to each file. */
static bool is_clutter(const char *path) {
    return tarry__path_ends_with(path, "/") ||
           (strncmp(path, "__MACOSX/", strlen("__MACOSX/")) == 0 &&
            strncmp(tarry__path_name(path), "._", 2) == 0);
}

/* Fills `members` with the index of each path. An archive is updated by appending, so the last
 * member with a path counts, as in NumPy. */
static tarry_error *list_members(const tarry__archive *archive, uint64_t count, json_t *members) {
    for (uint64_t index = 0; index < count; index++) {
        const char *path = path_of(archive, index);
        if (!path)
            return tarry__archive_error(archive);
        if (!is_clutter(path) &&
            json_object_set_new_nocheck(members, path, json_integer((json_int_t)index)) != 0)
            return tarry__no_memory();
    }
    return NULL;
}

/* The path without ".npy", unless that is another member's name. Gives NULL when out of memory. */
static char *name_of(const char *path, const json_t *members) {
    char *name = strdup(path);
    if (!name)
        return NULL;
    bool is_taken = true;
    while (is_taken && tarry__path_ends_with(name, ".npy")) {
        name[strlen(name) - strlen(".npy")] = '\0';
        is_taken = json_object_get(members, name);
    }
    size_t size = strlen(path) - (is_taken ? 0 : strlen(".npy"));
    *(char *)mempcpy(name, path, size) = '\0';
    return name;
}

static tarry_error *add_members(tarry__contents *contents, tarry__archive *archive, json_t *members,
                                tarry__source *source) {
    const char *path;
    json_t *index;
    json_object_foreach (members, path, index) {
        zip_stat_t member;
        if (zip_stat_index(archive->zip, (uint64_t)json_integer_value(index), 0, &member) != 0)
            return tarry__archive_error(archive);
        char *name = name_of(path, members);
        tarry_error *error =
            name ? add_member(contents, name, archive, &member, source) : tarry__no_memory();
        free(name);
        if (error)
            return tarry__error_wrap(error, "member '%s'", path);
    }
    return NULL;
}

static tarry_error *refuse_pytorch(const tarry__contents *contents) {
    const tarry__file_entry *entries = contents->entries.items;
    bool has_pickle = false;
    for (size_t i = 0; i < contents->entries.count; i++) {
        if (!entries[i].refusal)
            return NULL;
        has_pickle |= tarry__path_ends_with(entries[i].about.name, "/data.pkl");
    }
    return has_pickle ? tarry__errorf(TARRY_ERR_UNSUPPORTED,
                                      "the file is a PyTorch pickle, which Tarry never runs")
                      : NULL;
}

/* The caller frees the result, even after a failure. */
static tarry_error *join_member_comments(tarry__archive *archive, uint64_t count, char **out) {
    size_t length = 0;
    FILE *stream = open_memstream(out, &length);
    if (!stream)
        return tarry__no_memory();
    for (uint64_t i = 0; i < count; i++) {
        const char *part = zip_file_get_comment(archive->zip, i, NULL, ZIP_FL_ENC_RAW);
        fputs(part ? part : "", stream);
    }
    return tarry__text_close(stream, out);
}

/* A tree's outline, of whichever version, is the only comment that counts as metadata. Where the
 * archive's comment has its key alone, it is spread over the members' comments. */
static tarry_error *read_comment(tarry__contents *contents, tarry__archive *archive,
                                 uint64_t count) {
    static const char prefix[] = "__tarry_tree_v";
    const char *comment = zip_get_archive_comment(archive->zip, NULL, ZIP_FL_ENC_RAW);
    const char *equals = comment ? strchr(comment, '=') : NULL;
    if (!equals || strncmp(comment, prefix, strlen(prefix)) != 0)
        return NULL;
    char *key = strndup(comment, (size_t)(equals - comment)), *joined = NULL;
    if (!key)
        return tarry__no_memory();
    tarry_error *error = equals[1] ? NULL : join_member_comments(archive, count, &joined);
    const char *outline = joined ? joined : equals + 1;
    if (!error && !(tarry__is_utf8(key) && tarry__is_utf8(outline)))
        error = tarry__malformed("the outline in the zip comment is not UTF-8");
    if (!error)
        error = tarry__contents_add_metadata(contents, key, outline);
    free(joined);
    free(key);
    return error;
}

tarry_error *tarry__npz_read(tarry__contents *contents, tarry__source *source) {
    tarry__archive archive;
    tarry_error *error = tarry__archive_open(&archive, source);
    if (error)
        return error;
    uint64_t count = (uint64_t)zip_get_num_entries(archive.zip, 0);
    json_t *members = json_object();
    error = members ? tarry__check_entry_count(count) : tarry__no_memory();
    if (!error)
        error = list_members(&archive, count, members);
    if (!error)
        error = add_members(contents, &archive, members, source);
    json_decref(members);
    if (!error)
        error = refuse_pytorch(contents);
    if (!error)
        error = read_comment(contents, &archive, count);
    zip_discard(archive.zip);
    return error ? error : tarry__contents_check_extents(contents, 0, source->size, false);
}
