/* Sharing memory with other libraries. */
#ifndef TARRY_PYTHON_DLPACK_H
#define TARRY_PYTHON_DLPACK_H

#include "base/stable_abi.h"

extern PyMethodDef dlpack_functions[];

#endif
