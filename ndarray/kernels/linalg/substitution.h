/* Solving with a small triangle, for which LAPACK would take a lock. */
#ifndef TARRY_KERNELS_LINALG_SUBSTITUTION_H
#define TARRY_KERNELS_LINALG_SUBSTITUTION_H

#include "ndarray/kernels/base/dtype.h"

typedef struct {
    const void *columns; /* `pitch` elements apart */
    int size, pitch;
    bool is_upper, has_unit_diagonal;
    const int *pivots; /* NULL, or as gbtf2 gives them: each swap comes before its column's step */
} tarry__triangle;

/* Replaces dense columns with their solutions. */
void tarry__substitute(tarry_dtype dtype, const tarry__triangle *triangle, void *sides, int count);

#endif
