/* Moving elements between a view and the host's dense row-major bytes, which need not be aligned.
 */
#ifndef TARRY_CORE_HOST_BYTES_H
#define TARRY_CORE_HOST_BYTES_H

#include "ndarray/core/array.h"

/* Whether kernels can use elements at that address. They may move a complex64 as one word, and
 * nothing needs more than 8 bytes. */
static inline bool tarry__is_aligned_for(uint64_t address, tarry_dtype dtype) {
    return address % (dtype == TARRY_C128 ? sizeof(double) : tarry__dtype_size(dtype)) == 0;
}

/* Fails unless `bytes` is exactly the array's size. */
tarry_error *tarry__check_host_bytes(const tarry_array *array, const void *bytes, size_t size,
                                     const char *function);

void tarry__gather_bytes(void *bytes, const tarry__view *from);
void tarry__scatter_bytes(const tarry__view *to, const void *bytes);

#endif
