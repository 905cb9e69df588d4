/* Reading, writing and printing an array's elements. */
#ifndef TARRY_PYTHON_BYTES_H
#define TARRY_PYTHON_BYTES_H

#include "base/stable_abi.h"

extern PyMethodDef bytes_functions[];

#endif
