/* A group of calls of maps of one shape becomes a program, with a step for each.
 *
 * Within a group, a chunk that is written is used through one view only. So each element passes
 * through the steps on its own, and a step that reads such a chunk can take the value straight from
 * the step that wrote it. Only a chunk's last value is stored, and not even that if nobody else can
 * ever see the chunk. A step that no store depends on is dropped. A result that needs memory takes
 * that of an input which nobody else can see. */
#include "ndarray/plan/fusion.h"

#include "engine/end.h"
#include "engine/group.h"
#include "ndarray/core/emitted_code.h"
#include "ndarray/core/task_team.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/map/program.h"

_Static_assert(TARRY__MAX_GROUP <= TARRY__MAX_STEPS, "a group fits in a program");

enum {
    MAX_USED = TARRY__MAX_GROUP * (TARRY__MAX_OPERANDS + 1),
    NO_STEP = -1,
    /* A smaller op stays in the cache for the next one anyway, so it is not worth holding back. */
    HELD_ELEMENTS = 1 << 15,
};

/* What the group does with one chunk. */
typedef struct {
    tarry__chunk *chunk;
    const tarry__view *view; /* the first that it is used through */
    bool has_one_view;
    bool is_private;  /* nobody outside the group can see it again */
    bool is_replaced; /* the first member to use it overwrites all of it */
    bool is_tiled;    /* a member writes it through a tile, and so cannot give it memory */
    int last_write;   /* a step, or NO_STEP */
    int last_load;    /* the last live step that reads it from memory, or NO_STEP */

    /* Where its memory will come from, if it needs any. */
    const tarry__chunk *donor;
    tarry__buffer *reserved;
    bool is_donor;
} used_chunk;

typedef struct {
    size_t count;
    tarry__call *calls[TARRY__MAX_GROUP];
    tarry__step steps[TARRY__MAX_GROUP];
    used_chunk *outputs[TARRY__MAX_GROUP];
    uint32_t live; /* a bit for each step that is not dropped */
    size_t used_count;
    used_chunk used[MAX_USED];
} plan;

/* Whether the user meets the writer's output chunk only through the writer's own view. */
static bool respects(const tarry__call *user, const tarry__call *writer) {
    const tarry__location *written = &writer->locations[writer->input_count];
    for (size_t i = 0; i <= user->input_count; i++) {
        const tarry__location *used = &user->locations[i];
        if (used->chunk == written->chunk &&
            (used->offset != written->offset ||
             !tarry__same_layout(&user->views[i], writer->outputs)))
            return false;
    }
    return true;
}

/* A group runs at the priority of its first member. */
static bool fit(const void *first, const void *second) {
    const tarry__call *a = first, *b = second;
    return a->priority == b->priority && TARRY__SAME_SHAPE(a->outputs, b->outputs) &&
           respects(a, b) && respects(b, a);
}

static used_chunk *use(plan *self, const tarry__call *call, size_t operand) {
    tarry__chunk *chunk = call->locations[operand].chunk;
    used_chunk *used = self->used;
    while (used < self->used + self->used_count && used->chunk != chunk)
        used++;
    if (used == self->used + self->used_count) {
        self->used_count++;
        *used = (used_chunk){chunk, &call->views[operand], .has_one_view = true,
                             .last_write = NO_STEP, .last_load = NO_STEP};
    }
    used->has_one_view &= call->locations[operand].offset == 0 &&
                          tarry__same_layout(used->view, &call->views[operand]);
    return used;
}

static used_chunk *chunk_behind(plan *self, size_t step, const tarry__view *view) {
    return use(self, self->calls[step], (size_t)(view - self->calls[step]->views));
}

