/* Traces, read back with a JSON parser that is not ours. */
#include <glob.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <tarry/tarry.h>
#include <unistd.h>

#include "tests/support/engine.h"
#include "tests/support/scratch.h"

static tarry_engine *tracing_engine(void) {
    test_enter_scratch_folder();
    tarry_engine *engine = ENGINE(.workers = 2);
    ASSERT_OK(tarry_trace_start(engine, "trace.json"));
    return engine;
}

static json_t *load(const char *path) {
    json_error_t error;
    json_t *trace = json_load_file(path, JSON_REJECT_DUPLICATES, &error);
    ASSERT_MSG(trace, "%s:%d: %s", path, error.line, error.text);
    return trace;
}

static json_t *stop_and_load(tarry_engine *engine) {
    ASSERT_OK(tarry_trace_stop(engine));
    test_engine_finish(engine);
    return load("trace.json");
}

static bool has(const json_t *object, const char *key, const char *text) {
    const char *value = json_string_value(json_object_get(object, key));
    return value && strcmp(value, text) == 0;
}

static double number(const json_t *object, const char *key) {
    ASSERT(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

/* Gives the next event from `*index` on with that phase and name, or NULL. */
static json_t *next_event(const json_t *trace, size_t *index, const char *phase, const char *name) {
    for (json_t *event;
         (event = json_array_get(json_object_get(trace, "traceEvents"), (*index)++));) {
        if (has(event, "ph", phase) && has(event, "name", name))
            return event;
    }
    return NULL;
}

static json_t *span(const json_t *trace, const char *name) {
    json_t *event = next_event(trace, &(size_t){0}, "X", name);
    ASSERT_MSG(event, "there is no span '%s'", name);
    return event;
}

static bool lies_in(const json_t *point, const json_t *event) {
    double since = number(point, "ts") - number(event, "ts");
    return number(point, "tid") == number(event, "tid") && since >= 0 &&
           since <= number(event, "dur");
}

static bool has_arrow(const json_t *trace, const char *from, const char *to) {
    size_t index = 0;
    for (json_t *start; (start = next_event(trace, &index, "s", "dependency"));) {
        json_t *finish = next_event(trace, &index, "f", "dependency");
        ASSERT(finish && number(start, "id") == number(finish, "id"));
        if (lies_in(start, span(trace, from)) && lies_in(finish, span(trace, to)))
            return true;
    }
    return false;
}

TEST(arrows_join_exactly_the_tasks_that_depend_on_each_other) {
    tarry_engine *engine = tracing_engine();
    tarry_var *x = test_var(engine);
    PUSH(engine, .name = "write", .deps = {WRITES(x)});
    PUSH(engine, .name = "left", .deps = {READS(x)});
    PUSH(engine, .name = "right", .deps = {READS(x)});
    PUSH(engine, .name = "rewrite", .deps = {WRITES(x)});
    tarry_var_release(x);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    x = test_var(engine); /* perhaps at the same address */
    PUSH(engine, .name = "apart", .deps = {WRITES(x)});
    ASSERT_OK(tarry_var_wait_to_read(x, TARRY_FOREVER));
    tarry_var_release(x);

    json_t *trace = stop_and_load(engine);
    ASSERT(has_arrow(trace, "write", "left") && has_arrow(trace, "write", "right"));
    ASSERT(has_arrow(trace, "left", "rewrite") && has_arrow(trace, "right", "rewrite"));
    ASSERT(!has_arrow(trace, "left", "right") && !has_arrow(trace, "rewrite", "apart"));
    ASSERT(has(span(trace, "tarry_wait_all"), "cat", "wait"));
    json_decref(trace);
}

TEST(tasks_that_run_together_lie_on_named_tracks_of_their_own) {
    tarry_engine *engine = tracing_engine();
    test_gate first, second;
    PUSH_GATE(&first, engine, .name = "first");
    PUSH_GATE(&second, engine, .name = "second");
    test_gate_await(&first);
    test_gate_open(&second);
    test_gate_open(&first);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));

    json_t *trace = stop_and_load(engine);
    ASSERT(number(span(trace, "first"), "tid") != number(span(trace, "second"), "tid"));
    size_t index = 0;
    ASSERT(has(json_object_get(next_event(trace, &index, "M", "thread_name"), "args"), "name",
               "worker 0"));
    ASSERT(has(json_object_get(next_event(trace, &index, "M", "thread_name"), "args"), "name",
               "worker 1"));
    json_decref(trace);
}

TEST(a_trace_tells_failed_and_skipped_tasks_apart) {
    tarry_engine *engine = tracing_engine();
    tarry_var *x = test_var(engine);
    PUSH(engine, .name = "bad", .fn = test_fail_with, .data = "no", .deps = {WRITES(x)});
    PUSH(engine, .name = "after", .deps = {READS(x)});
    ASSERT_ERROR(tarry_wait_all(engine, TARRY_FOREVER), TARRY_ERR_TASK, "no");
    tarry_var_release(x);

    json_t *trace = stop_and_load(engine);
    ASSERT(has(json_object_get(span(trace, "bad"), "args"), "outcome", "failed"));
    ASSERT(has(json_object_get(span(trace, "after"), "args"), "outcome", "skipped"));
    json_decref(trace);
}

