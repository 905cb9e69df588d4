/* Cores, caches, binding and NUMA nodes, on this machine and on synthetic ones. */
#include "engine/memory/storage.h"
#include "engine/system/topology.h"
#include "tests/support/test.h"

#include <hwloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static cpu_set_t affinity(void) {
    cpu_set_t cpus;
    ASSERT_EQ(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    return cpus;
}

static void set_affinity(const cpu_set_t *cpus) {
    ASSERT_EQ(sched_setaffinity(0, sizeof *cpus, cpus), 0);
}

static void run_only_on(int cpu) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    set_affinity(&one);
}

static tarry__topology load(void) {
    tarry__topology topology;
    ASSERT_OK(tarry__topology_load(&topology));
    return topology;
}

static tarry__topology load_synthetic(const char *description) {
    setenv("HWLOC_SYNTHETIC", description, 1);
    tarry__topology topology = load();
    unsetenv("HWLOC_SYNTHETIC");
    return topology;
}

static uint32_t count_cores(void) {
    tarry__topology topology = load();
    uint32_t cores = topology.cores;
    tarry__topology_destroy(&topology);
    return cores;
}

TEST(a_synthetic_machine_is_described) {
    tarry__topology topology = load_synthetic("pack:2 [numa] l3:1(size=8000000) l2:4(size=500000) "
                                              "l1d:1(size=32000) core:1 pu:2");
    ASSERT_EQ(topology.cores, 8);
    ASSERT_EQ(topology.numa_nodes, 2);
    ASSERT_EQ(topology.l1_bytes, 32000);
    ASSERT_EQ(topology.l2_bytes, 500000);
    ASSERT_EQ(topology.l3_bytes, 8000000);
    ASSERT(topology.default_workers >= 1 && topology.default_workers <= 8);
    tarry__topology_destroy(&topology);
}

TEST(hardware_threads_stand_in_for_unknown_cores) {
    tarry__topology topology = load_synthetic("pu:3");
    ASSERT_EQ(topology.cores, 3);
    ASSERT_EQ(topology.numa_nodes, 1);
    ASSERT_EQ(topology.l2_bytes, 0);
    tarry__topology_destroy(&topology);
}

TEST(the_affinity_of_the_process_is_honoured) {
    tarry__topology whole = load();
    hwloc_obj_t first = hwloc_get_obj_by_type(whole.hwloc, HWLOC_OBJ_PU, 0);
    ASSERT_EQ(hwloc_set_cpubind(whole.hwloc, first->cpuset, HWLOC_CPUBIND_PROCESS), 0);
    tarry__topology narrow = load();
    ASSERT_EQ(narrow.cores, 1);
    ASSERT_EQ(narrow.default_workers, 1);
    hwloc_set_cpubind(whole.hwloc, hwloc_get_root_obj(whole.hwloc)->cpuset, HWLOC_CPUBIND_PROCESS);
    tarry__topology_destroy(&narrow);
    tarry__topology_destroy(&whole);
}

static void *count_cores_while_bound(void *cores) {
    run_only_on(sched_getcpu());
    *(uint32_t *)cores = count_cores();
    return NULL;
}

TEST(a_bound_thread_still_sees_the_whole_process) {
    uint32_t cores = 0;
    pthread_t thread;
    ASSERT_EQ(pthread_create(&thread, NULL, count_cores_while_bound, &cores), 0);
    pthread_join(thread, NULL);
    ASSERT_EQ(cores, count_cores());
}

TEST(workers_get_separate_cores_and_binding_is_undone) {
    cpu_set_t before = affinity();
    tarry__topology topology = load();
    cpu_set_t used;
    CPU_ZERO(&used);
    for (uint32_t worker = 0; worker <= topology.cores; worker++) {
        struct hwloc_bitmap_s *former = tarry__topology_bind(&topology, worker);
        ASSERT(former);
        cpu_set_t bound = affinity();
        int taken = CPU_COUNT(&used);
        CPU_OR(&used, &used, &bound);
        ASSERT_EQ(CPU_COUNT(&used) - taken, worker < topology.cores ? CPU_COUNT(&bound) : 0);
        tarry__topology_unbind(&topology, former);
        cpu_set_t after = affinity();
        ASSERT(CPU_EQUAL(&before, &after));
    }
    tarry__topology_destroy(&topology);
}

#ifndef TARRY_SANITIZE /* a sanitizer's own allocator can stay locked in the child */

static bool use_fresh_storage(void) {
    tarry__topology topology;
    tarry__storage *storage = NULL;
    tarry__allocation block;
    if (tarry__topology_load(&topology) || tarry__storage_create(&topology, 0, 0, &storage) ||
        tarry__storage_allocate(storage, 100000, true, &block))
        return false;
    tarry__storage_free(storage, &block);
    tarry__storage_destroy(storage);
    tarry__topology_destroy(&topology);
    return true;
}

static void *use_storage_until(void *stop) {
    while (!atomic_load((atomic_bool *)stop))
        if (!use_fresh_storage())
            return stop;
    return NULL;
}

TEST(a_child_forked_beside_a_busy_thread_can_start_afresh) {
    atomic_bool stop = false;
    pthread_t thread;
    ASSERT_EQ(pthread_create(&thread, NULL, use_storage_until, &stop), 0);
    for (int round = 0; round < 30; round++) {
        pid_t child = test_fork();
        if (child == 0)
            _exit(use_fresh_storage() ? 0 : 1);
        int status = -1;
        ASSERT_EQ(waitpid(child, &status, 0), child);
        ASSERT_EQ(status, 0);
    }
    atomic_store(&stop, true);
    void *failed = NULL;
    pthread_join(thread, &failed);
    ASSERT(!failed);
}

#endif
