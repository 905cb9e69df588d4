/* Moves and adds slices. A loop takes them in order, since they may coincide. */
#include "ndarray/kernels/micro/index/slice_loops.h"

#include "ndarray/kernels/base/combine.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/simd/vector.h"

enum {
    LINE_BYTES = 64,
    ELEMENTS_AHEAD = 32, /* that are on their way into the cache */
    BYTES_AHEAD = 1024,
    MOST_FETCHED = 512, /* bytes of a slice, after which the processor has seen the pattern */
    LONG_SLICE = 2048,  /* bytes, from which memcpy is as quick */
};

TARRY__INLINE int64_t slices_ahead(int64_t bytes) {
    return bytes > BYTES_AHEAD / 4 ? 4 : bytes > BYTES_AHEAD / 16 ? 8 : 16;
}

TARRY__INLINE char *partner(const tarry__slice_batch *batch, int64_t i) {
    return batch->values + (batch->places ? batch->places[i] : i) * batch->pitch;
}

TARRY__INLINE void fetch(const char *slice, int64_t bytes) {
    const int64_t fetched = bytes < MOST_FETCHED ? bytes : MOST_FETCHED;
    for (int64_t at = 0; at < fetched; at += LINE_BYTES)
        __builtin_prefetch(slice + at);
    __builtin_prefetch(slice + fetched - 1);
}

/* In steps of a constant size, of which the last may overlap the one before. With 0, in one call.
 */
TARRY__INLINE void move_bytes(char *to, const char *from, size_t bytes, size_t step) {
    if (step == 0) {
        memcpy(to, from, bytes);
        return;
    }
    memcpy(to, from, step);
    for (size_t at = step; step == LINE_BYTES && at + step < bytes; at += step) {
        memcpy(to + at, from + at, step);
        __asm__ volatile(""); /* or the compiler makes this loop a call */
    }
    memcpy(to + bytes - step, from + bytes - step, step);
}

TARRY__INLINE void move_slices(tarry__slice_batch batch, bool gathers, size_t step) {
    const int64_t size = (int64_t)batch.element_size, bytes = batch.width * size;
    const int64_t ahead = slices_ahead(bytes), fetching = batch.is_far ? batch.count - ahead : 0;
    for (int64_t i = 0; i < batch.count; i++) {
        if (i < fetching)
            fetch(batch.data + batch.offsets[i + ahead] * size, bytes);
        char *slice = batch.data + batch.offsets[i] * size;
        char *value = partner(&batch, i);
        move_bytes(gathers ? value : slice, gathers ? slice : value, (size_t)bytes, step);
    }
}

TARRY__INLINE void add_one(char *restrict to, const char *restrict from, tarry_dtype dtype,
                           bool to_total) {
    if (to_total)
        tarry__sum_add((double *)to, dtype, tarry__load_float(from, dtype));
    else if (tarry__dtype_kind(dtype) != TARRY__KIND_FLOAT)
        tarry__combine(to, from, dtype, false);
    else if (dtype == TARRY_F32)
        *(float *)to += *(const float *)from;
    else
        tarry__store_float(to, dtype,
                           tarry__load_float(to, dtype) + tarry__load_float(from, dtype));
}

typedef enum {
    GATHER,
    STORE,
    ADD,
    ADD_TO_TOTAL
} action;

/* The bytes from one offset of the data to the next. */
TARRY__INLINE int64_t unit_of(action what, tarry_dtype dtype) {
    return what == ADD_TO_TOTAL ? tarry__sum_doubles(dtype) * (int64_t)sizeof(double)
                                : (int64_t)tarry__dtype_size(dtype);
}

TARRY__INLINE void act(char *element, char *value, action what, tarry_dtype dtype) {
    if (what == GATHER)
        memcpy(value, element, tarry__dtype_size(dtype));
    else if (what == STORE)
        memcpy(element, value, tarry__dtype_size(dtype));
    else
        add_one(element, value, dtype, what == ADD_TO_TOTAL);
}

/* Goes through eight elements at a time, and gives how many it did. Meanwhile the next indices come
 * in. Loads overlap by themselves, but stores that miss wait in line, so those are fetched too. */