TEST(small_ops_and_their_memory_show) {
    tarry_engine *engine = tracing_engine();
    tarry_scope *scope = tarry_scope_open(engine);
    tarry_op_full(scope, &(int64_t){100}, 1, 1, TARRY_F32);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_OK(tarry_scope_close(scope));

    json_t *trace = stop_and_load(engine);
    span(trace, "full");
    ASSERT_EQ(number(json_object_get(next_event(trace, &(size_t){0}, "C", "memory"), "args"),
                     "live_bytes"),
              400);
    json_decref(trace);
}

TEST(any_name_stays_text) {
    const char *odd = "\"},{\\\n\t\x01\x7f %s é 🙂";
    tarry_engine *engine = tracing_engine();
    PUSH(engine, .name = odd);
    PUSH(engine, .name = "latin \xe9, long \xc0\x80, half \xed\xa0\x80, cut \xf0\x9f");
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));

    json_t *trace = stop_and_load(engine);
    span(trace, odd);
    span(trace, "latin \ufffd, long \ufffd\ufffd, half \ufffd\ufffd\ufffd, cut \ufffd\ufffd");
    json_decref(trace);
}

TEST(a_full_buffer_counts_what_it_drops) {
    enum {
        TASKS = 9000,
        NAME_LENGTH = 4000
    };
    static char name[NAME_LENGTH + 1];
    memset(name, 'n', NAME_LENGTH);
    tarry_engine *engine = tracing_engine();
    for (int i = 0; i < TASKS; i++)
        PUSH(engine, .name = name);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_OK(tarry_trace_stop(engine));
    test_engine_finish(engine);

    /* Only the end is read, since parsing it all takes long under a sanitizer. */
    char end[64] = "";
    FILE *file = fopen("trace.json", "r");
    ASSERT(file && fseek(file, 1 - (long)sizeof end, SEEK_END) == 0 &&
           fread(end, 1, sizeof end - 1, file) > 0);
    ASSERT(ftell(file) < (long)TASKS * NAME_LENGTH);
    fclose(file);
    const char *count = strstr(end, "\"dropped_spans\":");
    ASSERT(count && strtol(strchr(count, ':') + 1, NULL, 10) > 0);
}

TEST(misuse_and_bad_paths_are_errors) {
    tarry_engine *engine = tracing_engine();
    ASSERT_ERROR(tarry_trace_start(engine, "other.json"), TARRY_ERR_INVALID,
                 "already tracing to 'trace.json'");
    ASSERT_OK(tarry_trace_stop(engine));
    json_decref(load("trace.json"));
    ASSERT_ERROR(tarry_trace_stop(engine), TARRY_ERR_INVALID, "not tracing");
    ASSERT_ERROR(tarry_trace_start(engine, "absent/trace.json"), TARRY_ERR_IO, "absent/trace.json");
    ASSERT_OK(tarry_trace_start(engine, "/dev/full"));
    ASSERT_ERROR(tarry_trace_stop(engine), TARRY_ERR_IO, "No space");
    test_engine_finish(engine);

    setenv("TARRY_TRACE", "absent/trace.json", 1);
    ASSERT_ERROR(tarry_engine_create(NULL, &engine), TARRY_ERR_IO,
                 "TARRY_TRACE: absent/trace.json: cannot write");
}

TEST(the_environment_gives_each_engine_a_file_at_its_close) {
    test_enter_scratch_folder();
    setenv("TARRY_TRACE", "run.json", 1);
    tarry_engine *engines[] = {ENGINE(.workers = 1), ENGINE(.workers = 1)};
    PUSH(engines[0], .name = "first");
    PUSH(engines[1], .name = "second");
    test_engine_finish(engines[0]);
    test_engine_finish(engines[1]);

    glob_t others;
    ASSERT(glob("run.*-2.json", 0, NULL, &others) == 0 && others.gl_pathc == 1);
    json_t *traces[] = {load("run.json"), load(others.gl_pathv[0])};
    span(traces[0], "first");
    span(traces[1], "second");
    json_decref(traces[0]);
    json_decref(traces[1]);
    globfree(&others);
}

TEST(a_trace_that_is_never_stopped_is_written_at_exit) {
    test_enter_scratch_folder();
    pid_t child = test_fork();
    if (child == 0) {
        tarry_engine *engine = ENGINE(.workers = 1);
        ASSERT_OK(tarry_trace_start(engine, "trace.json"));
        PUSH(engine, .name = "last");
        ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
        exit(0);
    }
    int status = -1;
    ASSERT(waitpid(child, &status, 0) == child && status == 0);
    json_t *trace = load("trace.json");
    span(trace, "last");
    json_decref(trace);
}
