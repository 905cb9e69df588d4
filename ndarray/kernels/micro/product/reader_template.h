/* A template: the kernels that read an operand of one dtype where it lies, to pack it or to
 * multiply by it. It follows tile_template.h, once for each dtype, with these defined.
 *
 *   NAME(name)         adds a suffix
 *   STEP_BYTES         the size of an element
 *   WORD_STEPS         the steps in a word
 *   NAME(read_across)  a word for each of `count` adjacent lanes, from `steps` steps a stride apart
 *   NAME(word_of)      one of the words in each cell of a vector; a cell is as many adjacent steps
 *                      as fit the size of a word
 *
 * Where steps are adjacent, squares of cells are transposed in registers. The sums then have the
 * order that they have anywhere else, at about the speed of the second-level cache. */

#define CELL_STEPS (WORD_BYTES / STEP_BYTES)
#define CELL_WORDS (CELL_STEPS / WORD_STEPS)
#define SQUARE_STEPS ((int64_t)LANES * CELL_STEPS)
#define SQUARE_WORDS (LANES * CELL_WORDS)
#define WORD_IN(square, i) NAME(word_of)((square)[(i) / CELL_WORDS], (i) % CELL_WORDS)

TARRY__INLINE void NAME(read_square)(bits *square, const char *from, int64_t stride) {
    uintptr_t line = (uintptr_t)from;
    UNROLLED(lane, LANES) {
        square[lane] = load_bits((const void *)line_at(&line, stride, lane));
    }
    transpose_words(square, WORD_BYTES);
}

