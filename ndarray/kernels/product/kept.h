/* The right side of a product, packed as a whole and kept from call to call. Each slice has its
 * panels in turn, so a block of it is one run of memory. */
#ifndef TARRY_KERNELS_PRODUCT_KEPT_H
#define TARRY_KERNELS_PRODUCT_KEPT_H

#include "ndarray/kernels/product/job.h"
#include "ndarray/kernels/product/pack.h"

/* For a job that has been cut: gives its plan such a copy, if that pays and the keeper has one. */
void tarry__product_seek_kept(const tarry__team *team, tarry__product_job *job);

/* Where the block from that step and column starts, in bytes. It has `depth` steps. */
static inline int64_t tarry__kept_offset(const tarry__product_plan *plan, int64_t step,
                                         int64_t column, int64_t depth) {
    return tarry__word_bytes(plan->kernels,
                             tarry__words_in(plan->kernels, step) * plan->kept_width +
                                 tarry__words_in(plan->kernels, depth) * column);
}

#endif
