/* A channel takes exchanges through their stages, one exchange at a time. All the collectives of a
 * communicator share one, and each rank has one for the sends to it and one for the receives.
 *
 * A collective opens with a vote, and its cards are shown only if that is not unanimous. The two
 * ends of a send swap their cards. What data is left moves after that.
 *
 * It has no lock: one thread at a time may use it. */
#ifndef TARRY_DISTRIBUTED_CHANNEL_H
#define TARRY_DISTRIBUTED_CHANNEL_H

#include "distributed/vote.h"

typedef enum {
    TARRY__CHANNEL_IDLE,
    TARRY__CHANNEL_VOTING,
    TARRY__CHANNEL_VOTED, /* what is left needs a call of MPI that blocks */
    TARRY__CHANNEL_MEETING,
    TARRY__CHANNEL_MOVING,
    TARRY__CHANNEL_DECIDED
} tarry__channel_stage;

typedef struct {
    const tarry__ranks *ranks;
    tarry__exchange_kind kind; /* TARRY__AGREE for the collectives' channel */
    int rank;                  /* the other end */
    tarry__vote *vote;         /* in the collectives' channel alone */
    tarry__card *cards;        /* room for every rank's, or for its own and the other end's */

    tarry__channel_stage stage;
    tarry__exchange *exchange; /* NULL while it says farewell */
    tarry_error *verdict;      /* once it is decided */
    tarry_error *ending; /* once a rank has left, or MPI has failed: what every exchange gets */
    MPI_Request requests[2];
    int64_t moved; /* bytes */
} tarry__channel;

/* Sets up a zeroed channel, and tells whether there was memory. It may be destroyed either way. */
bool tarry__channel_init(tarry__channel *channel, const tarry__ranks *ranks,
                         tarry__exchange_kind kind, int rank);
void tarry__channel_destroy(tarry__channel *channel);

/* For an idle channel. Without an exchange it says farewell, which ends the channel on all ranks.
 */
void tarry__channel_start(tarry__channel *channel, tarry__exchange *exchange);

/* Does what it can for a channel that is not idle, and tells whether it got any further. It blocks
 * only if the stage is TARRY__CHANNEL_VOTED at the call. */
bool tarry__channel_advance(tarry__channel *channel);

/* The rank that it waits for, and which may not even have made its call. -1 if there is none. */
int tarry__channel_awaited(const tarry__channel *channel);
tarry__message_tag tarry__channel_awaited_tag(const tarry__channel *channel);

/* Makes a decided channel idle, and gives what the task of its exchange ends with. */
tarry_error *tarry__channel_finish(tarry__channel *channel);

#endif
