/* Cuts the output into tiles, and each tile into blocks. No bit depends on either cut.
 *
 * A tile is some rows of one panel's columns. Its sums are made a slice of terms at a time, so that
 * the slice's weights stay in the cache for all of its blocks, which meanwhile fetch the next. */
#include "ndarray/kernels/conv/direct.h"

#include <math.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/overflow.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/base/wide_sum.h"
#include "ndarray/kernels/conv/segments.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    TILE_ROWS = 16 * TARRY__BLOCK_ROWS,
    LEAST_TILE_ROWS = 4 * TARRY__BLOCK_ROWS,
    FEW_TILES = 16, /* an odd number below this would leave a thread idle for long */
    LONGEST_SEGMENT = 1024,
    PIECE_WORK = 1 << 18, /* multiply-adds that are worth another thread */
    ELEMENT_WORK = 16,    /* of storing a result */
    TAP_WORK = 3,         /* of a channelwise tap, which shares no load */
    LINE_FLOATS = 16,
    STRIP_COLUMNS = 64,
};

typedef struct {
    const tarry__team *team;
    const tarry__direct *direct;
    tarry__packing packing;
    tarry__field field;
    int64_t slice; /* the terms in each */
    int64_t rows, tile_columns;
    int64_t down, across; /* tiles in a group */
    int64_t tiles, pieces;
    const tarry__layer_activation *activation; /* the epilogue's, if the tiles can apply it */
    bool shares_weights; /* consecutive tiles do; otherwise they share their input */
} direct_job;

/* `column` counts from the start of the group, and `filter` from the first group. */
typedef struct {
    int64_t group, row, rows, column, filter, columns;
    const float *panel;
    uintptr_t next_weights; /* that are to be packed next, or 0 */
    float *out;
    int64_t out_stride;
    tarry__block_activation *activation; /* or NULL */
} tile;

static const float *offset_by(const float *numbers, int64_t offset) {
    return numbers ? numbers + offset : NULL;
}

/* Aims the block at the rows of the tile from `row` on. */
static void aim(tarry__panel_block *block, const tile *part, int64_t row) {
    block->rows = tarry__block_rows(part->rows - row);
    block->out = part->out + row * part->out_stride;
}

static int64_t panel_width(const direct_job *job, const tile *part) {
    return tarry__smaller(job->packing.width, job->packing.padded_filters - part->column);
}

static void multiply_tile(const direct_job *job, const tile *part) {
    const tarry__packing *packing = &job->packing;
    const tarry__filtering *filtering = &job->direct->filtering;
    const float *from = offset_by(filtering->from, part->group * job->field.channels);
    const float *panel = part->panel;
    const int64_t width = panel_width(job, part);
    const int64_t blocks = tarry__divide_up(part->rows, TARRY__BLOCK_ROWS);
    const tarry__place start = tarry__place_of(&job->field, part->row);
    tarry__segment segments[TARRY__SLICE_TAPS];
    tarry__slice slice;
    tarry__panel_block block = {.segments = segments,
                                .panel_stride = width,
                                .out_stride = part->out_stride,
                                .columns = part->columns,
                                .ahead_stride =
                                    tarry__smaller(LINE_FLOATS, tarry__divide_up(width, blocks))};
    for (int64_t term = 0, end; term < packing->depth; term = end) {
        end = tarry__smaller(term + job->slice, packing->depth);
        tarry__slice_init(&slice, &job->field, (tarry__range){term, end}, true);
        tarry__segment_walk walk = {&job->field, &slice, from, start, 0};
        block.panel = panel + term * width;
        block.ahead = part->next_weights
                          ? part->next_weights + (uintptr_t)(term * width) * sizeof(float)
                          : (uintptr_t)(panel + end * width);
        block.accumulates = term > 0;
        block.settles_nan = end == packing->depth;
        block.bias = block.settles_nan ? offset_by(filtering->bias, part->filter) : NULL;
        block.activation = block.settles_nan ? part->activation : NULL;
        for (int64_t row = 0; row < part->rows; row += block.rows) {
            aim(&block, part, row);
            tarry__walk_on(&walk, &block, segments);
            tarry__kernels->multiply_block(&block);
            block.ahead += (uintptr_t)((end - term) * block.ahead_stride) * sizeof(float);
        }
    }
}

static void find_divisors(tarry__channel_block *self, const tarry__field *field,
                          tarry__place place) {
    for (int row = 0; row < TARRY__BLOCK_ROWS; row++) {
        int64_t count = 1;
        for (int i = 0; i < TARRY__WINDOW_AXES; i++)
            count *= tarry__taps_averaged(self->kind, &field->window.axes[i], place.at[i]);
        self->divisors[row] = (float)count;
        tarry__place_advance(&place, field);
    }
}

