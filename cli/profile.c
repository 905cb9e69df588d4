/* Adds up the spans of a trace. Each task names its node, as "node 'n', computing 'y' by Op", where
 * the first part is missing if the node has no name. The members of a pipeline come just before its
 * span, on its thread, and only the pipeline has a time. */
#include "cli/profile.h"

#include <float.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "cli/escape.h"

enum {
    LONGEST_ROW = 4096,
    SHOWN_CALLS = 10
};

/* Each table maps the text of a row to a list of its times, in microseconds. */
typedef struct {
    json_t *nodes, *ops, *calls;
    json_t *members; /* by thread: the nodes of the pipeline that is to come, as keys */
    double start, end;
    bool lacks_memory;
} profile;

static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static json_t *entry(profile *self, json_t *table, const char *key, json_t *(*make)(void)) {
    if (!json_object_get(table, key))
        self->lacks_memory |= json_object_set_new_nocheck(table, key, make()) != 0;
    return json_object_get(table, key);
}

static void add(profile *self, json_t *table, const char *row, double time) {
    self->lacks_memory |=
        json_array_append_new(entry(self, table, row, json_array), json_real(time)) != 0;
}

static void append(char list[LONGEST_ROW], const char *separator, const char *text,
                   const char *end) {
    const size_t length = strlen(list);
    snprintf(list + length, LONGEST_ROW - length, "%s%.*s", length > 0 ? separator : "",
             (int)(end - text), text);
}

/* A node without a name goes by its value. */
static void append_node(char ops[LONGEST_ROW], char names[LONGEST_ROW], const char *node) {
    const char *name = strchr(node, '\''), *last = strrchr(node, '\''), *op = strrchr(node, ' ');
    if (!op || name == last)
        return;
    const char *end = strstr(name + 1, "', computing '");
    append(ops, "+", op + 1, strchr(op, '\0'));
    append(names, ", ", name + 1, end ? end : last);
}

/* The time is that of the one node, or else of those that are the keys of `several`. */
static void charge(profile *self, const char *node, json_t *several, double time, bool is_call) {
    char ops[LONGEST_ROW] = "", names[LONGEST_ROW] = "", row[2 * LONGEST_ROW + 2];
    append_node(ops, names, node);
    for (void *at = json_object_iter(several); at; at = json_object_iter_next(several, at))
        append_node(ops, names, json_object_iter_key(at));
    snprintf(row, sizeof row, "%s%s%s", *ops ? ops : "(no node)", *ops ? "  " : "", names);
    add(self, is_call ? self->calls : self->nodes, row, time);
    if (!is_call)
        add(self, self->ops, *ops ? ops : row, time);
}

static void count_event(profile *self, const json_t *event) {
    const char *category = text_at(event, "cat");
    const json_t *details = json_object_get(event, "args");
    const char *node = text_at(details, "node"), *outcome = text_at(details, "outcome");
    const double start = number_at(event, "ts"), time = number_at(event, "dur");
    char thread[32];
    snprintf(thread, sizeof thread, "%.0f", number_at(event, "tid"));
    if (strcmp(category, "node") == 0) {
        charge(self, text_at(event, "name"), NULL, time, true);
    } else if (strcmp(category, "fusion") == 0) {
        charge(self, "", json_object_get(self->members, thread), time, false);
        json_object_del(self->members, thread);
    } else if (strcmp(outcome, "fused") == 0) {
        entry(self, entry(self, self->members, thread, json_object), node, json_null);
    } else if (strcmp(outcome, "done") == 0) {
        charge(self, node, NULL, time, false);
    } else {
        return;
    }
    self->start = start < self->start ? start : self->start;
    self->end = start + time > self->end ? start + time : self->end;
}

typedef struct {
    const char *text;
    double time;
    size_t count;
} row;

static int slowest_first(const void *a, const void *b) {
    const double first = ((const row *)a)->time, second = ((const row *)b)->time;
    return (first < second) - (first > second);
}

static bool print_table(const char *title, json_t *table, size_t most) {
    row *rows = calloc(json_object_size(table) + 1, sizeof *rows);
    if (!rows)
        return false;
    size_t count = 0;
    double total = 0;
    for (void *at = json_object_iter(table); at; at = json_object_iter_next(table, at)) {
        const json_t *times = json_object_iter_value(at);
        rows[count] = (row){json_object_iter_key(at), 0, json_array_size(times)};
        for (size_t i = 0; i < rows[count].count; i++)
            rows[count].time += json_number_value(json_array_get(times, i));
        total += rows[count++].time;
    }
    qsort(rows, count, sizeof *rows, slowest_first);
    printf("%s: %.3f ms\n%10s %6s %6s\n", title, total / 1000, "ms", "share", "count");
    for (size_t i = 0; i < count && i < most; i++) {
        printf("%10.3f %5.1f%% %6zu  ", rows[i].time / 1000,
               total > 0 ? 100 * rows[i].time / total : 0, rows[i].count);
        write_escaped(stdout, rows[i].text);
        putchar('\n');
    }
    putchar('\n');
    free(rows);
    return true;
}

static bool print_tables(profile *self, const json_t *trace) {
    const json_t *events = json_object_get(trace, "traceEvents");
    for (size_t i = 0; i < json_array_size(events); i++)
        count_event(self, json_array_get(events, i));
    if (self->lacks_memory || !print_table("Tasks by node", self->nodes, SIZE_MAX) ||
        !print_table("Tasks by op", self->ops, SIZE_MAX) ||
        !print_table("Longest calls, with their waits and bodies", self->calls, SHOWN_CALLS))
        return false;
    printf("The traced run took %.3f ms. Tasks may overlap. Ops joined by + ran fused, and have "
           "one time.\n",
           self->end > self->start ? (self->end - self->start) / 1000 : 0);
    const double dropped = number_at(json_object_get(trace, "otherData"), "dropped_spans");
    if (dropped > 0)
        printf("The trace was full, so the last %.0f spans are missing.\n", dropped);
    return true;
}

tarry_error *print_profile(const char *trace_path) {
    json_error_t problem;
    json_t *trace = json_load_file(trace_path, 0, &problem);
    if (!trace)
        return tarry_error_create(TARRY_ERR_IO, problem.text);
    profile self = {json_object(), json_object(), json_object(), json_object(), .start = DBL_MAX};
    const bool done = print_tables(&self, trace);
    json_decref(self.nodes);
    json_decref(self.ops);
    json_decref(self.calls);
    json_decref(self.members);
    json_decref(trace);
    return done ? NULL : out_of_memory();
}
