/* Paths, and where their links lead. The caller frees every new path. */
#ifndef TARRY_ENGINE_SYSTEM_FILES_PATH_H
#define TARRY_ENGINE_SYSTEM_FILES_PATH_H

#include <tarry/error.h>

enum {
    TARRY__MAX_LINKS = 40 /* as in Linux */
};

/* A path, and then where each link leads, so that only the last is no link. */
typedef struct {
    char *paths[TARRY__MAX_LINKS + 1];
    size_t count;
} tarry__route;

bool tarry__path_ends_with(const char *path, const char *suffix);

/* What follows the last slash. */
const char *tarry__path_name(const char *path);

/* `name` in the folder of `path`, or NULL when out of memory. */
char *tarry__path_beside(const char *path, const char *name);

/* Whether the name is relative and has no "..". It may still lead anywhere through links. */
bool tarry__path_stays_in_folder(const char *name);

/* Whether anything has that name, be it a link that leads nowhere. */
bool tarry__path_exists(const char *path);

/* The absolute path, with no links in it, of a file that exists. */
tarry_error *tarry__path_resolve(const char *path, char **out);

/* The same place under its folder's real name, so that it means the same from any working
 * directory. The folder must exist. The file need not, and may be a link. */
tarry_error *tarry__path_anchor(const char *path, char **out);

/* The same, for the file that the path leads to through any links. */
tarry_error *tarry__path_follow(const char *path, char **out);

/* Where one link leads, or NULL for anything else. `followed` counts the links that led to it. */
tarry_error *tarry__path_read_link(const char *path, int followed, char **out);

/* Free the route after a failure too. */
tarry_error *tarry__route_trace(tarry__route *route, const char *path);
void tarry__route_free(tarry__route *route);

#endif
