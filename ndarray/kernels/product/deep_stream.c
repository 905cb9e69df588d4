/* Sums each slice into a matrix of its own, and adds those in turn, as one kernel would. */
#include "ndarray/kernels/product/deep_stream.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/overflow.h"
#include "ndarray/kernels/product/finish.h"
#include "ndarray/kernels/product/section.h"

enum {
    SLICE = TARRY__SLICE_DEPTH,
    MOST_SUMS = 1 << 14, /* one thread adds and finishes them */
    MOST_COLUMNS = 2048
};

typedef struct {
    const tarry__product_job *job;
    char *sums;
    int64_t pitch; /* in bytes, from one slice's sums to the next */
    atomic_bool has_overflowed;
} deep_stream;

/* The slices have to give the workers nearly equal shares. */
bool tarry__is_deep_stream(const tarry__product_job *job, int64_t workers) {
    const tarry__product *whole = &job->whole;
    const int64_t longest = tarry__divide_up(whole->depth, workers * SLICE) * SLICE;
    return job->plan.way == TARRY__BY_STREAM && whole->b.column_stride == 1 && job->items == 1 &&
           job->parts > 1 && whole->rows * whole->columns <= MOST_SUMS &&
           whole->columns <= MOST_COLUMNS && whole->depth <= TARRY__LONGEST_SUM &&
           5 * longest * workers <= 6 * whole->depth;
}

static tarry__part_sums sums_of(const deep_stream *self, int64_t slice) {
    const tarry__product_job *job = self->job;
    return (tarry__part_sums){self->sums + slice * self->pitch,
                              tarry__bytes_of(job->whole.columns, job->plan.kernels->sum_dtype), 0};
}

static void sum_slices(void *data, void *packing, int64_t begin, int64_t end) {
    deep_stream *self = data;
    const tarry__product *whole = &self->job->whole;
    tarry__product_part part = {*whole, .items = 1};
    for (int64_t slice = begin; slice < end; slice++) {
        part.product.a = tarry__matrix_from(whole->a, 0, slice * SLICE);
        part.product.b = tarry__matrix_from(whole->b, slice * SLICE, 0);
        part.product.depth = tarry__smaller(SLICE, whole->depth - slice * SLICE);
        if (tarry__section_sum(
                &(tarry__section){&self->job->plan, &part, sums_of(self, slice), packing, NULL}))
            atomic_store(&self->has_overflowed, true);
    }
}

static void add_slices(const tarry__team *team, deep_stream *self, int64_t slices) {
    const tarry__product_job *job = self->job;
    tarry__take_overflow();
    for (int64_t slice = 1; slice < slices; slice++)
        job->plan.kernels->add(self->sums, sums_of(self, slice).data,
                               job->whole.rows * job->whole.columns);
    const bool has_overflowed = tarry__take_overflow() || atomic_load(&self->has_overflowed);
    const tarry__team alone = tarry__team_alone(team);
    tarry__product_finish(&alone, &job->plan, &(tarry__product_part){job->whole, .items = 1},
                          sums_of(self, 0), has_overflowed);
}

bool tarry__deep_stream(const tarry__team *team, const tarry__product_job *job) {
    const tarry__product_plan *plan = &job->plan;
    const int64_t slices = tarry__divide_up(job->whole.depth, SLICE);
    const int64_t bytes =
        tarry__bytes_of(job->whole.rows * job->whole.columns, plan->kernels->sum_dtype);
    deep_stream self = {.job = job,
                        .pitch = tarry__divide_up(bytes, TARRY__LINE_BYTES) * TARRY__LINE_BYTES};
    self.sums = tarry__scratch_borrow(team, (size_t)(slices * self.pitch));
    const bool done = self.sums && tarry__product_for(team, plan, sum_slices, &self, slices, 1,
                                                      plan->packed_a_bytes);
    if (done && !tarry__team_stops(team))
        add_slices(team, &self, slices);
    tarry__scratch_return(self.sums);
    return done;
}