static void slide_tile(const direct_job *job, const tile *part) {
    const tarry__direct *direct = job->direct;
    const float *from = offset_by(direct->filtering.from, part->filter);
    tarry__segment segments[TARRY__SLICE_TAPS];
    tarry__slice slice;
    tarry__slice_init(&slice, &job->field, (tarry__range){0, job->packing.depth}, false);
    tarry__segment_walk walk = {&job->field, &slice, from, tarry__place_of(&job->field, part->row),
                                0};
    tarry__channel_block self = {.block = {.segments = segments,
                                           .panel = part->panel,
                                           .panel_stride = job->packing.width,
                                           .out_stride = part->out_stride,
                                           .columns = part->columns,
                                           .settles_nan = direct->slide != TARRY__SLIDE_MAX,
                                           .activation = part->activation},
                                 .kind = direct->slide,
                                 .bias = offset_by(direct->filtering.bias, part->filter)};
    for (int64_t row = 0; row < part->rows; row += self.block.rows) {
        aim(&self.block, part, row);
        if (self.kind == TARRY__SLIDE_MEAN || self.kind == TARRY__SLIDE_PADDED_MEAN)
            find_divisors(&self, &job->field, walk.place);
        tarry__walk_on(&walk, &self.block, segments);
        tarry__kernels->slide_block(&self);
    }
}

static bool slides_by_lines(const tarry__direct *direct) {
    const tarry__window_axis *axes = direct->filtering.window.axes;
    return direct->kind == TARRY__DIRECT_CHANNELWISE && direct->slide == TARRY__SLIDE_WEIGH &&
           axes[0].taps == 1 && axes[1].taps == 3 && axes[2].taps == 3 && axes[2].dilation == 1 &&
           axes[2].stride <= 2;
}

/* Aims at the outputs from that place on, along its line. */
static void aim_line(tarry__channel_line *line, const tarry__field *field, const float *from,
                     const tarry__place *place) {
    const tarry__window_axis *axes = field->window.axes;
    const uint64_t layer = (uint64_t)tarry__window_source(&axes[0], place->at[0], 0);
    const uint64_t plane = (uint64_t)place->item * field->item_stride + layer * field->strides[0];
    uint64_t y = 0;
    line->start = tarry__window_source(&axes[2], place->at[2], 0);
    for (int i = 0; i < 3; i++) {
        y = (uint64_t)tarry__window_source(&axes[1], place->at[1], i);
        line->lines[i] =
            layer < (uint64_t)axes[0].input && y < (uint64_t)axes[1].input && line->length > 0
                ? from + (plane + y * field->strides[1])
                : NULL;
    }
    for (int i = 0; i < 2; i++)
        line->ahead[i] =
            (uintptr_t)from + sizeof(float) * (plane + ++y * field->strides[1] +
                                               (uint64_t)line->start * field->strides[2]);
}

static void slide_tile_by_lines(const direct_job *job, const tile *part) {
    const tarry__filtering *filtering = &job->direct->filtering;
    const tarry__window_axis *along = &filtering->window.axes[2];
    tarry__place place = tarry__place_of(&job->field, part->row);
    tarry__channel_line line = {.length = along->input,
                                .pitch = filtering->channels,
                                .step = along->stride,
                                .panel = part->panel,
                                .bias = offset_by(filtering->bias, part->filter),
                                .panel_stride = job->packing.width,
                                .out_stride = part->out_stride,
                                .columns = part->columns,
                                .activation = part->activation};
    for (int64_t row = 0; row < part->rows; row += line.count) {
        line.count = tarry__smaller(part->rows - row, along->output - place.at[2]);
        line.out = part->out + row * part->out_stride;
        aim_line(&line, &job->field, offset_by(filtering->from, part->filter), &place);
        tarry__kernels->slide_line(&line);
        place.at[2] += line.count - 1;
        tarry__place_advance(&place, &job->field);
    }
}

