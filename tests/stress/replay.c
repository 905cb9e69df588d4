/* The serial model: runs a program's steps one at a time, in the order that the engine gave them,
 * and checks that each saw the same values and marks as it did under the engine.
 *
 * It takes two things on trust, because they depend on timing: which waits timed out, and which of
 * the tasks that a cancel could have reached it did reach. */
#include <stdlib.h>

#include "tests/stress/program.h"

typedef struct {
    step **steps; /* by place */
    size_t count;
    step *cancels;           /* a list of them all */
    step *open_waits;        /* a list of those whose mark the model has not had yet */
    uint64_t *scratch;       /* as long as the longest cell */
    uint64_t tasks_ended_at; /* the last end of the tasks so far, and of those that they pushed */
} replay;

static uint64_t later(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static elements model_elements(const operand *part) {
    if (!part->cell->values)
        part->cell->values = calloc((size_t)part->cell->length, sizeof(uint64_t));
    ASSERT(part->cell->values);
    return (elements){part->cell->values + part->start, part->stride};
}

static void run_op(replay *self, const step *op, const elements *data) {
    for (int64_t k = 0; k < op->operands->count; k++) {
        self->scratch[k] = data[1].first[k * data[1].stride];
        if (op->operand_count > 2)
            self->scratch[k] -= data[2].first[k * data[2].stride];
    }
    for (int64_t k = 0; k < op->operands->count; k++)
        data[0].first[k * data[0].stride] = self->scratch[k];
}

static void run(replay *self, const step *now) {
    elements data[MAX_OPERANDS] = {0};
    for (size_t i = 0; i < now->operand_count; i++)
        data[i] = model_elements(&now->operands[i]);
    bool is_op = now->kind != STEP_TASK && now->operand_count > 1;
    if (is_op)
        run_op(self, now, data);
    else
        EXPECT(now, step_compute(now, data) == now->digest, "read other values than the replay");
}

/* The oldest mark that a use of the region meets, or with `wanted`, that mark if it is among them.
 */
static uint64_t mark_met(const cell *target, region used, tarry_access access, uint64_t wanted) {
    if (access == TARRY_OVERWRITE && !used.partition)
        return 0;
    uint64_t oldest = !wanted || target->whole.mark == wanted ? target->whole.mark : 0;
    for (int i = 0; i < QUARTERS; i++) {
        uint64_t mark = target->tiles[i].mark;
        bool is_met = used.partition != target->damaged_partition ||
                      (i == used.first && access != TARRY_OVERWRITE);
        if (mark && is_met && (wanted ? mark == wanted : !oldest || mark < oldest))
            oldest = mark;
    }
    return oldest;
}

/* The same for all that the step uses. */
static uint64_t find_mark(const step *now, uint64_t wanted) {
    uint64_t oldest = 0;
    for (size_t i = 0; i < now->operand_count; i++) {
        tarry_access access = step_claim(now, i);
        uint64_t mark =
            access ? mark_met(now->operands[i].cell, step_region(now, i), access, wanted) : 0;
        if (mark && (!oldest || mark < oldest))
            oldest = mark;
    }
    return oldest;
}

/* Whether the step is in the queue of the variable that the operand names. */
static bool names(const step *now, const operand *wanted) {
    for (size_t i = 0; i < now->operand_count; i++) {
        region claimed = step_region(now, i);
        bool is_its_tile =
            claimed.partition == wanted->region.partition && claimed.first == wanted->region.first;
        if (now->operands[i].cell == wanted->cell && (!wanted->region.partition || is_its_tile))
            return true;
    }
    return false;
}

/* Whether a cancel may have reached the task. One that surely did, the task has to know of. */
static bool check_cancels(const replay *self, const step *task) {
    bool possible = false;
    for (const step *cancel = self->cancels; cancel; cancel = cancel->next) {
        if (cancel->ended_at < task->place ||
            (cancel->operand_count > 0 && !names(task, cancel->operands)))
            continue;
        possible = true;
        if (task->place < cancel->place && cancel->ended_at < task->started_at)
            EXPECT(task, task->told_of_cancel, "missed the cancel at %" PRIu64, cancel->place);
    }
    EXPECT(task, possible || !task->told_of_cancel, "was cancelled by nobody");
    return possible;
}

/* The next three each give the mark that the step leaves, or 0. */

static uint64_t replay_skip(const step *task, uint64_t incoming, bool may_be_cancelled) {
    EXPECT(task, !task->always && (incoming || may_be_cancelled), "was skipped for no reason");
    /* A cancelled task gives up some of its reads, and so may miss the oldest mark, or all. */
    if (may_be_cancelled && task->left && find_mark(task, task->left))
        return task->left;
    return incoming && !may_be_cancelled ? incoming : task->sequence;
}

static uint64_t replay_task(replay *self, const step *task) {
    uint64_t incoming = find_mark(task, 0);
    bool may_be_cancelled = check_cancels(self, task);
    bool ran = task->kind == STEP_TASK ? task->started_at != 0 : task->left == 0;
    if (!ran)
        return replay_skip(task, incoming, may_be_cancelled);
    EXPECT(task, task->always || !(incoming || task->has_incoming), "ran in spite of an error");
    EXPECT(task, task->mark == incoming, "was told of failure %" PRIu64 ", not %" PRIu64,
           task->mark, incoming);
    EXPECT(task, !task->has_incoming || incoming || task->told_of_cancel, "had a false error");
    run(self, task);
    if (task->fails)
        return task->sequence;
    if (task->has_incoming && task->passes_on)
        return incoming ? incoming : task->sequence;
    return 0;
}

static uint64_t replay_hold(replay *self, const step *hold) {
    uint64_t incoming = find_mark(hold, 0);
    EXPECT(hold, hold->mark == incoming, "gave failure %" PRIu64 ", not %" PRIu64, hold->mark,
           incoming);
    if (!incoming)
        run(self, hold);
    return 0;
}

/* The damage of the whole, counting that of its tiles. */
static damage total_damage(const cell *target) {
    damage total = {mark_met(target, WHOLE, TARRY_READ, 0), target->whole.is_spoilt};
    for (int i = 0; i < QUARTERS; i++)
        total.is_spoilt |= target->tiles[i].is_spoilt;
    return total;
}

/* Whether a use of the region sees the damage of the whole, rather than that of one tile. */
static bool sees_the_whole(const cell *target, region used) {
    return !used.partition || mark_met(target, used, TARRY_OVERWRITE, 0);
}

/* The damage that a write of the region changes. That of the whole first takes over its tiles'. */
static damage *damage_under(cell *target, region written) {
    if (!sees_the_whole(target, written)) {
        target->damaged_partition = written.partition;
        return &target->tiles[written.first];
    }
    target->whole = total_damage(target);
    for (int i = 0; i < QUARTERS; i++)
        target->tiles[i] = (damage){0};
    return &target->whole;
}

/* A recovery takes the failure off the list of those that wait_all has yet to give. */
static void replay_recovery(const step *now) {
    cell *target = now->operands->cell;
    region used = now->operands->region;
    bool is_outside = sees_the_whole(target, used);
    damage found = is_outside ? total_damage(target) : target->tiles[used.first];
    EXPECT(now, now->was_refused == (found.is_spoilt || (is_outside && used.partition)), "%s",
           now->was_refused ? "refused a good value" : "gave a spoilt value back");
    if (found.mark)
        now->program->by_sequence[found.mark]->reported++;
    if (found.mark && !now->was_refused) {
        *damage_under(target, used) = (damage){0};
        recoveries++;
    }
}

/* Whether a mark that the step leaves, or leaves in place, has no earlier value beneath it. */
static bool spoils(const step *now) {
    return now->kind == STEP_CLONE || now->kind == STEP_SUBTRACT ||
           (now->started_at && (now->fails || now->has_incoming));
}

static void leave_mark(const step *now, size_t index, uint64_t left) {
    cell *target = now->operands[index].cell;
    region written = step_region(now, index);
    bool meets_outer_mark = written.partition && sees_the_whole(target, written);
    damage *found = damage_under(target, written);
    uint64_t before = found->mark;
    if (!meets_outer_mark && (left || step_claim(now, index) == TARRY_OVERWRITE))
        found->mark = left;
    found->is_spoilt = found->mark && (found->is_spoilt || spoils(now));
    tile_writes += written.partition != 0;
    cleared_tiles += written.partition && before && !found->mark;
}

static void note_end(uint64_t *ended_at, region used, uint64_t time) {
    for (int quarter = used.first; quarter < used.end; quarter++)
        ended_at[quarter] = later(ended_at[quarter], time);
}

static void replay_access(replay *self, const step *now) {
    bool is_hold = now->kind == STEP_READ || now->kind == STEP_MAP;
    uint64_t left = is_hold ? replay_hold(self, now) : replay_task(self, now);
    for (size_t i = 0; i < now->operand_count; i++) {
        tarry_access access = step_claim(now, i);
        cell *target = now->operands[i].cell;
        /* A task that was cancelled may have left the queues of its reads early. */
        if (now->started_at || is_hold || access > TARRY_READ)
            note_end(target->all_ended_at, step_region(now, i), now->ended_at);
        if (access <= TARRY_READ)
            continue;
        EXPECT(now, now->left == left, "left the mark %" PRIu64 ", not %" PRIu64, now->left, left);
        note_end(target->writes_ended_at, step_region(now, i), now->ended_at);
        if (!is_hold || !now->mark)
            leave_mark(now, i, left);
    }
    for (const step *task = now; task && task->kind == STEP_TASK; task = task->child)
        self->tasks_ended_at = later(self->tasks_ended_at, task->ended_at);
}

static void replay_barrier(replay *self, step *wait) {
    uint64_t awaited = self->tasks_ended_at;
    if (wait->kind == STEP_WAIT) {
        const operand *target = wait->operands;
        const uint64_t *ended_at = target->access == TARRY_READ ? target->cell->writes_ended_at
                                                                : target->cell->all_ended_at;
        awaited = 0;
        for (int quarter = target->region.first; quarter < target->region.end; quarter++)
            awaited = later(awaited, ended_at[quarter]);
        wait->next = self->open_waits;
        self->open_waits = wait;
    }
    EXPECT(wait, awaited < wait->ended_at, "returned before earlier work had ended");
}

/* A barrier has no place in the queue, so its mark is that of some moment during its call. */
static void close_waits(replay *self, uint64_t next_place) {
    for (step **link = &self->open_waits, *wait; (wait = *link);) {
        const operand *target = wait->operands;
        if (mark_met(target->cell, target->region, TARRY_READ, wait->mark) == wait->mark) {
            *link = wait->next;
            continue;
        }
        EXPECT(wait, next_place < wait->ended_at, "gave failure %" PRIu64 ", not %" PRIu64,
               wait->mark, mark_met(target->cell, target->region, TARRY_READ, 0));
        link = &wait->next;
    }
}

static bool copies_onto_itself(const step *self) {
    const operand *to = &self->operands[0], *from = &self->operands[1];
    return self->kind == STEP_COPY && to->cell == from->cell && to->start == from->start &&
           (to->stride == from->stride || to->count == 1);
}

static void collect(replay *self, const pusher *thread) {
    uint64_t last_place = 0;
    for (size_t i = 0; i < thread->step_count; i++) {
        step *each = &thread->steps[i];
        bool made = !each->parent || each->parent->started_at;
        EXPECT(each, each->destroyed == (made && each->kind == STEP_TASK), "was destroyed %u times",
               (unsigned)each->destroyed);
        if (!made || each->timed_out || copies_onto_itself(each))
            continue;
        EXPECT(each, each->place, "took no place in the order; see order.c");
        EXPECT(each, each->place > (each->parent ? each->parent->started_at : last_place),
               "went ahead of its thread's earlier call");
        if (!each->parent)
            last_place = each->place;
        if (each->kind == STEP_CANCEL) {
            each->next = self->cancels;
            self->cancels = each;
        }
        self->steps[self->count++] = each;
    }
}

static int compare_places(const void *a, const void *b) {
    uint64_t left = (*(step *const *)a)->place;
    uint64_t right = (*(step *const *)b)->place;
    return (left > right) - (left < right);
}

static void check_failures(const replay *self, program *whole) {
    uint64_t unreported = 0;
    for (size_t i = 0; i < self->count; i++) {
        step *each = self->steps[i];
        EXPECT(each, each->reported_by_wait_all <= 1, "came from wait_all more than once");
        unreported += each->fails && each->started_at && !each->reported;
        EXPECT(each, unreported <= whole->unlisted_failures, "failed, and no wait said so");
    }
}

void program_replay(program *self) {
    replay state = {.steps = calloc(self->sequence_limit, sizeof *state.steps),
                    .scratch = calloc((size_t)self->length, sizeof *state.scratch)};
    ASSERT(state.steps && state.scratch);
    for (size_t i = 0; i <= self->pusher_count; i++)
        collect(&state, &self->pushers[i]);
    qsort(state.steps, state.count, sizeof *state.steps, compare_places);

    uint64_t last_sequence = 0;
    for (size_t i = 0; i < state.count; i++) {
        step *now = state.steps[i];
        EXPECT(now, !now->sequence || now->sequence > last_sequence, "is out of sequence");
        last_sequence = later(last_sequence, now->sequence);
        if (now->kind == STEP_RECOVER)
            replay_recovery(now);
        else if (now->kind < STEP_WAIT)
            replay_access(&state, now);
        else if (now->kind != STEP_CANCEL)
            replay_barrier(&state, now);
        close_waits(&state, i + 1 < state.count ? state.steps[i + 1]->place : UINT64_MAX);
    }
    check_failures(&state, self);
    free(state.steps);
    free(state.scratch);
}
