/* Recorders: those who look on as ops are called, such as tapes.
 *
 * A recorder follows chunks. An op is offered to the recorders that follow its operands, the newest
 * first, and each passes it on to the older ones. Whatever else a recorder calls meanwhile, only
 * the older ones see. That is how levels nest, and stay apart.
 *
 * A recorder looks on either everywhere, until it is stopped, or in the scopes that have it. */
#ifndef TARRY_OPS_RECORDER_H
#define TARRY_OPS_RECORDER_H

#include <threads.h>

#include "ndarray/core/call.h"

typedef struct tarry__recorder tarry__recorder;

typedef struct {
    /* Does all that tarry__dispatch would do with the call. */
    bool (*record)(tarry__recorder *self, tarry_scope *scope, tarry__call *call);
    /* Gives up what the recorder holds. Its memory goes later, with its last following. */
    void (*destroy)(tarry__recorder *self);
    /* Frees the note of a following, or is NULL. */
    void (*forget)(void *note);
} tarry__recorder_kind;

/* The start of an allocation from malloc. */
struct tarry__recorder {
    const tarry__recorder_kind *kind;
    tarry_engine *engine; /* retained */
    uint64_t level;       /* from tarry__recorder_clock */
    thrd_t starter;
    atomic_size_t references;
    atomic_size_t keepers; /* of its memory: all references together, followings and outer ones */
    atomic_bool is_everywhere;
    tarry__lock lock;
    tarry__recorder *inner; /* under the lock; kept: a newer one that has passed it an op */
};

/* One recorder's interest in one chunk. It lasts for as long as both do. A chunk has no other
 * attachments. */
typedef struct tarry__following {
    tarry__attachment attachment;
    tarry__recorder *recorder; /* kept */
    void *note;
    /* The chunk's version, once the writes that the recorder has seen begin have been pushed. */
    atomic_uint_fast64_t version;
} tarry__following;

/* Each call gives a larger number. */
uint64_t tarry__recorder_clock(void);

void tarry__recorder_init(tarry__recorder *self, const tarry__recorder_kind *kind,
                          tarry_engine *engine, bool is_everywhere);
void tarry__recorder_release(tarry__recorder *self);

static inline tarry__recorder *tarry__recorder_retain(tarry__recorder *self) {
    if (self)
        atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

/* Notes that `inner` has passed it an op, if one thread started both. Those of two threads meet by
 * chance, as when each adds its loss to one total. */
void tarry__recorder_meet(tarry__recorder *self, tarry__recorder *inner);

/* Fails while such an inner one still looks on, since it has not seen this one's own work. */
tarry_error *tarry__recorder_check_order(tarry__recorder *self);

/* NULL if it does not follow the chunk. */
tarry__following *tarry__following_find(const tarry__recorder *recorder, tarry__chunk *chunk);

/* Gives the following, which has another note if it was there already. NULL when out of memory. */
tarry__following *tarry__following_add(tarry__recorder *recorder, tarry__chunk *chunk, void *note);

/* If not, nobody follows it. */
static inline bool tarry__may_be_followed(const tarry__chunk *chunk) {
    return atomic_load_explicit(&chunk->has_attachments, memory_order_relaxed);
}

/* A reference to the newest recorder that follows one of the arrays and looks on, or else `best`,
 * which it consumes. Those look on that do so everywhere or are `own`, and are older than `inner`.
 * These three, and any of the arrays, may be NULL. */
tarry__recorder *tarry__recorder_search(const tarry__recorder *own, const tarry__recorder *inner,
                                        tarry_array *const *arrays, size_t count,
                                        tarry__recorder *best);

/* A reference to the next recorder that is to be offered the call, or NULL. `own` is offered every
 * call, whatever it follows. */
tarry__recorder *tarry__recorder_next(tarry__recorder *own, const tarry__recorder *inner,
                                      const tarry__call *call);

#endif
