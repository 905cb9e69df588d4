/* Every op in the table has its first and second derivatives, in both modes, compared with central
 * differences. Each example is also run on complex numbers, where its op takes them. */
#include <math.h>
#include <string.h>
#include <tarry/device.h>
#include <tarry/quantized.h>

#include "tests/autograd/derive.h"

enum {
    MAX_INPUTS = 5,
    MAX_ATTRS = 6,
    MAX_RESULTS = 4
};

/* An input: the given numbers, or else random ones from `low` up to `high`. */
typedef struct {
    tarry_dtype dtype;
    const int64_t *shape;
    size_t ndim;
    double low, high;
    const double *numbers;
    size_t count;
} operand;

typedef struct {
    const char *ops; /* names, separated by spaces */
    operand inputs[MAX_INPUTS];
    tarry_value attrs[MAX_ATTRS];
} example;

/* clang-format off */
#define BETWEEN(from, to, ...) {TARRY_F64, DIMS(__VA_ARGS__), .low = (from), .high = (to)}
#define REAL(...) BETWEEN(-2, 2, __VA_ARGS__)
#define POSITIVE(...) BETWEEN(0.3, 2, __VA_ARGS__)
#define NUMBER {TARRY_F64, .low = 0.3, .high = 1}
#define INDICES(length, ...) {TARRY_I32, DIMS(__VA_ARGS__), .low = -(length), .high = (length)}
#define GIVEN(dtype, shape, ...) {dtype, shape, .numbers = NUMBERS(__VA_ARGS__)}
#define MASK(shape, ...) {TARRY_BOOL, shape, .numbers = NUMBERS(__VA_ARGS__)}
#define ABSENT {.dtype = TARRY_NO_DTYPE}

#define NONE {.kind = TARRY_VALUE_NONE}
#define INT(value) {TARRY_VALUE_INT, .integer = (value)}
#define LIST(...) {TARRY_VALUE_LIST, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), \
                   .list = (const int64_t[]){__VA_ARGS__}}
/* clang-format on */

#define BINARY                                                                                     \
    "add subtract multiply divide atan2 hypot logaddexp maximum minimum copysign nextafter fmod "  \
    "remainder floor_divide"
#define FOURIER "fft_fft fft_ifft fft_rfft fft_irfft fft_hfft fft_ihfft"
#define INVERTIBLE GIVEN(TARRY_F64, DIMS(2, 2), 0.5, 2, -1.5, 0.75)
#define WITH_ZEROS GIVEN(TARRY_F64, DIMS(3, 4), 2, 0, 3, -1, 0, 2, 0, 0.5, 1.5, -2, 3, 0)

