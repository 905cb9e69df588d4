/* Serves libzip's reads, writes and seeks, and translates its errors. */
#include "ndarray/formats/numpy/archive.h"

#include "engine/base/bounds.h"

static uint64_t size_of(const tarry__archive *archive) {
    return archive->source ? archive->source->size : archive->draft->size;
}

/* Takes the outcome of moving `size` bytes. `code` is what libzip calls the system's failure. */
static zip_int64_t advance(tarry__archive *archive, size_t size, tarry_error *error, int code) {
    if (!error) {
        archive->position += size;
        return (zip_int64_t)size;
    }
    if (error->code != TARRY_ERR_IO)
        code = error->code == TARRY_ERR_NO_MEMORY ? ZIP_ER_MEMORY : ZIP_ER_EOF;
    zip_error_set(&archive->error, code, error->number);
    tarry_error_release(error);
    return -1;
}

static zip_int64_t read_bytes(tarry__archive *archive, void *bytes, size_t room) {
    if (!archive->source)
        return 0;
    size_t size = (size_t)TARRY__MIN(room, archive->source->size - archive->position);
    return advance(archive, size,
                   tarry__source_read(archive->source, archive->position, bytes, size),
                   ZIP_ER_READ);
}

static zip_int64_t write_bytes(tarry__archive *archive, const void *bytes, size_t size) {
    return advance(archive, size,
                   tarry__draft_write_at(archive->draft, archive->position, bytes, size),
                   ZIP_ER_WRITE);
}

static zip_int64_t seek(tarry__archive *archive, void *data, zip_uint64_t size) {
    zip_int64_t position = zip_source_seek_compute_offset(archive->position, size_of(archive), data,
                                                          size, &archive->error);
    if (position < 0)
        return -1;
    archive->position = (uint64_t)position;
    return 0;
}

/* An archive is only read or only written, so one position serves both. */
static zip_int64_t serve(void *state, void *data, zip_uint64_t size, zip_source_cmd_t command) {
    tarry__archive *archive = state;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = size_of(archive);
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_READ:
        return read_bytes(archive, data, (size_t)size);
    case ZIP_SOURCE_WRITE:
        return write_bytes(archive, data, (size_t)size);
    case ZIP_SOURCE_SEEK:
    case ZIP_SOURCE_SEEK_WRITE:
        return seek(archive, data, size);
    case ZIP_SOURCE_TELL:
    case ZIP_SOURCE_TELL_WRITE:
        return (zip_int64_t)archive->position;
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&archive->error, data, size);
    default: /* opening, committing and closing are up to the file's owner */
        return 0;
    }
}

static tarry_error *translate(zip_error_t *error) {
    int code = zip_error_code_zip(error), number = zip_error_code_system(error);
    if (code == ZIP_ER_MEMORY)
        return tarry__no_memory();
    if (code == ZIP_ER_READ || code == ZIP_ER_WRITE)
        return tarry__system_error(code == ZIP_ER_READ ? "read" : "write", number);
    if (code == ZIP_ER_NOZIP)
        return tarry__malformed("truncated: the zip archive has no directory at its end");
    return tarry__malformed("bad zip archive: %s", zip_error_strerror(error));
}

static tarry_error *open_zip(tarry__archive *archive, int flags) {
    zip_error_init(&archive->error);
    zip_error_t failure;
    zip_error_init(&failure);
    zip_source_t *source = zip_source_function_create(serve, archive, &failure);
    if (source)
        archive->zip = zip_open_from_source(source, flags, &failure);
    tarry_error *error = NULL;
    if (!archive->zip) {
        error = translate(&failure);
        zip_source_free(source);
    }
    zip_error_fini(&failure);
    return error;
}

tarry_error *tarry__archive_open(tarry__archive *archive, const tarry__source *source) {
    *archive = (tarry__archive){.source = source};
    return open_zip(archive, ZIP_RDONLY);
}

tarry_error *tarry__archive_start(tarry__archive *archive, tarry__draft *draft) {
    *archive = (tarry__archive){.draft = draft};
    return open_zip(archive, ZIP_TRUNCATE);
}

tarry_error *tarry__archive_error(const tarry__archive *archive) {
    return translate(zip_get_error(archive->zip));
}

/* libzip has no call for this, so it is asked for the first stored byte, and watched. */
tarry_error *tarry__archive_locate(tarry__archive *archive, uint64_t index, uint64_t *offset) {
    zip_file_t *member = zip_fopen_index(archive->zip, index, ZIP_FL_COMPRESSED);
    if (!member)
        return tarry__archive_error(archive);
    char first = 0;
    tarry_error *error = NULL;
    if (zip_fread(member, &first, 1) == 1)
        *offset = archive->position - 1;
    else
        error = translate(zip_file_get_error(member));
    zip_fclose(member);
    return error;
}
