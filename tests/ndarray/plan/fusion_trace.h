/* Finding out from a trace what was fused. */
#ifndef TARRY_TESTS_NDARRAY_PLAN_FUSION_TRACE_H
#define TARRY_TESTS_NDARRAY_PLAN_FUSION_TRACE_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/support/test.h"

/* The file is in memory, since rewriting one on a disk can take longer than all the rest. */
static inline const char *trace_path(void) {
    static char path[32];
    if (!path[0]) {
        int file = memfd_create("trace", MFD_CLOEXEC);
        ASSERT(file >= 0);
        (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    return path;
}

/* How often the text occurs in the trace that was written last. */
static inline size_t count_in_trace(const char *text) {
    FILE *file = fopen(trace_path(), "r");
    ASSERT(file);
    char *all = NULL;
    ASSERT(getdelim(&all, &(size_t){0}, '\0', file) > 0);
    ASSERT_EQ(fclose(file), 0);
    size_t count = 0;
    for (const char *rest = all; (rest = strstr(rest, text)); rest++)
        count++;
    free(all);
    return count;
}

#endif
