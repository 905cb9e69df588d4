/* The reductions of complex numbers that do not come down to one of their parts. */
#ifndef TARRY_OPS_REDUCE_COMPLEX_H
#define TARRY_OPS_REDUCE_COMPLEX_H

#include "ndarray/ops/op.h"

/* For `infer`: refuses a dtype attribute that would drop the imaginary parts of the input. */
tarry_error *tarry__check_total_dtype(const tarry__call *call, const tarry_value *dtype);

/* For `run`, with an input that is not empty. */
tarry_error *tarry__run_complex_product(tarry__call *call, const tarry__reduction *reduction);

/* For `run`: fills the output from complex128 that hold the variances of the two parts, or their
 * roots. */
void tarry__join_spreads(const tarry__call *call, const tarry__view *spreads, bool are_roots);

#endif
