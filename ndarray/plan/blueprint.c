/* Outlines a pipeline, takes the plan for that, and gives the values homes. */
#include "ndarray/plan/blueprint.h"

#include <string.h>

#include "engine/engine.h"
#include "ndarray/plan/cache.h"

_Static_assert(TARRY__WINDOW_PLACES <= TARRY__MAX_STEPS, "a group fits in a program");
_Static_assert(TARRY__WINDOW_PLACES <= TARRY__MAX_MEMBERS, "a group fits in a pipeline");

static tarry__planned_chunk *note_chunk(tarry__blueprint *self, const tarry__pipeline *pipeline,
                                        tarry__row_use use) {
    tarry__chunk *chunk = tarry__use_location(use)->chunk;
    for (tarry__planned_chunk *known = self->chunks + self->chunk_count; known-- > self->chunks;) {
        if (known->chunk == chunk)
            return known;
    }
    const bool is_private =
        !tarry__chunk_is_pinned(chunk) && tarry__pipeline_owns(pipeline, &chunk->variable);
    self->chunks[self->chunk_count] = (tarry__planned_chunk){.chunk = chunk,
                                                             .first_use = use,
                                                             .view_count = 1,
                                                             .is_private = is_private,
                                                             .last_writer = TARRY__NO_MEMBER};
    return &self->chunks[self->chunk_count++];
}

/* The outline has all earlier uses. */
static uint8_t number_view(const tarry__blueprint *self, const tarry__outline *outline,
                           tarry__planned_chunk *chunk, tarry__row_use use) {
    const tarry__row_use first = chunk->first_use;
    if ((first.call == use.call && first.operand == use.operand) || tarry__is_same_view(first, use))
        return 0;
    for (size_t member = 0; chunk->view_count > 1 && member < self->count; member++) {
        const tarry__planned_op *op = &self->ops[member];
        TARRY__EACH_PLACE (i, outline->ops[member].used) {
            if (op->chunks[i] == chunk && tarry__is_same_view((tarry__row_use){op->call, i}, use))
                return outline->ops[member].views[i];
        }
    }
    return (uint8_t)chunk->view_count++;
}

static uint8_t number_shape(const tarry__blueprint *self, const tarry__call *map) {
    uint8_t member = 0;
    while (self->ops[member].call != map &&
           !(self->ops[member].call->rules->step &&
             TARRY__SAME_SHAPE(self->ops[member].call->outputs, map->outputs)))
        member++;
    return member;
}

/* A map may have inputs that it takes only a shape from. */
static bool uses_operand(const tarry__call *call, size_t operand) {
    bool uses = !call->rules->step || operand == call->input_count;
    for (size_t i = 0; !uses && i < call->step.loop.operand_count; i++)
        uses = call->step.operands[i].view == &call->views[operand];
    return uses && call->locations[operand].chunk;
}

static void add_member(tarry__blueprint *self, tarry__outline *outline,
                       const tarry__pipeline *pipeline, const tarry_task *task) {
    const size_t member = self->count++;
    const tarry__call *call = task->data;
    tarry__planned_op *op = &self->ops[member];
    op->call = call;
    op->is_banded = op->has_prologue = false;
    tarry__op_outline *line = &outline->ops[member];
    *line = (tarry__op_outline){.output = (uint8_t)call->input_count,
                                .is_map = call->rules->step,
                                .shape = call->rules->step ? number_shape(self, call) : 0,
                                .may_fail = call->rows.may_fail,
                                .is_lagging = task->sequence == self->plan.lagging};
    for (size_t i = 0; i <= call->input_count; i++) {
        const tarry__row_use use = {call, i};
        op->chunks[i] = uses_operand(call, i) ? note_chunk(self, pipeline, use) : NULL;
        if (!op->chunks[i])
            continue;
        line->chunks[i] = (uint8_t)(op->chunks[i] - self->chunks);
        line->views[i] = number_view(self, outline, op->chunks[i], use);
        line->used |= 1 << i;
        line->privates |= op->chunks[i]->is_private << i;
    }
    tarry__planned_chunk *output = tarry__planned_output(op);
    const tarry__claim *claim = tarry__task_find_claim(task, &output->chunk->variable);
    line->overwrites = claim->access == TARRY_OVERWRITE && claim->kind == TARRY__ORDINARY;
    output->is_partitioned |= claim->kind == TARRY__INTENT;
    if (output->first_use.call == call && output->first_use.operand == call->input_count)
        output->is_replaced = line->overwrites;
    if (output->last_writer == TARRY__NO_MEMBER)
        output->had_value = call->replaces_value;
    output->last_writer = (int)member;
    if (call->rows.is_sink && op->chunks[0])
        op->chunks[0]->feeds_sink = true;
    if (line->is_lagging)
        self->lagging = (int)member;
    self->must_be_repeatable |= line->may_fail;
}

