/* Noticing the uses of an array that would make a gradient silently wrong. */
#ifndef TARRY_PYTHON_GUARDS_H
#define TARRY_PYTHON_GUARDS_H

#include "base/stable_abi.h"

bool has_guards(void);

/* Calls this thread's guard for the array's chunk, if it has one, which may raise. */
bool passes_guard(tarry_array *array, bool writes);

extern PyMethodDef guard_functions[];

#endif
