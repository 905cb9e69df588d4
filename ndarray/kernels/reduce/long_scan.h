/* The running sum of one long line, in vectors and on any number of threads. */
#ifndef TARRY_KERNELS_REDUCE_LONG_SCAN_H
#define TARRY_KERNELS_REDUCE_LONG_SCAN_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/base/team.h"

/* From this length on, it beats a plain loop. */
#define TARRY__LONG_SCAN (1 << 15)

/* For float32, float64 and uint64. `to` is `from` or apart from it. Gives false if a sum of float64
 * was not finite, and the results are then wrong. */
bool tarry__long_scan(const tarry__team *team, void *to, const void *from, tarry_dtype dtype,
                      int64_t length);

#endif
