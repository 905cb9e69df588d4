/* The parts of a stack of products.
 *
 * The cut follows the number of workers. It keeps to whole register tiles, so that an element meets
 * the same kernel however it falls, and even a NaN keeps its bits. */
#ifndef TARRY_KERNELS_PRODUCT_CUT_H
#define TARRY_KERNELS_PRODUCT_CUT_H

#include "ndarray/kernels/product/job.h"

/* Fills in the job's third group of members, and the rest of the plan. */
void tarry__product_cut(tarry__product_job *job, int64_t workers);

/* Of the largest part over that depth, in multiply-adds of float32 in the widest vectors. */
double tarry__product_part_work(const tarry__product_job *job, int64_t depth);

tarry__product_part tarry__product_locate(const tarry__product_job *job, int64_t index);

#endif
