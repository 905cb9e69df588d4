/* The records of a journal, and what they prove about a save that was killed. */
#include "engine/system/files/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/system/descriptors.h"
#include "engine/system/files/path.h"
#include "engine/system/files/work_file.h"

/* Device numbers are left out, as they change from one boot to the next. */
typedef struct {
    uint64_t inode, size, seconds, nanoseconds;
} stamp;

typedef struct {
    uint64_t role;
    stamp stamp;
    char name[NAME_MAX + 1];
} record;

static stamp stamp_of(const struct stat *status) {
    return (stamp){status->st_ino, (uint64_t)status->st_size, (uint64_t)status->st_mtim.tv_sec,
                   (uint64_t)status->st_mtim.tv_nsec};
}

static bool has_stamp(const struct stat *status, const record *listed) {
    stamp found = stamp_of(status);
    return memcmp(&found, &listed->stamp, sizeof found) == 0;
}

static bool remove_if_listed(const char *beside, const record *listed) {
    char *path = tarry__path_beside(beside, listed->name);
    struct stat status;
    bool removed =
        path && lstat(path, &status) == 0 && has_stamp(&status, listed) && unlink(path) == 0;
    free(path);
    return removed;
}

static void remove_shards(const tarry__journal *journal, tarry__journal_role role) {
    const record *records = journal->records.items;
    for (size_t i = 0; i < journal->records.count; i++) {
        if (records[i].role == role)
            remove_if_listed(journal->path, &records[i]);
    }
}

/* Whoever reads a journal acts on it, so each user has their own. */
static char *path_of_journal(const char *beside) {
    char name[48];
    snprintf(name, sizeof name, ".tarry-journal-%ju.tmp", (uintmax_t)geteuid());
    return tarry__path_beside(beside, name);
}

static void read_records(tarry__journal *journal) {
    struct stat status;
    if (fstat(journal->descriptor, &status) != 0 || status.st_uid != geteuid())
        return;
    record next, *added;
    for (off_t at = 0; journal->records.count < TARRY__JOURNAL_MAX_RECORDS &&
                       pread(journal->descriptor, &next, sizeof next, at) == sizeof next &&
                       memchr(next.name, '\0', sizeof next.name) && !strchr(next.name, '/') &&
                       (added = tarry__growable_extend(&journal->records, sizeof next, 1));
         at += (off_t)sizeof next)
        *added = next;
}

/* Removing the draft first also stops a save that is alive behind a lock that we cannot see. */
static void finish_killed_save(tarry__journal *journal) {
    read_records(journal);
    const record *records = journal->records.items;
    if (journal->records.count > 2 && records[0].role == TARRY__JOURNAL_INDEX &&
        records[1].role == TARRY__JOURNAL_DRAFT) {
        char *index = tarry__path_beside(journal->path, records[0].name), *target = NULL;
        struct stat status;
        if (index)
            tarry_error_release(tarry__path_follow(index, &target));
        if (target && stat(target, &status) == 0 && has_stamp(&status, &records[1]))
            remove_shards(journal, TARRY__JOURNAL_OLD_SHARD);
        else if (target && remove_if_listed(target, &records[1]))
            remove_shards(journal, TARRY__JOURNAL_NEW_SHARD);
        free(index);
        free(target);
    }
    journal->records.count = 0;
}

/* Leaves the descriptor open only if the lock is taken. */
static tarry__lock_outcome try_to_lock(tarry__journal *journal) {
    tarry__lock_outcome outcome = tarry__work_file_lock(journal->descriptor, journal->path);
    if (outcome != TARRY__LOCK_TAKEN) {
        close(journal->descriptor);
        journal->descriptor = -1;
    }
    return outcome;
}

static int open_journal(const char *path, int flags) {
    return tarry__open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | flags, S_IRUSR | S_IWUSR);
}

tarry_error *tarry__journal_open(tarry__journal *journal, const char *index, bool *busy) {
    *busy = false;
    *journal = (tarry__journal){.path = path_of_journal(index), .descriptor = -1};
    if (!journal->path)
        return tarry__no_memory();
    if ((journal->descriptor = open_journal(journal->path, O_CREAT)) < 0)
        return tarry__system_error("create a file in its folder", errno);
    tarry__lock_outcome outcome = try_to_lock(journal);
    if (outcome == TARRY__LOCK_BUSY) {
        *busy = true;
        free(journal->path);
        *journal = (tarry__journal){0};
        return NULL;
    }
    if (outcome == TARRY__LOCK_TAKEN)
        finish_killed_save(journal);
    else
        unlink(journal->path);
    return tarry__journal_add(journal, TARRY__JOURNAL_INDEX, index, NULL);
}

tarry_error *tarry__journal_add(tarry__journal *journal, tarry__journal_role role, const char *path,
                                const tarry__draft *draft) {
    struct stat status = {0};
    const char *name = tarry__path_name(path);
    if (strlen(name) > NAME_MAX)
        return tarry__system_error("create it", ENAMETOOLONG);
    if ((draft ? fstat(draft->descriptor, &status) : lstat(path, &status)) != 0 && errno != ENOENT)
        return tarry__system_error("look at it", errno);
    record *added = tarry__growable_extend(&journal->records, sizeof *added, 1);
    if (!added)
        return tarry__no_memory();
    *added = (record){.role = role, .stamp = stamp_of(&status)};
    memcpy(added->name, name, strlen(name) + 1);
    return NULL;
}

tarry_error *tarry__journal_write(tarry__journal *journal) {
    if (journal->descriptor < 0)
        return NULL;
    if (ftruncate(journal->descriptor, 0) != 0)
        return tarry__system_error("write", errno);
    tarry_error *error = tarry__work_file_write(journal->descriptor, 0, journal->records.items,
                                                journal->records.count * sizeof(record));
    return error ? error : tarry__work_file_sync(journal->descriptor);
}

void tarry__journal_close(tarry__journal *journal, tarry__journal_role unwanted) {
    remove_shards(journal, unwanted);
    if (journal->path && journal->descriptor >= 0) {
        unlink(journal->path);
        tarry__work_file_close(journal->descriptor);
    }
    free(journal->records.items);
    free(journal->path);
    *journal = (tarry__journal){0};
}

void tarry__journal_sweep(const char *path) {
    tarry__journal journal = {.path = path_of_journal(path), .descriptor = -1};
    if (journal.path && (journal.descriptor = open_journal(journal.path, 0)) >= 0 &&
        try_to_lock(&journal) == TARRY__LOCK_TAKEN)
        finish_killed_save(&journal);
    tarry__journal_close(&journal, TARRY__JOURNAL_NEW_SHARD);
}
