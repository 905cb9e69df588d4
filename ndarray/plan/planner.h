/* The planner: a pure function from the outline of a pipeline to its plan. Neither has a size, an
 * offset, a scalar or an address, so one plan serves all calls that differ only in those.
 *
 * A pass is one call, or a program of maps that have one shape and use what they write through one
 * view. Such a step takes a value straight from the step that made it. A chunk is private if nobody
 * outside the pipeline can see it again. An op that no stored value depends on is dropped. */
#ifndef TARRY_PLAN_PLANNER_H
#define TARRY_PLAN_PLANNER_H

#include "ndarray/plan/group.h"

#define TARRY__NO_MEMBER (-1)
#define TARRY__NO_MOMENT (-1)
#define TARRY__MAX_PLANNED_CHUNKS (TARRY__WINDOW_PLACES * TARRY__MAX_ROW_OPERANDS)

/* Bytes alone, with zeros where unused, so that outlines compare as memory. Masks have a bit for
 * each operand. Chunks are numbered in the order of their first use, and so are each one's views.
 */
typedef struct {
    uint8_t output;         /* the operand */
    uint8_t used, privates; /* masks; a map may take only a shape from an input */
    bool is_map;
    uint8_t shape;   /* of a map: the first map that has it */
    bool overwrites; /* all of its chunk */
    bool may_fail;   /* a failure shows even if the op's result does not */
    bool is_lagging; /* a stencil's write, which goes aside and so disturbs no reader */
    uint8_t chunks[TARRY__MAX_ROW_OPERANDS], views[TARRY__MAX_ROW_OPERANDS];
} tarry__op_outline;

typedef struct {
    size_t count, chunk_count;
    tarry__op_outline ops[TARRY__WINDOW_PLACES];
} tarry__outline;

typedef struct {
    int8_t pass;
    bool is_live, stores;
    int8_t sources[TARRY__MAX_ROW_OPERANDS]; /* the step that an input comes from, if any */
} tarry__op_plan;

/* A moment is a pass and then a member, as one number. */
typedef struct {
    int8_t last_writer, last_pass_to_use;
    int16_t first_store, last_load; /* moments */
} tarry__chunk_plan;

/* It ends with as many chunks as its outline has. */
typedef struct {
    size_t pass_count;
    tarry__op_plan ops[TARRY__WINDOW_PLACES];
    tarry__chunk_plan chunks[TARRY__MAX_PLANNED_CHUNKS];
} tarry__plan;

void tarry__plan_make(tarry__plan *plan, const tarry__outline *outline);

static inline int tarry__moment_in_pass(int pass, size_t member) {
    return pass * TARRY__WINDOW_PLACES + (int)member;
}

static inline int tarry__pass_of_moment(int moment) {
    return moment / TARRY__WINDOW_PLACES;
}

#endif
