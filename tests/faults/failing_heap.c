/* The wrappers around the allocator that count allocations and make them fail. */
#include "tests/faults/failing_heap.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>

#include "engine/memory/allocator.h"

enum {
    MAX_BLOCKS = 4096
};

static struct {
    pthread_mutex_t mutex;
    bool watching, has_failed;
    heap_plan plan;
    size_t count;
    void *blocks[MAX_BLOCKS];
} heap = {.mutex = PTHREAD_MUTEX_INITIALIZER};

void heap_follow(heap_plan plan) {
    pthread_mutex_lock(&heap.mutex);
    heap.watching = true;
    heap.has_failed = false;
    heap.plan = plan;
    pthread_mutex_unlock(&heap.mutex);
}

bool heap_has_failed(void) {
    pthread_mutex_lock(&heap.mutex);
    bool has_failed = heap.has_failed;
    pthread_mutex_unlock(&heap.mutex);
    return has_failed;
}

size_t heap_outstanding(void) {
    pthread_mutex_lock(&heap.mutex);
    size_t count = heap.count;
    pthread_mutex_unlock(&heap.mutex);
    return count;
}

static bool must_fail(bool is_storage) {
    pthread_mutex_lock(&heap.mutex);
    bool counts = is_storage || !heap.plan.storage_only;
    bool fails = counts && heap.plan.successes == 0 && heap.plan.failures > 0;
    heap.plan.successes -= counts && heap.plan.successes > 0;
    heap.plan.failures -= fails;
    heap.has_failed |= fails;
    pthread_mutex_unlock(&heap.mutex);
    if (fails)
        errno = ENOMEM;
    return fails;
}

static void *remember(void *block) {
    pthread_mutex_lock(&heap.mutex);
    if (heap.count == MAX_BLOCKS)
        abort();
    if (block && heap.watching)
        heap.blocks[heap.count++] = block;
    pthread_mutex_unlock(&heap.mutex);
    return block;
}

/* A block may be unknown, since the C library also allocates on our behalf. */
static void forget(const void *block) {
    pthread_mutex_lock(&heap.mutex);
    for (size_t i = 0; i < heap.count; i++) {
        if (heap.blocks[i] == block)
            heap.blocks[i] = heap.blocks[--heap.count];
    }
    pthread_mutex_unlock(&heap.mutex);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
#define WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name
WRAPPED(malloc);
WRAPPED(calloc);
WRAPPED(realloc);
WRAPPED(posix_memalign);
WRAPPED(free);
WRAPPED(open_memstream);
WRAPPED(tss_set);
WRAPPED(tarry__allocator_allocate);
WRAPPED(tarry__allocator_free);

void *__wrap_malloc(size_t size) {
    return must_fail(false) ? NULL : remember(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size) {
    return must_fail(false) ? NULL : remember(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size) {
    if (must_fail(false))
        return NULL;
    forget(block);
    return remember(__real_realloc(block, size));
}

static _Thread_local bool is_for_an_array; /* which is counted already */

int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
    if (!is_for_an_array && must_fail(false))
        return ENOMEM;
    int status = __real_posix_memalign(block, alignment, size);
    if (!is_for_an_array && status == 0)
        remember(*block);
    return status;
}

void __wrap_free(void *block) {
    forget(block);
    __real_free(block);
}

FILE *__wrap_open_memstream(char **text, size_t *size) {
    return must_fail(false) ? NULL : __real_open_memstream(text, size);
}

/* What a thread keeps until it ends is no leak. */
int __wrap_tss_set(tss_t key, void *block) {
    forget(block);
    return __real_tss_set(key, block);
}

void *__wrap_tarry__allocator_allocate(const tarry__allocator *allocator, uint32_t node,
                                       size_t size, bool zeroed) {
    if (must_fail(true))
        return NULL;
    is_for_an_array = true;
    void *data = __real_tarry__allocator_allocate(allocator, node, size, zeroed);
    is_for_an_array = false;
    return remember(data);
}

void __wrap_tarry__allocator_free(const tarry__allocator *allocator, void *data, size_t size) {
    forget(data);
    __real_tarry__allocator_free(allocator, data, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
