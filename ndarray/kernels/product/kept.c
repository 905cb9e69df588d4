/* Judges whether a kept copy pays, and packs one. */
#include "ndarray/kernels/product/kept.h"

enum {
    SLICE = TARRY__SLICE_DEPTH,
    MOST_ROWS = 256, /* more make the packing a small share of the work */
    MOST_ROWS_IN_PASSING = 160,
    LEAST_ELEMENTS = 4096, /* fewer are packed as fast as they are looked up */
    BLOCK_PANELS = 4,      /* of a whole slice; few, since nothing prefetches the first block */
    PANELS_PER_PIECE = 8
};

typedef struct {
    const tarry__team *team;
    const tarry__product_job *job;
    char *to;
} packing;

static void pack_panels(void *data, int64_t begin, int64_t end) {
    const packing *self = data;
    const tarry__product_plan *plan = &self->job->plan;
    const tarry__product *whole = &self->job->whole;
    const int64_t width = plan->kernels->panel_columns, column = begin * width;
    for (int64_t step = 0; step < whole->depth; step += SLICE) {
        const int64_t depth = tarry__smaller(SLICE, whole->depth - step);
        const tarry__panels to = {self->to + tarry__kept_offset(plan, step, column, depth), width,
                                  tarry__kept_offset(plan, 0, width, depth)};
        tarry__pack_panels(plan->kernels, &to,
                           tarry__matrix_transposed(tarry__matrix_from(whole->b, step, column)),
                           tarry__smaller(end * width, whole->columns) - column, depth);
    }
}

static void pack(void *data, void *to) {
    packing *self = data;
    const tarry__product_plan *plan = &self->job->plan;
    self->to = to;
    tarry__team_for(self->team, pack_panels, self, plan->kept_width / plan->kernels->panel_columns,
                    PANELS_PER_PIECE);
}

static bool would_pay(const tarry__product_job *job) {
    const tarry__product_plan *plan = &job->plan;
    for (size_t axis = 0; axis < job->ndim; axis++) {
        if (job->axes[axis].b != 0)
            return false;
    }
    const int64_t most_rows =
        tarry__packs_in_passing(plan->kernels, &job->whole) ? MOST_ROWS_IN_PASSING : MOST_ROWS;
    return plan->way == TARRY__BY_TILES && plan->packs_b && !plan->is_transposed &&
           job->rows <= most_rows && job->whole.depth <= TARRY__LONGEST_SUM &&
           job->whole.columns >= plan->kernels->panel_columns && job->whole.b.column_stride != 0 &&
           job->whole.depth * job->whole.columns >= LEAST_ELEMENTS;
}

/* The number of columns tells a matrix from a batch of vectors that has been merged into one. */
void tarry__product_seek_kept(const tarry__team *team, tarry__product_job *job) {
    tarry__product_plan *plan = &job->plan;
    const tarry__keeper *keeper = plan->options.keeper;
    if (!keeper || !would_pay(job))
        return;
    const int64_t width = plan->kernels->panel_columns;
    plan->kept_width = tarry__divide_up(job->whole.columns, width) * width;
    const tarry__packer packer = {plan->kernels, job->whole.columns,
                                  (size_t)tarry__kept_offset(plan, job->whole.depth, 0, 0), pack,
                                  &(packing){team, job, NULL}};
    if (!(plan->kept_b = keeper->find(keeper->context, &packer)))
        return;
    plan->packed_b_bytes = 0;
    const int64_t panels = BLOCK_PANELS * tarry__larger(1, SLICE / job->whole.depth);
    plan->block_columns = tarry__smaller(plan->block_columns, panels * width);
}
