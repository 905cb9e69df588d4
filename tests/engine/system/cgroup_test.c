/* The CPU quota, read from mock /proc and /sys folders. */
#include "engine/system/cgroup.h"
#include "tests/support/test.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define UNIFIED_MOUNT "30 23 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"

static char root[PATH_MAX / 2];

static void make_root(void) {
    const char *temporary = getenv("TMPDIR");
    (void)snprintf(root, sizeof root, "%s/tarry-cgroup-XXXXXX", temporary ? temporary : "/tmp");
    ASSERT(mkdtemp(root));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_root(void) {
    ASSERT_EQ(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static void put(const char *name, const char *text) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = strchr(path + strlen(root), '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    ASSERT(file);
    ASSERT(fputs(text, file) >= 0);
    ASSERT_EQ(fclose(file), 0);
}

static const struct {
    const char *text;
    uint32_t cpus;
} quotas[] = {
    {"max 100000\n", 0},
    {"200000 100000\n", 2},
    {"150000 100000", 2},
    {"1000 100000\n", 1},
    {"100000 0\n", 0},
    {"100000\n", 0},
    {"-5 100000\n", 0},
    {"", 0},
    {"99999999999999999999999 1\n", UINT32_MAX},
};

TEST_LOOP(a_quota_rounds_up_and_nonsense_is_no_quota, sizeof quotas / sizeof *quotas) {
    make_root();
    put("proc/self/mountinfo", UNIFIED_MOUNT);
    put("proc/self/cgroup", "0::/\n");
    put("cg/cpu.max", quotas[_i].text);
    ASSERT_EQ(tarry__cgroup_cpu_quota(root), quotas[_i].cpus);
    remove_root();
}

TEST(the_tightest_ancestor_wins) {
    make_root();
    put("proc/self/mountinfo", UNIFIED_MOUNT);
    put("proc/self/cgroup", "0::/a/b:c/d\n");
    put("cg/a/cpu.max", "300000 100000\n");
    put("cg/a/b:c/cpu.max", "max 100000\n");
    put("cg/a/b:c/d/cpu.max", "800000 100000\n");
    put("cg/a/sibling/cpu.max", "100000 100000\n");
    put("cpu.max", "100000 100000\n");
    ASSERT_EQ(tarry__cgroup_cpu_quota(root), 3);
    put("cg/a/b:c/d/cpu.max", "200000 100000\n");
    ASSERT_EQ(tarry__cgroup_cpu_quota(root), 2);
    remove_root();
}

TEST(version_one_is_read_from_the_cpu_controller) {
    make_root();
    put("proc/self/mountinfo", UNIFIED_MOUNT "31 23 0:27 / /set rw - cgroup cgroup rw,cpuset\n"
                                             "32 23 0:28 / /cpu rw - cgroup none rw,cpu,cpuacct\n");
    put("proc/self/cgroup", "4:cpu,cpuacct:/job\n3:cpuset:/other\n0::/\n");
    put("cpu/cpu.cfs_quota_us", "-1\n");
    put("cpu/cpu.cfs_period_us", "100000\n");
    ASSERT_EQ(tarry__cgroup_cpu_quota(root), 0);
    put("cpu/job/cpu.cfs_quota_us", "250000\n");
    put("cpu/job/cpu.cfs_period_us", "50000\n");
    ASSERT_EQ(tarry__cgroup_cpu_quota(root), 5);
    remove_root();
}

TEST(a_container_sees_its_own_group_at_the_mount_point) {
    make_root();
    put("proc/self/mountinfo", "30 23 0:26 /docker/x /my\\040cg rw - cgroup2 cgroup2 rw\n");
    put("my cg/cpu.max", "400000 100000\n");
    put("my cg/inner/cpu.max", "200000 100000\n");
    put("proc/self/cgroup", "0::/docker/x\n");
    ASSERT_EQ(tarry__cgroup_cpu_quota(root), 4);
    put("proc/self/cgroup", "0::/docker/x/inner\n");
    ASSERT_EQ(tarry__cgroup_cpu_quota(root), 2);
    remove_root();
}

TEST(missing_and_broken_files_are_no_quota) {
    make_root();
    ASSERT_EQ(tarry__cgroup_cpu_quota(root), 0);
    put("proc/self/mountinfo", "\n - \n1 - cgroup2\n1 2 3 / /cg - cgroup\n" UNIFIED_MOUNT);
    ASSERT_EQ(tarry__cgroup_cpu_quota(root), 0);
    put("proc/self/cgroup", "\n0:\n0::\n");
    ASSERT_EQ(tarry__cgroup_cpu_quota(root), 0);
    remove_root();
}
