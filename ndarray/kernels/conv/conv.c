/* Convolution as matrix products: a group's weights times what its windows see.
 *
 * The output is cut into tiles of filters and positions, which changes no bit. One thread
 * unfolds the input for a tile into a small buffer, and multiplies while that is in its cache. A
 * window of one tap that visits every element needs no unfolding, and depthwise filters need no
 * product.
 *
 * Most float32 convolutions take the direct way of direct.h instead. */
#include "ndarray/kernels/conv/conv.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/base/aligned.h"
#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/micro/kernels.h"
#include "ndarray/kernels/product/matmul.h"

enum {
    TILE_ELEMENTS = 1 << 17, /* unfolded, these fit a second-level cache */
    MOST_ELEMENTS = 1 << 20, /* deep filters may take this many, to keep the tile wide */
    COLUMN_MULTIPLE = TARRY__PANEL_COLUMNS,
    LEAST_COLUMNS = 2 * COLUMN_MULTIPLE,
    LEAST_ROWS = 64, /* fewer filters would not repay unfolding the same input again */
    ENOUGH_TILES = 8,
    TILES_PER_WORKER = 4,
    PIECE_WORK = 1 << 21, /* multiply-adds that are worth another thread */
    MOST_DEPTHWISE_FILTERS = 2,
    LEAST_DIRECT_FILTERS = 12, /* of a group; fewer would leave much of each vector idle */
    DEEPEST_DIRECT = 1 << 16,  /* the direct way adds up its slices of terms one after another */
};

/* Each item and group is a product of `rows` filters by `columns` positions. */
typedef struct {
    const tarry__filtering *conv;
    const tarry__window_loops *loops;
    tarry__team alone; /* for each tile */
    int64_t rows, columns, depth;
    int64_t tile_rows, tile_columns;
    int64_t pitch; /* of the unfolded rows, or 0 if the input serves as it is */
    atomic_bool failed;
} conv_job;

static int64_t depth_of(const tarry__filtering *conv) {
    return conv->channels / conv->groups * tarry__window_taps(&conv->window);
}

static bool is_depthwise(const tarry__filtering *conv) {
    return conv->channels == conv->groups && conv->filters / conv->groups <= MOST_DEPTHWISE_FILTERS;
}

/* Sliding adds all the taps one after another. */
bool tarry__conv_needs_float64(const tarry__filtering *conv) {
    return is_depthwise(conv) && depth_of(conv) > TARRY__LONGEST_SUM;
}

static int64_t count_tiles(const conv_job *job) {
    return job->conv->batch * job->conv->groups * tarry__divide_up(job->rows, job->tile_rows) *
           tarry__divide_up(job->columns, job->tile_columns);
}

static double tile_work(const conv_job *job) {
    return (double)job->tile_rows * (double)job->tile_columns * (double)job->depth;
}

static void choose_tiles(conv_job *job, int64_t enough) {
    int64_t widest = TILE_ELEMENTS / job->depth;
    if (widest < LEAST_COLUMNS)
        widest = tarry__smaller(LEAST_COLUMNS, tarry__divide_up(MOST_ELEMENTS, job->depth));
    job->tile_rows = job->rows;
    job->tile_columns = tarry__divide_up(job->columns, tarry__divide_up(job->columns, widest));
    while (count_tiles(job) < enough && tile_work(job) >= 2 * PIECE_WORK) {
        if (job->tile_columns >= 2 * LEAST_COLUMNS && job->tile_columns >= job->tile_rows)
            job->tile_columns = tarry__divide_up(job->tile_columns, 2);
        else if (job->tile_rows >= 2 * LEAST_ROWS)
            job->tile_rows = tarry__divide_up(job->tile_rows, 2);
        else
            break;
    }
    if (job->tile_columns > COLUMN_MULTIPLE)
        job->tile_columns = tarry__smaller(
            job->columns, tarry__divide_up(job->tile_columns, COLUMN_MULTIPLE) * COLUMN_MULTIPLE);
}

static void *element(const conv_job *job, const void *data, int64_t index) {
    return (char *)data + index * (int64_t)tarry__dtype_size(job->conv->dtype);
}

/* Tiles that differ only in their filters are neighbours, and `unfolded` says that the buffer holds
 * the previous tile's input. */
