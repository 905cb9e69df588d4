/* Fourier transforms, and the windows and filters that go with them. ONNX keeps the real and
 * imaginary parts of a signal along a last axis. */
#include <inttypes.h>
#include <math.h>

#include "graph/onnx/ops/evaluate.h"
#include "graph/onnx/proto/type.h"

static tarry_error *check_signal(const tarry_array *x, bool must_be_real) {
    int64_t parts = x->ndim > 1 ? x->shape[x->ndim - 1] : 0;
    if (parts != 1 && parts != 2)
        return tarry__invalid("shape %s does not end in a signal with 1 or 2 parts",
                              TARRY__SHAPE(x));
    if (parts == 2 && must_be_real)
        return tarry__invalid("a one-sided transform needs a real signal");
    return NULL;
}

static tarry_array *join_parts(tarry__eval *eval, tarry_array *x) {
    tarry_array *parts[2] = {0};
    tarry_op_unstack(eval->scope, tarry__eval_widen(eval, x), -1, parts);
    return parts[1] ? tarry_op_complex(eval->scope, parts[0], parts[1]) : parts[0];
}

static tarry_error *give_parts(tarry__eval *eval, tarry_array *z) {
    tarry_scope *scope = eval->scope;
    if (!z)
        return NULL;
    return tarry__eval_give_alike(eval, tarry_op_view(scope, tarry_op_expand_dims(scope, z, -1),
                                                      tarry__real_dtype(z->dtype)));
}

typedef struct {
    int64_t axis;
    bool is_inverse, is_one_sided;
} transform;

static tarry_error *fourier(tarry__eval *eval) {
    const transform *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[0];
    int64_t length = TARRY_NONE, given = how->axis;
    size_t index = 0;
    tarry_error *error = check_signal(x, how->is_one_sided && !how->is_inverse);
    if (!error)
        error = tarry__eval_length(eval, 1, "dft_length", 1, &length);
    if (!error)
        error = tarry__eval_length(eval, 2, "axis", -TARRY_MAX_NDIM, &given);
    if (!error)
        error = tarry__resolve_axis(given, x->ndim, &index);
    if (error)
        return error;
    int64_t axis = (int64_t)index;
    if (axis == x->ndim - 1)
        return tarry__invalid("axis %" PRId64 " holds the parts of the signal", given);
    x = join_parts(eval, x);
    if (how->is_one_sided && how->is_inverse) {
        tarry_array *real = tarry_op_fft_irfft(scope, x, length, axis, TARRY_NONE);
        return tarry__eval_give_alike(eval, tarry_op_expand_dims(scope, real, -1));
    }
    return give_parts(eval,
                      (how->is_one_sided ? tarry_op_fft_rfft
                       : how->is_inverse ? tarry_op_fft_ifft
                                         : tarry_op_fft_fft)(scope, x, length, axis, TARRY_NONE));
}

static void lower_fourier(tarry__lowering *self) {
    transform how = {tarry__onnx_attribute_axis(self, self->node.opset < 20 ? 1 : -2),
                     tarry__onnx_attribute_int(self, "inverse", 0),
                     tarry__onnx_attribute_int(self, "onesided", 0)};
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &how, sizeof how)});
}

/* Cuts each row into frames, as a view. A gradient cannot follow a view that overlaps itself. */
static tarry_array *frames_of(tarry__eval *eval, tarry_array *rows, int64_t length, int64_t step) {
    tarry_scope *scope = eval->scope;
    if (!rows)
        return NULL;
    int64_t count = (rows->shape[1] - length) / step + 1;
    step = count > 1 ? step : 1;
    if (tarry__eval_differentiates(eval, rows)) {
        tarry_array *starts = tarry_op_multiply(scope, tarry__eval_count(eval, count, 1),
                                                tarry__eval_index(eval, step));
        return tarry_op_take(scope, rows,
                             tarry_op_add(scope, starts, tarry__eval_count(eval, length, 0)), 1);
    }
    const int64_t *strides = tarry_array_strides(rows);
    tarry__layout frames = {.dtype = rows->dtype,
                            .ndim = 3,
                            .shape = {rows->shape[0], count, length},
                            .strides = {strides[0], step * strides[1], strides[1]}};
    return tarry__compose_view(scope, rows, &frames);
}

