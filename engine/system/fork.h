/* For data that belongs to no engine, and so stays in use in a forked child. */
#ifndef TARRY_ENGINE_SYSTEM_FORK_H
#define TARRY_ENGINE_SYSTEM_FORK_H

/* How many forks lie behind this process. */
unsigned tarry__fork_depth(void);

/* The one mutex for small tables of the whole process. A fork waits for it, so a child finds them
 * whole. No other lock of ours is taken under it. */
void tarry__process_tables_lock(void);
void tarry__process_tables_unlock(void);

#endif
