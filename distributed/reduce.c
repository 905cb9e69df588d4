/* The loops of an allreduce that are not left to MPI. */
#include "distributed/reduce.h"

#include <complex.h>
#include <float.h>
#include <math.h>

#include "distributed/errors.h"

/* Loops of this fixed length become vector code. */
enum {
    BLOCK = 64
};

typedef void (*combiner)(const void *from, void *to, int count);

// NOLINTBEGIN(bugprone-macro-parentheses): a type takes none

/* Defines a combiner that sets each `b` of `to` to the expression, where `a` is that of `from`. */
#define COMBINER(name, type, expression)                                                           \
    static inline void name##_run(const type *restrict from, type *restrict to, int count) {       \
        for (int i = 0; i < count; i++) {                                                          \
            const type a = from[i], b = to[i];                                                     \
            to[i] = (type)(expression);                                                            \
        }                                                                                          \
    }                                                                                              \
    static void name(const void *from, void *to, int count) {                                      \
        const int whole = count - count % BLOCK;                                                   \
        for (int at = 0; at < whole; at += BLOCK)                                                  \
            name##_run((const type *)from + at, (type *)to + at, BLOCK);                           \
        name##_run((const type *)from + whole, (type *)to + whole, count - whole);                 \
    }

/* The two picks differ only for zeros and NaNs, where their bits together make -0 or a NaN. So the
 * result does not depend on which operand is which. */
#define LEAST(name, type, word)                                                                    \
    static inline type name(type a, type b) {                                                      \
        union {                                                                                    \
            type value;                                                                            \
            word bits;                                                                             \
        } first = {a < b ? a : b}, second = {b < a ? b : a};                                       \
        first.bits |= second.bits;                                                                 \
        return first.value;                                                                        \
    }

#define PLAIN_NAN(x) (isnan(x) ? NAN : (x))

#define PRODUCT(real, imag)                                                                        \
    __builtin_complex(real(a) * real(b) - imag(a) * imag(b), real(a) * imag(b) + imag(a) * real(b))

// NOLINTEND(bugprone-macro-parentheses)

LEAST(least_float, float, uint32_t)
LEAST(least_double, double, uint64_t)

COMBINER(add_8, uint8_t, a + b)
COMBINER(add_16, uint16_t, a + b)
COMBINER(multiply_8, uint8_t, (uint32_t)a *b)
COMBINER(multiply_16, uint16_t, (uint32_t)a *b)
COMBINER(multiply_c64, float complex, PRODUCT(crealf, cimagf))
COMBINER(multiply_c128, double complex, PRODUCT(creal, cimag))
COMBINER(least_u8, uint8_t, a < b ? a : b)
COMBINER(least_u16, uint16_t, a < b ? a : b)
COMBINER(least_u32, uint32_t, a < b ? a : b)
COMBINER(least_u64, uint64_t, a < b ? a : b)
COMBINER(least_f32, float, PLAIN_NAN(least_float(a, b)))
COMBINER(least_f64, double, PLAIN_NAN(least_double(a, b)))
COMBINER(greatest_u8, uint8_t, a > b ? a : b)
COMBINER(greatest_u16, uint16_t, a > b ? a : b)
COMBINER(greatest_u32, uint32_t, a > b ? a : b)
COMBINER(greatest_u64, uint64_t, a > b ? a : b)
COMBINER(greatest_f32, float, PLAIN_NAN(-least_float(-a, -b)))
COMBINER(greatest_f64, double, PLAIN_NAN(-least_double(-a, -b)))

/* Where there is none, MPI's own serves. The vector code of Open MPI 4.1 saturates sums of narrow
 * integers, MPICH 4.0 compares unsigned integers as signed, and both may lose a NaN, on some ranks
 * only. Their complex products may use FMA, and then depend on which operand is which. The columns
 * are for no reduction, a sum, a mean, a product, a minimum and a maximum. */
static const combiner combiners[TARRY_C128 + 1][TARRY_REDUCE_MAX + 1] = {
    [TARRY_I8] = {NULL, add_8, NULL, multiply_8},
    [TARRY_I16] = {NULL, add_16, NULL, multiply_16},
    [TARRY_U8] = {NULL, add_8, NULL, multiply_8, least_u8, greatest_u8},
    [TARRY_U16] = {NULL, add_16, NULL, multiply_16, least_u16, greatest_u16},
    [TARRY_U32] = {[TARRY_REDUCE_MIN] = least_u32, greatest_u32},
    [TARRY_U64] = {[TARRY_REDUCE_MIN] = least_u64, greatest_u64},
    [TARRY_F32] = {[TARRY_REDUCE_MIN] = least_f32, greatest_f32},
    [TARRY_F64] = {[TARRY_REDUCE_MIN] = least_f64, greatest_f64},
    [TARRY_C64] = {[TARRY_REDUCE_PROD] = multiply_c64},
    [TARRY_C128] = {[TARRY_REDUCE_PROD] = multiply_c128}};

/* MPI has no 16-bit floats. */
tarry_dtype tarry__reduction_dtype(tarry_dtype dtype) {
    return dtype == TARRY_F16 || dtype == TARRY_BF16 ? TARRY_F32 : dtype;
}

MPI_Datatype tarry__mpi_type(tarry_dtype dtype) {
    switch (dtype) {
    case TARRY_BOOL:
    case TARRY_U8:
        return MPI_UINT8_T;
    case TARRY_I8:
        return MPI_INT8_T;
    case TARRY_I16:
        return MPI_INT16_T;
    case TARRY_U16:
        return MPI_UINT16_T;
    case TARRY_I32:
        return MPI_INT32_T;
    case TARRY_U32:
        return MPI_UINT32_T;
    case TARRY_I64:
        return MPI_INT64_T;
    case TARRY_U64:
        return MPI_UINT64_T;
    case TARRY_C64:
        return MPI_C_FLOAT_COMPLEX;
    case TARRY_C128:
        return MPI_C_DOUBLE_COMPLEX;
    default:
        return dtype == TARRY_F32 ? MPI_FLOAT : MPI_DOUBLE;
    }
}

