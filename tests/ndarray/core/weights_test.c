/* Packed copies of weights: when they are made, that every kind of write ends them, and their
 * budget.
 */
#include "engine/engine.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/support/arrays.h"

enum {
    ROWS = 30,
    SIDE = 320,
    USES = 4
};

static uint64_t packed_bytes(void) {
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    return atomic_load(&engine->packed.bytes);
}

static tarry_array *filled(int64_t rows, int64_t columns, double value) {
    return tarry_op_full(scope, DIMS(rows, columns), value, TARRY_F32);
}

static void assert_sums(tarry_array *weight, double each) {
    const int64_t depth = tarry_array_shape(weight)[0];
    for (int use = 0; use < USES; use++) {
        tarry_array *y = tarry_op_matmul(scope, filled(ROWS, depth, 1), weight);
        ASSERT_ARRAY(tarry_op_min(scope, y, NO_DIMS, false), "()", each * (double)depth);
        ASSERT_ARRAY(tarry_op_max(scope, y, NO_DIMS, false), "()", each * (double)depth);
    }
}

static void fill_floats(float *data, float value) {
    for (int i = 0; i < SIDE * SIDE; i++)
        data[i] = value;
}

ARRAY_TEST(every_kind_of_write_ends_a_packed_copy) {
    tarry_array *w = filled(SIDE, SIDE, 1);
    assert_sums(w, 1);
    ASSERT_EQ(packed_bytes(), sizeof(float) * SIDE * SIDE);

    tarry_op_add_into(scope, w, w, w);
    ASSERT_EQ(packed_bytes(), 0);
    assert_sums(w, 2);

    static float values[SIDE * SIDE];
    fill_floats(values, 3);
    ASSERT_OK(tarry_array_write(w, values, sizeof values));
    assert_sums(w, 3);

    tarry_mapping *mapping = NULL;
    ASSERT_OK(tarry_array_map(w, TARRY_WRITE, TARRY_FOREVER, &mapping));
    fill_floats(tarry_mapping_data(mapping), 4);
    tarry_mapping_release(mapping);
    assert_sums(w, 4);

    for (int64_t row = 0; row < SIDE; row++)
        tarry_op_copy_into(scope, tarry_op_slice(scope, w, 0, row, row + 1, 1),
                           SCALAR(TARRY_F32, 5));
    assert_sums(w, 5);

    tarry_op_matmul_into(scope, w, filled(SIDE, SIDE, 0.125), w);
    assert_sums(w, 5 * SIDE / 8.0);
}

ARRAY_TEST(clones_share_a_packed_copy_until_one_is_written) {
    tarry_array *w = filled(SIDE, SIDE, 1), *clone = tarry_op_clone(scope, w);
    assert_sums(w, 1);
    assert_sums(clone, 1);
    ASSERT_EQ(packed_bytes(), sizeof(float) * SIDE * SIDE);
    tarry_op_add_into(scope, w, w, w);
    assert_sums(w, 2);
    assert_sums(clone, 1);
    ASSERT_OK(tarry_scope_reset(scope));
    ASSERT_EQ(packed_bytes(), 0);
}

ARRAY_TEST(the_tiles_of_a_pipeline_are_one_use) {
    tarry_array *x = filled(1024, 64, 1), *w = filled(64, 1024, 1);
    for (int use = 1; use <= USES; use++) {
        tarry_scope *in = tarry_scope_open(engine);
        ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
        tarry_array *product = tarry_op_matmul(in, x, w);
        tarry_array *y = tarry_op_softmax(in, product, -1);
        tarry_scope_drop(in, product);
        ASSERT_ARRAY(tarry_op_max(in, y, NO_DIMS, false), "()", 1.0 / 1024);
        ASSERT_OK(tarry_scope_close(in));
        ASSERT_EQ(packed_bytes(), use < 3 ? 0 : sizeof(float) * 64 * 1024);
    }
}

ARRAY_TEST(filters_of_small_images_are_kept_beyond_half_of_a_model) {
    tarry_array *weights[3], *x = tarry_op_ones(scope, DIMS(1, 512, 3, 3), TARRY_F32);
    for (int i = 0; i < 3; i++)
        weights[i] = tarry_op_full(scope, DIMS(512, 512, 3, 3), i, TARRY_F32);
    for (int use = 0; use < USES; use++) {
        for (int i = 0; i < 3; i++)
            ASSERT_OK(tarry_array_wait_to_read(
                tarry_op_conv(scope, x, weights[i], NULL, NO_DIMS, NO_DIMS, NO_DIMS, 1),
                TARRY_FOREVER));
    }
    ASSERT_EQ(packed_bytes(), tarry__kernels->has_fma ? sizeof(float) * 3 * 512 * 512 * 9 : 0);
}

ARRAY_TEST(packed_copies_take_at_most_half_of_a_large_model_and_can_be_trimmed) {
    tarry_array *weights[10];
    const uint64_t each = sizeof(float) << 20;
    for (int i = 0; i < 10; i++)
        weights[i] = filled(1024, 1024, i);
    tarry_array *x = filled(13, 1024, 1);
    for (int use = 0; use < USES; use++) {
        for (int i = 0; i < 10; i++)
            ASSERT_OK(tarry_array_wait_to_read(
                tarry_op_matmul(scope, x, tarry_op_matrix_transpose(scope, weights[i])),
                TARRY_FOREVER));
    }
    ASSERT_EQ(packed_bytes(), 5 * each);
    ASSERT(test_stats(engine).live_bytes < 11 * each &&
           test_stats(engine).cached_bytes >= 5 * each);
    ASSERT_OK(tarry_engine_trim(engine));
    ASSERT_EQ(packed_bytes(), 0);
    assert_sums(weights[1], 1);
}
