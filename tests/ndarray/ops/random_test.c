/* The random ops through their public wrappers. tests/ndarray/kernels checks their distributions.
 */
#include <math.h>

#include "tests/ndarray/ops/numbers.h"

#define LARGE 100000

/* Every distribution, each large enough to be split, has a say in the result. */
static tarry_array *draw_each(tarry_scope *scope, tarry_generator *generator) {
    tarry_array *low = tarry_op_uniform(scope, generator, DIMS(LARGE, 1, 1), 0, 1, TARRY_F32);
    tarry_array *bell = tarry_op_normal(scope, generator, DIMS(LARGE, 1, 1), 0, 1, TARRY_F64);
    tarry_array *picks = tarry_op_integers(scope, generator, DIMS(LARGE), 0, LARGE, TARRY_I32);
    tarry_array *order = tarry_op_permutation(scope, generator, LARGE);
    return tarry_op_matmul(scope, tarry_op_take(scope, low, picks, 0),
                           tarry_op_take(scope, bell, order, 0));
}

TEST(random_bits_do_not_depend_on_the_workers) {
    assert_repeatable(draw_each);
}

/* Each use queues more unrelated work before and between its draws than the one before. */
static tarry_array *draw_among_other_work(tarry_scope *scope, tarry_generator *generator) {
    static int64_t uses;
    tarry_generator *other = NULL;
    ASSERT_OK(tarry_generator_create(7, &other));
    tarry_array *draws[2];
    for (size_t i = 0; i < 2; i++) {
        for (int64_t extra = 0; extra < uses; extra++)
            tarry_op_exp(scope, tarry_op_normal(scope, other, DIMS(LARGE), 0, 1, TARRY_F32));
        draws[i] = tarry_op_normal(scope, generator, DIMS(LARGE), 0, 1, TARRY_F32);
    }
    uses++;
    tarry_generator_release(other);
    return tarry_op_concat(scope, draws, 2, 0);
}

TEST(random_bits_do_not_depend_on_unrelated_ops) {
    assert_repeatable(draw_among_other_work);
}

static double draw_once(tarry_scope *scope, tarry_generator *generator) {
    double *numbers =
        to_numbers(scope, tarry_op_uniform(scope, generator, NULL, 0, 5, 6, TARRY_F64));
    double number = numbers[0];
    free(numbers);
    ASSERT(number >= 5 && number < 6);
    return number;
}

TEST(each_seed_and_each_call_gives_new_numbers) {
    workspace space = open_workspace(2);
    tarry_generator *one = NULL, *other = NULL;
    ASSERT_OK(tarry_generator_create(1, &one));
    ASSERT_OK(tarry_generator_create(1 + (UINT64_C(1) << 63), &other));
    double first = draw_once(space.scope, one);
    ASSERT(first != draw_once(space.scope, one));
    ASSERT(first != draw_once(space.scope, other));
    tarry_generator_release(one);
    tarry_generator_release(other);
    close_workspace(space);
}

TEST(a_generator_goes_on_from_the_state_that_it_is_given) {
    workspace space = open_workspace(2);
    tarry_generator *one = NULL, *other = NULL;
    ASSERT_OK(tarry_generator_create(UINT64_MAX, &one));
    ASSERT_OK(tarry_generator_create(2, &other));
    double first = draw_once(space.scope, one);
    uint64_t seed = 0, count = 0;
    ASSERT_OK(tarry_generator_get_state(one, &seed, &count));
    ASSERT(seed == UINT64_MAX && count == 1);
    ASSERT_OK(tarry_generator_set_state(other, seed, count));
    ASSERT(draw_once(space.scope, other) == draw_once(space.scope, one));
    ASSERT_OK(tarry_generator_set_state(one, seed, 0));
    ASSERT(draw_once(space.scope, one) == first);
    ASSERT_ERROR(tarry_generator_get_state(one, &seed, NULL), TARRY_ERR_INVALID, "count");
    ASSERT_ERROR(tarry_generator_set_state(NULL, 0, 0), TARRY_ERR_INVALID, "generator");
    tarry_generator_release(one);
    tarry_generator_release(other);
    close_workspace(space);
}

/* Makes a call, which must fail. */
#define ASSERT_REFUSED(call, code, part)                                                           \
    ASSERT_ERROR(((void)(call), tarry_scope_reset(scope)), code, part)

TEST(random_ops_take_the_edges_of_their_arguments_and_no_more) {
    workspace space = open_workspace(1);
    tarry_scope *scope = space.scope;
    tarry_generator *random = NULL;
    ASSERT_OK(tarry_generator_create(1, &random));
    assert_numbers(scope, tarry_op_integers(scope, random, DIMS(2), 255, 256, TARRY_U8), "(2,)",
                   NUMBERS(255, 255));
    assert_numbers(scope, tarry_op_normal(scope, random, DIMS(2), 3, 0, TARRY_BF16), "(2,)",
                   NUMBERS(3, 3));
    assert_numbers(scope, tarry_op_permutation(scope, random, 0), "(0,)", NULL, 0);

    const tarry_code invalid = TARRY_ERR_INVALID;
    ASSERT_REFUSED(tarry_op_uniform(scope, random, DIMS(2), 2, 1, TARRY_F32), invalid, "[2, 1)");
    ASSERT_REFUSED(tarry_op_uniform(scope, random, DIMS(2), 0, 1e6, TARRY_F16), invalid, "float16");
    ASSERT_REFUSED(tarry_op_uniform(scope, random, DIMS(2), 0, 1, TARRY_I32), invalid, "int32");
    ASSERT_REFUSED(tarry_op_uniform(scope, random, DIMS(-2), 0, 1, TARRY_F32), invalid, "negative");
    ASSERT_REFUSED(tarry_op_uniform(scope, NULL, DIMS(2), 0, 1, TARRY_F32), invalid, "generator");
    ASSERT_REFUSED(tarry_op_normal(scope, random, DIMS(2), 0, -1, TARRY_F32), invalid, "std -1");
    ASSERT_REFUSED(tarry_op_normal(scope, random, DIMS(2), NAN, 1, TARRY_F32), invalid, "finite");
    ASSERT_REFUSED(tarry_op_integers(scope, random, DIMS(2), 3, 3, TARRY_I32), invalid, "empty");
    ASSERT_REFUSED(tarry_op_integers(scope, random, DIMS(2), 0, 257, TARRY_U8), TARRY_ERR_LIMIT,
                   "[0, 257) does not fit in uint8");
    ASSERT_REFUSED(tarry_op_integers(scope, random, DIMS(2), -1, 1, TARRY_U64), TARRY_ERR_LIMIT,
                   "uint64");
    ASSERT_REFUSED(tarry_op_permutation(scope, random, -1), invalid, "n is -1");
    ASSERT_REFUSED(tarry_op_permutation(scope, random, INT64_MAX), TARRY_ERR_LIMIT, "overflows");
    tarry_generator_release(random);
    close_workspace(space);
}