/* The setting tells whether it is one-sided. */
static tarry_error *short_time_fourier(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[0], *window = eval->inputs[2];
    if (x->ndim != 2 && x->ndim != 3)
        return tarry__invalid("shape %s is no batch of signals", TARRY__SHAPE(x));
    int64_t step = 1, length = window ? window->size : x->shape[1];
    tarry_error *error = x->ndim == 3 ? check_signal(x, tarry__eval_setting(eval)) : NULL;
    if (!error)
        error = tarry__eval_length(eval, 1, "frame_step", 1, &step);
    if (!error)
        error = tarry__eval_length(eval, 3, "frame_length", 1, &length);
    if (error)
        return error;
    if (window && (window->ndim != 1 || window->size != length))
        return tarry__invalid("the window %s does not suit frames of %" PRId64,
                              TARRY__SHAPE(window), length);
    if (length < 1 || length > x->shape[1])
        return tarry__invalid("frames of %" PRId64 " do not suit shape %s", length,
                              TARRY__SHAPE(x));
    x = x->ndim == 3 ? join_parts(eval, x) : tarry__eval_widen(eval, x);
    /* In float32, a term that is small beside its frame often cancels to exactly 0. PyTorch exports
     * the angle of a term as the arctangent of a quotient, which would then be NaN. */
    if (x)
        x = tarry__compose_cast(scope, x, tarry_dtype_promote(x->dtype, TARRY_F64));
    x = frames_of(eval, x, length, step);
    if (window)
        x = tarry_op_multiply(scope, x, window);
    return give_parts(eval, (tarry__eval_setting(eval) ? tarry_op_fft_rfft : tarry_op_fft_fft)(
                                scope, x, length, -1, TARRY_NONE));
}

static void lower_short_time_fourier(tarry__lowering *self) {
    tarry__lowering_add_with(self, tarry__onnx_attribute_int(self, "onesided", 1));
}

static tarry_dtype output_dtype(tarry__lowering *self) {
    tarry_dtype dtype = TARRY_F32;
    tarry__lowering_check(
        self, tarry__onnx_dtype(tarry__onnx_attribute_int(self, "output_datatype", 1), &dtype));
    return dtype;
}

/* A sum of the cosines that have 0, 1 and 2 periods. */
typedef struct {
    double weights[3];
    bool is_periodic;
    tarry_dtype dtype;
} cosine_window;

static tarry_error *make_window(tarry__eval *eval) {
    const cosine_window *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    int64_t size = 0;
    tarry_error *error = tarry__eval_length(eval, 0, "size", 0, &size);
    if (error)
        return error;
    double period = (double)(size > 1 ? size - !how->is_periodic : 1);
    tarry_array *places = tarry_op_arange(scope, 0, (double)size, 1, TARRY_F64);
    tarry_array *sum = tarry__eval_real(eval, how->weights[0], places);
    for (int i = 1; i < 3; i++) {
        tarry_array *wave =
            tarry_op_cos(scope, tarry__eval_scale(eval, places, 2 * M_PI * i / period));
        sum = tarry_op_add(scope, sum, tarry__eval_scale(eval, wave, how->weights[i]));
    }
    return tarry__eval_give(eval, tarry__compose_cast(scope, sum, how->dtype));
}

static void lower_window(tarry__lowering *self, double mean, double first, double second) {
    cosine_window how = {
        {mean, first, second}, tarry__onnx_attribute_int(self, "periodic", 1), output_dtype(self)};
    tarry__lowering_add(self,
                        (tarry__graph_node){.fn = make_window,
                                            .data = tarry__lowering_keep(self, &how, sizeof how)});
}

static void lower_blackman(tarry__lowering *self) {
    lower_window(self, 0.42, -0.5, 0.08);
}

static void lower_first_hamming(tarry__lowering *self) {
    lower_window(self, 25.0 / 46, -21.0 / 46, 0);
}

static void lower_hamming(tarry__lowering *self) {
    lower_window(self, tarry__onnx_attribute_float(self, "alpha", 0.54F),
                 -tarry__onnx_attribute_float(self, "beta", 0.46F), 0);
}

static void lower_hann(tarry__lowering *self) {
    lower_window(self, 0.5, -0.5, 0);
}

