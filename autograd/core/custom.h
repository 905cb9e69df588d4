/* A call of a function with a rule of its own is recorded as an op that is made for that one call.
 * Entries keep such an op alive. */
#ifndef TARRY_AUTOGRAD_CORE_CUSTOM_H
#define TARRY_AUTOGRAD_CORE_CUSTOM_H

#include <tarry/op.h>

void tarry__custom_retain(const tarry_op *op);
void tarry__custom_release(const tarry_op *op);

#endif
