/* Making drafts, naming them, putting them in place, and sweeping up those that were left. */
#include "engine/system/files/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/bounds.h"
#include "engine/system/descriptors.h"
#include "engine/system/files/attributes.h"
#include "engine/system/files/path.h"
#include "engine/system/files/work_file.h"

#define DESCRIPTORS "/proc/self/fd"

/* Temporary names are numbered, and a draft takes the lowest that is free. So a sweep finds them
 * without listing the folder, which may be huge. */
enum {
    MAX_NAMES = 1 << 16,
    SWEEP_GAP = 16 /* so many free names in a row end a sweep */
};

static char *temporary_path(const char *beside, unsigned number) {
    char name[32];
    snprintf(name, sizeof name, ".tarry-draft-%u.tmp", number);
    return tarry__path_beside(beside, name);
}

void tarry__draft_sweep(const char *path) {
    for (unsigned number = 0, gap = 0; gap < SWEEP_GAP && number < MAX_NAMES; number++) {
        char *left = temporary_path(path, number);
        struct stat status;
        bool exists = left && lstat(left, &status) == 0;
        int descriptor = exists && S_ISREG(status.st_mode)
                             ? tarry__open(left, O_WRONLY | O_NOFOLLOW | O_NONBLOCK, 0)
                             : -1;
        if (descriptor >= 0) {
            if (tarry__work_file_lock(descriptor, left) == TARRY__LOCK_TAKEN)
                unlink(left);
            tarry__work_file_close(descriptor);
        }
        gap = exists ? 0 : gap + 1;
        free(left);
    }
}

static int open_folder(const char *target, int flags, unsigned mode) {
    char *folder = tarry__path_beside(target, ".");
    int descriptor = folder ? tarry__open(folder, flags, mode) : -1;
    free(folder);
    return descriptor;
}

static bool link_nameless(const tarry__draft *draft, const char *path) {
    char own[sizeof DESCRIPTORS + 16];
    snprintf(own, sizeof own, DESCRIPTORS "/%d", draft->descriptor);
    return linkat(AT_FDCWD, own, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

/* A sweep may take the new file before it is locked, and the name then counts as in use. */
static bool create_locked(tarry__draft *draft, const char *path, unsigned mode) {
    draft->descriptor = tarry__open(path, O_WRONLY | O_CREAT | O_EXCL, mode);
    if (draft->descriptor >= 0 &&
        tarry__work_file_lock(draft->descriptor, path) == TARRY__LOCK_BUSY) {
        close(draft->descriptor);
        draft->descriptor = -1;
        errno = EEXIST;
    }
    return draft->descriptor >= 0;
}

/* Links the draft under an unused name, or creates it there if it does not exist yet. */
static tarry_error *take_temporary_name(tarry__draft *draft, unsigned mode) {
    bool exists = draft->descriptor >= 0;
    if (exists)
        flock(draft->descriptor, LOCK_EX | LOCK_NB);
    int failure = EEXIST;
    for (unsigned number = 0; failure == EEXIST && number < MAX_NAMES; number++) {
        char *path = temporary_path(draft->target, number);
        if (!path)
            return tarry__no_memory();
        if (exists ? link_nameless(draft, path) : create_locked(draft, path, mode)) {
            draft->temporary = path;
            return NULL;
        }
        failure = errno;
        free(path);
    }
    return tarry__system_error("create a file in its folder", failure);
}

/* Where locks do not reach from one machine to another, a sweep may have taken the name. */
tarry_error *tarry__draft_name(tarry__draft *draft) {
    if (!draft->temporary)
        return take_temporary_name(draft, 0);
    return tarry__work_file_is_at(draft->descriptor, draft->temporary)
               ? NULL
               : tarry__errorf(TARRY_ERR_IO, "another process removed the unfinished file");
}

tarry_error *tarry__draft_open_named(tarry__draft *draft, const char *target, unsigned mode) {
    *draft = (tarry__draft){.target = target, .descriptor = -1};
    return take_temporary_name(draft, mode);
}

tarry_error *tarry__draft_open(tarry__draft *draft, const char *target, const char *model) {
    struct stat old;
    bool has_model = stat(model, &old) == 0;
    if (has_model && !S_ISREG(old.st_mode))
        return tarry__errorf(TARRY_ERR_IO, "cannot replace it: it is %s",
                             S_ISDIR(old.st_mode) ? "a directory" : "not a regular file");
    /* Renaming asks only the folder, and would get past a file's protection. */
    if (has_model && faccessat(AT_FDCWD, model, W_OK, AT_EACCESS) != 0 && errno == EACCES)
        return tarry__system_error("replace it", EACCES);
    unsigned mode = has_model ? S_IRUSR | S_IWUSR : DEFFILEMODE;
    *draft = (tarry__draft){.target = target, .descriptor = -1};
    if (access(DESCRIPTORS, X_OK) == 0)
        draft->descriptor = open_folder(target, O_TMPFILE | O_WRONLY, mode);
    tarry_error *error =
        draft->descriptor < 0 ? tarry__draft_open_named(draft, target, mode) : NULL;
    if (!error && has_model)
        error = tarry__copy_attributes(draft->descriptor, model, &old);
    return error;
}

tarry_error *tarry__draft_write_at(tarry__draft *draft, uint64_t offset, const void *bytes,
                                   size_t size) {
    draft->size = TARRY__MAX(draft->size, offset + size);
    return tarry__work_file_write(draft->descriptor, offset, bytes, size);
}

tarry_error *tarry__draft_write(tarry__draft *draft, const void *bytes, size_t size) {
    return tarry__draft_write_at(draft, draft->size, bytes, size);
}

tarry_error *tarry__draft_sync(tarry__draft *draft) {
    return tarry__work_file_sync(draft->descriptor);
}

/* The draft is in place by now, so it is too late to fail. */
static void sync_folder(const tarry__draft *draft) {
    int folder = open_folder(draft->target, O_RDONLY, 0);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

tarry_error *tarry__draft_commit(tarry__draft *draft) {
    /* A link cannot replace a file, so only a new target is reached without a rename. */
    if (draft->temporary || !link_nameless(draft, draft->target)) {
        tarry_error *error = tarry__draft_name(draft);
        if (error)
            return error;
        if (rename(draft->temporary, draft->target) != 0)
            return tarry__system_error("replace it", errno);
        free(draft->temporary);
        draft->temporary = NULL;
    }
    sync_folder(draft);
    return NULL;
}

/* NFS cannot rename without replacing, but has links, and some file systems have neither. */
static bool move_to_new_name(const char *from, const char *to) {
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EEXIST && link(from, to) == 0) {
        unlink(from);
        return true;
    }
    return errno != EEXIST && rename(from, to) == 0;
}

tarry_error *tarry__draft_commit_new(tarry__draft *draft, bool *taken) {
    tarry_error *error = draft->temporary ? tarry__draft_name(draft) : NULL;
    if (error)
        return error;
    bool placed = draft->temporary ? move_to_new_name(draft->temporary, draft->target)
                                   : link_nameless(draft, draft->target);
    *taken = !placed && errno == EEXIST;
    if (!placed)
        return *taken ? NULL : tarry__system_error("create it", errno);
    free(draft->temporary);
    draft->temporary = NULL;
    sync_folder(draft);
    return NULL;
}

void tarry__draft_close(tarry__draft *draft) {
    if (draft->temporary && tarry__work_file_is_at(draft->descriptor, draft->temporary))
        unlink(draft->temporary);
    if (draft->target && draft->descriptor >= 0)
        tarry__work_file_close(draft->descriptor);
    free(draft->temporary);
    *draft = (tarry__draft){0};
}
