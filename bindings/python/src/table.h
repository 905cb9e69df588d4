/* The description of all ops. */
#ifndef TARRY_PYTHON_TABLE_H
#define TARRY_PYTHON_TABLE_H

#include "base/stable_abi.h"

extern PyMethodDef table_functions[];

#endif
