/* Puts what one engine does with one path in order. A path's order is a variable that every save
 * to the path overwrites, and it exists only while such a save is pending. */
#ifndef TARRY_FORMATS_PATH_ORDER_H
#define TARRY_FORMATS_PATH_ORDER_H

#include "engine/engine.h"

typedef struct {
    tarry_engine *engine; /* kept alive by `var` */
    const char *target;   /* as tarry__path_follow gives it */
    tarry_var *var;
    size_t users;
} tarry__path_order;

/* Finds or makes the order of the file that `path` leads to. */
tarry_error *tarry__path_order_join(tarry_engine *engine, const char *path,
                                    tarry__path_order **out);

/* Accepts NULL. */
void tarry__path_order_leave(tarry__path_order *order);

/* Waits for the pending saves to the path, if there are any. How they end is not reported here. */
tarry_error *tarry__path_order_wait(tarry_engine *engine, const char *path);

static inline tarry__dep tarry__path_order_dependency(const tarry__path_order *order) {
    return (tarry__dep){.variable = tarry__variable_of(order->var), .access = TARRY_OVERWRITE};
}

#endif
