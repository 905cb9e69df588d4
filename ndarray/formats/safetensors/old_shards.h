/* What a sharded save needs to know of the checkpoint that it replaces. An index that is missing or
 * cannot be read has no shards. */
#ifndef TARRY_FORMATS_SAFETENSORS_OLD_SHARDS_H
#define TARRY_FORMATS_SAFETENSORS_OLD_SHARDS_H

#include "engine/system/files/journal.h"
#include "engine/system/files/path.h"

/* `home` is the path of the route beside which the new shards go: the index's real place, unless
 * the old shards lie only beside a link. `shard` is the path of one of them, to free, or NULL. */
tarry_error *tarry__locate_old_shards(const tarry__route *route, const char **home, char **shard);

/* Lists those that go with the old index: they are named as a save names them, and no copy of the
 * index lies beside them. */
tarry_error *tarry__list_old_shards(tarry__journal *journal, const tarry__route *route,
                                    const char *home);

#endif
