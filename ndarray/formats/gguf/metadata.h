/* GGUF's typed metadata, as text: a string as it is, and anything else as JSON. */
#ifndef TARRY_FORMATS_GGUF_METADATA_H
#define TARRY_FORMATS_GGUF_METADATA_H

#include "ndarray/formats/base/contents.h"
#include "ndarray/formats/gguf/cursor.h"

/* Reads that many pairs. Gives the alignment of the file's data, which is one of them. */
uint64_t tarry__gguf_read_metadata(tarry__contents *contents, tarry__gguf_cursor *cursor,
                                   uint64_t count);

#endif
