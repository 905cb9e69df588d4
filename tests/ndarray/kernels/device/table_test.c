/* Calls each op of the table that is no map on a GPU, and compares its results with the CPU's. */
#include "engine/system/lapack.h"
#include "tests/ndarray/kernels/device/both.h"

enum {
    MOST_ARGUMENTS = 6
};

/* Floats, positive ones, quantised ones, a matrix with a dominant diagonal, bools, bytes, or
 * integers below 3. The shape ends at a 0. */
typedef struct {
    char kind;
    int64_t shape[4];
} input;

/* A generator is filled in wherever the op takes one. A name that ends in `_` stands for the rest
 * of a family, whose ops may or may not need the CPU, and take as many of the inputs as they
 * require. */
typedef struct {
    const char *name;
    input inputs[MOST_ARGUMENTS];
    tarry_value attrs[MOST_ARGUMENTS];
    bool needs_cpu; /* for some of its work */
} example;

/* clang-format off */
#define FLOATS(...) {'f', {__VA_ARGS__}}
#define WHOLE(...) {'i', {__VA_ARGS__}}
#define X FLOATS(3, 4)
#define MASK {'b', {3, 4}}
#define CHANNELS {'p', {4}}
#define SQUARE {'d', {3, 3}}
#define INT(number) {TARRY_VALUE_INT, .integer = (number)}
#define INTS(...) {TARRY_VALUE_LIST, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), \
                   .list = (const int64_t[]){__VA_ARGS__}}
/* clang-format on */
#define ON_THE_CPU .needs_cpu = true

