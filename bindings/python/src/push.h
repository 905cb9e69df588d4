/* Queueing Python functions, as tasks and as completion callbacks. */
#ifndef TARRY_PYTHON_PUSH_H
#define TARRY_PYTHON_PUSH_H

#include "base/stable_abi.h"

extern PyMethodDef push_functions[];

#endif
