/* A template: the kernels that read an operand of one dtype where it lies, to pack it or to
 * multiply by it. It follows tile_template.h, once for each dtype, with these defined.
 *
 *   NAME(name)         adds a suffix
 *   STEP_BYTES         the size of an element
 *   WORD_STEPS         the steps in a word
 *   NAME(read_across)  a word for each of `count` adjacent lanes, from `steps` steps a stride apart
 *   NAME(read_along)   up to LANES cells from a line of `steps` adjacent steps
 *   CELL_STEPS         the steps in a cell, which has the size of a word
 *   NAME(word_of)      one of the words in each cell of a vector
 *
 * Where steps are adjacent, squares of cells are transposed in registers. The sums then have the
 * order that they have anywhere else, at about the speed of the second-level cache. */

#define CELL_WORDS (CELL_STEPS / WORD_STEPS)
#define SQUARE_STEPS ((int64_t)LANES * CELL_STEPS)
#define SQUARE_WORDS (LANES * CELL_WORDS)
#define WORD_IN(square, i) NAME(word_of)((square)[(i) / CELL_WORDS], (i) % CELL_WORDS)

TARRY__INLINE void NAME(read_square)(bits *square, const char *from, int64_t stride) {
    UNROLLED(lane, LANES) square[lane] = NAME(read_along)(from + lane * stride, SQUARE_STEPS);
    transpose_words(square, WORD_BYTES);
}

/* For the edges. The lanes and steps that are missing become zeros. */
__attribute__((noinline)) static void
NAME(read_part)(vector *words, const char *from, int64_t stride, int64_t lanes, int64_t steps) {
    bits square[LANES] = {0};
    for (int64_t lane = 0; lane < tarry__smaller(lanes, LANES); lane++)
        square[lane] = NAME(read_along)(from + lane * stride, steps);
    transpose_words(square, WORD_BYTES);
    UNROLLED(i, SQUARE_WORDS) words[i] = WORD_IN(square, i);
}

TARRY__INLINE int64_t NAME(words_in)(int64_t steps) {
    return (steps + WORD_STEPS - 1) / WORD_STEPS;
}

static void NAME(pack_adjacent_lanes)(const tarry__panels *panels, const tarry__lines *lines) {
    const tarry__panels to = *panels;
    const tarry__lines from = *lines;
    for (int64_t step = 0; step < from.depth; step += WORD_STEPS) {
        const char *source = from.data + step * from.stride;
        const int64_t row = step / WORD_STEPS * to.width * WORD_BYTES, steps = from.depth - step;
        for (int64_t first = 0, at = row; first < from.lanes;
             first += to.width, at += to.panel_stride) {
            const int64_t end = tarry__smaller(from.lanes, first + to.width);
            vector *place = (vector *)(to.data + at);
            int64_t lane = first;
            for (; lane + LANES <= end; lane += LANES) {
                __builtin_prefetch(source + 8 * from.stride + lane * STEP_BYTES);
                *place++ = NAME(read_across)(source + lane * STEP_BYTES, from.stride, LANES, steps);
            }
            if (lane < end)
                *place =
                    NAME(read_across)(source + lane * STEP_BYTES, from.stride, end - lane, steps);
        }
    }
}

static void NAME(pack_adjacent_steps)(const tarry__panels *panels, const tarry__lines *lines) {
    const tarry__panels to = *panels;
    const tarry__lines from = *lines;
    const int64_t pitch = to.width / LANES;
    for (int64_t lane = 0, panel = 0, column = 0; lane < from.lanes; lane += LANES, column++) {
        if (column == pitch) {
            panel++;
            column = 0;
        }
        vector *place = (vector *)(to.data + panel * to.panel_stride) + column;
        for (int64_t step = 0; step < from.depth; step += SQUARE_STEPS) {
            const char *source = from.data + lane * from.stride + step * STEP_BYTES;
            const int64_t steps = tarry__smaller(SQUARE_STEPS, from.depth - step);
            vector *first = place + step / WORD_STEPS * pitch;
            if (lane + LANES <= from.lanes && steps == SQUARE_STEPS) {
                bits square[LANES];
                NAME(read_square)(square, source, from.stride);
                UNROLLED(i, SQUARE_WORDS) first[i * pitch] = WORD_IN(square, i);
                continue;
            }
            vector words[SQUARE_WORDS];
            NAME(read_part)(words, source, from.stride, from.lanes - lane, steps);
            for (int64_t i = 0; i < NAME(words_in)(steps); i++)
                first[i * pitch] = words[i];
        }
    }
}

