/* Where array memory lands on a machine with several NUMA nodes. The machine is synthetic: each CPU
 * has a node of its own, and hwloc is told that it is the real one, so a binding would take hold.
 */
#include "engine/memory/allocator_system.h"
#include "engine/memory/storage.h"
#include "tests/support/test.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A sanitizer build has no cache, and takes everything from the sanitizer's heap. */
#ifndef TARRY_SANITIZE

static tarry__topology topology;
static tarry__storage *storage;
static int cpus[2]; /* the first and the last that the test may use */

static void create(bool fallback) {
    cpu_set_t allowed;
    ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        if (seen++ == 0)
            cpus[0] = cpu;
        cpus[1] = cpu;
    }
    char machine[64];
    (void)snprintf(machine, sizeof machine, "pack:%d [numa] core:1 pu:1", cpus[1] + 1);
    setenv("HWLOC_SYNTHETIC", machine, 1);
    setenv("HWLOC_THISSYSTEM", "1", 1);
    ASSERT_OK(tarry__topology_load(&topology));
    ASSERT_OK(fallback ? tarry__storage_create_with(&tarry__system_allocator, &topology, 0, 1 << 26,
                                                    &storage)
                       : tarry__storage_create(&topology, 0, 1 << 26, &storage));
}

static void destroy(void) {
    tarry__storage_destroy(storage);
    tarry__topology_destroy(&topology);
}

static tarry__allocation allocate_on(int cpu, size_t size, bool zeroed) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    tarry__allocation allocation;
    ASSERT_OK(tarry__storage_allocate(storage, size, zeroed, &allocation));
    return allocation;
}

static size_t touched_pages(const tarry__allocation *allocation) {
    size_t page = (size_t)getpagesize(), before = (uintptr_t)allocation->data % page;
    size_t pages = (before + allocation->size + page - 1) / page, touched = 0;
    unsigned char *resident = malloc(pages);
    ASSERT_EQ(mincore((char *)allocation->data - before, pages * page, resident), 0);
    for (size_t i = 0; i < pages; i++)
        touched += resident[i] & 1;
    free(resident);
    return touched;
}

/* A kernel without NUMA has no such file, and binds nothing. */
static bool has_bound_memory(void) {
    FILE *maps = fopen("/proc/self/numa_maps", "r");
    bool found = false;
    for (char line[512]; maps && fgets(line, sizeof line, maps);)
        found |= strstr(line, " bind:") || strstr(line, " prefer");
    if (maps)
        (void)fclose(maps);
    return found;
}

TEST_LOOP(a_new_large_allocation_is_left_to_the_first_touch, 4) {
    create(_i & 1);
    bool was_bound = has_bound_memory();
    tarry__allocation large = allocate_on(cpus[0], 16 << 20, _i & 2);
    ASSERT_EQ(has_bound_memory(), was_bound);
    ASSERT_EQ(touched_pages(&large), 0);
    memset(large.data, 1, large.size);
    ASSERT(touched_pages(&large) >= large.size / (size_t)getpagesize());
    tarry__storage_free(storage, &large);
    destroy();
}

TEST(a_large_allocation_is_reused_from_any_node) {
    create(false);
    tarry__allocation first = allocate_on(cpus[0], TARRY__LARGE_ALLOCATION, false);
    tarry__storage_free(storage, &first);
    tarry__allocation second = allocate_on(cpus[1], TARRY__LARGE_ALLOCATION, false);
    ASSERT(second.data == first.data);
    tarry__storage_free(storage, &second);
    destroy();
}

TEST(a_small_allocation_is_reused_only_on_its_node) {
    create(false);
    const size_t size = TARRY__LARGE_ALLOCATION / 2;
    tarry__allocation first = allocate_on(cpus[0], size, false);
    tarry__storage_free(storage, &first);
    tarry__allocation second = allocate_on(cpus[1], size, false);
    ASSERT_EQ(second.data == first.data, cpus[0] == cpus[1]);
    tarry__storage_free(storage, &second);
    tarry__allocation third = allocate_on(cpus[0], size, false);
    ASSERT(third.data == first.data);
    tarry__storage_free(storage, &third);
    destroy();
}

#endif
