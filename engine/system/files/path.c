/* Taking paths apart, and following their links. */
#include "engine/system/files/path.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/error.h"

bool tarry__path_ends_with(const char *path, const char *suffix) {
    size_t size = strlen(path), suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(path + size - suffix_size, suffix) == 0;
}

const char *tarry__path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *tarry__path_beside(const char *path, const char *name) {
    size_t folder_size = (size_t)(tarry__path_name(path) - path), name_size = strlen(name) + 1;
    char *joined = malloc(folder_size + name_size);
    if (joined)
        memcpy(mempcpy(joined, path, folder_size), name, name_size);
    return joined;
}

bool tarry__path_stays_in_folder(const char *name) {
    if (*name == '/')
        return false;
    for (const char *part = name; *part; part += strspn(part, "/")) {
        size_t size = strcspn(part, "/");
        if (size == 2 && memcmp(part, "..", 2) == 0)
            return false;
        part += size;
    }
    return true;
}

bool tarry__path_exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

tarry_error *tarry__path_resolve(const char *path, char **out) {
    char real[PATH_MAX];
    if (!realpath(path, real))
        return tarry__system_error("open", errno);
    *out = strdup(real);
    return *out ? NULL : tarry__no_memory();
}

tarry_error *tarry__path_anchor(const char *path, char **out) {
    char *folder = tarry__path_beside(path, ".");
    if (!folder)
        return tarry__no_memory();
    char real[PATH_MAX];
    tarry_error *error = NULL;
    char *anchored = NULL;
    if (!realpath(folder, real))
        error = tarry__system_error("find its folder", errno);
    else if (asprintf(&anchored, "%s/%s", real[1] ? real : "", tarry__path_name(path)) < 0)
        error = tarry__no_memory();
    else
        *out = anchored;
    free(folder);
    return error;
}

tarry_error *tarry__path_read_link(const char *path, int followed, char **out) {
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target - 1);
    *out = NULL;
    if (size < 0)
        return NULL;
    if (followed == TARRY__MAX_LINKS)
        return tarry__system_error("follow the link", ELOOP);
    target[size] = '\0';
    *out = target[0] == '/' ? strdup(target) : tarry__path_beside(path, target);
    return *out ? NULL : tarry__no_memory();
}

tarry_error *tarry__route_trace(tarry__route *route, const char *path) {
    route->count = 0;
    char *next = strdup(path);
    tarry_error *error = next ? NULL : tarry__no_memory();
    while (next) {
        route->paths[route->count] = next;
        error = tarry__path_read_link(next, (int)route->count++, &next);
    }
    return error;
}

void tarry__route_free(tarry__route *route) {
    while (route->count > 0)
        free(route->paths[--route->count]);
}

/* realpath would not do: it fails on a link to a file that is still to be made. */
tarry_error *tarry__path_follow(const char *path, char **out) {
    tarry__route route;
    tarry_error *error = tarry__route_trace(&route, path);
    if (!error && route.count > 0)
        error = tarry__path_anchor(route.paths[route.count - 1], out);
    tarry__route_free(&route);
    return error;
}