/* Carries on the sums of `vectors` vectors of columns, in each row, by `words` words. */
TARRY__INLINE void NAME(sweep)(vector *sums, int64_t pitch, const tarry__stream_product *part,
                               int64_t column, int64_t words, int64_t vectors, int64_t lanes) {
    const int64_t stride = part->b_stride, steps = words > 1 ? WORD_STEPS : part->depth;
    vector right[REGISTERS / 4][2];
    UNROLLED(k, words) {
        const char *from = part->b + k * WORD_STEPS * stride + column * STEP_BYTES;
        UNROLLED(i, vectors) {
            right[k][i] = NAME(read_across)(from + i * LANES * STEP_BYTES, stride, lanes, steps);
            if (words > 1 && i * LANES * STEP_BYTES % LINE_BYTES == 0)
                UNROLLED(step, WORD_STEPS)
            prefetch_far((uintptr_t)(from + i * LANES * STEP_BYTES) +
                         (uintptr_t)((words * WORD_STEPS + step) * stride));
        }
    }
    sums += column / LANES;
    for (int64_t row = 0; row < part->rows; row++, sums += pitch) {
        vector totals[2];
        UNROLLED(i, vectors) totals[i] = sums[i];
        UNROLLED(k, words) {
            const vector left = splat_at(part->a + row * part->a_stride + k * WORD_BYTES);
            UNROLLED(i, vectors) totals[i] = MULTIPLY_ADD(left, right[k][i], totals[i]);
        }
        UNROLLED(i, vectors) sums[i] = totals[i];
    }
}

/* Goes along a few steps of `b` at a time, with the sums in the first-level cache. */
static void NAME(sweep_slice)(vector *sums, int64_t pitch, tarry__stream_product part) {
    const int64_t most = REGISTERS / 4 / WORD_STEPS, pairs = part.columns / LANES / 2 * 2 * LANES;
    for (int64_t words;; part.depth -= words * WORD_STEPS) {
        words = part.depth >= most * WORD_STEPS ? most : 1;
        int64_t column = 0;
        for (; words == most && column < pairs; column += 2 * LANES)
            NAME(sweep)(sums, pitch, &part, column, most, 2, LANES);
        for (; column < part.columns; column += LANES) {
            if (words == most)
                NAME(sweep)(sums, pitch, &part, column, most, 1, part.columns - column);
            else
                NAME(sweep)(sums, pitch, &part, column, 1, 1, part.columns - column);
        }
        if (part.depth <= words * WORD_STEPS)
            return;
        part.a += words * WORD_BYTES;
        part.b += words * WORD_STEPS * part.b_stride;
    }
}

static void NAME(stream_adjacent_columns)(const tarry__stream_product *product) {
    vector sums[(16 << 10) / VECTOR_BYTES];
    const int64_t room = (int64_t)(sizeof sums / sizeof *sums) / product->rows / 4 * 4 * LANES;
    const int64_t share =
        tarry__divide_up(product->columns, tarry__divide_up(product->columns, room));
    const int64_t pitch = tarry__divide_up(share, 4 * LANES) * 4;
    tarry__stream_product part = *product;
    for (int64_t column = 0; column < product->columns; column += part.columns) {
        part.columns = tarry__smaller(pitch * LANES, product->columns - column);
        for (int64_t step = 0; step < product->depth; step += TARRY__SLICE_DEPTH) {
            part.a = product->a + step / WORD_STEPS * WORD_BYTES;
            part.b = product->b + step * part.b_stride + column * STEP_BYTES;
            part.depth = tarry__smaller(TARRY__SLICE_DEPTH, product->depth - step);
            memset(sums, 0, (size_t)(part.rows * pitch) * sizeof *sums);
            NAME(sweep_slice)(sums, pitch, part);
            for (int64_t row = 0; row < part.rows; row++)
                put_sums(part.out + row * part.out_stride + column * WORD_BYTES,
                         (char *)&sums[row * pitch], part.columns, step > 0);
        }
    }
}

/* Carries on a vector of sums for each of `rows` rows, by one square. */
TARRY__INLINE void NAME(add_square)(vector *sums, const char *a, int64_t a_stride,
                                    const bits *square, int64_t rows) {
    vector totals[4];
    UNROLLED(row, rows) totals[row] = sums[row];
    UNROLLED(i, SQUARE_WORDS) {
        const vector right = WORD_IN(square, i);
        UNROLLED(row, rows) {
            totals[row] =
                MULTIPLY_ADD(splat_at(a + row * a_stride + i * WORD_BYTES), right, totals[row]);
        }
    }
    UNROLLED(row, rows) sums[row] = totals[row];
}

