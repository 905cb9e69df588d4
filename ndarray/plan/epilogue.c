/* Checks the pass after the head, and looks for a host among its results. */
#include "ndarray/plan/epilogue.h"

static bool may_run_beside(const tarry__planned_op *head, const tarry__planned_op *op) {
    return !(op->stores && tarry__planned_op_reads(head, tarry__planned_output(op))) &&
           tarry__respects(op->call, head->call);
}

static bool is_made_anew(const tarry__planned_chunk *chunk) {
    return chunk->is_replaced && !chunk->had_value && chunk->view_count == 1;
}

/* No step may read the head's value after the host's has taken its place. The host's memory is
 * written from the head on, which matters to its donor. */
static void find_host(tarry__blueprint *self) {
    const tarry__planned_op *head = &self->ops[self->head];
    tarry__planned_chunk *guest = tarry__planned_output(head);
    if (!guest->is_private || !is_made_anew(guest) || guest->last_writer != self->head ||
        guest->last_pass_to_use > self->epilogue)
        return;
    TARRY__EACH_PLACE (member, self->passes[self->epilogue]) {
        const tarry__planned_op *op = &self->ops[member];
        tarry__planned_chunk *host = tarry__planned_output(op);
        if (op->stores && is_made_anew(host) && host->first_store >= guest->last_load &&
            host->chunk->variable.bytes == guest->chunk->variable.bytes &&
            tarry__is_same_view(tarry__output_of(op->call), tarry__output_of(head->call))) {
            guest->home = TARRY__IN_HOST;
            guest->host = host;
            host->first_store = guest->first_store;
            return;
        }
    }
}

void tarry__find_epilogue(tarry__blueprint *self) {
    size_t head = 0;
    while (head < self->count && !self->ops[head].call->rows.takes_epilogue)
        head++;
    if (head == self->count || !self->ops[head].is_live)
        return;
    size_t pass = (size_t)self->ops[head].pass + 1;
    while (pass < self->pass_count && !self->passes[pass])
        pass++;
    if (pass == self->pass_count)
        return;
    TARRY__EACH_PLACE (member, self->passes[pass]) {
        if (!may_run_beside(&self->ops[head], &self->ops[member]))
            return;
    }
    self->head = (int)head;
    self->epilogue = (int)pass;
    find_host(self);
}