/* One sum of a tile's first row, with the bits that tarry__multiply or tarry__slide gives. */
static double wide_sum_at(const direct_job *job, const tile *part, int64_t column) {
    const tarry__filtering *filtering = &job->direct->filtering;
    const bool slides = job->direct->kind == TARRY__DIRECT_CHANNELWISE;
    const float *from =
        offset_by(filtering->from, slides ? part->filter : part->group * job->field.channels);
    const int64_t width = slides ? job->packing.width : panel_width(job, part);
    const int64_t depth = job->packing.depth, most = slides ? depth : job->slice;
    tarry__segment segments[TARRY__SLICE_TAPS];
    tarry__slice slice;
    tarry__wide_sum sum = {0};
    if (slides && filtering->bias)
        tarry__wide_add_product(&sum, ((const float *)filtering->bias)[part->filter + column], 1);
    for (int64_t term = 0; term < depth && !isnan(sum.special);) {
        tarry__slice_init(&slice, &job->field,
                          (tarry__range){term, tarry__smaller(term + most, depth)}, !slides);
        tarry__segment_walk walk = {&job->field, &slice, from,
                                    tarry__place_of(&job->field, part->row), 0};
        tarry__panel_block block = {.rows = 1};
        tarry__walk_on(&walk, &block, segments);
        for (int64_t i = 0; i < block.segment_count; i++) {
            const float *factors = segments[i].a[0] + (slides ? column : 0);
            for (int64_t step = 0; step < segments[i].length; step++, term++)
                tarry__wide_add_product(&sum, factors[step], part->panel[term * width + column]);
        }
    }
    return (double)tarry__wide_value(&sum);
}

/* Computes the results that are not finite again. */
__attribute__((noinline, cold)) static void mend_tile(const direct_job *job, const tile *part) {
    const tarry__direct *direct = job->direct;
    const float *bias =
        direct->kind == TARRY__DIRECT_CONV ? offset_by(direct->filtering.bias, part->filter) : NULL;
    tile line = *part;
    for (int64_t row = 0; row < part->rows && !tarry__team_stops(job->team); row++, line.row++) {
        float *out = part->out + row * part->out_stride;
        for (int64_t column = 0; column < part->columns; column++) {
            if (isfinite(out[column]))
                continue;
            const float sum = (float)wide_sum_at(job, &line, column);
            const float result = bias ? sum + bias[column] : sum;
            if (!isnan(sum))
                out[column] = isnan(result) ? NAN : result;
        }
    }
}

/* Moves a finished tile to a channels-first output. */
static void scatter(const tarry__filtering *filtering, const tile *part) {
    const int64_t plane = tarry__window_outputs(&filtering->window);
    for (int64_t row = 0, count; row < part->rows; row += count) {
        int64_t item = (part->row + row) / plane, position = (part->row + row) % plane;
        count = tarry__smaller(part->rows - row, plane - position);
        tarry__mover_for(TARRY_F32)->transpose(
            (float *)filtering->to + (item * filtering->filters + part->filter) * plane + position,
            plane, part->out + row * part->out_stride, part->out_stride, part->columns, count);
    }
}

/* Where a share begins, of `count` things in `shares` that differ by one at most. */
static int64_t share_start(int64_t count, int64_t shares, int64_t share) {
    return share * (count / shares) + tarry__larger(0, share - (shares - count % shares));
}

static int64_t first_row(const direct_job *job, int64_t band) {
    int64_t blocks = tarry__divide_up(job->rows, TARRY__BLOCK_ROWS);
    return tarry__smaller(job->rows, share_start(blocks, job->down, band) * TARRY__BLOCK_ROWS);
}

static tile locate_tile(const direct_job *job, int64_t index) {
    const int64_t across = job->packing.groups * job->across;
    const int64_t panel = job->shares_weights ? index / job->down : index % across;
    const int64_t band = job->shares_weights ? index % job->down : index / across;
    tile part = {.group = panel / job->across,
                 .row = first_row(job, band),
                 .column = panel % job->across * job->tile_columns};
    part.rows = first_row(job, band + 1) - part.row;
    part.filter = part.group * job->packing.filters + part.column;
    part.columns = tarry__smaller(job->tile_columns, job->packing.filters - part.column);
    return part;
}

static const float *find_panel(const direct_job *job, const tile *part) {
    int64_t column = part->group * job->packing.padded_filters + part->column;
    return offset_by(job->direct->filtering.weights, job->direct->kind == TARRY__DIRECT_CHANNELWISE
                                                         ? column
                                                         : column * job->packing.depth);
}

/* Tells whether anything has overflowed. */
static bool sum_tile(const direct_job *job, const tile *part) {
    tarry__take_overflow();
    if (job->direct->kind == TARRY__DIRECT_CONV)
        multiply_tile(job, part);
    else if (slides_by_lines(job->direct))
        slide_tile_by_lines(job, part);
    else
        slide_tile(job, part);
    return tarry__take_overflow();
}

