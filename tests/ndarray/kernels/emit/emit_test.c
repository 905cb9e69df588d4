/* Emitted loops against the interpreter, bit for bit. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ndarray/kernels/map/program.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/ndarray/kernels/elements.h"
#include "tests/ndarray/kernels/emit/eager_code.h"
#include "tests/support/test.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
    MOST_VIEWS = TARRY__MAX_STEPS * (TARRY__MAX_OPERANDS + 1),
    /* For each view, with a page on either side that cannot be touched. */
    ROOM = 1 << 16
};

typedef struct {
    tarry__function function;
    uint8_t operand_count;
    bool gives_bool;
} signature;

static const signature signatures[] = {
    {TARRY__FN_ADD, 2, false},       {TARRY__FN_SUBTRACT, 2, false},
    {TARRY__FN_MULTIPLY, 2, false},  {TARRY__FN_DIVIDE, 2, false},
    {TARRY__FN_WHERE, 3, false},     {TARRY__FN_IDENTITY, 1, false},
    {TARRY__FN_NEGATIVE, 1, false},  {TARRY__FN_ABS, 1, false},
    {TARRY__FN_SIGN, 1, false},      {TARRY__FN_SQUARE, 1, false},
    {TARRY__FN_SQRT, 1, false},      {TARRY__FN_RECIPROCAL, 1, false},
    {TARRY__FN_MAXIMUM, 2, false},   {TARRY__FN_MINIMUM, 2, false},
    {TARRY__FN_CLIP, 3, false},      {TARRY__FN_RELU, 1, false},
    {TARRY__FN_COPYSIGN, 2, false},  {TARRY__FN_FLOOR, 1, false},
    {TARRY__FN_CEIL, 1, false},      {TARRY__FN_TRUNC, 1, false},
    {TARRY__FN_ROUND, 1, false},     {TARRY__FN_EQUAL, 2, true},
    {TARRY__FN_NOT_EQUAL, 2, true},  {TARRY__FN_LESS, 2, true},
    {TARRY__FN_LESS_EQUAL, 2, true}, {TARRY__FN_ISNAN, 1, true},
    {TARRY__FN_ISINF, 1, true},      {TARRY__FN_ISFINITE, 1, true},
    {TARRY__FN_AND, 2, true},        {TARRY__FN_OR, 2, true},
    {TARRY__FN_XOR, 2, true},        {TARRY__FN_INVERT, 1, true},
    {TARRY__FN_TANH, 1, false}};

static const tarry_dtype dtypes[] = {TARRY_F32, TARRY_F64,  TARRY_BF16,
                                     TARRY_F16, TARRY_BOOL, TARRY_I32};

typedef struct {
    tarry__view view;
    int64_t strides[2];
    size_t bytes;
    char *before, *interpreted;
} operand;

typedef struct {
    uint64_t seed;
    char *memory;
    size_t page;
    int64_t shape[2];
    tarry_dtype usual;
    size_t oddness; /* one dtype in this many is not the usual one */
    size_t count, view_count;
    tarry__step steps[TARRY__MAX_STEPS];
    operand views[MOST_VIEWS];
} trial;

static size_t below(trial *test, size_t limit) {
    return element_random(&test->seed) % limit;
}

