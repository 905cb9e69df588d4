/* Making variables, and freeing them. */
#include "engine/var.h"

#include <stdlib.h>

#include "engine/system/heap.h"

void tarry__variable_init(tarry__variable *variable, tarry_engine *engine,
                          const tarry__variable_hooks *hooks, size_t bytes) {
    *variable = (tarry__variable){
        .handles = {{TARRY__WRITES_WHOLE}, {TARRY__WRITES_PART}, {TARRY__WRITES_NOTHING}},
        .hooks = hooks,
        .engine = tarry_engine_retain(engine),
        .pressure = &engine->pressure,
        .references = 1,
        .bytes = bytes,
    };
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
    if (var)
        tarry__variable_retain(tarry__variable_of(var));
    return var;
}

void tarry_var_release(tarry_var *var) {
    if (var)
        tarry__variable_release(tarry__variable_of(var));
}
