/* The limits by which a pace is judged. */
#include "engine/run/pace.h"

#include "engine/system/clock.h"

/* In nanoseconds. Two workers that contend each take about twice as long. */
#define TINY_TASK UINT64_C(600)
#define LONGEST_WATCH TARRY__MILLISECOND

bool tarry__lap_was_crowded(tarry__lap *lap, uint64_t ended) {
    const tarry__lap last = *lap;
    *lap = (tarry__lap){.start = tarry__now(), .ended = ended};
    return lap->start - last.start < 2 * TINY_TASK * last.tasks &&
           ended - last.ended > last.tasks + last.tasks / 4;
}

tarry__sighting tarry__sighting_first(uint64_t ended) {
    const uint64_t now = tarry__now();
    return (tarry__sighting){.start = now, .time = now, .ended = ended};
}

tarry__pace tarry__sighting_next(tarry__sighting *last, uint64_t ended, bool has_tasks,
                                 uint32_t busy) {
    const tarry__sighting first = *last;
    *last = (tarry__sighting){first.start, tarry__now(), ended, has_tasks, first.were_fast};
    if (busy == 0 || last->time - first.start > LONGEST_WATCH)
        return TARRY__SLOW;
    if ((ended - first.ended) * TINY_TASK > (last->time - first.time) * busy) {
        last->were_fast = true;
        return TARRY__FAST;
    }
    return first.were_fast && !first.has_tasks ? TARRY__IN_A_LULL : TARRY__SLOW;
}