static void add_step(plan *self, const tarry_task *member) {
    size_t index = self->count++;
    tarry__call *call = self->calls[index] = member->data;
    tarry__step *step = &self->steps[index];
    *step = call->step;
    for (size_t i = 0; i < step->loop.operand_count; i++) {
        int writer = chunk_behind(self, index, step->operands[i].view)->last_write;
        if (writer != NO_STEP)
            step->operands[i] = (tarry__step_input){.step = (size_t)writer};
    }
    size_t used_before = self->used_count;
    used_chunk *output = self->outputs[index] = use(self, call, call->input_count);
    output->last_write = (int)index;
    const tarry__claim *claim = tarry__task_find_claim(member, &output->chunk->variable);
    output->is_tiled |= claim->kind == TARRY__INTENT;
    if (self->used_count > used_before)
        output->is_replaced = claim->access == TARRY_OVERWRITE;
}

/* Decides which steps store, and from the last one back, which are needed. */
static void find_live_steps(plan *self) {
    for (size_t index = self->count; index-- > 0;) {
        tarry__step *step = &self->steps[index];
        if (self->outputs[index]->is_private || self->outputs[index]->last_write != (int)index)
            step->store = NULL;
        if (step->store)
            self->live |= UINT32_C(1) << index;
        for (size_t i = 0; (self->live >> index & 1) && i < step->loop.operand_count; i++) {
            used_chunk *loaded =
                step->operands[i].view ? chunk_behind(self, index, step->operands[i].view) : NULL;
            if (!loaded)
                self->live |= UINT32_C(1) << step->operands[i].step;
            else if (loaded->last_load == NO_STEP)
                loaded->last_load = (int)index;
        }
    }
}

static bool is_stored(const used_chunk *used) {
    return used->last_write != NO_STEP && !used->is_private;
}

static bool fills_its_chunk(const used_chunk *used) {
    size_t bytes = (size_t)tarry__view_size(used->view) * tarry__dtype_size(used->view->dtype);
    return used->has_one_view && bytes == used->chunk->variable.bytes;
}

/* An input that is laid out as the result is, and whose elements have been read when it is stored.
 */
static used_chunk *find_donor(plan *self, const used_chunk *result) {
    if (result->chunk->buffer || !result->is_replaced || !fills_its_chunk(result))
        return NULL;
    for (used_chunk *donor = self->used; donor < self->used + self->used_count; donor++) {
        if (donor->is_private && !donor->is_donor && donor->last_load <= result->last_write &&
            fills_its_chunk(donor) && tarry__same_layout(donor->view, result->view) &&
            tarry__chunk_is_ready(donor->chunk, TARRY_WRITE))
            return donor;
    }
    return NULL;
}

static tarry_access write_access(const used_chunk *used) {
    return used->is_replaced ? TARRY_OVERWRITE : TARRY_WRITE;
}

static tarry_error *find_memory(plan *self, used_chunk *used) {
    if (!is_stored(used))
        return used->last_load == NO_STEP ? NULL : tarry__chunk_prepare(used->chunk, TARRY_READ);
    if (tarry__chunk_is_ready(used->chunk, TARRY_WRITE))
        return NULL;
    used_chunk *donor = find_donor(self, used);
    if (!donor)
        return tarry__chunk_reserve(used->chunk, write_access(used), &used->reserved);
    donor->is_donor = true;
    used->donor = donor->chunk;
    return NULL;
}

/* No chunk changes until nothing can fail any more: memory left with a late member could be what an
 * early one needs to run alone. A donor keeps its own reference, until its claims end. */
static bool prepare(plan *self) {
    used_chunk *end = self->used + self->used_count;
    tarry_error *error = NULL;
    for (used_chunk *used = self->used; used < end && !error; used++)
        error = find_memory(self, used);
    bool found = !error;
    tarry_error_release(error);
    for (used_chunk *used = self->used; used < end; used++) {
        if (!found)
            tarry__buffer_release(used->reserved);
        else if (used->reserved)
            tarry__chunk_move_in(used->chunk, write_access(used), used->reserved);
        else if (used->donor)
            tarry__chunk_adopt(used->chunk, tarry__buffer_retain(used->donor->buffer));
    }
    return found;
}

static void locate(const tarry__call *call, const tarry__view *view) {
    tarry__call_locate(call, (size_t)(view - call->views));
}

/* Closes the gaps that dropped steps leave, points the views at their data, and gives the new
 * count. */
