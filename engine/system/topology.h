/* The machine as this process may use it: cores, caches and NUMA nodes, from hwloc. */
#ifndef TARRY_ENGINE_SYSTEM_TOPOLOGY_H
#define TARRY_ENGINE_SYSTEM_TOPOLOGY_H

#include <sched.h>
#include <tarry/error.h>

typedef struct {
    uint32_t cores;           /* within the process's affinity */
    uint32_t default_workers; /* the cores, capped by the cgroup's CPU quota; at least 1 */
    uint32_t numa_nodes;      /* at least 1 */
    uint64_t l1_bytes, l2_bytes, l3_bytes; /* data caches of one core; 0 where unknown */
    struct hwloc_topology *hwloc;
    uint32_t *node_of_cpu; /* by the system's CPU number; NULL with one node */
    uint32_t cpu_numbers;  /* its length */
} tarry__topology;

/* Loading and destroying take a mutex that a fork handler also takes, so the caller must hold no
 * lock that another fork handler needs. A failed load leaves nothing to destroy. */
tarry_error *tarry__topology_load(tarry__topology *topology);
void tarry__topology_destroy(tarry__topology *topology);

/* Gives the CPUs that any thread of the process could use at the load, and tells whether they are
 * known. A synthetic topology has none. */
bool tarry__topology_cpus(const tarry__topology *topology, cpu_set_t *cpus);

/* The index, below `numa_nodes`, of the node that the calling thread is running on. */
uint32_t tarry__topology_current_node(const tarry__topology *topology);

/* The system's number for a node. Unlike the index, it is the same in every topology. */
uint32_t tarry__topology_node_number(const tarry__topology *topology, uint32_t node);

/* Binds the calling thread to the core of the given worker, and gives its former binding. Binding
 * is a hint: where the system refuses, nothing changes and the result is NULL. */
struct hwloc_bitmap_s *tarry__topology_bind(const tarry__topology *topology, uint32_t worker);

/* Restores and frees a former binding, which may be NULL. */
void tarry__topology_unbind(const tarry__topology *topology, struct hwloc_bitmap_s *former);

#endif
