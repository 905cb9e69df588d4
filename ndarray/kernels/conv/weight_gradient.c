/* Cuts the weights into blocks, each a slice of terms for a band of filters, and sums a block over
 * one tile of outputs after another. Where blocks are few, the tiles are dealt into shares, whose
 * sums are added in order at the end. All these cuts follow from the shapes alone.
 *
 * A vector holds the sums of neighbouring filters, so a tile's outputs are transposed first.
 * Depthwise filters would leave most lanes idle, and go by bundles of planes instead. */
#include "ndarray/kernels/conv/weight_gradient.h"

#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/overflow.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/base/wide_sum.h"
#include "ndarray/kernels/conv/boxes.h"
#include "ndarray/kernels/conv/bundled.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    SLICE_TERMS = 320,
    MOST_FILTERS = 3 * TARRY__LISTED_COLUMNS,
    TILE_POSITIONS = 208, /* what a block reads of these stays in the first-level cache */
    ENOUGH_PARTS = 32,
    SHARE_POSITIONS = 768, /* fewer would not repay a share's own sums */
    PIECE_WORK = 1 << 19,  /* multiply-adds that are worth another thread */
    PIECE_ELEMENTS = 1 << 15,
};

typedef struct {
    const tarry__team *team;
    tarry__filtering conv;
    const tarry__window_loops *loops;
    int64_t size;                     /* of an element */
    int64_t channels, filters, depth; /* of one group */
    int64_t output_strides[TARRY__BOX_AXES];
    tarry__boxes tiles, slices;
    tarry__staging staging;
    int64_t band, bands, pitch; /* the last is that of the sums, which have a row for each term */
    int64_t shares;
    bool is_deep;
    int64_t staged_at, panel_at, totals_at, scratch_size; /* in bytes; the sums come first */
    int32_t panel_rows[TILE_POSITIONS];                   /* their offsets in bytes */
    char *later_shares;
    atomic_bool has_overflowed;
} gradient_job;

/* The pointers are at the first item. */
typedef struct {
    tarry__box slice;
    int64_t filters;
    const char *from, *outputs;
} block;

static int64_t weight_count(const gradient_job *job) {
    return job->conv.filters * job->depth;
}

/* Transposes a tile's outputs into a panel, with a row for each. Spare columns repeat the last. */
static void fill_panel(const gradient_job *job, const block *self, const tarry__box *tile,
                       char *panel) {
    const tarry__bundle_loops *loops = &tarry__kernels->bundles[job->conv.dtype];
    const int64_t count = tile->count[2] * tile->count[3];
    const char *outputs = self->outputs + tarry__box_offset(tile, job->output_strides) * job->size;
    for (int64_t filter = 0; filter < self->filters; filter += loops->lanes) {
        int64_t planes[TARRY__MOST_LANES];
        for (int64_t lane = 0; lane < loops->lanes; lane++)
            planes[lane] = tarry__smaller(filter + lane, self->filters - 1) *
                           tarry__window_outputs(&job->conv.window);
        for (int64_t item = 0; item < tile->count[0]; item++)
            loops->load(panel + filter * job->size, job->panel_rows + item * count,
                        outputs + item * job->output_strides[0] * job->size, planes, count,
                        tile->count[0] > 1 || count == tarry__window_outputs(&job->conv.window)
                            ? job->output_strides[0]
                            : count);
    }
}

/* Lists where each row of the panel meets the staged input. */
static void list_positions(const gradient_job *job, const tarry__staging *staging,
                           tarry__listed_term *terms) {
    const int64_t height = staging->window.axes[1].output, width = staging->window.axes[2].output;
    const int64_t size = job->size, row_bytes = job->pitch * size;
    for (int64_t item = 0, row = 0; item < staging->items; item++) {
        for (int64_t y = 0; y < height; y++) {
            const int64_t line = (y * staging->items + item) * staging->axes[2].length;
            for (int64_t x = 0; x < width; x++, row += row_bytes)
                *terms++ = (tarry__listed_term){(line + x * staging->axes[2].step) * size, row};
        }
    }
}

static void add_tile(const gradient_job *job, const block *self, const tarry__box *tile,
                     char *scratch, bool accumulates) {
    const tarry__staging staging =
        tarry__aim_staging(&job->staging, &job->conv.window, tile, &self->slice);
    const char *from = self->from + tile->first[0] * staging.item_stride * job->size;
    const int64_t rows = tarry__box_size(self->slice.count);
    int64_t row_offsets[SLICE_TERMS];
    tarry__listed_term terms[TILE_POSITIONS];
    job->loops->stage(&staging, scratch + job->staged_at, from);
    tarry__list_staged_taps(&staging, row_offsets);
    for (int64_t row = 0, taps = tarry__window_taps(&staging.window); row < rows; row++)
        row_offsets[row] = row < taps ? row_offsets[row] * job->size
                                      : row_offsets[row - taps] + staging.channel_pitch * job->size;
    fill_panel(job, self, tile, scratch + job->panel_at);
    list_positions(job, &staging, terms);
    tarry__kernels->multiply_listed(&(tarry__listed_product){.a = scratch + job->staged_at,
                                                             .b = scratch + job->panel_at,
                                                             .row_offsets = row_offsets,
                                                             .terms = terms,
                                                             .rows = rows,
                                                             .columns = self->filters,
                                                             .depth = tarry__box_size(tile->count),
                                                             .out = scratch,
                                                             .out_stride = job->pitch,
                                                             .accumulates = accumulates},
                                    job->conv.dtype);
}

