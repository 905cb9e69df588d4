/* Runs random programs, one to a process; program.h describes them.
 *
 * STRESS_SEED=N runs that seed alone, or with STRESS_PROGRAMS=K, K seeds from there. A seed fixes
 * the calls but not the timing, so a failure may take several runs to come back. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/stress/program.h"

static uint64_t setting(const char *name, uint64_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

static void pusher_open(pusher *self) {
    self->steps = calloc(self->program->steps_each + MAX_SLOTS, sizeof *self->steps);
    self->scope = tarry_scope_open(self->program->engine);
    ASSERT(self->steps && self->scope);
}

/* Lets go of all handles, half of the time with work still queued on them. */
static void pusher_close(pusher *self, size_t first_to_read, size_t slot_count) {
    bool reads = pusher_chance(self, 500);
    for (size_t slot = 0; slot < slot_count; slot++) {
        if (reads && slot >= first_to_read)
            step_perform(pusher_choose_read(self, slot));
        pusher_empty_slot(self, slot);
    }
    ASSERT_OK(tarry_scope_close(self->scope));
}

static void pusher_free(pusher *self) {
    for (cell *each = self->cells, *older; each; each = older) {
        older = each->older;
        free(each->memory);
        free(each->values);
        free(each);
    }
    free(self->steps);
}

static pthread_barrier_t starting_line;

static void *push_steps(void *data) {
    pusher *self = data;
    const program *whole = self->program;
    size_t slot_count = whole->shared_slots + PRIVATE_SLOTS;
    pusher_open(self);
    for (size_t slot = whole->shared_slots; slot < slot_count; slot++)
        pusher_fill_slot(self, slot);
    pthread_barrier_wait(&starting_line);
    while (self->step_count < whole->steps_each) {
        step *next = pusher_choose_step(self);
        if ((whole->options.flags & TARRY_ENGINE_NONBLOCKING) && pusher_chance(self, 200))
            ASSERT_OK(tarry_wait_for_room(whole->engine, TARRY_FOREVER));
        step_perform(next);
        if (next->kind == STEP_CLONE || next->kind == STEP_SUBTRACT)
            pusher_keep_result(self, next->operands);
    }
    pusher_close(self, whole->shared_slots, slot_count);
    return NULL;
}

static void run_pushers(program *self) {
    pusher *host = &self->pushers[self->pusher_count];
    pusher_open(host);
    for (size_t slot = 0; slot < self->shared_slots; slot++) {
        pusher_fill_slot(host, slot);
        for (size_t i = 0; i < self->pusher_count; i++)
            pusher_share_slot(&self->pushers[i], host, slot);
    }
    pthread_t threads[MAX_PUSHERS];
    ASSERT_EQ(pthread_barrier_init(&starting_line, NULL, (unsigned)self->pusher_count), 0);
    for (size_t i = 0; i < self->pusher_count; i++)
        ASSERT_EQ(pthread_create(&threads[i], NULL, push_steps, &self->pushers[i]), 0);
    for (size_t i = 0; i < self->pusher_count; i++)
        ASSERT_EQ(pthread_join(threads[i], NULL), 0);
    pthread_barrier_destroy(&starting_line);
    pusher_close(host, 0, self->shared_slots);
}

/* Gives the number of tasks that the engine ended. */
static uint64_t run_program(program *self) {
    /* Besides a step's own number, the array and the partitions made before it may take some. */
    self->sequence_limit = (3 + CUTS) * (self->pusher_count + 1) * (self->steps_each + MAX_SLOTS);
    self->by_sequence = calloc(self->sequence_limit, sizeof *self->by_sequence);
    ASSERT(self->by_sequence);
    current_program = self;
    ASSERT_OK(tarry_engine_create(&self->options, &self->engine));
    for (size_t i = 0; i < 2; i++)
        finisher_start(&self->finishers[i]);
    run_pushers(self);

    step last = {.program = self, .kind = STEP_WAIT_ALL, .timeout = TARRY_FOREVER};
    for (tarry_error *error; (error = tarry_wait_all(self->engine, TARRY_FOREVER));)
        step_note_result(&last, error);
    for (size_t i = 0; i < 2; i++)
        finisher_stop(&self->finishers[i]);
    tarry_stats stats = {.size = sizeof stats};
    ASSERT_OK(tarry_engine_stats(self->engine, &stats));
    EXPECT(&last, !stats.live_bytes && !stats.promised_bytes && !stats.tasks_pending,
           "left %" PRIu64 " bytes live, %" PRIu64 " promised and %" PRIu64 " tasks pending",
           stats.live_bytes, stats.promised_bytes, stats.tasks_pending);
    if (pusher_chance(self->pushers, 500))
        ASSERT_OK(tarry_engine_close(self->engine, TARRY_FOREVER));
    tarry_engine_release(self->engine);
    return stats.tasks_done;
}

