/* The communicator's thread. It polls the requests of the busy lanes, and sleeps when there are
 * none.
 *
 * A rank that is leaving shows a last card in each lane, as soon as that has no exchange left. So
 * whoever waits for it there gets an error, and nothing is in flight when the thread ends. */
#include <sched.h>
#include <time.h>

#include "distributed/wire.h"

/* In nanoseconds. A wait for other ranks is polled without a pause at first. Then it sleeps for an
 * eighth of the time so far, to leave the core to the workers. */
enum {
    SPIN_TIME = 100 * 1000,
    LONGEST_PAUSE = 1000 * 1000,
    SECOND = 1000 * 1000 * 1000
};

typedef struct {
    tarry_comm *comm;
    tarry__channel *busy;
    int64_t last_progress;
} server;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

static void finish(tarry__channel *lane, tarry_error *verdict, bool is_last) {
    if (is_last && !lane->ending)
        lane->ending = tarry_error_retain(verdict);
    lane->state = TARRY__LANE_IDLE;
    tarry__exchange *exchange = lane->current;
    lane->current = NULL;
    if (exchange)
        tarry__exchange_end(exchange, verdict);
    else
        tarry_error_release(verdict);
}

static void start(server *self, tarry__channel *lane) {
    lane->cards[0] = lane->current ? lane->current->card : (tarry__card){.leaves = true};
    lane->cards[0].rank = self->comm->rank;
    tarry_error *error =
        lane->ending ? tarry_error_retain(lane->ending) : tarry__wire_show(self->comm, lane);
    if (error) {
        finish(lane, error, true);
        return;
    }
    lane->state = TARRY__LANE_MEETING;
    lane->next_busy = self->busy;
    self->busy = lane;
}

/* Takes a busy lane one stage on, and tells whether it could. */
static bool advance(tarry_comm *comm, tarry__channel *lane) {
    int is_over = false;
    MPI_Status statuses[2];
    tarry_error *error = tarry__mpi_error(MPI_Testall(2, lane->requests, &is_over, statuses));
    if (!error && !is_over)
        return false;
    const tarry__card *cards = NULL;
    size_t count = 0;
    if (!error && lane->state == TARRY__LANE_MEETING)
        error = tarry__wire_collect(comm, lane, &cards, &count);
    bool is_last = true, is_done = false;
    if (!error && !(error = tarry__cards_judge(cards, count, &is_last))) {
        lane->state = TARRY__LANE_MOVING;
        is_last = (error = tarry__wire_move(comm, lane, &is_done));
    }
    if (error || is_done)
        finish(lane, error, is_last);
    return true;
}

/* Tells whether data is in flight, which moves only while somebody polls. */
static bool poll_lanes(server *self) {
    bool is_moving = false;
    for (tarry__channel **link = &self->busy, *lane; (lane = *link);) {
        if (advance(self->comm, lane))
            self->last_progress = now();
        is_moving |= lane->state == TARRY__LANE_MOVING;
        if (lane->state == TARRY__LANE_IDLE)
            *link = lane->next_busy;
        else
            link = &lane->next_busy;
    }
    return is_moving;
}

/* Under the mutex: lists the lanes that have something to start. Tells whether all is over. */
static bool find_work(tarry_comm *comm, tarry__channel **work) {
    for (tarry__channel *lane; (lane = comm->arrivals);) {
        comm->arrivals = lane->next_arrived;
        lane->current = lane->arrived;
        lane->next_busy = *work;
        *work = lane;
    }
    bool is_over = comm->is_leaving;
    for (size_t i = 0; comm->is_leaving && i < tarry__channel_count(comm); i++) {
        tarry__channel *lane = &comm->lanes[i];
        const bool is_empty = comm->is_stranded ? !lane->current : lane->unfinished == 0;
        is_over &= is_empty && lane->ending;
        if (is_empty && !lane->ending && lane->state == TARRY__LANE_IDLE) {
            lane->next_busy = *work;
            *work = lane;
        }
    }
    return is_over;
}

/* Under the mutex, which it lets go of meanwhile. */
static void pause_for_news(const server *self, bool is_moving) {
    tarry_comm *comm = self->comm;
    const int64_t time = now(), waited = time - self->last_progress;
    if (!self->busy) {
        pthread_cond_wait(&comm->news, &comm->mutex);
    } else if (is_moving || waited < SPIN_TIME) {
        pthread_mutex_unlock(&comm->mutex);
        sched_yield();
        pthread_mutex_lock(&comm->mutex);
    } else {
        const int64_t end = time + (waited / 8 < LONGEST_PAUSE ? waited / 8 : LONGEST_PAUSE);
        pthread_cond_timedwait(&comm->news, &comm->mutex,
                               &(struct timespec){end / SECOND, end % SECOND});
    }
}

void tarry__comm_serve(tarry_comm *comm) {
    server self = {.comm = comm};
    for (bool is_moving = false, is_over = false; !is_over;) {
        tarry__channel *work = NULL;
        pthread_mutex_lock(&comm->mutex);
        if (!(is_over = find_work(comm, &work)) && !work)
            pause_for_news(&self, is_moving);
        pthread_mutex_unlock(&comm->mutex);
        for (tarry__channel *lane; (lane = work);) {
            work = lane->next_busy;
            start(&self, lane);
            self.last_progress = now();
        }
        is_moving = poll_lanes(&self);
    }
}
