/* Replacing a set of files in one step. The files, or shards, are named by an index, and replacing
 * the index is the step. A journal covers the time in which there are shards that no index names.
 * It lists the new shards and the old ones, so that a later save can remove the right ones after a
 * kill. It is a hidden file beside the shards, and its lock lets in one save at a time.
 *
 * A shard is removed only if it is the very file that was listed, and only on proof of how the save
 * ended: the index is the listed draft, or that draft still had its temporary name and is gone. */
#ifndef TARRY_ENGINE_SYSTEM_FILES_JOURNAL_H
#define TARRY_ENGINE_SYSTEM_FILES_JOURNAL_H

#include "engine/base/growable.h"
#include "engine/system/files/draft.h"

enum {
    TARRY__JOURNAL_MAX_RECORDS = 1 << 19 /* no more are read back */
};

typedef enum {
    TARRY__JOURNAL_INDEX = 1,
    TARRY__JOURNAL_DRAFT, /* of the index */
    TARRY__JOURNAL_NEW_SHARD,
    TARRY__JOURNAL_OLD_SHARD
} tarry__journal_role;

/* Zero is a journal that is not open. */
typedef struct {
    char *path;
    int descriptor; /* or -1 where the file system has no locks, and the list is only in memory */
    tarry__growable records;
} tarry__journal;

/* Opens the journal in the folder of `index`. If another save has it, it stays closed and `*busy`
 * is set. Close the journal after a failure too. */
tarry_error *tarry__journal_open(tarry__journal *journal, const char *index, bool *busy);

/* Lists a file that has or will have the last part of `path` as its name. `draft` is the file, or
 * with NULL it is the one at `path`, if there is one. */
tarry_error *tarry__journal_add(tarry__journal *journal, tarry__journal_role role, const char *path,
                                const tarry__draft *draft);

/* Puts the list on the disk. */
tarry_error *tarry__journal_write(tarry__journal *journal);

/* Removes the shards in that role, and then the journal. */
void tarry__journal_close(tarry__journal *journal, tarry__journal_role unwanted);

/* Cleans up after a killed save in the folder of `path`, if there was one. It needs that save's
 * draft, so it comes before tarry__draft_sweep. */
void tarry__journal_sweep(const char *path);

#endif
