/* A draft is a new file that takes the place of its target in one step, or not at all.
 *
 * Where the file system allows, it has no name until it is complete, so that even a kill leaves
 * nothing behind. Elsewhere it has a hidden name beside the target. A draft is locked while it has
 * such a name, so one that is not locked was left by a kill. */
#ifndef TARRY_ENGINE_SYSTEM_FILES_DRAFT_H
#define TARRY_ENGINE_SYSTEM_FILES_DRAFT_H

#include "engine/base/error.h"

/* Zero is a draft that is not open. */
typedef struct {
    const char *target; /* borrowed: absolute, and not a link */
    char *temporary;    /* the name that it has meanwhile, or NULL */
    int descriptor;
    uint64_t size;
} tarry__draft;

/* Takes the attributes of the file at `model`, if there is one, and fails if the process may not
 * write that file. Close the draft after a failure too. */
tarry_error *tarry__draft_open(tarry__draft *draft, const char *target, const char *model);

/* The fallback of the above, which leaves the permissions alone. */
tarry_error *tarry__draft_open_named(tarry__draft *draft, const char *target, unsigned mode);

/* The first appends, and the second writes anywhere. */
tarry_error *tarry__draft_write(tarry__draft *draft, const void *bytes, size_t size);
tarry_error *tarry__draft_write_at(tarry__draft *draft, uint64_t offset, const void *bytes,
                                   size_t size);

/* Waits until the data is on the disk. */
tarry_error *tarry__draft_sync(tarry__draft *draft);

/* Gives the draft a temporary name, unless it has one. */
tarry_error *tarry__draft_name(tarry__draft *draft);

/* After the sync: puts the draft in place. After a failure the target is as it was. */
tarry_error *tarry__draft_commit(tarry__draft *draft);

/* The same, unless the target exists. That is no failure, but sets `*taken`. Until then, the
 * draft may be given another target in the same folder. */
tarry_error *tarry__draft_commit_new(tarry__draft *draft, bool *taken);

/* Discards the draft, unless it was committed. */
void tarry__draft_close(tarry__draft *draft);

/* Removes the drafts that killed saves have left in the folder of `path`. */
void tarry__draft_sweep(const char *path);

#endif
