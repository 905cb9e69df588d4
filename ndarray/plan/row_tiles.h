/* The tiles of a pipeline: runs of rows that fit a worker's cache. Their size changes no bit. */
#ifndef TARRY_PLAN_ROW_TILES_H
#define TARRY_PLAN_ROW_TILES_H

#include "ndarray/kernels/base/counts.h"
#include "ndarray/plan/blueprint.h"

/* Finishes a blueprint. Gives false if its members have to run one by one. */
bool tarry__cut_into_tiles(tarry__blueprint *self);

static inline tarry__row_run tarry__tile_at(const tarry__row_tiles *tiles, int64_t index) {
    const int64_t start = index % tiles->per_period * tiles->step;
    return (tarry__row_run){index / tiles->per_period * tiles->period + start,
                            tarry__smaller(tiles->step, tiles->period - start)};
}

#endif
