/* What a save hands to a format's writer. Writers run in the save's task, on arrays and names that
 * the call has checked, and stop if that task is cancelled. */
#ifndef TARRY_FORMATS_BASE_PAYLOAD_H
#define TARRY_FORMATS_BASE_PAYLOAD_H

#include <jansson.h>

#include "engine/system/files/draft.h"
#include "ndarray/core/array.h"

typedef struct {
    char *name;
    tarry_array *array;
} tarry__named_array;

/* What goes into a file. */
typedef struct {
    const tarry_task *task;
    tarry__named_array *items;
    size_t count;
    json_t *metadata; /* an object of strings */
    uint64_t shard_bytes;
    bool deflate;
} tarry__payload;

/* Fails if the task is cancelled. */
tarry_error *tarry__check_save_goes_on(const tarry_task *task);

/* Syncs the draft and commits it, unless the task is cancelled by then. */
tarry_error *tarry__finish_file(tarry__draft *draft, const tarry_task *task);

#endif
