/* Element types. A bool takes one byte, which is 0 or 1. A complex number is its real part and
 * then its imaginary one, as in C. */
#ifndef TARRY_DTYPE_H
#define TARRY_DTYPE_H

#include <tarry/base.h>

/* The most dimensions that an array can have. */
#define TARRY_MAX_NDIM 32

typedef enum {
    TARRY_NO_DTYPE = 0, /* where a dtype is optional: let the op choose */
    TARRY_BOOL,
    TARRY_I8,
    TARRY_I16,
    TARRY_I32,
    TARRY_I64,
    TARRY_U8,
    TARRY_U16,
    TARRY_U32,
    TARRY_U64,
    TARRY_F16,
    TARRY_BF16,
    TARRY_F32,
    TARRY_F64,
    TARRY_C64, /* two float32 */
    TARRY_C128 /* two float64 */
} tarry_dtype;

/* Bytes per element, or 0 for a value that is no dtype. */
TARRY_API size_t tarry_dtype_size(tarry_dtype dtype);

/* Static text such as "float32", or NULL for a value that is no dtype. */
TARRY_API const char *tarry_dtype_name(tarry_dtype dtype);

/* The dtype in which ops combine the two: as in the Python array API standard, and NumPy where that
 * is silent. TARRY_NO_DTYPE if either is no dtype. */
TARRY_API tarry_dtype tarry_dtype_promote(tarry_dtype a, tarry_dtype b);

#endif
