/* The checks that every op shares. */
#include "ndarray/ops/check.h"

#include "ndarray/core/host_data.h"
#include "ndarray/ops/attrs.h"
#include "ndarray/ops/param.h"
#include "ndarray/ops/table.h"

/* The flags with which a parameter says which dtypes it takes. */
enum {
    LIMITS = TARRY_PARAM_INDICES | TARRY_PARAM_MASK | TARRY__PARAM_DTYPES
};

static tarry_error *check_input_count(const tarry_op *op, tarry_array *const *inputs,
                                      size_t given) {
    if (given > 0 && !inputs)
        return tarry__invalid("inputs is NULL");
    if (!tarry__takes_list(op))
        return given > op->input_count
                   ? tarry__invalid("takes %zu inputs, but got %zu", op->input_count, given)
                   : NULL;
    if (given == 0 && !(op->inputs->flags & TARRY_PARAM_UNPACKED))
        return tarry__invalid("needs at least one array");
    if (given > TARRY__MAX_ARRAYS)
        return tarry__errorf(TARRY_ERR_LIMIT, "%zu arrays are more than the limit of %d", given,
                             TARRY__MAX_ARRAYS);
    return NULL;
}

static tarry_error *make_room(tarry__call_frame *frame) {
    tarry__call *call = &frame->call;
    size_t count = tarry__call_operand_count(call);
    call->locations = frame->locations;
    call->deps = frame->deps;
    call->arrays = frame->arrays;
    if (count > TARRY__FEW_OPERANDS) {
        call->views = malloc(count * (sizeof(tarry__view) + sizeof(tarry__location) +
                                      sizeof(tarry__dep) + sizeof(tarry_array *)));
        if (!call->views)
            return tarry__no_memory();
        call->locations = (tarry__location *)(call->views + count);
        call->deps = (tarry__dep *)(call->locations + count);
        call->arrays = (tarry_array **)(call->deps + count);
    }
    call->inputs = call->views;
    call->outputs = call->views + call->input_count;
    call->results = call->arrays + call->input_count;
    return NULL;
}

static tarry_error *refuse_engine(const tarry_array *array, const char *name) {
    return tarry__engine_mismatch(tarry__array_engine(array), name, "the array");
}

static tarry_error *check_absent(const tarry_op *op, size_t index, size_t given) {
    const tarry_param *param = tarry__input_param(op, index);
    if (tarry__takes_list(op))
        return tarry__invalid("%s[%zu] is NULL", param->name, index);
    if (param->flags & TARRY_PARAM_OPTIONAL)
        return NULL;
    return tarry__invalid("%s is %s", param->name, index < given ? "NULL" : "missing");
}

/* What the later stages ask of the operands is noted as each is first met, so that none of them has
 * to go over all again. */
static inline void note_operand(tarry__call *call, tarry__view *view, const tarry_array *array) {
    *view = tarry__array_describe(array, NULL);
    if (array->variable->device)
        call->device = array->variable->device;
    if (!array->is_dense || (view != call->views && !TARRY__SAME_SHAPE(array, call->views)))
        call->is_flat = false;
    if (atomic_load_explicit(&array->chunk->has_attachments, memory_order_relaxed))
        call->may_be_followed = true;
}

/* It also tells whether the dtypes need a closer look, which they do not if they are all one that
 * every parameter takes. */
static inline tarry_error *read_inputs(tarry__call *call, tarry_array *const *inputs, size_t given,
                                       bool *is_doubtful) {
    const size_t count = call->input_count;
    const tarry_param *param = call->op->inputs;
    const bool is_list = count > 0 && param->type == TARRY_PARAM_ARRAYS;
    tarry_array **arrays = call->arrays;
    tarry__view *views = call->views;
    for (size_t i = 0; i < count; i++, param += !is_list) {
        tarry_array *array = arrays[i] = i < given ? inputs[i] : NULL;
        if (!array) {
            views[i] = (tarry__view){0};
            tarry_error *error = check_absent(call->op, i, given);
            if (error)
                return error;
            continue;
        }
        if (tarry__array_engine(array) != call->engine)
            return refuse_engine(array, param->name);
        note_operand(call, &views[i], array);
        const uint32_t taken = param->flags & LIMITS ? param->flags : TARRY__PARAM_REALS;
        if (array->dtype != views->dtype || !(taken & TARRY_PARAM_TAKES(array->dtype)))
            *is_doubtful = true;
    }
    return NULL;
}

