/* The two ends of the GIL that the library calls. */
#include "gil.h"

_Thread_local PyThreadState **lent_state;

void lend_gil(void *data) {
    (void)data;
    if (lent_state && !*lent_state)
        *lent_state = PyEval_SaveThread();
}

void release_object(void *object) {
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)object);
    PyGILState_Release(state);
}
