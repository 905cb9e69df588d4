/* Looking along the queues of a pipeline's members. */
#include "engine/queue/pipeline.h"

static bool is_member(const tarry__pipeline *pipeline, const tarry_task *task) {
    size_t low = 0;
    for (size_t high = pipeline->count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        *(pipeline->members[middle]->sequence <= task->sequence ? &low : &high) = middle;
    }
    return pipeline->members[low] == task;
}

static bool blocks(const tarry__pipeline *pipeline, const tarry__claim *ahead,
                   const tarry__claim *claim) {
    return tarry__claim_conflicts(ahead, claim->access, tarry__claim_partition(claim)) &&
           !is_member(pipeline, ahead->task);
}

/* The nearest one is likely to end last. A read looks at the front first, since any number of other
 * reads may lie between it and a write. */
const tarry__claim *tarry__pipeline_find_blocker(const tarry__pipeline *pipeline,
                                                 const tarry__claim *claim) {
    if (tarry__claim_get_state(claim) != TARRY__CLAIM_WAITING)
        return NULL;
    const tarry__claim *front = tarry__claim_at(claim->variable->claims.first);
    if (claim->access == TARRY_READ && blocks(pipeline, front, claim))
        return front;
    const tarry__claim *ahead = tarry__claim_at(claim->link.previous);
    for (int looks = 0; ahead && !blocks(pipeline, ahead, claim); looks++) {
        if (looks == 2 * TARRY__MAX_MEMBERS)
            return claim;
        ahead = tarry__claim_at(ahead->link.previous);
    }
    return ahead;
}

bool tarry__pipeline_owns(const tarry__pipeline *pipeline, tarry__variable *variable) {
    tarry__lock_acquire(&variable->lock);
    bool owns = variable->abandoned;
    for (const tarry__claim *claim = tarry__claim_at(variable->claims.first); owns && claim;
         claim = tarry__claim_at(claim->link.next))
        owns = is_member(pipeline, claim->task);
    tarry__lock_release(&variable->lock);
    return owns;
}
