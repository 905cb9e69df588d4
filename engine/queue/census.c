/* The needed tasks are found from the newest back, by the variables that they use. */
#include "engine/queue/census.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* One look at the pending tasks, under the admission lock. Variables are only compared, since the
 * tasks go on ending meanwhile. */
typedef struct {
    tarry_task_fn save, kept;
    uint64_t horizon; /* later tasks are not needed for their own sake */
    tarry__census found;
    tarry_task **tasks;
    size_t count;
    void *used, *written; /* search trees of the variables of the needed tasks so far */
    bool lacks_memory;    /* and so takes every task for needed */
} survey;

static bool is_wanted(const survey *self, const tarry_task *task) {
    return task->fn && (task->fn == self->save || task->fn == self->kept) &&
           task->sequence <= self->horizon;
}

static void list_task(tarry_task *task, void *data) {
    survey *self = data;
    self->found.wanted += is_wanted(self, task);
    self->found.runs_a_kept_task |= is_wanted(self, task) && task->fn == self->kept &&
                                    tarry__task_get_state(task) == TARRY__TASK_RUNNING;
    if (self->tasks)
        self->tasks[self->count++] = task;
    else
        atomic_store(&task->needed_as, task->sequence);
}

static int newest_first(const void *a, const void *b) {
    uint64_t left = (*(tarry_task *const *)a)->sequence;
    uint64_t right = (*(tarry_task *const *)b)->sequence;
    return (left < right) - (left > right);
}

static int by_address(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void keep_key(void *key) {
    (void)key;
}

static bool holds_up_a_later_one(const survey *self, const tarry_task *task) {
    for (uint32_t i = 0; i < task->claim_count; i++) {
        const tarry__claim *claim = &task->claims[i];
        void *const *conflicts = claim->access == TARRY_READ ? &self->written : &self->used;
        if (!tarry__claim_is_gone(claim) && tfind(claim->variable, conflicts, by_address))
            return true;
    }
    return self->lacks_memory;
}

static void mark_needed(survey *self, tarry_task *task) {
    atomic_store(&task->needed_as, task->sequence);
    self->found.waits_for_a_read |= (task->flags & TARRY__TASK_HOLD) &&
                                    !atomic_load(&task->waiting) &&
                                    strcmp(tarry__task_name(task), TARRY__MAPPING_NAME) != 0;
    for (uint32_t i = 0; i < task->claim_count; i++) {
        const tarry__claim *claim = &task->claims[i];
        if (tarry__claim_is_gone(claim))
            continue;
        self->lacks_memory |=
            !tsearch(claim->variable, &self->used, by_address) ||
            (claim->access != TARRY_READ && !tsearch(claim->variable, &self->written, by_address));
    }
}

tarry__census tarry__census_take(tarry__admission *admission, tarry_task_fn save,
                                 tarry_task_fn kept, uint64_t horizon) {
    survey self = {.save = save, .kept = kept};
    tarry__lock_acquire(&admission->lock);
    self.horizon = horizon > admission->last_child ? horizon : admission->last_child;
    self.tasks = malloc(admission->capacity * sizeof(tarry_task *));
    tarry__admission_visit(admission, list_task, &self);
    if (self.tasks && self.found.wanted > 0) {
        qsort(self.tasks, self.count, sizeof(tarry_task *), newest_first);
        for (size_t i = 0; i < self.count; i++) {
            if (is_wanted(&self, self.tasks[i]) || holds_up_a_later_one(&self, self.tasks[i]))
                mark_needed(&self, self.tasks[i]);
        }
    }
    tarry__lock_release(&admission->lock);
    tdestroy(self.used, keep_key);
    tdestroy(self.written, keep_key);
    free(self.tasks);
    return self.found;
}