static const example examples[] = {
    {"all", .inputs = {MASK}},
    {"any", .inputs = {MASK}},
    {"arange", .attrs = {INT(7)}},
    {"argmax", .inputs = {X}},
    {"argmin", .inputs = {X}},
    {"argsort", .inputs = {X}},
    {"attention", .inputs = {X, X, X}},
    {"avg_pool", {FLOATS(1, 2, 6)}, .attrs = {INTS(2)}, ON_THE_CPU},
    {"batch_norm", .inputs = {X, CHANNELS, CHANNELS, CHANNELS, CHANNELS}},
    {"broadcast_arrays", .inputs = {X, CHANNELS}},
    {"broadcast_to", {X}, .attrs = {INTS(2, 3, 4)}},
    {"categorical", .inputs = {X}},
    {"clone", .inputs = {X}},
    {"concat", .inputs = {X, X}},
    {"conv", .inputs = {FLOATS(1, 2, 6), FLOATS(3, 2, 2)}, ON_THE_CPU},
    {"conv_transpose", .inputs = {FLOATS(1, 2, 6), FLOATS(2, 3, 2)}, ON_THE_CPU},
    {"count_nonzero", .inputs = {MASK}},
    {"cross_entropy", .inputs = {X, WHOLE(3)}},
    {"cumulative_prod", .inputs = {FLOATS(5)}, ON_THE_CPU},
    {"cumulative_sum", .inputs = {FLOATS(5)}},
    {"dequantize", {{'q', {2, 32}}}, .attrs = {INT(TARRY_SCHEME_INT4)}},
    {"diagonal", .inputs = {X}},
    {"diff", .inputs = {X}},
    {"einsum", {X, X}, .attrs = {INTS('i', 'j', ',', 'k', 'j')}},
    {"empty", .attrs = {INTS(2, 3)}},
    {"empty_like", .inputs = {X}},
    {"expand_dims", .inputs = {X}},
    {"eye", .attrs = {INT(3)}, ON_THE_CPU},
    {"fft_fftfreq", .attrs = {INT(5)}, ON_THE_CPU},
    {"fft_rfftfreq", .attrs = {INT(5)}},
    {"fft_", .inputs = {X}},
    {"flip", .inputs = {X}},
    {"full", .attrs = {INTS(2, 3), INT(7)}},
    {"full_like", {X}, .attrs = {INT(7)}},
    {"gather", .inputs = {X, WHOLE(5), WHOLE(5)}},
    {"index", {X}, .attrs = {INTS(TARRY_INDEX_INTEGER, 1)}},
    {"integers", .attrs = {[1] = INTS(9), INT(0), INT(100)}},
    {"isin", .inputs = {WHOLE(9), WHOLE(1)}, ON_THE_CPU},
    {"layer_norm", .inputs = {X, CHANNELS, CHANNELS}},
    {"linalg_matrix_power", {SQUARE}, .attrs = {INT(-2)}, ON_THE_CPU},
    {"linalg_outer", .inputs = {FLOATS(2), FLOATS(3)}},
    {"linalg_", .inputs = {SQUARE, SQUARE}},
    {"linspace", .attrs = {INT(0), INT(1), INT(5)}, ON_THE_CPU},
    {"log_softmax", .inputs = {X}},
    {"logsumexp", .inputs = {X}},
    {"masked_scatter", .inputs = {X, MASK, FLOATS(1)}, ON_THE_CPU},
    {"masked_select", .inputs = {X, MASK}, ON_THE_CPU},
    {"matmul", .inputs = {X, FLOATS(4, 2)}},
    {"matrix_transpose", .inputs = {X}},
    {"max", .inputs = {X}},
    {"max_pool", {FLOATS(1, 2, 6)}, .attrs = {INTS(2)}, ON_THE_CPU},
    {"mean", .inputs = {X}},
    {"meshgrid", .inputs = {FLOATS(2), FLOATS(3)}},
    {"min", .inputs = {X}},
    {"moveaxis", {X}, .attrs = {INTS(0), INTS(1)}},
    {"non_max_suppression", .inputs = {X, FLOATS(2, 3)}, ON_THE_CPU},
    {"nonzero", .inputs = {{'b', {20, 20}}}, ON_THE_CPU},
    {"normal", .attrs = {[1] = INTS(9)}},
    {"ones", .attrs = {INTS(2, 3)}},
    {"ones_like", .inputs = {X}},
    {"pad", {X}, .attrs = {INTS(1)}, ON_THE_CPU},
    {"permutation", .attrs = {[1] = INT(9)}, ON_THE_CPU},
    {"permute_dims", {X}, .attrs = {INTS(1, 0)}},
    {"prod", .inputs = {X}},
    {"put_along_axis", .inputs = {X, WHOLE(3, 2), FLOATS(3, 2)}},
    {"dynamic_quantize", .inputs = {X}, ON_THE_CPU},
    {"integer_matmul", .inputs = {{'u', {3, 4}}, {'u', {4, 2}}}, ON_THE_CPU},
    {"quantize", .inputs = {FLOATS(2, 32)}, ON_THE_CPU},
    {"quantized_matmul", {FLOATS(3, 32), {'q', {2, 32}}}, .attrs = {INT(TARRY_SCHEME_INT4)}},
    {"recurrence", .inputs = {X, FLOATS(4, 4)}, ON_THE_CPU},
    {"repeat", .inputs = {X, WHOLE(12)}},
    {"reshape", {X}, .attrs = {INTS(2, 6)}},
    {"resize", {X}, .attrs = {INTS(5, 3)}, ON_THE_CPU},
    {"rms_norm", .inputs = {X, CHANNELS}},
    {"roll", {X}, .attrs = {INTS(1)}, ON_THE_CPU},
    {"rope", .inputs = {X}},
    {"rsqrt", .inputs = {CHANNELS}},
    {"scatter", .inputs = {X, WHOLE(5), FLOATS(5, 4)}},
    {"scatter_add", .inputs = {X, WHOLE(5), FLOATS(5, 4)}},
    {"searchsorted", .inputs = {FLOATS(1), X}},
    {"shape_of", .inputs = {X}},
    {"slice", {X}, .attrs = {INT(1), INT(1), INT(3)}},
    {"softmax", .inputs = {X}},
    {"sort", .inputs = {X}},
    {"squeeze", {FLOATS(1, 4)}, .attrs = {INTS(0)}},
    {"stack", .inputs = {X, X}},
    {"std", .inputs = {X}},
    {"stop_gradient", .inputs = {X}},
    {"sum", .inputs = {X}},
    {"take", {X, WHOLE(5)}, .attrs = {INT(1)}},
    {"take_along_axis", .inputs = {X, WHOLE(3, 2)}},
    {"tensordot", .inputs = {X, X}},
    {"tile", {X}, .attrs = {INTS(2, 2)}},
    {"to_device", {X}, .attrs = {INT(1)}},
    {"top_k", {X}, .attrs = {INT(2)}},
    {"tril", .inputs = {X}},
    {"triu", .inputs = {X}},
    {"uniform", .attrs = {[1] = INTS(9)}},
    {"unique_all", .inputs = {WHOLE(9)}, ON_THE_CPU},
    {"unique_counts", .inputs = {WHOLE(9)}, ON_THE_CPU},
    {"unique_inverse", .inputs = {WHOLE(9)}, ON_THE_CPU},
    {"unique_values", .inputs = {WHOLE(9)}, ON_THE_CPU},
    {"unstack", .inputs = {X}},
    {"var", .inputs = {X}},
    {"vecdot", .inputs = {X, X}},
    {"view", {X}, .attrs = {INT(TARRY_I32)}},
    {"zeros", .attrs = {INTS(2, 3)}},
    {"zeros_like", .inputs = {X}},
};

