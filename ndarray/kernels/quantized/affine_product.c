/* A few rows stream the weights. More are multiplied as by any quantised matrix, or if they may not
 * be rounded, by a block of expanded weights at a time. */
#include "ndarray/kernels/quantized/affine_product.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/micro/kernels.h"
#include "ndarray/kernels/product/matmul.h"

enum {
    MOST_STREAMED_ROWS = 4,
    STREAMED_PART_BYTES = 128 << 10, /* which stay in the cache for the next row */
    LEAST_PART_WORK = 1 << 16,       /* in multiply-adds */
    PART_ROWS = 512,
    PART_COLUMNS = 64,
    EXPANDED_PITCH = TARRY__RUN_WEIGHTS + TARRY__LINE_BYTES / sizeof(float)
};

typedef struct {
    const tarry__team *team;
    const tarry__affine *weights;
    float *out, *x;
    int64_t rows, depth;
    bool rounds;
    tarry__epilogue epilogue;
    char *dealt;
    atomic_bool lacked_memory;
} job;

static void stream_columns(void *data, int64_t begin, int64_t end) {
    const job *self = data;
    const tarry__affine_loops *loops = tarry__kernels->affine_products;
    const tarry__affine part = tarry__affine_from(*self->weights, begin);
    for (int64_t row = 0; row < self->rows; row++)
        loops->stream(self->out + row * self->weights->lines + begin,
                      self->dealt + row * loops->dealt_bytes(&part), &part, end - begin,
                      self->rounds);
    tarry__epilogue_take(&self->epilogue, (tarry__strip){0, begin, self->rows, end - begin});
}

static bool stream(job *self) {
    const tarry__affine_loops *loops = tarry__kernels->affine_products;
    const tarry__affine *weights = self->weights;
    const int64_t pitch = loops->dealt_bytes(weights);
    if (!(self->dealt = tarry__scratch_borrow(self->team, (size_t)(self->rows * pitch))))
        return false;
    for (int64_t row = 0; row < self->rows; row++)
        loops->deal(self->dealt + row * pitch, self->x + row * self->depth, weights, self->rounds);
    const int64_t bytes = (self->rows == 1 ? 8 : 1) * (int64_t)STREAMED_PART_BYTES;
    const int64_t grain = tarry__larger(
        tarry__divide_up(LEAST_PART_WORK, self->rows * self->depth),
        tarry__smaller(tarry__divide_up(weights->lines, tarry__team_workers(self->team)),
                       bytes * 8 / weights->bits / self->depth));
    tarry__team_for(self->team, stream_columns, self, weights->lines,
                    tarry__divide_up(grain, 4) * 4);
    tarry__scratch_return(self->dealt);
    return true;
}

static bool multiply_strip(const job *self, float *expanded, tarry__strip strip) {
    const tarry__team alone = tarry__team_alone(self->team);
    const int64_t columns = self->weights->lines;
    for (int64_t first = 0; first < self->depth; first += TARRY__RUN_WEIGHTS) {
        const int64_t count = tarry__smaller(TARRY__RUN_WEIGHTS, self->depth - first);
        for (int64_t i = 0; i < strip.columns; i++) {
            const tarry__affine line = tarry__affine_from(*self->weights, strip.column + i);
            tarry__kernels->affine_products->expand(expanded + i * EXPANDED_PITCH, &line, first,
                                                    count);
        }
        const tarry__product product = {
            {(char *)(self->out + strip.row * columns + strip.column), columns, 1, TARRY_F32},
            {(char *)(self->x + strip.row * self->depth + first), self->depth, 1, TARRY_F32},
            {(char *)expanded, 1, EXPANDED_PITCH, TARRY_F32},
            strip.rows,
            strip.columns,
            count};
        if (!tarry__multiply(&alone, &product, &(tarry__product_options){.accumulates = first > 0}))
            return false;
    }
    tarry__epilogue_take(&self->epilogue, strip);
    return true;
}

/* The cut does not follow the workers, since a strip of one column has another order of sums. */
static void multiply_parts(void *data, void *scratch, int64_t begin, int64_t end) {
    job *self = data;
    const int64_t columns = self->weights->lines, across = tarry__divide_up(columns, PART_COLUMNS);
    for (int64_t index = begin; index < end; index++) {
        const int64_t row = index / across * PART_ROWS, column = index % across * PART_COLUMNS;
        if (!multiply_strip(self, scratch,
                            (tarry__strip){row, column, tarry__smaller(PART_ROWS, self->rows - row),
                                           tarry__smaller(PART_COLUMNS, columns - column)}))
            atomic_store(&self->lacked_memory, true);
    }
}

bool tarry__multiply_affine(const tarry__team *team, const tarry__view *out, const tarry__view *x,
                            const tarry__affine *weights, bool rounds, tarry__epilogue epilogue) {
    const int64_t depth = x->shape[x->ndim - 1], rows = tarry__view_size(x) / depth;
    job self = {team, weights, out->data, x->data, rows, depth, rounds, .epilogue = epilogue};
    if (rows <= MOST_STREAMED_ROWS)
        return stream(&self);
    if (rounds && weights->block_size >= TARRY__LONGEST_SPAN) {
        const tarry__groups groups = {weights->values, tarry__affine_stand_in(weights),
                                      weights->block_size, weights->block_size * weights->bits / 8};
        return tarry__multiply_quantized(team, out, x, &groups, weights, epilogue);
    }
    const int64_t parts =
        tarry__divide_up(rows, PART_ROWS) * tarry__divide_up(weights->lines, PART_COLUMNS);
    return tarry__team_for_with_scratch(team, multiply_parts, &self, parts, 1,
                                        sizeof(float) * PART_COLUMNS * EXPANDED_PITCH) &&
           !atomic_load(&self.lacked_memory);
}
