/* An exchange as a task of the engine. */
#include <stdlib.h>

#include "distributed/comm.h"

static const char *const names[] = {[TARRY__AGREE] = "comparing trees",
                                    [TARRY__ALLREDUCE] = "allreduce",
                                    [TARRY__BROADCAST] = "broadcast",
                                    [TARRY__ALLGATHER] = "allgather",
                                    [TARRY__SEND] = "send",
                                    [TARRY__RECEIVE] = "receive"};

void tarry__agreement_release(tarry__agreement *agreement) {
    if (!agreement || atomic_fetch_sub(&agreement->references, 1) > 1)
        return;
    tarry_var_release(agreement->var);
    free(agreement);
}

static tarry_error *begin(tarry_task *task, void *data) {
    tarry__exchange *self = data;
    tarry_error *failure = tarry_error_retain(tarry_task_incoming_error(task));
    if (self->kind != TARRY__AGREE && self->agreement && self->agreement->has_failed)
        return failure;
    if (!failure && self->to)
        failure = tarry_task_data(task, self->to, &self->to_data);
    if (!failure && self->from)
        failure = tarry_task_data(task, self->from, &self->from_data);
    if (failure && !self->was_refused)
        tarry__card_fail(&self->card, failure);
    self->failure = failure;
    self->task = task;
    tarry_task_defer(task);

    tarry_comm *comm = self->comm;
    pthread_mutex_lock(&comm->mutex);
    self->lane->arrived = self;
    self->lane->next_arrived = comm->arrivals;
    comm->arrivals = self->lane;
    pthread_cond_signal(&comm->news);
    pthread_mutex_unlock(&comm->mutex);
    return NULL;
}

/* A failure that came in is passed on as it is, so the engine does not count it twice. */
void tarry__exchange_end(tarry__exchange *exchange, tarry_error *verdict) {
    if (exchange->kind == TARRY__AGREE && exchange->agreement)
        exchange->agreement->has_failed = verdict;
    if (exchange->failure || exchange->was_refused) {
        tarry_error_release(verdict);
        verdict = exchange->failure;
    }
    tarry_task_complete(exchange->task, verdict);
}

static void release_lane(tarry_comm *comm, tarry__channel *lane) {
    pthread_mutex_lock(&comm->mutex);
    if (--lane->unfinished == 0 && comm->is_leaving)
        pthread_cond_signal(&comm->news);
    pthread_mutex_unlock(&comm->mutex);
}

static void free_exchange(tarry__exchange *self) {
    tarry_array_release(self->to);
    tarry_array_release(self->from);
    tarry__agreement_release(self->agreement);
    free(self);
}

static void destroy(void *data) {
    tarry__exchange *self = data;
    tarry_comm *comm = self->comm;
    tarry__channel *lane = self->lane;
    free_exchange(self);
    release_lane(comm, lane);
}

static tarry_error *push(tarry__exchange exchange) {
    tarry__exchange *self = malloc(sizeof *self);
    if (!self)
        return tarry_error_create(TARRY_ERR_NO_MEMORY, "out of memory");
    *self = exchange;
    tarry_dep deps[4] = {{self->lane->order, TARRY_OVERWRITE}};
    size_t count = 1;
    if (tarry_array_retain(self->to))
        deps[count++] = (tarry_dep){tarry_array_var(self->to), TARRY_OVERWRITE};
    if (tarry_array_retain(self->from))
        deps[count++] = (tarry_dep){tarry_array_var(self->from), TARRY_READ};
    if (self->agreement) {
        atomic_fetch_add(&self->agreement->references, 1);
        deps[count++] = (tarry_dep){self->agreement->var,
                                    self->kind == TARRY__AGREE ? TARRY_OVERWRITE : TARRY_READ};
    }
    /* It holds a worker only for a moment, and other ranks may be waiting, so it goes first. */
    tarry_push_options options = {sizeof options, names[self->kind], destroy, INT32_MAX,
                                  TARRY_PUSH_ALWAYS};
    tarry_error *error = tarry_push(self->comm->engine, begin, self, deps, count, &options);
    if (error)
        free_exchange(self);
    return error;
}

static tarry__channel *claim_lane(tarry_comm *comm, const tarry__exchange *exchange) {
    tarry__channel *lane = comm->lanes;
    if (exchange->kind == TARRY__SEND || exchange->kind == TARRY__RECEIVE)
        lane += 1 + 2 * (size_t)exchange->rank + (exchange->kind == TARRY__RECEIVE);
    pthread_mutex_lock(&comm->mutex);
    if (comm->is_leaving)
        lane = NULL;
    else
        lane->unfinished++;
    pthread_mutex_unlock(&comm->mutex);
    return lane;
}

tarry_error *tarry__exchange_push(tarry_comm *comm, const tarry__exchange *exchange,
                                  tarry_error *refusal, const char *function) {
    tarry__exchange own = *exchange;
    own.comm = comm;
    if (!(own.lane = claim_lane(comm, exchange))) {
        tarry_error_release(refusal);
        return tarry__comm_error(TARRY_ERR_CLOSED,
                                 "%s: this rank has left the communicator, at MPI_Finalize or "
                                 "after a call that it could not queue",
                                 function);
    }
    if (!refusal && !(refusal = push(own)))
        return NULL;
    tarry_error *error = tarry__comm_wrap(refusal, function);
    own.to = own.from = NULL;
    own.was_refused = true;
    tarry__card_fail(&own.card, error);
    tarry_error *second = push(own);
    if (second) {
        /* From here on, this rank's calls would meet the wrong ones of the others. */
        tarry_error_release(second);
        tarry__comm_leave(comm);
        release_lane(comm, own.lane);
    }
    return error;
}
