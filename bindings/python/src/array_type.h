/* The class tarry.Array. The Python half adds the rest of its methods. */
#ifndef TARRY_PYTHON_ARRAY_TYPE_H
#define TARRY_PYTHON_ARRAY_TYPE_H

#include "base/stable_abi.h"

PyTypeObject *create_array_type(void);

#endif
