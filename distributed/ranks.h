/* The ranks of a communicator, as MPI knows them, and the tags of the messages between them. */
#ifndef TARRY_DISTRIBUTED_RANKS_H
#define TARRY_DISTRIBUTED_RANKS_H

#include <stdatomic.h>

#include "distributed/reduce.h"

/* An exchange opens with messages of the first three tags. */
typedef enum {
    TARRY__TAG_BALLOT,
    TARRY__TAG_SENDERS_CARD,
    TARRY__TAG_RECEIVERS_CARD,
    TARRY__OPENING_TAGS,
    TARRY__TAG_DATA = TARRY__OPENING_TAGS,
    TARRY__TAG_WAITERS
} tarry__message_tag;

/* How many opening messages this rank has sent to one rank, and has asked for from it, by tag. */
typedef struct {
    atomic_uint_fast64_t sent[TARRY__OPENING_TAGS];
    uint64_t asked[TARRY__OPENING_TAGS]; /* for whoever has the channel */
} tarry__message_counts;

/* Only the counts change once the ranks have joined. */
typedef struct {
    MPI_Comm communicator; /* this library's own duplicate */
    int rank, size;
    tarry__mpi_ops ops;
    tarry__message_counts *counts; /* by rank */
} tarry__ranks;

#endif
