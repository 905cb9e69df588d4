/* Describing an exchange, and settling its outcome. */
#include "distributed/exchange.h"

#include <stdlib.h>

/* A send and its receive must come to the same hash. */
void tarry__operation_mix(const tarry__operation *operation, tarry__card *card) {
    if (tarry__is_collective(operation->kind)) {
        const int32_t fields[] = {operation->kind, operation->reduction, operation->rank};
        tarry__card_mix(card, fields, sizeof fields);
    }
}

void tarry__operation_say(const tarry__operation *operation, tarry__card *card) {
    static const char *const reductions[] = {"", "sum", "mean", "product", "minimum", "maximum"};
    if (operation->kind == TARRY__ALLREDUCE)
        tarry__card_say(card, "an allreduce for the %s of ", reductions[operation->reduction]);
    else if (operation->kind == TARRY__BROADCAST)
        tarry__card_say(card, "a broadcast from rank %d of ", operation->rank);
    else if (operation->kind == TARRY__ALLGATHER)
        tarry__card_say(card, "an allgather of ");
    else
        tarry__card_say(card, "a %s of ", operation->kind == TARRY__SEND ? "send" : "receive");
}

int64_t tarry__dense_bytes(const tarry_array *array) {
    return tarry_array_size(array) * (int64_t)tarry_dtype_size(tarry_array_dtype(array));
}

int64_t tarry__exchange_bytes(const tarry__exchange *exchange) {
    return tarry__dense_bytes(exchange->to ? exchange->to : exchange->from);
}

/* Writing the text takes as long as a small collective, which needs it only if the ranks differ. */
tarry__card tarry__exchange_card(const tarry__exchange *exchange, int rank) {
    if (!exchange)
        return (tarry__card){.rank = rank, .leaves = true};
    tarry__card card = exchange->card;
    card.rank = rank;
    if (card.code == TARRY_OK && !card.text[0]) {
        tarry__operation_say(&exchange->operation, &card);
        tarry__card_say_type(&card, exchange->given_dtype,
                             exchange->from ? exchange->from : exchange->to);
    }
    return card;
}

/* A failure that came in is passed on as it is, so the engine does not count it twice. */
tarry_error *tarry__exchange_outcome(tarry__exchange *exchange, tarry_error *verdict) {
    if (exchange->operation.kind == TARRY__AGREE && exchange->agreement)
        exchange->agreement->has_failed = verdict;
    if (!exchange->failure && !exchange->was_refused)
        return verdict;
    tarry_error_release(verdict);
    return exchange->failure;
}

void tarry__agreement_release(tarry__agreement *agreement) {
    if (!agreement || atomic_fetch_sub(&agreement->references, 1) > 1)
        return;
    tarry_var_release(agreement->var);
    free(agreement);
}
