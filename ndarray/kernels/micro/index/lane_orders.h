/* The orders that bring chosen lanes to the front of a vector of eight. */
#ifndef TARRY_KERNELS_MICRO_INDEX_LANE_ORDERS_H
#define TARRY_KERNELS_MICRO_INDEX_LANE_ORDERS_H

#include <stdint.h>

/* For each set of lanes, four bits a place: first its lanes, and then the others, both ascending.
 */
extern const uint32_t tarry__lane_orders[256] __attribute__((visibility("hidden")));

#endif
