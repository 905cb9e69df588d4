/* Telling whether tasks are so tiny that one worker ends them faster than two.
 *
 * A worker that suspects so steps aside, and watches the others without sleeping. It comes back as
 * soon as they are slow, and after a millisecond in any case. `ended` counts the tasks of all. */
#ifndef TARRY_ENGINE_RUN_PACE_H
#define TARRY_ENGINE_RUN_PACE_H

#include <stdbool.h>
#include <stdint.h>

/* A busy worker's latest tasks. It starts as zero. */
typedef struct {
    uint64_t start, ended;
    uint32_t tasks;
    uint32_t exchanges; /* for which it needed the scheduler's lock */
} tarry__lap;

static inline bool tarry__lap_is_over(tarry__lap *lap) {
    enum {
        EXCHANGES = 32
    };
    return ++lap->exchanges >= EXCHANGES;
}

/* Starts the next lap. Tells whether the last one's tasks were tiny, and others had such too. */
bool tarry__lap_was_crowded(tarry__lap *lap, uint64_t ended);

/* What a worker that backs off has seen of the others. */
typedef struct {
    uint64_t start, time, ended;
    bool has_tasks;
    bool were_fast; /* at some time */
} tarry__sighting;

typedef enum {
    TARRY__SLOW,
    TARRY__FAST,
    TARRY__IN_A_LULL /* they have been fast, and then nothing was ready */
} tarry__pace;

tarry__sighting tarry__sighting_first(uint64_t ended);

/* The pace of the `busy` workers since the last sighting. */
tarry__pace tarry__sighting_next(tarry__sighting *last, uint64_t ended, bool has_tasks,
                                 uint32_t busy);

#endif
