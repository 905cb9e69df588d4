/* The public calls on single arrays. */
#include "distributed/call.h"

#include <string.h>
#include <tarry/ops.h>

#include "distributed/submit.h"

tarry_error *tarry__call_check(const tarry__comm_call *call, tarry_dtype dtype) {
    if (call->operation.rank < 0 || call->operation.rank >= tarry_comm_size(call->comm))
        return tarry__comm_error(TARRY_ERR_INVALID, "there is no rank %d among %d",
                                 call->operation.rank, tarry_comm_size(call->comm));
    if (call->operation.kind != TARRY__ALLREDUCE)
        return NULL;
    if (call->operation.reduction < TARRY_REDUCE_SUM ||
        call->operation.reduction > TARRY_REDUCE_MAX)
        return tarry__comm_error(TARRY_ERR_INVALID, "%d is not a reduction",
                                 (int)call->operation.reduction);
    if (call->operation.reduction == TARRY_REDUCE_MEAN && dtype != TARRY_NO_DTYPE &&
        dtype < TARRY_F16)
        return tarry__comm_error(TARRY_ERR_INVALID, "a mean needs floats, but got %s",
                                 tarry_dtype_name(dtype));
    if (call->operation.reduction >= TARRY_REDUCE_MIN && dtype >= TARRY_C64)
        return tarry__comm_error(TARRY_ERR_INVALID, "a %s needs real numbers, but got %s",
                                 call->operation.reduction == TARRY_REDUCE_MIN ? "minimum"
                                                                               : "maximum",
                                 tarry_dtype_name(dtype));
    return NULL;
}

tarry_array *tarry__array_on(tarry_scope *scope, tarry_array *array, tarry_device device) {
    return tarry_array_device(array) == device ? array : tarry_op_to_device(scope, array, device);
}

static bool suits_mpi(const tarry_array *array, tarry_dtype dtype) {
    bool is_dense = true;
    int64_t stride = 1;
    for (size_t axis = tarry_array_ndim(array); is_dense && axis-- > 0;) {
        const int64_t length = tarry_array_shape(array)[axis];
        is_dense = length == 1 || tarry_array_strides(array)[axis] == stride;
        stride *= length;
    }
    return is_dense && tarry_array_dtype(array) == dtype && tarry_array_device(array) == TARRY_CPU;
}

static tarry_array *dense_zeros(tarry_scope *scope, const tarry_array *like, tarry_dtype dtype) {
    return tarry_op_zeros(scope, tarry_array_shape(like), tarry_array_ndim(like), dtype);
}

/* MPI may write to a root's buffer too, but what a task only reads may be shared or read-only. */
static bool needs_scratch(const tarry__exchange *exchange) {
    return exchange->operation.kind == TARRY__BROADCAST && !exchange->to &&
           !tarry__fits_ballot(exchange);
}

static bool is_direct(const tarry__exchange *exchange, tarry_dtype dtype) {
    return exchange->operation.kind != TARRY__SEND && !needs_scratch(exchange) &&
           (!exchange->from || suits_mpi(exchange->from, dtype)) &&
           (!exchange->to || suits_mpi(exchange->to, dtype));
}

static tarry_error *submit_staged(const tarry__comm_call *call, tarry__exchange *exchange,
                                  tarry_dtype dtype) {
    tarry__server *server = &call->comm->server;
    tarry_array *to = exchange->to, *from = exchange->from;
    tarry_scope *scope = tarry_scope_open(server->engine);
    if (needs_scratch(exchange))
        exchange->to = dense_zeros(scope, from, dtype);
    if (from && !suits_mpi(from, dtype))
        exchange->from = tarry_op_astype(scope, tarry__array_on(scope, from, TARRY_CPU), dtype);
    else if (exchange->operation.kind == TARRY__SEND)
        exchange->from = tarry_op_clone(scope, from);
    if (to && !suits_mpi(to, dtype))
        exchange->to = dense_zeros(scope, to, dtype);
    tarry_error *error =
        tarry__exchange_submit(server, exchange, tarry__scope_refusal(scope), call->function);
    if (!error && to && exchange->to != to)
        tarry_op_astype_into(scope, to,
                             tarry__array_on(scope, exchange->to, tarry_array_device(to)),
                             tarry_array_dtype(to));
    return tarry__first_error(error, tarry__comm_wrap(tarry_scope_close(scope), call->function));
}

