/* Gathering a group, running it and ending its members.
 *
 * Gathering runs under the inspection mutex. No claim is withdrawn meanwhile, so a task that waits
 * for a member stays where it is. Members are then marked as running, after which nobody else pins
 * them. */
#include "engine/group.h"

#include <stdio.h>
#include <string.h>

#include "engine/end.h"
#include "engine/room.h"

_Static_assert(TARRY__MAX_GROUP <= 32, "a set of members has a bit for each");

/* How far to look along one queue. */
enum {
    REACH = 2 * TARRY__MAX_GROUP
};

typedef struct {
    tarry__group group;
    const tarry__fuser *fuser;
    uint32_t waits_for[TARRY__MAX_GROUP]; /* a bit for each member that a member waits for */
} gathering;

static int index_of(const tarry__group *group, const tarry_task *task) {
    for (size_t i = 0; i < group->count; i++) {
        if (group->members[i] == task)
            return (int)i;
    }
    return -1;
}

static bool conflict(const tarry__claim *a, const tarry__claim *b) {
    return tarry__claim_conflicts(a, b->access, tarry__claim_partition(b));
}

/* A task that has to wait its turn for memory must not get it through an older one's group. */
static bool fits(const gathering *self, const tarry_task *task) {
    bool fit = (task->flags & TARRY__TASK_FUSIBLE) &&
               !atomic_load_explicit(&task->cancelled, memory_order_relaxed) &&
               !tarry__exit_drops(&task->engine->exit, task) &&
               !(task->flags & TARRY__TASK_CROWDS && tarry__room_is_rationed(task));
    for (size_t i = 0; fit && i < self->group.count; i++)
        fit = self->group.members[i] != task &&
              self->fuser->fit(self->group.members[i]->data, task->data);
    return fit;
}

/* Whether only members hold up the claim, and it meets no mark. Notes which members those are. For
 * a tile, any mark on its whole counts. */
static bool is_clear(const tarry__group *group, const tarry__claim *claim, uint32_t *waits_for) {
    tarry__variable *variable = claim->variable;
    tarry__lock_acquire(&variable->lock);
    bool clear = variable->partition || !variable->mark || claim->access == TARRY_OVERWRITE;
    bool granted = tarry__claim_get_state(claim) == TARRY__CLAIM_GRANTED;
    int steps = 0;
    for (const tarry__claim *ahead = granted ? NULL : tarry__claim_at(claim->link.previous);
         clear && ahead; ahead = tarry__claim_at(ahead->link.previous)) {
        int member = index_of(group, ahead->task);
        clear = ++steps <= REACH && (member >= 0 || !conflict(ahead, claim));
        if (member >= 0 && conflict(ahead, claim))
            *waits_for |= UINT32_C(1) << member;
    }
    tarry__lock_release(&variable->lock);
    return clear && !(variable->partition && tarry__variable_is_marked(variable->partition->whole));
}

static bool try_to_add(gathering *self, tarry_task *task) {
    uint32_t waits_for = 0;
    bool clear = self->group.count < TARRY__MAX_GROUP;
    for (uint32_t i = 0; clear && i < task->claim_count; i++)
        clear = is_clear(&self->group, &task->claims[i], &waits_for);
    if (clear) {
        self->waits_for[self->group.count] = waits_for;
        self->group.members[self->group.count++] = task;
    }
    return clear;
}

/* Tries the tasks that wait right behind a member's claim: the next write, or the next run of
 * reads. */
static void add_followers(gathering *self, const tarry__claim *own) {
    tarry_task *found[TARRY__MAX_GROUP];
    size_t count = 0;
    tarry__lock_acquire(&own->variable->lock);
    const tarry__claim *claim =
        own->variable->first_waiting ? tarry__claim_at(own->link.next) : NULL;
    for (int steps = 0; claim && steps < REACH && count < TARRY__MAX_GROUP; steps++) {
        if (conflict(own, claim) && (claim->task->flags & TARRY__TASK_FUSIBLE))
            found[count++] = claim->task;
        claim = claim->access == TARRY_READ ? tarry__claim_at(claim->link.next) : NULL;
    }
    tarry__lock_release(&own->variable->lock);
    for (size_t i = 0; i < count; i++) {
        if (fits(self, found[i]))
            try_to_add(self, found[i]);
    }
}

/* Keeps the members that the first is tied to by waiting, in either direction. */
static void keep_connected(gathering *self) {
    uint32_t kept = 1;
    for (uint32_t before = 0; kept != before;) {
        before = kept;
        for (size_t i = 0; i < self->group.count; i++) {
            uint32_t ties = self->waits_for[i] | UINT32_C(1) << i;
            kept |= ties & kept ? ties : 0;
        }
    }
    size_t count = 0;
    for (size_t i = 0; i < self->group.count; i++) {
        if (kept >> i & 1)
            self->group.members[count++] = self->group.members[i];
    }
    self->group.count = count;
}

