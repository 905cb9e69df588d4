/* Tapes and forward mode. Both follow arrays into any thread, so nothing here is current. */
#ifndef TARRY_PYTHON_TAPE_H
#define TARRY_PYTHON_TAPE_H

#include "base/stable_abi.h"

/* Makes the scope's ops part of this thread's checkpoint, if it is in one. */
tarry_scope *in_checkpoint(tarry_scope *scope);

bool is_in_checkpoint(void);

extern PyMethodDef tape_functions[];

#endif