TARRY__INLINE int64_t act_in_eights(tarry__slice_batch batch, action what, tarry_dtype dtype,
                                    bool is_in_order) {
    const int64_t unit = unit_of(what, dtype), *offsets = batch.offsets;
    const int64_t fetching = what != GATHER && batch.is_far ? batch.count - ELEMENTS_AHEAD - 8 : 0;
    const uintptr_t step = (uintptr_t)batch.upcoming_bytes / (uintptr_t)(batch.count / 8 + 1);
    char *value = batch.values;
    int64_t i = 0;
    for (int k = 0; fetching > 0 && k < ELEMENTS_AHEAD; k++)
        __builtin_prefetch(batch.data + offsets[k] * unit, 1);
    for (; i + 8 <= batch.count; i += 8, batch.upcoming += step) {
        __builtin_prefetch((const void *)batch.upcoming);
        if (!is_in_order)
            __builtin_prefetch((const void *)(batch.upcoming + step / 2));
        if (i < fetching) {
#pragma GCC unroll 8
            for (int k = 0; k < 8; k++)
                __builtin_prefetch(batch.data + offsets[i + ELEMENTS_AHEAD + k] * unit, 1);
        }
#pragma GCC unroll 4
        for (int k = 0; k < 8; k++, value += batch.pitch)
            act(batch.data + offsets[i + k] * unit,
                is_in_order ? value : batch.values + batch.places[i + k] * batch.pitch, what,
                dtype);
    }
    return i;
}

TARRY__INLINE void act_on_elements(tarry__slice_batch batch, action what, tarry_dtype dtype) {
    int64_t i = 0;
    if (batch.count >= 8)
        i = what == GATHER || !batch.places ? act_in_eights(batch, what, dtype, true)
                                            : act_in_eights(batch, what, dtype, false);
    for (; i < batch.count; i++)
        act(batch.data + batch.offsets[i] * unit_of(what, dtype), partner(&batch, i), what, dtype);
}

TARRY__INLINE void move(tarry__slice_batch batch, bool gathers) {
    const size_t bytes = (size_t)batch.width * batch.element_size;
    const action what = gathers ? GATHER : STORE;
    if (batch.width == 1 && bytes == 16)
        act_on_elements(batch, what, TARRY_C128);
    else if (batch.width == 1 && bytes >= 4)
        bytes == 4 ? act_on_elements(batch, what, TARRY_U32)
                   : act_on_elements(batch, what, TARRY_U64);
    else if (batch.width == 1)
        bytes == 1 ? act_on_elements(batch, what, TARRY_U8)
                   : act_on_elements(batch, what, TARRY_U16);
    else if (bytes <= 8)
        bytes <= 4 ? move_slices(batch, gathers, 2) : move_slices(batch, gathers, 4);
    else if (bytes <= 32)
        bytes <= 16 ? move_slices(batch, gathers, 8) : move_slices(batch, gathers, 16);
    else if (bytes <= LINE_BYTES)
        move_slices(batch, gathers, 32);
    else if (bytes < LONG_SLICE)
        move_slices(batch, gathers, LINE_BYTES);
    else
        move_slices(batch, gathers, 0);
}

static void gather(const tarry__slice_batch *batch) {
    move(*batch, true);
}

static void scatter(const tarry__slice_batch *batch) {
    move(*batch, false);
}

TARRY__INLINE void add_slice(char *restrict to, char *restrict from, int64_t width, action what,
                             tarry_dtype dtype) {
    for (int64_t i = 0; i < width; i++)
        act(to + i * unit_of(what, dtype), from + i * unit_of(ADD, dtype), what, dtype);
}

TARRY__INLINE void add_as(tarry__slice_batch batch, action what, tarry_dtype dtype) {
    if (batch.width == 1) {
        act_on_elements(batch, what, dtype);
        return;
    }
    const int64_t unit = unit_of(what, dtype), bytes = batch.width * unit_of(ADD, dtype);
    const int64_t ahead = slices_ahead(bytes), fetching = batch.is_far ? batch.count - ahead : 0;
    for (int64_t i = 0; i < batch.count; i++) {
        if (i < fetching) {
            fetch(batch.data + batch.offsets[i + ahead] * unit, batch.width * unit);
            fetch(partner(&batch, i + ahead), bytes);
        }
        add_slice(batch.data + batch.offsets[i] * unit, partner(&batch, i), batch.width, what,
                  dtype);
    }
}

