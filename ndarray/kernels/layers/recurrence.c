/* A step is cut into groups of rows, and if those are few, into parts that each take all the gates
 * of some units. So a part's weights stay in its thread's cache, and the threads meet once a step.
 * Sums have the order of a matrix product. */
#include "ndarray/kernels/layers/recurrence.h"

#include <string.h>

#include "ndarray/kernels/map/loop.h"
#include "ndarray/kernels/micro/kernels.h"
#include "ndarray/kernels/product/pack.h"

enum {
    BLOCK = 64,             /* units, which are whole panels for any kernels */
    MOST_STREAMED_ROWS = 3, /* more fill a register tile */
    LEAST_GROUP_ROWS = 24,  /* that pay for a thread reading all the weights */
    MOST_GROUP_ROWS = 48,   /* whose sums stay in the cache until they are used */
    LOAD_WORK = 4,          /* the multiply-adds that take as long as fetching a weight */
};

/* The gates of an LSTM, and those of a GRU. */
enum {
    INPUT,
    OUTPUT,
    FORGET,
    CELL
};
enum {
    UPDATE,
    RESET,
    NEW
};

typedef struct {
    const tarry__recurrence *job;
    const tarry__team *team;
    const tarry__multiplier *kernels;
    tarry__loop add, subtract, multiply, sigmoid, tanh, relu;
    int64_t size, gates, blocks; /* the bytes of an element; the blocks of a gate */
    int64_t panel_columns, parts, groups;
    char *packed;
    char *sums;  /* for each row and gate, whole blocks */
    char *gated; /* the state times the reset gate */

    /* Of the present step. */
    const char *inputs, *before;
    char *after;
    const bool *mask;
    int64_t first_gate, end_gate;
    bool goes_back, swaps_parts;
    const void *threads[2]; /* that took the first part, and the last */
} plan;

static char *packed_block(const plan *self, int64_t block, int64_t gate) {
    return self->packed + (block * self->gates + gate) * BLOCK * self->job->units * self->size;
}

static void pack_blocks(void *data, int64_t begin, int64_t end) {
    const plan *self = data;
    const int64_t units = self->job->units, width = self->panel_columns;
    for (int64_t i = begin; i < end; i++) {
        const int64_t block = i / self->gates, gate = i % self->gates;
        const tarry__panels to = {packed_block(self, block, gate), width,
                                  width * units * self->size};
        tarry__pack_panels(self->kernels, &to,
                           tarry__matrix_from(self->job->weights, gate * units + block * BLOCK, 0),
                           tarry__smaller(BLOCK, units - block * BLOCK), units);
    }
}

static void pack(void *data, void *to) {
    plan *self = data;
    self->packed = to;
    tarry__team_for(self->team, pack_blocks, self, self->blocks * self->gates, self->gates);
}

static int64_t state_pitch(const plan *self) {
    return tarry__cell_states(self->job->cell) * self->job->units * self->size;
}

static char *sums_at(const plan *self, int64_t row, int64_t gate, int64_t unit) {
    return self->sums + ((row * self->gates + gate) * self->blocks * BLOCK + unit) * self->size;
}

static void multiply_block(const plan *self, int64_t row, int64_t rows, int64_t block,
                           int64_t gate) {
    const tarry__multiplier *kernels = self->kernels;
    const int64_t depth = self->job->units, size = self->size, pitch = state_pitch(self);
    const int64_t columns =
        tarry__whole_lanes(kernels, tarry__smaller(BLOCK, depth - block * BLOCK));
    const int64_t b_pitch = self->panel_columns * size;
    const int64_t out_pitch = self->gates * self->blocks * BLOCK * size;
    const char *a = (self->first_gate > 0 ? self->gated : self->before) + row * pitch;
    const char *b = packed_block(self, block, gate);
    char *out = sums_at(self, row, gate, block * BLOCK);
    if (self->job->batch <= MOST_STREAMED_ROWS) {
        kernels->readers[self->job->dtype]->stream[0](
            &(tarry__stream_product){a, b, out, rows, columns, depth, pitch, b_pitch, out_pitch});
        return;
    }
    for (int64_t step = 0; step < depth; step += TARRY__SLICE_DEPTH)
        kernels->multiply(
            &(tarry__slice_product){.a = a + step * size,
                                    .b = b + step * b_pitch,
                                    .out = out,
                                    .rows = rows,
                                    .columns = columns,
                                    .words = tarry__smaller(TARRY__SLICE_DEPTH, depth - step),
                                    .items = 1,
                                    .a_row_stride = pitch,
                                    .a_word_stride = size,
                                    .b_word_stride = b_pitch,
                                    .b_panel_stride = b_pitch * depth,
                                    .out_stride = out_pitch,
                                    .is_padded = true,
                                    .accumulates = step > 0});
}

