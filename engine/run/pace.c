#include "engine/run/pace.h"

/* Nanoseconds per task: on a worker that has company, and on one that is better off without. */
enum {
    TINY_IN_COMPANY = 700,
    TINY_ALONE = 350
};
enum {
    FEWEST_TO_JUDGE = 64
};

/* After two rests that were no use. One may only have met the end of a burst. */
#define DOUBT_TIME (10 * TARRY__MILLISECOND)

bool tarry__pace_should_rest(tarry__pace *pace) {
    if (pace->tasks < FEWEST_TO_JUDGE)
        return false;
    uint64_t now = tarry__now();
    bool tiny = now - pace->since < pace->tasks * TINY_IN_COMPANY;
    pace->tasks = 0;
    return tiny && now >= pace->no_rest_until;
}

void tarry__pace_begin_rest(tarry__pace *pace, uint64_t ended) {
    pace->ended_before_rest = ended;
    pace->since = tarry__now();
}

bool tarry__pace_others_are_quick(tarry__pace *pace, uint64_t ended, uint32_t busy_workers) {
    uint64_t now = tarry__now();
    uint64_t worked = (now - pace->since) * busy_workers;
    bool quick = worked < (ended - pace->ended_before_rest) * TINY_ALONE;
    pace->doubts = quick ? 0 : pace->doubts + 1;
    if (pace->doubts >= 2)
        pace->no_rest_until = now + DOUBT_TIME;
    return quick;
}
