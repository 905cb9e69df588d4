/* The clock that all deadlines and traces are on, and its units. */
#ifndef TARRY_ENGINE_SYSTEM_CLOCK_H
#define TARRY_ENGINE_SYSTEM_CLOCK_H

#include <stdint.h>

#define TARRY__MICROSECOND UINT64_C(1000)
#define TARRY__MILLISECOND UINT64_C(1000000)
#define TARRY__SECOND UINT64_C(1000000000)
#define TARRY__NEVER UINT64_MAX

/* Monotonic nanoseconds. */
uint64_t tarry__now(void);

#endif
