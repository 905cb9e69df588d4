/* Finding out who waits for this process, so that back-pressure closes no circle of waits.
 *
 * An exchange that waits for a rank holds back this process's pushes. That is safe unless the rank
 * in turn waits, directly or through others, for a call that this process has yet to make. So a
 * process that has waited for a rank for some time tells it so, and passes on who waits for itself.
 * It says so again whenever that changes. A circle may go through any communicators, so what their
 * ranks report is pooled over the whole process.
 *
 * Nothing here decides a result. If MPI fails, a report is just not sent or heard. */
#ifndef TARRY_DISTRIBUTED_WAITERS_H
#define TARRY_DISTRIBUTED_WAITERS_H

#include "distributed/ranks.h"
#include "engine/base/list.h"

/* A process's bit goes by its rank in MPI_COMM_WORLD. Where two share one, a circle may be seen
 * that is not there, but none is missed. */
typedef struct {
    uint64_t words[16];
} tarry__process_set;

/* It names the messages that its sender waits for, by their counts. So it lapses as soon as those
 * have been sent, however long its sender takes to notice. It is sent as bytes. */
typedef struct {
    uint64_t awaited[TARRY__OPENING_TAGS]; /* 0 for none */
    tarry__process_set waiting;
} tarry__wait_report;

/* What a communicator knows of one rank. */
typedef struct {
    tarry__wait_report heard;             /* its last report; under the process's lock */
    tarry__wait_report told;              /* the last report to it */
    MPI_Request request;                  /* which sends that */
    bool is_awaited[TARRY__OPENING_TAGS]; /* the caller sets these for each tarry__waiters_tell */
} tarry__correspondent;

/* One communicator's part. Unless it says otherwise, a function is for that one's thread alone. */
typedef struct {
    const tarry__ranks *ranks;
    tarry__link link;
    tarry__correspondent *correspondents; /* these three have an item for each rank */
    int *world_ranks;
    uint64_t *sent;
    uint64_t received, expected; /* the first is under the process's lock */
    MPI_Request count;           /* of the reports to expect in all */
    bool is_closing;
} tarry__waiters;

/* Sets up a zeroed struct, and tells whether there was memory. It may be destroyed either way. */
bool tarry__waiters_init(tarry__waiters *waiters, const tarry__ranks *ranks);
void tarry__waiters_destroy(tarry__waiters *waiters);

/* All ranks call this as they join, and it blocks. After a success they must all close. */
tarry_error *tarry__waiters_open(tarry__waiters *waiters);

/* Takes in the reports that have come on any communicator. Gives this process, and all that wait
 * for it. Any thread may call it. */
tarry__process_set tarry__waiters_listen(const tarry__waiters *waiters);

bool tarry__waiters_include(const tarry__waiters *waiters, const tarry__process_set *set, int rank);

/* Reports the set to the ranks that are awaited, if it is news. Gives true unless a report is still
 * on its way. */
bool tarry__waiters_tell(tarry__waiters *waiters, const tarry__process_set *set);

/* Poll this after the last report, until it gives true. All the ranks' reports have then come in.
 */
bool tarry__waiters_close(tarry__waiters *waiters);

#endif