static void sum_share(const gradient_job *job, const block *self, int64_t share, char *scratch) {
    const int64_t tiles = tarry__box_count(&job->tiles), rest = tiles % job->shares;
    const int64_t first = share * (tiles / job->shares) + tarry__smaller(share, rest);
    const int64_t count = tiles / job->shares + (share < rest);
    for (int64_t index = 0; index < count && (index == 0 || !tarry__team_stops(job->team));
         index++) {
        const tarry__box tile = tarry__box_at(&job->tiles, first + index);
        add_tile(job, self, &tile, scratch, index % TARRY__SUMS_PER_FOLD > 0);
        if (job->is_deep && (index == count - 1 || (index + 1) % TARRY__SUMS_PER_FOLD == 0))
            tarry__fold_sums((double *)(scratch + job->totals_at), scratch, job->conv.dtype,
                             tarry__box_size(self->slice.count) * job->pitch,
                             index < TARRY__SUMS_PER_FOLD);
    }
}

static void compute_parts(void *data, void *room, int64_t begin, int64_t end) {
    gradient_job *job = data;
    const tarry__filtering *conv = &job->conv;
    const int64_t slices = tarry__box_count(&job->slices), *taps = job->slices.whole;
    const int64_t term_strides[] = {taps[1] * taps[2] * taps[3], taps[2] * taps[3], taps[3], 1};
    char *scratch = room;
    /* Spare columns are folded too, and stale bits could be slow or overflow. */
    if (job->is_deep)
        memset(scratch, 0, (size_t)job->staged_at);
    tarry__take_overflow();
    for (int64_t index = begin; index < end; index++) {
        const int64_t band = index / slices % job->bands, outer = index / slices / job->bands;
        const int64_t group = outer % conv->groups, share = outer / conv->groups;
        const int64_t filter = group * job->filters + band * job->band;
        block self = {tarry__box_at(&job->slices, index % slices),
                      tarry__smaller(job->band, job->filters - band * job->band), conv->from,
                      conv->weights};
        self.from += (group * job->channels + self.slice.first[0]) *
                     tarry__window_inputs(&conv->window) * job->size;
        self.outputs += filter * tarry__window_outputs(&conv->window) * job->size;
        sum_share(job, &self, share, scratch);
        char *to =
            share == 0 ? conv->to : job->later_shares + (share - 1) * weight_count(job) * job->size;
        to += (filter * job->depth + tarry__box_offset(&self.slice, term_strides)) * job->size;
        tarry__mover_for(conv->dtype)
            ->transpose(to, job->depth, scratch, job->pitch, self.filters,
                        tarry__box_size(self.slice.count));
    }
    if (tarry__take_overflow())
        atomic_store(&job->has_overflowed, true);
}

static void add_shares(void *data, int64_t begin, int64_t end) {
    gradient_job *job = data;
    tarry__take_overflow();
    for (int64_t share = 0; share < job->shares - 1; share++)
        job->loops->add((char *)job->conv.to + begin * job->size,
                        job->later_shares + (share * weight_count(job) + begin) * job->size,
                        end - begin);
    if (tarry__take_overflow())
        atomic_store(&job->has_overflowed, true);
}

static double wide_sum_at(const gradient_job *job, int64_t index) {
    const tarry__filtering *conv = &job->conv;
    const tarry__boxes terms = {
        {job->channels, job->slices.whole[1], job->slices.whole[2], job->slices.whole[3]},
        {1, 1, 1, 1}};
    const tarry__box term = tarry__box_at(&terms, index % job->depth);
    const int64_t filter = index / job->depth;
    const int64_t channel = filter / job->filters * job->channels + term.first[0];
    tarry__wide_sum sum = {0};
    tarry__box at = {0};
    int64_t done = 0;
    do {
        const int64_t source = tarry__tap_source(&conv->window, at.first + 1, term.first + 1);
        const int64_t input = at.first[0] * job->staging.item_stride +
                              channel * tarry__window_inputs(&conv->window) + source;
        const int64_t output = filter * tarry__window_outputs(&conv->window) +
                               tarry__box_offset(&at, job->output_strides);
        tarry__wide_add_product(
            &sum,
            source < 0
                ? 0
                : tarry__load_float((const char *)conv->from + input * job->size, conv->dtype),
            tarry__load_float((const char *)conv->weights + output * job->size, conv->dtype));
    } while (!isnan(sum.special) &&
             (++done % TARRY__LEG_LENGTH > 0 || !tarry__team_stops(job->team)) &&
             tarry__next_index(at.first, job->tiles.whole, TARRY__BOX_AXES));
    return (double)tarry__wide_value(&sum);
}

