/* Sums a part's sections in rounds, and adds each round to the totals. */
#include "ndarray/kernels/product/deep_sums.h"

#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/overflow.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/product/finish.h"
#include "ndarray/kernels/product/section.h"

/* A round is some sections that the team sums at once, each into a dense matrix of its own. */
typedef struct {
    const tarry__product_plan *plan;
    const tarry__product_part *part;
    int64_t first; /* the round's first section */
    char *sums;
    int64_t pitch; /* in bytes, from one section's sums to the next */
    double *totals;
    atomic_bool has_overflowed;
} deep_job;

static int64_t in_lines(int64_t bytes) {
    return tarry__divide_up(bytes, TARRY__LINE_BYTES) * TARRY__LINE_BYTES;
}

static int64_t total_bytes(tarry_dtype dtype, int64_t elements) {
    return in_lines(elements * tarry__sum_doubles(dtype) * (int64_t)sizeof(double));
}

size_t tarry__deep_scratch(const tarry__product_plan *plan, int64_t elements, int64_t round) {
    const tarry_dtype dtype = plan->kernels->sum_dtype;
    return (size_t)(total_bytes(dtype, elements) +
                    round * in_lines(tarry__bytes_of(elements, dtype)));
}

static tarry__part_sums sums_of(const deep_job *job, int64_t index) {
    return (tarry__part_sums){
        job->sums + index * job->pitch,
        tarry__bytes_of(job->part->product.columns, job->plan->kernels->sum_dtype), 0};
}

static void sum_sections(void *data, void *packing, int64_t begin, int64_t end) {
    deep_job *job = data;
    const tarry__product *whole = &job->part->product;
    tarry__product_part part = *job->part;
    for (int64_t index = begin; index < end; index++) {
        const int64_t step = (job->first + index) * TARRY__LONGEST_SUM;
        part.product.a = tarry__matrix_from(whole->a, 0, step);
        part.product.b = tarry__matrix_from(whole->b, step, 0);
        part.product.depth = tarry__smaller(TARRY__LONGEST_SUM, whole->depth - step);
        if (tarry__section_sum(
                &(tarry__section){job->plan, &part, sums_of(job, index), packing, NULL}))
            atomic_store(&job->has_overflowed, true);
    }
}

/* After the last section, the totals take the place of its sums. */
TARRY__TOTAL_INLINE void add_floats(double *totals, char *sums, int64_t count, bool is_first,
                                    bool is_last, tarry_dtype dtype) {
    for (int64_t i = 0; i < count; i++) {
        if (is_first)
            tarry__sum_start(totals, dtype, tarry__load_float(sums, dtype));
        else
            tarry__sum_add(totals, dtype, tarry__load_float(sums, dtype));
        if (is_last)
            tarry__store_float(sums, dtype, tarry__sum_value(totals, dtype));
        totals += tarry__sum_doubles(dtype);
        sums += tarry__dtype_size(dtype);
    }
}

/* A count of true terms is kept from wrapping around to zero. */
static void add_integers(const deep_job *job, char *sums, int64_t count, bool is_first) {
    const tarry__multiplier *kernels = job->plan->kernels;
    if (!is_first)
        kernels->add(sums, job->totals, count);
    for (int64_t i = 0; job->part->product.out.dtype == TARRY_BOOL && i < count; i++)
        ((uint32_t *)sums)[i] = ((uint32_t *)sums)[i] != 0;
    memcpy(job->totals, sums, (size_t)tarry__bytes_of(count, kernels->sum_dtype));
}

static void add_round(deep_job *job, int64_t count, int64_t sections) {
    const tarry_dtype dtype = job->plan->kernels->sum_dtype;
    const int64_t elements = job->part->product.rows * job->part->product.columns;
    for (int64_t index = 0; index < count; index++) {
        char *sums = sums_of(job, index).data;
        const bool is_first = job->first + index == 0, is_last = job->first + index == sections - 1;
        if (dtype == TARRY_F32)
            add_floats(job->totals, sums, elements, is_first, is_last, TARRY_F32);
        else if (dtype == TARRY_F64)
            add_floats(job->totals, sums, elements, is_first, is_last, TARRY_F64);
        else
            add_integers(job, sums, elements, is_first);
    }
    if (tarry__take_overflow())
        atomic_store(&job->has_overflowed, true);
}

bool tarry__deep_sum(const tarry__team *team, const tarry__product_plan *plan,
                     const tarry__product_part *part, int64_t round, int64_t grain, char *scratch,
                     char *packing) {
    const tarry_dtype dtype = plan->kernels->sum_dtype;
    const int64_t elements = part->product.rows * part->product.columns;
    const int64_t sections = tarry__divide_up(part->product.depth, TARRY__LONGEST_SUM);
    deep_job job = {.plan = plan,
                    .part = part,
                    .totals = (double *)scratch,
                    .sums = scratch + total_bytes(dtype, elements),
                    .pitch = in_lines(tarry__bytes_of(elements, dtype))};
    int64_t count = 0;
    for (; job.first < sections; job.first += count) {
        count = tarry__smaller(round, sections - job.first);
        if (packing)
            sum_sections(&job, packing, 0, count);
        else if (!tarry__product_for(team, plan, sum_sections, &job, count, grain,
                                     plan->packed_a_bytes + plan->packed_b_bytes))
            return false;
        if (tarry__team_stops(team))
            return true;
        add_round(&job, count, sections);
    }
    tarry__product_finish(team, plan, part, sums_of(&job, count - 1),
                          atomic_load(&job.has_overflowed));
    return true;
}
