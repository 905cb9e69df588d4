/* A chunk's followings are a list under its variable's lock. Those of a recorder that is gone leave
 * the list when it is next searched. */
#include "ndarray/ops/recorder.h"

#include <stdlib.h>

#include "engine/room.h"
#include "ndarray/ops/table.h"

uint64_t tarry__recorder_clock(void) {
    static atomic_uint_fast64_t ticks;
    return atomic_fetch_add_explicit(&ticks, 1, memory_order_relaxed) + 1;
}

void tarry__recorder_init(tarry__recorder *self, const tarry__recorder_kind *kind,
                          tarry_engine *engine, bool is_everywhere) {
    *self = (tarry__recorder){.kind = kind,
                              .engine = tarry_engine_retain(engine),
                              .level = tarry__recorder_clock(),
                              .starter = thrd_current(),
                              .references = 1,
                              .keepers = 1,
                              .is_everywhere = is_everywhere};
}

static tarry__recorder *keep(tarry__recorder *self) {
    atomic_fetch_add_explicit(&self->keepers, 1, memory_order_relaxed);
    return self;
}

static void let_go(tarry__recorder *self) {
    if (self && atomic_fetch_sub_explicit(&self->keepers, 1, memory_order_acq_rel) == 1)
        free(self);
}

void tarry__recorder_release(tarry__recorder *self) {
    if (!self || tarry__engine_is_forked(self->engine) ||
        atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) != 1)
        return;
    self->is_everywhere = false;
    if (self->kind->destroy)
        self->kind->destroy(self);
    let_go(self->inner);
    tarry_engine_release(self->engine);
    let_go(self);
}

void tarry__recorder_meet(tarry__recorder *self, tarry__recorder *inner) {
    if (!thrd_equal(self->starter, inner->starter))
        return;
    tarry__recorder *former = NULL;
    tarry__lock_acquire(&self->lock);
    if (inner->is_everywhere && !(self->inner && self->inner->is_everywhere)) {
        former = self->inner;
        self->inner = keep(inner);
    }
    tarry__lock_release(&self->lock);
    let_go(former);
}

tarry_error *tarry__recorder_check_order(tarry__recorder *self) {
    tarry__lock_acquire(&self->lock);
    bool is_early = self->inner && self->inner->is_everywhere;
    tarry__lock_release(&self->lock);
    return is_early ? tarry__invalid("a level that was started later is still recording the same "
                                     "ops; start the outer one first, and stop the inner one first")
                    : NULL;
}

void tarry__followings_free(tarry__following *first) {
    for (tarry__following *next; first; first = next) {
        next = first->next;
        if (first->recorder->kind->forget)
            first->recorder->kind->forget(first->note);
        let_go(first->recorder);
        free(first);
    }
}

/* Takes the lock, and gives the followings that have left, for `unlock`. */
static tarry__following *lock(tarry__chunk *chunk) {
    tarry__following *stale = NULL, *kept = NULL, **end = &kept;
    tarry__lock_acquire(&chunk->variable.lock);
    for (tarry__following *each = chunk->followings, *next; each; each = next) {
        next = each->next;
        if (each->recorder->references > 0) {
            *end = each;
            end = &each->next;
        } else {
            each->next = stale;
            stale = each;
        }
    }
    *end = NULL;
    atomic_store_explicit(&chunk->followings, kept, memory_order_relaxed);
    return stale;
}

static void unlock(tarry__chunk *chunk, tarry__following *stale) {
    tarry__lock_release(&chunk->variable.lock);
    tarry__followings_free(stale);
}

static tarry__following *search(const tarry__recorder *recorder, const tarry__chunk *chunk) {
    tarry__following *found = chunk->followings;
    while (found && found->recorder != recorder)
        found = found->next;
    return found;
}

tarry__following *tarry__following_find(const tarry__recorder *recorder, tarry__chunk *chunk) {
    if (!tarry__may_be_followed(chunk))
        return NULL;
    tarry__lock_acquire(&chunk->variable.lock);
    tarry__following *found = search(recorder, chunk);
    tarry__lock_release(&chunk->variable.lock);
    return found;
}

