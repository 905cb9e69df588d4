/* Cuts a batch into pieces, lays out their buffers, and moves matrices in and out. */
#include "ndarray/kernels/linalg/batch.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/map/copy.h"

enum {
    /* In multiply-adds: what any call costs, what each element adds to it, and a least piece. */
    CALL_WORK = 1 << 12,
    ELEMENT_WORK = 1 << 8,
    PIECE_WORK = 1 << 19,
    MOST_TINY_ELEMENTS = 1 << 6,
    MOST_PATCH_ELEMENTS = 1 << 12,
};

typedef struct {
    const tarry__team *team;
    tarry__workspace plan;
    const tarry__matrix_driver *driver;
    size_t offsets[TARRY__BUFFER_COUNT + 1];
    bool is_large;
    atomic_int_fast64_t failure; /* the least index * TARRY__MATRIX_OUTCOMES + outcome */
} batch;

static tarry__view view_of(const tarry__patch *patch, const int64_t *shape, int64_t *strides) {
    strides[0] = patch->row_stride;
    strides[1] = patch->column_stride;
    return (tarry__view){patch->data, shape, strides, 2, patch->dtype};
}

__attribute__((always_inline)) static inline void
move_tiny(tarry__patch to, tarry__patch from, int64_t rows, int64_t columns, int64_t size) {
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < columns; j++)
            memcpy(to.data + (i * to.row_stride + j) * size,
                   from.data + (i * from.row_stride + j * from.column_stride) * size, (size_t)size);
    }
}

/* The rows of `to` are dense. */
static void copy(const tarry__workspace *space, const tarry__patch *to, const tarry__patch *from,
                 int64_t rows, int64_t columns) {
    const size_t size = tarry__dtype_size(to->dtype);
    if (rows * columns <= MOST_TINY_ELEMENTS && to->dtype == from->dtype) {
        if (size == 4)
            move_tiny(*to, *from, rows, columns, 4);
        else if (size == 8)
            move_tiny(*to, *from, rows, columns, 8);
        else
            move_tiny(*to, *from, rows, columns, 16);
    } else if (rows * columns > MOST_PATCH_ELEMENTS) {
        int64_t shape[] = {rows, columns}, strides[2][2];
        const tarry__view views[] = {view_of(to, shape, strides[0]),
                                     view_of(from, shape, strides[1])};
        tarry__copy(space->team, &views[0], &views[1]);
    } else if (rows * columns > 0) {
        tarry__patch_copy(to, from, rows, columns);
    }
}

/* The transpose, whose rows are to lie in the buffer. */
static tarry__patch locate(const tarry__workspace *space, const tarry__view *input) {
    if (input->ndim == 1)
        return (tarry__patch){input->data, 0, input->strides[0], input->dtype};
    const tarry__matrix_job *job = space->job;
    int64_t offset = 0, rest = space->index;
    for (size_t back = 0; back + 1 < job->batch_ndim; back++) {
        const int64_t length = job->batch_shape[job->batch_ndim - 1 - back];
        offset += rest % length * tarry__stride_from_end(input, back + 2);
        rest /= length;
    }
    offset += rest * tarry__stride_from_end(input, job->batch_ndim + 1);
    return (tarry__patch){tarry__view_at(input, offset), input->strides[input->ndim - 1],
                          input->strides[input->ndim - 2], input->dtype};
}

static void load(const tarry__workspace *space, size_t input, void *to, int columns, int pitch) {
    const tarry__patch from = locate(space, &space->job->inputs[input]);
    copy(space, &(tarry__patch){to, pitch, 1, space->job->dtype}, &from, columns, space->job->rows);
}

void tarry__load_matrix(const tarry__workspace *space, void *to, int pitch) {
    load(space, 0, to, space->job->columns, pitch);
}

void tarry__load_sides(const tarry__workspace *space, void *to, int pitch) {
    load(space, 1, to, space->job->sides, pitch);
}

void tarry__store_matrix(const tarry__workspace *space, size_t output, const void *from, int rows,
                         int columns, int pitch) {
    const tarry__view *to = &space->job->outputs[output];
    copy(space,
         &(tarry__patch){tarry__view_at(to, space->index * rows * columns), columns, 1, to->dtype},
         &(tarry__patch){(char *)from, 1, pitch, space->job->dtype}, rows, columns);
}

void tarry__store_vector(const tarry__workspace *space, size_t output, const void *from,
                         tarry_dtype dtype, int length) {
    const tarry__view *to = &space->job->outputs[output];
    copy(space, &(tarry__patch){tarry__view_at(to, space->index * length), length, 1, to->dtype},
         &(tarry__patch){(char *)from, length, 1, dtype}, 1, length);
}

void tarry__clear_triangle(const tarry__workspace *space, bool is_above) {
    const tarry__matrix_job *job = space->job;
    const int64_t size = (int64_t)tarry__dtype_size(job->dtype);
    for (int64_t column = 0; column < job->columns; column++) {
        const int64_t begin = is_above ? 0 : column + 1, end = is_above ? column : job->rows;
        if (begin < end)
            memset((char *)space->buffers[TARRY__MATRIX] + (column * job->rows + begin) * size, 0,
                   (size_t)((end - begin) * size));
    }
}

