#include "distributed/reduce.h"

#include <float.h>
#include <math.h>

/* Loops of this fixed length become vector code. */
enum {
    BLOCK = 64
};

/* The result does not depend on which is which, not even for zeros or NaNs. */
static double least(double a, double b) {
    if (isnan(a) || isnan(b))
        return NAN;
    return a < b || (a == b && signbit(a)) ? a : b;
}

static uint64_t pick(uint64_t a, uint64_t b, double sign) {
    return (a < b) == (sign > 0) ? a : b;
}

static void choose(const void *from, void *to, int count, MPI_Datatype type, double sign) {
    const float *floats = from;
    const double *doubles = from;
    for (int i = 0; type == MPI_FLOAT && i < count; i++)
        ((float *)to)[i] = (float)(sign * least(sign * floats[i], sign * ((float *)to)[i]));
    for (int i = 0; type == MPI_DOUBLE && i < count; i++)
        ((double *)to)[i] = sign * least(sign * doubles[i], sign * ((double *)to)[i]);
    for (int i = 0; type == MPI_UINT32_T && i < count; i++)
        ((uint32_t *)to)[i] =
            (uint32_t)pick(((const uint32_t *)from)[i], ((uint32_t *)to)[i], sign);
    for (int i = 0; type == MPI_UINT64_T && i < count; i++)
        ((uint64_t *)to)[i] = pick(((const uint64_t *)from)[i], ((uint64_t *)to)[i], sign);
}

void tarry__minimum(void *from, void *to, int *count, MPI_Datatype *type) {
    choose(from, to, *count, *type, 1);
}

void tarry__maximum(void *from, void *to, int *count, MPI_Datatype *type) {
    choose(from, to, *count, *type, -1);
}

double tarry__headroom(const tarry_comm *comm) {
    int64_t power = 1;
    while (power < comm->size)
        power *= 2;
    return (double)power;
}

static inline int has_large_float(const float *x, int64_t count, float limit) {
    int found = 0;
    for (int64_t i = 0; i < count; i++)
        found |= (fabsf(x[i]) > limit) & (fabsf(x[i]) <= FLT_MAX);
    return found;
}

bool tarry__needs_headroom(const tarry__exchange *exchange) {
    /* A sum of two overflows only if it does not fit. */
    const int most_without = exchange->reduction == TARRY_REDUCE_MEAN ? 1 : 2;
    if (exchange->kind != TARRY__ALLREDUCE || exchange->reduction > TARRY_REDUCE_MEAN ||
        exchange->comm->size <= most_without || !exchange->from_data)
        return false;
    const tarry_dtype dtype = tarry_array_dtype(exchange->from);
    const int64_t count = tarry_array_size(exchange->from), whole = count - count % BLOCK;
    const double room = tarry__headroom(exchange->comm);
    int found = 0;
    if (dtype == TARRY_F32) {
        const float *x = exchange->from_data, limit = FLT_MAX / (float)room;
        for (int64_t at = 0; at < whole; at += BLOCK)
            found |= has_large_float(x + at, BLOCK, limit);
        found |= has_large_float(x + whole, count - whole, limit);
    } else if (dtype == TARRY_F64) {
        const double *x = exchange->from_data, limit = DBL_MAX / room;
        for (int64_t i = 0; i < count; i++)
            found |= (fabs(x[i]) > limit) & (fabs(x[i]) <= DBL_MAX);
    }
    return found;
}

static inline void divide_floats(float *x, int64_t count, float divisor) {
    for (int64_t i = 0; i < count; i++)
        x[i] /= divisor;
}

void tarry__divide_destination(const tarry__exchange *exchange, double divisor) {
    const int64_t count = tarry_array_size(exchange->to), whole = count - count % BLOCK;
    if (tarry_array_dtype(exchange->to) == TARRY_F64) {
        for (int64_t i = 0; i < count; i++)
            ((double *)exchange->to_data)[i] /= divisor;
        return;
    }
    float *x = exchange->to_data;
    for (int64_t at = 0; at < whole; at += BLOCK)
        divide_floats(x + at, BLOCK, (float)divisor);
    divide_floats(x + whole, count - whole, (float)divisor);
}