/* Gives the number of tasks that joined another's group. */
static unsigned check_program(program *self) {
    /* Said first, so that it stands above a crash, a hang or a sanitizer's report. */
    (void)fprintf(stderr,
                  "STRESS_SEED=%" PRIu64 " tests/stress/stress-tests  # %zu pushers, %u workers\n",
                  self->seed, self->pusher_count, self->options.workers);
    uint64_t tasks = run_program(self);
    program_replay(self);
    unsigned fused = atomic_exchange(&fused_tasks, 0);
    ASSERT(fused == 0 || !(self->options.flags & TARRY_ENGINE_NO_FUSION));
    (void)fprintf(stderr, "  tasks: %" PRIu64 "\n  fused: %u\n", tasks, fused);
    for (size_t i = 0; i <= self->pusher_count; i++)
        pusher_free(&self->pushers[i]);
    free(self->by_sequence);
    return fused;
}

TEST_LOOP(a_random_program_matches_its_serial_replay,
          setting("STRESS_PROGRAMS", getenv("STRESS_SEED") ? 1 : 32)) {
    program self;
    program_choose(&self, setting("STRESS_SEED", 0) + (uint64_t)_i);
    check_program(&self);
}

TEST(programs_use_the_backlog_and_run_small_ops_inside_the_call) {
    backlog_tasks = inline_calls = 0;
    for (uint64_t seed = 0; backlog_tasks < 2000 || inline_calls < 20; seed++) {
        ASSERT_MSG(seed < 200, "only %u tasks took the backlog, and %u ops ran inside the call",
                   (unsigned)backlog_tasks, (unsigned)inline_calls);
        program self;
        program_choose(&self, seed);
        if (self.bursts && !(self.options.flags & TARRY_ENGINE_NO_INLINE))
            check_program(&self);
    }
}

TEST(programs_queue_copies_of_host_data_and_recover_values) {
    queued_host_copies = recoveries = 0;
    for (uint64_t seed = 0; queued_host_copies < 20 || recoveries < 5; seed++) {
        ASSERT_MSG(seed < 500, "only %u copies of host data were queued, and %u values recovered",
                   (unsigned)queued_host_copies, (unsigned)recoveries);
        program self;
        program_choose(&self, seed);
        if (self.length <= 64 && self.failures && self.waits >= 60)
            check_program(&self);
    }
}

TEST(programs_write_tiles_and_clear_their_marks) {
    tile_writes = cleared_tiles = 0;
    for (uint64_t seed = 0; tile_writes < 2000 || cleared_tiles < 10; seed++) {
        ASSERT_MSG(seed < 500, "only %u tiles were written, and %u cleared", (unsigned)tile_writes,
                   (unsigned)cleared_tiles);
        program self;
        program_choose(&self, seed);
        if (self.length <= 64 && self.failures && self.tiled)
            check_program(&self);
    }
}

/* What fuses in any one run depends on timing, so this goes on until it has seen enough. */
TEST(programs_with_long_ops_do_fuse) {
    unsigned fused = 0;
    for (uint64_t seed = 0; fused < 20; seed++) {
        ASSERT_MSG(seed < 500, "only %u tasks were fused", fused);
        program self;
        program_choose(&self, seed);
        if (self.length == 1 << 15 && !(self.options.flags & TARRY_ENGINE_NO_FUSION))
            fused += check_program(&self);
    }
}
