/* Programs that the planner need not make, run on the CPU and on a GPU from the same bytes. */
#include <float.h>
#include <math.h>

#include "ndarray/kernels/device/map.h"
#include "ndarray/kernels/device/reduce.h"
#include "ndarray/kernels/device/walk.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/map/program.h"
#include "ndarray/ops/table.h"
#include "tests/cuda/table.h"
#include "tests/support/samples.h"

enum {
    MEMORY_BYTES = 4 << 20,
    MOST_VIEWS = 256,
    SAMPLES = 48
};

/* All views lie in `memory`, and in its copy while a GPU works on them. */
static _Alignas(256) char memory[MEMORY_BYTES], from_gpu[MEMORY_BYTES];
static size_t used, view_count;
static tarry__view views[MOST_VIEWS];
static char *on_gpu;

static tarry__step steps[TARRY__MAX_STEPS];
static size_t step_count, launches;
static bool forces_wide_positions;

static void launch(tarry__launcher *self, tarry__recipe recipe, int64_t blocks, int threads,
                   const void *arguments, size_t size) {
    (void)self;
    tarry__walk_key key;
    memcpy(&key, recipe.key, recipe.key_size);
    key.is_wide |= forces_wide_positions;
    char *text;
    size_t length;
    FILE *source = open_memstream(&text, &length);
    fputs("#include \"dialect.h\"\n", source);
    recipe.write(source, &key);
    fprintf(source, "typedef char sizes_agree[sizeof(arguments) == %zu ? 1 : -1];\n", size);
    ASSERT_EQ(fclose(source), 0);
    tarry__backend_kernel *kernel;
    CALL(compile, text, &kernel, &(bool){false});
    CALL(launch, kernel, (uint32_t)blocks, (uint32_t)threads, arguments, size);
    finish(TARRY__COMPUTE);
    backend->unload(context, kernel);
    free(text);
    launches++;
}

static size_t reserve(size_t size) {
    const size_t offset = used;
    used += (size + 255) / 256 * 256;
    ASSERT(used <= MEMORY_BYTES);
    return offset;
}

static void *borrow(tarry__launcher *self, size_t size) {
    (void)self;
    return on_gpu + reserve(size);
}

static tarry__launcher launcher = {.launch = launch, .borrow = borrow};

static tarry__view *new_view(tarry_dtype dtype, const int64_t *shape, size_t ndim) {
    static int64_t layouts[MOST_VIEWS][2][TARRY_MAX_NDIM];
    ASSERT(view_count < MOST_VIEWS);
    int64_t(*layout)[TARRY_MAX_NDIM] = layouts[view_count];
    memcpy(layout[0], shape, ndim * sizeof *shape);
    tarry__dense_strides(layout[1], shape, ndim);
    const size_t size = (size_t)tarry__shape_size(shape, ndim) * tarry__dtype_size(dtype);
    views[view_count] = (tarry__view){memory + reserve(size), layout[0], layout[1], ndim, dtype};
    return &views[view_count++];
}

