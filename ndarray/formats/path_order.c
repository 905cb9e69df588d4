#include "ndarray/formats/path_order.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "engine/hold.h"
#include "ndarray/formats/path.h"

/* The mutex guards the tree and each lane's count of users. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *lanes;

static void lock(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

static void register_fork_handlers(void) {
    pthread_atfork(lock, unlock, unlock);
}

static void enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handlers);
    lock();
}

static int compare(const void *left, const void *right) {
    const tarry__path_order *a = left, *b = right;
    if (a->engine != b->engine)
        return (uintptr_t)a->engine < (uintptr_t)b->engine ? -1 : 1;
    return strcmp(a->target, b->target);
}

static void destroy(tarry__path_order *lane) {
    tarry_var_release(lane->var);
    free((void *)lane->target);
    free(lane);
}

/* Counts one more user of the lane that equals `like`. If there is none, it gives NULL, or with
 * `insert` puts `like` itself in. */
static tarry__path_order *use(const tarry__path_order *like, bool insert) {
    enter();
    tarry__path_order **node =
        insert ? tsearch(like, &lanes, compare) : tfind(like, &lanes, compare);
    tarry__path_order *lane = node ? *node : NULL;
    if (lane)
        lane->users++;
    unlock();
    return lane;
}

tarry_error *tarry__path_order_join(tarry_engine *engine, const char *path,
                                    tarry__path_order **out) {
    tarry__path_order *fresh = calloc(1, sizeof *fresh), *lane = NULL;
    if (!fresh)
        return tarry__no_memory();
    char *target = NULL;
    tarry_error *error = tarry__path_follow(path, &target);
    fresh->engine = engine;
    fresh->target = target;
    if (!error)
        error = tarry_var_create(engine, &fresh->var);
    if (!error && !(lane = use(fresh, true)))
        error = tarry__no_memory();
    if (lane != fresh)
        destroy(fresh);
    *out = lane;
    return error;
}

void tarry__path_order_leave(tarry__path_order *lane) {
    if (!lane)
        return;
    enter();
    bool last = --lane->users == 0;
    if (last)
        tdelete(lane, &lanes, compare);
    unlock();
    if (last)
        destroy(lane);
}

tarry_error *tarry__path_order_wait(tarry_engine *engine, const char *path) {
    char *target = NULL;
    tarry_error *error = tarry__path_follow(path, &target);
    if (error)
        return error;
    tarry__path_order *lane = use(&(tarry__path_order){.engine = engine, .target = target}, false);
    free(target);
    if (!lane)
        return NULL;
    /* A barrier would take a failed save's mark, and so hide it from tarry_wait_all. */
    tarry__wait wait;
    tarry_task *hold = NULL;
    error = tarry__wait_begin(&wait, engine, TARRY_FOREVER, "an open behind a save");
    if (!error)
        error = tarry__hold_acquire(&wait, tarry__path_order_dependency(lane), "an open", &hold);
    if (!error)
        tarry__hold_release(hold);
    tarry__path_order_leave(lane);
    return error;
}
