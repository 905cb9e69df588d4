/* An array's elements as Python numbers. */
#ifndef TARRY_PYTHON_ITEMS_H
#define TARRY_PYTHON_ITEMS_H

#include "base/stable_abi.h"

PyObject *to_item(PyObject *self, PyObject *unused);
PyObject *to_list(PyObject *self, PyObject *unused);

/* Those of bool, int, float and operator.index. It ends with a zero slot. */
extern const PyType_Slot item_slots[];

#endif
