/* For data that belongs to no engine, and so stays in use in a forked child. */
#ifndef TARRY_ENGINE_SYSTEM_FORK_H
#define TARRY_ENGINE_SYSTEM_FORK_H

/* How many forks lie behind this process. */
unsigned tarry__fork_depth(void);

/* Has every later fork call these: the first before it, and then the second in the parent or the
 * third in the child. Call it at load time, because a fork that has begun ignores new hooks. */
void tarry__fork_hook(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

/* The one mutex for small tables of the whole process. A fork waits for it, so a child finds them
 * whole. No other lock of ours is taken under it. */
void tarry__process_tables_lock(void);
void tarry__process_tables_unlock(void);

#endif
