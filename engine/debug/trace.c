/* Starting a trace, adding spans to it, and ending it. */
#include "engine/debug/trace.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "engine/base/error.h"
#include "engine/debug/recording.h"
#include "engine/queue/variable.h"
#include "engine/run/workers.h"
#include "engine/system/thread.h"

enum {
    BUFFER_BYTES = 32 << 20,
    LONGEST_NAME = 4096
};

static size_t bytes_used(const tarry__recording *recording) {
    return recording->spans.count * sizeof(tarry__span) +
           recording->uses.count * sizeof(tarry__use) + recording->names.count;
}

/* Under the mutex. An address would not do, since it may be used again. */
static uint64_t number_of(tarry__trace *trace, tarry__variable *variable) {
    if (!variable->trace_number)
        variable->trace_number = ++trace->variables_numbered;
    return variable->trace_number;
}

/* Under the mutex. Tells whether there was room. */
static bool add_span(tarry__trace *trace, tarry__span span, const char *name,
                     const tarry_task *task) {
    tarry__recording *recording = trace->recording;
    size_t length = strnlen(name, LONGEST_NAME);
    size_t claim_count = task ? task->claim_count : 0;
    const char *origin = task ? tarry__task_origin(task) : NULL;
    const size_t origin_size = origin ? strlen(origin) + 1 : 0, size = length + 1 + origin_size;
    if (recording->dropped > 0 ||
        bytes_used(recording) + size + claim_count * sizeof(tarry__use) > BUFFER_BYTES)
        return false;
    span.name = (uint32_t)recording->names.count;
    char *text = tarry__growable_extend(&recording->names, 1, size);
    tarry__span *added = text ? tarry__growable_extend(&recording->spans, sizeof span, 1) : NULL;
    if (!added)
        return false;
    memcpy(text, name, length);
    text[length] = '\0';
    if (origin)
        memcpy(text + length + 1, origin, origin_size);
    span.has_origin = origin;
    /* This is taken under the mutex, so that the memory counter is in the order of time. */
    span.start = span.start > recording->began ? span.start - recording->began : 0;
    span.counted = tarry__now() - recording->began;
    span.end = !span.end                     ? span.counted
               : span.end > recording->began ? span.end - recording->began
                                             : 0;
    span.live_bytes = tarry__storage_measure(trace->storage).live_bytes;
    *added = span;

    for (size_t i = 0; i < claim_count; i++) {
        const tarry__claim *claim = &task->claims[i];
        if (tarry__claim_is_gone(claim))
            continue;
        tarry__use *use = tarry__growable_extend(&recording->uses, sizeof *use, 1);
        if (!use)
            return false;
        tarry__partition *partition = tarry__claim_partition(claim);
        *use = (tarry__use){number_of(trace, claim->variable),
                            partition ? number_of(trace, &partition->tiles->variable) : 0,
                            task->sequence, (uint32_t)recording->spans.count - 1,
                            .writes = claim->access != TARRY_READ};
    }
    return true;
}

static void record(tarry__trace *trace, tarry__span span, const char *name,
                   const tarry_task *task) {
    if (!span.track)
        span.track = tarry__current_worker ? tarry__current_worker->number + 1
                                           : TARRY__HOST_TRACKS + tarry__thread_number();
    tarry__mutex_lock(&trace->mutex);
    if (trace->recording && !add_span(trace, span, name, task))
        trace->recording->dropped++;
    tarry__mutex_unlock(&trace->mutex);
}

void tarry__trace_task(tarry__trace *trace, const tarry_task *task, uint64_t start,
                       const char *outcome) {
    tarry__span span = {
        .start = start, .sequence = task->sequence, .category = "task", .outcome = outcome};
    record(trace, span, tarry__task_name(task), task);
}

void tarry__trace_span(tarry__trace *trace, const char *name, const char *category,
                       uint64_t start) {
    record(trace, (tarry__span){.start = start, .category = category}, name, NULL);
}