/* Foreign code sees pinned memory, and another chunk may even lie on it. */
static bool check_writes(tarry__blueprint *self) {
    self->is_repeatable = true;
    TARRY__EACH_CHUNK(at, self) {
        if (at->last_writer == TARRY__NO_MEMBER)
            continue;
        if (tarry__chunk_is_pinned(at->chunk))
            return false;
        self->is_repeatable &= at->is_replaced && !at->had_value;
    }
    return true;
}

static void take_plan(tarry__blueprint *self, const tarry__outline *outline) {
    tarry__plan plan;
    if (!tarry__plan_find(&plan, outline))
        atomic_fetch_add_explicit(&self->ops->call->engine->window.plans_made, 1,
                                  memory_order_relaxed);
    self->pass_count = plan.pass_count;
    memset(self->passes, 0, plan.pass_count * sizeof *self->passes);
    for (size_t member = 0; member < self->count; member++) {
        tarry__planned_op *op = &self->ops[member];
        op->pass = (int)plan.ops[member].pass;
        op->is_live = plan.ops[member].is_live;
        op->stores = plan.ops[member].stores;
        memcpy(op->sources, plan.ops[member].sources, sizeof op->sources);
        self->passes[op->pass] |= (uint32_t)op->is_live << member;
    }
    for (size_t i = 0; i < self->chunk_count; i++) {
        self->chunks[i].last_pass_to_use = (int)plan.chunks[i].last_pass_to_use;
        self->chunks[i].first_store = plan.chunks[i].first_store;
        self->chunks[i].last_load = plan.chunks[i].last_load;
    }
}

bool tarry__blueprint_tiles_chunk(const tarry__blueprint *self, const tarry__planned_chunk *chunk) {
    for (const tarry__planned_op *op = self->ops; op < self->ops + self->count; op++) {
        for (size_t i = 0; op->is_live && i <= op->call->input_count; i++) {
            if (op->chunks[i] == chunk &&
                !tarry__rows_tile_chunk((tarry__row_use){op->call, i}, self->plan.rows))
                return false;
        }
    }
    return true;
}

/* A sink's result is made whole. Its input is too, unless the pipeline can start over: a sum that
 * overflows on the way needs all of it again. */
static bool may_live_in_tile(const tarry__blueprint *self, const tarry__planned_chunk *chunk) {
    return self->is_tiled && chunk->is_private && chunk->is_replaced &&
           chunk->first_store != TARRY__NO_MOMENT && (!chunk->feeds_sink || self->is_repeatable) &&
           !self->ops[chunk->last_writer].call->rows.is_sink &&
           tarry__blueprint_tiles_chunk(self, chunk);
}

static void find_homes(tarry__blueprint *self) {
    TARRY__EACH_CHUNK(at, self) {
        if (at->first_store != TARRY__NO_MOMENT || at->last_load != TARRY__NO_MOMENT)
            at->home = may_live_in_tile(self, at) ? TARRY__IN_TILE : TARRY__IN_MEMORY;
    }
}

bool tarry__blueprint_make(tarry__blueprint *self, const tarry__pipeline *pipeline) {
    static const tarry__pipeline_plan lone = {.rows = 1};
    self->plan = pipeline->plan ? *(const tarry__pipeline_plan *)pipeline->plan : lone;
    self->count = self->chunk_count = self->pass_count = self->slot_count = 0;
    self->must_be_repeatable = false;
    self->lagging = self->head = self->epilogue = TARRY__NO_MEMBER;
    tarry__outline outline;
    for (size_t member = 0; member < pipeline->count; member++)
        add_member(self, &outline, pipeline, pipeline->members[member]);
    outline.count = self->count;
    outline.chunk_count = self->chunk_count;
    if (!check_writes(self))
        return false;
    take_plan(self, &outline);
    size_t live_passes = 0;
    for (size_t pass = 0; pass < self->pass_count; pass++)
        live_passes += self->passes[pass] != 0;
    if (self->lagging != TARRY__NO_MEMBER && !self->ops[self->lagging].stores)
        self->lagging = TARRY__NO_MEMBER;
    self->is_tiled = (live_passes > 1 && !self->plan.is_whole) || self->lagging != TARRY__NO_MEMBER;
    find_homes(self);
    return true;
}
