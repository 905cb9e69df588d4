/* Maps entries, or reads them in parallel. The work is cut into pieces that any thread may read: a
 * range of an entry, or the whole of one that has a checksum.
 *
 * Mapped data that has a checksum, or is made of bools, is still looked through once. That goes by
 * the descriptor, so that it makes no page of the mapping resident. */
#include "ndarray/formats/fill.h"

#include <stdlib.h>

#include "engine/acquire.h"
#include "engine/base/bounds.h"
#include "ndarray/core/crew.h"
#include "ndarray/core/host_bytes.h"
#include "ndarray/core/host_data.h"
#include "ndarray/core/shape.h"

enum {
    STEP_SIZE = 256 << 10,   /* is read and converted while it is in the cache */
    PIECE_SIZE = 2 << 20,    /* a huge page, so that threads seldom fault on the same one */
    THREAD_SHARE = 512 << 10 /* less is not worth another thread */
};

typedef struct {
    tarry__buffer buffer;
    tarry__file_map *map;
} mapped_buffer;

typedef struct {
    const tarry__filling *of;
    size_t begin, size;
    bool only_checks;
    bool has_odd_bools; /* what the check found */
} piece;

typedef struct {
    tarry_engine *engine;
    tarry_task *task;
    tarry__growable pieces;
    uint64_t bytes;               /* in all the pieces */
    _Atomic(tarry_error *) error; /* of the first piece to fail in the task's loop */
} batch;

static void free_mapped(tarry__buffer *buffer) {
    tarry__file_map_release(((mapped_buffer *)buffer)->map);
    free(buffer);
}

bool tarry__file_entry_can_map(const tarry__file_entry *entry) {
    const tarry__extent *extent = &entry->extent;
    return extent->source->map && !extent->deflated && !entry->big_endian &&
           extent->size > entry->header_size &&
           tarry__is_aligned_for(extent->offset + entry->header_size, entry->about.dtype);
}

bool tarry__file_entry_needs_reading(const tarry__file_entry *entry) {
    return !tarry__file_entry_can_map(entry) || entry->extent.has_checksum ||
           entry->about.dtype == TARRY_BOOL;
}

static tarry_error *adopt_mapped(tarry__chunk *chunk, const tarry__file_entry *entry) {
    mapped_buffer *mapped = malloc(sizeof *mapped);
    if (!mapped)
        return tarry__no_memory();
    mapped->map = tarry__file_map_retain(entry->extent.source->map);
    char *data = mapped->map->data + entry->extent.offset + entry->header_size;
    tarry__buffer_init_foreign(&mapped->buffer, chunk->variable.engine, data, true, free_mapped);
    tarry__chunk_adopt(chunk, &mapped->buffer);
    return NULL;
}

static void swap_bytes(void *data, size_t size, size_t width) {
    uint16_t *halves = data;
    uint32_t *words = data;
    uint64_t *doubles = data;
    for (size_t i = 0; width == 2 && i < size / 2; i++)
        halves[i] = __builtin_bswap16(halves[i]);
    for (size_t i = 0; width == 4 && i < size / 4; i++)
        words[i] = __builtin_bswap32(words[i]);
    for (size_t i = 0; width == 8 && i < size / 8; i++)
        doubles[i] = __builtin_bswap64(doubles[i]);
}

/* Any byte but 0 is true in a file, and kernels rely on 1. Tells whether a byte was changed. */
static bool normalize_bools(unsigned char *bytes, size_t size) {
    unsigned char seen = 0;
    for (size_t i = 0; i < size; i++) {
        seen |= bytes[i];
        bytes[i] = bytes[i] != 0;
    }
    return seen > 1;
}

static tarry_error *check_goes_on(const batch *work, tarry__crew *crew) {
    if (crew)
        return tarry__crew_check(crew);
    return tarry_task_is_cancelled(work->task)
               ? tarry__errorf(TARRY_ERR_CANCELLED, "the load was cancelled")
               : NULL;
}

/* With `scratch`, all steps go there instead of into the chunk. */
static tarry_error *read_data(const batch *work, tarry__crew *crew, piece *part,
                              tarry__reader *reader, unsigned char *scratch) {
    const tarry__file_entry *entry = part->of->entry;
    for (size_t done = 0; done < part->size; done += STEP_SIZE) {
        size_t step = TARRY__MIN(part->size - done, STEP_SIZE);
        unsigned char *bytes =
            scratch ? scratch
                    : (unsigned char *)tarry__chunk_data(part->of->chunk) + part->begin + done;
        tarry_error *error = check_goes_on(work, crew);
        if (error || (error = tarry__reader_read(reader, bytes, step)))
            return error;
        if (entry->big_endian)
            swap_bytes(bytes, step, tarry__dtype_size(tarry__real_dtype(entry->about.dtype)));
        if (entry->about.dtype == TARRY_BOOL)
            part->has_odd_bools |= normalize_bools(bytes, step);
    }
    return NULL;
}

/* A zip member may go on after its array, and the checksum covers that too. */
static tarry_error *verify_rest(const batch *work, tarry__crew *crew, tarry__reader *reader) {
    tarry_error *error = NULL;
    while (!error && reader->position < reader->extent.size && !(error = check_goes_on(work, crew)))
        error = tarry__reader_read(
            reader, NULL, (size_t)TARRY__MIN(reader->extent.size - reader->position, STEP_SIZE));
    return error ? error : tarry__reader_verify(reader);
}

