/* The table of element types. */
#include "graph/onnx/proto/element.h"

#include <inttypes.h>

#include "engine/base/error.h"
#include "ndarray/core/array.h"

static const struct {
    tarry_dtype dtype;
    unsigned bits;    /* of a narrow one */
    const char *name; /* likewise */
} elements[TARRY__ONNX_ELEMENT_COUNT] = {
    [TARRY__ONNX_UNKNOWN] = {TARRY_NO_DTYPE, 0, "any type"},
    [TARRY__ONNX_FLOAT] = {.dtype = TARRY_F32},
    [TARRY__ONNX_UINT8] = {.dtype = TARRY_U8},
    [TARRY__ONNX_INT8] = {.dtype = TARRY_I8},
    [TARRY__ONNX_UINT16] = {.dtype = TARRY_U16},
    [TARRY__ONNX_INT16] = {.dtype = TARRY_I16},
    [TARRY__ONNX_INT32] = {.dtype = TARRY_I32},
    [TARRY__ONNX_INT64] = {.dtype = TARRY_I64},
    [TARRY__ONNX_BOOL] = {.dtype = TARRY_BOOL},
    [TARRY__ONNX_FLOAT16] = {.dtype = TARRY_F16},
    [TARRY__ONNX_DOUBLE] = {.dtype = TARRY_F64},
    [TARRY__ONNX_UINT32] = {.dtype = TARRY_U32},
    [TARRY__ONNX_UINT64] = {.dtype = TARRY_U64},
    [TARRY__ONNX_COMPLEX64] = {.dtype = TARRY_C64},
    [TARRY__ONNX_COMPLEX128] = {.dtype = TARRY_C128},
    [TARRY__ONNX_BFLOAT16] = {.dtype = TARRY_BF16},
    [TARRY__ONNX_FLOAT8E4M3FN] = {TARRY_U8, 8, "float8e4m3fn"},
    [TARRY__ONNX_FLOAT8E4M3FNUZ] = {TARRY_U8, 8, "float8e4m3fnuz"},
    [TARRY__ONNX_FLOAT8E5M2] = {TARRY_U8, 8, "float8e5m2"},
    [TARRY__ONNX_FLOAT8E5M2FNUZ] = {TARRY_U8, 8, "float8e5m2fnuz"},
    [TARRY__ONNX_UINT4] = {TARRY_U8, 4, "uint4"},
    [TARRY__ONNX_INT4] = {TARRY_I8, 4, "int4"},
    [TARRY__ONNX_FLOAT4E2M1] = {TARRY_U8, 4, "float4e2m1"},
    [TARRY__ONNX_FLOAT8E8M0] = {TARRY_U8, 8, "float8e8m0"},
    [TARRY__ONNX_UINT2] = {TARRY_U8, 2, "uint2"},
    [TARRY__ONNX_INT2] = {TARRY_I8, 2, "int2"},
    [TARRY__ONNX_FLOAT6E2M3] = {TARRY_U8, 6, "float6e2m3"},
    [TARRY__ONNX_FLOAT6E3M2] = {TARRY_U8, 6, "float6e3m2"},
};

tarry_error *tarry__onnx_dtype(int64_t element, tarry_dtype *out) {
    if (element <= 0)
        return tarry__errorf(TARRY_ERR_FORMAT, "%" PRId64 " is no element type", element);
    if (element == TARRY__ONNX_STRING)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED, "element type string is not supported");
    if (element >= TARRY__ONNX_ELEMENT_COUNT)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED, "element type %" PRId64 " is not supported",
                             element);
    *out = elements[element].dtype;
    return NULL;
}

tarry_dtype tarry__onnx_element_dtype(int element) {
    return elements[element].dtype;
}

const char *tarry__onnx_element_name(int element) {
    return elements[element].name ? elements[element].name
                                  : tarry_dtype_name(elements[element].dtype);
}

unsigned tarry__onnx_element_bits(int element) {
    return elements[element].name ? elements[element].bits
                                  : 8 * (unsigned)tarry__dtype_size(elements[element].dtype);
}
