/* A collective's data moves in a blocking call, which MPI libraries tune far better than the other
 * kind. By then every rank's thread is known to be on its way into the same call, so it is brief.
 */
#include "distributed/wire.h"

#include <string.h>

#include "distributed/reduce.h"

enum {
    SENDERS_CARD,
    RECEIVERS_CARD,
    DATA
};

/* MPI counts in ints. */
#ifndef PART_BYTES
#define PART_BYTES (INT64_C(1) << 30)
#endif

tarry_error *tarry__mpi_error(int status) {
    if (status == MPI_SUCCESS)
        return NULL;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(status, text, &length);
    return tarry__comm_error(TARRY_ERR_IO, "MPI failed: %s", text);
}

/* MPI has no 16-bit floats, and the vector code of Open MPI 4.1 saturates sums of narrow integers.
 */
tarry_dtype tarry__reduction_dtype(tarry_dtype dtype) {
    if (dtype == TARRY_BOOL || tarry_dtype_size(dtype) > 2)
        return dtype;
    return dtype == TARRY_F16 || dtype == TARRY_BF16 ? TARRY_F32 : TARRY_I32;
}

static MPI_Datatype type_of(tarry_dtype dtype) {
    switch (dtype) {
    case TARRY_BOOL:
        return MPI_UINT8_T;
    case TARRY_I32:
        return MPI_INT32_T;
    case TARRY_U32:
        return MPI_UINT32_T;
    case TARRY_I64:
        return MPI_INT64_T;
    case TARRY_U64:
        return MPI_UINT64_T;
    default:
        return dtype == TARRY_F32 ? MPI_FLOAT : MPI_DOUBLE;
    }
}

static MPI_Op op_of(const tarry_comm *comm, tarry_reduction reduction, tarry_dtype dtype) {
    const bool suits_mpi = dtype == TARRY_BOOL || dtype == TARRY_I32 || dtype == TARRY_I64;
    switch (reduction) {
    case TARRY_REDUCE_MIN:
        return suits_mpi ? MPI_MIN : comm->minimum;
    case TARRY_REDUCE_MAX:
        return suits_mpi ? MPI_MAX : comm->maximum;
    case TARRY_REDUCE_PROD:
        return dtype == TARRY_BOOL ? MPI_MIN : MPI_PROD;
    default:
        return dtype == TARRY_BOOL ? MPI_MAX : MPI_SUM;
    }
}

/* Among many ranks, a vote stands in for the cards. A hash and its complement both survive an "and"
 * only if all ranks have that hash. The last word tells whether all can do without headroom. */
tarry_error *tarry__wire_show(tarry_comm *comm, tarry__channel *lane) {
    const tarry__card *own = lane->cards;
    lane->requests[0] = lane->requests[1] = MPI_REQUEST_NULL;
    lane->moved = 0;
    if (lane->kind == TARRY__AGREE) {
        lane->vote[0] = own->hash;
        lane->vote[1] = ~own->hash;
        lane->vote[2] = own->code == TARRY_OK && !own->leaves;
        lane->vote[3] = !lane->current || !tarry__needs_headroom(lane->current);
        return tarry__mpi_error(MPI_Iallreduce(MPI_IN_PLACE, lane->vote, 4, MPI_UINT64_T, MPI_BAND,
                                               comm->communicator, &lane->requests[0]));
    }
    const bool sends = lane->kind == TARRY__SEND;
    int status =
        MPI_Irecv(&lane->cards[1], sizeof *own, MPI_BYTE, lane->rank,
                  sends ? RECEIVERS_CARD : SENDERS_CARD, comm->communicator, &lane->requests[0]);
    if (status == MPI_SUCCESS)
        status =
            MPI_Isend(own, sizeof *own, MPI_BYTE, lane->rank, sends ? SENDERS_CARD : RECEIVERS_CARD,
                      comm->communicator, &lane->requests[1]);
    return tarry__mpi_error(status);
}

