/* Making a step's call, and noting what came back. */
#include <stdlib.h>
#include <string.h>

#include "engine/base/error.h"
#include "tests/stress/program.h"

static void note_failure(step *self, const tarry_error *error) {
    program *whole = self->program;
    const char *message = tarry_error_message(error);
    EXPECT(self, error->sequence > 0 && error->sequence < whole->sequence_limit, "gave: %s",
           message);
    step *culprit = whole->by_sequence[error->sequence];
    bool failed = culprit->fails && culprit->started_at;
    EXPECT(self, tarry_error_code(error) == (failed ? TARRY_ERR_TASK : TARRY_ERR_CANCELLED),
           "gave: %s", message);
    self->mark = error->sequence;
    atomic_fetch_add_explicit(&culprit->reported, 1, memory_order_relaxed);
    if (self->kind == STEP_WAIT_ALL)
        atomic_fetch_add_explicit(&culprit->reported_by_wait_all, 1, memory_order_relaxed);
}

void step_note_result(step *self, tarry_error *error) {
    const char *message = tarry_error_message(error);
    if (tarry_error_code(error) == TARRY_ERR_TIMEOUT) {
        EXPECT(self, self->timeout != TARRY_FOREVER && strstr(message, "waiting for"), "gave: %s",
               message);
        self->timed_out = true;
    } else if (tarry_error_code(error) == TARRY_ERR_LIMIT && self->kind == STEP_WAIT_ALL) {
        atomic_fetch_add_explicit(&self->program->unlisted_failures, strtoull(message, NULL, 10),
                                  memory_order_relaxed);
    } else if (error) {
        note_failure(self, error);
    }
    tarry_error_release(error);
}

static void subtract(step *self) {
    tarry_array *inputs[] = {self->operands[1].array, self->operands[2].array};
    if (self->kind == STEP_SUBTRACT) {
        /* The first op in a new scope never takes the short way. */
        self->operands->array =
            tarry_array_retain(tarry_op_subtract(self->scope, inputs[0], inputs[1]));
        ASSERT_OK(tarry_scope_reset(self->scope));
        return;
    }
    tarry_scope *scope = tarry_scope_open(self->program->engine);
    tarry_invoke_into(scope, tarry_table_find("subtract"), self->operands->array, inputs, 2, NULL,
                      0);
    ASSERT_OK(tarry_scope_close(scope));
}

static void read_or_write(step *self) {
    size_t size = (size_t)self->operands->count * sizeof(uint64_t);
    elements host = {malloc(size), 1};
    ASSERT(host.first);
    if (self->kind == STEP_WRITE) {
        self->digest = step_compute(self, &host);
        ASSERT_OK(tarry_array_write(self->operands->array, host.first, size));
    } else {
        tarry_error *error =
            tarry_array_read(self->operands->array, host.first, size, self->timeout);
        if (!error)
            self->digest = step_compute(self, &host);
        step_note_result(self, error);
    }
    free(host.first);
}

static void map(step *self) {
    operand *part = self->operands;
    self->passes_on = false;
    step_note_result(self,
                     tarry_array_map(part->array, part->access, self->timeout, &self->mapping));
    if (!self->mapping) {
        operand_release(part);
        return;
    }
    step_enter(self);
    if (self->ending == END_BY_RETURN)
        step_finish(self);
    else
        finisher_take(self);
}

static void recover(step *self) {
    self->place = tick_between_pushes();
    tarry_error *error = tarry_array_recover(self->operands->array, self->timeout);
    self->was_refused = error && (strstr(tarry_error_message(error), "no good value") ||
                                  strstr(tarry_error_message(error), "recover the whole"));
    if (self->was_refused)
        tarry_error_release(error);
    else
        step_note_result(self, error);
    EXPECT(self, !self->mark, "gave failure %" PRIu64, self->mark);
    if (!self->sequence) {
        self->kind = STEP_WAIT;
        self->ended_at = tick();
    }
}

static tarry_error *wait_or_cancel(const step *self) {
    const operand *part = self->operands;
    tarry_engine *engine = self->program->engine;
    if (self->kind == STEP_WAIT_ALL)
        return tarry_wait_all(engine, self->timeout);
    if (self->operand_count == 0)
        return tarry_engine_cancel(engine);
    if (self->kind == STEP_CANCEL)
        return tarry_var_cancel(part->var ? part->var : tarry_array_var(part->array));
    if (part->access == TARRY_READ)
        return part->var ? tarry_var_wait_to_read(part->var, self->timeout)
                         : tarry_array_wait_to_read(part->array, self->timeout);
    return part->var ? tarry_var_wait_to_write(part->var, self->timeout)
                     : tarry_array_wait_to_write(part->array, self->timeout);
}

static void call(step *self) {
    operand *operands = self->operands;
    switch (self->kind) {
    case STEP_TASK:
        step_push(self);
        return;
    case STEP_MAP:
        map(self);
        return;
    case STEP_COPY:
        ASSERT_OK(tarry_array_copy(operands[0].array, operands[1].array));
        break;
    case STEP_CLONE:
        ASSERT_OK(tarry_array_clone(operands[1].array, &operands[0].array));
        break;
    case STEP_SUBTRACT:
    case STEP_SUBTRACT_INTO:
        subtract(self);
        break;
    case STEP_READ:
    case STEP_WRITE:
        read_or_write(self);
        break;
    case STEP_RECOVER:
        recover(self);
        break;
    case STEP_WAIT:
    case STEP_WAIT_ALL:
    case STEP_CANCEL:
        self->place = tick_between_pushes();
        step_note_result(self, wait_or_cancel(self));
        self->ended_at = tick();
        break;
    }
    bool has_result = self->kind == STEP_CLONE || self->kind == STEP_SUBTRACT;
    for (size_t i = has_result; i < self->operand_count; i++)
        operand_release(&operands[i]);
}

void step_perform(step *self) {
    current_step = self;
    call(self);
    current_step = NULL;
}