static size_t finish_steps(plan *self) {
    size_t places[TARRY__MAX_GROUP];
    size_t count = 0;
    for (size_t index = 0; index < self->count; index++) {
        if (!(self->live >> index & 1))
            continue;
        tarry__step step = self->steps[index];
        for (size_t i = 0; i < step.loop.operand_count; i++) {
            if (step.operands[i].view)
                locate(self->calls[index], step.operands[i].view);
            else
                step.operands[i].step = places[step.operands[i].step];
        }
        if (step.store)
            locate(self->calls[index], step.store);
        places[index] = count;
        self->calls[count] = self->calls[index];
        self->steps[count++] = step;
    }
    return count;
}

/* The members whose results a group stores. Nobody can see the work of the others. */
typedef struct {
    const tarry__group *group;
    uint32_t members; /* a bit for each */
    bool replaces_value;
} writers;

static writers find_writers(const plan *self, const tarry__group *group) {
    writers found = {.group = group};
    for (size_t index = 0; index < self->count; index++) {
        if (self->steps[index].store) {
            found.members |= UINT32_C(1) << index;
            found.replaces_value |= self->calls[index]->replaces_value;
        }
    }
    return found;
}

static bool should_all_stop(const void *data) {
    const writers *self = data;
    for (uint32_t left = self->members; left; left &= left - 1) {
        if (!tarry__task_should_stop(self->group->members[__builtin_ctz(left)]))
            return false;
    }
    return true;
}

static bool run(tarry__group *group) {
    plan self;
    self.count = self.used_count = self.live = 0;
    for (size_t i = 0; i < group->count; i++)
        add_step(&self, group->members[i]);
    for (used_chunk *used = self.used; used < self.used + self.used_count; used++) {
        /* Foreign code sees pinned memory, and another chunk may even lie on it. */
        bool pinned = tarry__chunk_is_pinned(used->chunk);
        if (pinned && used->last_write != NO_STEP)
            return false;
        if (used->is_tiled && !tarry__chunk_is_ready(used->chunk, TARRY_WRITE))
            return false;
        used->is_private = !pinned && tarry__group_owns(group, &used->chunk->variable);
    }
    find_live_steps(&self);
    if (!prepare(&self))
        return false;
    group->dropped = ~self.live;

    const writers stored = find_writers(&self, group);
    size_t count = finish_steps(&self);
    if (count == 0)
        return true;
    tarry__stop stop = {should_all_stop, &stored, .is_too_late = stored.replaces_value};
    tarry__team team = tarry__task_team(
        group->members[0], ((tarry__call *)group->members[0]->data)->takes_guests, &stop);
    const tarry__step *last = &self.steps[count - 1];
    if (count == 1 && (self.calls[0]->rules->flags & TARRY__COPIES) &&
        last->store->data != last->operands->view->data)
        tarry__copy(&team, last->store, last->operands->view); /* which knows how to transpose */
    else
        tarry__program_run(&team, tarry__emitted_code(self.calls[0]->engine), self.steps, count);
    group->stopped = tarry__has_stopped(&stop) ? stored.members : 0;
    return true;
}

void tarry__fusion_offer(tarry__call *call, tarry__task_spec *spec) {
    static const tarry__fuser fuser = {fit, run};
    if (!call->rules->step)
        return;
    /* A later step takes a value as it was computed, so a destination must not round it again. */
    int64_t size = tarry__view_size(call->outputs);
    if (size == 0 || call->outputs->dtype != call->result_dtype || !respects(call, call))
        return;
    call->fuser = &fuser;
    spec->flags |= TARRY__TASK_FUSIBLE;

    /* It is held for about as long as it would take, within these bounds. Held tasks are let go
     * at the priority of the oldest, so only those of the usual one are held. */
    const uint64_t shortest = 200 * TARRY__MICROSECOND, longest = 4 * TARRY__MILLISECOND;
    uint64_t nanoseconds = (uint64_t)size < longest ? (uint64_t)size : longest;
    if (size >= HELD_ELEMENTS && call->priority == 0)
        spec->patience = nanoseconds > shortest ? nanoseconds : shortest;
}
