/* libzip on a source or a draft. By path, it would open the file anew and make temporary files
 * itself. */
#ifndef TARRY_FORMATS_NUMPY_ARCHIVE_H
#define TARRY_FORMATS_NUMPY_ARCHIVE_H

#include <zip.h>

#include "engine/system/files/draft.h"
#include "engine/system/files/source.h"

typedef struct {
    zip_t *zip;
    const tarry__source *source; /* borrowed, if the archive is read */
    tarry__draft *draft;         /* borrowed, if it is written */
    uint64_t position;
    zip_error_t error;
} tarry__archive;

/* The first reads a file's directory, and the second starts a new archive. The struct stays in
 * place until `zip` is closed or discarded. */
tarry_error *tarry__archive_open(tarry__archive *archive, const tarry__source *source);
tarry_error *tarry__archive_start(tarry__archive *archive, tarry__draft *draft);

/* The error of the last call on `zip`. */
TARRY__MAKES_ERROR tarry_error *tarry__archive_error(const tarry__archive *archive);

/* Where the stored bytes of a member start, if it has any. */
tarry_error *tarry__archive_locate(tarry__archive *archive, uint64_t index, uint64_t *offset);

#endif
