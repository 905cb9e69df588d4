/* Giving up and taking Python's global lock.
 *
 * Everything in the binding is called with the GIL, unless it says otherwise. The GIL is released
 * around every call that can block, so a worker that needs it for a Python task always gets it. */
#ifndef TARRY_PYTHON_BASE_GIL_H
#define TARRY_PYTHON_BASE_GIL_H

#include "priority.h"

/* Where this thread's call into the library keeps its state while it is without the GIL. */
extern _Thread_local PyThreadState **lent_state;

/* A call into the library. What it queues has the context's priority. */
#define LENDING_GIL(state, statement)                                                              \
    do {                                                                                           \
        bool has_priority = priority_getter;                                                       \
        int32_t former_priority = has_priority ? enter_priority() : 0;                             \
        PyThreadState *saved_state = state;                                                        \
        PyThreadState **outer_state = lent_state;                                                  \
        lent_state = &saved_state;                                                                 \
        statement;                                                                                 \
        lent_state = outer_state;                                                                  \
        if (has_priority)                                                                          \
            tarry_set_default_priority(former_priority);                                           \
        if (saved_state)                                                                           \
            PyEval_RestoreThread(saved_state);                                                     \
    } while (0)

/* Runs a statement without the GIL. */
#define WITHOUT_GIL(statement) LENDING_GIL(PyEval_SaveThread(), statement)

/* Runs a statement with the GIL until it blocks. Every call that may push needs one of the two. */
#define MAY_BLOCK(statement) LENDING_GIL(NULL, statement)

/* The engine's blocking hook, which gives up the GIL for MAY_BLOCK. */
void lend_gil(void *data);

/* Drops a reference on any thread, with or without the GIL. */
void release_object(void *object);

#endif
