/* An offer is an op on its way through a recorder, which makes an entry of it and passes it on.
 * Tapes and forward mode share this.
 *
 * Only older recorders see the ops of an offer's scope, which has the call's device. Each function
 * leaves any error there. */
#ifndef TARRY_AUTOGRAD_CORE_OFFER_H
#define TARRY_AUTOGRAD_CORE_OFFER_H

#include "autograd/core/entry.h"
#include "ndarray/ops/scope.h"

typedef struct {
    tarry__recorder *recorder;
    tarry_scope *scope;
    tarry__call *call;
    const tarry__gradient_rule *rule;
    unsigned saves;
    bool has_gradient;         /* some input is followed, and the results are not constants */
    tarry__following *written; /* of the destination, once its write has been counted */
    tarry__tape_entry *entry;  /* owned, or NULL */
    int64_t *room;             /* in the entry, for shapes and lists */
} tarry__offer;

/* A recorder's `record`, given the op's rule, which may be NULL, and what is the recorder's own. */
bool tarry__offer_take(tarry__recorder *recorder, tarry_scope *scope, tarry__call *call,
                       const tarry__gradient_rule *rule, void (*record)(tarry__offer *offer));

/* Puts the op's name in front of an error, and tells whether the scope is without one. */
bool tarry__offer_check(const tarry__offer *offer, tarry_error *error);

/* Whether the op's results are constants, whatever the values of its inputs. */
static inline bool tarry__offer_is_constant(const tarry__offer *offer) {
    const tarry__gradient_rule *rule = offer->rule;
    return rule && (!rule->fn ||
                    (rule->needs_complex && !tarry__is_complex(offer->call->arrays[0]->dtype)));
}

void tarry__offer_note_followed_input(tarry__offer *offer, size_t index);

/* Makes the entry, with its inputs described. */
bool tarry__offer_open(tarry__offer *offer);

/* Saves an input, or after the op an output, as a clone that only older recorders follow. */
void tarry__offer_save(tarry__offer *offer, size_t index);

/* Before the op: saves its result, if the rule needs that and the destination may round it. */
void tarry__offer_save_unrounded(tarry__offer *offer);

/* Has the op run, as the write that `written` expects if that is not NULL. Describes its outputs.
 */
bool tarry__offer_pass_on(tarry__offer *offer, tarry__following *written);

/* An input, or after the op an output. */
static inline tarry_array *tarry__offer_array(const tarry__offer *offer, size_t index) {
    return offer->call->arrays[index];
}

/* After the op: whether its result was inexact before any destination took it. Integers and bools
 * are constants, wherever they are stored. */
static inline bool tarry__offer_is_inexact(const tarry__offer *offer) {
    return !offer->call->to || tarry__is_inexact(offer->call->result_dtype);
}

/* Fails if the chunk has had a write that the recorder has not seen. */
tarry_error *tarry__following_check(const tarry__following *following, const tarry_array *array,
                                    tarry_dtype dtype, const char *role);

#endif
