/* A file that is open for reading. Loads share it, and each reads at offsets of its own. */
#ifndef TARRY_ENGINE_SYSTEM_FILES_SOURCE_H
#define TARRY_ENGINE_SYSTEM_FILES_SOURCE_H

#include <time.h>

#include "engine/base/error.h"

/* A whole file in memory. It is counted apart, so that mapped arrays hold no descriptor. */
typedef struct {
    atomic_size_t references;
    char *data;
    size_t size;
} tarry__file_map;

typedef struct {
    atomic_size_t references;
    int descriptor;
    uint64_t size;
    uint64_t device, inode; /* which file it is, whatever its path */
    struct timespec modified;
    bool is_settled; /* it was written so long ago that another write would change `modified` */
    tarry__file_map *map; /* or NULL */
    char path[];
} tarry__source;

/* Takes the descriptor, even on failure. Anything but a regular file is refused. */
tarry_error *tarry__source_create(int descriptor, const char *path, tarry__source **out);
tarry_error *tarry__source_open(const char *path, tarry__source **out);

tarry__source *tarry__source_retain(tarry__source *source);
void tarry__source_release(tarry__source *source);

/* Whether its path still leads to this file. */
bool tarry__source_is_in_place(const tarry__source *source);

/* After reading: fails if the file has been written since it was opened. That would explain the
 * error of the reading, which it takes, and otherwise gives back. */
tarry_error *tarry__source_check_unchanged(const tarry__source *source, tarry_error *of_reading);

/* Reads exactly `size` bytes. */
tarry_error *tarry__source_read(const tarry__source *source, uint64_t offset, void *bytes,
                                size_t size);

/* Sets `map` where the system can, before the source is shared. */
void tarry__source_map(tarry__source *source);

tarry__file_map *tarry__file_map_retain(tarry__file_map *map);
void tarry__file_map_release(tarry__file_map *map);

#endif
