/* A communicator's server: its channels, and the work of the thread that sees exchanges through
 * them once their tasks have deferred. That thread polls the busy channels, and sleeps when there
 * are none.
 *
 * Each channel has a variable, which all its exchanges overwrite. So the engine itself starts them
 * one at a time and in call order, and the channel belongs to the running task until that hands it
 * over.
 *
 * A rank that is leaving says farewell in each channel, as soon as that has no exchange left. So
 * whoever waits for it there gets an error, and nothing is in flight when the thread ends.
 *
 * The mutex is a leaf: no call of the engine or of MPI is made under it. */
#ifndef TARRY_DISTRIBUTED_SERVER_H
#define TARRY_DISTRIBUTED_SERVER_H

#include <uv.h>

#include "distributed/channel.h"
#include "distributed/waiters.h"

/* A channel, with what the server keeps for it. */
typedef struct {
    tarry__channel channel;
    tarry_var *order;
    unsigned started; /* exchanges; it goes with the channel */

    /* Under the mutex. */
    size_t unfinished; /* exchanges that have been pushed */
    tarry__exchange *arrived;
    tarry__link link; /* among the arrivals, and then the thread's to use */

    /* For the thread alone. */
    bool is_busy;
    uint64_t waiting_since;
} tarry__served_channel;

typedef struct {
    tarry_engine *engine;
    tarry__ranks ranks;
    tarry__waiters waiters;
    tarry__served_channel *channels; /* the collectives', and then a pair for each rank */

    uv_mutex_t mutex;
    uv_cond_t news;
    bool is_open;     /* all the ranks have joined */
    bool is_leaving;  /* it takes no more calls */
    bool is_stranded; /* the engine has stopped, so no more exchanges will arrive */
    tarry__list arrivals;
} tarry__server;

/* Sets up a zeroed server, which must be destroyed even after a failure. */
tarry_error *tarry__server_init(tarry__server *server, tarry_engine *engine, tarry__ranks ranks);
void tarry__server_destroy(tarry__server *server);

/* The work of its thread, which starts before the ranks know whether all of them could start
 * theirs. It returns once the rank has left, and tells whether the server was ever opened. */
bool tarry__server_run(tarry__server *server);

/* All ranks call this once they know, and it blocks. */
tarry_error *tarry__server_open(tarry__server *server);

/* It takes no more calls, and says farewell after those that it has. */
void tarry__server_leave(tarry__server *server);

/* For an engine that has dropped its tasks: the farewells do not wait for those. */
void tarry__server_strand(tarry__server *server);

/* Reserves the operation's channel for one exchange, until the release. NULL if it is leaving. */
tarry__served_channel *tarry__server_reserve(tarry__server *server,
                                             const tarry__operation *operation);
void tarry__server_release(tarry__server *server, tarry__served_channel *served);

/* For the function of the exchange's task, which returns the result. A small collective is tried
 * here and now, for a few microseconds. Anything that is not over by then is deferred. */
tarry_error *tarry__server_carry_out(tarry__server *server, tarry__served_channel *served,
                                     tarry__exchange *exchange);

#endif