static const example examples[] = {
    {"abs asinh atan clone conj copy cos cosh erf exp expm1 gelu gelu_tanh negative positive real "
     "reciprocal relu sigmoid silu sin sinh square tanh",
     .inputs = {REAL(2, 3)}},
    {"acos asin atanh log1p tan", .inputs = {BETWEEN(-0.9, 0.9, 2, 3)}},
    {"log log10 log2 rsqrt sqrt", .inputs = {POSITIVE(2, 3)}},
    {"acosh", .inputs = {BETWEEN(1.1, 3, 2, 3)}},
    {"angle ceil floor round sign trunc imag empty_like ones_like zeros_like isfinite isinf isnan "
     "signbit shape_of "
     "logical_not all any argmax argmin argsort count_nonzero nonzero",
     .inputs = {REAL(3)}},
    {"equal not_equal greater greater_equal less less_equal logical_and logical_or logical_xor "
     "isin",
     .inputs = {REAL(3), REAL(3)}},
    {"searchsorted", .inputs = {GIVEN(TARRY_F64, DIMS(3), -1, 0, 1), REAL(3)}},
    {"full_like", {REAL(3)}, {INT(2)}},
    {"astype", {REAL(3)}, {INT(TARRY_F64)}},
    {"astype", {REAL(3)}, {INT(TARRY_I32)}},
    {"astype", {REAL(3)}, {INT(TARRY_C128)}},
    {"complex", .inputs = {REAL(2, 1), REAL(3)}},
    {"to_device", {REAL(3)}, {INT(TARRY_CPU)}},
    {BINARY, .inputs = {REAL(2, 3), REAL(3)}},
    {BINARY, .inputs = {REAL(2, 1), REAL(3)}},
    {BINARY " pow", .inputs = {POSITIVE(3), GIVEN(TARRY_I32, DIMS(3), 3, -2, 1)}},
    {BINARY " pow", .inputs = {GIVEN(TARRY_U8, DIMS(3), 3, 2, 1), NUMBER}},
    {"pow", .inputs = {POSITIVE(2, 3), REAL(2, 1)}},
    {"pow", .inputs = {POSITIVE(3), GIVEN(TARRY_F64, DIMS(3), 0, 1, 2)}},
    {"logaddexp", .inputs = {WITH_ZEROS, WITH_ZEROS}},
    {"where", .inputs = {REAL(2, 3), REAL(3), NUMBER}},
    {"where", .inputs = {MASK(DIMS(2, 1), 0, 1), REAL(3), REAL(2, 3)}},
    {"clip", .inputs = {REAL(4, 3), BETWEEN(-1, 0, 3), NUMBER}},
    {"clip", .inputs = {REAL(4, 3), REAL(4, 3), REAL(4, 3)}},
    {"clip", .inputs = {REAL(6), ABSENT, NUMBER}},
    {"clip", .inputs = {REAL(6), NUMBER}},
    {"clip", .inputs = {REAL(2)}},

    {"sum prod mean max min var std", .inputs = {REAL(2, 3)}},
    {"sum prod mean max min var cumulative_sum cumulative_prod", .inputs = {NUMBER}},
    {"sum prod mean max min var std", {REAL(2, 3, 2)}, {LIST(-1, 0)}},
    {"sum prod mean max min var std", {REAL(2, 3, 2)}, {LIST(1)}},
    {"sum prod mean max min", {REAL(3, 1)}, {LIST(1)}},
    {"sum prod cumulative_sum cumulative_prod", {REAL(2, 0)}, {INT(1)}},
    {"sum prod", {REAL(2, 3)}, {LIST(0), NONE, INT(true)}},
    {"sum prod", {REAL(2, 1)}, {LIST(1), INT(TARRY_I64), INT(true)}},
    {"sum prod cumulative_sum cumulative_prod", {REAL(2, 3)}, {INT(1), INT(TARRY_C128)}},
    {"mean max min", {REAL(2, 3)}, {LIST(1), INT(true)}},
    {"var std", {REAL(2, 3)}, {LIST(1), INT(1), INT(true)}},
    {"prod cumulative_prod cumulative_sum", {WITH_ZEROS}, {INT(0)}},
    {"prod cumulative_prod cumulative_sum", {WITH_ZEROS}, {INT(-1)}},
    {"cumulative_prod cumulative_sum", {WITH_ZEROS}, {INT(1), NONE, INT(true)}},
    {"cumulative_prod cumulative_sum", {REAL(4)}, {NONE, INT(TARRY_I64)}},
    {"cumulative_prod cumulative_sum", .inputs = {REAL(9)}},

    {"broadcast_arrays", .inputs = {REAL(2, 1), REAL(3)}},
    {"broadcast_to", {REAL(2, 1)}, {LIST(2, 2, 3)}},
    {"diagonal", {REAL(3, 2, 3)}, {INT(1), INT(0), INT(2)}},
    {"expand_dims flip squeeze unstack", {REAL(2, 1, 3)}, {INT(1)}},
    {"flip matrix_transpose unstack tril triu sort diff unique_all unique_counts unique_inverse "
     "unique_values",
     .inputs = {REAL(3, 3)}},
    {"index",
     {REAL(3, 4)},
     {LIST(TARRY_INDEX_INTEGER, -1, TARRY_INDEX_NEW_AXIS, TARRY_INDEX_SLICE, 3, 0, -2)}},
    {"moveaxis", {REAL(2, 3, 2)}, {INT(0), INT(-1)}},
    {"permute_dims", {REAL(2, 3, 2)}, {LIST(2, 0, 1)}},
    {"reshape", {REAL(2, 3)}, {LIST(3, -1)}},
    {"reshape", {REAL(2, 3)}, {LIST(6), INT(true)}},
    {"slice", {REAL(2, 5)}, {INT(1), INT(1), NONE, INT(2)}},

    {"concat", {REAL(2, 1), REAL(2, 0), INDICES(3, 2, 1), REAL(2, 3)}, {INT(-1)}},
    {"concat", {REAL(2, 2), NUMBER, REAL(3)}, {NONE}},
    {"concat stack", {REAL(2, 2), REAL(2, 2)}, {INT(0)}},
    {"stack", {REAL(2, 3), REAL(2, 3)}, {INT(-2)}},
    {"diff", {REAL(3, 2), NUMBER, REAL(2, 2)}, {INT(0), INT(2)}},
    {"meshgrid", .inputs = {REAL(2), REAL(3), NUMBER}},
    {"pad", {REAL(2, 3)}, {LIST(1, 0, 2, 1), INT(0), INT(7)}},
    {"pad", {REAL(2, 3)}, {LIST(2), INT(1)}},
    {"pad", {REAL(2, 1, 3)}, {LIST(1, 5), INT(2)}},
    {"pad", {REAL(2, 3)}, {LIST(0, 0, 7, 2), INT(3)}},
    {"repeat", .inputs = {REAL(2, 2), GIVEN(TARRY_I64, DIMS(1), 3)}},
    {"repeat", {REAL(2, 3), GIVEN(TARRY_I64, DIMS(3), 2, 0, 3)}, {INT(1)}},
    {"roll", {REAL(2, 3)}, {LIST(2)}},
    {"roll", {REAL(3, 4)}, {LIST(INT64_MIN, 5), LIST(0, -1)}},
    {"sort", {REAL(4, 2)}, {INT(0), INT(true)}},
    {"tile", {REAL(2, 2)}, {LIST(2, 1, 3)}},
    {"tril triu", {REAL(2, 2, 3)}, {INT(1)}},

    {"take gather take_along_axis", .inputs = {REAL(4), INDICES(4, 4)}},
    {"take", {REAL(2, 3, 2), INDICES(3, 2, 4)}, {INT(-2)}},
    {"take", {REAL(2, 3), {TARRY_U8, .low = 0, .high = 3}}, {INT(1)}},
    {"take", {REAL(2, 3), INDICES(3, 0)}, {INT(1)}},
    {"take_along_axis", {REAL(3, 1, 2), INDICES(3, 4, 2, 1)}, {INT(0)}},
    {"gather", .inputs = {REAL(2, 3, 2), INDICES(2, 3, 1), INDICES(3, 4)}},
    {"scatter scatter_add put_along_axis", .inputs = {REAL(4), INDICES(4, 6), REAL(6)}},
    {"scatter scatter_add put_along_axis", .inputs = {REAL(4), INDICES(4, 6), NUMBER}},
    {"scatter scatter_add put_along_axis", .inputs = {REAL(4), INDICES(4, 0), NUMBER}},
    {"scatter scatter_add", .inputs = {INDICES(5, 4), INDICES(4, 2), REAL(2)}},
    {"scatter scatter_add", .inputs = {REAL(3, 2), INDICES(3, 4), REAL(1, 4, 1)}},
    {"scatter scatter_add",
     .inputs = {REAL(2, 3, 2), INDICES(2, 3, 1), INDICES(3, 2), REAL(3, 2, 2)}},
    {"put_along_axis", {REAL(3, 1, 2), INDICES(3, 3, 2, 1), REAL(3, 2, 2)}, {INT(-3)}},
    {"masked_select", .inputs = {REAL(3, 2), MASK(DIMS(3), 1, 0, 1)}},
    {"masked_select", .inputs = {REAL(2, 2), MASK(DIMS(2, 2), 0, 0, 1, 0)}},
    {"masked_select", .inputs = {REAL(2), MASK(DIMS(2), 0, 0)}},
    {"masked_scatter", .inputs = {REAL(2, 2), MASK(DIMS(2, 2), 1, 0, 1, 1), REAL(3)}},
    {"masked_scatter", .inputs = {REAL(2, 2), MASK(DIMS(2, 2), 1, 0, 1, 1), NUMBER}},
    {"masked_scatter", .inputs = {REAL(3, 2), MASK(DIMS(3), 1, 0, 1), REAL(1, 2)}},
    {"masked_scatter", .inputs = {REAL(3, 2), MASK(DIMS(3), 1, 0, 1), REAL(1, 2, 1)}},

    {"matmul tensordot vecdot", .inputs = {REAL(3, 3), REAL(3, 3)}},
    {"matmul vecdot", .inputs = {REAL(3), REAL(3)}},
    {"matmul vecdot", .inputs = {REAL(2, 2, 3), REAL(3)}},
    {"matmul", .inputs = {REAL(3), REAL(3, 4)}},
    {"matmul", .inputs = {REAL(2, 1, 2, 3), REAL(2, 3, 1)}},
    {"tensordot", {REAL(2, 3, 2), REAL(2, 2, 3)}, {LIST(1, 0, 2, 1)}},
    {"vecdot", {REAL(3, 1), REAL(3, 2)}, {INT(-2)}},
    {"linalg_det linalg_slogdet linalg_inv linalg_trace", .inputs = {INVERTIBLE}},
    {"linalg_det linalg_eigvals", .inputs = {GIVEN(TARRY_F64, DIMS(2, 2), 1, 0.5, 4, 2)}},
    {"linalg_matrix_power", {INVERTIBLE}, {INT(-3)}},
    {"linalg_solve linalg_solve_triangular linalg_lstsq", .inputs = {INVERTIBLE, REAL(2)}},
    {"linalg_qr linalg_svdvals linalg_pinv linalg_matrix_rank linalg_matrix_norm "
     "linalg_vector_norm",
     .inputs = {GIVEN(TARRY_F64, DIMS(2, 3), 2, 0.5, -1, 0.75, 1, 1.5)}},
    {"linalg_cross linalg_outer", .inputs = {REAL(3), REAL(3)}},
    {"einsum", {REAL(2, 2, 3), REAL(2, 3)}, {LIST('i', 'i', 'j', ',', 'k', 'j')}},
    {"softmax log_softmax layer_norm", .inputs = {REAL(2, 3)}},
    {"softmax log_softmax", {REAL(3, 2)}, {INT(0)}},
    {"layer_norm", {REAL(2, 2, 3), REAL(3), REAL(2, 1)}, {INT(1)}},
    {"rms_norm logsumexp", .inputs = {REAL(2, 3)}},
    {"rms_norm", {REAL(2, 2, 3), REAL(3)}, {INT(1), INT(1)}},
    {"logsumexp", {REAL(2, 3, 2)}, {LIST(-1, 0), INT(true)}},
    {"rope", .inputs = {REAL(2, 3, 4)}},
    {"rope", {REAL(2, 2, 4), INDICES(9, 2, 1)}, {INT(3), INT(50), INT(2), INT(true)}},
    {"resize", {REAL(2, 3)}, {LIST(3, 5)}},
    {"resize", {REAL(3, 2)}, {LIST(5), INT(0), INT(0)}},
    {"resize", {REAL(7)}, {LIST(2), NONE, INT(2), INT(false), INT(true)}},
    {"recurrence", .inputs = {REAL(2, 2), REAL(2, 2), REAL(1)}},
    {"recurrence", {POSITIVE(2, 1), POSITIVE(1, 1)}, {INT(1)}},
    {"recurrence",
     {REAL(2, 2, 4), REAL(4, 1), REAL(4), REAL(2), MASK(DIMS(2, 2), 1, 0, 1, 1)},
     {INT(2)}},
    {"recurrence", {REAL(2, 3), REAL(3, 1), REAL(3), REAL(1)}, {INT(3), INT(true)}},
    {"recurrence", {REAL(2, 3), REAL(3, 1), REAL(3), REAL(1)}, {INT(4)}},
    {"non_max_suppression", .inputs = {REAL(2, 4), REAL(2)}},
    {"top_k", {REAL(4, 2)}, {INT(2), INT(0)}},
    {"cross_entropy", .inputs = {REAL(3, 3), GIVEN(TARRY_I32, DIMS(3), 2, -100, 0)}},
    {"cross_entropy", {REAL(3, 2), GIVEN(TARRY_U8, DIMS(2), 2, 1)}, {INT(0), NONE, INT(2)}},
    {"attention", .inputs = {REAL(2, 2), REAL(3, 2), REAL(3, 1), REAL(2, 3)}},
    {"attention", {REAL(4, 2, 1), REAL(2, 3, 1), REAL(2, 3, 1)}, {INT(true)}},
    {"attention", .inputs = {REAL(2, 2), REAL(2, 2), REAL(2, 2), MASK(DIMS(2, 2), 0, 0, 1, 1)}},
    {"quantized_matmul",
     {REAL(32), {TARRY_U8, DIMS(2, 1, 18), .low = 40, .high = 63}},
     {INT(TARRY_SCHEME_Q4_0)}},
    {"quantize", .inputs = {REAL(32)}},
    {"batch_norm", .inputs = {REAL(2, 3, 2), REAL(3), POSITIVE(3), REAL(3), REAL(3)}},
    {"conv", {REAL(1, 2, 4), REAL(2, 2, 3), REAL(2)}, {NONE, INT(1)}},
    {"conv", {REAL(2, 2, 7), REAL(4, 1, 2)}, {INT(2), INT(1), INT(2), INT(2)}},
    {"conv",
     {REAL(1, 2, 4, 4), REAL(2, 1, 2, 2), REAL(2)},
     {LIST(2, 1), INT(1), LIST(1, 2), INT(2)}},
    {"conv",
     {REAL(1, 2, 3, 2, 3), REAL(2, 1, 2, 1, 2)},
     {LIST(1, 1, 2), NONE, LIST(2, 1, 1), INT(2)}},
    {"conv_transpose",
     {REAL(1, 2, 3), REAL(2, 1, 3), REAL(1)},
     {INT(2), INT(1), NONE, INT(1), INT(1)}},
    {"conv_transpose",
     {REAL(1, 2, 2, 2), REAL(2, 1, 2, 1)},
     {LIST(1, 2), NONE, LIST(2, 1), INT(2), INT(1)}},
    {"max_pool avg_pool", {REAL(1, 2, 5)}, {INT(3), INT(1), INT(1)}},
    {"max_pool avg_pool", {REAL(1, 1, 5, 4)}, {INT(2), INT(2), INT(1), LIST(2, 1), INT(true)}},
    {"max_pool avg_pool", {REAL(1, 1, 2, 3, 4)}, {INT(2)}},
    {"avg_pool", {REAL(1, 1, 6)}, {INT(3), INT(2), INT(1), NONE, INT(true), INT(false)}},

    {FOURIER " fft_fftn fft_ifftn fft_rfftn fft_irfftn fft_fftshift fft_ifftshift",
     .inputs = {REAL(2, 3)}},
    {FOURIER, {REAL(3, 2)}, {INT(6), INT(0), INT(1)}},
    {FOURIER, {REAL(4)}, {INT(3), INT(-1), INT(2)}},
};

