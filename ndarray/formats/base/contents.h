/* What a file's headers say: its entries, where their data lies, and its metadata.
 *
 * Each format has one function that fills this in. They check all that can be checked without
 * reading the data, and know nothing of engines, so the fuzz targets call them directly. */
#ifndef TARRY_FORMATS_BASE_CONTENTS_H
#define TARRY_FORMATS_BASE_CONTENTS_H

#include <tarry/file.h>

#include "engine/base/growable.h"
#include "ndarray/formats/base/reader.h"

/* safetensors is little-endian, and the writers copy elements as they lie in memory. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files need a little-endian machine");

enum {
    TARRY__MAX_ENTRIES = 250000
};

typedef struct {
    tarry_file_entry about;
    tarry__extent extent; /* a header, if there is one, the data, and in a zip maybe more */
    size_t header_size;
    bool big_endian, column_major;
    tarry_code refusal; /* if set, loading fails so, and `about.unsupported` is the message */
} tarry__file_entry;

/* If it has a function, that runs before each file is opened, and may fail the opening. */
typedef struct {
    tarry_error *(*run)(void *data, const char *path);
    void *data;
} tarry__open_hook;

/* Zero is empty. */
typedef struct {
    tarry_format format;
    tarry__growable entries;  /* of tarry__file_entry; each owns the memory at its shape */
    tarry__growable metadata; /* of tarry_metadata; each owns the memory at its key */
    tarry__growable sources;  /* of tarry__source *, retained */
    const tarry__file_entry **by_name;
    tarry__open_hook before_open;
    bool lacked_descriptor; /* opening failed, and may work once another file is closed */
} tarry__contents;

/* Leaves them empty, but keeps their hook. */
void tarry__contents_free(tarry__contents *contents);

/* NULL for an unknown name. */
const tarry__file_entry *tarry__contents_find(const tarry__contents *contents, const char *name);

/* The same, or else a quantised weight that has this name before its suffix. */
const tarry__file_entry *tarry__contents_find_weight(const tarry__contents *contents,
                                                     const char *name);

/* The rest is for the formats. This gives a source that the contents own. */
tarry_error *tarry__contents_open(tarry__contents *contents, const char *path, tarry__source **out);

/* Both copy the text and the shape. An entry gets its scheme from its name. */
tarry_error *tarry__contents_add(tarry__contents *contents, const tarry__file_entry *entry);
tarry_error *tarry__contents_add_metadata(tarry__contents *contents, const char *key,
                                          const char *value);

/* Adds an entry that cannot be loaded, so that the others can. It takes the error, and gives back
 * one that is not about the entry alone. */
tarry_error *tarry__contents_add_refused(tarry__contents *contents, const char *name,
                                         tarry__extent extent, tarry_error *why);

/* After the last entry: makes the entries findable, and refuses a name that comes twice. */
tarry_error *tarry__contents_index(tarry__contents *contents);

/* Checks that the entries lie apart between `start` and `end`, and if `packed` that they leave no
 * byte out. */
tarry_error *tarry__contents_check_extents(const tarry__contents *contents, uint64_t start,
                                           uint64_t end, bool packed);

/* Refuses a count past TARRY__MAX_ENTRIES. */
tarry_error *tarry__check_entry_count(uint64_t count);

#endif
