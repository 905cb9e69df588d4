/* Array memory: accounting, the limit, the cache and what the system sees of them. Each case runs
 * with the default allocator and with the fallback. */
#include "engine/memory/allocator_jemalloc.h"
#include "engine/memory/allocator_system.h"
#include "engine/memory/storage.h"
#include "tests/support/test.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

enum {
    ALLOCATORS = 2
};

static tarry__topology topology;
static tarry__storage *storage;

static void load_topology(void) {
    ASSERT_OK(tarry__topology_load(&topology));
    topology.numa_nodes = 1; /* a thread that changed nodes would miss the cache */
}

static void destroy_storage(void) {
    ASSERT_EQ(tarry__storage_measure(storage).live_bytes, 0);
    tarry__storage_destroy(storage);
    storage = NULL;
    tarry__topology_destroy(&topology);
}

static void create(int fallback, uint64_t limit, uint64_t cache_limit) {
    load_topology();
    ASSERT_OK(fallback ? tarry__storage_create_with(&tarry__system_allocator, &topology, limit,
                                                    cache_limit, &storage)
                       : tarry__storage_create(&topology, limit, cache_limit, &storage));
}

static tarry__allocation allocate(size_t size, bool zeroed) {
    tarry__allocation block;
    ASSERT_OK(tarry__storage_allocate(storage, size, zeroed, &block));
    return block;
}

static void release(tarry__allocation block) {
    tarry__storage_free(storage, &block);
}

static void assert_refused(size_t size, const char *message) {
    tarry__allocation block;
    ASSERT_ERROR(tarry__storage_allocate(storage, size, false, &block), TARRY_ERR_NO_MEMORY,
                 message);
}

static bool all_bytes_are(const void *data, size_t size, unsigned char value) {
    const unsigned char *bytes = data;
    return bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0;
}

TEST_LOOP(blocks_are_aligned_and_zeroed_even_when_reused, 2 * ALLOCATORS) {
    create(_i % ALLOCATORS, 0, _i < ALLOCATORS ? 0 : 16 * MIB);
    for (size_t power = 2; power <= 4 * MIB; power *= 2) {
        for (size_t size = power - 1; size <= power + 1; size++) {
            tarry__allocation block = allocate(size, true);
            ASSERT_EQ((uintptr_t)block.data % TARRY__ALIGNMENT, 0);
            ASSERT(all_bytes_are(block.data, size, 0));
            memset(block.data, 0xff, size);
            release(block);
        }
    }
    destroy_storage();
}

TEST_LOOP(live_and_peak_count_the_bytes_requested, ALLOCATORS) {
    create(_i, 0, MIB);
    tarry__allocation kept = allocate(1001, false);
    release(allocate(3, false));
    ASSERT_EQ(tarry__storage_measure(storage).live_bytes, 1001);
    ASSERT_EQ(tarry__storage_measure(storage).peak_bytes, 1004);
    tarry__storage_reset_peak(storage);
    ASSERT_EQ(tarry__storage_measure(storage).peak_bytes, 1001);
    release(kept);
    destroy_storage();
}

TEST_LOOP(the_limit_is_exact_and_the_cache_gives_way, ALLOCATORS) {
    create(_i, 10000, MIB);
    release(allocate(8000, false));
    tarry__allocation first = allocate(6000, false);
    assert_refused(4001, "4001 bytes: over the memory limit (6000 bytes live, limit 10000)");
    release(allocate(4000, false));
    release(first);
    ASSERT_EQ(tarry__storage_measure(storage).peak_bytes, 10000);
    destroy_storage();
}

TEST_LOOP(an_absurd_size_fails_cleanly, ALLOCATORS) {
    create(_i, 0, MIB);
    assert_refused((size_t)1 << 46, "(0 bytes live, no limit)");
    assert_refused((size_t)1 << 60, "1152921504606846976 bytes");
    assert_refused(SIZE_MAX, "more than the machine has");
    release(allocate(100, false));
    ASSERT_EQ(tarry__storage_measure(storage).peak_bytes, 100);
    destroy_storage();
}

static int blocks_left;

static void *obtain_scarce(uint32_t node, size_t size, size_t alignment, bool zeroed) {
    if (blocks_left == 0)
        return NULL;
    blocks_left--;
    return tarry__system_allocator.obtain(node, size, alignment, zeroed);
}

static void release_scarce(void *start, size_t size) {
    blocks_left++;
    tarry__system_allocator.release(start, size);
}