/* Carries on one vector of columns in each row, by as many steps as a square has. */
TARRY__INLINE void NAME(cross)(vector *sums, const tarry__stream_product *part, int64_t column,
                               int64_t step) {
    const char *a = part->a + step / WORD_STEPS * WORD_BYTES;
    const char *b = part->b + column * part->b_stride + step * STEP_BYTES;
    const int64_t steps = tarry__smaller(SQUARE_STEPS, part->depth - step);
    int64_t row = 0;
    if (steps == SQUARE_STEPS && column + LANES <= part->columns) {
        bits square[LANES];
        NAME(read_square)(square, b, part->b_stride);
        for (; row + 4 <= part->rows; row += 4)
            NAME(add_square)(sums + row, a + row * part->a_stride, part->a_stride, square, 4);
        for (; row < part->rows; row++)
            NAME(add_square)(sums + row, a + row * part->a_stride, 0, square, 1);
        return;
    }
    vector words[SQUARE_WORDS];
    NAME(read_part)(words, b, part->b_stride, part->columns - column, steps);
    for (; row < part->rows; row++, a += part->a_stride) {
        vector total = sums[row];
        for (int64_t i = 0; i < NAME(words_in)(steps); i++)
            total = MULTIPLY_ADD(splat_at(a + i * WORD_BYTES), words[i], total);
        sums[row] = total;
    }
}

/* Two vectors of columns take turns, so that neither waits on its sums. */
static void NAME(stream_adjacent_steps)(const tarry__stream_product *product) {
    const tarry__stream_product part = *product;
    for (int64_t first = 0; first < part.columns; first += CROSS_VECTORS * LANES) {
        const int64_t vectors =
            tarry__smaller(CROSS_VECTORS, tarry__divide_up(part.columns - first, LANES));
        const tarry__lines next = {part.b + first * part.b_stride, part.b_stride,
                                   CROSS_VECTORS * LANES, part.depth};
        tarry__lookahead ahead = look_past(&next, STEP_BYTES, LANES * SQUARE_STEPS * STEP_BYTES);
        for (int64_t slice = 0; slice < part.depth; slice += TARRY__SLICE_DEPTH) {
            const int64_t end = tarry__smaller(slice + TARRY__SLICE_DEPTH, part.depth);
            vector sums[CROSS_VECTORS][TARRY__STREAM_ROWS];
            for (int64_t row = 0; row < part.rows; row++)
                UNROLLED(i, CROSS_VECTORS) sums[i][row] = (vector){0};
            for (int64_t step = slice; step < end; step += SQUARE_STEPS) {
                for (int64_t i = 0; i < vectors; i++) {
                    take_turn(&ahead);
                    NAME(cross)(sums[i], &part, first + i * LANES, step);
                }
            }
            for (int64_t row = 0; row < part.rows; row++) {
                for (int64_t i = 0, column = first; i < vectors; i++, column += LANES)
                    put_sums(part.out + row * part.out_stride + column * WORD_BYTES,
                             (char *)&sums[i][row], tarry__smaller(LANES, part.columns - column),
                             slice > 0);
            }
        }
    }
}

static void NAME(dots)(void *results, const tarry__lines *a, const tarry__lines *b) {
    const int64_t vectors = tarry__divide_up(a->lanes, LANES),
                  bytes = LANES * SQUARE_STEPS * STEP_BYTES;
    tarry__lookahead ahead[2] = {look_past(a, STEP_BYTES, bytes), look_past(b, STEP_BYTES, bytes)};
    vector *sums = results;
    for (int64_t i = 0; i < vectors; i++)
        sums[i] = (vector){0};
    for (int64_t step = 0; step < a->depth; step += SQUARE_STEPS) {
        const int64_t steps = tarry__smaller(SQUARE_STEPS, a->depth - step);
        for (int64_t i = 0, lane = 0; i < vectors; i++, lane += LANES) {
            const char *x = a->data + lane * a->stride + step * STEP_BYTES;
            const char *y = b->data + lane * b->stride + step * STEP_BYTES;
            vector total = sums[i];
            take_turn(&ahead[0]);
            take_turn(&ahead[1]);
            if (steps == SQUARE_STEPS && lane + LANES <= a->lanes) {
                bits left[LANES], right[LANES];
                NAME(read_square)(left, x, a->stride);
                NAME(read_square)(right, y, b->stride);
                UNROLLED(k, SQUARE_WORDS) {
                    total = MULTIPLY_ADD(WORD_IN(left, k), WORD_IN(right, k), total);
                }
            } else {
                vector left[SQUARE_WORDS], right[SQUARE_WORDS];
                NAME(read_part)(left, x, a->stride, a->lanes - lane, steps);
                NAME(read_part)(right, y, b->stride, a->lanes - lane, steps);
                for (int64_t k = 0; k < NAME(words_in)(steps); k++)
                    total = MULTIPLY_ADD(left[k], right[k], total);
            }
            sums[i] = total;
        }
    }
}

static const tarry__operand_reader NAME(reader) = {
    {NAME(pack_adjacent_lanes), NAME(pack_adjacent_steps)},
    {NAME(stream_adjacent_columns), NAME(stream_adjacent_steps)},
    NAME(dots)};

#undef NAME
#undef STEP_BYTES
#undef WORD_STEPS
#undef CELL_STEPS
#undef CELL_WORDS
#undef SQUARE_STEPS
#undef SQUARE_WORDS
#undef WORD_IN
