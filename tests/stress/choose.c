/* What a seed decides: the engine's options, and each thread's steps. No choice depends on timing,
 * so a seed always gives the same calls, though the threads may interleave them differently. */
#include <stdlib.h>

#include "ndarray/core/array.h"
#include "tests/stress/program.h"

static uint64_t below(uint64_t *random, uint64_t limit) {
    uint64_t state = ++*random;
    return mix(mix(state, 0), state) % limit;
}

#define PICK(random, ...)                                                                          \
    ((const int64_t[]){                                                                            \
        __VA_ARGS__}[below(random, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))])

bool pusher_chance(pusher *self, unsigned per_thousand) {
    return below(&self->random, 1000) < per_thousand;
}

void program_choose(program *self, uint64_t seed) {
    uint64_t random = mix(seed, 0);
    *self = (program){.seed = seed, .options.size = sizeof self->options};
    self->pusher_count = 1 + seed % MAX_PUSHERS;
    self->options.workers = PICK(&random, 1, 2, 2, 3, 4, 7, 12, 16);
    self->options.flags = PICK(&random, 0, TARRY_ENGINE_NO_INLINE);
    self->options.flags |= PICK(&random, 0, 0, 0, TARRY_ENGINE_NONBLOCKING);
    self->options.flags |= PICK(&random, 0, 0, 0, 0, 0, TARRY_ENGINE_BIND);
    self->options.flags |= PICK(&random, 0, 0, 0, TARRY_ENGINE_NO_FUSION);
    self->options.max_pending_tasks = PICK(&random, 0, 0, 0, 1, 4, 32);
    self->options.max_pending_bytes = PICK(&random, 0, 0, 0, 1, 4096);
    self->options.cache_limit = PICK(&random, 0, 0, 1, 1 << 16);
    self->shared_slots = PLAIN_SLOTS + PICK(&random, 1, 2, 4, 10);
    self->failures = PICK(&random, 0, 0, 5, 20, 300);
    self->cancels = PICK(&random, 0, 0, 3, 30);
    self->waits = PICK(&random, 5, 60, 300);

    /* From 2,400 on, an op is too long to run inside the call. The longest is split over workers.
     */
    self->length =
        PICK(&random, 1, 4, 8, 8, 16, 16, 16, 32, 32, 64, 2400, 1 << 15, 1 << 15, 1 << 17);
    size_t steps = self->length <= 64 ? 2400 : 16 + 600000 / (size_t)self->length;
    steps = self->length == 1 << 15 ? 120 : steps;
    self->bursts = self->length <= 64 ? PICK(&random, 0, 3, 10) : 0;
    steps *= self->bursts ? 2 : 1;
    self->steps_each = steps / self->pusher_count;
    self->tiled = PICK(&random, 0, 0, 500, 950);
    for (size_t i = 0; i <= self->pusher_count; i++)
        self->pushers[i] = (pusher){.program = self, .random = mix(random, i)};
}

static operand new_cell(pusher *self, int64_t length) {
    cell *made = calloc(1, sizeof *made);
    ASSERT(made);
    made->length = length;
    made->older = self->cells;
    self->cells = made;
    return (operand){made, WHOLE, .stride = 1, .count = length, .access = TARRY_OVERWRITE};
}

static void release_cut(cut *old) {
    for (int i = 0; i < QUARTERS; i++)
        operand_release(&old->tiles[i]);
}

/* Replaces one of the slot's partitions. */
static void cut_slot(pusher *self, size_t slot) {
    const operand *whole = &self->slots[slot];
    cut *made = &self->cuts[slot][below(&self->random, CUTS)];
    int width = PICK(&self->random, 1, 1, 2, 3, QUARTERS);
    uint64_t partition = 1 + below(&self->random, UINT64_MAX);
    int64_t length = quarter_start(whole->cell, width);
    size_t count = (size_t)((whole->count + length - 1) / length);
    tarry_array *tiles[QUARTERS];
    release_cut(made);
    ASSERT_OK(tarry_array_partition(whole->array, &length, 1, tiles, count));
    for (int i = 0; i < (int)count; i++) {
        region place = {partition, i * width, i + 1 < (int)count ? (i + 1) * width : QUARTERS};
        made->tiles[i] = (operand){whole->cell,
                                   place,
                                   .start = i * length,
                                   .stride = 1,
                                   .count = tarry_array_size(tiles[i]),
                                   .array = tiles[i]};
    }
}

void pusher_empty_slot(pusher *self, size_t slot) {
    operand_release(&self->slots[slot]);
    for (int i = 0; i < CUTS; i++)
        release_cut(&self->cuts[slot][i]);
}

void pusher_share_slot(pusher *self, const pusher *owner, size_t slot) {
    self->slots[slot] = owner->slots[slot];
    tarry_array_retain(self->slots[slot].array);
    tarry_var_retain(self->slots[slot].var);
    for (int i = 0; i < CUTS; i++) {
        self->cuts[slot][i] = owner->cuts[slot][i];
        for (int j = 0; j < QUARTERS; j++)
            tarry_array_retain(self->cuts[slot][i].tiles[j].array);
    }
}

