/* Copies views tile by tile. A cast goes through small dense buffers, where the loops can run. */
#include "ndarray/kernels/map/copy.h"

#include <stdalign.h>

#include "ndarray/kernels/map/loop.h"
#include "ndarray/kernels/map/short_rows.h"
#include "ndarray/kernels/micro/kernels.h"

/* In elements. A buffer holds half as many of complex128. */
#define BUFFER_LENGTH 512
#define TILE_CAPACITY 16384

typedef struct {
    alignas(64) char bytes[BUFFER_LENGTH * sizeof(double)];
} buffer;

static int64_t size_of(tarry_dtype dtype) {
    return (int64_t)tarry__dtype_size(dtype);
}

static bool is_integer(tarry_dtype dtype) {
    return dtype != TARRY_BOOL && !tarry__is_inexact(dtype);
}

/* Whether the cast changes no bit. One from bool does, as any byte but 0 becomes 1. */
static bool is_move(tarry_dtype to, tarry_dtype from) {
    if (to == from)
        return to != TARRY_BOOL;
    return is_integer(to) && is_integer(from) && size_of(to) == size_of(from);
}

/* The dtype between a pair that has no loop. It holds every value that matters exactly: integers
 * that float32 would round are all infinite in float16. */
static tarry_dtype stopover(tarry_dtype to, tarry_dtype from) {
    if (tarry__is_complex(from))
        return tarry__real_dtype(from);
    if (tarry__is_complex(to) && tarry__compute_dtype(from) == from)
        return tarry__real_dtype(to);
    if (to == TARRY_BF16 && size_of(from) == 4)
        return TARRY_F64;
    return tarry__compute_dtype(to) != to || tarry__compute_dtype(from) != from ? TARRY_F32
                                                                                : TARRY_I64;
}

static tarry__loop cast_loop(tarry_dtype to, tarry_dtype from) {
    return (tarry__loop){(*tarry__kernels->casts)[from][to], 1, {from}, to};
}

static void cast_dense(char *to, tarry_dtype to_dtype, const char *from, tarry_dtype from_dtype,
                       int64_t count) {
    tarry__loop direct = cast_loop(to_dtype, from_dtype);
    if (direct.fn) {
        tarry__loop_run(&direct, to, (const void *[]){from}, count);
        return;
    }
    tarry_dtype middle = stopover(to_dtype, from_dtype);
    tarry__loop first = cast_loop(middle, from_dtype), second = cast_loop(to_dtype, middle);
    buffer between;
    for (int64_t done = 0; done < count; done += BUFFER_LENGTH) {
        int64_t length = count - done < BUFFER_LENGTH ? count - done : BUFFER_LENGTH;
        const void *source = from + done * size_of(from_dtype);
        tarry__loop_run(&first, between.bytes, &source, length);
        source = between.bytes;
        tarry__loop_run(&second, to + done * size_of(to_dtype), &source, length);
    }
}

static tarry__patch patch_at(const tarry__patch *patch, int64_t row, int64_t column) {
    tarry__patch part = *patch;
    part.data += (row * part.row_stride + column * part.column_stride) * size_of(part.dtype);
    return part;
}

static void move_patch(const tarry__patch *to, const tarry__patch *from, int64_t rows,
                       int64_t columns) {
    const tarry__mover *mover = tarry__mover_for(to->dtype);
    if (rows == 1 || (to->row_stride == columns * to->column_stride &&
                      from->row_stride == columns * from->column_stride)) {
        mover->strided(to->data, to->column_stride, from->data, from->column_stride,
                       rows * columns);
    } else if (tarry__short_rows_move(to, from, rows, columns)) {
        return;
    } else if (columns < 8 && rows > columns) {
        for (int64_t column = 0; column < columns; column++)
            mover->strided(patch_at(to, 0, column).data, to->row_stride,
                           patch_at(from, 0, column).data, from->row_stride, rows);
    } else if (to->column_stride == 1 && from->row_stride == 1 && from->column_stride != 0) {
        mover->transpose(to->data, to->row_stride, from->data, from->column_stride, rows, columns);
    } else {
        for (int64_t row = 0; row < rows; row++)
            mover->strided(patch_at(to, row, 0).data, to->column_stride,
                           patch_at(from, row, 0).data, from->column_stride, columns);
    }
}

/* Casts no more elements than a buffer holds. */
static void cast_small_patch(const tarry__patch *to, const tarry__patch *from, int64_t rows,
                             int64_t columns) {
    buffer before, after;
    tarry__patch source = {before.bytes, columns, 1, from->dtype};
    tarry__patch result = {after.bytes, columns, 1, to->dtype};
    if (tarry__patch_is_dense(from, rows, columns))
        source.data = from->data;
    else
        move_patch(&source, from, rows, columns);
    if (tarry__patch_is_dense(to, rows, columns))
        result.data = to->data;
    cast_dense(result.data, to->dtype, source.data, from->dtype, rows * columns);
    if (result.data != to->data)
        move_patch(to, &result, rows, columns);
}

