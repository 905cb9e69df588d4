/* Plans serve any sizes, and only the programs that they were made for. */
#include "tests/ndarray/plan/stalled.h"

static tarry_array *full(double value, int64_t rows, int64_t columns) {
    tarry_array *array = OP(full, DIMS(rows, columns), value, TARRY_F32);
    ASSERT_OK(tarry_array_wait_to_read(array, TARRY_FOREVER));
    return array;
}

static uint64_t resume_and_count_plans(void) {
    resume();
    return test_stats(engine).plans_made - before.plans_made;
}

FUSION_TEST(attention_over_a_growing_cache_is_planned_once) {
    tarry_array *q = full(1, 64, 16), *keys = full(2, 512, 16), *values = full(3, 512, 16);
    uint64_t later_plans = 0;
    for (int64_t length = 300; length < 320; length++) {
        tarry_array *k = OP(slice, keys, 0, length % 7, length % 7 + length, 1);
        tarry_array *v = OP(slice, values, 0, 0, length, 1);
        tarry_array *scale = full((double)length, 1, 1);
        stall();
        tarry_array *scores = OP(matmul, q, OP(matrix_transpose, k));
        tarry_array *scaled = OP(divide, scores, scale), *shares = OP(softmax, scaled, -1);
        tarry_array *mixed = OP(matmul, shares, v);
        DROP(scores), DROP(scaled), DROP(shares);
        const uint64_t plans = resume_and_count_plans();
        later_plans += length > 300 ? plans : 0;
        ASSERT_FUSED("matmul + divide + softmax + matmul");
        double *numbers = to_numbers(scope, mixed);
        ASSERT_NEAR(numbers[0], 3, 1e-4);
        free(numbers);
    }
    ASSERT_EQ(later_plans, 0);
}

/* Doubles `x` ten times, and keeps the steps that the mask names. Gives the plans made. */
static uint64_t run_chain(tarry_array *x, uint32_t kept) {
    tarry_array *steps[11] = {x};
    stall();
    for (size_t i = 1; i <= 10; i++)
        steps[i] = OP(add, steps[i - 1], steps[i - 1]);
    for (size_t step = 0; step < 10; step++) {
        if (!(kept >> step & 1))
            DROP(steps[step + 1]);
    }
    const uint64_t plans = resume_and_count_plans();
    for (size_t step = 0; step < 10; step++) {
        if (kept >> step & 1) {
            float third;
            tarry_array *part = OP(slice, steps[step + 1], 0, 3, 4, 1);
            ASSERT_OK(tarry_array_read(part, &third, sizeof third, TARRY_FOREVER));
            ASSERT_NEAR(third, 6 << step, 0);
            DROP(part);
            DROP(steps[step + 1]);
        }
    }
    return plans;
}

FUSION_TEST(other_live_values_get_another_plan_and_the_oldest_plans_go) {
    tarry_array *x = ramp(1 << 13);
    uint64_t first_round = 0, second_round = 0;
    for (uint32_t kept = 1; kept < 1024; kept++)
        first_round += run_chain(x, kept);
    ASSERT_EQ(run_chain(x, 1023), 0);
    for (uint32_t kept = 1; kept < 16; kept++)
        second_round += run_chain(x, kept);
    ASSERT(first_round >= 1023);
    ASSERT(second_round > 0);
}