static const struct {
    const char *ops, *reason;
} exemptions[] = {
    {"bitwise_and bitwise_invert bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor "
     "dequantize integer_matmul",
     "they take no floats"},
    {"arange empty eye fft_fftfreq fft_rfftfreq full integers linspace normal ones permutation "
     "uniform zeros",
     "they take no arrays"},
    {"categorical", "it draws other indices each time"},
    {"linalg_cholesky linalg_eig linalg_eigh linalg_eigvalsh linalg_svd",
     "spectrum_test.c checks them, on the inputs and losses that have gradients"},
    {"view", "only parts and pairs have gradients, and random programs check those"},
    {"dynamic_quantize", "it rounds, and as with quantize its scale is a constant"},
    {"stop_gradient", "it is meant to disagree with differences"},
};

enum {
    EXAMPLE_COUNT = sizeof examples / sizeof *examples,
    EXEMPTION_COUNT = sizeof exemptions / sizeof *exemptions
};

static bool names(const char *ops, const tarry_op *op) {
    size_t length = strlen(op->name);
    for (const char *at = ops; (at = strstr(at, op->name)); at++) {
        if ((at == ops || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    }
    return false;
}

TEST(every_op_has_an_example_or_an_exemption) {
    const tarry_op *op = NULL;
    for (size_t index = 0; (op = tarry_table_at(index)); index++) {
        bool covered = false;
        for (size_t i = 0; i < EXAMPLE_COUNT; i++)
            covered |= names(examples[i].ops, op);
        for (size_t i = 0; i < EXEMPTION_COUNT; i++)
            covered |= names(exemptions[i].ops, op);
        ck_assert_msg(covered, "nothing checks the gradient of %s", op->name);
    }
}

typedef enum {
    PLAIN,
    ON_VIEWS,
    INTO_FIRST_INPUT,
    INTO_A_VIEW,      /* of an array that depends on the first input, and has a margin */
    INTO_COMPLEX,     /* the same, and that array is complex */
    WITH_ONE_WATCHED, /* and onward: a rule must save what each gradient needs by itself */
} manner;

typedef struct {
    const tarry_op *op;
    const tarry_value *attrs;
    tarry_array *inputs[MAX_INPUTS];
    size_t input_count;
    size_t manner;
    tarry_array *directions[MAX_INPUTS]; /* of each float input, two along its last axis */
    tarry_dtype first_dtype;             /* to which the first is cast, if any */
} trial;

static tarry_array *widest(tarry_scope *in, tarry_array *x) {
    return tarry_op_astype(in, x, tarry_dtype_promote(tarry_array_dtype(x), TARRY_F64));
}

/* One array of floats that depends on all the results of the call. */
static tarry_array *call_op(tarry_scope *in, tarry_array *const *checked, void *data) {
    const trial *self = data;
    tarry_array *inputs[MAX_INPUTS] = {0}, *results[MAX_RESULTS] = {0};
    for (size_t i = 0; i < self->input_count; i++) {
        if (self->manner >= WITH_ONE_WATCHED)
            inputs[i] = i == self->manner - WITH_ONE_WATCHED ? checked[0] : self->inputs[i];
        else if (self->manner == ON_VIEWS && checked[i])
            inputs[i] = tarry_op_flip(in, checked[i], NO_DIMS);
        else
            inputs[i] = checked[i];
    }
    const tarry_op *op = self->op;
    if (self->manner == INTO_FIRST_INPUT) {
        tarry_invoke_into(in, op, inputs[0], inputs, self->input_count, self->attrs,
                          op->attr_count);
        return inputs[0];
    }
    size_t count =
        tarry_invoke_count(in, op, inputs, self->input_count, self->attrs, op->attr_count);
    ASSERT(count <= MAX_RESULTS);
    tarry_invoke(in, op, inputs, self->input_count, self->attrs, op->attr_count, results);
    if (self->manner == INTO_A_VIEW || self->manner == INTO_COMPLEX) {
        tarry_array *total =
            tarry_op_sum(in, widest(in, inputs[0]), NO_DIMS, TARRY_NO_DTYPE, false);
        if (self->manner == INTO_COMPLEX)
            total = tarry_op_complex(in, total, total);
        tarry_array *old = tarry_op_add(in, results[0], total);
        tarry_array *both = tarry_op_stack(in, (tarry_array *[]){old, old}, 2, -1),
                    *halves[2] = {0};
        tarry_op_unstack(in, both, -1, halves);
        tarry_invoke_into(in, op, halves[1], inputs, self->input_count, self->attrs,
                          op->attr_count);
        return both;
    }
    /* Squared, so that a linear op's rule gets a seed that depends on the inputs. */
    tarry_array *all = widest(in, tarry_op_concat(in, results, count, TARRY_NONE));
    return tarry_op_add(in, all, tarry_op_square(in, all));
}

static tarry_array *make_input(const operand *wanted, tarry_generator *generator) {
    if (wanted->numbers)
        return from_numbers(scope, wanted->dtype, wanted->shape, wanted->ndim, wanted->numbers,
                            wanted->count);
    tarry_array *random = tarry_op_uniform(scope, generator, wanted->shape, wanted->ndim,
                                           wanted->low, wanted->high, TARRY_F64);
    return tarry_op_astype(scope, random, wanted->dtype);
}

static bool is_float(const tarry_array *array) {
    return tarry_array_dtype(array) == TARRY_F64 || tarry_array_dtype(array) == TARRY_C128;
}

static bool fits_first_input(const trial *self) {
    if (!(self->op->flags & TARRY_OP_INTO) || !is_float(self->inputs[0]))
        return false;
    tarry_scope *attempt = tarry_scope_open(engine);
    tarry_invoke_into(attempt, self->op, tarry_op_copy(attempt, self->inputs[0]), self->inputs,
                      self->input_count, self->attrs, self->op->attr_count);
    tarry_error *error = tarry_scope_close(attempt);
    bool fits = !error;
    tarry_error_release(error);
    return fits;
}

/* The call as a function of two numbers, by which the inputs move along their directions. */
static tarry_array *call_on_a_plane(tarry_scope *in, tarry_array *const *place, void *data) {
    const trial *self = data;
    tarry_array *moved[MAX_INPUTS] = {0};
    for (size_t i = 0; i < self->input_count; i++)
        moved[i] = self->directions[i]
                       ? tarry_op_add(in, self->inputs[i],
                                      tarry_op_matmul(in, self->directions[i], *place))
                       : self->inputs[i];
    if (self->directions[0] && self->first_dtype != TARRY_NO_DTYPE)
        moved[0] = tarry_op_astype(in, moved[0], self->first_dtype);
    size_t skipped = self->manner >= WITH_ONE_WATCHED ? self->manner - WITH_ONE_WATCHED : 0;
    return call_op(in, moved + skipped, data);
}

/* The gradient is checked at each element. The rest costs more, and so is checked on a plane. */
static void check(trial *self, size_t way, size_t example_index) {
    self->manner = way;
    bool one = way >= WITH_ONE_WATCHED;
    tarry_error *error = tarry_gradient_check(engine, call_op, self,
                                              self->inputs + (one ? way - WITH_ONE_WATCHED : 0),
                                              one ? 1 : self->input_count, NULL);
    if (!error && (IS_THOROUGH || way == PLAIN))
        error = tarry_gradient_check(engine, call_on_a_plane, self,
                                     (tarry_array *[]){ZEROS(TARRY_F64, 2)}, 1, &every_mode);
    ck_assert_msg(!error, "%s of %s in example %zu, manner %zu: %s", self->op->name,
                  tarry_dtype_name(tarry_array_dtype(self->inputs[0])), example_index, way,
                  error ? tarry_error_message(error) : "");
}

static trial *current;

static tarry_array *call_current(tarry_array *place) {
    tarry_array *result = widest(scope, call_on_a_plane(scope, &place, current));
    return tarry_array_dtype(result) == TARRY_C128 ? OP(add, OP(real, result), OP(imag, result))
                                                   : result;
}

/* Differences are too rough for a narrow dtype, so it is compared with float64, at inputs that it
 * holds exactly. */
static void check_mixed_dtypes(trial *self, tarry_dtype narrow, double tolerance) {
    static const char *const orders[] = {"r", "f", "rr", "fr"};
    if (strcmp(self->op->name, "quantized_matmul") == 0) /* it rounds a narrow x to 8 bits */
        tolerance = fmax(tolerance, 0.01);
    current = self;
    self->manner = fits_first_input(self) && narrow != TARRY_F16 ? INTO_FIRST_INPUT : PLAIN;
    self->inputs[0] = widest(scope, OP(astype, self->inputs[0], narrow));
    tarry_array *origin = ZEROS(TARRY_F64, 2);
    self->first_dtype = TARRY_NO_DTYPE;
    const double wanted[] = {derivative("f", call_current, origin),
                             derivative("ff", call_current, origin)};
    self->first_dtype = narrow;
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        double found = derivative(orders[i], call_current, origin), right = wanted[i / 2];
        ck_assert_msg(fabs(found - right) <= tolerance * fmax(1, fabs(right)),
                      "%s of %s in mode %s gives %g, not %g", self->op->name,
                      tarry_dtype_name(narrow), orders[i], found, right);
    }
}

static tarry_array *make_directions(const operand *input, tarry_generator *generator) {
    int64_t shape[TARRY_MAX_NDIM];
    for (size_t axis = 0; axis < input->ndim; axis++)
        shape[axis] = input->shape[axis];
    shape[input->ndim] = 2;
    return OP(uniform, generator, shape, input->ndim + 1, -0.5, 0.5, TARRY_F64);
}

static void check_every_manner(trial self, size_t index) {
    const bool is_complex = tarry_array_dtype(self.inputs[0]) == TARRY_C128;
    check(&self, PLAIN, index);
    check(&self, ON_VIEWS, index);
    if (fits_first_input(&self))
        check(&self, INTO_FIRST_INPUT, index);
    if (self.op->flags & TARRY_OP_INTO)
        check(&self, INTO_A_VIEW, index);
    for (size_t i = 0; self.input_count > 1 && i < self.input_count; i++) {
        if (is_float(self.inputs[i]))
            check(&self, WITH_ONE_WATCHED + i, index);
    }
    if (IS_THOROUGH && is_float(self.inputs[0]))
        check_mixed_dtypes(&self, is_complex ? TARRY_C64 : TARRY_F32, 1e-4);
    if (IS_THOROUGH && is_float(self.inputs[0]) && !is_complex)
        check_mixed_dtypes(&self, TARRY_F16, 3e-2);
}

/* Turns the input and its directions off the real axis. Zeros stay zeros. */
static void make_complex(trial *self, size_t input) {
    tarry_array *turn =
        OP(complex, SCALAR(TARRY_F64, 0.9), SCALAR(TARRY_F64, 0.3 + 0.1 * (double)input));
    self->inputs[input] = OP(multiply, self->inputs[input], turn);
    self->directions[input] =
        OP(complex, self->directions[input], OP(flip, self->directions[input], DIMS(-1)));
}

static bool takes_complex(const tarry_op *op, size_t input, size_t count) {
    return tarry_table_dtypes(op, input, count) >> TARRY_C128 & 1;
}

/* An op refuses some dtypes only together, such as complex values for a real array. */
static bool is_accepted(trial *self) {
    tarry_scope *attempt = tarry_scope_open(engine);
    call_op(attempt, self->inputs, self);
    tarry_error *error = tarry_scope_close(attempt);
    const bool accepted = !error || tarry_error_subject(error) != TARRY_ABOUT_DTYPE;
    tarry_error_release(error);
    return accepted;
}

/* With each input complex by itself, and then all that can be. Tells whether the op took that. */
static bool check_complex(const trial *real, size_t index) {
    trial all = *real;
    size_t count = 0;
    for (size_t i = 0; i < real->input_count; i++) {
        if (!is_float(real->inputs[i]) || !takes_complex(real->op, i, real->input_count))
            continue;
        trial one = *real;
        make_complex(&one, i);
        if (IS_THOROUGH && real->input_count > 1 && is_accepted(&one))
            check(&one, PLAIN, index);
        make_complex(&all, i);
        count++;
    }
    if (count == 0 || !is_accepted(&all))
        return false;
    if (IS_THOROUGH)
        check_every_manner(all, index);
    else
        check(&all, PLAIN, index);
    return true;
}

static trial make_trial(size_t index, const tarry_op *op) {
    const example *given = &examples[index];
    trial self = {.op = op, .attrs = given->attrs};
    tarry_generator *generator = NULL;
    ASSERT_OK(tarry_generator_create(1, &generator)); /* so a new example changes no other */
    for (size_t i = 0; i < MAX_INPUTS; i++) {
        if (given->inputs[i].dtype != TARRY_NO_DTYPE) {
            self.inputs[i] = make_input(&given->inputs[i], generator);
            self.input_count = i + 1;
        }
    }
    for (size_t i = 0; i < self.input_count; i++)
        self.directions[i] =
            is_float(self.inputs[i]) ? make_directions(&given->inputs[i], generator) : NULL;
    tarry_generator_release(generator);
    return self;
}

static void check_real_examples(void) {
    const tarry_op *op = NULL;
    for (size_t index = 0; (op = tarry_table_at(index)); index++) {
        for (size_t i = 0; i < EXAMPLE_COUNT; i++) {
            if (!names(examples[i].ops, op))
                continue;
            trial self = make_trial(i, op);
            check_every_manner(self, i);
            if (IS_THOROUGH && op->flags & TARRY_OP_INTO)
                check(&self, INTO_COMPLEX, i);
            ASSERT_OK(tarry_scope_reset(scope));
        }
    }
}

static void check_complex_examples(void) {
    const tarry_op *op = NULL;
    for (size_t index = 0; (op = tarry_table_at(index)); index++) {
        bool is_due = false, is_checked = false;
        for (size_t i = 0; i < EXAMPLE_COUNT; i++) {
            if (!names(examples[i].ops, op))
                continue;
            const trial real = make_trial(i, op);
            is_due |= takes_complex(op, 0, real.input_count);
            is_checked |= check_complex(&real, i);
            ASSERT_OK(tarry_scope_reset(scope));
        }
        ck_assert_msg(is_checked || !is_due, "%s refused every complex example", op->name);
    }
}

TEST(derivatives_match_central_differences) {
    with_engine((tarry_engine_options){.workers = 2}, check_real_examples);
}

TEST(complex_derivatives_match_central_differences) {
    with_engine((tarry_engine_options){.workers = 2}, check_complex_examples);
}
