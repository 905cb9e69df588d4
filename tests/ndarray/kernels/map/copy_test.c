/* Casts and strided copies against scalar references. Each test runs once per instruction set. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/ndarray/kernels/elements.h"
#include "tests/ndarray/kernels/random_views.h"
#include "tests/ndarray/kernels/reversed_team.h"
#include "tests/support/test.h"

static void check_part(const void *to, tarry_dtype to_dtype, int64_t index, long double source,
                       tarry_dtype from_dtype) {
    long double actual = element_get(to, to_dtype, index);
    long double expected = element_cast(source, from_dtype, to_dtype);
    ASSERT_MSG(element_same(actual, expected), "%s %La to %s is %La, not %La",
               tarry_dtype_name(from_dtype), source, tarry_dtype_name(to_dtype), actual, expected);
    ASSERT(to_dtype != TARRY_BOOL || ((const uint8_t *)to)[index] <= 1);
}

static void check_element(const void *to, tarry_dtype to_dtype, int64_t index, const void *from,
                          tarry_dtype from_dtype, int64_t from_index) {
    const tarry_dtype to_part = tarry__real_dtype(to_dtype),
                      from_part = tarry__real_dtype(from_dtype);
    const bool has_parts = from_part != from_dtype;
    const long double real = element_get(from, from_part, has_parts ? 2 * from_index : from_index);
    const long double imag = has_parts ? element_get(from, from_part, 2 * from_index + 1) : 0;
    if (to_part == to_dtype) {
        check_part(to, to_dtype, index, to_dtype == TARRY_BOOL && real == 0 ? imag : real,
                   from_part);
        return;
    }
    check_part(to, to_part, 2 * index, real, from_part);
    check_part(to, to_part, 2 * index + 1, imag, from_part);
}

static void check_cast(tarry_dtype to_dtype, const void *from, tarry_dtype from_dtype,
                       int64_t count) {
    void *to = malloc((size_t)count * tarry__dtype_size(to_dtype));
    ASSERT(to);
    tarry__cast_run(to, to_dtype, 1, from, from_dtype, 1, count);
    for (int64_t i = 0; i < count; i++)
        check_element(to, to_dtype, i, from, from_dtype, i);
    free(to);
}

TEST_LOOP(every_pair_of_dtypes_casts_like_the_reference, TARRY__ISA_COUNT) {
    tarry__isa_cap(_i);
    for (tarry_dtype from = TARRY_BOOL; from <= TARRY_C128; from++) {
        void *source = elements_sample(from, 2003, from);
        for (tarry_dtype to = TARRY_BOOL; to <= TARRY_C128; to++)
            check_cast(to, source, from, 2003);
        free(source);
    }
}

TEST_LOOP(every_tie_of_a_half_float_rounds_once, 2 * TARRY__ISA_COUNT) {
    tarry__isa_cap(_i / 2);
    tarry_dtype half = _i % 2 ? TARRY_BF16 : TARRY_F16;
    for (uint16_t bits = 0; isfinite(element_get(&bits, half, 0)); bits++) {
        check_cast(TARRY_F32, &bits, half, 1);
        long double value = element_get(&bits, half, 0);
        double tie = (double)(value + element_ulp(value, half) / 2);
        double wide[] = {nextafter(tie, 0), tie, -nextafter(tie, INFINITY)};
        float narrow[] = {nextafterf((float)tie, 0), (float)tie, -nextafterf((float)tie, INFINITY)};
        check_cast(half, wide, TARRY_F64, 3);
        check_cast(half, narrow, TARRY_F32, 3);
    }
}

/* Also checks that the gaps between the elements are left alone. */
static void check_copy(random_view *to, const tarry__view *from) {
    char *before = malloc(to->bytes);
    ASSERT(before);
    memcpy(before, to->memory, to->bytes);
    tarry__copy(&(tarry__team){split_in_reverse, &(int){0}, .workers = 2}, &to->view, from);
    int64_t size = (int64_t)tarry__dtype_size(to->view.dtype);
    for (int64_t i = 0; i < tarry__view_size(&to->view); i++) {
        int64_t offset = view_offset(&to->view, &to->view, i);
        check_element(to->view.data, to->view.dtype, offset, from->data, from->dtype,
                      view_offset(from, &to->view, i));
        char *element = (char *)to->view.data + offset * size;
        memcpy(before + (element - (char *)to->memory), element, (size_t)size);
    }
    ASSERT(memcmp(before, to->memory, to->bytes) == 0);
    free(before);
}

TEST_LOOP(random_layouts_copy_element_by_element, TARRY__ISA_COUNT) {
    tarry__isa_cap(_i);
    uint64_t seed = (uint64_t)_i;
    for (int round = 0; round < 300; round++) {
        int64_t shape[RANDOM_MAX_NDIM];
        size_t ndim = random_shape(shape, &seed);
        tarry_dtype dtype = TARRY_BOOL + round % 15;
        random_view to, from;
        random_view_init(&to, dtype, shape, ndim, false, &seed);
        random_view_init(&from, round % 2 ? dtype : TARRY_BOOL + element_random(&seed) % 15, shape,
                         ndim, true, &seed);
        check_copy(&to, &from.view);
        free(to.memory);
        free(from.memory);
    }
}
