/* DLPack's capsules. Whoever consumes one renames it, and then owns the tensor. */
#include "binding.h"

#define VERSIONED "dltensor_versioned"
#define LEGACY "dltensor"

static void release_unconsumed(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, VERSIONED))
        tarry_dlpack_release(PyCapsule_GetPointer(capsule, VERSIONED));
    if (PyCapsule_IsValid(capsule, LEGACY))
        tarry_dlpack_release_legacy(PyCapsule_GetPointer(capsule, LEGACY));
}

/* to_dlpack(array, versioned) */
static PyObject *to_dlpack(PyObject *module, PyObject *arguments) {
    (void)module;
    tarry_array *array = NULL;
    int is_versioned = 0;
    if (!PyArg_ParseTuple(arguments, "O&p", read_array, &array, &is_versioned))
        return NULL;
    struct DLManagedTensorVersioned *versioned = NULL;
    struct DLManagedTensor *legacy = NULL;
    tarry_error *error = NULL;
    WITHOUT_GIL(error = is_versioned ? tarry_array_to_dlpack(array, TARRY_FOREVER, &versioned)
                                     : tarry_array_to_dlpack_legacy(array, TARRY_FOREVER, &legacy));
    if (error)
        return raise_error(error);
    PyObject *capsule = is_versioned ? PyCapsule_New(versioned, VERSIONED, release_unconsumed)
                                     : PyCapsule_New(legacy, LEGACY, release_unconsumed);
    if (!capsule) {
        tarry_dlpack_release(versioned);
        tarry_dlpack_release_legacy(legacy);
    }
    return capsule;
}

static PyObject *from_dlpack(PyObject *module, PyObject *capsule) {
    (void)module;
    tarry_engine *engine = current_engine();
    if (!engine)
        return NULL;
    bool is_versioned = PyCapsule_IsValid(capsule, VERSIONED);
    if (!is_versioned && !PyCapsule_IsValid(capsule, LEGACY))
        return PyErr_Format(PyExc_TypeError, "%R is not an unused DLPack capsule", capsule);
    void *tensor = PyCapsule_GetPointer(capsule, is_versioned ? VERSIONED : LEGACY);
    tarry_array *array = NULL;
    tarry_error *error = is_versioned ? tarry_array_from_dlpack(engine, tensor, &array)
                                      : tarry_array_from_dlpack_legacy(engine, tensor, &array);
    if (error)
        return raise_error(error);
    PyCapsule_SetName(capsule, is_versioned ? "used_" VERSIONED : "used_" LEGACY);
    return wrap_array(array);
}

PyMethodDef dlpack_functions[] = {
    METHOD("to_dlpack", to_dlpack, METH_VARARGS), METHOD("from_dlpack", from_dlpack, METH_O), {0}};
