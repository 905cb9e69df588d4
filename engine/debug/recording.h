/* What a trace has gathered, and writing it as Chrome's trace events. */
#ifndef TARRY_ENGINE_DEBUG_RECORDING_H
#define TARRY_ENGINE_DEBUG_RECORDING_H

#include <stdio.h>

#include "engine/base/growable.h"
#include "engine/debug/edges.h"
#include "engine/system/files/report.h"

/* Workers have the tracks from 1 on. Each GPU has two from the first of these on, and a host thread
 * has the second plus its id. */
#define TARRY__GPU_TRACKS 5000
#define TARRY__HOST_TRACKS 10000

typedef struct {
    uint64_t start, end; /* nanoseconds since the trace began */
    uint64_t sequence;   /* of a task, or 0 */
    uint64_t counted;    /* when `live_bytes` was: at its end, or for a GPU's a little later */
    uint64_t live_bytes;
    const char *category;
    const char *outcome; /* of a task, or NULL */
    uint32_t name;       /* where in `names` */
    uint32_t track;
    bool has_origin; /* which follows the name */
} tarry__span;

typedef struct tarry__recording {
    tarry__report file;
    bool automatic; /* started by TARRY_TRACE */
    uint64_t began;
    tarry__growable spans, uses, names;
    uint64_t dropped; /* spans that came after the buffer was full */
    char path[];
} tarry__recording;

void tarry__recording_write(tarry__recording *recording, FILE *file);

#endif
