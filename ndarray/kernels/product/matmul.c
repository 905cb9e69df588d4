/* Cuts a stack of products into tiles of the output, and has the team compute them.
 *
 * Our own kernels give the same bits for any tiles, and so does BLIS when it packs, so their tiles
 * follow the number of workers. Otherwise the libraries choose their order of sums by a tile's
 * sizes, which therefore depend on the shapes alone. */
#include "ndarray/kernels/product/matmul.h"

#include <stdatomic.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"
#include "ndarray/kernels/product/deep_product.h"
#include "ndarray/kernels/product/gemm.h"

/* Work is counted in multiply-adds at a library's speed. */
enum {
    TINY_WORK = 512,  /* up to here, plain loops beat the cost of a library call */
    LOAD_WORK = 8,    /* of bringing in one element */
    CALL_WORK = 1024, /* of starting one product */
    LOOP_SLOWDOWN = 8,
    SIDE_PER_TILE = 32,
    TILE_MULTIPLE = 16, /* whole vectors and cache lines */
};

/* For the finer cuts of choose_tiles. */
enum {
    TILES_PER_WORKER = 4,
    LEAST_SIDE = 32,
    LIBRARY_TILES = 128,
    LEAST_LIBRARY_SIDE = 128,
    PACKED_BLIS_SIDE = 256,       /* from here on BLIS packs of its own accord */
    PACKED_ONEDNN_AREA = 1 << 18, /* above this oneDNN packs, and a cut would cost that gain */
};

/* The longest that a stop should have to wait, as work: some tenths of a second. */
#define MOST_SLICE_WORK 5e9

/* The products that the panel kernel takes. It does not block for the outer caches as the
 * libraries do, and they have special kernels for vectors and for a few rows. */
enum {
    PANEL_MOST_ELEMENTS = 3 << 17, /* in the three matrices together: 1.5 MiB */
    PANEL_LEAST_COLUMNS = 2,
};

typedef struct {
    const tarry__view *out, *a, *b;
    tarry__product whole; /* the first product of the batch */
    tarry__product_fn multiply;
    const tarry__team *slice_team; /* for the slices of one tile */
    double slowdown;
    size_t batch_ndim;
    int64_t batch, tile_rows, tile_columns;
    atomic_bool failed;
} matmul_job;

static tarry__matrix matrix_of(const tarry__view *view) {
    return (tarry__matrix){view->data, view->strides[view->ndim - 2],
                           view->strides[view->ndim - 1]};
}

static bool outgrows_loops(tarry_dtype dtype, int64_t rows, int64_t columns, int64_t depth) {
    return tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT &&
           (double)rows * (double)columns * (double)depth > TINY_WORK;
}

/* Where our kernel has no fused multiply-adds, a library may find them. */
static bool suits_panels(tarry_dtype dtype, int64_t rows, int64_t columns, int64_t depth) {
    double elements =
        (double)rows * (double)columns + ((double)rows + (double)columns) * (double)depth;
    return dtype == TARRY_F32 && tarry__kernels->has_fma && rows >= TARRY__PANEL_LEAST_ROWS &&
           columns >= PANEL_LEAST_COLUMNS && elements <= PANEL_MOST_ELEMENTS;
}

static tarry__product_fn choose_kernel(tarry_dtype dtype, int64_t rows, int64_t columns,
                                       int64_t depth) {
    if (!outgrows_loops(dtype, rows, columns, depth))
        return tarry__kernels->products[dtype];
    return suits_panels(dtype, rows, columns, depth) ? tarry__kernels->multiply_panels
                                                     : tarry__gemm;
}

bool tarry__matmul_uses_library(tarry_dtype dtype, int64_t rows, int64_t columns, int64_t depth) {
    return choose_kernel(dtype, rows, columns, depth) == tarry__gemm;
}

bool tarry__matmul_uses_panels(tarry_dtype dtype, int64_t rows, int64_t columns, int64_t depth) {
    return outgrows_loops(dtype, rows, columns, depth) && suits_panels(dtype, rows, columns, depth);
}

bool tarry__matmul_takes(const tarry__view *operand) {
    tarry__matrix matrix = matrix_of(operand);
    return tarry__dtype_kind(operand->dtype) != TARRY__KIND_FLOAT ||
           tarry__view_size(operand) == 0 ||
           tarry__gemm_takes(&matrix, operand->shape[operand->ndim - 2],
                             operand->shape[operand->ndim - 1]);
}

