/* MPI's own collectives, sends and receives, on arrays of any size. */
#include "distributed/bulk.h"

#include <string.h>

/* MPI counts in ints. */
#ifndef PART_BYTES
#define PART_BYTES (INT64_C(1) << 30)
#endif

static int part_of(int64_t left) {
    return (int)(left < PART_BYTES ? left : PART_BYTES);
}

static int allreduce(const tarry__ranks *ranks, const tarry__exchange *exchange, double room) {
    const tarry_reduction reduction = exchange->operation.reduction;
    const tarry_dtype dtype = tarry_array_dtype(exchange->to);
    const int64_t count = tarry_array_size(exchange->to), bytes = tarry__exchange_bytes(exchange);
    char *to = exchange->to_data, *from = exchange->from_data;
    const uintptr_t gap = (uintptr_t)to - (uintptr_t)from;
    const bool in_place = room > 1 || gap < (uintptr_t)bytes || 0 - gap < (uintptr_t)bytes;
    if (in_place && to != from)
        memmove(to, from, (size_t)bytes);
    if (room > 1)
        tarry__divide_floats(to, count, dtype, room);
    int status = MPI_SUCCESS;
    for (int64_t at = 0; status == MPI_SUCCESS && at < bytes; at += PART_BYTES)
        status = MPI_Allreduce(in_place ? MPI_IN_PLACE : from + at, to + at,
                               part_of(bytes - at) / (int)tarry_dtype_size(dtype),
                               tarry__mpi_type(dtype), tarry__mpi_op(&ranks->ops, reduction, dtype),
                               ranks->communicator);
    const double divisor = (reduction == TARRY_REDUCE_MEAN ? ranks->size : 1) / room;
    if (divisor != 1)
        tarry__divide_floats(to, count, dtype, divisor);
    return status;
}

static int broadcast(const tarry__ranks *ranks, char *data, int64_t bytes, int root) {
    int status = MPI_SUCCESS;
    for (int64_t at = 0; status == MPI_SUCCESS && at < bytes; at += PART_BYTES)
        status = MPI_Bcast(data + at, part_of(bytes - at), MPI_BYTE, root, ranks->communicator);
    return status;
}

static int allgather(const tarry__ranks *ranks, const tarry__exchange *exchange) {
    const int64_t bytes = tarry__dense_bytes(exchange->from);
    char *to = exchange->to_data;
    memmove(to + ranks->rank * bytes, exchange->from_data, (size_t)bytes);
    if (bytes <= PART_BYTES / ranks->size)
        return MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, to, (int)bytes, MPI_BYTE,
                             ranks->communicator);
    int status = MPI_SUCCESS;
    for (int rank = 0; status == MPI_SUCCESS && rank < ranks->size; rank++)
        status = broadcast(ranks, to + rank * bytes, bytes, rank);
    return status;
}

tarry_error *tarry__bulk_collective(const tarry__ranks *ranks, const tarry__exchange *exchange,
                                    bool needs_headroom) {
    if (exchange->operation.kind == TARRY__ALLREDUCE)
        return tarry__mpi_error(
            allreduce(ranks, exchange, needs_headroom ? tarry__headroom(ranks->size) : 1));
    if (exchange->operation.kind == TARRY__ALLGATHER)
        return tarry__mpi_error(allgather(ranks, exchange));
    const int64_t bytes = tarry__exchange_bytes(exchange);
    if (exchange->from)
        memcpy(exchange->to_data, exchange->from_data, (size_t)bytes);
    return tarry__mpi_error(broadcast(ranks, exchange->to_data, bytes, exchange->operation.rank));
}

tarry_error *tarry__bulk_start_part(const tarry__ranks *ranks, const tarry__exchange *exchange,
                                    int64_t *moved, MPI_Request *request) {
    const int part = part_of(tarry__exchange_bytes(exchange) - *moved);
    const int rank = exchange->operation.rank;
    char *data = (char *)(exchange->from ? exchange->from_data : exchange->to_data) + *moved;
    *moved += part;
    return tarry__mpi_error(
        exchange->operation.kind == TARRY__SEND
            ? MPI_Isend(data, part, MPI_BYTE, rank, TARRY__TAG_DATA, ranks->communicator, request)
            : MPI_Irecv(data, part, MPI_BYTE, rank, TARRY__TAG_DATA, ranks->communicator, request));
}
