/* ONNX's types of elements, and the dtypes that they travel in.
 *
 * A narrow type is one that has no dtype of ours. It travels one element to a byte: an integer as
 * its value in int8 or uint8, and a float as its bits in uint8. */
#ifndef TARRY_GRAPH_ONNX_PROTO_ELEMENT_H
#define TARRY_GRAPH_ONNX_PROTO_ELEMENT_H

#include <tarry/array.h>

/* By ONNX's numbers, some of which the schema may be too old to name. */
enum {
    TARRY__ONNX_UNKNOWN,
    TARRY__ONNX_FLOAT,
    TARRY__ONNX_UINT8,
    TARRY__ONNX_INT8,
    TARRY__ONNX_UINT16,
    TARRY__ONNX_INT16,
    TARRY__ONNX_INT32,
    TARRY__ONNX_INT64,
    TARRY__ONNX_STRING,
    TARRY__ONNX_BOOL,
    TARRY__ONNX_FLOAT16,
    TARRY__ONNX_DOUBLE,
    TARRY__ONNX_UINT32,
    TARRY__ONNX_UINT64,
    TARRY__ONNX_COMPLEX64,
    TARRY__ONNX_COMPLEX128,
    TARRY__ONNX_BFLOAT16,
    TARRY__ONNX_FLOAT8E4M3FN,
    TARRY__ONNX_FLOAT8E4M3FNUZ,
    TARRY__ONNX_FLOAT8E5M2,
    TARRY__ONNX_FLOAT8E5M2FNUZ,
    TARRY__ONNX_UINT4,
    TARRY__ONNX_INT4,
    TARRY__ONNX_FLOAT4E2M1,
    TARRY__ONNX_FLOAT8E8M0,
    TARRY__ONNX_UINT2,
    TARRY__ONNX_INT2,
    TARRY__ONNX_FLOAT6E2M3,
    TARRY__ONNX_FLOAT6E3M2,
    TARRY__ONNX_ELEMENT_COUNT
};

/* Fails for an element type that Tarry lacks. */
tarry_error *tarry__onnx_dtype(int64_t element, tarry_dtype *out);

/* The rest take TARRY__ONNX_UNKNOWN, or an element type that Tarry has. */

/* TARRY_NO_DTYPE if it is unknown. */
tarry_dtype tarry__onnx_element_dtype(int element);

/* That of its dtype, unless it is narrow. */
const char *tarry__onnx_element_name(int element);

/* In a model's file. */
unsigned tarry__onnx_element_bits(int element);

static inline bool tarry__onnx_is_narrow(int element) {
    return element > TARRY__ONNX_BFLOAT16;
}

static inline bool tarry__onnx_is_narrow_integer(int element) {
    return element == TARRY__ONNX_UINT4 || element == TARRY__ONNX_INT4 ||
           element == TARRY__ONNX_UINT2 || element == TARRY__ONNX_INT2;
}

static inline bool tarry__onnx_is_narrow_float(int element) {
    return tarry__onnx_is_narrow(element) && !tarry__onnx_is_narrow_integer(element);
}

#endif
