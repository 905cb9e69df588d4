/* Loading, describing and running ONNX models. */
#ifndef TARRY_PYTHON_GRAPH_H
#define TARRY_PYTHON_GRAPH_H

#include "base/stable_abi.h"

extern PyMethodDef graph_functions[];

#endif
