/* The slots that index an array, and iterate over it. */
#ifndef TARRY_PYTHON_INDEXING_H
#define TARRY_PYTHON_INDEXING_H

#include "base/stable_abi.h"

/* Ends with a zero slot. */
extern const PyType_Slot indexing_slots[];

#endif
