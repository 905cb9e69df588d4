/* All that this library asks of the operating system itself. */
#ifndef TARRY_DISTRIBUTED_SYSTEM_H
#define TARRY_DISTRIBUTED_SYSTEM_H

#include <tarry/error.h>

/* Starts a detached thread that takes none of the host's signals. */
tarry_error *tarry__comm_thread_start(void *(*body)(void *data), void *data);

/* Gives the calling thread the default floating-point environment and the process's CPUs, in place
 * of its creator's. */
void tarry__comm_thread_reset(void);

void tarry__comm_thread_yield(void);

/* From the first call on, which must succeed first, tarry__forks_seen differs in a forked child. */
tarry_error *tarry__count_forks(void);
unsigned tarry__forks_seen(void);

#endif
