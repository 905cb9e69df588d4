/* DLPack's structs, laid out as its version 1 specifies. Distributions still ship older headers. */
#ifndef TARRY_FORMATS_DLPACK_TENSOR_H
#define TARRY_FORMATS_DLPACK_TENSOR_H

#include <tarry/dlpack.h>

#include "ndarray/kernels/base/dtype.h"

enum {
    TARRY__DL_MAJOR = 1,
    TARRY__DL_MINOR = 0
};
enum {
    TARRY__DL_CPU = 1,
    TARRY__DL_CUDA = 2
};
enum {
    TARRY__DL_INT = 0,
    TARRY__DL_UINT = 1,
    TARRY__DL_FLOAT = 2,
    TARRY__DL_BFLOAT = 4,
    TARRY__DL_COMPLEX = 5,
    TARRY__DL_BOOL = 6
};
enum {
    TARRY__DL_READ_ONLY = 1 << 0,
    TARRY__DL_IS_COPIED = 1 << 1
};

typedef struct {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape;
    int64_t *strides; /* in elements; NULL means dense */
    uint64_t byte_offset;
} tarry__dl_tensor;

struct DLManagedTensor {
    tarry__dl_tensor tensor;
    void *context;
    void (*deleter)(struct DLManagedTensor *self);
};

struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    tarry__dl_tensor tensor;
};

static inline uint8_t tarry__dl_code(tarry_dtype dtype) {
    static const uint8_t codes[] = {[TARRY__KIND_BOOL] = TARRY__DL_BOOL,
                                    [TARRY__KIND_UNSIGNED] = TARRY__DL_UINT,
                                    [TARRY__KIND_SIGNED] = TARRY__DL_INT,
                                    [TARRY__KIND_FLOAT] = TARRY__DL_FLOAT,
                                    [TARRY__KIND_COMPLEX] = TARRY__DL_COMPLEX};
    return dtype == TARRY_BF16 ? TARRY__DL_BFLOAT : codes[tarry__dtype_kind(dtype)];
}

#endif
