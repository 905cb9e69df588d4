/* The blueprint of a pipeline: its plan (planner.h) applied to its chunks and their sizes, with a
 * home for each value. One that is private, and that only later passes need, lives in a tile of
 * each worker's scratch. Making a blueprint reads no data, and changes no array. */
#ifndef TARRY_PLAN_BLUEPRINT_H
#define TARRY_PLAN_BLUEPRINT_H

#include "engine/queue/pipeline.h"
#include "ndarray/plan/planner.h"

/* What the window has settled. */
typedef struct {
    int64_t rows, halo;
    uint64_t lagging; /* the sequence of a task, which may have left since; or 0 */
    bool is_whole;    /* see group.h */
} tarry__pipeline_plan;

typedef enum {
    TARRY__NOWHERE, /* at most in registers */
    TARRY__IN_TILE,
    TARRY__IN_HOST, /* see epilogue.h */
    TARRY__IN_MEMORY
} tarry__home;

/* What the pipeline does with one chunk. */
typedef struct tarry__planned_chunk {
    tarry__chunk *chunk;
    tarry__row_use first_use;
    uint16_t view_count;
    bool is_private;
    bool is_replaced;    /* the first member to use it overwrites all of it */
    bool is_partitioned; /* a member writes it through a tile, and so cannot give it memory */
    bool had_value;      /* that a member overwrites */
    bool feeds_sink;
    bool takes_no_donation; /* it is written while an earlier pass still reads */
    tarry__home home;
    int last_writer, last_pass_to_use;
    int first_store, last_load; /* moments */
    const struct tarry__planned_chunk *host;
    size_t slot; /* in a tile: which */

    /* While it runs: its first byte, and where that is from if it needed memory. */
    char *data;
    tarry__buffer *reserved;
    const struct tarry__planned_chunk *donor;
    bool is_donor;
} tarry__planned_chunk;

typedef struct {
    const tarry__call *call;
    int pass;
    bool is_live, stores;
    bool has_prologue; /* see prologue.h */
    bool is_banded;    /* a sink that takes each tile in turn; any other runs after them all */
    tarry__planned_chunk *chunks[TARRY__MAX_ROW_OPERANDS]; /* NULL for an input that is not read */
    int8_t sources[TARRY__MAX_ROW_OPERANDS];
} tarry__planned_op;

/* Tiles have `step` rows, and start afresh after each `period`. */
typedef struct {
    int64_t step, period, per_period, count;
} tarry__row_tiles;

/* A part of a thread's scratch, in bytes. */
typedef struct {
    int64_t offset, pitch;
} tarry__tile_slot;

typedef struct {
    tarry__pipeline_plan plan;
    int lagging;        /* a member, or TARRY__NO_MEMBER */
    int head, epilogue; /* likewise, and its pass */
    size_t count, chunk_count, pass_count, slot_count;
    uint32_t passes[TARRY__WINDOW_PLACES]; /* the live members of each */
    bool is_tiled;                         /* or else each pass shares its own work out */
    bool is_repeatable; /* no value is lost if it breaks off, so the members can then run alone */
    bool must_be_repeatable;

    /* See row_tiles.h. */
    tarry__row_tiles tiles;
    int64_t tile_bytes;
    tarry__tile_slot slots[TARRY__WINDOW_PLACES];

    tarry__planned_op ops[TARRY__WINDOW_PLACES];
    tarry__planned_chunk chunks[TARRY__MAX_PLANNED_CHUNKS];
} tarry__blueprint;

/* For members that have row rules. Gives false if they have to run one by one. */
bool tarry__blueprint_make(tarry__blueprint *self, const tarry__pipeline *pipeline);

#define TARRY__EACH_CHUNK(at, blueprint)                                                           \
    for (tarry__planned_chunk * (at) = (blueprint)->chunks;                                        \
         (at) < (blueprint)->chunks + (blueprint)->chunk_count; (at)++)

static inline tarry__planned_chunk *tarry__planned_output(const tarry__planned_op *op) {
    return op->chunks[op->call->input_count];
}

static inline bool tarry__planned_op_reads(const tarry__planned_op *op,
                                           const tarry__planned_chunk *chunk) {
    for (size_t i = 0; i < op->call->input_count; i++) {
        if (op->chunks[i] == chunk)
            return true;
    }
    return false;
}

static inline int tarry__moment(const tarry__blueprint *self, size_t member) {
    return tarry__moment_in_pass(self->ops[member].pass, member);
}

/* Whether each row of every use keeps to its own bytes of the chunk. */
bool tarry__blueprint_tiles_chunk(const tarry__blueprint *self, const tarry__planned_chunk *chunk);

#endif
