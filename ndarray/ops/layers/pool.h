/* The ops behind the gradients of pooling, which are not in the table. They take their pool's
 * attributes and floats that are not empty, and rely on their callers for shapes that agree. */
#ifndef TARRY_OPS_LAYERS_POOL_H
#define TARRY_OPS_LAYERS_POOL_H

#include "ndarray/ops/table.h"

#define TARRY__MAX_POOL_ATTRS 5
#define TARRY__AVG_POOL_ATTRS 6

/* These take x, which only chooses each window's winner, and then values. The first adds each
 * window's value to its winner's place, and the second gives each window the value at that place.
 * So each is the transpose of the other. */
extern const tarry__op_row tarry__op_max_pool_spread, tarry__op_max_pool_pick;

/* The transpose of avg_pool. It has one more attribute: the shape of that op's input. */
extern const tarry__op_row tarry__op_avg_pool_spread;

#endif