/* Gives false if the tile has to be computed again, without the activation. */
static bool sum_and_activate(const direct_job *job, tile part) {
    tarry__block_activation own = {*job->activation, part.out, false};
    own.steps.mean = offset_by(own.steps.mean, part.filter);
    own.steps.scale = offset_by(own.steps.scale, part.filter);
    own.steps.shift = offset_by(own.steps.shift, part.filter);
    own.steps.residual = offset_by(
        own.steps.residual, (job->direct->first_row + part.row) * part.out_stride + part.filter);
    part.activation = &own;
    return !sum_tile(job, &part) && !own.has_met_nan;
}

/* Tells whether the tile still needs its epilogue. */
static bool compute_tile(const direct_job *job, tile part, const float *panel) {
    const tarry__filtering *filtering = &job->direct->filtering;
    _Alignas(64) float buffer[TILE_ROWS * TARRY__PANEL_COLUMNS];
    const bool is_in_place = job->direct->filtering.gives_channels_last;
    part.panel = panel;
    part.out =
        is_in_place ? (float *)filtering->to + part.row * filtering->filters + part.filter : buffer;
    part.out_stride = is_in_place ? filtering->filters : TARRY__PANEL_COLUMNS;
    const bool is_activated = job->activation && sum_and_activate(job, part);
    if (!is_activated && sum_tile(job, &part) && filtering->weights)
        mend_tile(job, &part);
    if (!is_in_place)
        scatter(filtering, &part);
    return !is_activated;
}

static void hand_over(const direct_job *job, tarry__strip *finished) {
    if (finished->columns > 0)
        tarry__epilogue_take(&job->direct->filtering.epilogue, *finished);
    *finished = (tarry__strip){.row = -1};
}

/* Narrow tiles that lie side by side make one strip. */
static void note_finished(const direct_job *job, tarry__strip *finished, const tile *part) {
    const int64_t row = job->direct->first_row + part->row;
    if (finished->row != row || finished->column + finished->columns != part->filter) {
        hand_over(job, finished);
        *finished = (tarry__strip){row, part->filter, part->rows, 0};
    }
    finished->columns += part->columns;
    if (finished->columns >= STRIP_COLUMNS)
        hand_over(job, finished);
}

static void compute_pieces(void *data, int64_t begin, int64_t end) {
    const direct_job *job = data;
    const int64_t limit = share_start(job->tiles, job->pieces, end);
    tarry__strip finished = {.row = -1};
    for (int64_t index = share_start(job->tiles, job->pieces, begin); index < limit; index++) {
        tile part = locate_tile(job, index);
        if (compute_tile(job, part, find_panel(job, &part)))
            note_finished(job, &finished, &part);
    }
    hand_over(job, &finished);
}

static void pack_and_compute_panels(void *data, void *panel, int64_t begin, int64_t end) {
    const direct_job *job = data;
    tarry__strip finished = {.row = -1};
    for (int64_t index = begin * job->down; index < end * job->down; index++) {
        tile part = locate_tile(job, index);
        if (part.row == 0)
            tarry__direct_pack_panel(job->direct, panel, job->direct->filtering.weights,
                                     (tarry__range){part.filter, part.filter + part.columns});
        part.next_weights = (uintptr_t)offset_by(job->direct->filtering.weights,
                                                 (part.filter + part.columns) * job->packing.depth);
        if (compute_tile(job, part, panel))
            note_finished(job, &finished, &part);
    }
    hand_over(job, &finished);
}

static int64_t even_share(int64_t count, int64_t most, int64_t multiple) {
    int64_t share = tarry__divide_up(count, tarry__divide_up(count, most));
    return tarry__divide_up(share, multiple) * multiple;
}