/* It names the first of the values, and a later one, of another dtype if there is any. */
static tarry_error *refuse_promoted(const tarry__call *call, const tarry_param *param,
                                    tarry_dtype promoted) {
    tarry_dtype first = TARRY_NO_DTYPE, last = TARRY_NO_DTYPE;
    for (size_t i = 0; i < call->input_count; i++) {
        tarry_dtype dtype = call->inputs[i].dtype;
        if (dtype && (dtype != first || !last) &&
            tarry__input_role(call->op, i, call->input_count) == TARRY_ROLE_VALUES)
            *(first ? &last : &first) = dtype;
    }
    tarry__dtypes_text wanted = tarry__format_dtypes(tarry__param_dtypes(param));
    if (!last)
        return tarry__bad_dtype("not defined for %s; it needs %s", tarry_dtype_name(promoted),
                                wanted.text);
    if (first == last)
        return tarry__bad_dtype("not defined for %s and %s; it needs %s", tarry_dtype_name(first),
                                tarry_dtype_name(last), wanted.text);
    return tarry__bad_dtype("not defined for %s and %s, which promote to %s; it needs %s",
                            tarry_dtype_name(first), tarry_dtype_name(last),
                            tarry_dtype_name(promoted), wanted.text);
}

__attribute__((noinline)) static tarry_error *check_dtypes(const tarry__call *call) {
    const tarry_op *op = call->op;
    bool is_map = op->flags & TARRY_OP_ELEMENTWISE;
    tarry_dtype promoted =
        is_map ? tarry__promoted_values(op, call->inputs, call->input_count) : TARRY_NO_DTYPE;
    for (size_t i = 0; i < call->input_count; i++) {
        const tarry_param *param = tarry__input_param(op, i);
        bool is_value = tarry__input_role(op, i, call->input_count) == TARRY_ROLE_VALUES;
        tarry_dtype dtype = is_map && is_value ? promoted : call->inputs[i].dtype;
        if (!call->arrays[i] || tarry__input_dtypes(op, i, call->input_count) >> dtype & 1)
            continue;
        return is_map && is_value ? refuse_promoted(call, param, dtype)
                                  : tarry__param_refuse_dtype(param, dtype);
    }
    return NULL;
}

static tarry_error *read_destination(tarry__call *call) {
    if (tarry__array_engine(call->to) != call->engine)
        return refuse_engine(call->to, "to");
    *call->results = call->to;
    note_operand(call, &call->views[call->input_count], call->to);
    return NULL;
}

__attribute__((noinline)) static tarry_error *check_devices(const tarry__call *call) {
    for (size_t i = 0; i < call->input_count + (call->to != NULL); i++) {
        const tarry_array *array = call->arrays[i];
        if (!array || array->variable->device == call->device ||
            (i < call->input_count && tarry__array_is_number(array)))
            continue;
        return tarry__invalid(
            "%s of shape %s is on %s, but another operand is on %s; copy one with "
            "to_device",
            i < call->input_count ? "an input" : "the destination", TARRY__SHAPE(array),
            tarry__device_name(array->variable->device),
            tarry__device_name((uint32_t)call->device));
    }
    return NULL;
}

void tarry__call_default_to(tarry__call *call, tarry_device device) {
    bool is_free = !call->to;
    for (size_t i = 0; is_free && i < call->input_count; i++)
        is_free = !call->arrays[i] || tarry__array_is_number(call->arrays[i]);
    call->device = is_free ? device : call->device;
}

