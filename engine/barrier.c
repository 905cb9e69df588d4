/* Watching a variable or the epochs until the work that came before has ended. */
#include "engine/barrier.h"

/* On success the watcher has the mark. */
static tarry_error *watch(tarry__wait *wait, tarry__variable *variable, tarry__watcher *watcher) {
    tarry__catch_up(wait->engine, variable);
    tarry__lock_acquire(&variable->lock);
    bool clear = tarry__variable_admits(variable, watcher->reads_too ? TARRY_WRITE : TARRY_READ);
    if (clear) {
        watcher->mark = tarry_error_retain(variable->mark);
    } else {
        watcher->horizon = tarry__claim_at(variable->claims.last)->task->sequence;
        watcher->writes = variable->writes;
        tarry__list_append(&variable->watchers, &watcher->link);
    }
    tarry__lock_release(&variable->lock);
    if (clear || tarry__wait_for_flag(wait, &watcher->done))
        return NULL;

    tarry__lock_acquire(&variable->lock);
    bool gave_up = tarry__list_discard(&variable->watchers, &watcher->link);
    tarry__lock_release(&variable->lock);
    return gave_up ? tarry__wait_failure(wait, variable)
                   : tarry__wait_overtaken(wait, &watcher->done);
}

tarry_error *tarry__variable_wait(tarry__variable *variable, bool reads_too, int64_t timeout,
                                  const char *function) {
    tarry__wait wait;
    tarry__watcher watcher = {.reads_too = reads_too};
    tarry_error *error = tarry__wait_begin(&wait, variable->engine, timeout, function);
    if (!error)
        error = watch(&wait, variable, &watcher);
    tarry__wait_end(&wait);
    if (error) {
        tarry_error_release(watcher.mark);
        return error;
    }
    if (watcher.mark)
        tarry__failures_forget(&variable->engine->failures, watcher.mark);
    return watcher.mark;
}

tarry_error *tarry__variable_await_outcome(tarry__wait *wait, tarry__variable *variable,
                                           bool *is_marked) {
    tarry__watcher watcher = {0};
    tarry_error *error = watch(wait, variable, &watcher);
    *is_marked = watcher.mark;
    tarry_error_release(watcher.mark);
    return error;
}

tarry_error *tarry_var_wait_to_read(tarry_var *var, int64_t timeout) {
    if (!var)
        return tarry__null_argument("var");
    return tarry__variable_wait(tarry__variable_of(var), false, timeout, __func__);
}

tarry_error *tarry_var_wait_to_write(tarry_var *var, int64_t timeout) {
    if (!var)
        return tarry__null_argument("var");
    return tarry__variable_wait(tarry__variable_of(var), true, timeout, __func__);
}

tarry_error *tarry__await_all(tarry__wait *wait) {
    tarry__epochs *epochs = &wait->engine->admission.epochs;
    tarry__epoch_watcher watcher = {0};
    tarry_error *error = tarry__epochs_watch(epochs, &watcher);
    if (error || tarry__flag_is_raised(&watcher.done) || tarry__wait_for_flag(wait, &watcher.done))
        return error;
    return tarry__epochs_unwatch(epochs, &watcher) ? tarry__wait_failure(wait, NULL)
                                                   : tarry__wait_overtaken(wait, &watcher.done);
}

tarry_error *tarry_wait_all(tarry_engine *engine, int64_t timeout) {
    tarry__wait wait;
    tarry_error *error = tarry__wait_begin(&wait, engine, timeout, __func__);
    if (!error)
        error = tarry__await_all(&wait);
    tarry__wait_end(&wait);
    return error ? error : tarry__failures_take(&engine->failures);
}
