/* Finding the recorders that follow a chunk. The followings of one that is gone leave the chunk
 * when it is next searched. */
#include "ndarray/ops/recorder.h"

#include <stdlib.h>

#define EACH_FOLLOWING(each, list) TARRY__EACH (tarry__following, each, list, attachment.link)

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

static void destroy_following(tarry__attachment *attachment) {
    tarry__following *following = (tarry__following *)attachment;
    if (following->recorder->kind->forget)
        following->recorder->kind->forget(following->note);
    let_go(following->recorder);
    free(following);
}

/* Takes the lock, and gives the followings that have left, for `unlock`. */
static tarry__list lock(tarry__chunk *chunk) {
    tarry__list stale = {0};
    tarry__lock_acquire(&chunk->variable.lock);
    EACH_FOLLOWING(each, &chunk->attachments) {
        if (each->recorder->references == 0) {
            tarry__list_remove(&chunk->attachments, &each->attachment.link);
            tarry__list_append(&stale, &each->attachment.link);
        }
    }
    return stale;
}

static void unlock(tarry__chunk *chunk, tarry__list stale) {
    atomic_store_explicit(&chunk->has_attachments, !tarry__list_is_empty(&chunk->attachments),
                          memory_order_relaxed);
    tarry__lock_release(&chunk->variable.lock);
    EACH_FOLLOWING(each, &stale) {
        destroy_following(&each->attachment);
    }
}

static tarry__following *search(const tarry__recorder *recorder, const tarry__chunk *chunk) {
    EACH_FOLLOWING(each, &chunk->attachments) {
        if (each->recorder == recorder)
            return each;
    }
    return NULL;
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
    if (tarry__may_be_followed(chunk))
        unlock(chunk, lock(chunk)); /* which drops those that have left */
    tarry__lock_acquire(&chunk->variable.lock);
    tarry__following *found = search(recorder, chunk);
    if (!found) {
        *added = (tarry__following){{.destroy = destroy_following},
                                    keep(recorder),
                                    note,
                                    tarry__variable_version(&chunk->variable)};
        tarry__list_append(&chunk->attachments, &added->attachment.link);
    }
    unlock(chunk, (tarry__list){0});
    if (found)
        free(added);
    return found ? found : added;
}

static bool looks_on(const tarry__recorder *recorder, const tarry__recorder *own,
                     const tarry__recorder *inner) {
    return (!inner || recorder->level < inner->level) &&
           (recorder->is_everywhere || recorder == own);
}

/* Consumes `best`. The locks of a forked engine's chunks may be taken for good. */
static tarry__recorder *newer_follower(const tarry__recorder *own, const tarry__recorder *inner,
                                       const tarry_array *array, tarry__recorder *best) {
    if (!array || !tarry__may_be_followed(array->chunk) ||
        tarry__engine_is_forked(tarry__array_engine(array)))
        return best;
    for (;;) {
        tarry__recorder *found = best;
        tarry__list stale = lock(array->chunk);
        EACH_FOLLOWING(each, &array->chunk->attachments) {
            if (looks_on(each->recorder, own, inner) &&
                (!found || each->recorder->level > found->level))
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

tarry__recorder *tarry__recorder_search(const tarry__recorder *own, const tarry__recorder *inner,
                                        tarry_array *const *arrays, size_t count,
                                        tarry__recorder *best) {
    for (size_t i = 0; i < count; i++)
        best = newer_follower(own, inner, arrays[i], best);
    return best;
}

tarry__recorder *tarry__recorder_next(tarry__recorder *own, const tarry__recorder *inner,
                                      const tarry__call *call) {
    tarry__recorder *next = own && looks_on(own, own, inner) ? tarry__recorder_retain(own) : NULL;
    next = tarry__recorder_search(own, inner, call->arrays, call->input_count, next);
    return newer_follower(own, inner, call->to, next);
}

bool tarry_array_is_recorded(const tarry_array *array) {
    tarry__recorder *follower = newer_follower(NULL, NULL, array, NULL);
    tarry__recorder_release(follower);
    return follower;
}
