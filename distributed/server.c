/* Handing exchanges to a communicator's thread, and that thread's loop. */
#include "distributed/server.h"

#include <stdlib.h>

#include "distributed/system.h"

/* In nanoseconds. */
enum {
    /* A task waits for other ranks about as long as handing over and waking up would take. */
    TASK_SPIN_TIME = 30 * 1000,

    /* The thread polls without a pause at first. Then it sleeps for an eighth of the time so far,
     * to leave the core to the workers. */
    THREAD_SPIN_TIME = 100 * 1000,
    LONGEST_PAUSE = 1000 * 1000,

    /* After so long a wait, it starts to look for a circle of waits. */
    PATIENCE = 10 * 1000 * 1000
};

/* A rank that never has to wait must still take in the reports of those that wait for it. */
enum {
    EXCHANGES_PER_LISTEN = 64
};

/* What the thread keeps to itself. */
typedef struct {
    tarry__server *server;
    tarry__list busy;
    uint64_t last_progress, next_review;
    bool has_reported_all; /* none of its reports is on its way */
} rounds;

static size_t channel_count(const tarry__server *server) {
    return server->channels ? 1 + 2 * (size_t)server->ranks.size : 0;
}

tarry_error *tarry__server_init(tarry__server *server, tarry_engine *engine, tarry__ranks ranks) {
    server->engine = tarry_engine_retain(engine);
    server->ranks = ranks;
    uv_mutex_init(&server->mutex);
    uv_cond_init(&server->news);
    server->channels = calloc(1 + 2 * (size_t)ranks.size, sizeof *server->channels);
    server->ranks.counts = calloc((size_t)ranks.size, sizeof *ranks.counts);
    bool has_memory = server->channels && server->ranks.counts &&
                      tarry__waiters_init(&server->waiters, &server->ranks);
    for (size_t i = 0; has_memory && i < channel_count(server); i++) {
        tarry__served_channel *served = &server->channels[i];
        tarry_error *error = tarry_var_create(engine, &served->order);
        if (error)
            return error;
        const tarry__exchange_kind kind = i % 2 ? TARRY__SEND : TARRY__RECEIVE;
        has_memory = tarry__channel_init(&served->channel, &server->ranks,
                                         i == 0 ? TARRY__AGREE : kind, ((int)i - 1) / 2);
    }
    return has_memory ? NULL : tarry_error_create(TARRY_ERR_NO_MEMORY, "out of memory");
}

void tarry__server_destroy(tarry__server *server) {
    for (size_t i = 0; i < channel_count(server); i++) {
        tarry_var_release(server->channels[i].order);
        tarry__channel_destroy(&server->channels[i].channel);
    }
    free(server->channels);
    free(server->ranks.counts);
    tarry__waiters_destroy(&server->waiters);
    uv_cond_destroy(&server->news);
    uv_mutex_destroy(&server->mutex);
    tarry_engine_release(server->engine);
}

static void announce(tarry__server *server, bool *fact) {
    uv_mutex_lock(&server->mutex);
    *fact = true;
    uv_cond_signal(&server->news);
    uv_mutex_unlock(&server->mutex);
}

tarry_error *tarry__server_open(tarry__server *server) {
    tarry_error *error = tarry__waiters_open(&server->waiters);
    if (!error)
        announce(server, &server->is_open);
    return error;
}

void tarry__server_leave(tarry__server *server) {
    announce(server, &server->is_leaving);
}

void tarry__server_strand(tarry__server *server) {
    announce(server, &server->is_stranded);
}

tarry__served_channel *tarry__server_reserve(tarry__server *server,
                                             const tarry__operation *operation) {
    tarry__served_channel *served = server->channels;
    if (!tarry__is_collective(operation->kind))
        served += 1 + 2 * (size_t)operation->rank + (operation->kind == TARRY__RECEIVE);
    uv_mutex_lock(&server->mutex);
    if (server->is_leaving)
        served = NULL;
    else
        served->unfinished++;
    uv_mutex_unlock(&server->mutex);
    return served;
}

void tarry__server_release(tarry__server *server, tarry__served_channel *served) {
    uv_mutex_lock(&server->mutex);
    if (--served->unfinished == 0 && server->is_leaving)
        uv_cond_signal(&server->news);
    uv_mutex_unlock(&server->mutex);
}

static void start(tarry__server *server, tarry__served_channel *served, tarry__exchange *exchange) {
    tarry__channel_start(&served->channel, exchange);
    if (++served->started % EXCHANGES_PER_LISTEN == 0)
        tarry__waiters_listen(&server->waiters);
}

static void vote_briefly(tarry__channel *channel) {
    const uint64_t deadline = uv_hrtime() + TASK_SPIN_TIME;
    while (channel->stage == TARRY__CHANNEL_VOTING &&
           (tarry__channel_advance(channel) || uv_hrtime() < deadline))
        continue;
}

tarry_error *tarry__server_carry_out(tarry__server *server, tarry__served_channel *served,
                                     tarry__exchange *exchange) {
    if (tarry__fits_ballot(exchange)) {
        start(server, served, exchange);
        vote_briefly(&served->channel);
        if (served->channel.stage == TARRY__CHANNEL_DECIDED)
            return tarry__channel_finish(&served->channel);
    }
    tarry_task_count_as_running(exchange->task, true);
    uv_mutex_lock(&server->mutex);
    served->arrived = exchange;
    tarry__list_append(&server->arrivals, &served->link);
    uv_cond_signal(&server->news);
    uv_mutex_unlock(&server->mutex);
    return NULL;
}

