/* Pushing the task of an exchange, and that task's function. */
#include "distributed/submit.h"

#include <stdlib.h>

typedef struct {
    tarry__exchange exchange;
    tarry__server *server;
    tarry__served_channel *served;
} submission;

static const char *const names[] = {[TARRY__AGREE] = "comparing trees",
                                    [TARRY__ALLREDUCE] = "allreduce",
                                    [TARRY__BROADCAST] = "broadcast",
                                    [TARRY__ALLGATHER] = "allgather",
                                    [TARRY__SEND] = "send",
                                    [TARRY__RECEIVE] = "receive"};

static tarry_error *begin(tarry_task *task, void *data) {
    submission *self = data;
    tarry__exchange *exchange = &self->exchange;
    tarry_error *failure = tarry_error_retain(tarry_task_incoming_error(task));
    if (exchange->operation.kind != TARRY__AGREE && exchange->agreement &&
        exchange->agreement->has_failed)
        return failure;
    if (!failure && exchange->to)
        failure = tarry_task_data(task, exchange->to, &exchange->to_data);
    if (!failure && exchange->from)
        failure = tarry_task_data(task, exchange->from, &exchange->from_data);
    if (failure && !exchange->was_refused)
        tarry__card_fail(&exchange->card, failure);
    exchange->failure = failure;
    exchange->task = task;
    return tarry__server_carry_out(self->server, self->served, exchange);
}

static void free_submission(submission *self) {
    tarry_array_release(self->exchange.to);
    tarry_array_release(self->exchange.from);
    tarry__agreement_release(self->exchange.agreement);
    free(self);
}

static void destroy(void *data) {
    submission *self = data;
    tarry__server *server = self->server;
    tarry__served_channel *served = self->served;
    free_submission(self);
    tarry__server_release(server, served);
}

static tarry_error *push(tarry__server *server, tarry__served_channel *served,
                         const tarry__exchange *exchange) {
    submission *self = malloc(sizeof *self);
    if (!self)
        return tarry_error_create(TARRY_ERR_NO_MEMORY, "out of memory");
    *self = (submission){*exchange, server, served};
    const tarry__exchange_kind kind = exchange->operation.kind;
    tarry_dep deps[4] = {{served->order, TARRY_OVERWRITE}};
    size_t count = 1;
    if (tarry_array_retain(exchange->to))
        deps[count++] = (tarry_dep){tarry_array_var(exchange->to), TARRY_OVERWRITE};
    if (tarry_array_retain(exchange->from))
        deps[count++] = (tarry_dep){tarry_array_var(exchange->from), TARRY_READ};
    if (exchange->agreement) {
        atomic_fetch_add(&exchange->agreement->references, 1);
        deps[count++] = (tarry_dep){exchange->agreement->var,
                                    kind == TARRY__AGREE ? TARRY_OVERWRITE : TARRY_READ};
    }
    /* A refusal may be that of an interrupted wait for room, and so must not wait again. */
    const tarry_push_options options = {sizeof options, names[kind], destroy,
                                        .flags =
                                            TARRY_PUSH_ALWAYS | TARRY_PUSH_BRIEF |
                                            (exchange->was_refused ? TARRY_PUSH_NONBLOCKING : 0)};
    tarry_error *error = tarry_push(server->engine, begin, self, deps, count, &options);
    if (error)
        free_submission(self);
    return error;
}

tarry_error *tarry__exchange_submit(tarry__server *server, const tarry__exchange *exchange,
                                    tarry_error *refusal, const char *function) {
    tarry__served_channel *served = tarry__server_reserve(server, &exchange->operation);
    if (!served) {
        tarry_error_release(refusal);
        return tarry__comm_error(TARRY_ERR_CLOSED,
                                 "%s: this rank has left the communicator, at MPI_Finalize or "
                                 "after a call that it could not queue",
                                 function);
    }
    if (!refusal && !(refusal = push(server, served, exchange)))
        return NULL;
    tarry_error *error = tarry__comm_wrap(refusal, function);
    tarry__exchange refused = {exchange->operation, .agreement = exchange->agreement,
                               .was_refused = true};
    tarry__card_fail(&refused.card, error);
    tarry_error *second = push(server, served, &refused);
    if (second) {
        /* From here on, this rank's calls would meet the wrong ones of the others. */
        tarry_error_release(second);
        tarry__server_leave(server);
        tarry__server_release(server, served);
    }
    return error;
}
