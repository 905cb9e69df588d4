/* An account of the planner's decisions, for users to read, as text and as a graph in DOT. */
#ifndef TARRY_PLAN_EXPLANATION_H
#define TARRY_PLAN_EXPLANATION_H

#include "engine/queue/pipeline.h"

typedef struct tarry__explanation tarry__explanation;

/* Why a pipeline has no more members. Both texts are static. */
typedef struct {
    const char *op; /* that was refused, or NULL */
    const char *why;
} tarry__pipeline_end;

/* NULL when out of memory. */
tarry__explanation *tarry__explanation_create(void);

/* Under the window's lock, for tasks that are about to leave it. A failure shows at the end. */
void tarry__explain(tarry__explanation *self, const tarry__pipeline *pipeline,
                    tarry__pipeline_end end);

/* Frees it, and hands over either text that is asked for. It accepts NULL. */
tarry_error *tarry__explanation_end(tarry__explanation *self, char **text, char **dot);

#endif
