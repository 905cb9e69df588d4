/* The table of paths that have saves pending. */
#include "ndarray/formats/path_order.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "engine/acquire.h"
#include "engine/system/files/path.h"
#include "engine/system/fork.h"

/* One of the process's tables, whose mutex also guards each order's count of users. */
static void *orders;

static int compare(const void *left, const void *right) {
    const tarry__path_order *a = left, *b = right;
    if (a->engine != b->engine)
        return (uintptr_t)a->engine < (uintptr_t)b->engine ? -1 : 1;
    return strcmp(a->target, b->target);
}

static void destroy(tarry__path_order *order) {
    tarry_var_release(order->var);
    free((void *)order->target);
    free(order);
}

/* Counts one more user of the order that equals `like`. If there is none, it gives NULL, or with
 * `insert` puts `like` itself in. */
static tarry__path_order *use(const tarry__path_order *like, bool insert) {
    tarry__process_tables_lock();
    tarry__path_order **node =
        insert ? tsearch(like, &orders, compare) : tfind(like, &orders, compare);
    tarry__path_order *order = node ? *node : NULL;
    if (order)
        order->users++;
    tarry__process_tables_unlock();
    return order;
}

tarry_error *tarry__path_order_join(tarry_engine *engine, const char *path,
                                    tarry__path_order **out) {
    tarry__path_order *fresh = calloc(1, sizeof *fresh), *order = NULL;
    if (!fresh)
        return tarry__no_memory();
    char *target = NULL;
    tarry_error *error = tarry__path_follow(path, &target);
    fresh->engine = engine;
    fresh->target = target;
    if (!error)
        error = tarry_var_create(engine, &fresh->var);
    if (!error && !(order = use(fresh, true)))
        error = tarry__no_memory();
    if (order != fresh)
        destroy(fresh);
    *out = order;
    return error;
}

void tarry__path_order_leave(tarry__path_order *order) {
    if (!order)
        return;
    tarry__process_tables_lock();
    bool last = --order->users == 0;
    if (last)
        tdelete(order, &orders, compare);
    tarry__process_tables_unlock();
    if (last)
        destroy(order);
}

tarry_error *tarry__path_order_wait(tarry_engine *engine, const char *path) {
    char *target = NULL;
    tarry_error *error = tarry__path_follow(path, &target);
    if (error)
        return error;
    tarry__path_order *order = use(&(tarry__path_order){.engine = engine, .target = target}, false);
    free(target);
    if (!order)
        return NULL;
    /* A barrier would take a failed save's mark, and so hide it from tarry_wait_all. */
    tarry__wait wait;
    tarry_task *hold = NULL;
    error = tarry__wait_begin(&wait, engine, TARRY_FOREVER, "an open behind a save");
    if (!error)
        error = tarry__hold_acquire(&wait, tarry__path_order_dependency(order), "an open", &hold);
    if (!error)
        tarry__hold_release(hold);
    tarry__path_order_leave(order);
    return error;
}
