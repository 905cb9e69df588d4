/* A file of text that is opened early, so that a bad path fails early, but is emptied and written
 * only at the end. Unlike a draft, it may be a pipe or a terminal. Failures are an errno, and 0 is
 * none. */
#ifndef TARRY_ENGINE_SYSTEM_FILES_REPORT_H
#define TARRY_ENGINE_SYSTEM_FILES_REPORT_H

#include <stdio.h>

typedef struct {
    int descriptor;
} tarry__report;

int tarry__report_open(tarry__report *report, const char *path);

/* Has `print` replace the content, and closes the report, even on failure. */
int tarry__report_finish(tarry__report report, void (*print)(void *data, FILE *stream), void *data);

#endif
