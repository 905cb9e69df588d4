/* Chooses the dtypes and the loop for a call of an elementwise op. */
#include "ndarray/ops/map/elementwise.h"

_Static_assert((int)TARRY__FN_COUNT <= (int)TARRY__FUNCTION_MASK,
               "a variant has room for any function");

static bool is_float(tarry_dtype dtype) {
    return tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT;
}

/* Promotes `dtype` with the operands from `first` on. */
static inline tarry_dtype promote_with(tarry_dtype dtype, const tarry__step *step, size_t first) {
    for (size_t i = first; i < step->loop.operand_count && i < TARRY__MAX_OPERANDS; i++) {
        if (step->operands[i].view->dtype != dtype)
            dtype = tarry_dtype_promote(dtype, step->operands[i].view->dtype);
    }
    return dtype;
}

static inline tarry_dtype common_dtype(const tarry__step *step, int variant) {
    if (variant & TARRY__AS_BOOL)
        return TARRY_BOOL;
    size_t first = variant == TARRY__FN_WHERE;
    tarry_dtype dtype = promote_with(step->operands[first].view->dtype, step, first + 1);
    if (tarry__is_inexact(dtype))
        return dtype;
    if (variant & TARRY__AS_FLOAT)
        return promote_with(TARRY_F16, step, first);
    if (variant & TARRY__AS_FLOAT64)
        return TARRY_F64;
    return variant & TARRY__AS_NUMBER && dtype == TARRY_BOOL ? TARRY_I8 : dtype;
}

/* Two integers promote to float64 only if one is a uint64 and the other signed. That would round
 * them, so they have comparisons of their own. */
static void compare_exactly(tarry__step *step, tarry__function function) {
    tarry_dtype first = step->operands[0].view->dtype, second = step->operands[1].view->dtype;
    if (is_float(first) || is_float(second))
        return;
    step->loop.operands[0] = first == TARRY_U64 ? TARRY_U64 : TARRY_I64;
    step->loop.operands[1] = second == TARRY_U64 ? TARRY_U64 : TARRY_I64;
    step->loop.fn = tarry__find_loop(function - TARRY__FN_EQUAL + TARRY__FN_MIXED_EQUAL,
                                     step->loop.operands[0]);
}

/* With bounds left out, clip is a simpler function. */
static tarry__function clip_function(const tarry__call *call, tarry__step *step) {
    bool has_min = tarry__is_given(&call->inputs[1]);
    bool has_max = tarry__is_given(&call->inputs[2]);
    step->loop.operand_count = 1 + (size_t)has_min + (size_t)has_max;
    if (has_min)
        return has_max ? TARRY__FN_CLIP : TARRY__FN_MAXIMUM;
    step->operands[1] = step->operands[2];
    return has_max ? TARRY__FN_MINIMUM : TARRY__FN_IDENTITY;
}

/* Such bounds are brought into the range of x, which keeps their order and rounds nothing. */
static bool clips_integers(const tarry__call *call) {
    bool integers = call->inputs->dtype != TARRY_BOOL;
    for (size_t i = 0; i < call->input_count; i++)
        integers &= !is_float(call->inputs[i].dtype);
    return integers;
}

/* The result of clip keeps the dtype of x, unless the bounds are of a higher kind. */
static tarry_dtype clip_dtype(tarry_dtype x, tarry_dtype common) {
    return x == TARRY_BOOL || is_float(x) != is_float(common) ? common : x;
}

static inline void set_loop(tarry__step *step, int variant, tarry__function function,
                            tarry_dtype dtype) {
    tarry__loop *loop = &step->loop;
    tarry_dtype compute = dtype;
    if (!(loop->fn = tarry__find_loop(function, compute))) {
        compute = tarry__compute_dtype(dtype);
        loop->fn = tarry__find_loop(function, compute);
    }
    step->function = function;
    loop->operands[0] = loop->operands[1] = loop->operands[2] = compute;
    loop->result = variant & TARRY__GIVES_BOOL ? TARRY_BOOL : compute;
    step->dtype = variant & TARRY__GIVES_BOOL ? TARRY_BOOL : dtype;
}

__attribute__((noinline)) static void promote_and_set_loop(const tarry__call *call,
                                                           tarry__step *step, int variant) {
    tarry__function function = variant == TARRY__FN_CLIP
                                   ? clip_function(call, step)
                                   : (tarry__function)(variant & TARRY__FUNCTION_MASK);
    step->saturates = variant == TARRY__FN_CLIP && clips_integers(call);
    tarry_dtype common = step->saturates ? call->inputs->dtype : common_dtype(step, variant);
    set_loop(step, variant, function, common);
    if (variant & TARRY__GIVES_PART && tarry__is_complex(common))
        step->loop.result = step->dtype = tarry__real_dtype(common);
    if (function == TARRY__FN_WHERE)
        step->loop.operands[0] = TARRY_BOOL;
    if (variant == TARRY__FN_CLIP)
        step->dtype = clip_dtype(call->inputs->dtype, common);
    if (function >= TARRY__FN_EQUAL && common == TARRY_F64)
        compare_exactly(step, function);
}

/* One or two floats of one dtype need no promotion. */
void tarry__elementwise_step_as(const tarry__call *call, tarry__step *step, int variant) {
    const size_t count = call->input_count, swap = (variant & TARRY__SWAPPED) != 0;
    const tarry__view *first = call->inputs, *last = first + count - 1;
    step->store = call->outputs;
    step->saturates = false;
    step->loop.operand_count = count;
    step->operands[0].view = first + swap;
    step->operands[1].view = first + (count > 1 && !swap);
    step->operands[2].view = last;
    if (count <= 2 && first->dtype == last->dtype && is_float(first->dtype) &&
        !(variant & TARRY__AS_BOOL))
        set_loop(step, variant, variant & TARRY__FUNCTION_MASK, first->dtype);
    else
        promote_and_set_loop(call, step, variant);
}

void tarry__elementwise_step(const tarry__call *call, tarry__step *step) {
    tarry__elementwise_step_as(call, step, call->rules->variant);
}