void pusher_fill_slot(pusher *self, size_t slot) {
    const program *whole = self->program;
    operand made = new_cell(self, whole->length);
    if (slot < PLAIN_SLOTS) {
        made.cell->memory = calloc((size_t)whole->length, sizeof(uint64_t));
        ASSERT(made.cell->memory);
        ASSERT_OK(tarry_var_create(whole->engine, &made.var));
    } else {
        tarry_alloc_mode mode = pusher_chance(self, 200) ? TARRY_ALLOC_NOW : TARRY_DELAY_ALLOC;
        ASSERT_OK(
            tarry_array_create(whole->engine, TARRY_U64, &whole->length, 1, mode, &made.array));
    }
    pusher_empty_slot(self, slot);
    self->slots[slot] = made;
    for (int i = 0; made.array && whole->tiled && i < CUTS; i++)
        cut_slot(self, slot);
}

static size_t private_slot(pusher *self) {
    return self->program->shared_slots + below(&self->random, PRIVATE_SLOTS);
}

void pusher_keep_result(pusher *self, const operand *result) {
    size_t index = private_slot(self);
    operand *slot = &self->slots[index];
    pusher_empty_slot(self, index);
    *slot = *result;
    self->latest = slot;
    slot->cell->partial = result->array->writability != TARRY__WRITES_WHOLE;
}

/* The part's start counts from that of `base`. */
static tarry_array *make_view(pusher *self, tarry_array *base, const operand *part) {
    if (part->count == tarry_array_size(base) && part->stride == 1)
        return tarry_array_retain(base);
    int64_t stop = part->start + (part->stride ? part->stride * part->count : 1);
    tarry_array *view =
        tarry_op_slice(self->scope, base, 0, part->start, stop < 0 ? TARRY_NONE : stop,
                       part->stride ? part->stride : 1);
    if (part->stride == 0)
        view = tarry_op_broadcast_to(self->scope, view, &part->count, 1);
    tarry_array_retain(view);
    ASSERT_OK(tarry_scope_reset(self->scope));
    return view;
}

/* The slot's whole array, or one of its tiles. Most are of the first partition, and can overlap in
 * time. */
static const operand *choose_region(pusher *self, const operand *slot) {
    if (!pusher_chance(self, self->program->tiled))
        return slot;
    const operand *tiles = self->cuts[slot - self->slots][pusher_chance(self, 100)].tiles;
    size_t index = below(&self->random, QUARTERS);
    while (index > 0 && !tiles[index].array)
        index--;
    return tiles[index].array ? &tiles[index] : slot;
}

/* Any view of `count` elements, or with 0 of any number. One that is too long is a broadcast. */
static operand choose_operand(pusher *self, bool may_be_plain, tarry_access access, int64_t count) {
    size_t first = may_be_plain ? 0 : PLAIN_SLOTS;
    size_t slots = self->program->shared_slots + PRIVATE_SLOTS;
    const operand *slot = &self->slots[first + below(&self->random, slots - first)];
    if (self->run_left > 0 && self->latest && pusher_chance(self, 500))
        slot = self->latest;
    slot = choose_region(self, slot);
    int64_t length = slot->count;
    operand part = {slot->cell, slot->region, slot->start, 1, length, .access = access};
    if (slot->var) {
        part.var = tarry_var_retain(slot->var);
        return part;
    }
    if (self->run_left > 0 && (count == 0 || count == length) && pusher_chance(self, 950)) {
        part.array = tarry_array_retain(slot->array);
        return part;
    }
    part.count = count ? count : 1 + (length - 1) / PICK(&self->random, 1, 1, 1, 1, 2, 4);
    if (part.count > length || (access == TARRY_READ && pusher_chance(self, 50)))
        part.stride = 0;
    else if (2 * part.count <= length && pusher_chance(self, 400))
        part.stride = 2;
    int64_t span = part.stride * (part.count - 1);
    part.start = (int64_t)below(&self->random, (uint64_t)(length - span));
    if (pusher_chance(self, 250)) {
        part.start += span;
        part.stride = -part.stride;
    }
    part.array = make_view(self, slot->array, &part);
    part.start += slot->start;
    return part;
}

static tarry_access choose_access(pusher *self) {
    return PICK(&self->random, TARRY_READ, TARRY_READ, TARRY_WRITE, TARRY_OVERWRITE);
}

static void add(step *to, operand added) {
    to->operands[to->operand_count++] = added;
}

