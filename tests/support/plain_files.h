/* Making and looking at files without the library. */
#ifndef TARRY_TESTS_SUPPORT_PLAIN_FILES_H
#define TARRY_TESTS_SUPPORT_PLAIN_FILES_H

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/support/test.h"

/* Two arguments: the bytes of a string literal, and their number. */
#define BYTES(literal) literal, sizeof(literal) - 1

static inline void put_bytes(const char *path, const char *mode, const void *bytes, size_t size) {
    FILE *file = fopen(path, mode);
    ASSERT(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static inline void put_text(const char *path, const char *text) {
    put_bytes(path, "w", text, strlen(text));
}

static inline struct stat status_of(const char *path) {
    struct stat status;
    ASSERT_MSG(lstat(path, &status) == 0, "%s does not exist", path);
    return status;
}

static inline int count_files(const char *path) {
    DIR *folder = opendir(path);
    ASSERT(folder);
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count - 2;
}

#endif
