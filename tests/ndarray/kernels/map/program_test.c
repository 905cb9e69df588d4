/* Random programs over random layouts, against their steps run singly on dense copies. */
#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/map/loop.h"
#include "ndarray/kernels/map/program.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/ndarray/kernels/elements.h"
#include "tests/ndarray/kernels/emit/eager_code.h"
#include "tests/ndarray/kernels/random_views.h"
#include "tests/ndarray/kernels/reversed_team.h"
#include "tests/support/test.h"

typedef struct {
    uint64_t seed;
    int64_t shape[RANDOM_MAX_NDIM], strides[RANDOM_MAX_NDIM];
    size_t ndim, view_count;
    tarry__step steps[TARRY__MAX_STEPS];
    tarry__view expected[TARRY__MAX_STEPS];
    random_view views[TARRY__MAX_STEPS * (TARRY__MAX_OPERANDS + 1)];
} trial;

static size_t below(trial *test, size_t limit) {
    return element_random(&test->seed) % limit;
}

static tarry_dtype often(trial *test, tarry_dtype usual) {
    return below(test, 4) ? usual : (tarry_dtype)(TARRY_BOOL + below(test, 15));
}

static const tarry__view *new_view(trial *test, tarry_dtype dtype, bool may_broadcast) {
    random_view *made = &test->views[test->view_count++];
    random_view_init(made, dtype, test->shape, test->ndim, may_broadcast, &test->seed);
    return &made->view;
}

/* The caller frees the data. */
static tarry__view dense_copy(const trial *test, const tarry__view *from, tarry_dtype dtype) {
    size_t bytes = (size_t)tarry__shape_size(test->shape, test->ndim) * tarry__dtype_size(dtype);
    tarry__view dense = {malloc(bytes), test->shape, test->strides, test->ndim, dtype};
    ASSERT(dense.data);
    if (from)
        tarry__copy(NULL, &dense, from);
    return dense;
}

static void add_step(trial *test, size_t index, bool is_last) {
    static const struct {
        tarry__function function;
        tarry_dtype dtype;
        size_t operand_count;
    } choices[] = {{TARRY__FN_ADD, TARRY_F32, 2},      {TARRY__FN_MULTIPLY, TARRY_F32, 2},
                   {TARRY__FN_TANH, TARRY_F32, 1},     {TARRY__FN_SIN, TARRY_F64, 1},
                   {TARRY__FN_CLIP, TARRY_F64, 3},     {TARRY__FN_SUBTRACT, TARRY_I8, 2},
                   {TARRY__FN_MULTIPLY, TARRY_C64, 2}, {TARRY__FN_DIVIDE, TARRY_C128, 2}};
    size_t choice = below(test, sizeof choices / sizeof *choices);
    tarry_dtype dtype = choices[choice].dtype;
    tarry__step *step = &test->steps[index];
    step->loop = (tarry__loop){tarry__find_loop(choices[choice].function, dtype),
                               choices[choice].operand_count,
                               {dtype, dtype, dtype},
                               dtype};
    step->function = choices[choice].function;
    step->dtype = often(test, dtype);
    step->store =
        is_last || below(test, 3) == 0 ? new_view(test, often(test, step->dtype), false) : NULL;

    const void *operands[TARRY__MAX_OPERANDS];
    for (size_t i = 0; i < step->loop.operand_count; i++) {
        tarry__step_input *operand = &step->operands[i];
        if (index > 0 && below(test, 3) > 0)
            *operand = (tarry__step_input){NULL, below(test, index)};
        else if (step->store && below(test, 4) == 0)
            operand->view = step->store;
        else
            operand->view = new_view(test, often(test, dtype), true);
        operands[i] =
            dense_copy(test, operand->view ? operand->view : &test->expected[operand->step], dtype)
                .data;
    }
    tarry__view raw = dense_copy(test, NULL, dtype);
    tarry__loop_run(&step->loop, raw.data, operands, tarry__view_size(&raw));
    test->expected[index] = dense_copy(test, &raw, step->dtype);
    free(raw.data);
    for (size_t i = 0; i < step->loop.operand_count; i++)
        free((void *)operands[i]);
}

static void check_store(const trial *test, size_t index) {
    const tarry__view *store = test->steps[index].store;
    tarry__view actual = dense_copy(test, store, store->dtype);
    tarry__view expected = dense_copy(test, &test->expected[index], store->dtype);
    size_t bytes = (size_t)tarry__view_size(store) * tarry__dtype_size(store->dtype);
    ASSERT_MSG(memcmp(actual.data, expected.data, bytes) == 0, "step %zu differs", index);
    free(actual.data);
    free(expected.data);
}

TEST_LOOP(a_program_gives_the_bits_of_its_steps, TARRY__ISA_COUNT) {
    tarry__isa_cap(_i);
    static trial test;
    test.seed = (uint64_t)_i;
    for (size_t round = 0; round < 128; round++) {
        size_t count = round % 2 ? 1 : round % 16 ? 1 + round / 2 % 12 : TARRY__MAX_STEPS;
        test.view_count = 0;
        test.ndim = random_shape(test.shape, &test.seed);
        tarry__dense_strides(test.strides, test.shape, test.ndim);
        for (size_t i = 0; i < count; i++)
            add_step(&test, i, i == count - 1);
        tarry__program_run(&(tarry__team){split_in_reverse, &(int){0}, .workers = 2},
                           round / 2 % 3 ? NULL : eager_code(), test.steps, count);
        for (size_t i = 0; i < count; i++) {
            if (test.steps[i].store)
                check_store(&test, i);
            free(test.expected[i].data);
        }
        for (size_t i = 0; i < test.view_count; i++)
            free(test.views[i].memory);
    }
}
