/* Reading sharded safetensors: a JSON index whose "weight_map" names each tensor's file. */
#ifndef TARRY_FORMATS_SAFETENSORS_SHARDED_H
#define TARRY_FORMATS_SAFETENSORS_SHARDED_H

#include "ndarray/formats/base/contents.h"

tarry_error *tarry__sharded_read(tarry__contents *contents, tarry__source *source);

#endif
