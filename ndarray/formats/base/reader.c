/* Reading, inflating and checksumming an extent, step by step. */
#include "ndarray/formats/base/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "engine/base/bounds.h"

enum {
    INPUT_SIZE = 64 << 10,
    /* Small enough to be in the cache still when its checksum is taken. */
    STEP_SIZE = 256 << 10
};

static tarry_error *start_inflater(tarry__reader *reader) {
    unsigned char *input = malloc(INPUT_SIZE);
    if (!input || inflateInit2(&reader->inflater, -MAX_WBITS) != Z_OK) {
        free(input);
        return tarry__no_memory();
    }
    reader->input = input;
    return NULL;
}

static tarry_error *refill(tarry__reader *reader) {
    const tarry__extent *extent = &reader->extent;
    size_t size = (size_t)TARRY__MIN(extent->stored_size - reader->stored_position, INPUT_SIZE);
    uint64_t offset = extent->offset + reader->stored_position;
    reader->stored_position += size;
    reader->inflater.next_in = reader->input;
    reader->inflater.avail_in = (uInt)size;
    return tarry__source_read(extent->source, offset, reader->input, size);
}

/* Stops early at the end of the stream, and leaves what is missing in `avail_out`. */
static tarry_error *inflate_into(tarry__reader *reader, void *bytes, size_t size) {
    z_stream *inflater = &reader->inflater;
    tarry_error *error = reader->input ? NULL : start_inflater(reader);
    inflater->next_out = bytes;
    inflater->avail_out = (uInt)size;
    while (!error && inflater->avail_out > 0 && !reader->ended) {
        if (inflater->avail_in == 0 && (error = refill(reader)))
            break;
        int status = inflate(inflater, Z_NO_FLUSH);
        if (status == Z_STREAM_END)
            reader->ended = true;
        else if (status == Z_MEM_ERROR)
            error = tarry__no_memory();
        else if (status != Z_OK)
            error = tarry__malformed("the compressed data is damaged: %s",
                                     inflater->msg ? inflater->msg : "it is truncated");
    }
    return error;
}

static tarry_error *read_step(tarry__reader *reader, unsigned char *bytes, size_t size) {
    const tarry__extent *extent = &reader->extent;
    tarry_error *error =
        extent->deflated
            ? inflate_into(reader, bytes, size)
            : tarry__source_read(extent->source, extent->offset + reader->position, bytes, size);
    if (error)
        return error;
    if (reader->inflater.avail_out > 0)
        return tarry__malformed("the data inflates to less than its declared %" PRIu64 " bytes",
                                extent->size);
    if (extent->has_checksum)
        reader->checksum = (uint32_t)crc32(reader->checksum, bytes, (uInt)size);
    reader->position += size;
    return NULL;
}

tarry_error *tarry__reader_read(tarry__reader *reader, void *bytes, size_t size) {
    if (size > reader->extent.size - reader->position)
        return tarry__malformed("truncated: %" PRIu64 " bytes are needed, and there are %" PRIu64,
                                reader->position + size, reader->extent.size);
    unsigned char *scratch = NULL;
    if (!bytes && size > 0 && !(scratch = malloc(TARRY__MIN(size, STEP_SIZE))))
        return tarry__no_memory();
    tarry_error *error = NULL;
    for (size_t done = 0; !error && done < size; done += STEP_SIZE)
        error = read_step(reader, scratch ? scratch : (unsigned char *)bytes + done,
                          TARRY__MIN(size - done, STEP_SIZE));
    free(scratch);
    return error;
}

tarry_error *tarry__reader_verify(tarry__reader *reader) {
    const tarry__extent *extent = &reader->extent;
    if (extent->deflated) {
        unsigned char surplus = 0;
        tarry_error *error = inflate_into(reader, &surplus, 1);
        if (error)
            return error;
        if (reader->inflater.avail_out == 0)
            return tarry__malformed("the data inflates to more than its declared %" PRIu64 " bytes",
                                    extent->size);
    }
    if (extent->has_checksum && reader->checksum != extent->checksum)
        return tarry__malformed("the data is damaged: its CRC is %08" PRIx32 ", not %08" PRIx32,
                                reader->checksum, extent->checksum);
    return NULL;
}

void tarry__reader_close(tarry__reader *reader) {
    if (reader->input)
        inflateEnd(&reader->inflater);
    free(reader->input);
}