#define VIEW(dtype, ...)                                                                           \
    new_view(dtype, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

static tarry__view *scrambled(tarry__view *view) {
    static uint32_t state = 1;
    for (int64_t i = 0; i < tarry__view_size(view); i++) {
        const double value = (state = state * 1664525 + 1013904223) * 0x1p-30 - 2;
        tarry__cast_run(tarry__view_at(view, i), view->dtype, 1, &value, TARRY_F64, 1, 1);
    }
    return view;
}

static void move_views(const char *from, char *to) {
    for (size_t i = 0; i < view_count; i++)
        views[i].data = to + ((char *)views[i].data - from);
}

static void go_to_gpu(void) {
    on_gpu = upload(memory, MEMORY_BYTES);
    move_views(memory, on_gpu);
    launches = 0;
}

static void come_back(void) {
    move_views(on_gpu, memory);
    take(from_gpu, on_gpu, MEMORY_BYTES);
}

static uint64_t bits_at(const char *base, const tarry__view *view, int64_t index) {
    uint64_t bits = 0;
    memcpy(&bits, base + ((char *)tarry__view_at(view, index) - memory),
           tarry__dtype_size(view->dtype));
    return bits;
}

/* The sum of the bounds of the CPU and of CUDA. Those of the activations are absolute. */
static bool is_near(tarry__function function, tarry_dtype dtype, uint64_t actual,
                    uint64_t expected) {
    const bool is_exact =
        (function < TARRY__FN_HYPOT || function > TARRY__FN_SILU || function == TARRY__FN_RELU) &&
        function != TARRY__FN_POW && function != TARRY__FN_FLOOR_DIVIDE;
    if (is_exact || dtype < TARRY_F16)
        return test_is_close(dtype, actual, expected, 0);
    const bool is_absolute = function == TARRY__FN_LOGADDEXP || function >= TARRY__FN_GELU;
    const uint64_t distance = actual > expected ? actual - expected : expected - actual;
    const double tolerance = 8 * (dtype == TARRY_F64 ? DBL_EPSILON : FLT_EPSILON);
    return distance <= (dtype < TARRY_F32 ? 1 : 8) ||
           test_is_close(dtype, actual, expected, is_absolute ? tolerance : 0);
}

static void compare_store(const tarry__step *step) {
    const tarry__view *store = step->store;
    for (int64_t i = 0; i < tarry__view_size(store); i++) {
        const uint64_t actual = bits_at(from_gpu, store, i), expected = bits_at(memory, store, i);
        ASSERT_MSG(is_near(step->function, store->dtype, actual, expected),
                   "function %d from %s to %s gives %#llx at %lld, not %#llx", step->function,
                   tarry_dtype_name(step->loop.operands[0]), tarry_dtype_name(store->dtype),
                   (unsigned long long)actual, (long long)i, (unsigned long long)expected);
    }
}

static void compare_program(void) {
    if (step_count == 0)
        return;
    go_to_gpu();
    tarry__device_map(&launcher, steps, step_count);
    come_back();
    tarry__program_run(NULL, NULL, steps, step_count);
    for (size_t i = 0; i < step_count; i++) {
        if (steps[i].store)
            compare_store(&steps[i]);
    }
    step_count = 0;
}

/* Appends the step that the op makes of those inputs, with no store. */
static tarry__step *add_step(const char *name, const tarry__view *const *inputs, size_t count) {
    if (step_count == TARRY__MAX_STEPS)
        compare_program();
    tarry__view copies[TARRY__MAX_OPERANDS];
    for (size_t i = 0; i < count; i++)
        copies[i] = *inputs[i];
    const tarry_op *op = tarry_table_find(name);
    const tarry__call call = {
        .op = op, .rules = tarry__rules_of(op), .input_count = count, .inputs = copies};
    tarry__step *step = &steps[step_count++];
    call.rules->step(&call, step);
    for (size_t i = 0; i < step->loop.operand_count; i++)
        step->operands[i].view = inputs[step->operands[i].view - copies];
    return step;
}

#define STEP(name, ...)                                                                            \
    add_step(name, (const tarry__view *[]){__VA_ARGS__},                                           \
             sizeof((const tarry__view *[]){__VA_ARGS__}) / sizeof(void *))

static void store_pairs(tarry__step *step) {
    step->store = VIEW(step->dtype, SAMPLES, SAMPLES);
}

static void run_test(void (*body)(int run), int run) {
    used = view_count = step_count = 0;
    forces_wide_positions = false;
    open_backend();
    body(run);
    compare_program();
    close_backend();
}

#define PROGRAM_TEST(name, runs)                                                                   \
    static void name(int run);                                                                     \
    TEST_LOOP(name, runs) {                                                                        \
        run_test(name, _i);                                                                        \
    }                                                                                              \
    static void name(__attribute__((unused)) int run)

/* Among them are ties of the 16-bit floats, and values just past those. */
static const double float_samples[SAMPLES] = {0,
                                              -0.0,
                                              1,
                                              -1,
                                              2,
                                              -2,
                                              3,
                                              0.5,
                                              -0.5,
                                              0.1,
                                              -0.7,
                                              1.5,
                                              2.5,
                                              -3.5,
                                              -4.25,
                                              7,
                                              -9,
                                              30,
                                              -90,
                                              127.9,
                                              -129,
                                              256,
                                              65504,
                                              65520,
                                              0x1p31,
                                              -0x1p31,
                                              0x1p32,
                                              0x1p63,
                                              -0x1p63,
                                              0x1p64,
                                              FLT_MAX,
                                              -FLT_MAX,
                                              DBL_MAX,
                                              -1e300,
                                              1e-4,
                                              -6e-8,
                                              1e-20,
                                              FLT_MIN,
                                              1e-44,
                                              DBL_MIN,
                                              -5e-324,
                                              1 + 0x1p-8,
                                              1 + 0x1p-11,
                                              1 + 0x1p-8 + 0x1p-40,
                                              1 + 0x1p-11 + 0x1p-40,
                                              INFINITY,
                                              -INFINITY,
                                              NAN};

static const int64_t integer_samples[SAMPLES] = {0,
                                                 1,
                                                 -1,
                                                 2,
                                                 -2,
                                                 3,
                                                 -3,
                                                 5,
                                                 7,
                                                 -7,
                                                 8,
                                                 15,
                                                 16,
                                                 31,
                                                 32,
                                                 33,
                                                 63,
                                                 64,
                                                 100,
                                                 127,
                                                 -127,
                                                 -128,
                                                 -129,
                                                 255,
                                                 256,
                                                 257,
                                                 2049,
                                                 32767,
                                                 -32768,
                                                 65519,
                                                 65520,
                                                 65535,
                                                 65536,
                                                 0x1010001,
                                                 INT32_MAX,
                                                 INT32_MIN,
                                                 UINT32_MAX,
                                                 0x100000000,
                                                 0x100000001,
                                                 0x20000000000001,
                                                 0x4040000000000001,
                                                 -0x4040000000000001,
                                                 0x4000004000000001,
                                                 0x123456789abcdef,
                                                 -0x123456789abcdef,
                                                 INT64_MAX,
                                                 INT64_MIN,
                                                 INT64_MIN + 1};

static const tarry__view *samples(tarry__view *view) {
    if (view->dtype >= TARRY_F16)
        tarry__cast_run(view->data, view->dtype, 1, float_samples, TARRY_F64, 1, SAMPLES);
    else
        tarry__cast_run(view->data, view->dtype, 1, integer_samples, TARRY_I64, 1, SAMPLES);
    return view;
}

#define COLUMN(dtype) samples(VIEW(dtype, SAMPLES, 1))
#define ROW(dtype) samples(VIEW(dtype, SAMPLES))

/* An op that promotes integers to floats shows nothing new. */
PROGRAM_TEST(every_function_agrees_on_all_pairs_of_samples, TARRY_F64) {
    const tarry_dtype dtype = TARRY_BOOL + run;
    const tarry__view *inputs[] = {COLUMN(dtype), ROW(dtype),
                                   scrambled(VIEW(dtype, SAMPLES, SAMPLES))};
    bool is_covered[TARRY__FN_COUNT] = {0};
    const tarry_op *op;
    for (size_t i = 0; (op = tarry_table_at(i)); i++) {
        if (!tarry__rules_of(op)->step || op->attr_count > 0 ||
            !(tarry_table_dtypes(op, op->input_count - 1, op->input_count) >> dtype & 1))
            continue;
        tarry__step *step = add_step(op->name, inputs, op->input_count);
        const tarry_dtype loop = step->loop.operands[step->loop.operand_count - 1];
        if (is_covered[step->function] || tarry__is_complex(step->dtype) ||
            (loop != dtype && loop != tarry__compute_dtype(dtype))) {
            step_count--;
            continue;
        }
        is_covered[step->function] = true;
        store_pairs(step);
    }
    for (tarry__function function = 0; function <= TARRY__FN_LESS_EQUAL; function++)
        ASSERT_MSG(is_covered[function] || function == TARRY__FN_COMPLEX ||
                       !tarry__find_loop(function, dtype),
                   "%d", function);
}

PROGRAM_TEST(every_cast_agrees, 1) {
    for (tarry_dtype from = TARRY_BOOL; from <= TARRY_F64; from++) {
        const tarry__view *x = ROW(from);
        for (tarry_dtype to = TARRY_BOOL; to <= TARRY_F64; to++) {
            tarry__step *step = STEP("copy", x);
            step->store = VIEW(to, SAMPLES);
        }
    }
}

PROGRAM_TEST(integers_of_two_dtypes_clip_and_compare_exactly, 1) {
    const tarry__view *rows[TARRY__DTYPE_COUNT], *columns[TARRY__DTYPE_COUNT];
    for (tarry_dtype dtype = TARRY_BOOL; dtype <= TARRY_U64; dtype++) {
        rows[dtype] = ROW(dtype);
        columns[dtype] = COLUMN(dtype);
    }
    for (tarry_dtype x = TARRY_I8; x <= TARRY_U64; x++) {
        for (tarry_dtype bounds = TARRY_BOOL; bounds <= TARRY_U64; bounds++)
            store_pairs(STEP("clip", rows[x], columns[bounds], rows[bounds]));
    }
    const char *const comparisons[] = {"equal", "not_equal", "less", "less_equal"};
    for (size_t i = 0; i < 4; i++) {
        store_pairs(STEP(comparisons[i], rows[TARRY_I64], columns[TARRY_U64]));
        store_pairs(STEP(comparisons[i], rows[TARRY_U64], columns[TARRY_I8]));
    }
}

PROGRAM_TEST(a_step_sees_what_an_earlier_one_stored, 2) {
    forces_wide_positions = run;
    tarry__view *x = scrambled(VIEW(TARRY_F16, 5, 3, 8)), *y = scrambled(VIEW(TARRY_F32, 5, 1, 8));
    STEP("multiply", x, y)->store = x;
    tarry__step *last = STEP("subtract", x, y);
    last->operands[1] = (tarry__step_input){.step = 0};
    last->store = VIEW(TARRY_F32, 5, 3, 8);
}

/* Every step has two views of its own, whose strides are all arguments. */
static void add_large_program(void) {
    for (size_t i = 0; i < TARRY__MAX_STEPS; i++) {
        const tarry__view *x = scrambled(VIEW(TARRY_F32, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 2));
        const tarry__view *y = scrambled(VIEW(TARRY_F32, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2));
        for (size_t axis = 0; axis < y->ndim; axis++)
            ((int64_t *)y->strides)[axis] = INT64_C(1) << axis;
        tarry__step *step = STEP("clip", x, y, x);
        if (i > 0)
            step->operands[0] = (tarry__step_input){.step = i - 1};
    }
}

PROGRAM_TEST(a_program_whose_arguments_do_not_fit_runs_step_by_step, 1) {
    add_large_program();
    steps[7].store = VIEW(TARRY_F16, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2);
    steps[TARRY__MAX_STEPS - 1].store = VIEW(TARRY_F32, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2);
    compare_program();
    ASSERT_EQ(launches, TARRY__MAX_STEPS);
}

/* Gives the launches of the fused form. The CPU then runs the program too, for its stores. */
static size_t compare_fused(const tarry__view *made, uint32_t axes, int64_t results) {
    const tarry__reduction sum = {.kind = TARRY__REDUCE_SUM, .axes = axes, .element = made->dtype};
    const tarry__view *fused = VIEW(TARRY_F64, results), *apart = VIEW(TARRY_F64, results);
    go_to_gpu();
    tarry__device_reduce(&launcher, fused, made, steps, step_count, &sum);
    const size_t fused_launches = launches;
    come_back();
    const tarry__view *store = steps[step_count - 1].store;
    steps[step_count - 1].store = made;
    tarry__program_run(NULL, NULL, steps, step_count);
    steps[step_count - 1].store = store;
    for (size_t i = 0; i < step_count; i++) {
        if (steps[i].store)
            compare_store(&steps[i]);
    }
    memcpy(fused->data, from_gpu + ((char *)fused->data - memory), (size_t)results * 8);
    go_to_gpu();
    tarry__device_reduce(&launcher, apart, made, NULL, 0, &sum);
    come_back();
    for (int64_t i = 0; i < results; i++) {
        ASSERT(bits_at(from_gpu, apart, i) != 0);
        ASSERT(bits_at(memory, fused, i) == bits_at(from_gpu, apart, i));
    }
    step_count = 0;
    return fused_launches;
}

/* Quotients have so many sizes that even a sum in float64 shows its order. */
PROGRAM_TEST(a_reduction_of_a_program_has_the_bits_of_the_two, 4) {
    const int64_t rows = run == 1 ? 600 : 3, columns = run == 1 ? 36 : run == 2 ? 20000 : 300;
    forces_wide_positions = run == 2;
    const tarry__view *x = scrambled(VIEW(TARRY_F32, rows, columns));
    const tarry__view *y = scrambled(VIEW(TARRY_F32, columns));
    const tarry__view *made = VIEW(TARRY_F32, rows, columns);
    STEP("divide", x, y)->store = x;
    STEP("square", x)->operands[0] = (tarry__step_input){.step = 0};
    tarry__step *last = STEP("square", x);
    last->operands[0] = (tarry__step_input){.step = 1};
    last->store = run == 3 ? made : NULL;
    const size_t count = run == 1 ? compare_fused(made, 1, columns) : compare_fused(made, 2, rows);
    ASSERT_EQ(count, run == 1 || run == 2 ? 2 : 1);
}

PROGRAM_TEST(a_program_that_does_not_fit_beside_a_reduction_runs_first, 1) {
    add_large_program();
    const tarry__view *made = VIEW(TARRY_F32, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2);
    ASSERT_EQ(compare_fused(made, 0x7fe, 2), TARRY__MAX_STEPS + 1);
}

static bool is_wide(int64_t length, int64_t stride) {
    const tarry__view view = {memory, &length, &stride, 1, TARRY_U8};
    tarry__walk walk;
    tarry__walk_init(&walk, 0);
    tarry__walk_add_view(&walk, &view, TARRY__WALK_READ);
    ASSERT(tarry__walk_plan_lines(&walk, &launcher, &view, 1, 1));
    return walk.key.is_wide;
}

TEST(positions_are_wide_where_a_count_or_an_offset_needs_it) {
    ASSERT(!is_wide(1 << 30, 1));
    ASSERT(is_wide(INT32_MAX, 0));
    ASSERT(is_wide(3, -(1 << 30) - 1));
}