tarry_error *tarry__call_exchange(const tarry__comm_call *call, tarry_array *to, tarry_array *from,
                                  tarry_error *refusal) {
    tarry__exchange exchange = {call->operation, to, from, .agreement = call->agreement};
    if (!refusal) {
        tarry_dtype dtype = exchange.given_dtype = tarry_array_dtype(from ? from : to);
        tarry__operation_mix(&call->operation, &exchange.card);
        tarry__card_mix_type(&exchange.card, from ? from : to);
        if (call->operation.kind == TARRY__ALLREDUCE)
            dtype = tarry__reduction_dtype(dtype);
        if (!is_direct(&exchange, dtype))
            return submit_staged(call, &exchange, dtype);
    }
    return tarry__exchange_submit(&call->comm->server, &exchange, refusal, call->function);
}

static bool has_shape(const tarry_array *array, size_t first, const int64_t *shape, size_t ndim) {
    return tarry_array_ndim(array) == first + ndim &&
           (ndim == 0 ||
            memcmp(tarry_array_shape(array) + first, shape, ndim * sizeof *shape) == 0);
}

static bool holds_all(const tarry_array *to, const tarry_array *from, int size) {
    const int64_t *shape = tarry_array_shape(from), *whole = tarry_array_shape(to);
    const size_t ndim = tarry_array_ndim(from);
    return (has_shape(to, 1, shape, ndim) && whole[0] == size) ||
           (ndim > 0 && has_shape(to, 1, shape + 1, ndim - 1) && whole[0] % size == 0 &&
            whole[0] / size == shape[0]);
}

static tarry_error *check_pair(const tarry__comm_call *call, const tarry_array *to,
                               const tarry_array *from) {
    if (!to || !from)
        return tarry__comm_error(TARRY_ERR_INVALID, "%s is NULL", to ? "from" : "to");
    const bool gathers = call->operation.kind == TARRY__ALLGATHER;
    if (tarry_array_dtype(to) == tarry_array_dtype(from) &&
        (gathers ? holds_all(to, from, tarry_comm_size(call->comm))
                 : has_shape(to, 0, tarry_array_shape(from), tarry_array_ndim(from))))
        return tarry__call_check(call, tarry_array_dtype(to));
    tarry__card both = {0};
    tarry__card_say(&both, "a destination of ");
    tarry__card_say_type(&both, tarry_array_dtype(to), to);
    tarry__card_say(&both, " does not fit ");
    if (gathers)
        tarry__card_say(&both, "%d times ", tarry_comm_size(call->comm));
    tarry__card_say_type(&both, tarry_array_dtype(from), from);
    return tarry_error_create(TARRY_ERR_INVALID, both.text);
}

tarry_error *tarry_comm_allreduce(tarry_comm *comm, tarry_array *to, tarry_array *from,
                                  tarry_reduction reduction) {
    const tarry__comm_call call = {comm, __func__,
                                   .operation = {.kind = TARRY__ALLREDUCE, .reduction = reduction}};
    tarry_error *error = tarry__comm_check(comm, __func__);
    return error ? error : tarry__call_exchange(&call, to, from, check_pair(&call, to, from));
}

tarry_error *tarry_comm_allgather(tarry_comm *comm, tarry_array *to, tarry_array *from) {
    const tarry__comm_call call = {comm, __func__, .operation = {.kind = TARRY__ALLGATHER}};
    tarry_error *error = tarry__comm_check(comm, __func__);
    return error ? error : tarry__call_exchange(&call, to, from, check_pair(&call, to, from));
}

/* A send or receive with a rank that does not exist has no channel to take its turn in. */
static tarry_error *move(const tarry__comm_call *call, tarry_array *array) {
    tarry_error *error = tarry__comm_check(call->comm, call->function);
    if (error)
        return error;
    error = tarry__call_check(call, TARRY_NO_DTYPE);
    if (error && call->operation.kind != TARRY__BROADCAST)
        return tarry__comm_wrap(error, call->function);
    if (!error && !array)
        error = tarry_error_create(TARRY_ERR_INVALID, "the array is NULL");
    const bool gives = call->operation.kind == TARRY__BROADCAST
                           ? call->operation.rank == tarry_comm_rank(call->comm)
                           : call->operation.kind == TARRY__SEND;
    return tarry__call_exchange(call, gives ? NULL : array, gives ? array : NULL, error);
}

tarry_error *tarry_comm_broadcast(tarry_comm *comm, tarry_array *array, int root) {
    return move(
        &(tarry__comm_call){comm, __func__, .operation = {.kind = TARRY__BROADCAST, .rank = root}},
        array);
}

tarry_error *tarry_comm_send(tarry_comm *comm, tarry_array *from, int rank) {
    return move(
        &(tarry__comm_call){comm, __func__, .operation = {.kind = TARRY__SEND, .rank = rank}},
        from);
}

tarry_error *tarry_comm_receive(tarry_comm *comm, tarry_array *to, int rank) {
    return move(
        &(tarry__comm_call){comm, __func__, .operation = {.kind = TARRY__RECEIVE, .rank = rank}},
        to);
}