static void choose_operands(pusher *self, step *made) {
    switch (made->kind) {
    case STEP_TASK:
        for (int64_t left = PICK(&self->random, 0, 1, 1, 1, 2, 2, 2, 3, 4, MAX_OPERANDS); left--;)
            add(made, choose_operand(self, true, choose_access(self), 0));
        break;
    case STEP_COPY:
    case STEP_SUBTRACT_INTO:
    case STEP_WRITE:
        add(made, choose_operand(self, false, TARRY_OVERWRITE, 0));
        if (made->kind != STEP_WRITE)
            add(made, choose_operand(self, false, TARRY_READ, made->operands->count));
        break;
    case STEP_SUBTRACT:
    case STEP_CLONE: {
        operand source = choose_operand(self, false, TARRY_READ, 0);
        add(made, new_cell(self, source.count));
        add(made, source);
        break;
    }
    case STEP_READ:
    case STEP_RECOVER:
        add(made, choose_operand(self, false, TARRY_READ, 0));
        break;
    case STEP_MAP:
    case STEP_WAIT:
        add(made, choose_operand(self, made->kind == STEP_WAIT, choose_access(self), 0));
        break;
    case STEP_CANCEL:
        if (pusher_chance(self, 750))
            add(made, choose_operand(self, true, TARRY_READ, 0));
        break;
    case STEP_WAIT_ALL:
        break;
    }
    if (made->kind == STEP_SUBTRACT || made->kind == STEP_SUBTRACT_INTO)
        add(made, choose_operand(self, false, TARRY_READ, made->operands->count));
}

static step *new_step(pusher *self, step_kind kind) {
    step *made = &self->steps[self->step_count++];
    *made = (step){.program = self->program, .kind = kind, .timeout = TARRY_FOREVER};
    made->scope = self->scope;
    made->salt = below(&self->random, UINT64_MAX);
    return made;
}

static step *choose_details(pusher *self, step_kind kind) {
    step *made = new_step(self, kind);
    made->timeout = PICK(&self->random, 0, 1, 30000, TARRY_FOREVER, TARRY_FOREVER, TARRY_FOREVER);
    made->priority = PICK(&self->random, 0, 0, 0, 0, -1, 1, 7, INT32_MIN, INT32_MAX);
    made->ending = PICK(&self->random, END_BY_RETURN, END_BY_RETURN, END_BY_RETURN, END_BY_RETURN,
                        END_BEFORE_RETURN, END_ON_ANOTHER_THREAD);
    made->yields = pusher_chance(self, 20);
    if (kind == STEP_TASK) {
        made->always = pusher_chance(self, 120);
        made->passes_on = pusher_chance(self, 500);
        made->fails = pusher_chance(self, self->program->failures);
    }
    choose_operands(self, made);
    return made;
}

static step_kind choose_kind(pusher *self) {
    if (self->run_left > 0)
        self->run_left--;
    else if (pusher_chance(self, self->program->length >= 1 << 15 ? 300 : 30))
        self->run_left = PICK(&self->random, 2, 4, 8, 20);
    if (self->run_left > 0)
        return PICK(&self->random, STEP_SUBTRACT, STEP_SUBTRACT, STEP_SUBTRACT_INTO, STEP_COPY);
    if (pusher_chance(self, self->program->cancels))
        return STEP_CANCEL;
    if (pusher_chance(self, self->program->waits))
        return PICK(&self->random, STEP_READ, STEP_READ, STEP_MAP, STEP_MAP, STEP_MAP, STEP_WAIT,
                    STEP_WAIT, STEP_WAIT_ALL, STEP_RECOVER);
    if (pusher_chance(self, 550))
        return STEP_TASK;
    return PICK(&self->random, STEP_COPY, STEP_SUBTRACT_INTO, STEP_WRITE, STEP_SUBTRACT,
                STEP_CLONE);
}

/* A task that goes to the backlog, and is so brief that a worker may rest. */
static step *choose_tiny_task(pusher *self) {
    step *made = new_step(self, STEP_TASK);
    for (int64_t left = PICK(&self->random, 0, 1, 1, 1, 2); left--;) {
        operand part = self->slots[below(&self->random, PLAIN_SLOTS)];
        part.access = choose_access(self);
        tarry_var_retain(part.var);
        add(made, part);
    }
    return made;
}

step *pusher_choose_step(pusher *self) {
    if (self->burst_left > 0)
        self->burst_left--;
    else if (pusher_chance(self, self->program->bursts))
        self->burst_left = PICK(&self->random, 10, 100, 600);
    if (self->burst_left > 0)
        return choose_tiny_task(self);
    if (pusher_chance(self, 40))
        pusher_fill_slot(self, private_slot(self));
    size_t arrays = self->program->shared_slots + PRIVATE_SLOTS - PLAIN_SLOTS;
    if (self->program->tiled && pusher_chance(self, 10))
        cut_slot(self, PLAIN_SLOTS + below(&self->random, arrays));
    step *first = choose_details(self, choose_kind(self));
    for (step *last = first;
         last->kind == STEP_TASK && self->step_count < self->program->steps_each &&
         pusher_chance(self, 150);
         last = last->child) {
        last->child = choose_details(self, PICK(&self->random, STEP_TASK, STEP_TASK, STEP_TASK,
                                                STEP_COPY, STEP_SUBTRACT_INTO, STEP_WRITE));
        last->child->parent = last;
    }
    return first;
}

step *pusher_choose_read(pusher *self, size_t slot) {
    step *made = new_step(self, slot < PLAIN_SLOTS ? STEP_TASK : STEP_READ);
    add(made, self->slots[slot]);
    made->operands->access = TARRY_READ;
    tarry_array_retain(made->operands->array);
    tarry_var_retain(made->operands->var);
    return made;
}
