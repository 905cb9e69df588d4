/* Writing sharded safetensors.
 *
 * Several files cannot be replaced in one step, so new shards never take a name that is in use, and
 * replacing the index is the step. Only then are the shards of the old index removed. */
#ifndef TARRY_FORMATS_SAFETENSORS_SHARDED_WRITE_H
#define TARRY_FORMATS_SAFETENSORS_SHARDED_WRITE_H

#include "ndarray/formats/base/payload.h"

/* The draft is the index, which `path` leads to. Unlike the other writers, this commits. */
tarry_error *tarry__sharded_save(tarry__draft *index, const char *path,
                                 const tarry__payload *payload);

#endif
