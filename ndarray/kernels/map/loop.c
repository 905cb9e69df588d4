/* Looks loops up in the kernel table, and pads their last strip. */
#include "ndarray/kernels/map/loop.h"

#include <stdalign.h>
#include <string.h>

#include "ndarray/kernels/micro/kernels.h"

tarry__loop_fn tarry__find_loop(tarry__function function, tarry_dtype dtype) {
    tarry__loop_fn fn = NULL;
    for (size_t i = 0; !fn && i < sizeof tarry__kernels->loops / sizeof(void *); i++)
        fn = (*tarry__kernels->loops[i])[function][dtype];
    return fn;
}

static void run_padded(const tarry__loop *loop, char *result, const void *const *operands,
                       size_t begin, size_t count, size_t strip) {
    alignas(64) char padded[TARRY__MAX_OPERANDS + 1][TARRY__STRIP_BYTES * TARRY__MAX_ELEMENT_BYTES];
    const void *copies[TARRY__MAX_OPERANDS];
    for (size_t i = 0; i < loop->operand_count; i++) {
        size_t size = tarry__dtype_size(loop->operands[i]);
        memset(padded[i], 0, TARRY__STRIP_BYTES);
        if (strip * size > TARRY__STRIP_BYTES)
            memset(padded[i], 0, strip * size);
        copies[i] = memcpy(padded[i], (const char *)operands[i] + begin * size, count * size);
    }
    size_t size = tarry__dtype_size(loop->result);
    loop->fn(padded[TARRY__MAX_OPERANDS], copies, (int64_t)strip);
    memcpy(result + begin * size, padded[TARRY__MAX_OPERANDS], count * size);
}

static size_t part_size(tarry_dtype dtype) {
    return tarry__dtype_size(dtype) >> tarry__is_complex(dtype);
}

void tarry__loop_run(const tarry__loop *loop, void *result, const void *const *operands,
                     int64_t count) {
    /* Sizes are powers of two, so the lowest bit of their union is the smallest. */
    size_t sizes = part_size(loop->result);
    for (size_t i = 0; i < loop->operand_count; i++)
        sizes |= part_size(loop->operands[i]);
    size_t strip = (size_t)TARRY__STRIP_BYTES >> __builtin_ctzl(sizes);
    size_t tail = (size_t)count & (strip - 1);
    size_t whole = (size_t)count - tail;
    if (whole > 0)
        loop->fn(result, operands, (int64_t)whole);
    if (tail > 0)
        run_padded(loop, result, operands, whole, tail, strip);
}