TEST(a_shortage_empties_the_cache_and_a_failure_counts_nothing) {
    load_topology();
    tarry__allocator scarce = {"scarce", obtain_scarce, release_scarce,
                               tarry__system_allocator.purge};
    blocks_left = 1;
    ASSERT_OK(tarry__storage_create_with(&scarce, &topology, 9000, MIB, &storage));
    release(allocate(100, false));
    tarry__allocation only = allocate(1000, false);
    assert_refused(5000, "the system is out of memory (1000 bytes live, limit 9000)");
    ASSERT_EQ(tarry__storage_measure(storage).peak_bytes, 1000);
    release(only);
    release(allocate(9000, false));
    tarry__storage_trim(storage);
    ASSERT_EQ(blocks_left, 1);
    destroy_storage();
}

enum {
    THREADS = 4,
    SLOTS = 16,
    ROUNDS = 10000,
    SHARED_LIMIT = 40000
};

typedef struct {
    pthread_t thread;
    unsigned seed, refusals, faults;
} trader;

static _Atomic(tarry__allocation *) slots[SLOTS];
static atomic_size_t held; /* the test's own count, which never exceeds the true one */

static bool check_and_free(tarry__allocation *block) {
    if (!block)
        return true;
    bool intact = all_bytes_are(block->data, block->size, (unsigned char)block->size);
    held -= block->size;
    release(*block);
    free(block);
    return intact;
}

/* Swaps new blocks into shared slots, so that most are freed by another thread. */
static void *trade_blocks(void *argument) {
    trader *self = argument;
    for (int round = 0; round < ROUNDS; round++) {
        size_t size = 1 + (size_t)rand_r(&self->seed) % 8000;
        tarry__allocation *block = malloc(sizeof *block);
        tarry_error *error = tarry__storage_allocate(storage, size, false, block);
        if (error) {
            self->refusals++;
            tarry_error_release(error);
            free(block);
            block = NULL;
        } else {
            self->faults += atomic_fetch_add(&held, size) + size > SHARED_LIMIT;
            memset(block->data, (unsigned char)size, size);
        }
        self->faults +=
            !check_and_free(atomic_exchange(&slots[rand_r(&self->seed) % SLOTS], block));
        if (round % 1000 == 0)
            tarry__storage_trim(storage);
        tarry__storage_usage usage = tarry__storage_measure(storage);
        self->faults += usage.live_bytes + usage.cached_bytes > SHARED_LIMIT;
        self->faults += usage.cached_bytes > SHARED_LIMIT / 2;
    }
    return NULL;
}

TEST_LOOP(threads_never_pass_the_limit_or_share_a_block, ALLOCATORS) {
    create(_i, SHARED_LIMIT, SHARED_LIMIT / 2);
    trader traders[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        traders[i] = (trader){.seed = i + 1};
        ASSERT_EQ(pthread_create(&traders[i].thread, NULL, trade_blocks, &traders[i]), 0);
    }
    unsigned refusals = 0;
    for (unsigned i = 0; i < THREADS; i++) {
        pthread_join(traders[i].thread, NULL);
        ASSERT_EQ(traders[i].faults, 0);
        refusals += traders[i].refusals;
    }
    ASSERT(refusals > 0);
    for (int i = 0; i < SLOTS; i++)
        ASSERT(check_and_free(atomic_exchange(&slots[i], NULL)));
    destroy_storage();
}

#ifdef TARRY_SANITIZE

TEST(sanitizer_builds_use_the_system_and_no_cache) {
    create(0, 0, MIB);
    release(allocate(100, false));
    ASSERT_EQ(tarry__storage_measure(storage).cached_bytes, 0);
    ASSERT_STR_EQ(tarry__storage_allocator_name(), "system");
    destroy_storage();
}

#else

static size_t resident_bytes(void) {
    char line[256];
    FILE *file = fopen("/proc/self/statm", "r");
    ASSERT(file);
    ASSERT(fgets(line, sizeof line, file));
    (void)fclose(file);
    return strtoull(strchr(line, ' '), NULL, 10) * (size_t)getpagesize();
}

