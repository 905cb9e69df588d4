/* An exchange: one rank's part in one collective, send or receive. A public call makes one or more,
 * and each is a task of the engine. */
#ifndef TARRY_DISTRIBUTED_EXCHANGE_H
#define TARRY_DISTRIBUTED_EXCHANGE_H

#include <stdatomic.h>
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

/* What a call asks for, apart from its arrays. */
typedef struct {
    tarry__exchange_kind kind;
    tarry_reduction reduction;
    int rank; /* the root, or the other end */
} tarry__operation;

/* Shared by the exchanges of one tree. If the ranks do not agree on the tree, they may not even
 * have the same number of those, so the rest end without a word. */
typedef struct {
    atomic_size_t references;
    tarry_var *var;  /* the first exchange writes it, and the rest read it */
    bool has_failed; /* under that variable */
} tarry__agreement;

typedef struct {
    tarry__operation operation;
    tarry_array *to, *from;      /* dense and of one dtype, or NULL */
    tarry_dtype given_dtype;     /* that of the caller's arrays, which these may stand in for */
    tarry__agreement *agreement; /* or NULL */
    tarry__card card;            /* an empty text is left to tarry__exchange_card */
    bool was_refused;            /* its caller has the error already */

    /* From the start of its task. */
    tarry_task *task;
    tarry_error *failure; /* of this rank's arrays */
    void *to_data, *from_data;
} tarry__exchange;

static inline bool tarry__is_collective(tarry__exchange_kind kind) {
    return kind != TARRY__SEND && kind != TARRY__RECEIVE;
}

/* Each adds a valid operation to the card: to its hash, or to its text, which ends in "of ". */
void tarry__operation_mix(const tarry__operation *operation, tarry__card *card);
void tarry__operation_say(const tarry__operation *operation, tarry__card *card);

/* NULL has none. */
int64_t tarry__dense_bytes(const tarry_array *array);

/* The size of the whole array that it moves, which for a collective is the same on all ranks. */
int64_t tarry__exchange_bytes(const tarry__exchange *exchange);

/* The card that `rank` shows for the exchange. For NULL, that is its farewell. */
tarry__card tarry__exchange_card(const tarry__exchange *exchange, int rank);

/* Takes the ranks' verdict, and gives what the exchange's task ends with. */
tarry_error *tarry__exchange_outcome(tarry__exchange *exchange, tarry_error *verdict);

void tarry__agreement_release(tarry__agreement *agreement);

#endif
