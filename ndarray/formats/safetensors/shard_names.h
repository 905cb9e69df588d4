/* Where an index's shards lie, and what they are called.
 *
 * An index may be reached through links, and its shards may lie beside any of them: a link such as
 * latest.json leads to the folder of the shards, and a model cache's link leads away from it. */
#ifndef TARRY_FORMATS_SAFETENSORS_SHARD_NAMES_H
#define TARRY_FORMATS_SAFETENSORS_SHARD_NAMES_H

#include "engine/system/files/path.h"

/* stem-00001-of-00003.safetensors beside the index, or with a generation above 0
 * stem-00001-of-00003.1.safetensors and so on. Gives NULL when out of memory. */
char *tarry__shard_path(const char *index, size_t number, size_t count, unsigned generation);

/* Whether the above could have given that name. */
bool tarry__is_shard_of(const char *index, const char *name);

/* Whether there is anything of that name beside the index. */
tarry_error *tarry__shard_exists(const char *index, const char *name, bool *out);

/* Which of the route's paths has that shard beside it. If several have, it is the first that the
 * shard is named after, so that another checkpoint's shards are not taken for this one's. If none
 * has, it is the first. */
tarry_error *tarry__find_shard(const tarry__route *route, const char *name, const char **index);

#endif
