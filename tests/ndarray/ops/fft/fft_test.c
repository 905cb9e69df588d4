/* The tables that Fourier transforms keep in their engine. */
#include "engine/engine.h"
#include "tests/support/arrays.h"

enum {
    LIMIT = 16 << 20
};

static uint64_t table_bytes(void) {
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    return atomic_load(&engine->tables.bytes);
}

/* Every term of an impulse's spectrum is 1. */
static tarry_array *spectrum_of(int64_t length) {
    return tarry_op_fft_rfft(scope, ARRAY(TARRY_F64, DIMS(1), 1), length, 0, 0);
}

static void assert_flat(tarry_array *spectrum) {
    tarry_array *errors =
        tarry_op_abs(scope, tarry_op_subtract(scope, spectrum, SCALAR(TARRY_F64, 1)));
    ASSERT_ARRAY(
        tarry_op_all(scope, tarry_op_less(scope, errors, SCALAR(TARRY_F64, 1e-14)), NO_DIMS, false),
        "()", 1);
}

ARRAY_TEST(tables_are_made_once_and_count_as_cached_until_a_trim) {
    assert_flat(spectrum_of(1009));
    const uint64_t bytes = table_bytes();
    ASSERT(bytes > 1009 * sizeof(double));
    assert_flat(spectrum_of(1009));
    ASSERT_OK(tarry_scope_reset(scope));
    ASSERT_EQ(table_bytes(), bytes);
    ASSERT_EQ(settled_stats().live_bytes, 0);
    ASSERT(settled_stats().cached_bytes >= bytes);
    ASSERT_OK(tarry_engine_trim(engine));
    ASSERT_EQ(table_bytes(), 0);
    assert_flat(spectrum_of(1009));
}

static void use_many_lengths_at_once(void) {
    tarry_array *spectra[160];
    for (int64_t i = 0; i < 160; i++)
        spectra[i] = spectrum_of(4200 + i / 2);
    for (size_t i = 0; i < 160; i++)
        assert_flat(spectra[i]);
    ASSERT(table_bytes() > 0 && table_bytes() <= LIMIT / 16);
    ASSERT_OK(tarry_scope_reset(scope));
    assert_flat(spectrum_of(40009)); /* whose tables are too large to keep */
    ASSERT(table_bytes() <= LIMIT / 16);
}

TEST(tables_take_a_small_share_of_a_memory_limit) {
    with_engine((tarry_engine_options){.workers = 3, .memory_limit = LIMIT},
                use_many_lengths_at_once);
}

static void ask_for_too_much(void) {
    tarry_array *to = tarry_op_ones(scope, DIMS(200004), TARRY_C128);
    tarry_op_fft_rfft_into(scope, to, ARRAY(TARRY_F64, DIMS(1), 5), 400006, 0, 0);
    ASSERT_ERROR(tarry_array_wait_to_read(to, TARRY_FOREVER), TARRY_ERR_NO_MEMORY, "fft_rfft");
    ASSERT_OK(tarry_array_recover(to, TARRY_FOREVER));
    assert_flat(to);
}

TEST(a_transform_that_lacks_scratch_leaves_its_destination_whole) {
    with_engine((tarry_engine_options){.workers = 2, .memory_limit = LIMIT}, ask_for_too_much);
}
