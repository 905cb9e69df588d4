/* Finds donors, and reserves buffers for the rest. */
#include "ndarray/plan/reservation.h"

static const tarry__view *first_view(const tarry__planned_chunk *chunk) {
    return &chunk->first_use.call->views[chunk->first_use.operand];
}

static bool fills_its_chunk(const tarry__planned_chunk *chunk) {
    const tarry__view *view = first_view(chunk);
    return chunk->view_count == 1 && tarry__use_location(chunk->first_use)->offset == 0 &&
           (size_t)tarry__view_size(view) * tarry__dtype_size(view->dtype) ==
               chunk->chunk->variable.bytes;
}

/* Within a program, each element is read before the same one is written. Between passes, that
 * holds for each row. */
static bool is_read_in_time(const tarry__blueprint *self, const tarry__planned_chunk *donor,
                            const tarry__planned_chunk *result) {
    if (donor->last_load > result->first_store)
        return false;
    const bool is_beside_head = tarry__pass_of_moment(result->first_store) == self->epilogue;
    if (is_beside_head && tarry__planned_op_reads(&self->ops[self->head], donor))
        return false;
    if (tarry__pass_of_moment(donor->last_load) == tarry__pass_of_moment(result->first_store) &&
        !(self->ops[result->first_store % TARRY__WINDOW_PLACES].call->rules->step &&
          fills_its_chunk(donor) && fills_its_chunk(result) &&
          tarry__same_layout(first_view(donor), first_view(result))))
        return false;
    return !self->is_tiled || (tarry__blueprint_tiles_chunk(self, donor) &&
                               tarry__blueprint_tiles_chunk(self, result));
}

static tarry__planned_chunk *find_donor(tarry__blueprint *self,
                                        const tarry__planned_chunk *result) {
    const size_t bytes = result->chunk->variable.bytes;
    if (result->chunk->buffer || !result->is_replaced || result->takes_no_donation)
        return NULL;
    TARRY__EACH_CHUNK(donor, self) {
        if (donor->is_private && !donor->is_donor && !donor->feeds_sink &&
            donor->chunk->variable.bytes == bytes && donor != result &&
            donor->chunk->variable.device == result->chunk->variable.device &&
            tarry__chunk_is_ready(donor->chunk, TARRY_WRITE) &&
            is_read_in_time(self, donor, result))
            return donor;
    }
    return NULL;
}

/* Under a memory limit or on a GPU, a kernel may well be refused its scratch. */
static bool may_break_off(const tarry__blueprint *self) {
    if (!self->ops->call->engine->pressure.memory_limit && !self->ops->call->device)
        return false;
    bool borrows = self->is_tiled;
    for (const tarry__planned_op *op = self->ops; op < self->ops + self->count; op++)
        borrows |= op->is_live && !op->call->rules->step;
    return borrows;
}

static tarry_error *find_memory(tarry__blueprint *self, tarry__planned_chunk *chunk,
                                bool may_donate) {
    if (chunk->first_store == TARRY__NO_MOMENT)
        return tarry__chunk_prepare(chunk->chunk, TARRY_READ);
    if (tarry__chunk_is_ready(chunk->chunk, TARRY_WRITE))
        return NULL;
    tarry__planned_chunk *donor = may_donate ? find_donor(self, chunk) : NULL;
    if (!donor)
        return tarry__chunk_reserve(
            chunk->chunk, chunk->is_replaced ? TARRY_OVERWRITE : TARRY_WRITE, &chunk->reserved);
    donor->is_donor = true;
    chunk->donor = donor;
    self->is_repeatable = false;
    return NULL;
}

bool tarry__reserve_memory(tarry__blueprint *self) {
    if (may_break_off(self) && !self->is_repeatable)
        return false;
    const bool may_donate =
        !self->must_be_repeatable && !may_break_off(self) && self->lagging == TARRY__NO_MEMBER;
    bool has_all = true;
    TARRY__EACH_CHUNK(at, self) {
        if (has_all && at->is_partitioned)
            has_all = tarry__chunk_is_ready(at->chunk, TARRY_WRITE);
        tarry_error *error =
            has_all && at->home == TARRY__IN_MEMORY ? find_memory(self, at, may_donate) : NULL;
        has_all &= !error;
        tarry_error_release(error);
    }
    if (!has_all) {
        tarry__settle_memory(self, false);
        return false;
    }
    TARRY__EACH_CHUNK(at, self) {
        if (at->reserved && !at->is_replaced) {
            tarry__chunk_move_in(at->chunk, TARRY_WRITE, at->reserved);
            at->reserved = NULL;
        }
        if (at->home == TARRY__IN_MEMORY)
            at->data = at->reserved ? at->reserved->allocation.data
                                    : tarry__chunk_data((at->donor ? at->donor : at)->chunk);
    }
    return true;
}

/* A donor keeps its own reference, until its claims end. */
void tarry__settle_memory(tarry__blueprint *self, bool has_results) {
    TARRY__EACH_CHUNK(at, self) {
        if (has_results && at->reserved)
            tarry__chunk_adopt_result(at->chunk, at->reserved);
        else if (has_results && at->donor)
            tarry__chunk_adopt(at->chunk, tarry__buffer_retain(at->donor->chunk->buffer));
        else
            tarry__buffer_release(at->reserved);
    }
}
