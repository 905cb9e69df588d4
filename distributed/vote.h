/* The vote that opens every collective. It tells all ranks whether they have made the same call,
 * and the data of a small collective travels with it, so that nothing is left to do afterwards.
 *
 * The ranks swap ballots in pairs, at doubling distances, and merge them. Who talks to whom depends
 * only on the number of ranks, and a ballot tells how much data it brings. So the messages match
 * whatever each rank was asked for, and on whichever thread it votes.
 *
 * No function blocks, and each gives an error only if MPI itself fails. */
#ifndef TARRY_DISTRIBUTED_VOTE_H
#define TARRY_DISTRIBUTED_VOTE_H

#include <stdalign.h>

#include "distributed/exchange.h"
#include "distributed/ranks.h"

/* For more data than this, MPI's own collectives are worth a second round. */
#define TARRY__BALLOT_BYTES (64 << 10)

/* It is sent as bytes, up to the end of the data that it has. */
typedef struct {
    uint64_t hash;
    uint32_t bytes;      /* of data */
    bool is_unanimous;   /* all the cards behind it have this hash, and none fails or leaves */
    bool needs_headroom; /* on some rank; see reduce.h */
    alignas(64) char data[TARRY__BALLOT_BYTES];
} tarry__ballot;

typedef struct {
    tarry__ballot ballots[2];
    tarry__ballot *own, *other; /* when the vote is over, `own` is the same on all ranks */
    int round;
    int awaited; /* the rank that has not been heard from in this round, or -1 */
    MPI_Request heard, requests[3];
} tarry__vote;

/* Whether the exchange is a collective that is small enough to travel with its vote. */
bool tarry__fits_ballot(const tarry__exchange *exchange);

/* The exchange is NULL for a farewell. */
tarry_error *tarry__vote_start(tarry__vote *vote, const tarry__ranks *ranks,
                               const tarry__exchange *exchange);

/* Goes on as far as the other ranks allow, and tells whether the vote is over. */
tarry_error *tarry__vote_advance(tarry__vote *vote, const tarry__ranks *ranks,
                                 const tarry__exchange *exchange, bool *is_over);

/* After a vote: if that has brought the exchange's whole result, stores it and gives true. */
bool tarry__vote_deliver(const tarry__vote *vote, const tarry__ranks *ranks,
                         const tarry__exchange *exchange);

#endif
