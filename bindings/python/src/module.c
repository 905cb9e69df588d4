/* The module tarry._core. */
#include "binding.h"

python_half python;

static PyObject *connect_python_half(PyObject *module, PyObject *arguments) {
    (void)module;
    python_half given;
    if (!PyArg_ParseTuple(arguments, "O!O!OOOOO", &PyType_Type, &given.array_type, &PyTuple_Type,
                          &given.dtypes, &given.as_dtype, &given.as_array, &given.check_plain,
                          &given.make_error, &given.keep_failure))
        return NULL;
    Py_INCREF(arguments); /* which keeps them all for good */
    python = given;
    return Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {METHOD("connect", connect_python_half, METH_VARARGS), {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tarry._core", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__core(void);
PyMODINIT_FUNC PyInit__core(void) {
    PyMethodDef *parts[] = {engine_functions, exit_functions,  invoke_functions, table_functions,
                            value_functions,  bytes_functions, task_functions,   dlpack_functions,
                            tree_functions,   file_functions,  tape_functions,   custom_functions,
                            guard_functions,  graph_functions};
    PyObject *module = PyModule_Create(&definition);
    array_base = module ? (PyTypeObject *)create_array_base() : NULL;
    bool done = array_base && PyModule_AddType(module, array_base) == 0 &&
                PyModule_AddStringConstant(module, "version", tarry_version()) == 0;
    for (size_t i = 0; done && i < sizeof parts / sizeof *parts; i++)
        done = PyModule_AddFunctions(module, parts[i]) == 0;
    if (!done)
        Py_CLEAR(module);
    return module;
}