static void choose_tiles(direct_job *job) {
    const tarry__direct *direct = job->direct;
    const tarry__packing *packing = &job->packing;
    int64_t most_rows = TILE_ROWS, work = ELEMENT_WORK + packing->depth;
    job->tile_columns = packing->width;
    if (direct->kind == TARRY__DIRECT_CHANNELWISE) {
        work = ELEMENT_WORK + packing->depth * TAP_WORK;
        job->tile_columns = even_share(packing->filters,
                                       direct->filtering.gives_channels_last ? LONGEST_SEGMENT
                                                                             : TARRY__PANEL_COLUMNS,
                                       TARRY__PANEL_MULTIPLE);
        most_rows = 1 + PIECE_WORK / (work * job->tile_columns);
        most_rows = direct->filtering.gives_channels_last ? most_rows
                                                          : tarry__smaller(TILE_ROWS, most_rows);
    }
    job->across = tarry__divide_up(packing->filters, job->tile_columns);
    job->down = tarry__divide_up(tarry__divide_up(job->rows, TARRY__BLOCK_ROWS),
                                 tarry__divide_up(most_rows, TARRY__BLOCK_ROWS));
    const int64_t panels = packing->groups * job->across;
    const int64_t workers = tarry__team_workers(job->team);
    if (workers > 2)
        job->down = tarry__larger(job->down, tarry__smaller(tarry__divide_up(2 * workers, panels),
                                                            job->rows / LEAST_TILE_ROWS));
    if (panels * job->down < FEW_TILES && panels * job->down % 2 == 1 &&
        job->rows >= (job->down + 1) * LEAST_TILE_ROWS)
        job->down++;
    job->tiles = panels * job->down;
    int64_t grain = 1 + PIECE_WORK / (job->rows / job->down) / job->tile_columns / work;
    job->pieces = tarry__larger(1, job->tiles / grain);
    /* The larger of the two is divided between the threads, and each reads all of the other. */
    job->shares_weights = tarry__direct_streams_weights(direct);
}

static void describe_field(direct_job *job) {
    const tarry__direct *direct = job->direct;
    tarry__window window = direct->filtering.window;
    if (tarry__window_is_pointwise(&window)) {
        /* As one long line, no block of it meets an edge. */
        window.axes[0].input = window.axes[0].output = 1;
        window.axes[1] = window.axes[0];
        window.axes[2].input = window.axes[2].output = job->rows;
    }
    tarry__field_init(&job->field, &window, direct->filtering.channels);
    job->field.channels = direct->filtering.channels / direct->filtering.groups;
    job->field.descends = direct->kind == TARRY__DIRECT_CHANNELWISE;
}

int64_t tarry__direct_slice(int64_t depth, int64_t channels) {
    const int64_t most_terms = tarry__smaller(LONGEST_SEGMENT, (TARRY__SLICE_TAPS - 1) * channels);
    /* With one tap, it is that of a matrix product. */
    return depth > channels ? even_share(depth, most_terms, 1) : TARRY__SLICE_DEPTH;
}

static void take_on_activation(direct_job *job) {
    const tarry__filtering *filtering = &job->direct->filtering;
    const tarry__layer_activation *activation = filtering->epilogue.activation;
    if (!activation ||
        (activation->residual && (!filtering->gives_channels_last || slides_by_lines(job->direct))))
        return;
    job->activation = activation;
    tarry__epilogue_take(&filtering->epilogue, (tarry__strip){0});
}

static void describe_job(direct_job *job) {
    static const _Alignas(64) float zeros[LONGEST_SEGMENT];
    const tarry__filtering *filtering = &job->direct->filtering;
    job->packing = tarry__direct_packing(job->direct);
    job->rows = filtering->batch * tarry__window_outputs(&filtering->window);
    describe_field(job);
    job->field.padding = zeros;
    job->slice = tarry__direct_slice(job->packing.depth, job->field.channels);
    choose_tiles(job);
    take_on_activation(job);
}

void tarry__direct_run(const tarry__team *team, const tarry__direct *direct) {
    _Alignas(64) float lowest[LONGEST_SEGMENT];
    direct_job job = {.team = team, .direct = direct};
    describe_job(&job);
    if (direct->kind == TARRY__DIRECT_CHANNELWISE && direct->slide == TARRY__SLIDE_MAX) {
        for (int i = 0; i < LONGEST_SEGMENT; i++)
            lowest[i] = -INFINITY;
        job.field.padding = lowest;
    }
    tarry__team_for(team, compute_pieces, &job, job.pieces, 1);
}

bool tarry__direct_streams_weights(const tarry__direct *direct) {
    const tarry__filtering *shape = &direct->filtering;
    return direct->kind == TARRY__DIRECT_CONV &&
           shape->filters / shape->groups * tarry__window_taps(&shape->window) >
               shape->batch * tarry__window_outputs(&shape->window);
}

bool tarry__direct_run_unpacked(const tarry__team *team, const tarry__direct *direct) {
    direct_job job = {.team = team, .direct = direct};
    describe_job(&job);
    job.shares_weights = true;
    return tarry__team_for_with_scratch(team, pack_and_compute_panels, &job, job.tiles / job.down,
                                        tarry__divide_up(job.tiles / job.pieces, job.down),
                                        (size_t)(job.packing.width * job.packing.depth) *
                                            sizeof(float));
}