static bool compute_tile(const conv_job *job, int64_t index, void *buffer, bool unfolded) {
    const tarry__filtering *conv = job->conv;
    int64_t down = tarry__divide_up(job->rows, job->tile_rows);
    int64_t across = tarry__divide_up(job->columns, job->tile_columns);
    int64_t row = index % down * job->tile_rows, column = index / down % across * job->tile_columns;
    int64_t product = index / down / across, filter = product % conv->groups * job->rows + row;
    int64_t channels = conv->channels / conv->groups;
    void *from = element(job, conv->from, product * channels * tarry__window_inputs(&conv->window));

    tarry__product tile = {
        .out = {element(job, conv->to, (product * job->rows + row) * job->columns + column),
                job->columns, 1, conv->dtype},
        .a = {element(job, conv->weights, filter * job->depth), job->depth, 1, conv->dtype},
        .b = {buffer, job->pitch, 1, conv->dtype},
        .rows = tarry__smaller(job->tile_rows, job->rows - row),
        .columns = tarry__smaller(job->tile_columns, job->columns - column),
        .depth = job->depth};
    if (!buffer)
        tile.b = (tarry__patch){element(job, from, column), job->columns, 1, conv->dtype};
    else if (!unfolded || row == 0)
        job->loops->unfold(buffer, job->pitch, &conv->window, from, channels,
                           (tarry__range){column, column + tile.columns});
    if (!tarry__multiply(&job->alone, &tile, NULL))
        return false;
    if (conv->bias)
        job->loops->add_bias(tile.out.data, job->columns, element(job, conv->bias, filter),
                             tile.rows, tile.columns);
    return true;
}

static void compute_tiles(void *data, int64_t begin, int64_t end) {
    conv_job *job = data;
    size_t row_bytes = (size_t)job->pitch * tarry__dtype_size(job->conv->dtype);
    void *allocation = NULL;
    void *buffer =
        row_bytes ? tarry__malloc_lines((size_t)job->depth * row_bytes, &allocation) : NULL;
    bool done = !row_bytes || buffer;
    for (int64_t index = begin; index < end && done; index++)
        done = compute_tile(job, index, buffer, index > begin);
    if (!done)
        atomic_store(&job->failed, true);
    free(allocation);
}

/* With no channels, every sum is empty. */
static void fill_with_bias(const conv_job *job) {
    const tarry__filtering *conv = job->conv;
    int64_t per_item = conv->filters * job->columns;
    memset(conv->to, 0, (size_t)(conv->batch * per_item) * tarry__dtype_size(conv->dtype));
    for (int64_t item = 0; conv->bias && item < conv->batch; item++)
        job->loops->add_bias(element(job, conv->to, item * per_item), job->columns, conv->bias,
                             conv->filters, job->columns);
}

bool tarry__conv_sums_as_direct(const tarry__filtering *conv, tarry__direct_kind *kind) {
    if (conv->dtype != TARRY_F32 || conv->channels == 0)
        return false;
    *kind = is_depthwise(conv) ? TARRY__DIRECT_CHANNELWISE : TARRY__DIRECT_CONV;
    if (is_depthwise(conv))
        return conv->filters == conv->groups &&
               tarry__window_taps(&conv->window) <= TARRY__DIRECT_MOST_TAPS;
    return conv->filters / conv->groups >= LEAST_DIRECT_FILTERS &&
           depth_of(conv) <= DEEPEST_DIRECT && tarry__kernels->has_fma;
}

static bool uses_panels(const tarry__filtering *conv) {
    tarry__direct_kind kind = TARRY__DIRECT_CONV;
    return tarry__conv_sums_as_direct(conv, &kind) && kind == TARRY__DIRECT_CONV;
}

/* With one tap, or a few of one channel, an unfolded product sums just as the direct way does, and
 * it spares the changes of layout. */
bool tarry__conv_runs_direct(const tarry__filtering *conv) {
    if (!uses_panels(conv))
        return false;
    int64_t most_unfolded = conv->channels == conv->groups ? TARRY__DIRECT_MOST_TAPS : 1;
    return tarry__window_taps(&conv->window) > most_unfolded || depth_of(conv) > TARRY__LONGEST_SUM;
}

bool tarry__conv(const tarry__team *team, const tarry__filtering *conv) {
    if (is_depthwise(conv)) {
        tarry__slide(team, conv, TARRY__SLIDE_WEIGH);
        return true;
    }
    conv_job job = {.conv = conv,
                    .alone = tarry__team_alone(team),
                    .loops = &tarry__kernels->windows[conv->dtype],
                    .rows = conv->filters / conv->groups,
                    .columns = tarry__window_outputs(&conv->window),
                    .depth = depth_of(conv)};
    if (job.depth == 0) {
        fill_with_bias(&job);
        return true;
    }
    choose_tiles(&job, tarry__larger(ENOUGH_TILES, TILES_PER_WORKER * tarry__team_workers(team)));
    /* An odd number of cache lines keeps the rows from competing for the same sets. */
    if (!tarry__window_is_pointwise(&conv->window))
        job.pitch = ((tarry__divide_up(job.tile_columns, TARRY__UNFOLD_SLACK) + 1) | 1) *
                    TARRY__UNFOLD_SLACK;
    tarry__team_for(team, compute_tiles, &job, count_tiles(&job),
                    1 + (int64_t)(PIECE_WORK / tile_work(&job)));
    return !atomic_load(&job.failed);
}
