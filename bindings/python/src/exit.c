/* Finishing the queued work, and the limit on what it may push meanwhile. */
#include "exit.h"

#include <time.h>

#include "base/engine.h"
#include "base/errors.h"
#include "base/gil.h"
#include "tasks.h"

/* Functions that the exit finishes may push more, but one that pushes itself would never end. They
 * are refused once they have used up both this time and this many for each task that was pending.
 */
enum {
    FOLLOW_UP_MILLISECONDS = 1000,
    FOLLOW_UPS_PER_TASK = 8
};

/* The GIL guards it. */
static struct {
    bool has_begun; /* only tasks may push */
    bool limits_tasks;
    int64_t follow_ups_left, follow_ups_until;
} ending;

static int64_t milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void forget_exit(void) {
    ending.has_begun = ending.limits_tasks = false;
}

bool check_not_exiting(void) {
    bool has_follow_ups = running_task && (!ending.limits_tasks || ending.follow_ups_left-- > 0 ||
                                           milliseconds() < ending.follow_ups_until);
    if (has_follow_ups || !(running_task || ending.has_begun))
        return true;
    raise_error(tarry_error_create(TARRY_ERR_CANCELLED, "the interpreter is exiting"));
    return false;
}

/* finish(runs_functions, keep_open): gives a failure that was never reported, or None. Only a
 * signal makes it raise. */
static PyObject *finish(PyObject *module, PyObject *arguments) {
    (void)module;
    int runs_functions = 0;
    int keep_open = 0;
    if (!PyArg_ParseTuple(arguments, "pp", &runs_functions, &keep_open))
        return NULL;
    tarry_engine *engine = started_engine();
    ending.has_begun = !keep_open;
    if (!engine)
        return Py_NewRef(Py_None);
    tarry_stats stats = {.size = sizeof stats};
    tarry_error_release(tarry_engine_stats(engine, &stats));
    ending.follow_ups_left =
        runs_functions ? FOLLOW_UPS_PER_TASK * (int64_t)stats.tasks_pending : 0;
    ending.follow_ups_until = runs_functions ? milliseconds() + FOLLOW_UP_MILLISECONDS : 0;

    tarry_error *error = NULL;
    ending.limits_tasks = true;
    MAY_BLOCK(error = tarry_engine_finish(engine, runs_functions ? run_function : NULL,
                                          keep_open ? TARRY_FINISH_KEEP_OPEN : 0));
    ending.limits_tasks = !keep_open;
    return error && !PyErr_Occurred() ? exception_of(error) : none_or_raise(error);
}

PyMethodDef exit_functions[] = {METHOD("finish", finish, METH_VARARGS), {0}};
