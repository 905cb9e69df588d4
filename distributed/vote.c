/* The rounds of a vote, and the merging of ballots. */
#include "distributed/vote.h"

#include <string.h>

/* A ballot goes as a head and, if need be, the rest. The head is so short that MPI libraries send
 * it without a handshake, so a rank that comes late is heard at the first look. */
enum {
    HEAD_BYTES = 3840
};

typedef struct {
    int partner; /* -1 once the rounds are over */
    bool sends, receives;
    bool adopts; /* what it receives is the final ballot */
} meeting;

/* Doubling takes a power of two. So of the first few pairs of ranks, the even one leaves its ballot
 * to the odd one in a round before, and gets the result in a round after. */
static meeting meeting_of(const tarry__ranks *ranks, int round) {
    const int doublings = 31 - __builtin_clz((unsigned)ranks->size), rank = ranks->rank;
    const int pairs = ranks->size - (1 << doublings);
    const bool is_paired = rank / 2 < pairs;
    if (is_paired && rank % 2 == 0)
        return (meeting){round == 0 ? rank + 1 : -1, true, true, .adopts = true};
    if (is_paired && (round == 0 || round == doublings + 1))
        return (meeting){rank - 1, .sends = round > 0, .receives = round == 0};
    const int doubling = round - is_paired;
    if (doubling >= doublings)
        return (meeting){.partner = -1};
    const int place = (is_paired ? rank / 2 : rank - pairs) ^ (1 << doubling);
    return (meeting){place < pairs ? 2 * place + 1 : place + pairs, true, true, false};
}

static int length_of(const tarry__ballot *ballot) {
    return (int)(offsetof(tarry__ballot, data) + ballot->bytes);
}

static int start_round(tarry__vote *vote, const tarry__ranks *ranks) {
    const meeting with = meeting_of(ranks, vote->round);
    vote->awaited = with.receives ? with.partner : -1;
    if (with.partner < 0)
        return MPI_SUCCESS;
    ranks->counts[with.partner].sent[TARRY__TAG_BALLOT] += with.sends;
    ranks->counts[with.partner].asked[TARRY__TAG_BALLOT] += with.receives;
    const int length = length_of(vote->own), head = length < HEAD_BYTES ? length : HEAD_BYTES;
    int status = MPI_SUCCESS;
    vote->requests[0] = vote->requests[1] = vote->requests[2] = MPI_REQUEST_NULL;
    if (with.sends)
        status = MPI_Isend(vote->own, head, MPI_BYTE, with.partner, TARRY__TAG_BALLOT,
                           ranks->communicator, &vote->requests[0]);
    if (status == MPI_SUCCESS && with.sends && length > head)
        status = MPI_Isend((char *)vote->own + head, length - head, MPI_BYTE, with.partner,
                           TARRY__TAG_BALLOT, ranks->communicator, &vote->requests[1]);
    if (status == MPI_SUCCESS && with.receives)
        status = MPI_Irecv(vote->other, HEAD_BYTES, MPI_BYTE, with.partner, TARRY__TAG_BALLOT,
                           ranks->communicator, &vote->heard);
    return status;
}

static int test_round(tarry__vote *vote, const tarry__ranks *ranks, int *is_done) {
    MPI_Status statuses[3];
    int status = MPI_SUCCESS;
    if (vote->awaited >= 0) {
        status = MPI_Test(&vote->heard, is_done, statuses);
        if (status != MPI_SUCCESS || !*is_done)
            return status;
        const int rest = length_of(vote->other) - HEAD_BYTES;
        if (rest > 0)
            status = MPI_Irecv((char *)vote->other + HEAD_BYTES, rest, MPI_BYTE, vote->awaited,
                               TARRY__TAG_BALLOT, ranks->communicator, &vote->requests[2]);
        vote->awaited = -1;
    }
    return status == MPI_SUCCESS ? MPI_Testall(3, vote->requests, is_done, statuses) : status;
}

static void swap_ballots(tarry__vote *vote) {
    tarry__ballot *own = vote->own;
    vote->own = vote->other;
    vote->other = own;
}

