/* For each tile of outputs and band of filters, stages one slice of terms after another, and
 * multiplies the weights by it. The slices follow from the shapes alone, and no bit depends on the
 * tiles or the bands. */
#include "ndarray/kernels/conv/planar.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/overflow.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/base/wide_sum.h"
#include "ndarray/kernels/conv/phases.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    SLICE_TERMS = 160, /* what a block reads of these stays in the first-level cache */
    NEAR_BYTES = 24 << 10,
    STAGED_BYTES = 192 << 10, /* these two share the second */
    SUMS_BYTES = 256 << 10,
    MOST_POSITIONS = 12 * TARRY__LISTED_COLUMNS,
    LEAST_POSITIONS = 2 * TARRY__LISTED_COLUMNS,
    MOST_FILTERS = 512,
    LEAST_FILTERS = 32, /* fewer would not repay staging the same input again */
    MOST_PHASES = 16,   /* of one tile, that a piece keeps together */
    NEAR_WEIGHTS = 4096,
    LINE_ELEMENTS = 16,
    PARTS_PER_WORKER = 4,
    PIECE_WORK = 1 << 19, /* multiply-adds that are worth another thread */
    ELEMENT_WORK = 16,    /* of storing a result */
};

typedef struct {
    const tarry__team *team;
    tarry__filtering conv;
    int64_t size;              /* of an element */
    int64_t channels, filters; /* of one group */
    int64_t phases, plane;     /* the outputs in one */
    int64_t filter_pitch;      /* in the output */
    int64_t tap_pitch;         /* of weights that have their channels last, or else 0 */
    tarry__boxes tiles, slices;
    tarry__staging staging;
    int64_t band, bands, parts;
    bool follows_direct, is_deep;
    int64_t sums_at, totals_at, scratch_size; /* in bytes; the staged input comes first */
    atomic_bool failed;
} planar_job;

/* One tile of one phase, for one band of filters. The pointers are at its first elements, except
 * that `from` is at the start of a plane. */
typedef struct {
    tarry__phase phase;
    tarry__box tile;
    int64_t filters;
    const char *from, *weights, *bias;
    char *to;
    int64_t first_filter;
} part;

static void list_terms(const planar_job *job, const part *self, const tarry__staging *staging,
                       const tarry__box *slice, tarry__listed_term *terms) {
    int64_t staged[TARRY__PLANAR_MOST_TERMS], tap[TARRY__WINDOW_AXES] = {0};
    tarry__list_staged_taps(staging, staged);
    const int64_t *strides = self->phase.weight_strides, channels = slice->count[0];
    const int64_t taps = tarry__window_taps(&staging->window);
    const int64_t tap_step = job->follows_direct ? channels : 1;
    const int64_t channel_step = job->follows_direct ? 1 : taps;
    const tarry__listed_term step = {strides[0] * job->size, staging->channel_pitch * job->size};
    for (int64_t i = 0; i < taps; i++, tarry__next_index(tap, slice->count + 1, 3)) {
        tarry__listed_term term = {
            (tap[0] * strides[1] + tap[1] * strides[2] + tap[2] * strides[3]) * job->size,
            staged[i] * job->size};
        for (int64_t channel = 0; channel < channels; channel++) {
            terms[i * tap_step + channel * channel_step] = term;
            term = (tarry__listed_term){term.a + step.a, term.b + step.b};
        }
    }
}

