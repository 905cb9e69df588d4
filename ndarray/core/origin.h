/* What the ops that this thread queues are for, such as a node of a graph. Their failures and their
 * spans in a trace say so. */
#ifndef TARRY_CORE_ORIGIN_H
#define TARRY_CORE_ORIGIN_H

#include <stddef.h>

typedef struct {
    const char *text;
    size_t size; /* with its NUL */
} tarry__origin;

/* Or NULL. A kept call has a copy, so it need not outlive the push. */
extern _Thread_local const tarry__origin *tarry__queuing_origin;

#endif
