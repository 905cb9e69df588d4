/* Python's way to the file formats. */
#ifndef TARRY_PYTHON_FILES_H
#define TARRY_PYTHON_FILES_H

#include "base/stable_abi.h"

extern PyMethodDef file_functions[];

#endif
