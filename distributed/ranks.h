/* The ranks of a communicator, as MPI knows them, and the tags of the messages between them. */
#ifndef TARRY_DISTRIBUTED_RANKS_H
#define TARRY_DISTRIBUTED_RANKS_H

#include "distributed/reduce.h"

/* It does not change once the ranks have joined. */
typedef struct {
    MPI_Comm communicator; /* this library's own duplicate */
    int rank, size;
    tarry__mpi_ops ops;
} tarry__ranks;

enum {
    TARRY__TAG_BALLOT,
    TARRY__TAG_SENDERS_CARD,
    TARRY__TAG_RECEIVERS_CARD,
    TARRY__TAG_DATA,
    TARRY__TAG_WAITERS
};

#endif
