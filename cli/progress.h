/* A progress bar on stderr, where that is a terminal. */
#ifndef TARRY_CLI_PROGRESS_H
#define TARRY_CLI_PROGRESS_H

#include <stdint.h>

typedef struct {
    const char *label;
    uint64_t done, total;
} progress;

void progress_add(progress *self, uint64_t amount);

/* Clears its line. */
void progress_end(void);

#endif
