/* A mutex that sleeps, and its condition variable, for objects that a forked child may still free.
 * libuv's will not do there, since it aborts on destroying one that was held at the fork. These
 * start as zero, never fail, and need no destroying. */
#ifndef TARRY_ENGINE_SYSTEM_MUTEX_H
#define TARRY_ENGINE_SYSTEM_MUTEX_H

#include <pthread.h>
#include <stdbool.h>

typedef struct {
    pthread_mutex_t native;
} tarry__mutex;

typedef struct {
    pthread_cond_t native;
} tarry__condition;

static inline bool tarry__mutex_try(tarry__mutex *mutex) {
    return pthread_mutex_trylock(&mutex->native) == 0;
}

static inline void tarry__mutex_lock(tarry__mutex *mutex) {
    pthread_mutex_lock(&mutex->native);
}

static inline void tarry__mutex_unlock(tarry__mutex *mutex) {
    pthread_mutex_unlock(&mutex->native);
}

/* It may return for no reason. */
static inline void tarry__condition_wait(tarry__condition *condition, tarry__mutex *mutex) {
    pthread_cond_wait(&condition->native, &mutex->native);
}

static inline void tarry__condition_wake_all(tarry__condition *condition) {
    pthread_cond_broadcast(&condition->native);
}

#endif
