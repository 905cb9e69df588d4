/* The CPU quota of the process's control group, which hwloc does not read. */
#ifndef TARRY_ENGINE_SYSTEM_CGROUP_H
#define TARRY_ENGINE_SYSTEM_CGROUP_H

#include <stdint.h>

/* The tightest quota of the group and its ancestors, in whole CPUs rounded up, or 0 when none can
 * be read. `root` goes before every path, and is "" for the real file system. */
uint32_t tarry__cgroup_cpu_quota(const char *root);

#endif
