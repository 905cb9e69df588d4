/* The write of a stencil in place, which must not reach rows that are still to be read.
 *
 * One thread takes a stretch of tiles in order. Each tile's rows go aside, and are written once the
 * next tile has been computed. Those at either end of a stretch are kept until all have ended. */
#ifndef TARRY_PLAN_LAG_H
#define TARRY_PLAN_LAG_H

#include "ndarray/plan/blueprint.h"

typedef struct {
    const tarry__blueprint *blueprint;
    int64_t stretch; /* in tiles */
    int64_t row_bytes;
    int64_t aside_bytes; /* of one tile; a thread needs two */
    char *ends;
} tarry__lag;

/* Gives false when out of memory. */
bool tarry__lag_open(tarry__lag *self, const tarry__blueprint *blueprint, const tarry__team *team);

/* Takes the rows of a tile, whose neighbours in its stretch have been computed. */
void tarry__lag_put(const tarry__lag *self, int64_t tile, const char *rows);

/* Writes what was kept, if all tiles have been put. */
void tarry__lag_close(tarry__lag *self, bool is_whole);

#endif