void tarry__matmul_prepare(tarry_dtype dtype, int64_t rows, int64_t columns, int64_t depth) {
    if (dtype == TARRY_F32 && tarry__matmul_uses_library(dtype, rows, columns, depth))
        tarry__gemm_prepare();
}

/* An operand's stride along one of the output's axes: 0 where it is broadcast. */
static int64_t batch_stride(const matmul_job *job, const tarry__view *operand, size_t axis) {
    size_t missing = job->out->ndim - operand->ndim;
    if (axis < missing || operand->shape[axis - missing] == 1)
        return 0;
    return operand->strides[axis - missing];
}

/* Matrices of `a` that follow one another and share their `b` make one taller product. */
static void merge_batch_into_rows(matmul_job *job) {
    for (; job->batch_ndim > 0; job->batch_ndim--) {
        size_t axis = job->batch_ndim - 1;
        int64_t count = job->out->shape[axis], stride = batch_stride(job, job->a, axis);
        tarry__matrix a = job->whole.a;
        if (count == 1)
            continue;
        if (job->whole.rows == 1)
            a.row_stride = stride;
        if (batch_stride(job, job->b, axis) != 0 || stride != job->whole.rows * a.row_stride ||
            !tarry__gemm_takes(&a, job->whole.rows * count, job->whole.depth))
            return;
        job->whole.a = a;
        job->whole.rows *= count;
    }
}

static double tile_work(const matmul_job *job) {
    double rows = (double)job->tile_rows, columns = (double)job->tile_columns;
    return CALL_WORK + (rows * columns * job->slowdown + (rows + columns) * LOAD_WORK) *
                           (double)job->whole.depth;
}

/* The panel kernel copies only `b`, and a cut between columns adds nothing to that. */
static bool cuts_columns(const matmul_job *job) {
    if (job->multiply == tarry__kernels->multiply_panels &&
        job->tile_columns > TARRY__PANEL_COLUMNS && job->tile_rows <= 2 * TARRY__PANEL_COLUMNS)
        return true;
    return job->tile_columns > job->tile_rows;
}

static int64_t count_tiles(const matmul_job *job) {
    return job->batch * tarry__divide_up(job->whole.rows, job->tile_rows) *
           tarry__divide_up(job->whole.columns, job->tile_columns);
}

static int64_t *side_to_cut(matmul_job *job) {
    return cuts_columns(job) ? &job->tile_columns : &job->tile_rows;
}

static void halve(int64_t *side) {
    *side = tarry__divide_up(*side, 2 * TILE_MULTIPLE) * TILE_MULTIPLE;
}

static bool is_worth_two_threads(const matmul_job *job) {
    return tile_work(job) >= 2 * TARRY__PRODUCT_PIECE_WORK;
}

/* Small tiles suit many cores, but each packs its operands again. As a balance, the number of tiles
 * grows with their side: a square of 256 gets 4 tiles, one of 1024 gets 16, one of 4096 gets 32. */
static void cut_coarsely(matmul_job *job) {
    const double slice_share =
        (double)tarry__smaller(job->whole.depth, TARRY__LONGEST_SUM) / (double)job->whole.depth;
    for (int64_t tiles = job->batch; is_worth_two_threads(job); tiles *= 2) {
        int64_t *side = side_to_cut(job);
        if (*side / SIDE_PER_TILE <= tiles &&
            (tile_work(job) * slice_share <= MOST_SLICE_WORK || *side < 2 * LEAST_SIDE))
            return;
        halve(side);
    }
}

static void cut_until(matmul_job *job, int64_t tiles, int64_t least_side) {
    while (count_tiles(job) < tiles && is_worth_two_threads(job) &&
           *side_to_cut(job) > 2 * (least_side - TILE_MULTIPLE))
        halve(side_to_cut(job));
}

