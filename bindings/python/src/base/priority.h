/* The priority of Python's current context, as the library's default for the length of a call. */
#ifndef TARRY_PYTHON_BASE_PRIORITY_H
#define TARRY_PYTHON_BASE_PRIORITY_H

#include "stable_abi.h"

/* A function that gives that priority. It is NULL until a program first sets one, so that others
 * pay nothing. */
extern PyObject *priority_getter;

/* For when there is one: makes what it gives the thread's default, and gives the former one. */
int32_t enter_priority(void);

extern PyMethodDef priority_functions[];

#endif