void tarry__trace_device_span(tarry__trace *trace, const char *name, uint32_t device, bool uploads,
                              uint64_t start, uint64_t end) {
    const uint32_t track = TARRY__GPU_TRACKS + 2 * (device - 1) + uploads;
    record(trace, (tarry__span){start, end, .category = "device", .track = track}, name, NULL);
}

static tarry_error *write_failure(const char *path, int code) {
    return tarry__error_wrap(tarry__system_error("write the trace", code), "%s", path);
}

/* Under the mutex. */
static tarry_error *open_recording(tarry__trace *trace, const char *path, bool automatic) {
    if (trace->recording)
        return tarry__invalid("the engine is already tracing to '%s'", trace->recording->path);
    size_t path_size = strlen(path) + 1;
    tarry__recording *recording = malloc(sizeof *recording + path_size);
    if (!recording)
        return tarry__no_memory();
    tarry__report file;
    int code = tarry__report_open(&file, path);
    if (code) {
        free(recording);
        return write_failure(path, code);
    }
    *recording = (tarry__recording){.file = file, .automatic = automatic, .began = tarry__now()};
    memcpy(recording->path, path, path_size);
    trace->recording = recording;
    atomic_store_explicit(&trace->on, true, memory_order_relaxed);
    return NULL;
}

static tarry_error *start(tarry__trace *trace, const char *path, bool automatic,
                          const char *context) {
    tarry__mutex_lock(&trace->mutex);
    tarry_error *error = open_recording(trace, path, automatic);
    tarry__mutex_unlock(&trace->mutex);
    return error ? tarry__error_wrap(error, "%s", context) : NULL;
}

tarry_error *tarry__trace_start(tarry__trace *trace, const char *path, const char *context) {
    return start(trace, path, false, context);
}

/* The first engine gets the path itself, and later ones, in forked children too, "name.PID-N.json".
 */
tarry_error *tarry__trace_start_from_environment(tarry__trace *trace) {
    static atomic_uint engines_traced;
    const char *path = getenv("TARRY_TRACE");
    if (!path || !*path)
        return NULL;
    unsigned earlier = atomic_fetch_add(&engines_traced, 1);
    if (earlier == 0) {
        tarry_error *error = start(trace, path, true, "TARRY_TRACE");
        if (error)
            atomic_compare_exchange_strong(&engines_traced, &(unsigned){1}, 0);
        return error;
    }
    const char *suffix = strrchr(path, '.');
    if (!suffix || strchr(suffix, '/'))
        suffix = path + strlen(path);
    char *numbered = NULL;
    if (asprintf(&numbered, "%.*s.%d-%u%s", (int)(suffix - path), path, (int)uv_os_getpid(),
                 earlier + 1, suffix) < 0)
        return tarry__no_memory();
    tarry_error *error = start(trace, numbered, true, "TARRY_TRACE");
    free(numbered);
    return error;
}

static void print(void *recording, FILE *stream) {
    tarry__recording_write(recording, stream);
}

/* Consumes the recording. */
static tarry_error *write_file(tarry__recording *recording) {
    int code = tarry__report_finish(recording->file, print, recording);
    tarry_error *error = code ? write_failure(recording->path, code) : NULL;
    free(recording->spans.items);
    free(recording->uses.items);
    free(recording->names.items);
    free(recording);
    return error;
}

static tarry__recording *take_recording(tarry__trace *trace, bool only_automatic) {
    tarry__mutex_lock(&trace->mutex);
    tarry__recording *recording = trace->recording;
    if (recording && only_automatic && !recording->automatic)
        recording = NULL;
    if (recording) {
        trace->recording = NULL;
        atomic_store_explicit(&trace->on, false, memory_order_relaxed);
    }
    tarry__mutex_unlock(&trace->mutex);
    return recording;
}

tarry_error *tarry__trace_finish(tarry__trace *trace, bool only_automatic) {
    tarry__recording *recording = take_recording(trace, only_automatic);
    return recording ? write_file(recording) : NULL;
}

tarry_error *tarry__trace_stop(tarry__trace *trace, const char *context) {
    tarry__recording *recording = take_recording(trace, false);
    return recording ? write_file(recording)
                     : tarry__invalid("%s: the engine is not tracing", context);
}
