/* Pooling, and the ops behind its gradients. */
#include "ndarray/ops/layers/pool.h"

#include <inttypes.h>

#include "ndarray/kernels/conv/unpool.h"
#include "ndarray/ops/layers/direct_layer.h"
#include "ndarray/ops/layers/window.h"
#include "ndarray/ops/layers/work.h"

enum {
    MOST_FLOAT32_TAPS = 256,     /* of an average, which adds them one after another */
    MOST_FLOAT32_OVERLAP = 4096, /* likewise, of the windows that an element is in */
};

/* The maximum is exact in any dtype that holds all the values. */
static tarry_dtype pooling_dtype(tarry_dtype dtype) {
    if (tarry__dtype_size(dtype) <= 2)
        return TARRY_F32;
    return dtype == TARRY_I32 || dtype == TARRY_U32 ? TARRY_F64 : dtype;
}

/* Their number need not fit an integer. */
static double count_taps(const tarry__window *window) {
    double taps = 1;
    for (size_t i = 0; i < TARRY__WINDOW_AXES; i++)
        taps *= (double)window->axes[i].taps;
    return taps;
}

static tarry_error *plan_pool(const tarry__call *call, const tarry__view *x,
                              tarry__filtering *pool) {
    tarry__window_attrs attrs = tarry__pool_attrs(call->attrs);
    tarry_error *error = tarry__window_resolve(x, &attrs, &pool->window);
    if (error)
        return error;
    if (tarry__window_inputs(&pool->window) == 0)
        return tarry__invalid("shape %s has an empty spatial axis", TARRY__SHAPE(x));
    for (size_t i = 0; i < TARRY__WINDOW_AXES; i++) {
        const tarry__window_axis *axis = &pool->window.axes[i];
        int64_t padding = axis->before > axis->after ? axis->before : axis->after;
        int64_t extent = (axis->taps - 1) * axis->dilation + 1;
        if (padding >= extent)
            return tarry__invalid("padding %" PRId64
                                  " must be less than the window's span of %" PRId64,
                                  padding, extent);
    }
    bool would_drift =
        call->rules->variant != TARRY__SLIDE_MAX && count_taps(&pool->window) > MOST_FLOAT32_TAPS;
    pool->dtype = would_drift ? TARRY_F64 : pooling_dtype(x->dtype);
    pool->batch = x->shape[0];
    pool->channels = pool->filters = pool->groups = x->shape[1];
    return NULL;
}

static tarry_error *infer_pool(const tarry__call *call, tarry__layout *result) {
    tarry__filtering pool = {0};
    tarry_error *error = plan_pool(call, call->inputs, &pool);
    if (!error)
        tarry__window_result(result, tarry__layer_dtype(call), call->inputs, &pool);
    return error;
}

static double pool_work(const tarry__call *call) {
    tarry__filtering pool = {0};
    tarry_error_release(plan_pool(call, call->inputs, &pool));
    return tarry__filtering_work(&pool);
}

static void cut_pool(const tarry__call *call, tarry__row_rule *rule) {
    tarry__filtering pool = {0};
    tarry_error_release(plan_pool(call, call->inputs, &pool));
    const bool is_direct = count_taps(&pool.window) <= TARRY__DIRECT_MOST_TAPS;
    tarry__layer_cut(call, is_direct ? TARRY__KEEPS_CHANNELS_LAST : TARRY__CHANNELS_FIRST, rule);
}

static tarry_error *run_pool(tarry__call *call) {
    const tarry__slide_kind kind = tarry__pool_kind(call->rules, call->attrs);
    const bool is_direct = tarry__layer_meets_channels_last(call);
    tarry__filtering pool = {0};
    tarry__view work;
    tarry_error *error = plan_pool(call, call->inputs, &pool);
    if (!error)
        error = tarry__open_filtering(call, &pool, &work,
                                      is_direct ? TARRY__LAYER_WEIGHT : TARRY__LAYER_X);
    if (error)
        return error;
    if (is_direct)
        return tarry__layer_run_direct(
            call, (tarry__direct){pool, TARRY__DIRECT_CHANNELWISE, .slide = kind});
    if (!tarry__slide(call->team, &pool, kind))
        return tarry__no_memory();
    tarry__close_result(call, &work);
    return NULL;
}

TARRY__OP(max_pool, OTHER,
          "x: reals, /, kernel_size: ints, *, stride: ints = none, padding: ints = none, "
          "dilation: ints = none, ceil_mode: bool = false",
          "The largest element of each window, or NaN if it has one. Axes and lists are as in "
          "conv, but the stride defaults to the kernel size. ceil_mode keeps a last window that "
          "overhangs.") = {.infer = infer_pool,
                           .run = run_pool,
                           .cut = cut_pool,
                           .work = pool_work,
                           .flags = TARRY__HEAVY,
                           .variant = TARRY__SLIDE_MAX};