static tarry_array *make(const input *wanted, tarry_dtype dtype, uint64_t seed) {
    size_t ndim = 0;
    while (wanted->shape[ndim])
        ndim++;
    if (wanted->kind == 'u')
        return draw_indices(TARRY_U8, 0, 200, wanted->shape, ndim);
    if (wanted->kind == 'i')
        return draw_indices(TARRY_I64, 0, 3, wanted->shape, ndim);
    tarry_array *x = test_random_array(scope, wanted->kind == 'b' ? TARRY_BOOL : dtype,
                                       wanted->shape, ndim, seed, false);
    if (wanted->kind == 'd')
        return tarry_op_add(scope, tarry_op_multiply(scope, x, SCALAR(dtype, 0.1)),
                            tarry_op_eye(scope, 3, 3, 0, dtype));
    if (wanted->kind == 'q')
        return tarry_op_quantize(scope, x, 4, 32);
    return wanted->kind == 'p' ? tarry_op_exp(scope, x) : x;
}

static bool is_family(const example *self) {
    return self->name[strlen(self->name) - 1] == '_';
}

static size_t count_inputs(const tarry_op *op, const example *self) {
    size_t count = 0;
    while (self->inputs[count].kind &&
           (!is_family(self) ||
            (count < op->input_count && !(op->inputs[count].flags & TARRY_PARAM_OPTIONAL))))
        count++;
    return count;
}

static bool takes_complex(const tarry_op *op, size_t index, size_t count) {
    return tarry_table_dtypes(op, index, count) >> TARRY_C64 & 1;
}

/* With `is_complex`, each input of floats is complex instead if it may be. */
static size_t invoke(const tarry_op *op, const example *self, bool is_complex,
                     tarry_array **results) {
    tarry_array *inputs[MOST_ARGUMENTS];
    tarry_value attrs[MOST_ARGUMENTS];
    const size_t count = count_inputs(op, self);
    size_t attr_count = op->attr_count < MOST_ARGUMENTS ? op->attr_count : MOST_ARGUMENTS;
    for (size_t i = 0; i < count; i++) {
        const tarry_dtype dtype = is_complex && takes_complex(op, i, count) ? TARRY_C64 : TARRY_F32;
        inputs[i] = HERE(make(&self->inputs[i], dtype, i));
    }
    for (size_t i = 0; i < attr_count; i++) {
        attrs[i] = op->attrs[i].type == TARRY_PARAM_GENERATOR
                       ? (tarry_value){TARRY_VALUE_GENERATOR, .generator = generator}
                       : self->attrs[i];
    }
    while (attr_count > 0 && attrs[attr_count - 1].kind == TARRY_VALUE_NONE)
        attr_count--;
    const size_t result_count = tarry_invoke_count(scope, op, inputs, count, attrs, attr_count);
    ASSERT(result_count <= MOST_ARGUMENTS);
    tarry_invoke(scope, op, inputs, count, attrs, attr_count, results);
    ASSERT_OK(tarry_scope_error(scope));
    return result_count;
}

static void compare(const tarry_op *op, const example *self, bool is_complex) {
    tarry_array *expected[MOST_ARGUMENTS], *actual[MOST_ARGUMENTS];
    const tarry_device_stats before = gpu_stats();
    const size_t count = invoke(op, self, is_complex, expected);
    move_to(gpu);
    ASSERT_EQ(invoke(op, self, is_complex, actual), count);
    move_to(TARRY_CPU);
    count_since(before);
    ASSERT_MSG(is_complex || is_family(self) || (spent.ops_on_cpu > 0) == self->needs_cpu,
               "%s had %d ops on the CPU", op->name, (int)spent.ops_on_cpu);
    for (size_t i = 0; i < count; i++) {
        ASSERT_MSG(tarry_array_device(actual[i]) == gpu, "%s left the GPU", op->name);
        test_assert_close(__FILE__, __LINE__, op->name, actual[i], expected[i], 2e-5);
    }
}

/* The bundle that goes to a real GPU brings no LAPACK. */
static bool cannot_run_here(const tarry_op *op) {
    return test_gpu_is_real() && strncmp(op->name, "linalg_", strlen("linalg_")) == 0 &&
           tarry__lapack_load();
}

GPU_TEST_ONCE(every_op_agrees_with_the_cpu) {
    const example *const end = examples + sizeof examples / sizeof *examples;
    const tarry_op *op = NULL;
    move_to(TARRY_CPU);
    for (size_t index = 0; (op = tarry_table_at(index)); index++) {
        if (tarry_table_kind(op) == TARRY_KIND_MAP || cannot_run_here(op))
            continue;
        const example *self = examples;
        while (self < end &&
               strncmp(self->name, op->name, strlen(self->name) + !is_family(self)) != 0)
            self++;
        ASSERT_MSG(self < end, "%s has no example", op->name);
        if (op->input_count == 0 || tarry_table_dtypes(op, 0, 1) & ~(3U << TARRY_C64))
            compare(op, self, false);
        if (takes_complex(op, 0, 1))
            compare(op, self, true);
    }
}