/* Both partners merge the lower rank's ballot into the higher rank's, and so get the same bits. */
static int merge(tarry__vote *vote, const tarry__ranks *ranks, const tarry__exchange *exchange,
                 int partner) {
    if (ranks->rank < partner)
        swap_ballots(vote);
    tarry__ballot *to = vote->own, *from = vote->other;
    to->is_unanimous &= from->is_unanimous && from->hash == to->hash;
    to->needs_headroom |= from->needs_headroom;
    if (!to->is_unanimous || to->needs_headroom) {
        to->bytes = 0;
        return MPI_SUCCESS;
    }
    if (from->bytes == 0)
        return MPI_SUCCESS;
    if (to->bytes == 0) {
        swap_ballots(vote);
        return MPI_SUCCESS;
    }
    if (exchange->operation.kind == TARRY__ALLREDUCE) {
        const tarry_dtype dtype = tarry_array_dtype(exchange->to);
        return MPI_Reduce_local(from->data, to->data, (int)tarry_array_size(exchange->to),
                                tarry__mpi_type(dtype),
                                tarry__mpi_op(&ranks->ops, exchange->operation.reduction, dtype));
    }
    /* An allgather. The lower ballot speaks for the ranks just before those of the higher. */
    memcpy(from->data + from->bytes, to->data, to->bytes);
    from->bytes += to->bytes;
    swap_ballots(vote);
    return MPI_SUCCESS;
}

bool tarry__fits_ballot(const tarry__exchange *exchange) {
    return tarry__is_collective(exchange->operation.kind) &&
           tarry__exchange_bytes(exchange) <= TARRY__BALLOT_BYTES;
}

tarry_error *tarry__vote_start(tarry__vote *vote, const tarry__ranks *ranks,
                               const tarry__exchange *exchange) {
    tarry__ballot *own = vote->own = &vote->ballots[0];
    vote->other = &vote->ballots[1];
    vote->round = 0;
    own->hash = exchange ? exchange->card.hash : 0;
    own->is_unanimous = exchange && exchange->card.code == TARRY_OK;
    const bool gives = own->is_unanimous && exchange->from;
    own->needs_headroom =
        gives && exchange->operation.kind == TARRY__ALLREDUCE &&
        tarry__needs_headroom(exchange->from_data, tarry_array_size(exchange->from),
                              tarry_array_dtype(exchange->from), exchange->operation.reduction,
                              ranks->size);
    own->bytes =
        gives && tarry__fits_ballot(exchange) ? (uint32_t)tarry__dense_bytes(exchange->from) : 0;
    if (own->bytes > 0)
        memcpy(own->data, exchange->from_data, own->bytes);
    return tarry__mpi_error(start_round(vote, ranks));
}

tarry_error *tarry__vote_advance(tarry__vote *vote, const tarry__ranks *ranks,
                                 const tarry__exchange *exchange, bool *is_over) {
    for (meeting with; (with = meeting_of(ranks, vote->round)).partner >= 0;) {
        int is_done = false, status = test_round(vote, ranks, &is_done);
        if (status != MPI_SUCCESS || !is_done)
            return tarry__mpi_error(status);
        if (with.adopts)
            swap_ballots(vote);
        else if (with.receives)
            status = merge(vote, ranks, exchange, with.partner);
        vote->round++;
        if (status != MPI_SUCCESS || (status = start_round(vote, ranks)) != MPI_SUCCESS)
            return tarry__mpi_error(status);
    }
    *is_over = true;
    return NULL;
}

bool tarry__vote_deliver(const tarry__vote *vote, const tarry__ranks *ranks,
                         const tarry__exchange *exchange) {
    const tarry__ballot *result = vote->own;
    if (!result->is_unanimous || result->needs_headroom || !tarry__fits_ballot(exchange))
        return false;
    if (!exchange->to || result->bytes == 0)
        return true;
    memcpy(exchange->to_data, result->data, result->bytes);
    if (exchange->operation.reduction == TARRY_REDUCE_MEAN)
        tarry__divide_floats(exchange->to_data, tarry_array_size(exchange->to),
                             tarry_array_dtype(exchange->to), ranks->size);
    return true;
}
