/* Reading a stretch of a file from start to end, inflating it and checking it where it asks for
 * that. Readers share nothing but the descriptor, so any number of them run at once. */
#ifndef TARRY_FORMATS_BASE_READER_H
#define TARRY_FORMATS_BASE_READER_H

#include <zlib.h>

#include "engine/system/files/source.h"

typedef struct {
    tarry__source *source;
    uint64_t offset, stored_size; /* in the file */
    uint64_t size;                /* once inflated */
    uint32_t checksum;            /* the CRC-32 of all `size` bytes */
    bool has_checksum, deflated;
} tarry__extent;

static inline tarry__extent tarry__plain_extent(tarry__source *source, uint64_t offset,
                                                uint64_t size) {
    return (tarry__extent){.source = source, .offset = offset, .stored_size = size, .size = size};
}

/* Start one as {.extent = ...}, and do not move it afterwards. */
typedef struct {
    tarry__extent extent;
    uint64_t position, stored_position;
    uint32_t checksum;
    bool ended;           /* the deflate stream has */
    unsigned char *input; /* NULL until `inflater` is set up */
    z_stream inflater;
} tarry__reader;

/* Reads exactly `size` bytes. With NULL for `bytes`, they only count towards the checksum. */
tarry_error *tarry__reader_read(tarry__reader *reader, void *bytes, size_t size);

/* After the last byte: checks that the data ends there, and its checksum. */
tarry_error *tarry__reader_verify(tarry__reader *reader);

void tarry__reader_close(tarry__reader *reader);

#endif