tarry__following *tarry__following_add(tarry__recorder *recorder, tarry__chunk *chunk, void *note) {
    tarry__following *added = malloc(sizeof *added);
    if (!added)
        return NULL;
    tarry__following *stale = lock(chunk), *found = search(recorder, chunk);
    if (!found) {
        *added = (tarry__following){chunk->followings, keep(recorder), note,
                                    tarry__variable_version(&chunk->variable)};
        atomic_store_explicit(&chunk->followings, added, memory_order_relaxed);
    }
    unlock(chunk, stale);
    if (found)
        free(added);
    return found ? found : added;
}

/* The scope may be NULL, for one that has no recorder. */
static bool looks_on(const tarry__recorder *recorder, const tarry_scope *scope) {
    if (scope && scope->inner && recorder->level >= scope->inner->level)
        return false;
    return recorder->is_everywhere || (scope && recorder == scope->recorder);
}

/* Consumes `best`. The locks of a forked engine's chunks may be taken for good. */
static tarry__recorder *newer_follower(const tarry_scope *scope, const tarry_array *array,
                                       tarry__recorder *best) {
    if (!array || !tarry__may_be_followed(array->chunk) ||
        tarry__engine_is_forked(tarry__array_engine(array)))
        return best;
    for (;;) {
        tarry__recorder *found = best;
        tarry__following *stale = lock(array->chunk);
        for (tarry__following *each = array->chunk->followings; each; each = each->next) {
            if (looks_on(each->recorder, scope) && (!found || each->recorder->level > found->level))
                found = each->recorder;
        }
        bool is_held = found == best || tarry__try_to_retain(&found->references);
        unlock(array->chunk, stale);
        if (is_held && found != best)
            tarry__recorder_release(best);
        if (is_held)
            return found;
    }
}

tarry__recorder *tarry__recorder_newest(const tarry_scope *scope, tarry_array *const *arrays,
                                        size_t count) {
    tarry__recorder *best = NULL;
    for (size_t i = 0; i < count; i++)
        best = newer_follower(scope, arrays[i], best);
    return best;
}

bool tarry_array_is_recorded(const tarry_array *array) {
    tarry__recorder *follower = newer_follower(NULL, array, NULL);
    tarry__recorder_release(follower);
    return follower;
}

static bool offer(tarry_scope *scope, const tarry__request *request) {
    tarry__recorder *next = scope->recorder && looks_on(scope->recorder, scope)
                                ? tarry__recorder_retain(scope->recorder)
                                : NULL;
    for (size_t i = 0; i < request->input_count; i++)
        next = newer_follower(scope, request->inputs[i], next);
    next = newer_follower(scope, request->to, next);
    bool done = next ? next->kind->record(next, scope, request) : tarry__perform(scope, request);
    tarry__recorder_release(next);
    return done;
}

/* An update has the destination's lock, and with it whatever recorders call meanwhile. */
static _Thread_local bool is_updating;

/* The engine makes an op in place one step, whichever threads update its destination. For recorders
 * it is several, such as saving the old value or writing the tangent, so those go under a lock. */
static bool update(tarry_scope *scope, const tarry__request *request) {
    tarry__lock *lock = &request->to->chunk->update_lock;
    tarry_error *error = tarry__room_await(scope->engine, NULL);
    if (error)
        return tarry__scope_check(scope, tarry__error_wrap(error, "%s", request->op->name));
    if (!tarry__lock_try(lock)) {
        tarry__engine_will_block(scope->engine);
        tarry__lock_contend(lock);
    }
    is_updating = true;
    tarry__room_exemptions++;
    bool done = offer(scope, request);
    tarry__room_exemptions--;
    is_updating = false;
    tarry__lock_release(lock);
    return done;
}

/* A recorder's own arrays need no lock. */
static bool is_recorded_update(const tarry_scope *scope, const tarry__request *request) {
    if (!request->to || scope->inner || tarry__array_engine(request->to) != scope->engine)
        return false;
    bool is_recorded = scope->recorder || tarry_array_is_recorded(request->to);
    for (size_t i = 0; !is_recorded && i < request->input_count; i++)
        is_recorded = tarry_array_is_recorded(request->inputs[i]);
    return is_recorded && !is_updating;
}

bool tarry__dispatch(tarry_scope *scope, const tarry__request *request) {
    bool is_malformed = request->input_count > 0 && !request->inputs;
    if (is_malformed || ((const tarry__op_row *)request->op)->rules->view)
        return tarry__perform(scope, request);
    return is_recorded_update(scope, request) ? update(scope, request) : offer(scope, request);
}