tarry_error *tarry__call_open(tarry__call_frame *frame, tarry_engine *engine, const tarry_op *op,
                              tarry_array *to, tarry_array *const *inputs, size_t input_count,
                              const tarry_value *attrs, size_t attr_count) {
    tarry__call *call = &frame->call;
    call->op = op;
    call->rules = tarry__rules_of(op);
    call->attrs = frame->attrs;
    call->input_count = tarry__takes_list(op) ? input_count : op->input_count;
    call->views = frame->views;
    call->engine = engine;
    call->to = to;
    call->device = TARRY_CPU;
    call->is_flat = true;
    call->replaces_value = false;
    call->rows.taste = TARRY__CHANNELS_FIRST;
    call->epilogue.fn = NULL;
    call->steady_inputs = 0;
    call->may_be_followed = call->is_step = call->is_awaited = call->is_gathered = false;
    bool is_doubtful = false;
    tarry_error *error = check_input_count(op, inputs, input_count);
    if (!error)
        error = make_room(frame);
    if (!error)
        error = read_inputs(call, inputs, input_count, &is_doubtful);
    if (!error && op->attr_count + attr_count > 0)
        error = tarry__attrs_resolve(frame->attrs, op, attrs, attr_count);
    if (!error && to)
        error = read_destination(call);
    if (!error && call->device && !(call->rules->flags & TARRY__MIXES_DEVICES))
        error = check_devices(call);
    return error || !is_doubtful ? error : check_dtypes(call);
}

static tarry_error *check_destination(const tarry__call *call, const tarry__layout *result) {
    const tarry_array *to = call->to;
    tarry_error *error = tarry__array_check_writable(to);
    if (error)
        return error;
    bool fits = call->op->flags & TARRY_OP_ELEMENTWISE
                    ? tarry__broadcasts_to(to->shape, to->ndim, result->shape, result->ndim)
                    : TARRY__SAME_SHAPE(to, result);
    if (!fits)
        return tarry__invalid("a result of shape %s does not fit a destination of shape %s",
                              TARRY__SHAPE(result), TARRY__SHAPE(to));
    if (tarry__dtype_kind(to->dtype) < tarry__dtype_kind(result->dtype))
        return tarry__bad_dtype("a result of dtype %s does not fit a destination of dtype %s",
                                tarry_dtype_name(result->dtype), tarry_dtype_name(to->dtype));
    size_t bytes = 0;
    return tarry__check_shape(result->dtype, result->shape, result->ndim, &bytes);
}

/* Written directly, the destination would keep such an op from stopping for all its length. One
 * more copy of its few results costs little. */
static bool should_compute_aside(const tarry__call *call) {
    enum {
        LEAST_ELEMENTS = 1 << 18,
        LEAST_PER_RESULT = 16
    };
    if (!(call->op->flags & (TARRY_OP_REDUCE | TARRY_OP_PRODUCT)) || call->is_step)
        return false;
    for (size_t i = 0; i < call->input_count; i++) {
        const int64_t size = call->arrays[i] ? call->arrays[i]->size : 0;
        if (size > LEAST_ELEMENTS && size / LEAST_PER_RESULT >= call->to->size)
            return true;
    }
    return false;
}

static tarry_error *check_host_indices(const tarry__call *call) {
    size_t axis = 0;
    if (!call->rules->indexed_axis(call, &axis))
        return NULL;
    tarry_error *error = NULL;
    for (size_t i = 0; !error && i < call->input_count; i++) {
        if (tarry__input_role(call->op, i, call->input_count) != TARRY_ROLE_INDICES)
            continue;
        error = tarry__host_data_check_indices(call->arrays[i], axis, call->inputs->shape[axis]);
        axis++;
    }
    return error;
}

void tarry__call_drop_results(tarry__call *call) {
    for (size_t i = 0; !call->to && i < call->op->output_count; i++)
        tarry_array_release(call->results[i]);
}

static tarry_error *make_results(tarry__call *call, const tarry__layout *layouts) {
    for (size_t i = 0, count = call->op->output_count; i < count; i++) {
        tarry_error *error =
            tarry__array_create_on(call->engine, call->device, layouts[i].dtype, layouts[i].shape,
                                   layouts[i].ndim, &call->results[i]);
        if (error) {
            while (i-- > 0)
                tarry_array_release(call->results[i]);
            return error;
        }
        call->views[call->input_count + i] = tarry__array_describe(call->results[i], NULL);
    }
    return NULL;
}

tarry_error *tarry__call_make_outputs(tarry__call *call) {
    tarry__layout layouts[TARRY__MAX_OUTPUTS];
    tarry_error *error = tarry__call_infer(call, layouts);
    if (error)
        return error;
    call->computes_aside = call->to && should_compute_aside(call);
    error = call->to ? check_destination(call, layouts) : make_results(call, layouts);
    if (!error && call->rules->indexed_axis && (error = check_host_indices(call)))
        tarry__call_drop_results(call);
    return error;
}
