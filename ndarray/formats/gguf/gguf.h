/* GGUF, versions 2 and 3: a signature, typed metadata, a list of tensors, and their aligned data.
 */
#ifndef TARRY_FORMATS_GGUF_GGUF_H
#define TARRY_FORMATS_GGUF_GGUF_H

#include "ndarray/formats/base/contents.h"

#define TARRY__GGUF_MAGIC "GGUF"

tarry_error *tarry__gguf_read(tarry__contents *contents, tarry__source *source);

#endif
