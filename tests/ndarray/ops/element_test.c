/* Single elements and views without a scope, against the ops that they stand in for. */
#include <math.h>
#include <string.h>

#include "tests/ndarray/ops/seeded.h"

#define AT(...) ((const int64_t[]){__VA_ARGS__})

static tarry_array *ready(tarry_array *array) {
    ASSERT_OK(tarry_array_wait_to_write(array, TARRY_FOREVER));
    return array;
}

static tarry_array *create(tarry_engine *engine, tarry_dtype dtype) {
    tarry_array *array = NULL;
    ASSERT_OK(tarry_array_create(engine, dtype, AT(2, 3), 2, TARRY_ALLOC_NOW, &array));
    return array;
}

TEST(an_element_of_any_dtype_is_written_read_and_made_an_array) {
    tarry_engine *engine = ENGINE(.workers = 1);
    for (tarry_dtype dtype = TARRY_I8; dtype <= TARRY_F64; dtype++) {
        const int64_t number = dtype >= TARRY_U8 && dtype <= TARRY_U64 ? 200 : -100;
        tarry_array *x = ready(create(engine, dtype)), *copy = NULL;
        const uint64_t version = tarry_array_version(x);
        ASSERT(tarry_element_try_write(x, AT(1, -1),
                                       &(tarry_value){TARRY_VALUE_INT, .integer = number}));
        ASSERT(tarry_array_version(x) > version);
        tarry_element element;
        ASSERT(tarry_element_try_read(x, AT(-1, 2), &element));
        const tarry_value value = tarry_element_value(&element);
        ASSERT(dtype >= TARRY_F16 ? value.real == (double)number : value.integer == number);

        char all[6 * 8], one[8];
        const size_t size = tarry_dtype_size(dtype);
        ASSERT_OK(tarry_element_to_array(engine, &element, &copy));
        ASSERT_OK(tarry_array_read(x, all, 6 * size, TARRY_FOREVER));
        ASSERT_OK(tarry_array_read(copy, one, size, TARRY_FOREVER));
        ASSERT(tarry_array_ndim(copy) == 0 && !memcmp(one, all + 5 * size, size));
        tarry_array_release(copy);
        tarry_array_release(x);
    }
    test_engine_finish(engine);
}

TEST(a_double_is_rounded_to_float32_as_by_a_cast) {
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_array *x = create(engine, TARRY_F32);
    const double reals[] = {0,
                            0.1,
                            0x1.000001p0,
                            0x1.000003p0,
                            0x1.0000010000001p0,
                            0x1.ffffffp0,
                            0x1.fffffefp127,
                            0x1.ffffffp127,
                            0x1p128,
                            0x1p-126,
                            0x1.fffffp-127,
                            1e-320};
    for (size_t i = 0; i < 2 * sizeof reals / sizeof *reals; i++) {
        const double real = i % 2 ? -reals[i / 2] : reals[i / 2], expected = (float)real;
        tarry_element element;
        ASSERT(
            tarry_element_try_write(x, AT(0, 0), &(tarry_value){TARRY_VALUE_FLOAT, .real = real}));
        ASSERT(tarry_element_try_read(x, AT(0, 0), &element));
        const double stored = tarry_element_value(&element).real;
        ASSERT_MSG(stored == expected && !signbit(stored) == !signbit(expected), "%a became %a",
                   real, stored);
    }
    tarry_array_release(x);
    test_engine_finish(engine);
}

TEST(an_element_is_left_to_ops_unless_all_is_simple) {
    tarry_engine *engine = ENGINE(.workers = 1);
    tarry_array *x = create(engine, TARRY_U8), *clone = NULL, *repeated = NULL;
    const tarry_value one = {TARRY_VALUE_INT, .integer = 1};
    tarry_element element;
    ASSERT(!tarry_element_try_read(x, AT(2, 0), &element) &&
           !tarry_element_try_write(x, AT(0, -4), &one));
    ASSERT(!tarry_element_try_read(NULL, AT(0, 0), &element) &&
           !tarry_element_try_read(x, NULL, &element));
    ASSERT(!tarry_element_try_write(x, AT(0, 0), &(tarry_value){TARRY_VALUE_INT, .integer = 256}));
    ASSERT_OK(tarry_array_view(x, 0, AT(4), AT(0), 1, &repeated));
    ASSERT(tarry_element_try_read(repeated, AT(3), &element) &&
           !tarry_element_try_write(repeated, AT(3), &one));

    tarry_mapping *mapping = NULL;
    ASSERT_OK(tarry_array_map(x, TARRY_READ, TARRY_FOREVER, &mapping));
    ASSERT(tarry_element_try_read(x, AT(0, 0), &element) &&
           !tarry_element_try_write(x, AT(0, 0), &one));
    tarry_mapping_release(mapping);
    ASSERT_OK(tarry_array_map(x, TARRY_WRITE, TARRY_FOREVER, &mapping));
    ASSERT(!tarry_element_try_read(x, AT(0, 0), &element));
    tarry_mapping_release(mapping);

    ASSERT_OK(tarry_array_clone(x, &clone));
    ASSERT(!tarry_element_try_write(ready(clone), AT(0, 0), &one));
    tarry_array_release(clone);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT(tarry_element_try_write(x, AT(0, 0), &one));
    tarry_array_release(repeated);
    tarry_array_release(x);
    test_engine_finish(engine);
}

static tarry_array *try_view(const char *name, tarry_array *x, const int64_t *list,
                             uint32_t count) {
    return tarry_try_view(tarry_table_find(name), x,
                          &(tarry_value){TARRY_VALUE_LIST, count, .list = list}, 1);
}

ARRAY_TEST(a_view_needs_no_scope_unless_it_copies_or_fails) {
    tarry_array *x = ARRAY(TARRY_I32, DIMS(2, 3), 1, 2, 3, 4, 5, 6);
    tarry_array *turned = try_view("permute_dims", x, AT(1, 0), 2),
                *flat = try_view("reshape", x, AT(-1), 1);
    ASSERT_ARRAY(turned, "(3, 2)", 1, 4, 2, 5, 3, 6);
    ASSERT(tarry_array_chunk(flat) == tarry_array_chunk(x) && tarry_array_ndim(flat) == 1);
    ASSERT(!try_view("reshape", turned, AT(6), 1) && !try_view("reshape", x, AT(5), 1));
    ASSERT(!try_view("index", x, AT(TARRY_INDEX_INTEGER, 2), 2) && !try_view("sum", x, AT(0), 1));
    ASSERT(!try_view("index", NULL, NULL, 0) && !tarry_try_view(NULL, x, NULL, 0));
    tarry_array_release(turned);
    tarry_array_release(flat);
}
