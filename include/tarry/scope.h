/* Scopes. Ops run in a scope, which owns their results and keeps the first error. After an error
 * its calls do nothing and give NULL, so a run of ops needs one check, at the reset or close.
 *
 * A scope sees only what can be checked at the call. A failure while an op runs marks its result,
 * and a wait reports it.
 *
 * What a scope owns has to be stored. So retain the results that you want, and reset the scope
 * before you wait for them: its temporaries then need no memory. */
#ifndef TARRY_SCOPE_H
#define TARRY_SCOPE_H

#include <tarry/array.h>

typedef struct tarry_scope tarry_scope;

/* Gives NULL when out of memory, and NULL acts as a scope that has that error. */
TARRY_API tarry_scope *tarry_scope_open(tarry_engine *engine);

/* Gives up one result early, so that its memory is freed sooner or never needed. An array that the
 * scope does not own is an error in the scope. To keep a result past the scope, retain it. */
TARRY_API void tarry_scope_drop(tarry_scope *scope, tarry_array *array);

/* Gives all that the scope queues from here on this priority, in place of the thread's default.
 * Among ready tasks, higher goes first. It lasts through a reset, and also holds for the backward
 * pass of a tape that has recorded the scope's ops. */
TARRY_API void tarry_scope_set_priority(tarry_scope *scope, int32_t priority);

/* Sets the priority of what the calling thread queues for arrays where no scope has set one: ops,
 * copies, clones, writes, loads and saves. It starts as 0, and this gives the former one, to put
 * back. tarry_push goes by its options alone. */
TARRY_API int32_t tarry_set_default_priority(int32_t priority);

/* The scope's borrowed error, or NULL. */
TARRY_API const tarry_error *tarry_scope_error(const tarry_scope *scope);

/* Gives up all results and hands over the error, so that the scope can be used again. */
TARRY_API tarry_error *tarry_scope_reset(tarry_scope *scope);

/* Resets the scope and frees it. */
TARRY_API tarry_error *tarry_scope_close(tarry_scope *scope);

#endif
