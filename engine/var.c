/* Making variables and partitions, and freeing them. */
#include "engine/var.h"

#include <stdlib.h>
#include <string.h>

#include "engine/queue/tiles.h"
#include "engine/system/heap.h"

static void init(tarry__variable *variable, tarry_engine *engine,
                 const tarry__variable_hooks *hooks, size_t bytes) {
    /* Copying this is quicker than the string instruction that an initialiser compiles to. */
    static const tarry__variable blank = {
        .handles = {{TARRY__WRITES_WHOLE}, {TARRY__WRITES_PART}, {TARRY__WRITES_NOTHING}},
        .references = 1};
    memcpy(variable, &blank, sizeof blank);
    variable->hooks = hooks;
    variable->engine = engine;
    variable->pressure = &engine->pressure;
    variable->bytes = bytes;
}

void tarry__variable_init(tarry__variable *variable, tarry_engine *engine,
                          const tarry__variable_hooks *hooks, size_t bytes) {
    init(variable, tarry_engine_retain(engine), hooks, bytes);
}

void tarry__variable_destroy(tarry__variable *variable) {
    tarry_engine *engine = variable->engine;
    if (variable->mark)
        tarry_error_release(variable->mark);
    if (variable->hooks)
        variable->hooks->destroy(variable);
    else
        free(variable);
    tarry_engine_release(engine);
}

void tarry__variable_release(tarry__variable *variable) {
    if (tarry__engine_is_forked(variable->engine) || !tarry__drop_reference(&variable->references))
        return;
    tarry__catch_up(variable->engine, variable);
    if (tarry__variable_abandon(variable))
        tarry__variable_destroy(variable);
}

tarry__partition *tarry__partition_create(tarry__variable *whole, size_t count,
                                          const tarry__variable_hooks *hooks, size_t tile_bytes) {
    tarry__partition *partition = tarry__malloc_aligned(
        TARRY__CACHE_LINE, sizeof *partition + count * sizeof *partition->tiles);
    if (!partition)
        return NULL;
    *partition = (tarry__partition){.whole = whole, .references = 1, .keepers = 1};
    for (size_t i = 0; i < count; i++) {
        init(&partition->tiles[i].variable, whole->engine, hooks, tile_bytes);
        partition->tiles[i].variable.partition = partition;
    }
    tarry__variable_retain(whole);
    tarry__lock_acquire(&whole->lock);
    whole->was_partitioned = true;
    atomic_fetch_add_explicit(&whole->partition_count, 1, memory_order_relaxed);
    tarry__lock_release(&whole->lock);
    return partition;
}

void tarry__partition_release(tarry__partition *partition) {
    tarry__variable *whole = partition->whole;
    if (tarry__engine_is_forked(whole->engine) || !tarry__drop_reference(&partition->references))
        return;
    atomic_fetch_sub_explicit(&whole->partition_count, 1, memory_order_relaxed);
    tarry__partition_let_go(partition);
    tarry__variable_release(whole);
}

tarry_error *tarry_var_create(tarry_engine *engine, tarry_var **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    tarry_error *error = tarry__engine_check(engine, __func__);
    if (error)
        return error;
    tarry__variable *variable =
        tarry__malloc_aligned(TARRY__CACHE_LINE, TARRY__WHOLE_LINES(sizeof *variable));
    if (!variable)
        return tarry__no_memory();
    tarry__variable_init(variable, engine, NULL, 0);
    *out = &variable->handles[TARRY__WRITES_WHOLE];
    return NULL;
}

tarry_var *tarry_var_retain(tarry_var *var) {
    tarry__variable *variable = var ? tarry__variable_of(var) : NULL;
    if (variable && variable->partition)
        tarry__partition_retain(variable->partition);
    else if (variable)
        tarry__variable_retain(variable);
    return var;
}

void tarry_var_release(tarry_var *var) {
    tarry__variable *variable = var ? tarry__variable_of(var) : NULL;
    if (variable && variable->partition)
        tarry__partition_release(variable->partition);
    else if (variable)
        tarry__variable_release(variable);
}
