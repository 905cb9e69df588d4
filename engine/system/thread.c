/* Sets and restores a thread's signals, CPUs and floating-point environment, and measures its
 * stack. */
#include "engine/system/thread.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "engine/system/descriptors.h"

/* These are about the thread itself. A blocked fault would bypass the host's crash handler, and a
 * profiler would miss the workers. */
static const int own_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};

void tarry__thread_adopt(tarry__thread_state *former, const cpu_set_t *cpus) {
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof own_signals / sizeof *own_signals; i++)
        sigdelset(&blocked, own_signals[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &former->signals);
    fegetenv(&former->floats);
    fesetenv(FE_DFL_ENV);
    former->has_moved = cpus && sched_getaffinity(0, sizeof former->cpus, &former->cpus) == 0 &&
                        !CPU_EQUAL(cpus, &former->cpus) &&
                        sched_setaffinity(0, sizeof *cpus, cpus) == 0;
}

/* A write that failed has given its error, and its signal would now kill the process. */
static void discard_write_signals(const sigset_t *stay_blocked) {
    sigset_t discarded;
    sigemptyset(&discarded);
    if (!sigismember(stay_blocked, SIGPIPE))
        sigaddset(&discarded, SIGPIPE);
    if (!sigismember(stay_blocked, SIGXFSZ))
        sigaddset(&discarded, SIGXFSZ);
    while (sigtimedwait(&discarded, NULL, &(struct timespec){0}) > 0)
        continue;
}

void tarry__thread_restore(const tarry__thread_state *former) {
    if (former->has_moved)
        sched_setaffinity(0, sizeof former->cpus, &former->cpus);
    fesetenv(&former->floats);
    discard_write_signals(&former->signals);
    pthread_sigmask(SIG_SETMASK, &former->signals, NULL);
}

bool tarry__thread_has_stack(size_t bytes) {
    static _Thread_local struct {
        void *low;
        size_t size;
        bool was_asked;
    } stack;
    if (!stack.was_asked) {
        stack.was_asked = true;
        pthread_attr_t attributes;
        tarry__stdio_reserve(); /* for the main thread, the C library reads a file */
        if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
            pthread_attr_getstack(&attributes, &stack.low, &stack.size);
            pthread_attr_destroy(&attributes);
        }
        tarry__stdio_release();
    }
    uintptr_t free_bytes = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack.low;
    return free_bytes >= bytes && free_bytes <= stack.size;
}

int tarry__thread_cpu(void) {
    return sched_getcpu();
}

bool tarry__thread_move_off(const cpu_set_t *taken) {
    cpu_set_t allowed, vacant;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return false;
    CPU_AND(&vacant, &allowed, taken);
    CPU_XOR(&vacant, &allowed, &vacant);
    /* A filter of system calls may kill for this one, and a move is not worth that. */
    if (CPU_COUNT(&vacant) == 0 || prctl(PR_GET_SECCOMP) > 0 ||
        sched_setaffinity(0, sizeof vacant, &vacant) != 0)
        return false;
    sched_setaffinity(0, sizeof allowed, &allowed);
    return true;
}

uint32_t tarry__thread_number(void) {
    return (uint32_t)gettid();
}
