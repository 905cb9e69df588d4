/* Loads the machine's layout with hwloc, cut down to the CPUs that the process may run on. */
#include "engine/system/topology.h"

#include "engine/base/error.h"
#include "engine/system/cgroup.h"
#include "engine/system/descriptors.h"
#include "engine/system/headroom.h"

#include <errno.h>
#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

/* hwloc takes a mutex of its own to make or destroy a topology, and has no fork handler. Doing both
 * under this one keeps a child from inheriting that mutex locked. */
static pthread_mutex_t hwloc_mutex = PTHREAD_MUTEX_INITIALIZER;

/* Never loaded or destroyed. hwloc reopens its plug-ins, which takes milliseconds, whenever it goes
 * from no topology to one. */
static hwloc_topology_t plugin_keeper;

static void lock_hwloc(void) {
    pthread_mutex_lock(&hwloc_mutex);
}

static void unlock_hwloc(void) {
    pthread_mutex_unlock(&hwloc_mutex);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock_hwloc, unlock_hwloc, unlock_hwloc);
}

static hwloc_topology_t create_hwloc(void) {
    hwloc_topology_t hwloc = NULL;
    lock_hwloc();
    if (!plugin_keeper && hwloc_topology_init(&plugin_keeper) != 0)
        plugin_keeper = NULL;
    if (hwloc_topology_init(&hwloc) != 0)
        hwloc = NULL;
    unlock_hwloc();
    return hwloc;
}

static int discover(hwloc_topology_t hwloc) {
    hwloc_topology_set_io_types_filter(hwloc, HWLOC_TYPE_FILTER_KEEP_NONE);
#if HWLOC_API_VERSION >= 0x00020500
    hwloc_topology_set_flags(hwloc, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
#endif
    return hwloc_topology_load(hwloc);
}

/* Keeps the CPUs that any thread of the process may use. hwloc's RESTRICT_TO_CPUBINDING will not
 * do: it keeps the whole machine when the threads' bindings differ. Listing the threads can fail
 * while they come and go, and then the main thread speaks for all. */
static int restrict_to_affinity(hwloc_topology_t hwloc) {
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    if (!cpus)
        return -1;
    int status = 0;
    bool known = hwloc_get_cpubind(hwloc, cpus, HWLOC_CPUBIND_PROCESS) == 0 ||
                 hwloc_get_proc_cpubind(hwloc, getpid(), cpus, HWLOC_CPUBIND_THREAD) == 0;
    if (known && hwloc_bitmap_intersects(cpus, hwloc_topology_get_topology_cpuset(hwloc)))
        status = hwloc_topology_restrict(hwloc, cpus, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS);
    hwloc_bitmap_free(cpus);
    return status;
}

/* Hardware threads stand in where the system reports no cores. */
static int core_depth(hwloc_topology_t hwloc) {
    return hwloc_get_type_or_below_depth(hwloc, HWLOC_OBJ_CORE);
}

static hwloc_obj_t node_object(const tarry__topology *topology, uint32_t node) {
    return hwloc_get_obj_by_type(topology->hwloc, HWLOC_OBJ_NUMANODE, node);
}

static uint64_t cache_bytes(hwloc_topology_t hwloc, hwloc_obj_type_t level) {
    hwloc_obj_t cache = hwloc_get_next_obj_by_type(hwloc, level, NULL);
    return cache ? cache->attr->cache.size : 0;
}

static void summarise(tarry__topology *topology) {
    hwloc_topology_t hwloc = topology->hwloc;
    uint32_t quota = tarry__cgroup_cpu_quota("");
    topology->cores = hwloc_get_nbobjs_by_depth(hwloc, core_depth(hwloc));
    topology->default_workers = quota != 0 && quota < topology->cores ? quota : topology->cores;
    topology->numa_nodes = hwloc_get_nbobjs_by_depth(hwloc, HWLOC_TYPE_DEPTH_NUMANODE);
    topology->l1_bytes = cache_bytes(hwloc, HWLOC_OBJ_L1CACHE);
    topology->l2_bytes = cache_bytes(hwloc, HWLOC_OBJ_L2CACHE);
    topology->l3_bytes = cache_bytes(hwloc, HWLOC_OBJ_L3CACHE);
}

/* A CPU that is near several nodes gets the first, which is its ordinary memory. */
static int map_cpus_to_nodes(tarry__topology *topology) {
    if (topology->numa_nodes == 1)
        return 0;
    int last_cpu = hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(topology->hwloc));
    topology->cpu_numbers = (uint32_t)last_cpu + 1;
    topology->node_of_cpu = calloc(topology->cpu_numbers, sizeof *topology->node_of_cpu);
    if (!topology->node_of_cpu)
        return -1;
    for (uint32_t node = topology->numa_nodes; node-- > 0;) {
        hwloc_const_cpuset_t cpus = node_object(topology, node)->cpuset;
        for (int cpu = hwloc_bitmap_first(cpus); cpu >= 0; cpu = hwloc_bitmap_next(cpus, cpu))
            topology->node_of_cpu[cpu] = node;
    }
    return 0;
}

