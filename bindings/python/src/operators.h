/* Python's operators, as ops. They are in C because they are the hot path for small arrays. */
#ifndef TARRY_PYTHON_OPERATORS_H
#define TARRY_PYTHON_OPERATORS_H

#include "base/stable_abi.h"

/* The slots of Python's operators, ending with a zero one. */
extern const PyType_Slot operator_slots[];

#endif
