/* The stages of an exchange in its channel. */
#include "distributed/channel.h"

#include <stdlib.h>

#include "distributed/bulk.h"

bool tarry__channel_init(tarry__channel *channel, const tarry__ranks *ranks,
                         tarry__exchange_kind kind, int rank) {
    const bool votes = tarry__is_collective(kind);
    *channel = (tarry__channel){ranks, kind, rank, .stage = TARRY__CHANNEL_IDLE};
    channel->cards = calloc(votes ? (size_t)ranks->size : 2, sizeof *channel->cards);
    return channel->cards &&
           (!votes || posix_memalign((void **)&channel->vote, alignof(tarry__vote),
                                     sizeof(tarry__vote)) == 0);
}

void tarry__channel_destroy(tarry__channel *channel) {
    tarry_error_release(channel->ending);
    free(channel->cards);
    free(channel->vote);
}

static void decide(tarry__channel *channel, tarry_error *verdict) {
    channel->stage = TARRY__CHANNEL_DECIDED;
    channel->verdict = verdict;
}

/* Takes an error, which may be NULL, that no later exchange can get past either. */
static void end_with(tarry__channel *channel, tarry_error *error) {
    if (error) {
        channel->ending = tarry_error_retain(error);
        decide(channel, error);
    }
}

/* Tells whether the data may move, and otherwise decides. */
static bool judge(tarry__channel *channel, size_t count) {
    bool has_left = false;
    tarry_error *verdict = tarry__cards_judge(channel->cards, count, &has_left);
    if (has_left)
        end_with(channel, verdict);
    else if (verdict)
        decide(channel, verdict);
    return !verdict;
}

tarry__message_tag tarry__channel_awaited_tag(const tarry__channel *channel) {
    if (channel->vote)
        return TARRY__TAG_BALLOT;
    return channel->kind == TARRY__SEND ? TARRY__TAG_RECEIVERS_CARD : TARRY__TAG_SENDERS_CARD;
}

static tarry_error *swap_cards(tarry__channel *channel) {
    const tarry__ranks *ranks = channel->ranks;
    const int others = (int)tarry__channel_awaited_tag(channel);
    const int own =
        channel->kind == TARRY__SEND ? TARRY__TAG_SENDERS_CARD : TARRY__TAG_RECEIVERS_CARD;
    channel->cards[0] = tarry__exchange_card(channel->exchange, ranks->rank);
    channel->moved = 0;
    ranks->counts[channel->rank].sent[own]++;
    ranks->counts[channel->rank].asked[others]++;
    int status = MPI_Irecv(&channel->cards[1], sizeof(tarry__card), MPI_BYTE, channel->rank, others,
                           ranks->communicator, &channel->requests[0]);
    if (status == MPI_SUCCESS)
        status = MPI_Isend(&channel->cards[0], sizeof(tarry__card), MPI_BYTE, channel->rank, own,
                           ranks->communicator, &channel->requests[1]);
    return tarry__mpi_error(status);
}

void tarry__channel_start(tarry__channel *channel, tarry__exchange *exchange) {
    channel->exchange = exchange;
    if (channel->ending) {
        decide(channel, tarry_error_retain(channel->ending));
    } else if (channel->vote) {
        channel->stage = TARRY__CHANNEL_VOTING;
        end_with(channel, tarry__vote_start(channel->vote, channel->ranks, exchange));
    } else {
        channel->stage = TARRY__CHANNEL_MEETING;
        end_with(channel, swap_cards(channel));
    }
}

static bool advance_vote(tarry__channel *channel) {
    tarry__vote *vote = channel->vote;
    const int awaited = vote->awaited;
    bool is_over = false;
    tarry_error *error = tarry__vote_advance(vote, channel->ranks, channel->exchange, &is_over);
    if (error)
        end_with(channel, error);
    else if (is_over && tarry__vote_deliver(vote, channel->ranks, channel->exchange))
        decide(channel, NULL);
    else if (is_over)
        channel->stage = TARRY__CHANNEL_VOTED;
    return error || is_over || vote->awaited != awaited;
}

static void act_on_vote(tarry__channel *channel) {
    const tarry__ranks *ranks = channel->ranks;
    const tarry__ballot *result = channel->vote->own;
    decide(channel, NULL);
    if (result->is_unanimous) {
        end_with(channel, tarry__bulk_collective(ranks, channel->exchange, result->needs_headroom));
        return;
    }
    const tarry__card own = tarry__exchange_card(channel->exchange, ranks->rank);
    const int status = MPI_Allgather(&own, sizeof own, MPI_BYTE, channel->cards, sizeof own,
                                     MPI_BYTE, ranks->communicator);
    if (status == MPI_SUCCESS)
        judge(channel, (size_t)ranks->size);
    else
        end_with(channel, tarry__mpi_error(status));
}

static bool advance_pair(tarry__channel *channel) {
    int is_done = false;
    MPI_Status statuses[2];
    tarry_error *error = tarry__mpi_error(MPI_Testall(2, channel->requests, &is_done, statuses));
    if (error || !is_done) {
        end_with(channel, error);
        return error;
    }
    if (channel->stage == TARRY__CHANNEL_MEETING && !judge(channel, 2))
        return true;
    channel->stage = TARRY__CHANNEL_MOVING;
    if (channel->moved == tarry__exchange_bytes(channel->exchange))
        decide(channel, NULL);
    else
        end_with(channel, tarry__bulk_start_part(channel->ranks, channel->exchange, &channel->moved,
                                                 channel->requests));
    return true;
}

bool tarry__channel_advance(tarry__channel *channel) {
    switch (channel->stage) {
    case TARRY__CHANNEL_VOTING:
        return advance_vote(channel);
    case TARRY__CHANNEL_VOTED:
        act_on_vote(channel);
        return true;
    case TARRY__CHANNEL_MEETING:
    case TARRY__CHANNEL_MOVING:
        return advance_pair(channel);
    default:
        return true;
    }
}

int tarry__channel_awaited(const tarry__channel *channel) {
    if (channel->stage == TARRY__CHANNEL_VOTING)
        return channel->vote->awaited;
    return channel->stage == TARRY__CHANNEL_MEETING ? channel->rank : -1;
}

tarry_error *tarry__channel_finish(tarry__channel *channel) {
    tarry__exchange *exchange = channel->exchange;
    channel->stage = TARRY__CHANNEL_IDLE;
    channel->exchange = NULL;
    return exchange ? tarry__exchange_outcome(exchange, channel->verdict) : channel->verdict;
}