/* Leaves the sums, with their bias, in the output of `product`. */
static void add_slices(const planar_job *job, const part *self, tarry__listed_product product,
                       char *scratch) {
    const tarry__window *window = &self->phase.window;
    const tarry_dtype dtype = job->conv.dtype;
    tarry__listed_term terms[TARRY__PLANAR_MOST_TERMS];
    tarry__boxes slices = job->slices;
    for (int i = 0; i < TARRY__WINDOW_AXES; i++)
        slices.whole[1 + i] = window->axes[i].taps;
    product.terms = terms;
    for (int64_t index = 0, count = tarry__box_count(&slices); index < count; index++) {
        if (index > 0 && tarry__team_stops(job->team))
            return;
        const tarry__box slice = tarry__box_at(&slices, index);
        const tarry__staging staging =
            tarry__aim_staging(&job->staging, window, &self->tile, &slice);
        tarry__kernels->windows[dtype].stage(
            &staging, scratch,
            self->from + slice.first[0] * tarry__window_inputs(window) * job->size);
        list_terms(job, self, &staging, &slice, terms);
        const bool is_last = index == count - 1;
        product.a =
            self->weights + tarry__box_offset(&slice, self->phase.weight_strides) * job->size;
        product.depth = tarry__box_size(slice.count);
        product.accumulates = index % TARRY__SUMS_PER_FOLD > 0;
        product.bias = is_last ? self->bias : NULL;
        tarry__kernels->multiply_listed(&product, dtype);
        if (job->is_deep && (is_last || (index + 1) % TARRY__SUMS_PER_FOLD == 0))
            tarry__fold_sums((double *)(scratch + job->totals_at), product.out, dtype,
                             product.rows * product.columns, index < TARRY__SUMS_PER_FOLD);
    }
}

/* Whether each filter's outputs in the tile are consecutive. */
static bool is_one_stretch(const part *self) {
    const int64_t *count = self->tile.count, *strides = self->phase.output_strides;
    return count[0] == 1 && (count[3] == 1 || strides[3] == 1) &&
           (count[2] == 1 || strides[2] == count[3]);
}

static void store_sums(const planar_job *job, const part *self, const char *sums, int64_t pitch) {
    const int64_t *count = self->tile.count, *strides = self->phase.output_strides;
    if (!job->conv.gives_channels_last) {
        for (int64_t filter = 0; filter < self->filters; filter++)
            tarry__kernels->windows[job->conv.dtype].unstage(
                self->to + filter * job->plane * job->size, strides,
                sums + filter * pitch * job->size, count);
        return;
    }
    for (int64_t y = 0; y < count[2]; y++) {
        for (int64_t item = 0; item < count[0]; item++, sums += count[3] * job->size)
            tarry__mover_for(job->conv.dtype)
                ->transpose(self->to + (item * strides[0] + y * strides[2]) * job->size, strides[3],
                            sums, pitch, count[3], self->filters);
    }
}

static void compute_part(const planar_job *job, const part *self, char *scratch) {
    int64_t row_offsets[MOST_FILTERS];
    for (int64_t filter = 0; filter < self->filters; filter++)
        row_offsets[filter] = filter * self->phase.filter_stride * job->size;
    const bool is_in_place =
        !job->is_deep && !job->conv.gives_channels_last && is_one_stretch(self);
    const int64_t positions = tarry__box_size(self->tile.count);
    char *sums = scratch + job->sums_at;
    const int64_t pitch = job->is_deep ? positions
                                       : (tarry__divide_up(positions, TARRY__STAGING_SLACK) | 1) *
                                             TARRY__STAGING_SLACK;
    add_slices(job, self,
               (tarry__listed_product){.b = scratch,
                                       .row_offsets = row_offsets,
                                       .rows = self->filters,
                                       .columns = positions,
                                       .out = is_in_place ? self->to : sums,
                                       .out_stride = is_in_place ? job->plane : pitch,
                                       .goes_across = job->sums_at <= NEAR_BYTES},
               scratch);
    if (!is_in_place)
        store_sums(job, self, sums, pitch);
}

