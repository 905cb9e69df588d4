/* Keeps our descriptors away from 0, 1 and 2 in a process that has closed those. A stray print
 * would write into a file that landed there, and libuv aborts on closing one of them. */
#ifndef TARRY_ENGINE_SYSTEM_DESCRIPTORS_H
#define TARRY_ENGINE_SYSTEM_DESCRIPTORS_H

/* These go around any call that makes descriptors. In between, each closed standard descriptor is
 * taken by one that can be neither read nor written. They nest, and leave errno alone. */
void tarry__stdio_reserve(void);
void tarry__stdio_release(void);

/* In a forked child: drops the reservations of the parent's threads. */
void tarry__stdio_after_fork(void);

/* open(2) between the two, with O_CLOEXEC. */
int tarry__open(const char *path, int flags, unsigned mode);

#endif
