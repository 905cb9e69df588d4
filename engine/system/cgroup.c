/* Finds the CPU quota under both versions of cgroups. /proc/self/cgroup names the process's group
 * in each hierarchy, and /proc/self/mountinfo says where, and from which group down, that hierarchy
 * can be seen. Whatever is missing or malformed counts as no quota. */
#include "engine/system/cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DECIMAL = 10,
    OCTAL = 8,
    QUOTA_LINE_BYTES = 64,
};

typedef struct {
    bool unified;      /* version 2 */
    const char *top;   /* the group that appears at the mount point */
    const char *point; /* the mount point */
} cgroup_mount;

static uint32_t tighter(uint32_t first, uint32_t second) {
    return first == 0 || (second != 0 && second < first) ? second : first;
}

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length > 0 && (size_t)length < sizeof path ? fopen(path, "re") : NULL;
}

/* The number at a position in a file's first line, or 0. */
static long long read_number(const char *folder, const char *name, unsigned position) {
    FILE *file = open_in(folder, name);
    if (!file)
        return 0;
    char line[QUOTA_LINE_BYTES];
    char *cursor = fgets(line, sizeof line, file);
    long long number = 0;
    for (unsigned i = 0; cursor && i <= position; i++)
        number = strtoll(cursor, &cursor, DECIMAL);
    (void)fclose(file);
    return number;
}

static uint32_t folder_quota(const char *folder, bool unified) {
    long long quota = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (quota <= 0)
        return 0;
    long long period =
        unified ? read_number(folder, "cpu.max", 1) : read_number(folder, "cpu.cfs_period_us", 0);
    if (period <= 0)
        return 0;
    long long cpus = (quota - 1) / period + 1;
    return cpus > UINT32_MAX ? UINT32_MAX : (uint32_t)cpus;
}

static bool lists_cpu(char *list) {
    while (list)
        if (strcmp(strsep(&list, ","), "cpu") == 0)
            return true;
    return false;
}

/* mountinfo writes blanks and backslashes as three octal digits. */
static char *unescape(char *text) {
    char *to = text;
    for (const char *from = text; *from; to++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to = (char)strtol((char[]){from[1], from[2], from[3], 0}, NULL, OCTAL);
            from += 4;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
    return text;
}

/* A line reads "id parent device top point options... - type source controllers". */
static bool parse_mount(char *line, cgroup_mount *mount) {
    char *tail = strstr(line, " - ");
    if (!tail)
        return false;
    *tail = '\0';
    tail += strlen(" - ");
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    mount->unified = strcmp(type, "cgroup2") == 0;
    if (!mount->unified && !(strcmp(type, "cgroup") == 0 && lists_cpu(strsep(&tail, "\n"))))
        return false;
    for (int i = 0; i < 3; i++)
        strsep(&line, " ");
    char *top = strsep(&line, " ");
    if (!line)
        return false;
    mount->top = unescape(top);
    mount->point = unescape(strsep(&line, " "));
    return true;
}

/* The part of `group` below the mount's top. A group outside it leaves only the top to read. */
static const char *below_top(const char *group, const char *top) {
    size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    return strncmp(group, top, length) == 0 && group[length] == '/' ? group + length : "";
}

static uint32_t ancestors_quota(const char *root, const cgroup_mount *mount, const char *group) {
    char folder[PATH_MAX];
    int length =
        snprintf(folder, sizeof folder, "%s%s%s", root, mount->point, below_top(group, mount->top));
    if (length <= 0 || (size_t)length >= sizeof folder)
        return 0;
    char *relative = folder + strlen(root) + strlen(mount->point);
    uint32_t quota = folder_quota(folder, mount->unified);
    for (char *slash = strrchr(relative, '/'); slash; slash = strrchr(relative, '/')) {
        *slash = '\0';
        quota = tighter(quota, folder_quota(folder, mount->unified));
    }
    return quota;
}

/* Each line of the file reads "id:controllers:group", with no controllers under version 2. */
static uint32_t mount_quota(const char *root, const cgroup_mount *mount) {
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups)
        return 0;
    uint32_t quota = 0;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, groups) > 0) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        if (rest && (mount->unified ? *controllers == '\0' : lists_cpu(controllers)))
            quota = ancestors_quota(root, mount, strsep(&rest, "\n"));
    }
    free(line);
    (void)fclose(groups);
    return quota;
}

uint32_t tarry__cgroup_cpu_quota(const char *root) {
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    if (!mounts)
        return 0;
    uint32_t quota = 0;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, mounts) > 0) {
        cgroup_mount mount;
        if (parse_mount(line, &mount))
            quota = tighter(quota, mount_quota(root, &mount));
    }
    free(line);
    (void)fclose(mounts);
    return quota;
}