static void cast_patch(const tarry__patch *to, const tarry__patch *from, int64_t rows,
                       int64_t columns) {
    bool transposed = from->row_stride == 1 && from->column_stride != 0 && rows >= 16;
    int64_t length = BUFFER_LENGTH >> (to->dtype == TARRY_C128 || from->dtype == TARRY_C128);
    int64_t widest = transposed ? length / 16 : length;
    int64_t width = columns < widest ? columns : widest;
    int64_t height = length / width;
    for (int64_t row = 0; row < rows; row += height) {
        for (int64_t column = 0; column < columns; column += width) {
            tarry__patch to_part = patch_at(to, row, column);
            tarry__patch from_part = patch_at(from, row, column);
            cast_small_patch(&to_part, &from_part, rows - row < height ? rows - row : height,
                             columns - column < width ? columns - column : width);
        }
    }
}

void tarry__patch_copy(const tarry__patch *to, const tarry__patch *from, int64_t rows,
                       int64_t columns) {
    if (is_move(to->dtype, from->dtype)) {
        move_patch(to, from, rows, columns);
    } else if (tarry__patch_is_dense(to, rows, columns) &&
               tarry__patch_is_dense(from, rows, columns)) {
        cast_dense(to->data, to->dtype, from->data, from->dtype, rows * columns);
    } else if (from->column_stride == 0 && (rows == 1 || from->row_stride == 0)) {
        alignas(double) char element[TARRY__MAX_ELEMENT_BYTES];
        cast_dense(element, to->dtype, from->data, from->dtype, 1);
        move_patch(to, &(tarry__patch){element, 0, 0, to->dtype}, rows, columns);
    } else {
        cast_patch(to, from, rows, columns);
    }
}

void tarry__cast_run(void *to, tarry_dtype to_dtype, int64_t to_stride, const void *from,
                     tarry_dtype from_dtype, int64_t from_stride, int64_t count) {
    if (count > 0)
        tarry__patch_copy(&(tarry__patch){to, 0, to_stride, to_dtype},
                          &(tarry__patch){(char *)from, 0, from_stride, from_dtype}, 1, count);
}

static void copy_tiles(void *tiling, int64_t begin, int64_t end) {
    tarry__tile tile;
    for (int64_t index = begin; index < end; index++) {
        tarry__tiling_locate(tiling, index, &tile);
        tarry__patch_copy(&tile.patches[0], &tile.patches[1], tile.rows, tile.columns);
    }
}

void tarry__copy(const tarry__team *team, const tarry__view *to, const tarry__view *from) {
    int64_t size = tarry__view_size(to), from_size = tarry__view_size(from);
    if (size == 0 || tarry__team_stops(team))
        return;
    if (size <= TILE_CAPACITY && tarry__view_is_dense(to) &&
        (from_size == 1 || (from_size == size && tarry__view_is_dense(from)))) {
        tarry__cast_run(to->data, to->dtype, 1, from->data, from->dtype, from_size == size, size);
        return;
    }
    const tarry__view *views[] = {to, from};
    tarry__tiling tiling;
    tarry__tiling_init(&tiling, views, 2);
    tarry__tiling_cut(&tiling, TILE_CAPACITY);
    tarry__tiling_share(&tiling, team, copy_tiles, &tiling);
}

void tarry__saturate_run(void *to, tarry_dtype to_dtype, const void *from, tarry_dtype from_dtype,
                         int64_t from_stride, int64_t count) {
    enum {
        BATCH = 256
    };
    const int64_t size = (int64_t)tarry__dtype_size(to_dtype);
    const int64_t step = from_stride * (int64_t)tarry__dtype_size(from_dtype);
    const bool is_signed = tarry__dtype_kind(to_dtype) == TARRY__KIND_SIGNED;
    const uint64_t greatest = UINT64_MAX >> (64 - 8 * size + is_signed);
    const int64_t least = is_signed ? -(int64_t)greatest - 1 : 0;
    int64_t wide[BATCH];
    for (int64_t done = 0, length; done < count; done += length) {
        length = count - done < BATCH ? count - done : BATCH;
        tarry__cast_run(wide, TARRY_I64, 1, (const char *)from + done * step, from_dtype,
                        from_stride, length);
        for (int64_t i = 0; i < length; i++) {
            if (wide[i] < 0 && from_dtype != TARRY_U64)
                wide[i] = wide[i] < least ? least : wide[i];
            else if ((uint64_t)wide[i] > greatest)
                wide[i] = (int64_t)greatest;
        }
        tarry__cast_run((char *)to + done * size, to_dtype, 1, wide, TARRY_I64, 1, length);
    }
}
