/* A cache that emits every formula at once. */
#ifndef TARRY_TESTS_NDARRAY_KERNELS_EMIT_EAGER_CODE_H
#define TARRY_TESTS_NDARRAY_KERNELS_EMIT_EAGER_CODE_H

#include "engine/system/code_pages.h"
#include "ndarray/kernels/emit/code_cache.h"

static inline tarry__code_cache *eager_code(void) {
    static tarry__code_cache cache = {tarry__code_pages_create, tarry__code_pages_destroy,
                                      .cost = 0};
    return &cache;
}

#endif
