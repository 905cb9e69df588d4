/* Reading, writing and printing an array's elements. */
#ifndef TARRY_PYTHON_BYTES_H
#define TARRY_PYTHON_BYTES_H

#include "base/stable_abi.h"

/* Waits for the array, and copies it out. False if that raised. */
bool read_elements(tarry_array *array, void *bytes, size_t size);

extern PyMethodDef bytes_functions[];

#endif
