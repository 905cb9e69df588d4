/* Keeping, finding and handing over failures. */
#include "engine/queue/failures.h"

#include <inttypes.h>
#include <string.h>

/* An error's `listing`. Above these two bits, it holds 1 + the round in which it overflowed. */
enum {
    CANCELLATION = 1 << 0,
    ADDED = 1 << 1,
    ROUND_SHIFT = 2
};

tarry_error *tarry__cancellation_create(void) {
    tarry_error *error = tarry__errorf(TARRY_ERR_CANCELLED, "it was cancelled");
    if (error->code == TARRY_ERR_CANCELLED)
        error->listing = CANCELLATION;
    return error;
}

bool tarry__is_cancellation(const tarry_error *error) {
    return error && (error->listing & CANCELLATION);
}

static tarry_error *identity(tarry_error *failure) {
    failure = tarry__error_unadvised(failure);
    return tarry__is_cancellation(failure->cause) ? failure->cause : failure;
}

static void set_round(tarry_error *failure, unsigned round) {
    tarry_error *noted = identity(failure);
    noted->listing = (noted->listing & (CANCELLATION | ADDED)) | round << ROUND_SHIFT;
}

static tarry_error *remove_at(tarry__failures *failures, size_t index) {
    tarry_error *error = failures->kept[index].error;
    failures->count--;
    memmove(&failures->kept[index], &failures->kept[index + 1],
            (failures->count - index) * sizeof *failures->kept);
    return error;
}

void tarry__failures_destroy(tarry__failures *failures) {
    while (failures->count > 0)
        tarry_error_release(remove_at(failures, failures->count - 1));
}

void tarry__failures_add(tarry__failures *failures, tarry_error *failure, uint64_t sequence) {
    tarry_error *evicted = NULL;
    tarry__lock_acquire(&failures->lock);
    tarry_error *noted = identity(failure);
    if (!tarry__is_cancellation(noted) || !(atomic_fetch_or(&noted->listing, ADDED) & ADDED)) {
        size_t place = failures->count++;
        for (; place > 0 && failures->kept[place - 1].sequence > sequence; place--)
            failures->kept[place] = failures->kept[place - 1];
        failures->kept[place].error = tarry_error_retain(failure);
        failures->kept[place].sequence = sequence;
    }
    if (failures->count > TARRY__KEPT_FAILURES) {
        evicted = remove_at(failures, TARRY__KEPT_FAILURES);
        set_round(evicted, failures->overflow_round + 1);
        failures->overflow++;
    }
    tarry__lock_release(&failures->lock);
    tarry_error_release(evicted);
}

void tarry__failures_forget(tarry__failures *failures, tarry_error *failure) {
    tarry_error *removed = NULL;
    tarry__lock_acquire(&failures->lock);
    for (size_t i = 0; i < failures->count && !removed; i++) {
        if (identity(failures->kept[i].error) == identity(failure))
            removed = remove_at(failures, i);
    }
    if (!removed && failures->overflow > 0 &&
        identity(failure)->listing >> ROUND_SHIFT == failures->overflow_round + 1) {
        set_round(failure, 0);
        failures->overflow--;
    }
    tarry__lock_release(&failures->lock);
    tarry_error_release(removed);
}

tarry_error *tarry__failures_take(tarry__failures *failures) {
    tarry__lock_acquire(&failures->lock);
    tarry_error *oldest = failures->count > 0 ? remove_at(failures, 0) : NULL;
    uint64_t overflow = oldest ? 0 : failures->overflow;
    if (overflow > 0) {
        failures->overflow = 0;
        failures->overflow_round++;
    }
    tarry__lock_release(&failures->lock);
    if (overflow == 0)
        return oldest;
    return tarry__errorf(TARRY_ERR_LIMIT,
                         "%" PRIu64
                         " more tasks failed, past the %d failures that the engine keeps",
                         overflow, TARRY__KEPT_FAILURES);
}
