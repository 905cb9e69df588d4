/* The way to compute a stack of products. */
#ifndef TARRY_KERNELS_PRODUCT_WAY_H
#define TARRY_KERNELS_PRODUCT_WAY_H

#include "ndarray/kernels/product/job.h"

/* Fills in the job's second group of members, and may recast the first as an equal stack. */
void tarry__product_choose_way(tarry__product_job *job, const tarry__product_options *options);

#endif
