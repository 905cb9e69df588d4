/* safetensors: the header's length in 64 bits, a JSON header, and the tensors with no gaps. */
#ifndef TARRY_FORMATS_SAFETENSORS_SAFETENSORS_H
#define TARRY_FORMATS_SAFETENSORS_SAFETENSORS_H

#include "ndarray/formats/base/contents.h"

#define TARRY__METADATA_KEY "__metadata__"

tarry_error *tarry__safetensors_read(tarry__contents *contents, tarry__source *source);

/* Such as "F32", or NULL for a dtype that the format lacks. */
const char *tarry__safetensors_dtype_code(tarry_dtype dtype);

#endif