TARRY__INLINE void start_as(double *restrict total, const char *restrict element, int64_t count,
                            tarry_dtype dtype) {
    for (int64_t i = 0; i < count; i++)
        tarry__sum_start(total + i * tarry__sum_doubles(dtype), dtype,
                         tarry__load_float(element + i * unit_of(ADD, dtype), dtype));
}

/* Only a NaN could come back from a total with other bits, though nothing was added. */
TARRY__INLINE void finish_as(char *restrict element, double *restrict total, int64_t count,
                             tarry_dtype dtype) {
    const size_t size = tarry__dtype_size(dtype);
    for (; count > 0; count--, element += size, total += tarry__sum_doubles(dtype)) {
        if (dtype == TARRY_F32) { /* without a branch, so that it becomes vectors */
            const float sum = (float)*total;
            uint32_t old, made;
            memcpy(&old, element, sizeof old);
            memcpy(&made, &sum, sizeof made);
            made ^= (made ^ old) & -(uint32_t)((old & INT32_MAX) > 0x7f800000);
            memcpy(element, &made, sizeof made);
        } else if (!isnan(tarry__load_float(element, dtype))) {
            tarry__store_float(element, dtype, tarry__sum_value(total, dtype));
        }
    }
}

#define ADDER(name, dtype, what)                                                                   \
    static void name(const tarry__slice_batch *batch) {                                            \
        add_as(*batch, what, dtype);                                                               \
    }
#define START(name, dtype)                                                                         \
    static void name(double *totals, const void *elements, int64_t count) {                        \
        start_as(totals, elements, count, dtype);                                                  \
    }
#define FINISH(name, dtype)                                                                        \
    static void name(void *elements, double *totals, int64_t count) {                              \
        finish_as(elements, totals, count, dtype);                                                 \
    }

ADDER(add_bool, TARRY_BOOL, ADD)
ADDER(add_u8, TARRY_U8, ADD)
ADDER(add_u16, TARRY_U16, ADD)
ADDER(add_u32, TARRY_U32, ADD)
ADDER(add_u64, TARRY_U64, ADD)
ADDER(add_f16, TARRY_F16, ADD)
ADDER(add_bf16, TARRY_BF16, ADD)
ADDER(add_f32, TARRY_F32, ADD)
ADDER(add_f64, TARRY_F64, ADD)
ADDER(total_f16, TARRY_F16, ADD_TO_TOTAL)
ADDER(total_bf16, TARRY_BF16, ADD_TO_TOTAL)
ADDER(total_f32, TARRY_F32, ADD_TO_TOTAL)
ADDER(total_f64, TARRY_F64, ADD_TO_TOTAL)
START(start_f16, TARRY_F16)
START(start_bf16, TARRY_BF16)
START(start_f32, TARRY_F32)
START(start_f64, TARRY_F64)
FINISH(finish_f16, TARRY_F16)
FINISH(finish_bf16, TARRY_BF16)
FINISH(finish_f32, TARRY_F32)
FINISH(finish_f64, TARRY_F64)

const tarry__slice_loops TARRY__ISA_NAME(tarry__slicing) = {
    gather,
    scatter,
    {[TARRY_BOOL] = {.add = add_bool},
     [TARRY_U8] = {.add = add_u8},
     [TARRY_U16] = {.add = add_u16},
     [TARRY_U32] = {.add = add_u32},
     [TARRY_U64] = {.add = add_u64},
     [TARRY_F16] = {add_f16, start_f16, total_f16, finish_f16},
     [TARRY_BF16] = {add_bf16, start_bf16, total_bf16, finish_bf16},
     [TARRY_F32] = {add_f32, start_f32, total_f32, finish_f32},
     [TARRY_F64] = {add_f64, start_f64, total_f64, finish_f64}},
};
