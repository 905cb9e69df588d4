/* Opening, reading and mapping a file, and noticing that it has changed. */
#include "engine/system/files/source.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/system/descriptors.h"

/* A file's time moves with the kernel's tick, or on some file systems once in two seconds. */
static bool is_settled(struct timespec modified) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age =
        difftime(now.tv_sec, modified.tv_sec) + (double)(now.tv_nsec - modified.tv_nsec) / 1e9;
    return age > (modified.tv_nsec != 0 ? 0.02 : 2);
}

tarry_error *tarry__source_create(int descriptor, const char *path, tarry__source **out) {
    struct stat status;
    size_t path_size = strlen(path) + 1;
    tarry__source *source = NULL;
    tarry_error *error = NULL;
    if (fstat(descriptor, &status) != 0)
        error = tarry__system_error("read", errno);
    else if (!S_ISREG(status.st_mode))
        error = tarry__errorf(TARRY_ERR_IO, "cannot read: it is %s",
                              S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
    else if (!(source = malloc(sizeof *source + path_size)))
        error = tarry__no_memory();
    if (!source) {
        close(descriptor);
        return error;
    }
    *source = (tarry__source){.references = 1,
                              .descriptor = descriptor,
                              .size = (uint64_t)status.st_size,
                              .device = status.st_dev,
                              .inode = status.st_ino,
                              .modified = status.st_mtim,
                              .is_settled = is_settled(status.st_mtim)};
    memcpy(source->path, path, path_size);
    *out = source;
    return NULL;
}

tarry_error *tarry__source_open(const char *path, tarry__source **out) {
    /* Without O_NONBLOCK, a named pipe would wait for a writer before it could be refused. */
    int descriptor = tarry__open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    return descriptor < 0 ? tarry__system_error("open", errno)
                          : tarry__source_create(descriptor, path, out);
}

tarry__source *tarry__source_retain(tarry__source *source) {
    atomic_fetch_add_explicit(&source->references, 1, memory_order_relaxed);
    return source;
}

void tarry__source_release(tarry__source *source) {
    if (!source || atomic_fetch_sub_explicit(&source->references, 1, memory_order_acq_rel) != 1)
        return;
    tarry__file_map_release(source->map);
    close(source->descriptor);
    free(source);
}

bool tarry__source_is_in_place(const tarry__source *source) {
    struct stat named;
    return stat(source->path, &named) == 0 && named.st_dev == source->device &&
           named.st_ino == source->inode;
}

/* The time of the last status change would also move when the file is renamed or removed. */
tarry_error *tarry__source_check_unchanged(const tarry__source *source, tarry_error *of_reading) {
    struct stat status;
    if (tarry_error_code(of_reading) == TARRY_ERR_CANCELLED)
        return of_reading;
    if (fstat(source->descriptor, &status) != 0)
        return of_reading ? of_reading : tarry__system_error("read", errno);
    if ((uint64_t)status.st_size == source->size &&
        status.st_mtim.tv_sec == source->modified.tv_sec &&
        status.st_mtim.tv_nsec == source->modified.tv_nsec)
        return of_reading;
    tarry_error_release(of_reading);
    return tarry__errorf(TARRY_ERR_IO, "the file has changed since it was opened");
}

tarry_error *tarry__source_read(const tarry__source *source, uint64_t offset, void *bytes,
                                size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pread(source->descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0)
            return tarry__malformed("truncated: the file ends before byte %" PRIu64, offset + size);
        else if (errno != EINTR)
            return tarry__system_error("read", errno);
    }
    return NULL;
}

void tarry__source_map(tarry__source *source) {
    size_t size = (size_t)source->size;
    tarry__file_map *map = size == source->size ? malloc(sizeof *map) : NULL;
    if (!map)
        return;
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, source->descriptor, 0);
    if (data == MAP_FAILED) {
        free(map);
        return;
    }
    *map = (tarry__file_map){.references = 1, .data = data, .size = size};
    source->map = map;
}

tarry__file_map *tarry__file_map_retain(tarry__file_map *map) {
    atomic_fetch_add_explicit(&map->references, 1, memory_order_relaxed);
    return map;
}

void tarry__file_map_release(tarry__file_map *map) {
    if (!map || atomic_fetch_sub_explicit(&map->references, 1, memory_order_acq_rel) != 1)
        return;
    munmap(map->data, map->size);
    free(map);
}