/* `at` counts from the tile's first item and output. The order is that of direct.h. */
static double wide_sum_at(const planar_job *job, const part *self, int64_t filter,
                          const int64_t *at) {
    const tarry__window *window = &self->phase.window;
    const tarry_dtype dtype = job->conv.dtype;
    const int64_t *first = self->tile.first, inputs = tarry__window_inputs(window);
    const int64_t output[] = {first[1] + at[1], first[2] + at[2], first[3] + at[3]};
    const int64_t taps[] = {window->axes[0].taps, window->axes[1].taps, window->axes[2].taps};
    const char *from = self->from + at[0] * job->staging.item_stride * job->size;
    const char *weights = self->weights + filter * self->phase.filter_stride * job->size;
    tarry__wide_sum sum = {0};
    tarry__box term = {0};
    do {
        const int64_t source = tarry__tap_source(window, output, term.first + 1);
        for (term.first[0] = 0; term.first[0] < job->channels; term.first[0]++) {
            const int64_t weight = tarry__box_offset(&term, self->phase.weight_strides);
            const int64_t element = term.first[0] * inputs + source;
            tarry__wide_add_product(
                &sum, source < 0 ? 0 : tarry__load_float(from + element * job->size, dtype),
                tarry__load_float(weights + weight * job->size, dtype));
        }
    } while (!isnan(sum.special) && tarry__next_index(term.first + 1, taps, TARRY__WINDOW_AXES));
    return (double)tarry__wide_value(&sum);
}

/* Computes the sums that are not finite again. */
__attribute__((noinline, cold)) static void mend_part(const planar_job *job, const part *self) {
    const tarry_dtype dtype = job->conv.dtype;
    for (int64_t filter = 0; filter < self->filters; filter++) {
        tarry__box at = {0};
        do {
            const int64_t offset = tarry__box_offset(&at, self->phase.output_strides);
            char *to = self->to + (filter * job->filter_pitch + offset) * job->size;
            if (isfinite(tarry__load_float(to, dtype)))
                continue;
            if (tarry__team_stops(job->team))
                return;
            const double sum = wide_sum_at(job, self, filter, at.first);
            if (isnan(sum))
                continue;
            tarry__store_float(to, dtype, sum);
            if (self->bias)
                tarry__kernels->windows[dtype].add(to, self->bias + filter * job->size, 1);
            if (isnan(tarry__load_float(to, dtype)))
                tarry__store_float(to, dtype, NAN);
        } while (tarry__next_index(at.first, self->tile.count, TARRY__BOX_AXES));
    }
}

static tarry__phase phase_at(const planar_job *job, int64_t index) {
    tarry__phase phase = tarry__phase_at(&job->conv, index);
    if (job->tap_pitch == 0)
        return phase;
    phase.weight_offset *= job->tap_pitch;
    phase.filter_stride *= job->tap_pitch;
    phase.weight_strides[0] = 1;
    for (int i = 1; i < TARRY__BOX_AXES; i++)
        phase.weight_strides[i] *= job->tap_pitch;
    return phase;
}

/* Gives false if the phase has none of the tile. The phases of a tile are neighbours, since their
 * outputs share cache lines. */
static bool locate_part(const planar_job *job, int64_t index, part *self) {
    const tarry__filtering *conv = &job->conv;
    self->phase = phase_at(job, index % job->phases);
    index /= job->phases;
    const int64_t first = index % job->bands * job->band, group = index / job->bands % conv->groups;
    self->tile = tarry__box_at(&job->tiles, index / job->bands / conv->groups);
    for (int i = 1; i < TARRY__BOX_AXES; i++) {
        const int64_t left = self->phase.window.axes[i - 1].output - self->tile.first[i];
        if ((self->tile.count[i] = tarry__smaller(self->tile.count[i], left)) <= 0)
            return false;
    }
    const int64_t filter = group * job->filters + first;
    const int64_t plane = self->tile.first[0] * conv->channels + group * job->channels;
    const int64_t per_tap = job->tap_pitch ? job->tap_pitch : job->channels;
    const int64_t weight = group * job->filters * per_tap * tarry__window_taps(&conv->window) +
                           first * self->phase.filter_stride + self->phase.weight_offset;
    const int64_t output = filter * job->filter_pitch + self->phase.output_offset +
                           tarry__box_offset(&self->tile, self->phase.output_strides);
    self->first_filter = filter;
    self->filters = tarry__smaller(job->band, job->filters - first);
    self->from =
        (const char *)conv->from + plane * tarry__window_inputs(&self->phase.window) * job->size;
    self->weights = (const char *)conv->weights + weight * job->size;
    self->bias = conv->bias ? (const char *)conv->bias + filter * job->size : NULL;
    self->to = (char *)conv->to + output * job->size;
    return true;
}

