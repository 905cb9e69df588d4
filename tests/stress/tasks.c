/* The steps that hold memory for a while, tasks and mappings, and the threads that finish them. */
#include <sched.h>
#include <stdio.h>

#include "engine/base/error.h"
#include "engine/queue/task.h"
#include "tests/stress/program.h"

enum {
    ONE_READER = 1,
    ONE_WRITER = 1 << 16
};

static unsigned weight(tarry_access access) {
    return access == TARRY_READ ? ONE_READER : ONE_WRITER;
}

void step_enter(step *self) {
    for (size_t i = 0; i < self->operand_count; i++) {
        tarry_access access = step_claim(self, i);
        region claimed = step_region(self, i);
        for (int quarter = claimed.first; access && quarter < claimed.end; quarter++) {
            unsigned others = atomic_fetch_add_explicit(&self->operands[i].cell->users[quarter],
                                                        weight(access), memory_order_relaxed);
            EXPECT(self, access == TARRY_READ ? others < ONE_WRITER : others == 0,
                   "%s while %u others write and %u read",
                   access == TARRY_READ ? "reads" : "writes", others / ONE_WRITER,
                   others % ONE_WRITER);
        }
    }
}

static elements find_elements(const step *self, const operand *part) {
    if (part->cell->memory)
        return (elements){part->cell->memory, 1};
    void *first = tarry_mapping_data(self->mapping);
    if (!self->mapping)
        ASSERT_OK(tarry_task_data(self->task, part->array, &first));
    return (elements){first, tarry_array_strides(part->array)[0]};
}

/* Does the step's work and leaves its cells. Gives a task's result. */
static tarry_error *work(step *self) {
    elements data[MAX_OPERANDS];
    for (size_t i = 0; i < self->operand_count; i++)
        data[i] = find_elements(self, &self->operands[i]);
    if (self->yields)
        sched_yield();
    self->digest = step_compute(self, data);
    for (size_t i = 0; i < self->operand_count; i++) {
        tarry_access access = step_claim(self, i);
        region claimed = step_region(self, i);
        for (int quarter = claimed.first; access && quarter < claimed.end; quarter++)
            atomic_fetch_sub_explicit(&self->operands[i].cell->users[quarter], weight(access),
                                      memory_order_relaxed);
    }
    if (self->fails)
        return tarry_error_create(TARRY_ERR_TASK, "as the seed chose");
    return self->passes_on ? tarry_error_retain(tarry_task_incoming_error(self->task)) : NULL;
}

void step_finish(step *self) {
    tarry_error *error = work(self);
    if (self->kind == STEP_TASK) {
        tarry_task_complete(self->task, error);
        return;
    }
    operand_release(self->operands);
    self->ended_at = tick();
    tarry_mapping_release(self->mapping);
}

static tarry_error *run(tarry_task *task, void *data) {
    step *self = data;
    EXPECT(self, !self->started_at && !current_step, "ran twice, or inside a push");
    EXPECT(self, task->sequence == self->sequence, "has another's sequence number");
    self->started_at = tick();
    self->task = task;
    self->told_of_cancel = tarry_task_is_cancelled(task);
    const tarry_error *incoming = tarry_task_incoming_error(task);
    self->has_incoming = incoming != NULL;
    self->mark = incoming ? incoming->sequence : 0;
    step_enter(self);
    if (self->child)
        step_perform(self->child);
    if (self->ending == END_BY_RETURN)
        return work(self);
    tarry_task_defer(task);
    if (self->ending == END_BEFORE_RETURN)
        step_finish(self);
    else
        finisher_take(self);
    return NULL;
}

static void release_operands(step *self) {
    for (size_t i = 0; i < self->operand_count; i++)
        operand_release(&self->operands[i]);
}

static void destroy(void *data) {
    step *self = data;
    atomic_fetch_add_explicit(&self->destroyed, 1, memory_order_relaxed);
    release_operands(self);
    for (step *unmade = self->child; unmade && !self->started_at; unmade = unmade->child)
        release_operands(unmade);
    self->ended_at = tick();
}

void step_push(step *self) {
    /* The task needs its arrays' handles, but plain variables go right after the push. */
    tarry_dep deps[MAX_OPERANDS];
    tarry_var *plain[MAX_OPERANDS] = {0};
    for (size_t i = 0; i < self->operand_count; i++) {
        operand *each = &self->operands[i];
        plain[i] = each->var;
        each->var = NULL;
        deps[i] = (tarry_dep){plain[i] ? plain[i] : tarry_array_var(each->array), each->access};
    }
    /* Names on both sides of the length that a task record has room for. */
    char name[64];
    (void)snprintf(name, sizeof name, "%0*" PRIx64, (int)(self->salt % 40), self->salt);
    tarry_push_options options = {sizeof options, name, destroy, self->priority,
                                  self->always ? TARRY_PUSH_ALWAYS : 0};
    ASSERT_OK(tarry_push(self->program->engine, run, self, deps, self->operand_count, &options));
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        tarry_var_release(plain[i]);
}

static void *finish_steps(void *data) {
    finisher *self = data;
    for (;;) {
        pthread_mutex_lock(&self->mutex);
        while (!self->waiting && !self->stopping)
            pthread_cond_wait(&self->changed, &self->mutex);
        step *taken = self->waiting;
        self->waiting = taken ? taken->next : NULL;
        pthread_mutex_unlock(&self->mutex);
        if (!taken)
            return NULL;
        step_finish(taken);
    }
}

void finisher_start(finisher *self) {
    *self = (finisher){.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    ASSERT_EQ(pthread_create(&self->thread, NULL, finish_steps, self), 0);
}

void finisher_take(step *handed) {
    finisher *self = &handed->program->finishers[handed->salt % 2];
    pthread_mutex_lock(&self->mutex);
    handed->next = self->waiting;
    self->waiting = handed;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->mutex);
}

void finisher_stop(finisher *self) {
    pthread_mutex_lock(&self->mutex);
    self->stopping = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->mutex);
    ASSERT_EQ(pthread_join(self->thread, NULL), 0);
}
