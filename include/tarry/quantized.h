/* Quantised weights. One is a uint8 array of shape (..., groups, bytes), and a scheme that tells
 * what the bytes of a group stand for. The ops quantize, dequantize and quantized_matmul are in
 * ops.h. docs/quantization.md has the layouts and the error bounds. */
#ifndef TARRY_QUANTIZED_H
#define TARRY_QUANTIZED_H

#include <tarry/base.h>

/* The choices of the ops' `scheme`. */
typedef enum {
    TARRY_NO_SCHEME = -1,
    TARRY_SCHEME_INT8, /* what quantize gives with 8 bits */
    TARRY_SCHEME_INT4, /* and with 4 */
    /* The block types of GGUF. */
    TARRY_SCHEME_Q8_0,
    TARRY_SCHEME_Q4_0,
    TARRY_SCHEME_Q4_1,
    TARRY_SCHEME_Q5_0,
    TARRY_SCHEME_Q5_1,
    TARRY_SCHEME_Q2_K,
    TARRY_SCHEME_Q3_K,
    TARRY_SCHEME_Q4_K,
    TARRY_SCHEME_Q5_K,
    TARRY_SCHEME_Q6_K,
    TARRY_SCHEME_IQ4_NL,
    TARRY_SCHEME_IQ4_XS,
    TARRY_SCHEME_MXFP4
} tarry_scheme;

/* In a file, the name of a quantised weight ends with this, which has its scheme's name. */
#define TARRY_SCHEME_SUFFIX ".__tarry_%s__"

/* Static text such as "q4_k", or NULL for a value that is no scheme. */
TARRY_API const char *tarry_scheme_name(tarry_scheme scheme);

/* How many weights a group of that many bytes holds, or 0 if the scheme has no such group. */
TARRY_API int64_t tarry_scheme_group_size(tarry_scheme scheme, int64_t bytes);

#endif