static void combine(tarry_reduction reduction, const void *from, void *to, int count,
                    MPI_Datatype type) {
    tarry_dtype dtype = TARRY_I8;
    while (dtype < TARRY_C128 && (!combiners[dtype][reduction] || tarry__mpi_type(dtype) != type))
        dtype++;
    combiners[dtype][reduction](from, to, count);
}

static void sum(void *from, void *to, int *count, MPI_Datatype *type) {
    combine(TARRY_REDUCE_SUM, from, to, *count, *type);
}

static void product(void *from, void *to, int *count, MPI_Datatype *type) {
    combine(TARRY_REDUCE_PROD, from, to, *count, *type);
}

static void minimum(void *from, void *to, int *count, MPI_Datatype *type) {
    combine(TARRY_REDUCE_MIN, from, to, *count, *type);
}

static void maximum(void *from, void *to, int *count, MPI_Datatype *type) {
    combine(TARRY_REDUCE_MAX, from, to, *count, *type);
}

tarry_error *tarry__mpi_ops_create(tarry__mpi_ops *ops) {
    static MPI_User_function *const functions[] = {NULL, sum, NULL, product, minimum, maximum};
    int status = MPI_SUCCESS;
    for (int i = 0; i <= TARRY_REDUCE_MAX; i++) {
        ops->of[i] = MPI_OP_NULL;
        if (functions[i] && status == MPI_SUCCESS)
            status = MPI_Op_create(functions[i], true, &ops->of[i]);
    }
    if (status != MPI_SUCCESS)
        tarry__mpi_ops_free(ops);
    return tarry__mpi_error(status);
}

void tarry__mpi_ops_free(tarry__mpi_ops *ops) {
    for (int i = 0; i <= TARRY_REDUCE_MAX; i++) {
        if (ops->of[i] != MPI_OP_NULL)
            MPI_Op_free(&ops->of[i]);
    }
}

MPI_Op tarry__mpi_op(const tarry__mpi_ops *ops, tarry_reduction reduction, tarry_dtype dtype) {
    if (dtype == TARRY_BOOL) {
        const bool is_or = reduction == TARRY_REDUCE_SUM || reduction == TARRY_REDUCE_MAX;
        return is_or ? MPI_BOR : MPI_BAND;
    }
    if (combiners[dtype][reduction])
        return ops->of[reduction];
    switch (reduction) {
    case TARRY_REDUCE_MIN:
        return MPI_MIN;
    case TARRY_REDUCE_MAX:
        return MPI_MAX;
    default:
        return reduction == TARRY_REDUCE_PROD ? MPI_PROD : MPI_SUM;
    }
}

double tarry__headroom(int ranks) {
    int64_t power = 1;
    while (power < ranks)
        power *= 2;
    return (double)power;
}

/* Complex numbers count as twice as many floats. */
static void split_into_parts(tarry_dtype *dtype, int64_t *count) {
    if (*dtype == TARRY_C64 || *dtype == TARRY_C128) {
        *dtype = *dtype == TARRY_C64 ? TARRY_F32 : TARRY_F64;
        *count *= 2;
    }
}

static inline int has_large_float(const float *x, int64_t count, float limit) {
    int found = 0;
    for (int64_t i = 0; i < count; i++)
        found |= (fabsf(x[i]) > limit) & (fabsf(x[i]) <= FLT_MAX);
    return found;
}

bool tarry__needs_headroom(const void *data, int64_t count, tarry_dtype dtype,
                           tarry_reduction reduction, int ranks) {
    /* A sum of two overflows only if it does not fit. */
    const int most_without = reduction == TARRY_REDUCE_MEAN ? 1 : 2;
    if (reduction > TARRY_REDUCE_MEAN || ranks <= most_without || count == 0)
        return false;
    split_into_parts(&dtype, &count);
    const int64_t whole = count - count % BLOCK;
    const double room = tarry__headroom(ranks);
    int found = 0;
    if (dtype == TARRY_F32) {
        const float *x = data, limit = FLT_MAX / (float)room;
        for (int64_t at = 0; at < whole; at += BLOCK)
            found |= has_large_float(x + at, BLOCK, limit);
        found |= has_large_float(x + whole, count - whole, limit);
    } else if (dtype == TARRY_F64) {
        const double *x = data, limit = DBL_MAX / room;
        for (int64_t i = 0; i < count; i++)
            found |= (fabs(x[i]) > limit) & (fabs(x[i]) <= DBL_MAX);
    }
    return found;
}

static inline void divide_f32(float *x, int64_t count, float divisor) {
    for (int64_t i = 0; i < count; i++)
        x[i] /= divisor;
}

static inline void divide_f64(double *x, int64_t count, double divisor) {
    for (int64_t i = 0; i < count; i++)
        x[i] /= divisor;
}

void tarry__divide_floats(void *data, int64_t count, tarry_dtype dtype, double divisor) {
    split_into_parts(&dtype, &count);
    const int64_t whole = count - count % BLOCK;
    if (dtype == TARRY_F64) {
        for (int64_t at = 0; at < whole; at += BLOCK)
            divide_f64((double *)data + at, BLOCK, divisor);
        divide_f64((double *)data + whole, count - whole, divisor);
        return;
    }
    for (int64_t at = 0; at < whole; at += BLOCK)
        divide_f32((float *)data + at, BLOCK, (float)divisor);
    divide_f32((float *)data + whole, count - whole, (float)divisor);
}
