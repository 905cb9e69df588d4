/* The writers. They run in a save's task, on arrays and names that the call has checked. */
#ifndef TARRY_FORMATS_WRITE_H
#define TARRY_FORMATS_WRITE_H

#include <jansson.h>

#include "ndarray/core/array.h"
#include "ndarray/formats/draft.h"

typedef struct {
    char *name;
    tarry_array *array;
} tarry__named_array;

/* The bytes of an outline that one comment in a zip archive takes. */
#define TARRY__OUTLINE_PER_COMMENT ((size_t)65000)

/* What goes into a file. */
typedef struct {
    const tarry_task *task;
    tarry__named_array *items;
    size_t count;
    json_t *metadata; /* an object of strings */
    uint64_t shard_bytes;
    bool deflate;
} tarry__payload;

tarry_error *tarry__npy_write(tarry__draft *draft, const tarry__payload *payload);
tarry_error *tarry__npz_write(tarry__draft *draft, const tarry__payload *payload);
tarry_error *tarry__safetensors_write(tarry__draft *draft, const tarry__payload *payload);

/* The draft is the index, which `path` leads to. Unlike the others, this commits. */
tarry_error *tarry__sharded_save(tarry__draft *index, const char *path,
                                 const tarry__payload *payload);

/* Syncs the draft and commits it, unless the task is cancelled by then. */
tarry_error *tarry__finish_file(tarry__draft *draft, const tarry_task *task);

#endif
