/* A job is one call of an op, in the form that outlives the call.
 *
 * It holds no array handle, only chunks that its task's claims keep alive. That is how the engine
 * can tell when nothing but queued work needs a chunk. */
#ifndef TARRY_CORE_JOB_H
#define TARRY_CORE_JOB_H

#include "engine/group.h"
#include "ndarray/core/chunk.h"
#include "ndarray/ops/op.h"

typedef struct {
    tarry__chunk *chunk; /* NULL for an input that was left out */
    size_t offset;       /* in bytes */
} tarry__job_operand;

/* Views and operands are the inputs, then the outputs. */
typedef struct {
    const tarry__fuser *fuser; /* first, as the engine wants; NULL unless it is fusible */
    tarry__call call;
    size_t output_count;
    tarry_dtype result_dtype; /* what the first output was inferred to be */
    bool is_brief;            /* waiting threads may help with it */
    tarry__view *views;
    tarry__job_operand *operands;
} tarry__job;

/* Copies a job, and all that it points to, into one allocation. NULL when out of memory. */
tarry__job *tarry__job_keep(const tarry__job *borrowed, size_t attr_count);

/* Runs a job whose chunks are prepared. */
tarry_error *tarry__job_run(tarry__job *job, const tarry__team *team);

#endif
