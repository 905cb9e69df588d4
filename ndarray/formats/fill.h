/* Filling chunks with the data of entries. A chunk holds the elements in the file's order. */
#ifndef TARRY_FORMATS_FILL_H
#define TARRY_FORMATS_FILL_H

#include "ndarray/core/chunk.h"
#include "ndarray/formats/base/contents.h"

typedef struct {
    const tarry__file_entry *entry;
    tarry__chunk *chunk;
} tarry__filling;

/* Whether filling would map the entry. Bools other than 0 and 1 are copied even so. */
bool tarry__file_entry_can_map(const tarry__file_entry *entry);

/* Whether filling has to read the data, to copy it or to check it. */
bool tarry__file_entry_needs_reading(const tarry__file_entry *entry);

/* Takes an error or NULL, and gives it back with the names of the file and the entry. */
tarry_error *tarry__file_entry_error(const tarry__file_entry *entry, tarry_error *error);

/* Maps or reads each entry, and fails if its file has changed since it was opened. Errors name the
 * file and the entry.
 *
 * `task` overwrites the chunks, and has prepared those that cannot be mapped. With NULL the chunks
 * are new and nobody else knows them, and the call waits for no work except to get memory. */
tarry_error *tarry__fill(tarry_engine *engine, const tarry__filling *fillings, size_t count,
                         tarry_task *task);

#endif