/* Some units of one row. Each pointer is to the first of them. */
typedef struct {
    int64_t count;
    int64_t gate_bytes; /* from one gate's inputs to the next, and so for the state's parts */
    char *sums[4], *after, *gated;
    const char *inputs, *before;
} stretch;

static void apply(const stretch *at, const tarry__loop *loop, char *to, const char *a,
                  const char *b) {
    tarry__loop_run(loop, to, (const void *[]){a, b}, at->count);
}

/* Adds the gate's inputs to its sums, and puts the activations of that in their place. */
static char *activate(const plan *self, const stretch *at, int64_t gate, const tarry__loop *loop) {
    char *sums = at->sums[gate];
    apply(at, &self->add, sums, sums, at->inputs + gate * at->gate_bytes);
    apply(at, loop, sums, sums, NULL);
    return sums;
}

static void finish_lstm(const plan *self, const stretch *at) {
    char *input = activate(self, at, INPUT, &self->sigmoid);
    char *output = activate(self, at, OUTPUT, &self->sigmoid);
    char *forget = activate(self, at, FORGET, &self->sigmoid);
    char *cell = activate(self, at, CELL, &self->tanh);
    apply(at, &self->multiply, input, input, cell);
    apply(at, &self->multiply, forget, forget, at->before + at->gate_bytes);
    apply(at, &self->add, at->after + at->gate_bytes, forget, input);
    apply(at, &self->tanh, cell, at->after + at->gate_bytes, NULL);
    apply(at, &self->multiply, at->after, output, cell);
}

static void finish_gru(const plan *self, const stretch *at) {
    if (self->first_gate == UPDATE) {
        activate(self, at, UPDATE, &self->sigmoid);
        activate(self, at, RESET, &self->sigmoid);
    }
    if (self->end_gate == NEW) {
        apply(at, &self->multiply, at->gated, at->sums[RESET], at->before);
        return;
    }
    if (self->job->cell == TARRY__CELL_GRU)
        apply(at, &self->multiply, at->sums[NEW], at->sums[NEW], at->sums[RESET]);
    char *fresh = activate(self, at, NEW, &self->tanh), *kept = at->sums[RESET];
    apply(at, &self->subtract, kept, at->before, fresh);
    apply(at, &self->multiply, kept, kept, at->sums[UPDATE]);
    apply(at, &self->add, at->after, fresh, kept);
}

static void finish_row(const plan *self, int64_t row, int64_t unit, int64_t count) {
    const tarry__recurrence *job = self->job;
    const int64_t offset = unit * self->size, state = row * state_pitch(self) + offset;
    stretch at = {count, job->units * self->size, .after = self->after + state,
                  .gated = self->gated + state, .before = self->before + state};
    at.inputs = self->inputs + row * self->gates * at.gate_bytes + offset;
    for (int64_t gate = 0; gate < self->gates; gate++)
        at.sums[gate] = sums_at(self, row, gate, unit);
    for (int64_t gate = self->first_gate; job->bias && gate < self->end_gate; gate++)
        apply(&at, &self->add, at.sums[gate], at.sums[gate],
              (const char *)job->bias + gate * at.gate_bytes + offset);
    if (job->cell == TARRY__CELL_LSTM)
        finish_lstm(self, &at);
    else if (job->cell > TARRY__CELL_LSTM)
        finish_gru(self, &at);
    else
        memcpy(at.after,
               activate(self, &at, 0, job->cell == TARRY__CELL_TANH ? &self->tanh : &self->relu),
               (size_t)(count * self->size));
    for (int64_t i = 0; self->mask && !self->mask[row] && i < tarry__cell_states(job->cell); i++)
        memcpy(at.after + i * at.gate_bytes, at.before + i * at.gate_bytes,
               (size_t)(count * self->size));
}

/* Every other step goes through the weights backwards, and so starts with those in the cache. */
static void run_part(const plan *self, int64_t part, int64_t group) {
    const int64_t first = self->blocks * part / self->parts;
    const int64_t end = self->blocks * (part + 1) / self->parts;
    const int64_t row = self->job->batch * group / self->groups;
    const int64_t rows = self->job->batch * (group + 1) / self->groups - row;
    const int64_t gates = self->end_gate - self->first_gate, count = (end - first) * gates;
    for (int64_t i = 0; i < count; i++) {
        const int64_t turn = self->goes_back ? count - 1 - i : i;
        multiply_block(self, row, rows, first + turn / gates, self->first_gate + turn % gates);
    }
    const int64_t units = tarry__smaller(end * BLOCK, self->job->units) - first * BLOCK;
    for (int64_t i = 0; i < rows; i++)
        finish_row(self, row + i, first * BLOCK, units);
}

