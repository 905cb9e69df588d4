/* Cutting an array into tiles. */
#ifndef TARRY_PYTHON_PARTITION_H
#define TARRY_PYTHON_PARTITION_H

#include "base/stable_abi.h"

extern PyMethodDef partition_functions[];

#endif