/* A task that waits for several members is tried again behind each, so it joins after the last. */
static void gather(gathering *self, tarry_task *first) {
    self->group.members[self->group.count++] = first;
    TARRY__EACH (tarry_task, companion, &first->companions, link) {
        if (fits(self, companion))
            try_to_add(self, companion);
    }
    for (size_t i = 0; i < self->group.count && self->group.count < TARRY__MAX_GROUP; i++) {
        const tarry_task *member = self->group.members[i];
        for (uint32_t j = 0; j < member->claim_count; j++)
            add_followers(self, &member->claims[j]);
    }
    keep_connected(self);

    TARRY__EACH (tarry_task, companion, &first->companions, link) {
        if (index_of(&self->group, companion) >= 0)
            tarry__list_remove(&first->companions, &companion->link);
    }
    /* The pin keeps a member from the scheduler when the members before it end. */
    for (size_t i = 1; i < self->group.count; i++) {
        atomic_fetch_add_explicit(&self->group.members[i]->waiting, 1, memory_order_acquire);
        tarry__task_set_state(self->group.members[i], TARRY__TASK_RUNNING);
    }
}

void tarry__group_pass_on(tarry_task *task) {
    tarry_task *next = tarry__task_at(tarry__list_take(&task->companions));
    if (!next)
        return;
    next->companions = tarry__list_take_all(&task->companions);
    tarry__schedule(&task->engine->scheduler, tarry__task_alone(next));
}

/* The mutex makes this one step. Otherwise a cancellation could start a member that is already let
 * go, whose own group would take in those that are not. */
static void dissolve(const tarry__group *group) {
    tarry_engine *engine = group->members[0]->engine;
    tarry__list ready = {0};
    if (group->count == 1)
        return;
    tarry__mutex_lock(&engine->inspection);
    for (size_t i = 1; i < group->count; i++) {
        tarry__task_set_state(group->members[i], TARRY__TASK_QUEUED);
        tarry__task_unblock(group->members[i], 1, &ready);
    }
    tarry__mutex_unlock(&engine->inspection);
    tarry__schedule(&engine->scheduler, ready);
}

/* A group is one span, named after all its members. Each has a short span of its own inside. */
static void trace(const tarry__group *group, uint64_t start) {
    tarry__trace *to = &group->members[0]->engine->trace;
    bool alone = group->count == 1;
    char name[32 * TARRY__MAX_GROUP] = "";
    for (size_t i = 0; i < group->count; i++) {
        const char *outcome = group->stopped >> i & 1 ? "failed" : alone ? "done" : "fused";
        tarry__trace_task(to, group->members[i], alone ? start : tarry__now(),
                          group->dropped >> i & 1 ? "dropped" : outcome);
        size_t length = strlen(name);
        (void)snprintf(name + length, sizeof name - length, "%s%s",
                       i > 0 ? " + " : "fused: ", tarry__task_name(group->members[i]));
    }
    if (!alone)
        tarry__trace_span(to, name, "fusion", start);
}

static tarry__list end_all(const tarry__group *group) {
    tarry__list ready = {0};
    for (size_t i = 0; i < group->count; i++) {
        tarry_task *member = tarry__current_task = group->members[i];
        tarry_error *failure = NULL;
        if (group->stopped >> i & 1)
            failure = tarry__task_fail(member, tarry__task_why_stopped(member), "failed");
        tarry__list_join(&ready, tarry__task_end(member, failure));
    }
    return ready;
}

bool tarry__group_run(tarry_task *task, uint64_t trace_start, tarry__list *ready) {
    gathering self = {.fuser = *(const tarry__fuser *const *)task->data};
    tarry__mutex_lock(&task->engine->inspection);
    gather(&self, task);
    tarry__mutex_unlock(&task->engine->inspection);
    tarry__group_pass_on(task);
    if (!self.fuser->run(&self.group)) {
        dissolve(&self.group);
        return false;
    }
    if (trace_start)
        trace(&self.group, trace_start);
    *ready = end_all(&self.group);
    return true;
}

bool tarry__group_owns(const tarry__group *group, tarry__variable *variable) {
    tarry__lock_acquire(&variable->lock);
    bool owns = variable->abandoned;
    for (const tarry__claim *claim = tarry__claim_at(variable->claims.first); owns && claim;
         claim = tarry__claim_at(claim->link.next))
        owns = index_of(group, claim->task) >= 0;
    tarry__lock_release(&variable->lock);
    return owns;
}
