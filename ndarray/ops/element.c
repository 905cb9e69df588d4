/* Reading and writing one element in the call, with its variable locked. */
#include <string.h>
#include <tarry/element.h>

#include "engine/base/floats.h"
#include "engine/hold.h"
#include "ndarray/core/host_data.h"
#include "ndarray/core/synchronous.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/ops/attrs.h"

/* The flags of an element. */
enum {
    IS_HOST_DATA = 1 << 0
};

typedef struct {
    const tarry_array *array;
    int64_t offset; /* in the chunk */
    tarry_element element;
} element_use;

/* A copy would be counted against a memory limit, and a task would not be allowed to read it. */
static inline bool find(element_use *use, const tarry_array *array, const int64_t *position) {
    if (!array || (array->ndim > 0 && !position) || tarry__is_complex(array->dtype))
        return false;
    const tarry_engine *engine = tarry__array_engine(array);
    if (tarry__engine_status(engine) != TARRY__ENGINE_OPEN || engine->pressure.memory_limit ||
        !tarry__may_run_inline(engine) || tarry__current_task ||
        tarry__chunk_is_synchronous(array->chunk) || array->variable->device)
        return false;
    *use = (element_use){array, array->offset, .element.dtype = array->dtype};
    for (size_t axis = 0; axis < array->ndim; axis++) {
        const int64_t length = array->shape[axis], index = position[axis];
        if (index < -length || index >= length)
            return false;
        use->offset += (index < 0 ? index + length : index) * array->shape[array->ndim + axis];
    }
    return true;
}

static inline void move_element(void *to, const void *from, size_t size) {
    if (size == 4)
        memcpy(to, from, 4);
    else if (size == 8)
        memcpy(to, from, 8);
    else if (size == 2)
        memcpy(to, from, 2);
    else
        memcpy(to, from, 1);
}

/* NULL unless it can be used as it is. */
static inline char *address_of(const element_use *use, tarry_access access) {
    const tarry__chunk *chunk = use->array->chunk;
    if (!tarry__chunk_is_ready(chunk, access) ||
        atomic_load_explicit(&chunk->has_attachments, memory_order_relaxed))
        return NULL;
    return tarry__chunk_data(chunk) + use->offset * (int64_t)tarry__dtype_size(use->array->dtype);
}

/* As in plan/host_copy.c, only a copy of integers stays host data. */
static bool read_element(void *data) {
    element_use *use = data;
    const char *from = address_of(use, TARRY_READ);
    if (!from)
        return false;
    const tarry__chunk *chunk = use->array->chunk;
    const tarry__kind kind = tarry__dtype_kind(use->element.dtype);
    move_element(&use->element.bits, from, tarry__dtype_size(use->element.dtype));
    if ((kind == TARRY__KIND_SIGNED || kind == TARRY__KIND_UNSIGNED) && chunk->host.buffer &&
        tarry__host_data_is_current(chunk))
        use->element.flags = IS_HOST_DATA;
    return true;
}

bool tarry_element_try_read(tarry_array *array, const int64_t *position, tarry_element *out) {
    element_use use;
    if (!out || !find(&use, array, position))
        return false;
    const tarry__dep dep = tarry__array_dep(array, TARRY_READ);
    if (!tarry__run_inline(&dep, 1, read_element, &use))
        return false;
    *out = use.element;
    return true;
}

static bool write_element(void *data) {
    const element_use *use = data;
    char *to = address_of(use, TARRY_WRITE);
    if (to)
        move_element(to, &use->element.bits, tarry__dtype_size(use->element.dtype));
    return to;
}

/* Whether every float of 32 bits or more holds it exactly, in any environment. */
static bool is_small_integer(const tarry_value *value) {
    return value->kind == TARRY_VALUE_INT && value->integer > -(1 << 24) &&
           value->integer < 1 << 24;
}

/* Rounds to nearest with integers, and so in any environment. It takes zeros, and whatever is
 * normal as a float32. */
static bool round_to_f32(const double *real, uint64_t *rounded) {
    enum {
        DROPPED = 52 - 23,
        REBIAS = 1023 - 127
    };
    uint64_t bits;
    memcpy(&bits, real, sizeof bits);
    const uint64_t magnitude = bits & INT64_MAX, exponent = magnitude >> 52;
    const uint64_t half = (UINT64_C(1) << (DROPPED - 1)) - 1 + (bits >> DROPPED & 1);
    *rounded = bits >> 63 << 31;
    if (magnitude)
        *rounded |= (magnitude + half - ((uint64_t)REBIAS << 52)) >> DROPPED;
    return !magnitude || (exponent > REBIAS && exponent < REBIAS + 0xff);
}

