/* A one-byte lock for sections that never block and last a few microseconds at most. Zero is
 * unlocked. Releasing is a plain store, so the holder may free the lock right after. */
#ifndef TARRY_ENGINE_BASE_LOCK_H
#define TARRY_ENGINE_BASE_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Data that different threads write is kept this far apart. */
#define TARRY__CACHE_LINE 64
#define TARRY__WHOLE_LINES(size)                                                                   \
    (((size) + TARRY__CACHE_LINE - 1) & ~(size_t)(TARRY__CACHE_LINE - 1))

typedef struct {
    atomic_bool held;
} tarry__lock;

void tarry__lock_contend(tarry__lock *lock);

static inline bool tarry__lock_try(tarry__lock *lock) {
    return !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

static inline void tarry__lock_acquire(tarry__lock *lock) {
    if (!tarry__lock_try(lock))
        tarry__lock_contend(lock);
}

static inline void tarry__lock_release(tarry__lock *lock) {
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

/* Tells whether it was the last. Whoever has the only reference need not pay for an atomic change.
 */
static inline bool tarry__drop_reference(atomic_size_t *references) {
    return atomic_load_explicit(references, memory_order_acquire) == 1 ||
           atomic_fetch_sub_explicit(references, 1, memory_order_acq_rel) == 1;
}

/* Takes a reference unless the last one has been dropped, and tells whether it did. */
static inline bool tarry__try_to_retain(atomic_size_t *references) {
    size_t count = atomic_load(references);
    while (count > 0 && !atomic_compare_exchange_weak(references, &count, count + 1))
        continue;
    return count > 0;
}

/* The address need not be valid. */
static inline void tarry__prefetch_to_write(const void *address) {
#ifdef __x86_64__
    __asm__("prefetchw (%0)"
            :
            : "r"(address)); /* the built-in leaves out the w unless told the model */
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Tells the processor that the caller is spinning. */
static inline void tarry__pause(void) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