/* Under the mutex: lists the channels that are to become busy. Tells whether all have ended. */
static bool find_work(tarry__server *server, tarry__list *work) {
    *work = tarry__list_take_all(&server->arrivals);
    TARRY__EACH (tarry__served_channel, served, work, link)
        served->is_busy = true;
    bool is_over = server->is_leaving;
    for (size_t i = 0; server->is_leaving && i < channel_count(server); i++) {
        tarry__served_channel *served = &server->channels[i];
        const bool is_empty = !served->is_busy && (server->is_stranded || served->unfinished == 0);
        is_over &= is_empty && served->channel.ending;
        if (is_empty && !served->channel.ending) {
            served->is_busy = true;
            served->arrived = NULL;
            tarry__list_append(work, &served->link);
        }
    }
    return is_over;
}

/* The end of the task gives the channel to the next one. */
static void finish(rounds *self, tarry__served_channel *served) {
    const tarry__exchange *exchange = served->channel.exchange;
    tarry__list_remove(&self->busy, &served->link);
    served->is_busy = false;
    tarry_error *outcome = tarry__channel_finish(&served->channel);
    if (exchange)
        tarry_task_complete(exchange->task, outcome);
    else
        tarry_error_release(outcome);
}

/* Tells whether data is in flight, which moves only while somebody polls. */
static bool poll_channels(rounds *self) {
    bool is_moving = false;
    TARRY__EACH (tarry__served_channel, served, &self->busy, link) {
        tarry__channel *channel = &served->channel;
        if (tarry__channel_advance(channel)) {
            /* It may have stopped counting as running. */
            if (channel->exchange)
                tarry_task_count_as_running(channel->exchange->task, true);
            served->waiting_since = self->last_progress = uv_hrtime();
            if (channel->stage == TARRY__CHANNEL_VOTED)
                tarry__channel_advance(channel);
        }
        if (channel->stage == TARRY__CHANNEL_DECIDED)
            finish(self, served);
        else
            is_moving |= tarry__channel_awaited(channel) < 0;
    }
    return is_moving;
}

/* The rank that the channel has long been waiting for, or -1. Nobody waits for a farewell to one
 * rank, but others may depend on a vote going on. */
static int overdue_rank(const tarry__served_channel *served, uint64_t now) {
    const tarry__channel *channel = &served->channel;
    const bool matters = channel->exchange || channel->vote;
    return matters && now - served->waiting_since >= PATIENCE ? tarry__channel_awaited(channel)
                                                              : -1;
}

/* An exchange counts as running work, unless the rank that it waits for waits for this process. */
static void review_waits(rounds *self) {
    const uint64_t now = uv_hrtime();
    if (now < self->next_review)
        return;
    self->next_review = now + LONGEST_PAUSE;
    bool is_needed = !self->has_reported_all;
    TARRY__EACH (tarry__served_channel, served, &self->busy, link)
        is_needed |= overdue_rank(served, now) >= 0;
    if (!is_needed)
        return;

    tarry__waiters *waiters = &self->server->waiters;
    const tarry__process_set set = tarry__waiters_listen(waiters);
    TARRY__EACH (tarry__served_channel, served, &self->busy, link) {
        const int rank = overdue_rank(served, now);
        if (rank >= 0)
            waiters->correspondents[rank].is_awaited[tarry__channel_awaited_tag(&served->channel)] =
                true;
        if (served->channel.exchange)
            tarry_task_count_as_running(served->channel.exchange->task,
                                        rank < 0 || !tarry__waiters_include(waiters, &set, rank));
    }
    self->has_reported_all = tarry__waiters_tell(waiters, &set);
}

/* Under the mutex, which it lets go of meanwhile. */
static void pause_between_polls(const rounds *self, bool is_moving) {
    tarry__server *server = self->server;
    const uint64_t waited = uv_hrtime() - self->last_progress;
    if (is_moving || waited < THREAD_SPIN_TIME) {
        uv_mutex_unlock(&server->mutex);
        tarry__comm_thread_yield();
        uv_mutex_lock(&server->mutex);
    } else {
        uv_cond_timedwait(&server->news, &server->mutex,
                          waited / 8 < LONGEST_PAUSE ? waited / 8 : LONGEST_PAUSE);
    }
}

static void serve(rounds *self) {
    tarry__server *server = self->server;
    for (bool is_moving = false;;) {
        tarry__list work = {0};
        uv_mutex_lock(&server->mutex);
        const bool is_over = find_work(server, &work);
        const bool is_idle = tarry__list_is_empty(&self->busy) && self->has_reported_all;
        if (tarry__list_is_empty(&work) && !is_idle)
            pause_between_polls(self, is_moving);
        else if (tarry__list_is_empty(&work) && !is_over)
            uv_cond_wait(&server->news, &server->mutex);
        uv_mutex_unlock(&server->mutex);
        if (is_over && is_idle)
            return;
        TARRY__EACH (tarry__served_channel, served, &work, link) {
            if (served->channel.stage == TARRY__CHANNEL_IDLE)
                start(server, served, served->arrived);
            served->waiting_since = self->last_progress = uv_hrtime();
        }
        tarry__list_join(&self->busy, work);
        is_moving = poll_channels(self);
        review_waits(self);
    }
}

bool tarry__server_run(tarry__server *server) {
    uv_mutex_lock(&server->mutex);
    while (!server->is_open && !server->is_leaving)
        uv_cond_wait(&server->news, &server->mutex);
    const bool is_open = server->is_open;
    uv_mutex_unlock(&server->mutex);
    if (!is_open)
        return false;
    rounds self = {server, .has_reported_all = true};
    serve(&self);
    while (!tarry__waiters_close(&server->waiters)) {
        uv_mutex_lock(&server->mutex);
        pause_between_polls(&self, false);
        uv_mutex_unlock(&server->mutex);
    }
    return true;
}