static bool has_headroom(void) {
    errno = tarry__headroom_for_setup();
    return errno == 0;
}

/* Making the first topology loads hwloc's plug-ins, which takes room of its own. */
static tarry_error *load(tarry__topology *topology) {
    *topology = (tarry__topology){.hwloc = has_headroom() ? create_hwloc() : NULL};
    if (topology->hwloc && has_headroom() && discover(topology->hwloc) == 0 &&
        restrict_to_affinity(topology->hwloc) == 0) {
        summarise(topology);
        if (map_cpus_to_nodes(topology) == 0)
            return NULL;
    }
    int cause = errno;
    tarry__topology_destroy(topology);
    if (cause == ENOMEM)
        return tarry__no_memory();
    return tarry__system_error("read the machine's topology", cause);
}

tarry_error *tarry__topology_load(tarry__topology *topology) {
    tarry__stdio_reserve();
    tarry_error *error = load(topology);
    tarry__stdio_release();
    return error;
}

void tarry__topology_destroy(tarry__topology *topology) {
    if (topology->hwloc) {
        lock_hwloc();
        hwloc_topology_destroy(topology->hwloc);
        unlock_hwloc();
    }
    free(topology->node_of_cpu);
    *topology = (tarry__topology){0};
}

bool tarry__topology_cpus(const tarry__topology *topology, cpu_set_t *cpus) {
    hwloc_const_cpuset_t found = hwloc_topology_get_topology_cpuset(topology->hwloc);
    return hwloc_topology_is_thissystem(topology->hwloc) &&
           hwloc_bitmap_last(found) < CPU_SETSIZE &&
           hwloc_cpuset_to_glibc_sched_affinity(topology->hwloc, found, cpus, sizeof *cpus) == 0;
}

uint32_t tarry__topology_current_node(const tarry__topology *topology) {
    if (!topology->node_of_cpu)
        return 0;
    int cpu = sched_getcpu();
    return cpu >= 0 && (uint32_t)cpu < topology->cpu_numbers ? topology->node_of_cpu[cpu] : 0;
}

uint32_t tarry__topology_node_number(const tarry__topology *topology, uint32_t node) {
    return node_object(topology, node)->os_index;
}

struct hwloc_bitmap_s *tarry__topology_bind(const tarry__topology *topology, uint32_t worker) {
    hwloc_topology_t hwloc = topology->hwloc;
    hwloc_obj_t core = hwloc_get_obj_by_depth(hwloc, core_depth(hwloc), worker % topology->cores);
    hwloc_bitmap_t former = hwloc_bitmap_alloc();
    if (former && hwloc_get_cpubind(hwloc, former, HWLOC_CPUBIND_THREAD) == 0 &&
        hwloc_set_cpubind(hwloc, core->cpuset, HWLOC_CPUBIND_THREAD) == 0)
        return former;
    hwloc_bitmap_free(former);
    return NULL;
}

void tarry__topology_unbind(const tarry__topology *topology, struct hwloc_bitmap_s *former) {
    if (!former)
        return;
    /* hwloc refuses a set with CPUs outside the topology, which the former binding may have. */
    if (hwloc_set_cpubind(topology->hwloc, former, HWLOC_CPUBIND_THREAD) != 0)
        hwloc_set_cpubind(topology->hwloc, hwloc_topology_get_topology_cpuset(topology->hwloc),
                          HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(former);
}
