/* What drafts and journals have in common: each is a file that a save writes while it holds the
 * file's lock. The lock ends with its process, which tells a live save's files from a killed one's.
 */
#ifndef TARRY_ENGINE_SYSTEM_FILES_WORK_FILE_H
#define TARRY_ENGINE_SYSTEM_FILES_WORK_FILE_H

#include <tarry/error.h>

typedef enum {
    TARRY__LOCK_TAKEN,
    TARRY__LOCK_BUSY, /* somebody else has it, or the path leads elsewhere by now */
    TARRY__LOCK_UNSUPPORTED
} tarry__lock_outcome;

/* Tries to lock the file that was opened from `path`. Only who has the lock removes that name. */
tarry__lock_outcome tarry__work_file_lock(int descriptor, const char *path);

/* Unlocks first, as a forked child may share the descriptor. */
void tarry__work_file_close(int descriptor);

/* Whether `path` itself, and no link, names the open file. */
bool tarry__work_file_is_at(int descriptor, const char *path);

/* Writes all the bytes. */
tarry_error *tarry__work_file_write(int descriptor, uint64_t offset, const void *bytes,
                                    size_t size);

/* Waits until the data is on the disk. */
tarry_error *tarry__work_file_sync(int descriptor);

#endif