/* The commonest cases come first, and are spared the cast. */
static bool store_value(tarry_element *element, const tarry_value *value) {
    const tarry_dtype dtype = element->dtype;
    const bool is_small = is_small_integer(value), is_real = value->kind == TARRY_VALUE_FLOAT;
    if (dtype == TARRY_F64 && (is_real || is_small)) {
        memcpy(&element->bits, &(double){is_real ? value->real : (double)value->integer}, 8);
    } else if ((dtype == TARRY_I64 && value->kind == TARRY_VALUE_INT) ||
               (dtype == TARRY_I32 && is_small)) {
        element->bits = (uint64_t)value->integer;
    } else if (dtype == TARRY_F32 && is_small) {
        memcpy(&element->bits, &(float){(float)value->integer}, 4);
    } else if (dtype == TARRY_F32 && is_real && round_to_f32(&value->real, &element->bits)) {
        return true;
    } else {
        TARRY__DEFAULT_FLOATS;
        tarry_error *error = tarry__store_value(&element->bits, dtype, value);
        tarry_error_release(error);
        return !error;
    }
    return true;
}

/* An op that writes a whole chunk may make it host data. */
bool tarry_element_try_write(tarry_array *array, const int64_t *position,
                             const tarry_value *value) {
    element_use use;
    if (!value || !find(&use, array, position) || array->writability == TARRY__WRITES_NOTHING ||
        array->chunk->variable.bytes == tarry__dtype_size(array->dtype) ||
        !store_value(&use.element, value))
        return false;
    const tarry__dep dep = tarry__array_dep(array, TARRY_WRITE);
    return tarry__run_inline(&dep, 1, write_element, &use);
}

/* Only a subnormal float32 or a NaN can be widened differently in the host's environment. */
static double real_of(const tarry_element *element) {
    union {
        uint64_t bits;
        uint32_t narrow_bits;
        uint16_t half;
        float f32;
        double f64;
    } both = {element->bits};
    const uint32_t exponent = both.narrow_bits >> 23 & 0xff;
    if (element->dtype == TARRY_F64)
        return both.f64;
    if (element->dtype == TARRY_F32 && exponent > 0 && exponent < 0xff)
        return both.f32;
    TARRY__DEFAULT_FLOATS;
    double real = 0;
    tarry__cast_run(&real, TARRY_F64, 1, &both, element->dtype, 1, 1);
    return real;
}

tarry_value tarry_element_value(const tarry_element *element) {
    if (!element || !tarry__is_dtype(element->dtype) || tarry__is_complex(element->dtype))
        return (tarry_value){0};
    const tarry__kind kind = tarry__dtype_kind(element->dtype);
    if (kind == TARRY__KIND_FLOAT)
        return tarry__float_value(real_of(element));
    if (kind == TARRY__KIND_BOOL)
        return tarry__bool_value(element->bits != 0);
    if (kind == TARRY__KIND_UNSIGNED)
        return (tarry_value){.kind = TARRY_VALUE_UINT, .integer = (int64_t)element->bits};
    const unsigned unused = 64 - 8 * (unsigned)tarry__dtype_size(element->dtype);
    return tarry__int_value((int64_t)(element->bits << unused) >> unused);
}

/* Being the only one to know the chunk is as good as holding it. */
tarry_error *tarry_element_to_array(tarry_engine *engine, const tarry_element *element,
                                    tarry_array **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    if (!element)
        return tarry__null_argument("element");
    if (tarry__is_dtype(element->dtype) && tarry__is_complex(element->dtype))
        return tarry__bad_dtype("%s: an element cannot be complex", __func__);
    tarry_array *array = NULL;
    tarry_error *error = tarry__engine_check(engine, __func__);
    if (!error)
        error = tarry__array_create(engine, element->dtype, NULL, 0, &array);
    if (!error)
        error = tarry__chunk_prepare(array->chunk, TARRY_OVERWRITE);
    if (error) {
        tarry_array_release(array);
        return error;
    }
    move_element(tarry__array_data(array), &element->bits, tarry__dtype_size(element->dtype));
    tarry__variable_count_use(array->variable, TARRY_OVERWRITE);
    if (element->flags & IS_HOST_DATA)
        tarry__host_data_note_new(array->chunk);
    *out = array;
    return NULL;
}