/* Computes the sums that are not finite again. */
static void mend_weights(void *data, int64_t begin, int64_t end) {
    const gradient_job *job = data;
    for (int64_t index = begin; index < end; index++) {
        char *to = (char *)job->conv.to + index * job->size;
        if (isfinite(tarry__load_float(to, job->conv.dtype)))
            continue;
        const double sum = wide_sum_at(job, index);
        if (!isnan(sum))
            tarry__store_float(to, job->conv.dtype, sum);
    }
}

static int64_t block_count(const gradient_job *job) {
    return job->conv.groups * job->bands * tarry__box_count(&job->slices);
}

static double work_of_block(const gradient_job *job) {
    return (double)tarry__box_size(job->tiles.whole) * (double)tarry__box_size(job->slices.part) *
           (double)job->band;
}

static void choose_cuts(gradient_job *job) {
    const tarry__window *window = &job->conv.window;
    job->tiles = tarry__cut_outputs(window, job->conv.batch, TILE_POSITIONS);
    job->slices = tarry__cut_terms(window, job->channels, SLICE_TERMS);
    job->staging = tarry__plan_staging(window, &job->tiles, &job->slices, true);
    job->staging.item_stride = job->conv.channels * tarry__window_inputs(window);
    const int64_t even =
        tarry__divide_up(job->filters, tarry__divide_up(job->filters, MOST_FILTERS));
    const int64_t lines = tarry__divide_up(even, TARRY__STAGING_SLACK);
    job->band = lines * TARRY__STAGING_SLACK;
    job->bands = tarry__divide_up(job->filters, job->band);
    job->pitch = (lines | 1) * TARRY__STAGING_SLACK;

    const int64_t tiles = tarry__box_count(&job->tiles);
    job->shares = 1;
    while (job->shares * block_count(job) < ENOUGH_PARTS && 2 * job->shares <= tiles &&
           tarry__box_size(job->tiles.whole) >= 2 * job->shares * SHARE_POSITIONS &&
           work_of_block(job) >= (double)(2 * job->shares * PIECE_WORK))
        job->shares *= 2;
    job->is_deep = tarry__divide_up(tiles, job->shares) > TARRY__SUMS_PER_FOLD;
}

static void lay_out_scratch(gradient_job *job) {
    const int64_t sums = tarry__box_size(job->slices.part) * job->pitch;
    job->staged_at =
        tarry__divide_up(sums, TARRY__STAGING_SLACK) * TARRY__STAGING_SLACK * job->size;
    job->panel_at = job->staged_at + job->staging.channels * job->staging.channel_pitch * job->size;
    job->totals_at = job->panel_at + tarry__box_size(job->tiles.part) * job->pitch * job->size;
    for (int64_t row = 0; row < TILE_POSITIONS; row++)
        job->panel_rows[row] = (int32_t)(row * job->pitch * job->size);
    job->scratch_size = job->totals_at;
    if (job->is_deep)
        job->scratch_size += sums * tarry__sum_doubles(job->conv.dtype) * (int64_t)sizeof(double);
}

static void describe(gradient_job *job) {
    tarry__window *window = &job->conv.window;
    tarry__window_flatten(window);
    job->channels = job->conv.channels / job->conv.groups;
    job->filters = job->conv.filters / job->conv.groups;
    job->depth = job->channels * tarry__window_taps(window);
    int64_t stride = 1;
    for (int i = TARRY__WINDOW_AXES; i-- > 0; stride *= window->axes[i].output)
        job->output_strides[1 + i] = stride;
    job->output_strides[0] = job->conv.filters * stride;
    choose_cuts(job);
    lay_out_scratch(job);
}

static bool sum_blocks(gradient_job *job) {
    const int64_t weights = weight_count(job);
    job->later_shares =
        tarry__scratch_borrow(job->team, (size_t)((job->shares - 1) * weights * job->size));
    const bool done = job->later_shares &&
                      tarry__team_for_with_scratch(
                          job->team, compute_parts, job, job->shares * block_count(job),
                          1 + (int64_t)(PIECE_WORK * (double)job->shares / work_of_block(job)),
                          (size_t)job->scratch_size);
    if (done && job->shares > 1)
        tarry__team_for(job->team, add_shares, job, weights, PIECE_ELEMENTS / job->shares);
    tarry__scratch_return(job->later_shares);
    return done;
}

bool tarry__weight_gradient(const tarry__team *team, const tarry__filtering *conv) {
    gradient_job job = {.team = team,
                        .conv = *conv,
                        .loops = &tarry__kernels->windows[conv->dtype],
                        .size = (int64_t)tarry__dtype_size(conv->dtype)};
    describe(&job);
    const tarry__bundled_outcome outcome = job.channels == 1 && job.filters == 1
                                               ? tarry__bundled_weight_gradient(team, conv)
                                               : TARRY__BUNDLED_UNSUITED;
    if (outcome == TARRY__BUNDLED_NO_MEMORY ||
        (outcome == TARRY__BUNDLED_UNSUITED && !sum_blocks(&job)))
        return false;
    if (outcome == TARRY__BUNDLED_OVERFLOWED || atomic_load(&job.has_overflowed))
        tarry__team_for(team, mend_weights, &job, weight_count(&job), 1);
    return true;
}