static long page_faults(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

static tarry__allocation allocate_and_touch(size_t size) {
    tarry__allocation block = allocate(size, false);
    for (size_t at = 0; at < size; at += 4 * KIB)
        ((volatile char *)block.data)[at] = 1;
    return block;
}

static unsigned arena_holding(void *data) {
    int (*mallctl)(const char *, void *, size_t *, void *, size_t) = NULL;
    *(void **)&mallctl = dlsym(RTLD_DEFAULT, "mallctl");
    ASSERT(mallctl != NULL);
    unsigned automatic = 0;
    unsigned arena = 0;
    size_t size = sizeof arena;
    ASSERT_EQ(mallctl("opt.narenas", &automatic, &size, NULL, 0), 0);
    ASSERT_EQ(mallctl("arenas.lookup", &arena, &size, (void *)&data, sizeof data), 0);
    ASSERT(arena >= automatic); /* so malloc never uses it */
    return arena;
}

TEST(every_storage_uses_the_same_jemalloc_arena) {
    load_topology();
    ASSERT_STR_EQ(tarry__storage_allocator_name(), "jemalloc");
    unsigned arenas[2];
    for (int i = 0; i < 2; i++) {
        tarry__storage_destroy(storage);
        ASSERT_OK(tarry__storage_create(&topology, 0, 0, &storage));
        tarry__allocation block = allocate(i == 0 ? 100 : MIB, false);
        arenas[i] = arena_holding(block.data);
        release(block);
    }
    ASSERT_EQ(arenas[0], arenas[1]);
    destroy_storage();
}

TEST(each_node_has_its_own_arena) {
    const tarry__allocator *jemalloc = tarry__jemalloc_allocator();
    void *first = jemalloc->obtain(0, KIB, TARRY__ALIGNMENT, false);
    void *second = jemalloc->obtain(1, KIB, TARRY__ALIGNMENT, false);
    ASSERT(arena_holding(first) != arena_holding(second));
    jemalloc->release(first, KIB);
    jemalloc->release(second, KIB);
}

TEST_LOOP(the_cache_evicts_the_oldest_and_serves_near_sizes, ALLOCATORS) {
    create(_i, 0, 7 * KIB);
    tarry__allocation blocks[] = {allocate(2 * KIB, false), allocate(KIB, false),
                                  allocate(5 * KIB, false), allocate(8 * KIB, false)};
    for (int i = 0; i < 4; i++)
        release(blocks[i]);
    ASSERT_EQ(tarry__storage_measure(storage).cached_bytes, 6 * KIB);
    tarry__allocation near = allocate(KIB - 50, false);
    ASSERT(near.data == blocks[1].data);
    ASSERT_EQ(tarry__storage_measure(storage).cached_bytes, 5 * KIB);
    release(near);
    destroy_storage();
}

TEST_LOOP(arrays_of_ever_changing_size_keep_resident_memory_bounded, ALLOCATORS) {
    create(_i, 0, 40 * MIB);
    size_t before = resident_bytes();
    for (size_t i = 0; i < 500; i++) {
        release(allocate_and_touch(12 * MIB + i * 17 * KIB));
        ASSERT(resident_bytes() <= before + 48 * MIB);
    }
    destroy_storage();
}

/* Left to itself, jemalloc purges only blocks of 8 MiB and more at once. */
TEST_LOOP(evicted_blocks_do_not_pile_up_in_the_allocator, ALLOCATORS) {
    create(_i, 0, 4 * MIB);
    size_t before = resident_bytes();
    tarry__allocation blocks[48];
    for (int i = 0; i < 48; i++)
        blocks[i] = allocate_and_touch(MIB);
    for (int i = 0; i < 48; i++)
        release(blocks[i]);
    ASSERT(resident_bytes() <= before + 12 * MIB);
    destroy_storage();
}

TEST_LOOP(a_reused_block_pays_no_page_faults_and_trim_returns_it, ALLOCATORS) {
    create(_i, 0, 64 * MIB);
    release(allocate_and_touch(64 * MIB));
    long before = page_faults();
    for (int round = 0; round < 20; round++)
        release(allocate_and_touch(64 * MIB));
    ASSERT(page_faults() - before < 32); /* one round in fresh huge pages */
    size_t resident = resident_bytes();
    tarry__storage_trim(storage);
    ASSERT_EQ(tarry__storage_measure(storage).cached_bytes, 0);
    ASSERT(resident_bytes() + 60 * MIB <= resident);
    destroy_storage();
}

TEST_LOOP(large_zeroed_blocks_are_untouched_and_staggered, ALLOCATORS) {
    create(_i, 0, 0);
    release(allocate_and_touch(16 * MIB));
    size_t before = resident_bytes();
    tarry__allocation first = allocate(16 * MIB, true);
    tarry__allocation second = allocate(16 * MIB, true);
    ASSERT(resident_bytes() <= before + 8 * MIB);
    ASSERT((uintptr_t)first.data % (4 * KIB) != (uintptr_t)second.data % (4 * KIB));
    release(first);
    release(second);
    destroy_storage();
}

#endif
