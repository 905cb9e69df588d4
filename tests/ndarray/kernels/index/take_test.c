/* Gathers against indexing one element at a time. */
#include "ndarray/kernels/index/take.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/base/dtype.h"
#include "tests/support/test.h"

static void check(const tarry__view *from, size_t axis, int64_t count) {
    int64_t size = (int64_t)tarry__dtype_size(from->dtype), length = from->shape[axis];
    int64_t shape[3] = {from->shape[0], from->shape[1], from->shape[2]};
    shape[axis] = count;
    int64_t total = tarry__shape_size(shape, 3);
    int64_t *indices = malloc((size_t)count * sizeof *indices);
    char *out = malloc((size_t)(total * size));
    ASSERT(indices && out);
    unsigned seed = 1;
    for (int64_t i = 0; i < count; i++)
        indices[i] = rand_r(&seed) % (2 * length) - length;

    tarry__take(NULL, out, from, axis, indices, count);
    for (int64_t i = 0; i < total; i++) {
        int64_t at[3] = {i / shape[2] / shape[1], i / shape[2] % shape[1], i % shape[2]};
        at[axis] = (indices[at[axis]] + length) % length;
        int64_t offset =
            at[0] * from->strides[0] + at[1] * from->strides[1] + at[2] * from->strides[2];
        ASSERT(memcmp(out + i * size, (char *)from->data + offset * size, (size_t)size) == 0);
    }
    free(indices);
    free(out);
}

TEST(take_gathers_along_any_axis_of_any_strides) {
    static uint64_t memory[200];
    for (size_t i = 0; i < 200; i++)
        memory[i] = (i + 1) * UINT64_C(0x9e3779b97f4a7c15);
    const int64_t strides[][3] = {{20, 5, 1}, {1, 3, 12}, {-20, 5, -1}, {0, 10, 2}, {-25, -6, 1}};
    for (tarry_dtype dtype = TARRY_I8; dtype <= TARRY_I64; dtype++) {
        for (size_t i = 0; i < sizeof strides / sizeof *strides; i++) {
            tarry__view from = {memory + 100, (int64_t[]){3, 4, 5}, strides[i], 3, dtype};
            for (size_t axis = 0; axis < 3; axis++) {
                check(&from, axis, 1);
                check(&from, axis, 3001); /* several pieces, which end in the middle of a row */
            }
        }
    }
}

TEST(take_finds_the_first_bad_index) {
    int64_t indices[] = {0, 2, -3, 3, INT64_MIN}, count = 3, stride = 1, bad = 0;
    tarry__view view = {indices, &count, &stride, 1, TARRY_I64};
    ASSERT(!tarry__find_bad_index(&view, 3, &bad));
    count = 5;
    ASSERT(tarry__find_bad_index(&view, 3, &bad) && bad == 3);
    ASSERT(tarry__find_bad_index(&view, 4, &bad) && bad == INT64_MIN);
    ASSERT(tarry__find_bad_index(&view, 0, &bad) && bad == 0);
    view.dtype = TARRY_U64;
    ASSERT(tarry__find_bad_index(&view, 3, &bad) && bad == -3);
}
