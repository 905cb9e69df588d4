/* Polling for a short while, before a thread goes to sleep. */
#ifndef TARRY_ENGINE_SYSTEM_SPIN_H
#define TARRY_ENGINE_SYSTEM_SPIN_H

#include <stdbool.h>
#include <stdint.h>

/* One spell of spinning. It starts as zero. */
typedef struct {
    unsigned polls;
    uint64_t end;
} tarry__spinner;

/* Pauses between two polls. After some tens of microseconds, which is about what sleeping and
 * waking would cost, it gives false instead. */
bool tarry__spin(tarry__spinner *spinner);

#endif
