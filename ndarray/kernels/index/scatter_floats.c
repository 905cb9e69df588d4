/* Adds slices of floats by way of wide totals.
 *
 * Short slices that lie close together, as in a histogram, get a total for every element in their
 * range. Otherwise only repeated slices get totals, and the others are added in place. */
#include "ndarray/kernels/index/scatter_floats.h"

#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/index/repeats.h"

enum {
    DOUBLES_PER_TERM = 4, /* up to here, going through the range beats finding the repeats */
    AHEAD = 32,           /* slices, whose totals are on their way into the cache */
    BLOCK = 8,            /* columns, in a loop that becomes vector instructions */
};

typedef struct {
    const tarry__team *team;
    tarry__scattering scattering;
    int64_t columns;
    int64_t least, span; /* of the offsets of all the elements, if slices are dense */
    tarry__repeats repeats;
    double *totals; /* for each of those, or else for each column of each repeated slice */
} float_job;

TARRY__TOTAL_INLINE char *element_at(const tarry__scattering *job, int64_t offset, int64_t column,
                                     tarry_dtype dtype) {
    offset += job->within ? job->within[column] : column;
    return (char *)job->to.slice.data + offset * (int64_t)tarry__dtype_size(dtype);
}

TARRY__TOTAL_INLINE void add_to_totals(double *restrict totals, const char *restrict from,
                                       int64_t count, tarry_dtype dtype) {
    for (int64_t i = 0; i < count; i++)
        tarry__sum_add(totals + i * tarry__sum_doubles(dtype), dtype,
                       tarry__load_float(from + i * (int64_t)tarry__dtype_size(dtype), dtype));
}

/* A total is still -0 only if it got nothing that could change its element. That one is not even
 * read, since it may lie between those of the view. Stand-ins take its place, to save a branch. */
TARRY__TOTAL_INLINE void add_in_range(float_job job, int64_t columns, tarry_dtype dtype) {
    const tarry__scattering *scattering = &job.scattering;
    const int64_t size = (int64_t)tarry__dtype_size(dtype), width = tarry__sum_doubles(dtype);
    const int64_t pitch = scattering->shared ? 0 : columns * size;
    const int64_t *offsets = scattering->to.offsets, count = scattering->to.count;
    for (int64_t i = 0; i < job.span; i++)
        tarry__sum_start(job.totals + i * width, dtype, -0.0);
    for (int64_t i = 0, limit;
         (limit = tarry__team_leg(job.team, i, count, TARRY__LEG_LENGTH)) > i;)
        for (; i < limit; i++) {
            if (i + AHEAD < count)
                __builtin_prefetch(job.totals + (offsets[i + AHEAD] - job.least) * width, 1);
            add_to_totals(job.totals + (offsets[i] - job.least) * width,
                          (const char *)scattering->values + i * pitch, columns, dtype);
        }
    union {
        uint16_t u16;
        float f32;
        double f64;
    } spare, zero = {.f64 = 0};
    for (int64_t i = 0; i < job.span; i++) {
        double *total = job.totals + i * width;
        uint64_t bits;
        memcpy(&bits, total + TARRY__TOTAL_VALUE, sizeof bits);
        const bool got_nothing = bits == UINT64_C(1) << 63;
        void *const places[] = {element_at(scattering, job.least + i, 0, dtype), &spare};
        const void *const sources[] = {places[0], &zero};
        tarry__store_float(
            places[got_nothing], dtype,
            tarry__sum_add(total, dtype, tarry__load_float(sources[got_nothing], dtype)));
    }
}

/* Starts the totals from the repeated slices, or else stores them there. */
TARRY__TOTAL_INLINE void move_totals(const float_job *job, int64_t begin, int64_t end,
                                     tarry_dtype dtype, bool starts) {
    for (int64_t number = 0; number < job->repeats.count; number++) {
        for (int64_t column = begin; column < end; column++) {
            char *element =
                element_at(&job->scattering, job->repeats.offsets[number], column, dtype);
            double *total =
                job->totals + (number * job->columns + column) * tarry__sum_doubles(dtype);
            if (starts)
                tarry__sum_start(total, dtype, tarry__load_float(element, dtype));
            else
                tarry__store_float(element, dtype, tarry__sum_value(total, dtype));
        }
    }
}

