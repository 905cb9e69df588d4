/* A row is covered by two moves of a fixed width, one from each end, which may overlap. */
#include "ndarray/kernels/map/short_rows.h"

#include <string.h>

enum {
    LONGEST_ROW = 128, /* in bytes */
    WORD_BYTES = 16
};

typedef uint64_t word __attribute__((vector_size(WORD_BYTES)));

/* Steps count bytes. */
typedef struct {
    char *to;
    const char *from;
    int64_t to_step, from_step, count;
    size_t bytes;
} row_move;

#define FIXED __attribute__((always_inline)) static inline

FIXED void copy_rows(row_move move, size_t width) {
    for (int64_t row = 0; row < move.count; row++) {
        char *to = move.to + row * move.to_step;
        const char *from = move.from + row * move.from_step;
        memcpy(to, from, width);
        memcpy(to + move.bytes - width, from + move.bytes - width, width);
    }
}

FIXED word repeated_element(const char *element, size_t size) {
    typedef uint32_t quarters __attribute__((vector_size(WORD_BYTES)));
    if (size == WORD_BYTES) {
        word whole;
        memcpy(&whole, element, sizeof whole);
        return whole;
    }
    uint64_t bits = 0;
    memcpy(&bits, element, size < sizeof bits ? size : sizeof bits);
    if (size == 8)
        return (word){0} + bits;
    return (word)((quarters){0} + (uint32_t)bits * (size == 1   ? 0x1010101
                                                    : size == 2 ? 0x10001
                                                                : 1));
}

FIXED void fill_rows(row_move move, size_t width, size_t size) {
    const size_t part = width < WORD_BYTES ? width : WORD_BYTES;
    for (int64_t row = 0; row < move.count; row++) {
        char *to = move.to + row * move.to_step;
        const word bits = repeated_element(move.from + row * move.from_step, size);
#pragma GCC unroll 4
        for (size_t offset = 0; offset < width; offset += part) {
            memcpy(to + offset, &bits, part);
            if (move.bytes > width)
                memcpy(to + move.bytes - width + offset, &bits, part);
        }
    }
}

/* A `size` of 0 copies, and any other repeats an element of that size. */
FIXED void move_by(row_move move, size_t width, size_t size) {
    if (size == 0)
        copy_rows(move, width);
    else if (width >= size)
        fill_rows(move, width, size);
}

FIXED void move_rows(row_move move, size_t size) {
    if (move.bytes >= 64)
        move_by(move, 64, size);
    else if (move.bytes >= 32)
        move_by(move, 32, size);
    else if (move.bytes >= 16)
        move_by(move, 16, size);
    else if (move.bytes >= 8)
        move_by(move, 8, size);
    else if (move.bytes >= 4)
        move_by(move, 4, size);
    else
        move_by(move, 2, size);
}

bool tarry__short_rows_move(const tarry__patch *to, const tarry__patch *from, int64_t rows,
                            int64_t columns) {
    const int64_t size = (int64_t)tarry__dtype_size(to->dtype);
    if (columns < 2 || columns * size > LONGEST_ROW || to->column_stride != 1 ||
        (from->column_stride != 0 && from->column_stride != 1))
        return false;
    const row_move move = {to->data,
                           from->data,
                           to->row_stride * size,
                           from->row_stride * size,
                           rows,
                           (size_t)(columns * size)};
    if (from->column_stride == 1)
        move_rows(move, 0);
    else if (size == 1)
        move_rows(move, 1);
    else if (size == 2)
        move_rows(move, 2);
    else if (size == 4)
        move_rows(move, 4);
    else if (size == 8)
        move_rows(move, 8);
    else
        move_rows(move, 16);
    return true;
}