void tarry__fill_identity(const tarry__workspace *space, void *to, int rows, int columns) {
    const tarry_dtype dtype = space->job->dtype;
    memset(to, 0, (size_t)rows * (size_t)columns * tarry__dtype_size(dtype));
    for (int64_t i = 0; i < rows && i < columns; i++)
        tarry__set_part(space, to, (i * rows + i) << tarry__is_complex(dtype), 1);
}

/* float32 may have rounded the answer down. */
int tarry__asked_length(const tarry__workspace *space, tarry__matrix_buffer buffer) {
    const double asked = tarry__part_at(space, space->buffers[buffer], 0) * (1 + FLT_EPSILON);
    return (int)fmax(1, fmin(asked, INT32_MAX));
}

static void note_failure(batch *self, int64_t index, tarry__matrix_outcome outcome) {
    const int_fast64_t failure = index * TARRY__MATRIX_OUTCOMES + outcome;
    int_fast64_t least = atomic_load(&self->failure);
    while (failure < least && !atomic_compare_exchange_weak(&self->failure, &least, failure))
        continue;
}

static bool follows_a_failure(batch *self, int64_t index) {
    return index * TARRY__MATRIX_OUTCOMES > atomic_load(&self->failure);
}

static void run_piece(void *data, void *scratch, int64_t begin, int64_t end) {
    batch *self = data;
    tarry__workspace space = self->plan;
    for (size_t i = 0; i < TARRY__BUFFER_COUNT; i++)
        space.buffers[i] = (char *)scratch + self->offsets[i];
    tarry__lapack_enter(self->is_large);
    if (tarry__team_stops(self->team)) /* the wait may have been long */
        end = begin;
    for (space.index = begin; space.index < end && !follows_a_failure(self, space.index);
         space.index++) {
        const tarry__matrix_outcome outcome = self->driver->run(&space);
        if (outcome != TARRY__MATRIX_DONE)
            note_failure(self, space.index, outcome);
    }
    tarry__lapack_leave();
}

static void lay_out(batch *self) {
    const tarry_dtype dtype = self->plan.job->dtype;
    double answers[TARRY__BUFFER_COUNT][2] = {0};
    for (size_t i = 0; i < TARRY__BUFFER_COUNT; i++)
        self->plan.buffers[i] = answers[i];
    self->plan.lengths[TARRY__MATRIX] = self->plan.job->rows * self->plan.job->columns;
    self->driver->plan(&self->plan);
    for (size_t i = 0; i < TARRY__BUFFER_COUNT; i++) {
        const size_t size = i == TARRY__INTEGER_WORK  ? sizeof(int)
                            : i >= TARRY__REAL_VALUES ? tarry__dtype_size(tarry__real_dtype(dtype))
                                                      : tarry__dtype_size(dtype);
        /* Some of OpenBLAS's loops read a little beyond their operands. */
        const size_t lines = (size_t)self->plan.lengths[i] * size / TARRY__LINE_BYTES + 2;
        self->offsets[i + 1] = self->offsets[i] + lines * TARRY__LINE_BYTES;
        self->plan.buffers[i] = NULL;
    }
}

static bool run_in_turn(batch *self, int64_t count) {
    const tarry__team *team = self->team;
    tarry__team copiers = team ? *team : tarry__team_alone(NULL);
    copiers.stop = NULL; /* LAPACK must not get half a matrix */
    void *scratch = tarry__scratch_borrow(team, self->offsets[TARRY__BUFFER_COUNT]);
    self->plan.team = &copiers;
    for (int64_t i = 0; scratch && i < count && !tarry__team_stops(team); i++)
        run_piece(self, scratch, i, i + 1);
    self->plan.team = NULL;
    tarry__scratch_return(scratch);
    return scratch;
}

static int64_t elements_of(const tarry__matrix_job *job) {
    return (int64_t)job->rows * ((int64_t)job->columns + job->sides);
}

bool tarry__matrix_job_is_large(const tarry__matrix_job *job) {
    return tarry__lapack_is_large(
        tarry__larger(elements_of(job), job->is_full ? (int64_t)job->rows * job->rows : 0));
}

double tarry__matrix_work(const tarry__matrix_job *job, const tarry__matrix_driver *driver) {
    const double depth = (double)tarry__smaller(job->rows, job->columns);
    return CALL_WORK + driver->cost * (double)elements_of(job) * (ELEMENT_WORK + depth);
}

bool tarry__run_batch(const tarry__team *team, const tarry__matrix_job *job,
                      const tarry__matrix_driver *driver, tarry__matrix_failure *failure) {
    batch self = {.team = team,
                  .plan.job = job,
                  .driver = driver,
                  .is_large = tarry__matrix_job_is_large(job),
                  .failure = INT64_MAX};
    lay_out(&self);
    const int64_t count = tarry__shape_size(job->batch_shape, job->batch_ndim);
    const int64_t least = 1 + (int64_t)(PIECE_WORK / tarry__matrix_work(job, driver));
    if (self.is_large
            ? !run_in_turn(&self, count)
            : !tarry__team_for_with_scratch(team, run_piece, &self, count,
                                            tarry__team_grain(team, count, least, 8 * least),
                                            self.offsets[TARRY__BUFFER_COUNT]))
        return false;
    const int64_t first = self.failure == INT64_MAX ? 0 : self.failure;
    *failure = (tarry__matrix_failure){(tarry__matrix_outcome)(first % TARRY__MATRIX_OUTCOMES),
                                       first / TARRY__MATRIX_OUTCOMES};
    return true;
}