/* In each of its items, a tile of a plain convolution is one run of outputs. */
static void hand_over(const planar_job *job, const part *self) {
    const int64_t *count = self->tile.count, *strides = self->phase.output_strides;
    const int64_t start =
        tarry__box_offset(&self->tile, strides) - self->tile.first[0] * strides[0];
    for (int64_t item = self->tile.first[0]; item < self->tile.first[0] + count[0]; item++)
        tarry__epilogue_take(&job->conv.epilogue,
                             (tarry__strip){item * job->plane + start, self->first_filter,
                                            count[2] * count[3], self->filters});
}

static void compute_parts(void *data, int64_t begin, int64_t end) {
    planar_job *job = data;
    char *scratch = tarry__scratch_borrow(job->team, (size_t)job->scratch_size);
    if (!scratch) {
        atomic_store(&job->failed, true);
        return;
    }
    for (int64_t index = begin; index < end; index++) {
        part self;
        if (!locate_part(job, index, &self))
            continue;
        tarry__take_overflow();
        compute_part(job, &self, scratch);
        if (tarry__take_overflow() && !tarry__team_stops(job->team))
            mend_part(job, &self);
        if (!job->conv.is_transposed)
            hand_over(job, &self);
    }
    tarry__scratch_return(scratch);
}

static int64_t staged_bytes(const planar_job *job) {
    return job->staging.channels * job->staging.channel_pitch * job->size;
}

static double work_of_tile(const planar_job *job) {
    return (double)tarry__box_size(job->tiles.part) * (double)job->filters *
           (double)(tarry__box_size(job->slices.whole) + ELEMENT_WORK);
}

/* Tiles shrink until they fit the cache, and there are enough for the workers. */
static void choose_tiles(planar_job *job, const tarry__window *window, int64_t enough) {
    for (int64_t most = MOST_POSITIONS;; most -= LEAST_POSITIONS) {
        job->tiles = tarry__cut_outputs(window, job->conv.batch, most);
        job->staging = tarry__plan_staging(window, &job->tiles, &job->slices, false);
        const int64_t count = tarry__box_count(&job->tiles) * job->conv.groups;
        const bool wants_more =
            count * tarry__divide_up(job->filters, 2 * LEAST_FILTERS) < enough &&
            work_of_tile(job) >= 2 * PIECE_WORK;
        if (most == LEAST_POSITIONS || (staged_bytes(job) <= STAGED_BYTES && !wants_more))
            break;
    }
    job->staging.item_stride = job->conv.channels * tarry__window_inputs(window);
}

static void choose_bands(planar_job *job, int64_t enough) {
    const int64_t row_bytes = tarry__box_size(job->tiles.part) * job->size * (job->is_deep ? 4 : 1);
    const int64_t tiles = tarry__box_count(&job->tiles) * job->conv.groups;
    int64_t bands =
        tarry__divide_up(job->filters, tarry__smaller(MOST_FILTERS, SUMS_BYTES / row_bytes));
    while (tiles * bands < enough && job->filters >= 2 * bands * LEAST_FILTERS &&
           work_of_tile(job) >= (double)(2 * bands * PIECE_WORK))
        bands *= 2;
    job->band = tarry__divide_up(tarry__divide_up(job->filters, bands), TARRY__LISTED_ROWS) *
                TARRY__LISTED_ROWS;
    job->bands = tarry__divide_up(job->filters, job->band);
}

/* The limits on slices, tiles and bands keep this within TARRY__PIECE_SCRATCH. */
static void lay_out_scratch(planar_job *job) {
    const int64_t sums = job->band * (tarry__box_size(job->tiles.part) + 2 * TARRY__STAGING_SLACK);
    job->sums_at = staged_bytes(job);
    job->scratch_size = job->totals_at = job->sums_at + sums * job->size;
    if (job->is_deep)
        job->scratch_size += sums * tarry__sum_doubles(job->conv.dtype) * (int64_t)sizeof(double);
}

