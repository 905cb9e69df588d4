/* Reads the monotonic clock. */
#include "engine/system/clock.h"

#include <time.h>

uint64_t tarry__now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * TARRY__SECOND + (uint64_t)time.tv_nsec;
}