/* Sanitizers do not see what emitted code touches, so each view lies against a forbidden page. */
static trial *open_trial(int isa) {
    static trial test;
    tarry__isa_cap((tarry__isa)isa);
    test.seed = (uint64_t)isa;
    test.page = (size_t)sysconf(_SC_PAGESIZE);
    test.memory = mmap(NULL, MOST_VIEWS * (ROOM + test.page) + test.page, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT(test.memory != MAP_FAILED);
    for (size_t i = 0; i < MOST_VIEWS; i++)
        ASSERT_EQ(mprotect(test.memory + test.page + i * (ROOM + test.page), ROOM,
                           PROT_READ | PROT_WRITE),
                  0);
    return &test;
}

/* Makes some elements NaNs of any sign and payload, and half of those signalling. */
static void add_nans(trial *test, char *data, tarry_dtype dtype, int64_t count) {
    static const uint64_t exponents[TARRY__DTYPE_COUNT] = {[TARRY_F16] = 0x7c00,
                                                           [TARRY_BF16] = 0x7f80,
                                                           [TARRY_F32] = 0x7f800000,
                                                           [TARRY_F64] = UINT64_C(0x7ff) << 52};
    const size_t size = tarry__dtype_size(dtype), rarity = test->count > 2 ? 40 : 3;
    for (size_t i = below(test, rarity); i < (size_t)count; i += 1 + below(test, 2 * rarity)) {
        const uint64_t bits = element_random(&test->seed) | exponents[dtype];
        memcpy(data + i * size, &bits, size);
    }
}

static const tarry__view *new_view(trial *test, tarry_dtype dtype, int64_t row_stride,
                                   int64_t column_stride) {
    const int64_t count =
        (test->shape[0] - 1) * row_stride + (test->shape[1] - 1) * column_stride + 1;
    char *room = test->memory + test->page + test->view_count * (ROOM + test->page);
    operand *made = &test->views[test->view_count++];
    *made = (operand){.strides = {row_stride, column_stride},
                      .bytes = (size_t)count * tarry__dtype_size(dtype),
                      .before = elements_sample(dtype, count, element_random(&test->seed))};
    ASSERT(made->bytes <= ROOM);
    add_nans(test, made->before, dtype, count);
    made->view = (tarry__view){below(test, 4) ? room + ROOM - made->bytes : room, test->shape,
                               made->strides, 2, dtype};
    return &made->view;
}

/* Dense, with gaps between rows, with gaps between elements, or broadcast in one of three ways. */
static const tarry__view *any_view(trial *test, tarry_dtype dtype, bool is_store) {
    const int64_t columns = test->shape[1];
    const int64_t layouts[][2] = {{columns, 1},     {columns, 1},     {columns, 1},
                                  {columns + 3, 1}, {2 * columns, 2}, {0, 0},
                                  {0, 0},           {0, 1},           {1, 0}};
    const int64_t *layout = layouts[below(test, is_store ? 5 : COUNT(layouts))];
    return new_view(test, dtype, layout[0], layout[1]);
}

static tarry_dtype often(trial *test, tarry_dtype usual) {
    return below(test, test->oddness) ? usual : dtypes[below(test, COUNT(dtypes))];
}

/* As an op would choose its loop for operands of that dtype. */
static tarry__step step_for(const signature *chosen, tarry_dtype dtype) {
    const tarry__function function = chosen->function;
    if (!tarry__find_loop(function, TARRY_F32))
        dtype = TARRY_BOOL;
    const tarry_dtype compute = tarry__find_loop(function, dtype) ? dtype : TARRY_F32;
    return (tarry__step){{tarry__find_loop(function, compute),
                          chosen->operand_count,
                          {function == TARRY__FN_WHERE ? TARRY_BOOL : compute, compute, compute},
                          chosen->gives_bool ? TARRY_BOOL : compute},
                         .dtype = chosen->gives_bool ? TARRY_BOOL : dtype,
                         .function = function};
}

/* Some steps name a view again, to read what was stored or to store on what was read. */
static const tarry__view *old_or_new_view(trial *test, tarry_dtype dtype, bool is_store) {
    const operand *old = test->view_count ? &test->views[below(test, test->view_count)] : NULL;
    if (old && below(test, 3) == 0 && (!is_store || (old->strides[0] && old->strides[1])))
        return &old->view;
    return any_view(test, dtype, is_store);
}

/* A wide program makes many values first, and uses them late. */
static void add_random_step(trial *test, size_t index, bool is_wide) {
    const size_t choices = is_wide || below(test, 2) ? 5 : COUNT(signatures);
    const tarry_dtype dtype = often(test, test->usual);
    tarry__step *step = &test->steps[index];
    *step = step_for(&signatures[below(test, choices)], dtype);
    step->dtype = often(test, step->dtype);
    for (size_t i = 0; i < step->loop.operand_count; i++) {
        if (index > 0 && (is_wide ? index > 20 : below(test, 3) > 0))
            step->operands[i].step = below(test, index);
        else
            step->operands[i].view = old_or_new_view(
                test, often(test, step->loop.operands[i] == TARRY_BOOL ? TARRY_BOOL : dtype),
                false);
    }
    if (index == test->count - 1 || below(test, 4) < 1 + 2 * (size_t)is_wide)
        step->store = old_or_new_view(test, often(test, step->dtype), true);
}

static void run(trial *test, tarry__code_cache *code) {
    for (operand *at = test->views; at < test->views + test->view_count; at++)
        memcpy(at->view.data, at->before, at->bytes);
    tarry__program_run(NULL, code, test->steps, test->count);
}

static void compare_and_clear(trial *test, const char *name, size_t number) {
    operand *end = test->views + test->view_count;
    run(test, NULL);
    for (operand *at = test->views; at < end; at++) {
        ASSERT((at->interpreted = malloc(at->bytes)));
        memcpy(at->interpreted, at->view.data, at->bytes);
    }
    run(test, eager_code());
    for (operand *at = test->views; at < end; at++) {
        ASSERT_MSG(memcmp(at->interpreted, at->view.data, at->bytes) == 0,
                   "%s %zu differs in view %td, with dtype %d", name, number, at - test->views,
                   test->usual);
        free(at->before);
        free(at->interpreted);
    }
    test->view_count = 0;
}

static void expect_loops(unsigned least) {
    const unsigned emitted = eager_code()->clock;
    ASSERT(tarry__emitted_vector_bytes() && !tarry__code_pages_are_forbidden() ? emitted >= least
                                                                               : emitted == 0);
}

/* Only the two best have an emitter, and on arm64 there is one without. */
#define BEST_ISAS (TARRY__ISA_COUNT > 1 ? 2 : 1)

/* A step with dense operands alone would run its precompiled loop, so the rows have gaps. */
TEST_LOOP(each_function_gives_the_bits_of_its_loop, BEST_ISAS) {
    trial *test = open_trial(TARRY__ISA_COUNT - 1 - _i);
    test->shape[0] = 3;
    test->shape[1] = 301;
    test->count = 1;
    for (size_t i = 0; i < 4 * COUNT(signatures); i++) {
        tarry__step *step = test->steps;
        *step = step_for(&signatures[i / 4], test->usual = dtypes[i % 4]);
        for (size_t j = 0; j < step->loop.operand_count; j++)
            step->operands[j].view = new_view(
                test, step->loop.operands[j] == TARRY_BOOL ? TARRY_BOOL : test->usual, 302, 1);
        step->store = new_view(test, step->dtype, 303, 1);
        compare_and_clear(test, "function", step->function);
    }
    expect_loops(100);
}

TEST_LOOP(random_programs_give_the_bits_of_the_interpreter, BEST_ISAS) {
    trial *test = open_trial(TARRY__ISA_COUNT - 1 - _i);
    for (size_t round = 0; round < 600; round++) {
        const bool is_wide = round % 10 == 0;
        test->shape[0] = 1 + (int64_t)below(test, 4);
        test->shape[1] = 1 + (int64_t)below(test, round % 16 == 1 ? 900 : round % 2 ? 160 : 40);
        test->usual = dtypes[below(test, 4)];
        test->oddness = below(test, 2) ? 8 : 1000;
        test->count = is_wide ? TARRY__MAX_STEPS : 1 + below(test, 12);
        for (size_t i = 0; i < test->count; i++)
            add_random_step(test, i, is_wide);
        compare_and_clear(test, "round", round);
    }
    expect_loops(600);
}
