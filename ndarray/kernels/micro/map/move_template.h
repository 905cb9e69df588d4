/* The mover for one size of element. Included once for each, with ELEMENT its type, LANES the side
 * of a square that is transposed in registers, and NAME() adding a suffix. */

typedef ELEMENT NAME(element) __attribute__((may_alias));
typedef ELEMENT NAME(line) __attribute__((vector_size(LANES * sizeof(ELEMENT))));

TARRY__INLINE void NAME(fill)(NAME(element) * to, ELEMENT value, int64_t count) {
    NAME(line) line = (NAME(line)){0} + value;
    for (int64_t i = 0; i < count - LANES; i += LANES)
        memcpy(to + i, &line, sizeof line);
    memcpy(to + count - LANES, &line, sizeof line);
}

/* Compilers make shuffles of this, where the stride is a constant. */
TARRY__INLINE void NAME(collect)(NAME(element) *restrict to, const NAME(element) *restrict from,
                                 int64_t stride, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        to[i] = from[i * stride];
}

static void NAME(strided)(void *to_data, int64_t to_stride, const void *from_data,
                          int64_t from_stride, int64_t count) {
    NAME(element) *to = to_data;
    const NAME(element) *from = from_data;
    if (to_stride == 1 && from_stride == 1) {
        memcpy(to, from, (size_t)count * sizeof *to);
    } else if (to_stride == 1 && from_stride == 0 && count >= LANES) {
        NAME(fill)(to, *from, count);
    } else if (to_stride == 1 && from_stride == -1) {
        NAME(collect)(to, from, -1, count);
    } else if (to_stride == 1 && from_stride == 2) {
        NAME(collect)(to, from, 2, count);
    } else if (to_stride == 1 && from_stride == 3 && sizeof *to >= 4) {
        NAME(collect)(to, from, 3, count);
    } else if (to_stride == 1 && from_stride == 4 && sizeof *to == 4) {
        NAME(collect)(to, from, 4, count);
    } else {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            to[i * to_stride] = from[i * from_stride];
    }
}

/* Interleaves half of the lanes of `a` and `b`, starting at `first`. */
TARRY__INLINE NAME(line) NAME(zip)(NAME(line) a, NAME(line) b, int first) {
    NAME(line) lanes = {0};
#ifdef __clang__
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++)
        lanes[i] = i % 2 ? b[first + i / 2] : a[first + i / 2];
    return lanes;
#else
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++)
        lanes[i] = (ELEMENT)(first + i / 2 + i % 2 * LANES);
    return __builtin_shuffle(a, b, lanes);
#endif
}

/* Each round rotates the bits of an element's index by one, until row and column have swapped. */
TARRY__INLINE void NAME(transpose_square)(NAME(element) * to, int64_t to_stride,
                                          const NAME(element) * from, int64_t from_stride) {
    NAME(line) lines[2][LANES];
    const int rounds = __builtin_ctz(LANES);
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++)
        memcpy(&lines[0][i], from + i * from_stride, sizeof lines[0][i]);
#pragma GCC unroll 4
    for (int round = 0; round < rounds; round++) {
        const NAME(line) *old = lines[round % 2];
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++)
            lines[1 - round % 2][i] =
                NAME(zip)(old[i / 2], old[(i + LANES) / 2], i % 2 * LANES / 2);
    }
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++)
        memcpy(to + i * to_stride, &lines[rounds % 2][i], sizeof lines[0][i]);
}

static void NAME(transpose)(void *to_data, int64_t to_stride, const void *from_data,
                            int64_t from_stride, int64_t rows, int64_t columns) {
    NAME(element) *to = to_data;
    const NAME(element) *from = from_data;
    if (rows < LANES || columns < LANES) {
        for (int64_t row = 0; row < rows; row++)
            NAME(strided)(to + row * to_stride, 1, from + row, from_stride, columns);
        return;
    }
    /* The last square on each side steps back to fit, and copies some elements again. */
    for (int64_t top = 0; top < rows; top += LANES) {
        int64_t row = top < rows - LANES ? top : rows - LANES;
        for (int64_t left = 0; left < columns; left += LANES) {
            int64_t column = left < columns - LANES ? left : columns - LANES;
            NAME(transpose_square)
            (to + row * to_stride + column, to_stride, from + column * from_stride + row,
             from_stride);
        }
    }
}

#undef ELEMENT
#undef LANES
#undef NAME
