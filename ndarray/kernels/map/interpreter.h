/* One thread's state for running a routine on tiles. */
#ifndef TARRY_KERNELS_MAP_INTERPRETER_H
#define TARRY_KERNELS_MAP_INTERPRETER_H

#include "ndarray/kernels/map/routine.h"

/* What an input's buffer was last filled from. */
typedef struct {
    const char *source;
    int32_t rows, columns;
} tarry__buffer_contents;

typedef struct {
    alignas(64) char pool[TARRY__POOL_BYTES];
    tarry__frame frame;
    const tarry__routine *routine;
    char *data[TARRY__MAX_VALUES]; /* of each value that is needed dense */
    tarry__buffer_contents contents[TARRY__MAX_VALUES];
} tarry__interpreter;

/* An interpreter does not copy an input's tile again while that has the same address. So call this
 * anew when something else has changed such memory. */
void tarry__interpreter_start(tarry__interpreter *self, const tarry__routine *routine);

/* The tile has a patch for each of the listing's views, of the form that the routine was prepared
 * for. It is not empty, and within the routine's capacity. */
void tarry__interpreter_run(tarry__interpreter *self, const tarry__tile *tile);

#endif
