/* Groups: several fusible tasks that run as one.
 *
 * Every task takes its own places in the queues, so fusion changes nothing about order, marks or
 * cancellation. A fusible task that starts looks for others that nothing but the group holds up:
 * those behind it in its queues, and its companions, which were held back with it. It takes them
 * in, has them run together, and then ends them one by one. Taken together, the members have all
 * their claims. */
#ifndef TARRY_ENGINE_GROUP_H
#define TARRY_ENGINE_GROUP_H

#include "engine/engine.h"

/* The members are in an order in which they could run one at a time. None meets a mark. */
typedef struct {
    tarry_task *members[TARRY__MAX_GROUP];
    size_t count;
    uint32_t dropped; /* for the trace: a bit for each member whose work nobody could see */
    uint32_t stopped; /* a bit for each member that fails, because it should stop and did */
} tarry__group;

/* A fusible task's data starts with a pointer to this. Fusible tasks cannot fail on their data. */
typedef struct {
    /* Whether the tasks with this data can be in one group. */
    bool (*fit)(const void *first, const void *second);
    /* Prepares the variables and does the work, or gives false with nothing changed or taken. */
    bool (*run)(tarry__group *group);
} tarry__fuser;

/* For a fusible task that is starting. If its group ran, all members have ended, and `*ready` lists
 * the tasks that became ready. If not, it has to run alone. Either way its companions are seen to.
 */
bool tarry__group_run(tarry_task *task, uint64_t trace_start, tarry__list *ready);

/* Schedules the companions of a fusible task that will not run. */
void tarry__group_pass_on(tarry_task *task);

/* Whether nothing outside the group can ever use the variable again. */
bool tarry__group_owns(const tarry__group *group, tarry__variable *variable);

#endif
