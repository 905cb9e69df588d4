/* The tables of a Fourier transform. They lie in one block, which may be kept for later ones. */
#ifndef TARRY_KERNELS_FFT_TABLES_H
#define TARRY_KERNELS_FFT_TABLES_H

#include "ndarray/kernels/base/team.h"
#include "ndarray/kernels/fft/plan.h"

/* Points the plan into a block, which starts on a cache line or is NULL, and gives its size. */
size_t tarry__fft_place_tables(tarry__fft_plan *plan, void *block);

/* Plans of the same loops, length and variant have the same tables. */
int64_t tarry__fft_table_variant(const tarry__fft_plan *plan);

/* Gives false if it lacks scratch. */
bool tarry__fft_fill_tables(const tarry__team *team, const tarry__fft_plan *plan);

#endif