TARRY__TOTAL_INLINE void add_in_place(char *restrict to, const char *restrict from, int64_t count,
                                      tarry_dtype dtype) {
    const int64_t size = (int64_t)tarry__dtype_size(dtype);
    for (int64_t i = 0; i < count; i++)
        tarry__store_float(to + i * size, dtype,
                           tarry__load_float(to + i * size, dtype) +
                               tarry__load_float(from + i * size, dtype));
}

TARRY__TOTAL_INLINE void add_slices(float_job job, int64_t begin, int64_t end, tarry_dtype dtype) {
    const tarry__scattering *scattering = &job.scattering;
    const int64_t size = (int64_t)tarry__dtype_size(dtype), width = tarry__sum_doubles(dtype);
    const int64_t pitch = scattering->shared ? 0 : job.columns * size;
    move_totals(&job, begin, end, dtype, true);
    const int64_t count = scattering->to.count, leg = 1 + TARRY__LEG_LENGTH / (end - begin);
    for (int64_t i = 0, limit; (limit = tarry__team_leg(job.team, i, count, leg)) > i;)
        for (; i < limit; i++) {
            const char *from = (const char *)scattering->values + i * pitch;
            const int64_t number = job.repeats.numbers[i], offset = scattering->to.offsets[i];
            int64_t column = begin;
            if (number != TARRY__NOT_REPEATED) {
                double *totals = job.totals + number * job.columns * width;
                for (; end - column >= BLOCK; column += BLOCK)
                    add_to_totals(totals + column * width, from + column * size, BLOCK, dtype);
                add_to_totals(totals + column * width, from + column * size, end - column, dtype);
                continue;
            }
            for (; !scattering->within && end - column >= BLOCK; column += BLOCK)
                add_in_place((char *)scattering->to.slice.data + (offset + column) * size,
                             from + column * size, BLOCK, dtype);
            for (; column < end; column++)
                add_in_place(element_at(scattering, offset, column, dtype), from + column * size, 1,
                             dtype);
        }
    move_totals(&job, begin, end, dtype, false);
}

TARRY__TOTAL_INLINE void add_as(const float_job *job, int64_t begin, int64_t end,
                                tarry_dtype dtype) {
    if (!job->repeats.numbers && job->columns == 1)
        add_in_range(*job, 1, dtype);
    else if (!job->repeats.numbers)
        add_in_range(*job, job->columns, dtype);
    else if (job->columns == 1)
        add_slices(*job, 0, 1, dtype);
    else
        add_slices(*job, begin, end, dtype);
}

static void add_columns(void *data, int64_t begin, int64_t end) {
    const float_job *job = data;
    tarry_dtype dtype = job->scattering.to.slice.dtype;
    if (dtype == TARRY_F32)
        add_as(job, begin, end, TARRY_F32);
    else if (dtype == TARRY_F64)
        add_as(job, begin, end, TARRY_F64);
    else
        add_as(job, begin, end, dtype == TARRY_F16 ? TARRY_F16 : TARRY_BF16);
}

bool tarry__scatter_floats(const tarry__team *team, const tarry__scattering *job, int64_t grain) {
    const tarry__slices *to = &job->to;
    if (tarry__team_stops(team))
        return true;
    int64_t least = to->offsets[0], greatest = least;
    for (int64_t i = 1; i < to->count; i++) {
        least = tarry__smaller(least, to->offsets[i]);
        greatest = tarry__larger(greatest, to->offsets[i]);
    }
    const int64_t columns = tarry__view_size(&to->slice);
    const int64_t width = tarry__sum_doubles(to->slice.dtype);
    float_job floats = {team, *job, columns, least, .span = greatest - least + columns};
    int64_t totals = floats.span;
    if (job->within || columns >= BLOCK ||
        totals * width > DOUBLES_PER_TERM * to->count * columns) {
        if (!tarry__find_repeats(team, &floats.repeats, to->offsets, to->count, least, floats.span))
            return false;
        totals = floats.repeats.count * columns;
    }
    floats.totals = malloc((size_t)(1 + totals * width) * sizeof(double)); /* never of no size */
    const bool has_room = floats.totals != NULL;
    if (has_room)
        tarry__team_for(team, add_columns, &floats, columns, grain);
    free(floats.totals);
    free(floats.repeats.numbers);
    return has_room;
}
