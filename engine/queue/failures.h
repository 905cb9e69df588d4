/* The failures that no wait has returned yet, so that a dropped output loses nothing. */
#ifndef TARRY_ENGINE_QUEUE_FAILURES_H
#define TARRY_ENGINE_QUEUE_FAILURES_H

#include "engine/base/error.h"
#include "engine/base/lock.h"

enum {
    TARRY__KEPT_FAILURES = 64
};

typedef struct {
    tarry__lock lock;
    size_t count;
    uint64_t overflow;       /* failures that found no room */
    unsigned overflow_round; /* how often that number has been reported */
    struct {
        tarry_error *error;
        uint64_t sequence;
    } kept[TARRY__KEPT_FAILURES + 1]; /* oldest first */
} tarry__failures;

void tarry__failures_destroy(tarry__failures *failures);

/* Both borrow the failure. Forget is for one that a wait is about to return. */
void tarry__failures_add(tarry__failures *failures, tarry_error *failure, uint64_t sequence);
void tarry__failures_forget(tarry__failures *failures, tarry_error *failure);

/* Hands over the oldest failure, or else the report of the overflow, or NULL. */
tarry_error *tarry__failures_take(tarry__failures *failures);

/* The cause of the failures of all tasks that one call cancels. Together they count as one. */
tarry_error *tarry__cancellation_create(void);
bool tarry__is_cancellation(const tarry_error *error);

#endif
