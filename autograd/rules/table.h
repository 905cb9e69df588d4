/* The gradient rules of all ops, built in or set by a user. */
#ifndef TARRY_AUTOGRAD_RULES_TABLE_H
#define TARRY_AUTOGRAD_RULES_TABLE_H

#include "autograd/core/rule.h"

/* NULL if the op has none. */
const tarry__gradient_rule *tarry__find_rule(const tarry_op *op);

#endif
