/* Makes a table of turns for each position, which all the rows that have it then share. */
#include "ndarray/kernels/map/rotary.h"

#include <math.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/map/loop.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    RUN_LENGTH = 128,
    ANGLES_PER_PIECE = 1 << 11,
    ELEMENTS_PER_PIECE = 1 << 14
};

typedef struct {
    char *to, *turns;
    const tarry__view *from;
    const tarry__rotary *rotary;
    double *frequencies;
    int64_t pairs, row_bytes;
} job;

static void apply(tarry__function function, double *to, const double *from, int64_t count) {
    const tarry__loop loop = {tarry__find_loop(function, TARRY_F64), 1, {TARRY_F64}, TARRY_F64};
    tarry__loop_run(&loop, to, (const void *[]){from}, count);
}

static void find_turns(void *data, int64_t begin, int64_t end) {
    const job *self = data;
    const double *positions = self->rotary->positions.data;
    const tarry_dtype dtype = self->from->dtype;
    double angles[RUN_LENGTH], values[RUN_LENGTH];
    for (int64_t index = begin; index < end; index++) {
        const double position =
            ((positions ? positions[index] : (double)index) + self->rotary->offset) *
            self->rotary->scale;
        for (int64_t first = 0; first < self->pairs; first += RUN_LENGTH) {
            const int64_t count = tarry__smaller(RUN_LENGTH, self->pairs - first);
            for (int64_t i = 0; i < count; i++)
                angles[i] = position * self->frequencies[first + i];
            for (int64_t half = 0; half < 2; half++) {
                const int64_t place = (2 * index + half) * self->pairs + first;
                apply(half ? TARRY__FN_SIN : TARRY__FN_COS, values, angles, count);
                tarry__cast_run(self->turns + place * (int64_t)tarry__dtype_size(dtype), dtype, 1,
                                values, TARRY_F64, 1, count);
            }
        }
    }
}

static void turn_rows(void *data, int64_t begin, int64_t end) {
    const job *self = data;
    const tarry__view *from = self->from, *positions = &self->rotary->positions;
    const size_t rank = from->ndim - 1, missing = rank - positions->ndim;
    for (int64_t row = begin; row < end; row++) {
        int64_t offset = 0, turn = 0, rest = row;
        for (size_t axis = rank; axis-- > 0; rest /= from->shape[axis]) {
            const int64_t index = rest % from->shape[axis];
            offset += index * from->strides[axis];
            if (axis >= missing && positions->shape[axis - missing] > 1)
                turn += index * positions->strides[axis - missing];
        }
        tarry__kernels->rotations[from->dtype](
            self->to + row * self->row_bytes, tarry__view_at(from, offset),
            self->turns + turn * self->row_bytes, self->pairs, self->rotary->interleaved);
    }
}

bool tarry__rotate(const tarry__team *team, void *to, const tarry__view *from,
                   const tarry__rotary *rotary) {
    const int64_t length = from->shape[from->ndim - 1],
                  count = tarry__view_size(&rotary->positions);
    job self = {
        to, NULL, from, rotary, NULL, length / 2, length * (int64_t)tarry__dtype_size(from->dtype)};
    const size_t table_bytes = (size_t)(count * self.row_bytes);
    if (!(self.turns =
              tarry__scratch_borrow(team, table_bytes + (size_t)self.pairs * sizeof(double))))
        return false;
    self.frequencies = (double *)(self.turns + table_bytes);
    const double slope = -log(rotary->base) / (double)self.pairs;
    for (int64_t i = 0; i < self.pairs; i++)
        self.frequencies[i] = (double)i * slope;
    apply(TARRY__FN_EXP, self.frequencies, self.frequencies, self.pairs);
    tarry__team_for(team, find_turns, &self, count, tarry__divide_up(ANGLES_PER_PIECE, self.pairs));
    tarry__team_for(team, turn_rows, &self, tarry__view_size(from) / length,
                    tarry__divide_up(ELEMENTS_PER_PIECE, length));
    tarry__scratch_return(self.turns);
    return true;
}
