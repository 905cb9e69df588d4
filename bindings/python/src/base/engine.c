/* Starting the engine, interrupting its waits, and its functions in Python. */
#include "engine.h"

#include <pthread.h>

#include "errors.h"
#include "gil.h"

static tarry_engine *engine;

/* The one thread on which Python runs signal handlers, or 0 until it has told. */
static _Atomic(pthread_t) main_thread;

static int note_main_thread(void *data) {
    (void)data;
    main_thread = pthread_self();
    return 0;
}

/* Runs in a blocked call, without the GIL. What a signal handler raises stays set for that call.
 *
 * Other threads leave the GIL alone. At exit, Python would end a daemon thread that waits for it,
 * while the engine still has pointers into that thread's stack. */
static tarry_error *check_signals(void *data) {
    (void)data;
    if (!Py_IsInitialized() || (main_thread && !pthread_equal(main_thread, pthread_self())))
        return NULL;
    PyGILState_STATE state = PyGILState_Ensure();
    int status = PyErr_CheckSignals();
    PyGILState_Release(state);
    return status == 0 ? NULL : tarry_error_create(TARRY_ERR_CANCELLED, "interrupted by a signal");
}

void forget_engine(void) {
    engine = NULL;
    main_thread = 0;
}

static tarry_error *start(tarry_engine_options options) {
    options.size = sizeof options;
    Py_AddPendingCall(note_main_thread, NULL);
    tarry_error *error = tarry_engine_create(&options, &engine);
    if (!error)
        error = tarry_engine_set_blocking_hook(engine, lend_gil, NULL);
    return error ? error : tarry_engine_set_interrupt(engine, check_signals, NULL);
}

tarry_engine *started_engine(void) {
    return engine;
}

tarry_engine *current_engine(void) {
    tarry_error *error = engine ? NULL : start((tarry_engine_options){0});
    if (error)
        raise_error(error);
    return error ? NULL : engine;
}

int read_timeout(PyObject *seconds, void *nanoseconds) {
    double given = seconds == Py_None ? INFINITY : PyFloat_AsDouble(seconds) * 1e9;
    if (!(given >= 0)) {
        if (!PyErr_Occurred())
            PyErr_Format(PyExc_ValueError, "the timeout is %R, but must be None or at least 0",
                         seconds);
        return 0;
    }
    *(int64_t *)nanoseconds = given < (double)INT64_MAX ? (int64_t)ceil(given) : TARRY_FOREVER;
    return 1;
}

static PyObject *configure(PyObject *module, PyObject *arguments) {
    (void)module;
    unsigned long long memory_limit = 0;
    tarry_engine_options options = {0};
    if (!PyArg_ParseTuple(arguments, "IIK", &options.workers, &options.flags, &memory_limit))
        return NULL;
    if (engine)
        return PyErr_Format(PyExc_RuntimeError,
                            "the engine has started; configure it before making any array");
    options.memory_limit = memory_limit;
    return none_or_raise(start(options));
}

static PyObject *wait_all(PyObject *module, PyObject *seconds) {
    (void)module;
    int64_t timeout = 0;
    if (!read_timeout(seconds, &timeout) || !current_engine())
        return NULL;
    tarry_error *error = NULL;
    WITHOUT_GIL(error = tarry_wait_all(engine, timeout));
    return none_or_raise(error);
}

static PyObject *stats(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    tarry_stats found = {.size = sizeof found};
    if (!current_engine())
        return NULL;
    tarry_error *error = tarry_engine_stats(engine, &found);
    if (error)
        return raise_error(error);
#define FIELD(name) #name, (unsigned long long)found.name
    return Py_BuildValue("{sKsKsKsKsKsKsKsKsKsK}", FIELD(live_bytes), FIELD(peak_bytes),
                         FIELD(cached_bytes), FIELD(promised_bytes), FIELD(allocations),
                         FIELD(cow_copied_bytes), FIELD(tasks_pending), FIELD(tasks_done),
                         FIELD(idle_flushes), FIELD(plans_made));
}

static PyObject *info(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    tarry_engine_info found = {.size = sizeof found};
    if (!current_engine())
        return NULL;
    tarry_error *error = tarry_engine_describe(engine, &found);
    if (error)
        return raise_error(error);
    return Py_BuildValue("{sKsKsKss}", FIELD(workers), FIELD(cores), FIELD(numa_nodes), "allocator",
                         found.allocator);
}

static PyObject *call_on_engine(tarry_error *(*function)(tarry_engine *engine)) {
    if (!current_engine())
        return NULL;
    tarry_error *error = NULL;
    WITHOUT_GIL(error = function(engine));
    return none_or_raise(error);
}

static PyObject *reset_peak(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return call_on_engine(tarry_engine_reset_peak);
}

static PyObject *trim(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return call_on_engine(tarry_engine_trim);
}

static PyObject *cancel_all(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return call_on_engine(tarry_engine_cancel);
}

static PyObject *trace_stop(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return call_on_engine(tarry_trace_stop);
}

static PyObject *trace_start(PyObject *module, PyObject *given) {
    (void)module;
    PyObject *path = NULL;
    if (!current_engine() || !PyUnicode_FSConverter(given, &path))
        return NULL;
    const char *text = PyBytes_AsString(path);
    tarry_error *error = NULL;
    WITHOUT_GIL(error = tarry_trace_start(engine, text));
    Py_DECREF(path);
    return none_or_raise(error);
}

static PyObject *explain_start(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return call_on_engine(tarry_explain_start);
}

static PyObject *explain_stop(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    char *text = NULL, *dot = NULL;
    if (!current_engine())
        return NULL;
    tarry_error *error = tarry_explain_stop(engine, &text, &dot);
    PyObject *both = error ? raise_error(error) : Py_BuildValue("(ss)", text, dot);
    tarry_text_release(text);
    tarry_text_release(dot);
    return both;
}

static PyObject *dump(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    char *text = NULL;
    if (!current_engine())
        return NULL;
    tarry_error *error = tarry_engine_dump(engine, &text);
    return text_or_raise(error, text);
}

PyMethodDef engine_functions[] = {
    METHOD("configure", configure, METH_VARARGS),
    METHOD("wait_all", wait_all, METH_O),
    METHOD("stats", stats, METH_NOARGS),
    METHOD("info", info, METH_NOARGS),
    METHOD("reset_peak", reset_peak, METH_NOARGS),
    METHOD("trim", trim, METH_NOARGS),
    METHOD("cancel_all", cancel_all, METH_NOARGS),
    METHOD("trace_start", trace_start, METH_O),
    METHOD("trace_stop", trace_stop, METH_NOARGS),
    METHOD("explain_start", explain_start, METH_O),
    METHOD("explain_stop", explain_stop, METH_NOARGS),
    METHOD("dump", dump, METH_NOARGS),
    {0},
};
