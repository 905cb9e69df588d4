/* Turns a formula into the machine code of a tarry__emitted_fn, for x86-64's System V convention.
 * The code can lie at any address. */
#ifndef TARRY_KERNELS_EMIT_EMIT_H
#define TARRY_KERNELS_EMIT_EMIT_H

#include "ndarray/kernels/emit/formula.h"

/* Gives the code's size, or 0 if it does not fit. It takes about 30 KiB of stack. */
size_t tarry__emit(const tarry__formula *formula, uint8_t *bytes, size_t capacity);

#endif