static void run_parts(void *data, int64_t begin, int64_t end) {
    plan *self = data;
    const int64_t last = self->parts * self->groups - 1;
    for (int64_t i = begin; i < end; i++) {
        const int64_t piece = self->swaps_parts ? last - i : i;
        run_part(self, piece / self->groups, piece % self->groups);
        if (i == 0 || i == last)
            self->threads[i > 0] = &tarry__piece_depth; /* its address tells threads apart */
    }
}

/* A thread that had no help takes the parts in the other order next. */
static void run_gates(plan *self, int64_t first, int64_t end) {
    self->first_gate = first;
    self->end_gate = end;
    tarry__team_for(self->team, run_parts, self, self->parts * self->groups, 1);
    self->swaps_parts ^= self->threads[0] == self->threads[1];
    self->goes_back ^= end == self->gates;
}

static void run_steps(plan *self) {
    const tarry__recurrence *job = self->job;
    self->before = job->initial;
    for (int64_t i = 0; i < job->steps && !tarry__team_stops(self->team); i++) {
        const int64_t row = (job->is_reversed ? job->steps - 1 - i : i) * job->batch;
        self->inputs = (const char *)job->inputs + row * self->gates * job->units * self->size;
        self->after = (char *)job->states + row * state_pitch(self);
        self->mask = job->mask ? job->mask + row : NULL;
        const int64_t late = job->cell == TARRY__CELL_GRU_RESET_FIRST ? NEW : 0;
        if (late)
            run_gates(self, 0, late);
        run_gates(self, late, self->gates);
        self->before = self->after;
    }
}

static void cut(plan *self) {
    const tarry__recurrence *job = self->job;
    const double work = (double)tarry__larger(job->batch, LOAD_WORK) * (double)self->gates *
                        (double)job->units * (double)job->units;
    const double worth = work / TARRY__PRODUCT_PIECE_WORK;
    const int64_t workers = tarry__team_workers(self->team);
    const int64_t threads = worth < (double)workers ? tarry__larger(1, (int64_t)worth) : workers;
    const int64_t by_rows =
        tarry__larger(1, tarry__smaller(threads, job->batch / LEAST_GROUP_ROWS));
    self->groups = by_rows * tarry__divide_up(job->batch, by_rows * MOST_GROUP_ROWS);
    self->parts = tarry__smaller(self->blocks, threads / by_rows);
}

static tarry__loop loop_of(tarry__function function, tarry_dtype dtype, size_t operands) {
    return (tarry__loop){tarry__find_loop(function, dtype), operands, {dtype, dtype}, dtype};
}

bool tarry__recur(const tarry__team *team, const tarry__recurrence *job) {
    const tarry_dtype dtype = job->dtype;
    plan self = {.job = job,
                 .team = team,
                 .kernels = tarry__kernels->multipliers[true][dtype == TARRY_F64],
                 .add = loop_of(TARRY__FN_ADD, dtype, 2),
                 .subtract = loop_of(TARRY__FN_SUBTRACT, dtype, 2),
                 .multiply = loop_of(TARRY__FN_MULTIPLY, dtype, 2),
                 .sigmoid = loop_of(TARRY__FN_SIGMOID, dtype, 1),
                 .tanh = loop_of(TARRY__FN_TANH, dtype, 1),
                 .relu = loop_of(TARRY__FN_RELU, dtype, 1),
                 .size = (int64_t)tarry__dtype_size(dtype),
                 .gates = tarry__cell_gates(job->cell),
                 .blocks = tarry__divide_up(job->units, BLOCK)};
    self.panel_columns = job->batch <= MOST_STREAMED_ROWS ? BLOCK : self.kernels->panel_columns;
    cut(&self);
    const size_t line = (size_t)(self.gates * self.blocks * BLOCK * self.size);
    /* The variants of convolutions are positive. */
    const tarry__packer packer = {tarry__kernels, -(self.gates * BLOCK + self.panel_columns),
                                  line * (size_t)job->units, pack, &self};
    self.sums =
        tarry__scratch_borrow(team, (line + (size_t)state_pitch(&self)) * (size_t)job->batch);
    if (!self.sums)
        return false;
    self.gated = self.sums + line * (size_t)job->batch;
    self.packed = job->keeper ? (char *)job->keeper->find(job->keeper->context, &packer) : NULL;
    char *own = self.packed ? NULL : tarry__scratch_borrow(team, packer.size);
    if (own)
        pack(&self, own);
    if (self.packed)
        run_steps(&self);
    tarry__scratch_return(own);
    tarry__scratch_return(self.sums);
    return self.packed;
}
