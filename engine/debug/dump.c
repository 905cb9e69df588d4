/* Taking a snapshot of the pending tasks, and putting it into words. */
#include "engine/debug/dump.h"

#include <inttypes.h>
#include <stdlib.h>

#include "engine/base/error.h"
#include "engine/base/growable.h"
#include "engine/base/text.h"
#include "engine/debug/edges.h"

enum {
    MAX_LINES = 1000,
    MAX_BLOCKERS = 4,
    NAME_SIZE = 128
};

typedef struct {
    uint64_t sequence;
    const char *state;
    char name[NAME_SIZE];
    uint32_t blockers[MAX_BLOCKERS];
    size_t blocker_count; /* may be more than are kept */
} entry;

typedef struct {
    tarry__growable entries, uses;
    bool incomplete;
} snapshot;

static void note_task(tarry_task *task, void *data) {
    snapshot *seen = data;
    entry *noted =
        seen->incomplete ? NULL : tarry__growable_extend(&seen->entries, sizeof *noted, 1);
    seen->incomplete = !noted;
    if (!noted)
        return;
    *noted = (entry){.sequence = task->sequence, .state = tarry__task_state_name(task)};
    (void)snprintf(noted->name, sizeof noted->name, "%s", tarry__task_name(task));
    for (const tarry__claim *claim = task->claims; claim < task->claims + task->claim_count;
         claim++) {
        if (tarry__claim_is_gone(claim))
            continue;
        tarry__use *use = tarry__growable_extend(&seen->uses, sizeof *use, 1);
        seen->incomplete |= !use;
        if (use)
            *use =
                (tarry__use){(uintptr_t)claim->variable, (uintptr_t)tarry__claim_partition(claim),
                             task->sequence, (uint32_t)seen->entries.count - 1,
                             .writes = claim->access != TARRY_READ};
    }
}

static void note_blocker(void *data, uint32_t from, uint32_t to) {
    entry *blocked = (entry *)data + to;
    for (size_t i = 0; i < blocked->blocker_count && i < MAX_BLOCKERS; i++) {
        if (blocked->blockers[i] == from)
            return;
    }
    if (blocked->blocker_count < MAX_BLOCKERS)
        blocked->blockers[blocked->blocker_count] = from;
    blocked->blocker_count++;
}

static int compare_age(const void *a, const void *b) {
    uint64_t left = (*(const entry *const *)a)->sequence;
    uint64_t right = (*(const entry *const *)b)->sequence;
    return (left > right) - (left < right);
}

static void write_label(FILE *stream, const entry *task) {
    fprintf(stream, "#%" PRIu64 " ", task->sequence);
    tarry__write_quoted(stream, task->name);
}

static void write_line(FILE *stream, const entry *task, const entry *all) {
    write_label(stream, task);
    fprintf(stream, " %s", task->state);
    for (size_t i = 0; i < task->blocker_count && i < MAX_BLOCKERS; i++) {
        fputs(i == 0 ? " for " : ", ", stream);
        write_label(stream, &all[task->blockers[i]]);
    }
    fputs(task->blocker_count > MAX_BLOCKERS ? " and others\n" : "\n", stream);
}

static tarry_error *write_text(const entry *entries, size_t count, char **out) {
    const entry **by_age = malloc((count + 1) * sizeof(const entry *));
    size_t size = 0;
    FILE *stream = by_age ? open_memstream(out, &size) : NULL;
    if (stream) {
        for (size_t i = 0; i < count; i++)
            by_age[i] = &entries[i];
        qsort(by_age, count, sizeof(const entry *), compare_age);
        fprintf(stream, "%zu pending\n", count);
        for (size_t i = 0; i < count && i < MAX_LINES; i++)
            write_line(stream, by_age[i], entries);
        if (count > MAX_LINES)
            fprintf(stream, "and %zu more\n", count - MAX_LINES);
    }
    free(by_age);
    return stream ? tarry__text_close(stream, out) : tarry__no_memory();
}

tarry_error *tarry__dump(tarry__admission *admission, char **out) {
    snapshot seen = {0};
    tarry__lock_acquire(&admission->lock);
    tarry__admission_visit(admission, note_task, &seen);
    tarry__lock_release(&admission->lock);
    if (!seen.incomplete)
        tarry__find_edges(seen.uses.items, seen.uses.count, note_blocker, seen.entries.items);
    tarry_error *error = seen.incomplete ? tarry__no_memory()
                                         : write_text(seen.entries.items, seen.entries.count, out);
    free(seen.entries.items);
    free(seen.uses.items);
    return error;
}
