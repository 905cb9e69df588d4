/* A team: the threads that a kernel splits its loops over. */
#ifndef TARRY_KERNELS_BASE_TEAM_H
#define TARRY_KERNELS_BASE_TEAM_H

#include <stdint.h>

typedef void (*tarry__range_fn)(void *data, int64_t begin, int64_t end);

/* A NULL team is the calling thread alone. */
typedef struct {
    void (*split)(void *context, tarry__range_fn fn, void *data, int64_t count, int64_t grain);
    void *context;
    int64_t workers; /* the most threads that may take pieces of one loop */
} tarry__team;

/* Calls `fn` for each piece [k * grain, min((k + 1) * grain, count)), in any order and on any of
 * the team's threads. A grain depends on shapes alone, so that results never depend on the team. */
static inline void tarry__team_for(const tarry__team *team, tarry__range_fn fn, void *data,
                                   int64_t count, int64_t grain) {
    if (team && count > grain) {
        team->split(team->context, fn, data, count, grain);
        return;
    }
    for (int64_t begin = 0, end; begin < count; begin = end) {
        end = count - begin > grain ? begin + grain : count;
        fn(data, begin, end);
    }
}

#endif
