/* Layer normalisation. */
#ifndef TARRY_KERNELS_REDUCE_LAYER_NORM_H
#define TARRY_KERNELS_REDUCE_LAYER_NORM_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/base/view.h"
#include "ndarray/kernels/simd/isa.h"

/* Dense rows, which are not empty. `to` is either `from` or apart from it. `weight` and `bias` are
 * one row each, or NULL. */
typedef struct {
    void *to;
    const void *from, *weight, *bias;
    int64_t length;
    double epsilon;
} tarry__norm_rows;

/* Each function normalises a range of a tarry__norm_rows. */
typedef struct {
    tarry__range_fn by_dtype[TARRY__DTYPE_COUNT];
} tarry__norm_table;

TARRY__ISA_DECLARE(tarry__norm_table, tarry__layer_norms);

/* For float32 and float64. One thread does all of a row. */
static inline void tarry__layer_norm(const tarry__team *team, tarry_dtype dtype,
                                     tarry__norm_rows *rows, int64_t count) {
    const int64_t piece_elements = 1 << 15;
    tarry__team_for(team, TARRY__ISA_PICK(tarry__layer_norms)->by_dtype[dtype], rows, count,
                    1 + piece_elements / rows->length);
}

#endif
