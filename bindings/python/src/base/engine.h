/* The process's one engine. */
#ifndef TARRY_PYTHON_BASE_ENGINE_H
#define TARRY_PYTHON_BASE_ENGINE_H

#include "stable_abi.h"

/* The process's engine, made on first use and again after a fork. NULL if that raised. */
tarry_engine *current_engine(void);

/* The same if it has been made, and else NULL. */
tarry_engine *started_engine(void);

/* For a forked child. */
void forget_engine(void);

/* Reads seconds, or None for no limit, as a converter for "O&". */
int read_timeout(PyObject *seconds, void *nanoseconds);

extern PyMethodDef engine_functions[];

#endif
