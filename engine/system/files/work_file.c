/* Locking, writing and syncing an open file. */
#include "engine/system/files/work_file.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/error.h"

bool tarry__work_file_is_at(int descriptor, const char *path) {
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && lstat(path, &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

tarry__lock_outcome tarry__work_file_lock(int descriptor, const char *path) {
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? TARRY__LOCK_BUSY : TARRY__LOCK_UNSUPPORTED;
    return tarry__work_file_is_at(descriptor, path) ? TARRY__LOCK_TAKEN : TARRY__LOCK_BUSY;
}

void tarry__work_file_close(int descriptor) {
    flock(descriptor, LOCK_UN);
    close(descriptor);
}

tarry_error *tarry__work_file_write(int descriptor, uint64_t offset, const void *bytes,
                                    size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite(descriptor, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return tarry__system_error("write", count == 0 ? ENOSPC : errno);
    }
    return NULL;
}

tarry_error *tarry__work_file_sync(int descriptor) {
    if (TEMP_FAILURE_RETRY(fsync(descriptor)) != 0 && errno != EINVAL)
        return tarry__system_error("write", errno);
    return NULL;
}
