/* A communicator, its lanes, and the exchanges that go through them.
 *
 * An exchange is a deferred task. All collectives share one lane, and each other rank has one for
 * sends and one for receives. Every exchange overwrites its lane's variable, so the engine itself
 * runs them one at a time and in call order, whichever has its arrays first. It runs in spite of
 * marks and cancellation, since the other ranks have to hear of those.
 *
 * The task hands its exchange to the communicator's thread, the only one that talks to MPI. The
 * thread first shows the other ranks a card, without blocking, and then moves the data.
 *
 * The mutex is a leaf: no call of the engine or of MPI is made under it. */
#ifndef TARRY_DISTRIBUTED_COMM_H
#define TARRY_DISTRIBUTED_COMM_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>
#include <tarry/mpi.h>

#include "distributed/card.h"

typedef enum {
    TARRY__AGREE, /* on a card alone */
    TARRY__ALLREDUCE,
    TARRY__BROADCAST,
    TARRY__ALLGATHER,
    TARRY__SEND,
    TARRY__RECEIVE
} tarry__exchange_kind;

/* Shared by the exchanges of one tree. If the ranks do not agree on the tree, they may not even
 * have the same number of those, so the rest end without a word. */
typedef struct {
    atomic_size_t references;
    tarry_var *var;  /* the first exchange writes it, and the rest read it */
    bool has_failed; /* under that variable */
} tarry__agreement;

typedef struct tarry__channel tarry__channel;

typedef struct {
    tarry__exchange_kind kind;
    tarry_reduction reduction;
    int rank;                    /* the root, or the other end */
    tarry_array *to, *from;      /* dense and of one dtype, or NULL */
    tarry__agreement *agreement; /* or NULL */
    tarry__card card;

    /* The rest is for exchange.c to fill in. */
    tarry_comm *comm;
    tarry__channel *lane;
    bool was_refused; /* its caller has the error already */
    tarry_task *task;
    tarry_error *failure; /* of this rank's arrays */
    void *to_data, *from_data;
} tarry__exchange;

struct tarry__channel {
    tarry__exchange_kind kind; /* TARRY__AGREE for the collectives' lane */
    int rank;
    tarry_var *order;

    /* Under the mutex. */
    size_t unfinished; /* exchanges that have been pushed */
    tarry__exchange *arrived;
    tarry__channel *next_arrived;

    /* For the thread alone. */
    enum {
        TARRY__LANE_IDLE,
        TARRY__LANE_MEETING,
        TARRY__LANE_MOVING
    } state;
    tarry__exchange *current; /* NULL while it says farewell */
    tarry__channel *next_busy;
    tarry_error *ending; /* once a rank has left, or MPI has failed: what every exchange gets */
    MPI_Request requests[2];
    tarry__card cards[2]; /* its own, and the other end's */
    uint64_t vote[4];
    int64_t moved; /* bytes */
};

struct tarry_comm {
    atomic_size_t references;
    atomic_uint owners; /* the references as one, and the thread */
    tarry_engine *engine;
    pid_t process;
    int rank, size;
    tarry_comm *next; /* in the process's list, while the thread runs */

    /* For the thread alone. */
    MPI_Comm communicator;
    MPI_Op minimum, maximum;
    tarry__card *cards; /* room for every rank's */

    pthread_mutex_t mutex;
    pthread_cond_t news; /* on the monotonic clock */
    bool is_leaving;     /* it takes no more calls */
    bool is_stranded;    /* the engine has stopped, so no more exchanges will arrive */
    tarry__channel *arrivals;
    tarry__channel lanes[]; /* the collectives', and then a pair for each rank */
};

static inline size_t tarry__channel_count(const tarry_comm *comm) {
    return 1 + 2 * (size_t)comm->size;
}

void tarry__comm_leave(tarry_comm *comm);

/* The thread's work. It returns once the rank has left every lane. */
void tarry__comm_serve(tarry_comm *comm);

/* Fails, without taking a lock, unless there is a communicator of this process. */
tarry_error *tarry__comm_check(const tarry_comm *comm, const char *function);

/* Pushes a copy of the exchange, which retains what it refers to. If `refusal` is not NULL, or the
 * push fails, the exchange still takes its turn, to tell the other ranks. The error is then
 * returned, with `function` in front. */
tarry_error *tarry__exchange_push(tarry_comm *comm, const tarry__exchange *exchange,
                                  tarry_error *refusal, const char *function);

/* Ends the exchange's task with the verdict, which it takes. The exchange may be gone afterwards.
 */
void tarry__exchange_end(tarry__exchange *exchange, tarry_error *verdict);

void tarry__agreement_release(tarry__agreement *agreement);

#endif
