/* A communicator's life. Its thread outlasts the last release, until the other ranks have left too,
 * and MPI_Finalize waits for all such threads. */
#ifndef TARRY_DISTRIBUTED_COMM_H
#define TARRY_DISTRIBUTED_COMM_H

#include "distributed/server.h"

struct tarry_comm {
    atomic_size_t references;
    atomic_uint owners;  /* the references as one, and the thread */
    unsigned forks_seen; /* when it was made */
    tarry__link link;    /* in the process's list, while the thread runs */
    tarry__server server;
};

/* Fails, without taking a lock, unless there is a communicator of this process. */
tarry_error *tarry__comm_check(const tarry_comm *comm, const char *function);

#endif
