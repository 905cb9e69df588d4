/* The end of the interpreter, after which the engine's threads must be given no Python code. */
#ifndef TARRY_PYTHON_EXIT_H
#define TARRY_PYTHON_EXIT_H

#include "base/stable_abi.h"

/* False, with an exception, once the exit takes no more Python code for the engine's threads. */
bool check_not_exiting(void);

/* For a forked child. */
void forget_exit(void);

extern PyMethodDef exit_functions[];

#endif
