/* The ring of task records. */
#include "engine/queue/admission.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/bounds.h"
#include "engine/base/error.h"
#include "engine/system/heap.h"
#include "engine/system/pages.h"

/* Under a sanitizer each record is its own allocation, and few are kept. */
#ifdef TARRY_SANITIZE
enum {
    SLAB_RECORDS = 1,
    KEPT_RECORDS = 1,
    LARGE_SLAB_RECORDS = 1
};
#else
enum {
    SLAB_RECORDS = 512,
    KEPT_RECORDS = 4096,
    LARGE_SLAB_RECORDS = TARRY__HUGE_PAGE / sizeof(tarry_task) - 1
};
#endif

typedef struct tarry__slab {
    tarry__link link;
    size_t count;
    tarry_task records[];
} slab;

/* Adds a slab to the ring behind `place`, or gives NULL. A large ring grows by huge pages, since
 * each pass over it would otherwise miss the TLB every few records. */
static slab *add_slab(tarry__admission *admission, slab *place) {
    const size_t count = admission->capacity < KEPT_RECORDS ? SLAB_RECORDS : LARGE_SLAB_RECORDS;
    const bool is_huge = count > SLAB_RECORDS;
    const size_t size = is_huge ? TARRY__HUGE_PAGE : sizeof(slab) + count * sizeof(tarry_task);
    slab *added = tarry__malloc_aligned(is_huge ? size : alignof(slab), size);
    if (!added)
        return NULL;
    if (is_huge)
        tarry__pages_prefer_huge(added, size);
    memset(added, 0, size);
    added->count = count;
    tarry__list_insert(&admission->slabs, place ? &place->link : NULL, &added->link);
    admission->capacity += count;
    return added;
}

static slab *next_slab(const tarry__admission *admission) {
    const tarry__link *next = admission->slab->link.next;
    return TARRY__ITEM(next ? next : admission->slabs.first, slab, link);
}

static void destroy_slab(slab *old) {
    for (size_t i = 0; i < old->count; i++)
        tarry_error_release(old->records[i].cancellation);
    free(old);
}

static bool is_unused(const slab *candidate) {
    for (size_t i = 0; i < candidate->count; i++) {
        if (tarry__task_get_state(&candidate->records[i]) != TARRY__TASK_FREE)
            return false;
    }
    return true;
}

tarry_error *tarry__admission_init(tarry__admission *admission) {
    admission->slab = add_slab(admission, NULL);
    return admission->slab ? tarry__epochs_init(&admission->epochs, &admission->lock)
                           : tarry__no_memory();
}

void tarry__admission_destroy(tarry__admission *admission) {
    TARRY__EACH (slab, old, &admission->slabs, link)
        destroy_slab(old);
    tarry__epochs_destroy(&admission->epochs);
}

uint64_t tarry__admission_pending(tarry__admission *admission) {
    /* In this order, the difference cannot be negative. */
    uint64_t ended = atomic_load(&admission->ended);
    return atomic_load_explicit(&admission->pushed, memory_order_relaxed) - ended;
}

/* Moves on to the next slab. The ring stays at least half free, so that a search is short on
 * average, and it shrinks again once a burst is well past. */
static bool advance(tarry__admission *admission, bool all_taken) {
    size_t used = tarry__admission_pending(admission) +
                  atomic_load_explicit(&admission->holds, memory_order_relaxed);
    slab *next = next_slab(admission);
    admission->peak = TARRY__MAX(used, admission->peak - admission->peak / 64);
    if (all_taken || used * 2 > admission->capacity) {
        if (!add_slab(admission, admission->slab) && all_taken)
            return false;
    } else if (admission->capacity - next->count >= admission->peak * 8 + KEPT_RECORDS &&
               is_unused(next)) {
        tarry__list_remove(&admission->slabs, &next->link);
        admission->capacity -= next->count;
        destroy_slab(next);
    }
    admission->slab = next_slab(admission);
    admission->cursor = 0;
    return true;
}

static tarry_task *take_record(tarry__admission *admission) {
    for (size_t tried = 0;; tried++) {
        if (admission->cursor == admission->slab->count &&
            !advance(admission, tried >= admission->capacity))
            return NULL;
        tarry_task *task = &admission->slab->records[admission->cursor++];
        if (tarry__task_get_state(task) == TARRY__TASK_FREE)
            return task;
    }
}

tarry_error *tarry__admit(tarry__admission *admission, const tarry_task *parent, bool hold,
                          tarry_task **out) {
    if (admission->closers > 0 && !parent)
        return tarry__errorf(TARRY_ERR_CLOSED, "the engine is closing");
    tarry_task *task = take_record(admission);
    if (!task)
        return tarry__no_memory();

    if (atomic_load_explicit(&task->cancelled, memory_order_relaxed)) {
        tarry_error_release(task->cancellation);
        task->cancellation = NULL;
        atomic_store_explicit(&task->cancelled, false, memory_order_relaxed);
    }
    task->sequence = ++admission->sequence;
    if (parent)
        admission->last_child = task->sequence;
    task->epoch = NULL;
    if (hold) {
        atomic_fetch_add_explicit(&admission->holds, 1, memory_order_relaxed);
    } else {
        task->epoch = tarry__epoch_join(&admission->epochs, parent ? parent->epoch : NULL);
        uint64_t pushed = atomic_load_explicit(&admission->pushed, memory_order_relaxed);
        atomic_store_explicit(&admission->pushed, pushed + 1, memory_order_relaxed);
    }
    tarry__task_set_state(task, TARRY__TASK_QUEUED);
    *out = task;
    return NULL;
}

void tarry__admission_free(tarry__admission *admission, tarry_task *task) {
    tarry__claim *spill = task->claims;
    if (spill == task->inline_claims) {
        tarry__task_set_state(task, TARRY__TASK_FREE);
        return;
    }
    /* A visitor may be reading the claims. */
    tarry__lock_acquire(&admission->lock);
    tarry__task_set_state(task, TARRY__TASK_FREE);
    tarry__lock_release(&admission->lock);
    free(spill);
}

void tarry__admission_visit(tarry__admission *admission,
                            void (*visit)(tarry_task *task, void *data), void *data) {
    TARRY__EACH (slab, each, &admission->slabs, link) {
        for (size_t i = 0; i < each->count; i++) {
            if (tarry__task_get_state(&each->records[i]) != TARRY__TASK_FREE)
                visit(&each->records[i], data);
        }
    }
}