/* The inputs of MelWeightMatrix. */
enum {
    BANDS,
    LENGTH,
    RATE,
    LOWEST,
    HIGHEST
};

/* The terms of the transform at which the bands start, peak and end. They are evenly spaced in
 * log(1 + hertz / 700), to which mels are proportional. */
static tarry_array *band_edges(tarry__eval *eval, const int64_t *sizes, const tarry_value *hertz) {
    tarry_scope *scope = eval->scope;
    double low = log1p(hertz[0].real / 700), high = log1p(hertz[1].real / 700);
    tarry_array *mels = tarry_op_linspace(scope, low, high, sizes[BANDS] + 2, TARRY_F64, false);
    double scale = 700 * ((double)sizes[LENGTH] + 1) / (double)sizes[RATE];
    return tarry_op_floor(scope, tarry__eval_scale(eval, tarry_op_expm1(scope, mels), scale));
}

/* The line that is 0 at the foot and 1 at the peak. */
static tarry_array *flank(tarry_scope *scope, tarry_array *rise, tarry_array *from,
                          tarry_array *to) {
    return tarry_op_divide(scope, rise, tarry_op_subtract(scope, to, from));
}

/* The setting is the dtype. */
static tarry_error *mel_weights(tarry__eval *eval) {
    static const char *const names[] = {"num_mel_bins", "dft_length", "sample_rate",
                                        "lower_edge_hertz", "upper_edge_hertz"};
    tarry_scope *scope = eval->scope;
    int64_t sizes[LOWEST] = {0};
    tarry_value hertz[2] = {0};
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i <= HIGHEST; i++)
        error = i < LOWEST
                    ? tarry__eval_length(eval, i, names[i], 1, &sizes[i])
                    : tarry__eval_constant(eval, eval->inputs[i], names[i], &hertz[i - LOWEST]);
    if (error)
        return error;
    if (!(0 <= hertz[0].real && hertz[0].real <= hertz[1].real && isfinite(hertz[1].real)))
        return tarry__invalid("%g to %g is no range of frequencies", hertz[0].real, hertz[1].real);
    tarry_array *edges = band_edges(eval, sizes, hertz);
    tarry_array *start = tarry_op_slice(scope, edges, 0, 0, -2, 1);
    tarry_array *peak = tarry_op_slice(scope, edges, 0, 1, -1, 1);
    tarry_array *end = tarry_op_slice(scope, edges, 0, 2, TARRY_NONE, 1);
    tarry_array *terms = tarry__eval_count(eval, sizes[LENGTH] / 2 + 1, 1);
    tarry_array *triangles =
        tarry_op_minimum(scope, flank(scope, tarry_op_subtract(scope, terms, start), start, peak),
                         flank(scope, tarry_op_subtract(scope, end, terms), peak, end));
    triangles = tarry_op_where(scope, tarry_op_equal(scope, terms, peak),
                               tarry__eval_real(eval, 1, peak), tarry_op_relu(scope, triangles));
    return tarry__eval_give(
        eval, tarry__compose_cast(scope, triangles, (tarry_dtype)tarry__eval_setting(eval)));
}

static void lower_mel_weights(tarry__lowering *self) {
    tarry__lowering_add_with(self, output_dtype(self));
}

#define WINDOW "output_datatype:int periodic:int"

const tarry__onnx_op tarry__onnx_signal_ops[] = {
    {"BlackmanWindow", 17, "x", 1, WINDOW, .lower = lower_blackman},
    {"DFT", 17, "x?", 1, "axis:int inverse:int onesided:int", lower_fourier, .fn = fourier,
     .reads_settings = true},
    {"DFT", 20, "x??", 1, "inverse:int onesided:int", lower_fourier, .fn = fourier,
     .reads_settings = true},
    {"HammingWindow", 17, "x", 1, WINDOW, .lower = lower_first_hamming},
    {"HammingWindow", 29, "x", 1, WINDOW " alpha:float beta:float", .lower = lower_hamming},
    {"HannWindow", 17, "x", 1, WINDOW, .lower = lower_hann},
    {"MelWeightMatrix", 17, "xxxxx", 1, "output_datatype:int", lower_mel_weights, .fn = mel_weights,
     .reads_settings = true},
    {"STFT", 17, "xx??", 1, "onesided:int", lower_short_time_fourier, .fn = short_time_fourier},
    {0}};
