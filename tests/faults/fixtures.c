/* The vectors, threads, child processes and blocked calls of fixtures.h. */
#include "tests/faults/fixtures.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

tarry_array *lazy_vector(tarry_engine *engine, size_t bytes) {
    tarry_array *array = NULL;
    int64_t length = (int64_t)(bytes / sizeof(float));
    ASSERT_OK(tarry_array_create(engine, TARRY_F32, &length, 1, TARRY_DELAY_ALLOC, &array));
    return array;
}

static tarry_array *keep_and_close(tarry_scope *scope, tarry_array *result) {
    tarry_array_retain(result);
    ASSERT_OK(tarry_scope_close(scope));
    return result;
}

tarry_array *full_vector(tarry_engine *engine, size_t bytes, float value) {
    tarry_scope *scope = tarry_scope_open(engine);
    int64_t length = (int64_t)(bytes / sizeof(float));
    return keep_and_close(scope, tarry_op_full(scope, &length, 1, value, TARRY_F32));
}

tarry_array *sum_of(tarry_array *a, tarry_array *b) {
    tarry_scope *scope = tarry_scope_open(tarry_array_engine(a));
    return keep_and_close(scope, tarry_op_add(scope, a, b));
}

tarry_error *write_all(tarry_array *array, float value) {
    size_t count = (size_t)tarry_array_size(array);
    float *values = malloc(count * sizeof *values);
    ASSERT(values);
    for (size_t i = 0; i < count; i++)
        values[i] = value;
    tarry_error *error = tarry_array_write(array, values, count * sizeof *values);
    free(values);
    return error;
}

void assert_all(tarry_array *array, float value) {
    size_t count = (size_t)tarry_array_size(array);
    float *values = malloc(count * sizeof *values);
    ASSERT(values);
    ASSERT_OK(tarry_array_read(array, values, count * sizeof *values, TARRY_FOREVER));
    for (size_t i = 0; i < count; i++)
        ASSERT_MSG(values[i] == value, "element %zu is %g, not %g", i, values[i], value);
    free(values);
}

void assert_usable(tarry_engine *engine) {
    tarry_array *x = full_vector(engine, MIB / 16, 2);
    tarry_array *y = sum_of(x, x);
    assert_all(y, 4);
    tarry_array_release(x);
    tarry_array_release(y);
}

static tarry_error *open_once(void *data) {
    turnstile *stile = data;
    if (!stile->opened)
        test_gate_open(&stile->gate);
    stile->opened = true;
    return NULL;
}

void open_when_blocked(turnstile *stile, tarry_engine *engine) {
    stile->opened = false;
    ASSERT_OK(tarry_engine_set_interrupt(engine, open_once, stile));
}

static tarry_error *report_blocked(void *data) {
    (void)data;
    return tarry_error_create(TARRY_ERR_TASK, "blocked");
}

void fail_when_blocked(tarry_engine *engine) {
    ASSERT_OK(tarry_engine_set_interrupt(engine, report_blocked, NULL));
}

pthread_t start_thread(void *(*run)(void *data), void *data) {
    pthread_t thread;
    ASSERT_EQ(pthread_create(&thread, NULL, run, data), 0);
    return thread;
}

void join_thread(pthread_t thread) {
    ASSERT_EQ(pthread_join(thread, NULL), 0);
}

pid_t start_child(void (*run)(void *data), void *data) {
    pid_t child = test_fork();
    if (child == 0) {
        run(data);
        exit(0);
    }
    return child;
}

void assert_exits_with(pid_t child, int status) {
    int outcome = 0;
    ASSERT_EQ(waitpid(child, &outcome, 0), child);
    ASSERT_MSG(WIFEXITED(outcome), "the child died of signal %d", WTERMSIG(outcome));
    ASSERT_EQ(WEXITSTATUS(outcome), status);
}

size_t process_status(const char *field) {
    FILE *file = fopen("/proc/self/status", "r");
    ASSERT(file);
    char line[256];
    do {
        ASSERT(fgets(line, sizeof line, file));
    } while (strncmp(line, field, strlen(field)) != 0);
    ASSERT_EQ(fclose(file), 0);
    return strtoul(line + strlen(field), NULL, 10);
}