tarry_error *tarry__file_entry_error(const tarry__file_entry *entry, tarry_error *error) {
    return error ? tarry__error_wrap(error, "%s: entry '%s'", entry->extent.source->path,
                                     entry->about.name)
                 : NULL;
}

static tarry_error *read_piece(tarry__crew *crew, void *data, size_t number) {
    const batch *work = data;
    piece *part = (piece *)work->pieces.items + number;
    const tarry__file_entry *entry = part->of->entry;
    const tarry__extent *whole = &entry->extent;
    unsigned char *scratch = NULL;
    if (part->only_checks && !(scratch = malloc(TARRY__MIN(part->size + 1, STEP_SIZE))))
        return tarry__no_memory();
    uint64_t offset = whole->offset + entry->header_size + part->begin;
    tarry__reader reader = {.extent = whole->has_checksum
                                          ? *whole
                                          : tarry__plain_extent(whole->source, offset, part->size)};
    tarry_error *error =
        whole->has_checksum ? tarry__reader_read(&reader, NULL, entry->header_size) : NULL;
    if (!error)
        error = read_data(work, crew, part, &reader, scratch);
    if (!error)
        error = verify_rest(work, crew, &reader);
    tarry__reader_close(&reader);
    free(scratch);
    return tarry__file_entry_error(entry, tarry__source_check_unchanged(whole->source, error));
}

static void read_in_task(void *data, int64_t number, int64_t end) {
    (void)end;
    batch *work = data;
    tarry_error *error = read_piece(NULL, work, (size_t)number), *none = NULL;
    if (error && !atomic_compare_exchange_strong(&work->error, &none, error))
        tarry_error_release(error);
}

static tarry_error *read_pieces(batch *work) {
    size_t count = work->pieces.count;
    if (!work->task)
        return tarry__crew_run(work->engine, read_piece, work, count,
                               (size_t)(work->bytes / THREAD_SHARE));
    tarry_error *error = tarry_task_parallel_for(work->task, read_in_task, work, (int64_t)count, 1);
    return error ? error : atomic_load(&work->error);
}

static tarry_error *add_pieces(batch *work, const tarry__filling *filling, bool only_checks) {
    size_t bytes = filling->chunk->variable.bytes, begin = 0;
    size_t most = only_checks || filling->entry->extent.has_checksum ? bytes : PIECE_SIZE;
    do {
        piece *part = tarry__growable_extend(&work->pieces, sizeof *part, 1);
        if (!part)
            return tarry__no_memory();
        *part =
            (piece){filling, begin, TARRY__MIN(bytes - begin, most), .only_checks = only_checks};
        begin += part->size;
    } while (begin < bytes);
    work->bytes += bytes;
    return NULL;
}

/* A hold on a new chunk waits for nothing but memory, and takes none that queued work needs. */
static tarry_error *allocate(const batch *work, tarry__chunk *chunk) {
    if (work->task)
        return tarry__chunk_prepare(chunk, TARRY_OVERWRITE);
    tarry__wait wait;
    tarry_task *hold = NULL;
    tarry__dep dep = {.variable = &chunk->variable, .access = TARRY_OVERWRITE};
    tarry_error *error =
        tarry__wait_begin(&wait, work->engine, tarry__current_task ? 0 : TARRY_FOREVER, "a load");
    if (!error && !(error = tarry__hold_acquire(&wait, dep, "a load", &hold)))
        tarry__hold_release(hold);
    return error;
}

static tarry_error *plan_copy(batch *work, const tarry__filling *filling) {
    tarry_error *error = allocate(work, filling->chunk);
    return error ? error : add_pieces(work, filling, false);
}

static tarry_error *plan(batch *work, const tarry__filling *filling) {
    const tarry__file_entry *entry = filling->entry;
    if (!tarry__file_entry_can_map(entry))
        return plan_copy(work, filling);
    if (tarry__file_entry_needs_reading(entry))
        return add_pieces(work, filling, true);
    tarry_error *error = tarry__source_check_unchanged(entry->extent.source, NULL);
    return error ? error : adopt_mapped(filling->chunk, entry);
}

tarry_error *tarry__fill(tarry_engine *engine, const tarry__filling *fillings, size_t count,
                         tarry_task *task) {
    batch first = {.engine = engine, .task = task}, odd_bools = {.engine = engine, .task = task};
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < count; i++)
        error = tarry__file_entry_error(fillings[i].entry, plan(&first, &fillings[i]));
    if (!error)
        error = read_pieces(&first);
    const piece *pieces = first.pieces.items;
    for (size_t i = 0; !error && i < first.pieces.count; i++) {
        const tarry__filling *of = pieces[i].of;
        if (pieces[i].only_checks)
            error = tarry__file_entry_error(of->entry, pieces[i].has_odd_bools
                                                           ? plan_copy(&odd_bools, of)
                                                           : adopt_mapped(of->chunk, of->entry));
    }
    if (!error)
        error = read_pieces(&odd_bools);
    for (size_t i = 0; !error && !task && i < count; i++) {
        if (!tarry__file_entry_can_map(fillings[i].entry))
            tarry__host_data_note_new(fillings[i].chunk);
    }
    free(first.pieces.items);
    free(odd_bools.pieces.items);
    return error;
}