/* oneDNN loses nothing by a finer cut, but BLIS's way for small matrices does. */
static void choose_tiles(matmul_job *job, int64_t workers) {
    job->tile_rows = job->whole.rows;
    job->tile_columns = job->whole.columns;
    cut_coarsely(job);
    const int64_t shorter = tarry__smaller(job->tile_rows, job->tile_columns);
    if (job->multiply == tarry__gemm && job->whole.dtype == TARRY_F64 &&
        tarry__smaller(shorter, job->whole.depth) >= PACKED_BLIS_SIDE)
        job->multiply = tarry__gemm_packed;
    if (job->multiply != tarry__gemm)
        cut_until(job, workers > 2 ? TILES_PER_WORKER * workers : 1,
                  job->multiply == tarry__gemm_packed ? 2 * LEAST_SIDE : LEAST_SIDE);
    else if (job->whole.dtype == TARRY_F32 && shorter >= LEAST_LIBRARY_SIDE &&
             job->tile_rows * job->tile_columns <= PACKED_ONEDNN_AREA)
        cut_until(job, LIBRARY_TILES, LEAST_LIBRARY_SIDE);
}

static void advance(tarry__matrix *matrix, int64_t elements, tarry_dtype dtype) {
    matrix->data = (char *)matrix->data + elements * (int64_t)tarry__dtype_size(dtype);
}

static tarry__product locate_tile(const matmul_job *job, int64_t index) {
    tarry__product tile = job->whole;
    int64_t across = tarry__divide_up(tile.columns, job->tile_columns);
    int64_t down = tarry__divide_up(tile.rows, job->tile_rows);
    int64_t column = index % across * job->tile_columns;
    int64_t row = index / across % down * job->tile_rows;
    int64_t item = index / across / down;

    advance(&tile.out, (item * tile.rows + row) * tile.columns + column, tile.dtype);
    advance(&tile.a, row * tile.a.row_stride, tile.dtype);
    advance(&tile.b, column * tile.b.column_stride, tile.dtype);
    for (size_t axis = job->batch_ndim; axis-- > 0; item /= job->out->shape[axis]) {
        int64_t position = item % job->out->shape[axis];
        advance(&tile.a, position * batch_stride(job, job->a, axis), tile.dtype);
        advance(&tile.b, position * batch_stride(job, job->b, axis), tile.dtype);
    }
    tile.rows = tarry__smaller(job->tile_rows, tile.rows - row);
    tile.columns = tarry__smaller(job->tile_columns, tile.columns - column);
    return tile;
}

static void multiply_tiles(void *data, int64_t begin, int64_t end) {
    matmul_job *job = data;
    for (int64_t index = begin; index < end; index++) {
        tarry__product tile = locate_tile(job, index);
        if (!tarry__multiply(job->slice_team, job->multiply, &tile))
            atomic_store(&job->failed, true);
    }
}

bool tarry__matmul(const tarry__team *team, const tarry__view *out, const tarry__view *a,
                   const tarry__view *b) {
    int64_t rows = out->shape[out->ndim - 2], columns = out->shape[out->ndim - 1];
    int64_t depth = a->shape[a->ndim - 1];
    if (depth == 0) {
        tarry__copy(team, out, &(tarry__view){.data = &(uint8_t){0}, .dtype = TARRY_U8});
        return true;
    }

    matmul_job job = {
        .out = out,
        .a = a,
        .b = b,
        .whole =
            {{out->data, columns, 1}, matrix_of(a), matrix_of(b), rows, columns, depth, out->dtype},
        .multiply = choose_kernel(out->dtype, rows, columns, depth),
        .slowdown = outgrows_loops(out->dtype, rows, columns, depth) ? 1 : LOOP_SLOWDOWN,
        .batch_ndim = out->ndim - 2,
    };
    merge_batch_into_rows(&job);
    job.batch = tarry__shape_size(out->shape, job.batch_ndim);
    choose_tiles(&job, tarry__team_workers(team));

    /* The team shares out the slices of each tile instead, if that keeps more workers busy. */
    const tarry__team alone = tarry__team_alone(team);
    const int64_t tiles = count_tiles(&job);
    const bool shares_slices = tiles < tarry__team_workers(team) &&
                               job.multiply != tarry__kernels->multiply_panels &&
                               depth / TARRY__LONGEST_SUM >= 2 * tiles;
    job.slice_team = shares_slices ? team : &alone;
    tarry__team_for(shares_slices ? &alone : team, multiply_tiles, &job, tiles,
                    1 + (int64_t)(TARRY__PRODUCT_PIECE_WORK / tile_work(&job)));
    return !atomic_load(&job.failed);
}
