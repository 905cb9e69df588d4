/* An interrupt check that uses the engine, as a signal handler does when it saves a checkpoint. */
#include "tests/faults/fixtures.h"

#define BYTES (MIB / 16)

typedef struct {
    tarry_engine *engine;
    tarry_array *array;
    test_gate gate;
    int variant;
    atomic_int checks;
    sem_t ran;
} scene;

enum {
    WAITS_WHILE_QUEUED,
    WAITS_ONCE_GRANTED,
    ONLY_PUSHES,
    JOINS_A_THREAD,
    VARIANTS
};

static void set_scene(scene *self, tarry_error *(*check)(void *data)) {
    self->engine = ENGINE(.workers = 1);
    self->array = full_vector(self->engine, BYTES, 1);
    ASSERT_EQ(sem_init(&self->ran, 0, 0), 0);
    PUSH_DEFERRED_GATE(&self->gate, self->engine, .deps = {WRITES(tarry_array_var(self->array))});
    test_gate_await(&self->gate);
    ASSERT_OK(tarry_engine_set_interrupt(self->engine, check, self));
}

static void end_scene(scene *self) {
    tarry_array_release(self->array);
    test_engine_finish(self->engine);
}

static void *write_and_read(void *array) {
    ASSERT_OK(write_all(array, 2));
    assert_all(array, 2);
    return NULL;
}

static tarry_error *post(tarry_task *task, void *semaphore) {
    (void)task;
    sem_post(semaphore);
    return NULL;
}

static tarry_error *use_the_array(void *data) {
    scene *self = data;
    if (self->checks++ > 0)
        return NULL;
    if (self->variant == WAITS_WHILE_QUEUED)
        ASSERT_OK(write_all(self->array, 2));
    test_gate_open(&self->gate);
    if (self->variant == JOINS_A_THREAD) {
        join_thread(start_thread(write_and_read, self->array));
    } else if (self->variant == ONLY_PUSHES) {
        ASSERT_OK(write_all(self->array, 2));
        PUSH(self->engine, .fn = post, .data = &self->ran,
             .deps = {WRITES(tarry_array_var(self->array))});
        test_semaphore_wait(&self->ran);
    } else {
        write_and_read(self->array);
    }
    return NULL;
}

/* The mapping starts over, and so comes after what the check did. */
TEST_LOOP(a_check_may_use_the_array_that_its_thread_is_waiting_for, VARIANTS) {
    scene self = {.variant = _i};
    set_scene(&self, use_the_array);
    tarry_mapping *mapping = NULL;
    ASSERT_OK(
        tarry_array_map(self.array, _i % 2 ? TARRY_WRITE : TARRY_READ, TARRY_FOREVER, &mapping));
    ASSERT_NEAR(*(float *)tarry_mapping_data(mapping), 2, 0);
    tarry_mapping_release(mapping);
    end_scene(&self);
}

static tarry_error *use_the_array_and_stop(void *data) {
    scene *self = data;
    bool is_first = self->checks == 0;
    use_the_array(self);
    return is_first ? tarry_error_create(TARRY_ERR_CANCELLED, "interrupted") : NULL;
}

TEST(such_a_check_can_still_end_the_wait) {
    scene self = {.variant = WAITS_ONCE_GRANTED};
    set_scene(&self, use_the_array_and_stop);
    tarry_mapping *mapping = NULL;
    ASSERT_ERROR(tarry_array_map(self.array, TARRY_WRITE, TARRY_FOREVER, &mapping),
                 TARRY_ERR_CANCELLED, "interrupted");
    assert_all(self.array, 2);
    end_scene(&self);
}

static void *write_later(void *array) {
    ASSERT_OK(write_all(array, 2));
    return NULL;
}

static tarry_error *let_another_thread_write(void *data) {
    scene *self = data;
    if (self->checks++ == 0) {
        join_thread(start_thread(write_later, self->array));
        test_gate_open(&self->gate);
    }
    return NULL;
}

TEST(a_read_keeps_its_place_through_a_check_that_leaves_the_engine_alone) {
    scene self = {0};
    set_scene(&self, let_another_thread_write);
    assert_all(self.array, 1);
    assert_all(self.array, 2);
    end_scene(&self);
}
