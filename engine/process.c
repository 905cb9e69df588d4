/* Exit and fork.
 *
 * libuv's destructor joins its pool, so our workers have to be gone by then: an exit handler
 * finishes the saves (exit.h), drops the other tasks that have not started, and waits for the
 * running ones.
 *
 * A forked child has none of our threads, and any lock may have been held. So every inherited
 * engine is marked as forked, after which no call touches it, and the child starts a pool of its
 * own. */
#include "engine/process.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/engine.h"
#include "engine/system/descriptors.h"

static struct {
    pthread_mutex_t mutex; /* held across a fork */
    tarry_engine *engines;
    tarry__pool *pool;
    tarry__pool *inherited_pool;
    bool exit_is_hooked, exiting;
    bool follows_libuv; /* after_libuv_in_child is a fork handler */
    int exit_status;
} process = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void lock_process(void) {
    pthread_mutex_lock(&process.mutex);
}

static void unlock_process(void) {
    pthread_mutex_unlock(&process.mutex);
}

static void in_forked_child(void) {
    for (tarry_engine *engine = process.engines; engine; engine = engine->next)
        atomic_store(&engine->status, TARRY__ENGINE_FORKED);
    if (process.pool)
        process.inherited_pool = process.pool;
    process.pool = NULL;
    tarry__current_task = NULL;
    tarry__is_helping = false;
    tarry__trace_worker = 0;
    tarry__pool_after_fork();
    tarry__stdio_after_fork();
    if (process.follows_libuv)
        tarry__stdio_reserve();
    unlock_process();
}

/* libuv's own handler makes a pipe. It is registered with the first loop, between these two. */
static void after_libuv_in_child(void) {
    tarry__stdio_after_fork();
}

__attribute__((constructor)) static void hook_fork(void) {
    pthread_atfork(lock_process, unlock_process, in_forked_child);
}

static void follow_libuv(void) {
    process.follows_libuv = pthread_atfork(NULL, NULL, after_libuv_in_child) == 0;
}

/* Under the mutex: retains the first engine from this one on that is not already being freed. */
static tarry_engine *retain_next(tarry_engine *engine) {
    for (; engine; engine = engine->next) {
        if (!tarry__engine_is_forked(engine) && tarry__try_to_retain(&engine->references))
            return engine;
    }
    return NULL;
}

/* The mutex is free during each visit, since a task may need it to make or free an engine. */
static void visit_engines(void (*visit)(tarry_engine *engine, bool last), bool last) {
    lock_process();
    tarry_engine *engine = retain_next(process.engines);
    unlock_process();
    while (engine) {
        visit(engine, last);
        lock_process();
        tarry_engine *next = retain_next(engine->next);
        unlock_process();
        tarry_engine_release(engine);
        engine = next;
    }
}

void tarry__process_finish_saves(void) {
    visit_engines(tarry__exit_begin, false);
    visit_engines(tarry__exit_finish, false);
}

static void at_exit(int status, void *unused) {
    (void)unused;
    visit_engines(tarry__exit_begin, true);
    visit_engines(tarry__exit_finish, true);
    lock_process();
    process.exiting = true;
    process.exit_status = status;
    for (tarry_engine *engine = process.engines; engine; engine = engine->next) {
        if (!tarry__engine_is_forked(engine)) {
            atomic_store(&engine->status, TARRY__ENGINE_EXITING);
            tarry__scheduler_stop(&engine->scheduler);
        }
    }
    unlock_process();

    if (process.pool)
        tarry__pool_stop(process.pool, tarry__is_helping ? 1 : 0);
    lock_process();
    for (tarry_engine *engine = process.engines; engine; engine = engine->next) {
        if (!tarry__engine_is_forked(engine))
            tarry_error_release(tarry__trace_finish(engine, false));
    }
    unlock_process();
    if (process.inherited_pool)
        tarry__pool_forget_parent();
}

/* This runs after all exit handlers and before libuv's destructor, which would abort on joining the
 * very thread that a task called exit on, or hang on one that waits for it. */
__attribute__((destructor)) static void before_libuv_joins(void) {
    if (tarry__pool_is_borrowed_thread() || tarry__is_helping) {
        (void)fflush(NULL);
        _exit(process.exit_status);
    }
}

static tarry_error *start_pool(const tarry__topology *topology) {
    if (process.exiting)
        return tarry__errorf(TARRY_ERR_CLOSED, "the process is exiting");
    if (!process.exit_is_hooked && on_exit(at_exit, NULL) != 0)
        return tarry__no_memory();
    process.exit_is_hooked = true;

    cpu_set_t found;
    const cpu_set_t *cpus = tarry__topology_cpus(topology, &found) ? &found : NULL;
    if (process.pool && cpus)
        tarry__pool_set_cpus(process.pool, cpus);
    return process.pool ? NULL : tarry__pool_create(process.inherited_pool, cpus, &process.pool);
}

tarry_error *tarry__process_add(tarry_engine *engine, tarry__pool **pool) {
    lock_process();
    tarry_error *error = start_pool(&engine->topology);
    if (!error) {
        *pool = process.pool;
        engine->next = process.engines;
        process.engines = engine;
    }
    unlock_process();
    if (!error) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, follow_libuv);
    }
    return error;
}

void tarry__process_remove(tarry_engine *engine) {
    lock_process();
    tarry_engine **link = &process.engines;
    while (*link && *link != engine)
        link = &(*link)->next;
    if (*link)
        *link = engine->next;
    unlock_process();
}
