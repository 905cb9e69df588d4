/* Writes a recording as Chrome's trace events. */
#include "engine/debug/recording.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/text.h"

typedef struct {
    FILE *file;
    const tarry__span *spans;
    uint64_t arrows;
} writer;

/* Microseconds, written without the locale's decimal mark. */
static void write_time(FILE *file, const char *key, uint64_t nanoseconds) {
    fprintf(file, ",\"%s\":%" PRIu64 ".%03" PRIu64, key, nanoseconds / 1000, nanoseconds % 1000);
}

/* Leaves the event's object open. */
static void begin_event(FILE *file, char phase, const char *name, uint32_t track, uint64_t time) {
    fprintf(file, ",\n{\"ph\":\"%c\",\"name\":", phase);
    tarry__write_quoted(file, name);
    fprintf(file, ",\"pid\":1,\"tid\":%" PRIu32, track);
    write_time(file, "ts", time);
}

static void write_span(FILE *file, const tarry__span *span, const char *names) {
    begin_event(file, 'X', names + span->name, span->track, span->start);
    write_time(file, "dur", span->end - span->start);
    fprintf(file, ",\"cat\":\"%s\"", span->category);
    if (span->outcome) {
        fprintf(file, ",\"args\":{\"sequence\":%" PRIu64 ",\"outcome\":\"%s\"", span->sequence,
                span->outcome);
        if (span->has_origin) {
            fputs(",\"node\":", file);
            tarry__write_quoted(file, strchr(names + span->name, '\0') + 1);
        }
        fputc('}', file);
    }
    fputc('}', file);
}

/* Each end of an arrow binds to the span that encloses its time. */
static void write_arrow(void *data, uint32_t from, uint32_t to) {
    writer *self = data;
    self->arrows++;
    for (int finish = 0; finish <= 1; finish++) {
        const tarry__span *span = &self->spans[finish ? to : from];
        begin_event(self->file, finish ? 'f' : 's', "dependency", span->track,
                    span->start + (span->end - span->start) / 2);
        fprintf(self->file, ",\"cat\":\"dependency\",\"id\":%" PRIu64 "%s}", self->arrows,
                finish ? ",\"bp\":\"e\"" : "");
    }
}

static int compare_tracks(const void *a, const void *b) {
    uint32_t left = ((const tarry__span *)a)->track;
    uint32_t right = ((const tarry__span *)b)->track;
    return (left > right) - (left < right);
}

/* This reorders the spans. */
static void write_track_names(FILE *file, tarry__span *spans, size_t count) {
    if (count > 0)
        qsort(spans, count, sizeof *spans, compare_tracks);
    for (size_t i = 0; i < count; i++) {
        uint32_t track = spans[i].track;
        if (i > 0 && spans[i - 1].track == track)
            continue;
        begin_event(file, 'M', "thread_name", track, 0);
        fputs(",\"args\":{\"name\":\"", file);
        if (track > TARRY__HOST_TRACKS)
            fprintf(file, "thread %" PRIu32, track - TARRY__HOST_TRACKS);
        else if (track >= TARRY__GPU_TRACKS)
            fprintf(file, "cuda:%" PRIu32 " %s", (track - TARRY__GPU_TRACKS) / 2,
                    track % 2 ? "uploads" : "kernels");
        else
            fprintf(file, "worker %" PRIu32, track - 1);
        fputs("\"}}", file);
    }
}

void tarry__recording_write(tarry__recording *recording, FILE *file) {
    tarry__span *spans = recording->spans.items;
    fputs(
        "{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,\"tid\":0,\"ts\":0,"
        "\"args\":{\"name\":\"Tarry\"}}",
        file);
    for (size_t i = 0; i < recording->spans.count; i++) {
        write_span(file, &spans[i], recording->names.items);
        if (i == 0 || spans[i].live_bytes != spans[i - 1].live_bytes) {
            begin_event(file, 'C', "memory", 0, spans[i].counted);
            fprintf(file, ",\"args\":{\"live_bytes\":%" PRIu64 "}}", spans[i].live_bytes);
        }
    }
    tarry__find_edges(recording->uses.items, recording->uses.count, write_arrow,
                      &(writer){file, spans, 0});
    write_track_names(file, spans, recording->spans.count);
    fprintf(file, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"dropped_spans\":%" PRIu64 "}}\n",
            recording->dropped);
}