TARRY__OP(avg_pool, OTHER,
          "x: floats, /, kernel_size: ints, *, stride: ints = none, padding: ints = none, "
          "dilation: ints = none, ceil_mode: bool = false, count_include_pad: bool = true",
          "The mean of each window, placed as in max_pool. With count_include_pad the padding "
          "counts as zeros, but an overhang never does.") = {.infer = infer_pool,
                                                             .run = run_pool,
                                                             .cut = cut_pool,
                                                             .work = pool_work,
                                                             .flags = TARRY__HEAVY,
                                                             .variant = TARRY__SLIDE_MEAN};

static tarry_error *plan_gradient(const tarry__call *call, tarry__filtering *pool, tarry__view *x) {
    *x = call->inputs[0];
    if (call->rules->variant == TARRY__SLIDE_MEAN)
        x->shape = call->attrs[TARRY__AVG_POOL_ATTRS].list;
    tarry_error *error = plan_pool(call, x, pool);
    if (error)
        return error;
    const double overlap = tarry__window_overlap(&pool->window);
    pool->dtype =
        overlap > MOST_FLOAT32_OVERLAP
            ? TARRY_F64
            : tarry_dtype_promote(tarry__compute_dtype(x->dtype), tarry__layer_dtype(call));
    pool->is_transposed = call->op != &tarry__op_max_pool_pick.op;
    return NULL;
}

static tarry_error *infer_gradient(const tarry__call *call, tarry__layout *result) {
    tarry__filtering pool = {0};
    tarry__view x;
    tarry_error *error = plan_gradient(call, &pool, &x);
    if (!error)
        tarry__window_result(result, tarry__layer_dtype(call), &x, &pool);
    return error;
}

static double gradient_work(const tarry__call *call) {
    tarry__filtering pool = {0};
    tarry__view x;
    tarry_error_release(plan_gradient(call, &pool, &x));
    return tarry__filtering_work(&pool);
}

static tarry_error *run_gradient(tarry__call *call) {
    tarry__filtering pool = {0};
    tarry__view x, work;
    tarry_error *error = plan_gradient(call, &pool, &x);
    if (!error)
        error = tarry__open_filtering(call, &pool, &work, TARRY__LAYER_X);
    if (error)
        return error;
    if (!tarry__unpool(call->team, &pool, tarry__pool_kind(call->rules, call->attrs)))
        return tarry__no_memory();
    tarry__close_result(call, &work);
    return NULL;
}

static const tarry_param gradient_inputs[] = {
    {.name = "x", .type = TARRY_PARAM_ARRAY, .flags = TARRY_PARAM_MASK | TARRY_PARAM_FLOATS},
    TARRY__FLOATS_PARAM("values")};
static const tarry_param gradient_attrs[] = {
    {.name = "kernel_size", .type = TARRY_PARAM_INTS},
    TARRY__WINDOW_PARAMS,
    {.name = "ceil_mode", .type = TARRY_PARAM_BOOL},
    {.name = "count_include_pad", .type = TARRY_PARAM_BOOL},
    {.name = "shape", .type = TARRY_PARAM_SHAPE}};

static _Atomic(const void *) kept_rules[3];

/* The row takes the last `count` of the inputs. */
#define GRADIENT_ROW(index, label, count, attrs_taken, kind)                                       \
    {                                                                                              \
        .op = {.name = (label),                                                                    \
               .inputs = gradient_inputs + 2 - (count),                                            \
               .input_count = (count),                                                             \
               .attrs = gradient_attrs,                                                            \
               .attr_count = (attrs_taken),                                                        \
               .outputs = (const char *const[]){"result"},                                         \
               .output_count = 1},                                                                 \
        .rules = &(const tarry__op_rules){.infer = infer_gradient,                                 \
                                          .run = run_gradient,                                     \
                                          .work = gradient_work,                                   \
                                          .flags = TARRY__HEAVY,                                   \
                                          .variant = (kind)},                                      \
        .gradient_rule = &kept_rules[index], .is_builtin = true                                    \
    }

const tarry__op_row tarry__op_max_pool_spread =
    GRADIENT_ROW(0, "max_pool_spread", 2, TARRY__MAX_POOL_ATTRS, TARRY__SLIDE_MAX);
const tarry__op_row tarry__op_max_pool_pick =
    GRADIENT_ROW(1, "max_pool_pick", 2, TARRY__MAX_POOL_ATTRS, TARRY__SLIDE_MAX);
const tarry__op_row tarry__op_avg_pool_spread =
    GRADIENT_ROW(2, "avg_pool_spread", 1, TARRY__AVG_POOL_ATTRS + 1, TARRY__SLIDE_MEAN);
