/* The tangents of an op's results. They follow from the op's kind and its reverse rule, so no op
 * has a forward rule of its own. Each function leaves any error in the offer's scope. */
#ifndef TARRY_AUTOGRAD_FORWARD_TANGENT_RULES_H
#define TARRY_AUTOGRAD_FORWARD_TANGENT_RULES_H

#include "autograd/core/offer.h"

/* Whether the rule runs outside the offer's scope, so that the values it reads have to be clones.
 */
bool tarry__tangents_need_clones(const tarry__offer *offer);

/* After the op, with the values that its rule needs saved. `given` has the tangent of each input,
 * and `found` gets one that broadcasts to each output; in both, NULL stands for zeros. `to` is the
 * tangent of the destination, or NULL. If `found[0]` is `to`, it has been written. */
void tarry__find_tangents(const tarry__offer *offer, tarry_array *const *given, tarry_array *to,
                          tarry_array **found);

#endif
