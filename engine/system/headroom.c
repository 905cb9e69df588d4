/* Takes descriptors, pages and threads for a moment. */
#include "engine/system/headroom.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#include "engine/system/clock.h"
#include "engine/system/pages.h"

enum {
    /* libuv's first loop takes six, and in later versions two more. */
    SETUP_DESCRIPTORS = 8,
    /* jemalloc grows by some MiB at a time. */
    HEAP_STEP_BYTES = 8 << 20,
    /* From version 1.45 on, that of a thread in libuv's pool. Before, it was the usual one. */
    LIBUV_STACK_BYTES = 8 << 20,
    LIBUV_1_45 = 0x12d00,
};

/* Under a debugger, a thread that has ended stays for as long as that likes. */
#define DEPARTURE_PATIENCE (100 * TARRY__MILLISECOND)

bool tarry__headroom_for_heap(void) {
    void *start = tarry__pages_map(HEAP_STEP_BYTES, 1);
    if (start)
        tarry__pages_unmap(start, HEAP_STEP_BYTES);
    return start;
}

int tarry__headroom_for_setup(void) {
    int taken[SETUP_DESCRIPTORS], count = 0;
    while (count < SETUP_DESCRIPTORS && (taken[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        count++;
    const bool lacks_descriptors =
        count < SETUP_DESCRIPTORS && (errno == EMFILE || errno == ENFILE);
    const int cause = errno;
    while (count > 0)
        close(taken[--count]);
    if (lacks_descriptors)
        return cause;
    return tarry__headroom_for_heap() ? 0 : ENOMEM;
}

typedef struct {
    uv_thread_t thread;
    uv_mutex_t *gate;
    pid_t number;
} trial;

static void pass_gate(void *data) {
    trial *self = data;
    self->number = gettid();
    uv_mutex_lock(self->gate);
    uv_mutex_unlock(self->gate);
}

/* A thread still counts against the limits for a moment after it has been joined. */
static void await_departure(trial *ended, uint64_t deadline) {
    uv_thread_join(&ended->thread);
    while (tgkill(getpid(), ended->number, 0) == 0 && tarry__now() < deadline)
        sched_yield();
}

/* The C library keeps the stacks of ended threads, so a trial that fails for want of address space
 * would take the last of it. */
static bool has_room_for_stacks(size_t count) {
    const size_t bytes = count * LIBUV_STACK_BYTES + 2 * (size_t)HEAP_STEP_BYTES;
    void *start = tarry__pages_map_read_only(bytes);
    if (start)
        tarry__pages_unmap(start, bytes);
    return start;
}

bool tarry__headroom_for_threads(size_t count) {
    trial *trials = has_room_for_stacks(count) ? calloc(count, sizeof *trials) : NULL;
    if (!trials)
        return false;
    const uv_thread_options_t options = {uv_version() >= LIBUV_1_45 ? UV_THREAD_HAS_STACK_SIZE
                                                                    : UV_THREAD_NO_FLAGS,
                                         LIBUV_STACK_BYTES};
    uv_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    uv_mutex_lock(&gate);
    size_t started = 0;
    for (; started < count; started++) {
        trial *next = &trials[started];
        next->gate = &gate;
        if (uv_thread_create_ex(&next->thread, &options, pass_gate, next) != 0)
            break;
    }
    uv_mutex_unlock(&gate);
    const uint64_t deadline = tarry__now() + DEPARTURE_PATIENCE;
    for (size_t i = 0; i < started; i++)
        await_departure(&trials[i], deadline);
    free(trials);
    return started == count;
}