/* For the edges. Missing steps become zeros, and missing lanes repeat the last. */
__attribute__((noinline)) static void
NAME(read_part)(vector *words, const char *from, int64_t stride, int64_t lanes, int64_t steps) {
    bits square[LANES];
    UNROLLED(lane, LANES) {
        square[lane] = load_up_to(from, steps * STEP_BYTES);
        from += lane + 1 < lanes ? stride : 0;
    }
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
        }
    }
    /* With less to compute, the processor's own prefetches do better, if they have eight lines to
     * follow. */
    if (vectors > 1 && (part->rows > 2 || REGISTERS < 32)) {
        uintptr_t line =
            (uintptr_t)part->b + (uintptr_t)(words * WORD_STEPS * stride + column * STEP_BYTES);
        UNROLLED(step, words * WORD_STEPS) {
            const uintptr_t at = line_at(&line, stride, step);
            prefetch_far(at);
            if (vectors * LANES * STEP_BYTES > LINE_BYTES)
                prefetch_far(at + LINE_BYTES);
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

/* Each line is prefetched a little ahead, and past its end so is the one that lies `onward`. */
TARRY__INLINE void NAME(prefetch_square)(const char *from, int64_t stride, int64_t step,
                                         int64_t depth, int64_t onward) {
    const int64_t lead = tarry__smaller(LEAD_BYTES / STEP_BYTES, depth);
    uintptr_t line = (uintptr_t)from + (uintptr_t)(lead * STEP_BYTES);
    if (step + lead >= depth)
        line += (uintptr_t)(onward - depth * STEP_BYTES);
    if (VECTOR_BYTES == LINE_BYTES || step * STEP_BYTES % LINE_BYTES == 0) {
        UNROLLED(lane, LANES) __builtin_prefetch((const void *)line_at(&line, stride, lane));
    }
}

/* Carries on one vector of columns in each row, by as many steps as a square has. */
TARRY__INLINE void NAME(cross)(vector *sums, const tarry__stream_product *part, int64_t column,
                               int64_t step, int64_t onward) {
    const char *a = part->a + step / WORD_STEPS * WORD_BYTES;
    const char *b = part->b + column * part->b_stride + step * STEP_BYTES;
    const int64_t steps = tarry__smaller(SQUARE_STEPS, part->depth - step);
    int64_t row = 0;
    NAME(prefetch_square)
    (b, part->b_stride, step, part->depth, onward);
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

/* The same for a single row and its first `whole` steps, with the sums in registers. They are left
 * at those of the last slice, if that goes on. Where all lines would compete for one set of the
 * cache, each vector of them lags behind the one before. */
TARRY__INLINE void NAME(cross_row)(vector (*sums)[TARRY__CROSS_ROWS],
                                   const tarry__stream_product *product, int64_t column,
                                   int64_t whole, int64_t onward, int64_t vectors) {
    const tarry__stream_product part = *product;
    const int64_t lag = part.b_stride % 2048 == 0 ? LAG_BYTES / STEP_BYTES : 0;
    vector totals[CROSS_VECTORS] = {0};
    for (int64_t time = 0; time < whole + (vectors - 1) * lag; time += SQUARE_STEPS) {
        UNROLLED(i, vectors) {
            const int64_t step = time - i * lag, first = column + i * LANES;
            if (step < 0 || step >= whole)
                continue;
            const char *b = part.b + first * part.b_stride + step * STEP_BYTES;
            bits square[LANES];
            NAME(prefetch_square)
            (b, part.b_stride, step, part.depth, onward);
            NAME(read_square)(square, b, part.b_stride);
            NAME(add_square)(&totals[i], part.a + step / WORD_STEPS * WORD_BYTES, 0, square, 1);
            if ((step + SQUARE_STEPS) % TARRY__SLICE_DEPTH == 0) {
                put_vector(part.out + first * WORD_BYTES, totals[i], VECTOR_BYTES,
                           step >= TARRY__SLICE_DEPTH);
                totals[i] = (vector){0};
            }
        }
    }
    UNROLLED(i, vectors) sums[i][0] = totals[i];
}

/* Moves the sums of a slice to the output, and leaves zeros. */
static void NAME(end_slice)(vector (*sums)[TARRY__CROSS_ROWS], const tarry__stream_product *part,
                            int64_t first, int64_t columns, bool accumulates) {
    for (int64_t i = 0; i * LANES < columns; i++) {
        for (int64_t row = 0; row < part->rows; row++) {
            put_vector(part->out + row * part->out_stride + (first + i * LANES) * WORD_BYTES,
                       sums[i][row], (columns - i * LANES) * WORD_BYTES, accumulates);
            sums[i][row] = (vector){0};
        }
    }
}

/* Several vectors of columns take turns, so that none waits on its sums. `onward` is from a line to
 * the one that its lane reads next. */
static void NAME(cross_columns)(const tarry__stream_product *product, int64_t onward) {
    const tarry__stream_product part = *product;
    vector sums[CROSS_VECTORS][TARRY__CROSS_ROWS] = {0};
    for (int64_t first = 0; first < part.columns; first += CROSS_VECTORS * LANES) {
        const int64_t columns = tarry__smaller(CROSS_VECTORS * LANES, part.columns - first);
        int64_t step = 0;
        if (part.rows == 1 && columns % LANES == 0)
            step = part.depth - part.depth % SQUARE_STEPS;
        if (step > 0 && columns == LANES)
            NAME(cross_row)(sums, product, first, step, onward, 1);
        else if (step > 0)
            NAME(cross_row)(sums, product, first, step, onward, CROSS_VECTORS);
        for (; step < part.depth; step += SQUARE_STEPS) {
            for (int64_t i = 0; i * LANES < columns; i++)
                NAME(cross)(sums[i], &part, first + i * LANES, step, onward);
            if ((step + SQUARE_STEPS) % TARRY__SLICE_DEPTH == 0 &&
                step + SQUARE_STEPS <= part.depth)
                NAME(end_slice)(sums, product, first, columns, step >= TARRY__SLICE_DEPTH);
        }
        if (part.depth % TARRY__SLICE_DEPTH != 0)
            NAME(end_slice)(sums, product, first, columns, part.depth > TARRY__SLICE_DEPTH);
    }
}

/* Memory delivers long runs fastest, so each lane takes a run of lines that follow one another. An
 * odd number of them keeps the lanes in different sets of the cache. Beyond the nearer caches,
 * fewer runs count for more than busy multipliers, unless a cell has several words. */
static void NAME(stream_adjacent_steps)(const tarry__stream_product *product) {
    tarry__stream_product rest = *product;
    const int64_t bytes = rest.columns * rest.depth * STEP_BYTES;
    const int64_t width =
        bytes >= FAR_STREAM_BYTES && SQUARE_WORDS <= LANES ? LANES : CROSS_VECTORS * LANES;
    if (rest.columns >= 3 * width && bytes >= LONG_STREAM_BYTES) {
        const int64_t run = (rest.columns / width - 1) | 1;
        word sums[TARRY__CROSS_ROWS][CROSS_VECTORS * LANES];
        tarry__stream_product turn = rest;
        turn.out = (char *)sums;
        turn.out_stride = sizeof *sums;
        turn.columns = width;
        turn.b_stride *= run;
        for (int64_t line = 0; line < run; line++, turn.b += rest.b_stride) {
            NAME(cross_columns)(&turn, rest.b_stride);
            for (int64_t row = 0; row < rest.rows; row++) {
                word *out = (word *)(rest.out + row * rest.out_stride) + line;
                for (int64_t lane = 0; lane < width; lane++)
                    out[lane * run] = sums[row][lane];
            }
        }
        rest.b += run * width * rest.b_stride;
        rest.out += run * width * WORD_BYTES;
        rest.columns -= run * width;
    }
    NAME(cross_columns)(&rest, CROSS_VECTORS * LANES * rest.b_stride);
}

TARRY__INLINE vector NAME(add_cells)(vector sum, bits a, bits b) {
    UNROLLED(i, CELL_WORDS) sum = MULTIPLY_ADD(NAME(word_of)(a, i), NAME(word_of)(b, i), sum);
    return sum;
}

TARRY__INLINE void NAME(spread_lines)(word *results, tarry__lines a, tarry__lines b, int64_t first,
                                      int64_t count) {
    const int64_t bytes = a.depth * STEP_BYTES, turn = (int64_t)SPREAD_VECTORS * VECTOR_BYTES;
    const char *x = a.data + first * a.stride, *y = b.data + first * b.stride;
    vector sums[SPREAD_LINES][SPREAD_VECTORS] = {0};
    int64_t at = 0;
    for (; at + turn <= bytes; at += turn) {
        UNROLLED(i, SPREAD_VECTORS) {
            const int64_t place = at + i * VECTOR_BYTES;
            UNROLLED(line, count) {
                sums[line][i] =
                    NAME(add_cells)(sums[line][i], load_bits(x + line * a.stride + place),
                                    load_bits(y + line * b.stride + place));
            }
        }
    }
    UNROLLED(line, count) {
        UNROLLED(i, SPREAD_VECTORS) {
            const int64_t place = at + i * VECTOR_BYTES;
            if (place < bytes)
                sums[line][i] = NAME(add_cells)(
                    sums[line][i], load_up_to(x + line * a.stride + place, bytes - place),
                    load_up_to(y + line * b.stride + place, bytes - place));
        }
        results[first + line] = add_pairwise(sums[line]);
    }
}

/* Memory delivers several lines at once faster than one. */
static void NAME(spread_dots)(void *results, const tarry__lines *first,
                              const tarry__lines *second) {
    const tarry__lines a = *first, b = *second;
    int64_t line = 0;
    for (; b.stride == 0 && line + SPREAD_LINES <= a.lanes; line += SPREAD_LINES)
        NAME(spread_lines)(results, a, (tarry__lines){.data = b.data}, line, SPREAD_LINES);
    for (; line < a.lanes; line++)
        NAME(spread_lines)(results, a, b, line, 1);
}

static const tarry__operand_reader NAME(reader) = {
    {NAME(pack_adjacent_lanes), NAME(pack_adjacent_steps)},
    {NAME(stream_adjacent_columns), NAME(stream_adjacent_steps)},
    NAME(spread_dots)};

#undef NAME
#undef STEP_BYTES
#undef WORD_STEPS
#undef CELL_STEPS
#undef CELL_WORDS
#undef SQUARE_STEPS
#undef SQUARE_WORDS
#undef WORD_IN
