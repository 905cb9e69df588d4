/* Counts forks, and holds the mutex of the process's tables across each. */
#include "engine/system/fork.h"

#include <pthread.h>

static pthread_mutex_t tables = PTHREAD_MUTEX_INITIALIZER;
static unsigned depth; /* changes only while a child has one thread */

unsigned tarry__fork_depth(void) {
    return depth;
}

void tarry__process_tables_lock(void) {
    pthread_mutex_lock(&tables);
}

void tarry__process_tables_unlock(void) {
    pthread_mutex_unlock(&tables);
}

static void in_forked_child(void) {
    depth++;
    tarry__process_tables_unlock();
}

__attribute__((constructor)) static void hook_fork(void) {
    pthread_atfork(tarry__process_tables_lock, tarry__process_tables_unlock, in_forked_child);
}
