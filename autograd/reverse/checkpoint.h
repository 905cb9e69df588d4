/* Checkpoints: entries that save only what comes from outside their region.
 *
 * A region is the entries of one stretch of ops that have one checkpoint number. A value that the
 * region has made is not saved. When the backward pass gets there, it calls the region's ops again,
 * and each then saves what its rule needs. No code of the user's runs twice, so random numbers and
 * side effects need no care. The caller has the tape to itself. */
#ifndef TARRY_AUTOGRAD_REVERSE_CHECKPOINT_H
#define TARRY_AUTOGRAD_REVERSE_CHECKPOINT_H

#include "autograd/core/offer.h"

/* Before the op, whose scope has a checkpoint number. If it can be replayed, this gives its entry a
 * region, and saves the inputs that the region has not made. */
void tarry__region_admit(tarry__offer *offer);

/* After the op, for an entry that has a region and whose outputs have their nodes. */
void tarry__region_append(tarry__tape_entry *entry);

/* Replays the entry's region up to that entry, and leaves any error in the scope. */
void tarry__region_replay(tarry_scope *scope, const tarry__tape_entry *last);

#endif