static void describe(planar_job *job, const tarry__team *team, const tarry__filtering *conv,
                     int64_t direct_slice) {
    *job = (planar_job){.team = team,
                        .conv = *conv,
                        .size = (int64_t)tarry__dtype_size(conv->dtype),
                        .channels = conv->channels / conv->groups,
                        .filters = conv->filters / conv->groups,
                        .phases = tarry__phase_count(conv),
                        .plane = tarry__filtering_plane(conv),
                        .follows_direct = direct_slice > 0};
    job->filter_pitch = conv->gives_channels_last ? 1 : job->plane;
    tarry__window_flatten(&job->conv.window);
    const tarry__window window = tarry__largest_phase(&job->conv);
    job->slices =
        tarry__cut_terms(&window, job->channels, direct_slice ? direct_slice : SLICE_TERMS);
    if (direct_slice > 0 && direct_slice < job->channels)
        job->slices.part[0] = direct_slice;
    job->is_deep = tarry__box_count(&job->slices) > TARRY__SUMS_PER_FOLD;
    const int64_t workers = tarry__team_workers(team);
    const int64_t enough = workers > 1 ? PARTS_PER_WORKER * workers : 1;
    choose_tiles(job, &window, enough);
    choose_bands(job, enough);
    lay_out_scratch(job);
    job->parts = tarry__box_count(&job->tiles) * conv->groups * job->bands * job->phases;
}

/* As they are given, a phase uses a few weights of each cache line, in lines that share a set. */
static bool repays_reordering(const planar_job *job) {
    return job->phases > 1 && job->channels >= LINE_ELEMENTS &&
           job->channels * job->filters * tarry__window_taps(&job->conv.window) > NEAR_WEIGHTS &&
           job->conv.batch * tarry__window_outputs(&job->conv.window) >= LEAST_POSITIONS;
}

/* Gives the scratch that the job's weights are then in. Short of memory, they stay as they are. */
static void *put_weights_channels_last(planar_job *job) {
    tarry__filtering *conv = &job->conv;
    const int64_t taps = job->filters * tarry__window_taps(&conv->window);
    const int64_t pitch = (tarry__divide_up(job->channels, LINE_ELEMENTS) | 1) * LINE_ELEMENTS;
    void *weights =
        tarry__scratch_borrow(job->team, (size_t)(conv->groups * taps * pitch * job->size));
    if (!weights)
        return NULL;
    const int64_t shape[] = {conv->groups, taps, job->channels};
    tarry__copy(job->team,
                &(tarry__view){weights, shape, (int64_t[]){taps * pitch, pitch, 1}, 3, conv->dtype},
                &(tarry__view){(void *)conv->weights, shape,
                               (int64_t[]){taps * job->channels, 1, taps}, 3, conv->dtype});
    job->tap_pitch = pitch;
    conv->weights = weights;
    return weights;
}

bool tarry__planar_run(const tarry__team *team, const tarry__filtering *conv,
                       int64_t direct_slice) {
    planar_job job;
    describe(&job, team, conv, direct_slice);
    void *reordered = repays_reordering(&job) ? put_weights_channels_last(&job) : NULL;
    const int64_t grain = 1 + (int64_t)(PIECE_WORK * (double)job.bands / work_of_tile(&job));
    const int64_t together = tarry__smaller(job.phases, MOST_PHASES);
    tarry__team_for(team, compute_parts, &job, job.parts,
                    tarry__divide_up(grain, together) * together);
    tarry__scratch_return(reordered);
    return !atomic_load(&job.failed);
}

static void mend_parts(void *data, int64_t begin, int64_t end) {
    part self;
    for (int64_t index = begin; index < end; index++)
        if (locate_part(data, index, &self))
            mend_part(data, &self);
}

void tarry__planar_mend(const tarry__team *team, const tarry__filtering *conv) {
    planar_job job;
    describe(&job, team, conv, 0);
    tarry__team_for(team, mend_parts, &job, job.parts, 1);
}
