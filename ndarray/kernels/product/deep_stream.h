/* Shares a stream among the workers by its slices. A cut between its columns would leave each of
 * them short runs of memory to read, and every page to both. */
#ifndef TARRY_KERNELS_PRODUCT_DEEP_STREAM_H
#define TARRY_KERNELS_PRODUCT_DEEP_STREAM_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/product/job.h"

/* For a job that has been cut. */
bool tarry__is_deep_stream(const tarry__product_job *job, int64_t workers);

/* Gives false when out of memory. */
bool tarry__deep_stream(const tarry__team *team, const tarry__product_job *job);

#endif
