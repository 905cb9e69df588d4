/* Recording a function with a gradient rule of its own. */
#ifndef TARRY_PYTHON_CUSTOM_H
#define TARRY_PYTHON_CUSTOM_H

#include "base/stable_abi.h"

extern PyMethodDef custom_functions[];

#endif
