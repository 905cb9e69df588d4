/* Threads and forks, on POSIX. */
#include "distributed/system.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

tarry_error *tarry__comm_thread_start(void *(*body)(void *data), void *data) {
    sigset_t all, former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    pthread_t thread;
    const bool has_started = pthread_create(&thread, NULL, body, data) == 0;
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    if (!has_started)
        return tarry_error_create(TARRY_ERR_IO, "cannot start a thread");
    pthread_detach(thread);
    return NULL;
}

/* The main thread's CPUs stand for the process's. */
void tarry__comm_thread_reset(void) {
    fesetenv(FE_DFL_ENV);
    cpu_set_t own, main_threads;
    if (sched_getaffinity(0, sizeof own, &own) == 0 &&
        sched_getaffinity(getpid(), sizeof main_threads, &main_threads) == 0) {
        CPU_OR(&own, &own, &main_threads);
        sched_setaffinity(0, sizeof own, &own);
    }
}

void tarry__comm_thread_yield(void) {
    sched_yield();
}

static unsigned forks;
static bool counts_forks;

static void count_fork(void) {
    forks++;
}

static void hook_fork(void) {
    counts_forks = pthread_atfork(NULL, NULL, count_fork) == 0;
}

tarry_error *tarry__count_forks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, hook_fork);
    return counts_forks ? NULL : tarry_error_create(TARRY_ERR_NO_MEMORY, "out of memory");
}

unsigned tarry__forks_seen(void) {
    return forks;
}
