/* Finds the direct dependencies among uses of variables. */
#include "engine/debug/edges.h"

#include <stdlib.h>

static int compare_uses(const void *a, const void *b) {
    const tarry__use *left = a;
    const tarry__use *right = b;
    if (left->variable != right->variable)
        return left->variable < right->variable ? -1 : 1;
    return (left->sequence > right->sequence) - (left->sequence < right->sequence);
}

/* The nearest of the uses that a sweep has passed, and the nearest outside that one's partition. */
typedef struct {
    const tarry__use *nearest, *outsider;
} trail;

typedef struct {
    trail uses, writes;
} sweep;

static bool share_a_partition(const tarry__use *a, const tarry__use *b) {
    return a && a->partition && a->partition == b->partition;
}

static void extend(trail *self, const tarry__use *use) {
    if (!share_a_partition(self->nearest, use))
        self->outsider = self->nearest;
    self->nearest = use;
}

/* Passes a use, and gives the nearest one so far that it conflicts with, or NULL. */
static const tarry__use *pass(sweep *self, const tarry__use *use) {
    if (self->uses.nearest && self->uses.nearest->variable != use->variable)
        *self = (sweep){0};
    const trail *rivals = use->writes ? &self->uses : &self->writes;
    const tarry__use *rival =
        share_a_partition(rivals->nearest, use) ? rivals->outsider : rivals->nearest;
    extend(&self->uses, use);
    if (use->writes)
        extend(&self->writes, use);
    return rival;
}

void tarry__find_edges(tarry__use *uses, size_t count,
                       void (*edge)(void *data, uint32_t from, uint32_t to), void *data) {
    if (count == 0)
        return;
    qsort(uses, count, sizeof *uses, compare_uses);
    sweep backwards = {0}, forwards = {0};
    for (size_t i = count; i-- > 0;) {
        const tarry__use *follower = pass(&backwards, &uses[i]);
        uses[i].follower = follower ? follower->task : uses[i].task;
    }
    for (const tarry__use *use = uses; use < uses + count; use++) {
        const tarry__use *leader = pass(&forwards, use);
        if (leader && leader->follower != use->task)
            edge(data, leader->task, use->task);
        if (use->follower != use->task)
            edge(data, use->task, use->follower);
    }
}