tarry_error *tarry__wire_collect(tarry_comm *comm, tarry__channel *lane, const tarry__card **cards,
                                 size_t *count) {
    *cards = lane->kind == TARRY__AGREE ? comm->cards : lane->cards;
    *count = lane->kind == TARRY__AGREE ? 0 : 2;
    if (lane->kind != TARRY__AGREE || (lane->vote[0] == ~lane->vote[1] && lane->vote[2]))
        return NULL;
    *count = (size_t)comm->size;
    return tarry__mpi_error(MPI_Allgather(lane->cards, sizeof **cards, MPI_BYTE, comm->cards,
                                          sizeof **cards, MPI_BYTE, comm->communicator));
}

static int part_of(int64_t left) {
    return (int)(left < PART_BYTES ? left : PART_BYTES);
}

static int allreduce(const tarry_comm *comm, const tarry__exchange *exchange, int64_t bytes,
                     double room) {
    const tarry_dtype dtype = tarry_array_dtype(exchange->to);
    char *to = exchange->to_data, *from = exchange->from_data;
    const uintptr_t gap = (uintptr_t)to - (uintptr_t)from;
    const bool in_place = room > 1 || gap < (uintptr_t)bytes || 0 - gap < (uintptr_t)bytes;
    if (in_place && to != from)
        memmove(to, from, (size_t)bytes);
    if (room > 1)
        tarry__divide_destination(exchange, room);
    int status = MPI_SUCCESS;
    for (int64_t at = 0; status == MPI_SUCCESS && at < bytes; at += PART_BYTES)
        status = MPI_Allreduce(in_place ? MPI_IN_PLACE : from + at, to + at,
                               part_of(bytes - at) / (int)tarry_dtype_size(dtype), type_of(dtype),
                               op_of(comm, exchange->reduction, dtype), comm->communicator);
    const double divisor = (exchange->reduction == TARRY_REDUCE_MEAN ? comm->size : 1) / room;
    if (divisor != 1)
        tarry__divide_destination(exchange, divisor);
    return status;
}

static int broadcast(const tarry_comm *comm, char *data, int64_t bytes, int root) {
    int status = MPI_SUCCESS;
    for (int64_t at = 0; status == MPI_SUCCESS && at < bytes; at += PART_BYTES)
        status = MPI_Bcast(data + at, part_of(bytes - at), MPI_BYTE, root, comm->communicator);
    return status;
}

static int allgather(const tarry_comm *comm, const tarry__exchange *exchange, int64_t bytes) {
    char *to = exchange->to_data;
    memmove(to + comm->rank * bytes, exchange->from_data, (size_t)bytes);
    if (bytes <= PART_BYTES / comm->size)
        return MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, to, (int)bytes, MPI_BYTE,
                             comm->communicator);
    int status = MPI_SUCCESS;
    for (int rank = 0; status == MPI_SUCCESS && rank < comm->size; rank++)
        status = broadcast(comm, to + rank * bytes, bytes, rank);
    return status;
}

tarry_error *tarry__wire_move(tarry_comm *comm, tarry__channel *lane, bool *is_done) {
    const tarry__exchange *exchange = lane->current;
    const tarry_array *array = exchange->from ? exchange->from : exchange->to;
    const int64_t bytes =
        tarry_array_size(array) * (int64_t)tarry_dtype_size(tarry_array_dtype(array));
    *is_done = lane->kind == TARRY__AGREE || lane->moved == bytes;
    if (lane->moved == bytes)
        return NULL;
    if (exchange->kind == TARRY__ALLREDUCE)
        return tarry__mpi_error(
            allreduce(comm, exchange, bytes, lane->vote[3] ? 1 : tarry__headroom(comm)));
    if (exchange->kind == TARRY__BROADCAST) {
        if (exchange->from)
            memcpy(exchange->to_data, exchange->from_data, (size_t)bytes);
        return tarry__mpi_error(broadcast(comm, exchange->to_data, bytes, exchange->rank));
    }
    if (exchange->kind == TARRY__ALLGATHER)
        return tarry__mpi_error(allgather(comm, exchange, bytes));

    const int part = part_of(bytes - lane->moved);
    char *data = (char *)(exchange->from ? exchange->from_data : exchange->to_data) + lane->moved;
    lane->moved += part;
    return tarry__mpi_error(
        exchange->kind == TARRY__SEND
            ? MPI_Isend(data, part, MPI_BYTE, lane->rank, DATA, comm->communicator, lane->requests)
            : MPI_Irecv(data, part, MPI_BYTE, lane->rank, DATA, comm->communicator,
                        lane->requests));
}
