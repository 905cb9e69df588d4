/* A template: the kernels that multiply words, in tiles of the output that stay in registers. It is
 * included once in a source, which defines `word`, `vector`, `SPLAT` and `MULTIPLY_ADD`. */

enum {
    WORD_BYTES = sizeof(word),
    LANES = VECTOR_BYTES / WORD_BYTES,
    TILE_ROWS = TARRY__BLOCK_ROWS,
    PANEL_BYTES = TILE_VECTORS * VECTOR_BYTES,
    PANEL_COLUMNS = TILE_VECTORS * LANES,
    SPREAD_VECTORS = LANES < 4 ? 8 : 4, /* of the sums of a spread dot product */
    SPREAD_LINES = (REGISTERS - 4) / SPREAD_VECTORS > 4 ? 4 : (REGISTERS - 4) / SPREAD_VECTORS,
    CROSS_VECTORS = 2, /* of columns, that a stream of adjacent steps takes in turn */
    SHORT_LINES = 8,   /* of short dot products that are summed side by side */
    PACKING_LEAD = 8,  /* the words by which a tile that packs prefetches */
};

/* One tile, and `repeats` - 1 more like it that each lie a leap further on. */
typedef struct {
    const char *a, *b;
    char *out;
    int64_t rows, bytes; /* of each row */
    int64_t repeats, a_leap, b_leap, out_leap;
    const char *unpacked; /* what a kernel that packs reads in place of `b` */
} tile_run;

/* A kernel's constants. It computes the run's last row again if the run has one fewer. A ragged one
 * has one vector, and reads no more of it than it needs. One that packs fills its panel as it goes.
 */
typedef struct {
    int64_t rows, vectors;
    bool is_ragged, packs;
} tile_shape;

typedef vector tile_sums[TILE_ROWS][TILE_VECTORS];

TARRY__INLINE vector splat_at(const char *from) {
    word value;
    memcpy(&value, from, sizeof value);
    return SPLAT(value);
}

/* Stores a row of a panel, and prefetches the source of a later one. */
TARRY__INLINE void pack_word(vector *to, const vector *row, uintptr_t later) {
    UNROLLED(i, TILE_VECTORS) to[i] = row[i];
    UNROLLED(line, (PANEL_BYTES + LINE_BYTES - 1) / LINE_BYTES) {
        __builtin_prefetch((const void *)(later + (uintptr_t)line * LINE_BYTES));
    }
}

TARRY__INLINE void add_word(tile_sums sums, tile_shape shape, const char *const *a, int64_t offset,
                            const char *b, int64_t bytes, vector *right) {
    UNROLLED(i, shape.vectors) {
        right[i] = (vector)(shape.is_ragged ? load_first_bytes(b, bytes)
                                            : load_bits(b + i * VECTOR_BYTES));
    }
    UNROLLED(row, shape.rows) {
        const vector left = splat_at(a[row] + offset);
        UNROLLED(i, shape.vectors) sums[row][i] = MULTIPLY_ADD(left, right[i], sums[row][i]);
    }
}

TARRY__INLINE void add_words(tile_sums sums, tile_shape shape, const tarry__slice_product *product,
                             const tile_run *tile) {
    const int64_t a_stride = product->a_word_stride;
    const int64_t b_stride = shape.packs ? product->unpacked_stride : product->b_word_stride;
    const char *a[TILE_ROWS], *b = shape.packs ? tile->unpacked : tile->b;
    vector *packed = shape.packs ? (vector *)tile->b : NULL;
    UNROLLED(row, shape.rows) {
        a[row] = tile->a + (row < shape.rows - 1 ? row : tile->rows - 1) * product->a_row_stride;
    }
    for (int64_t left = product->words, offset = 0, count; left > 0; left -= count) {
        count = left;
        if (product->ahead && product->ahead[0].runs + product->ahead[1].runs > 0) {
            count = tarry__smaller(left, TARRY__BYTES_PER_TURN / PANEL_BYTES);
            take_turn(&product->ahead[0]);
            take_turn(&product->ahead[1]);
        }
        for (int64_t i = count; i > 0; i--, offset += a_stride, b += b_stride) {
            vector right[TILE_VECTORS];
            add_word(sums, shape, a, offset, b, tile->bytes, right);
            if (shape.packs) {
                pack_word(packed, right, (uintptr_t)b + (uintptr_t)(PACKING_LEAD * b_stride));
                packed += TILE_VECTORS;
            }
        }
    }
}

/* Which of several NaNs a multiply-add passes on differs between kernels, so each gets all its bits
 * set. */
TARRY__INLINE vector settled(vector sums) {
    const vector same = sums;
    return (vector)((bits)sums | (bits)(sums != same));
}

/* Adds sums to those in memory, or replaces them. */
TARRY__INLINE void put_vector(char *to, vector sums, int64_t bytes, bool accumulates) {
    if (accumulates)
        sums += (vector)load_up_to(to, bytes);
    store_up_to(to, (bits)settled(sums), bytes);
}

TARRY__INLINE void store_tile(tile_sums sums, tile_shape shape, const tarry__slice_product *product,
                              const tile_run *tile) {
    const int64_t stride = product->out_stride, rows = tile->rows;
    const bool accumulates = product->accumulates;
    UNROLLED(row, shape.rows) {
        if (row == shape.rows - 1 && row == rows)
            break;
        UNROLLED(i, shape.vectors) {
            char *to = tile->out + row * stride + i * VECTOR_BYTES;
            const int64_t bytes =
                i < shape.vectors - 1 ? VECTOR_BYTES : tile->bytes - i * VECTOR_BYTES;
            put_vector(to, sums[row][i], bytes, accumulates);
        }
    }
}

TARRY__INLINE void run_tiles(const tarry__slice_product *product, tile_run tile, tile_shape shape) {
    for (int64_t left = tile.repeats; left > 0; left--) {
        tile_sums sums;
        UNROLLED(row, shape.rows) {
            UNROLLED(i, shape.vectors) sums[row][i] = (vector){0};
        }
        for (int64_t row = 0; product->ahead && row < tile.rows; row++) {
            UNROLLED(line, (shape.vectors * VECTOR_BYTES + LINE_BYTES - 1) / LINE_BYTES) {
                __builtin_prefetch(tile.out + row * product->out_stride + line * LINE_BYTES, 1);
            }
        }
        add_words(sums, shape, product, &tile);
        store_tile(sums, shape, product, &tile);
        if (left > 1) {
            tile.a += tile.a_leap;
            tile.b += tile.b_leap;
            tile.out += tile.out_leap;
            if (shape.packs)
                tile.unpacked += PANEL_BYTES;
        }
    }
}

/* Each shape is a function of its own. No vectors stands for a ragged one. */
#define DEFINE_TILE(rows, vectors)                                                                 \
    static void tile_##rows##_##vectors(const tarry__slice_product *product,                       \
                                        const tile_run *tile) {                                    \
        run_tiles(product, *tile, (tile_shape){rows, (vectors) + !(vectors), !(vectors), false});  \
    }
#define NAME_TILE(rows, vectors) [vectors][(rows) / 2 - 1] = tile_##rows##_##vectors,
#define EACH_HEIGHT(X, vectors) X(2, vectors) X(4, vectors) X(6, vectors)
#if REGISTERS == 32
#define EACH_TILE(X)                                                                               \
    EACH_HEIGHT(X, 0) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2) EACH_HEIGHT(X, 3) EACH_HEIGHT(X, 4)
#else
#define EACH_TILE(X) EACH_HEIGHT(X, 0) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2)
#endif

EACH_TILE(DEFINE_TILE)

static void (*const tiles[TILE_VECTORS + 1][TILE_ROWS / 2])(const tarry__slice_product *,
                                                            const tile_run *) = {
    EACH_TILE(NAME_TILE)};

/* Runs tiles of at most a panel's width. */
static inline void run_panel(const tarry__slice_product *product, tile_run *tile) {
    const int64_t height = (tile->rows - 1) / 2;
    const int64_t whole = tile->bytes / VECTOR_BYTES, rest = tile->bytes % VECTOR_BYTES;
    if (rest == 0 || product->is_padded) {
        tiles[whole + (rest > 0)][height](product, tile);
        return;
    }
    tile->bytes -= rest;
    if (whole > 0)
        tiles[whole][height](product, tile);
    tile->b += tile->bytes;
    tile->out += tile->bytes;
    tile->bytes = rest;
    tiles[0][height](product, tile);
}

/* Most tiles are whole. Where sums are short, it counts that this one tests for no edge. */
__attribute__((noinline)) static void run_whole_tiles(const tarry__slice_product *product,
                                                      const tile_run *given) {
    const tarry__slice_product own = *product; /* which no store can change */
    tile_run tile = *given;
    tile.rows = TILE_ROWS;
    tile.bytes = PANEL_BYTES;
    run_tiles(&own, tile, (tile_shape){TILE_ROWS, TILE_VECTORS, false, false});
}

/* The first tile of each whole panel. Gives the bytes of a row that they cover. */
__attribute__((noinline)) static int64_t run_packing_tiles(const tarry__slice_product *product) {
    const tile_run tile = {.a = product->a,
                           .b = product->b,
                           .out = product->out,
                           .rows = TILE_ROWS,
                           .bytes = PANEL_BYTES,
                           .repeats = product->columns / PANEL_COLUMNS,
                           .b_leap = product->b_panel_stride,
                           .out_leap = PANEL_BYTES,
                           .unpacked = product->unpacked};
    run_tiles(product, tile, (tile_shape){TILE_ROWS, TILE_VECTORS, false, true});
    return tile.repeats * PANEL_BYTES;
}

/* Two rows alone would wait on their sums, so they take two more from the tile before. */
static inline int64_t tile_height(int64_t rows_left) {
    if (rows_left <= TILE_ROWS)
        return rows_left;
    return rows_left <= TILE_ROWS + 2 ? TILE_ROWS - 2 : TILE_ROWS;
}

/* Kernels repeat over the items if there are several, and otherwise along a row of tiles, or down
 * the only panel. */
static void multiply(const tarry__slice_product *product) {
    const int64_t bytes = product->columns * WORD_BYTES;
    for (int64_t row = 0, down; row < product->rows; row += down) {
        const int64_t left = product->rows - row;
        const bool packs = row == 0 && product->unpacked;
        const int64_t rows = down = packs ? TILE_ROWS : tile_height(left);
        for (int64_t done = packs ? run_packing_tiles(product) : 0, across; done < bytes;
             done += across) {
            across = tarry__smaller(bytes - done, PANEL_BYTES);
            tile_run tile = {product->a + row * product->a_row_stride,
                             product->b + done / PANEL_BYTES * product->b_panel_stride,
                             product->out + row * product->out_stride + done,
                             rows,
                             across,
                             product->items,
                             product->a_item_stride,
                             product->b_item_stride,
                             product->out_item_stride,
                             NULL};
            if (product->items == 1 && bytes - done >= 2 * PANEL_BYTES) {
                tile.repeats = (bytes - done) / PANEL_BYTES;
                tile.a_leap = 0;
                tile.b_leap = product->b_panel_stride;
                tile.out_leap = PANEL_BYTES;
                across *= tile.repeats;
            } else if (product->items == 1 && bytes <= PANEL_BYTES && left >= 2 * TILE_ROWS) {
                tile.repeats = left / TILE_ROWS - (left % TILE_ROWS == 1 || left % TILE_ROWS == 2);
                tile.a_leap = TILE_ROWS * product->a_row_stride;
                tile.b_leap = 0;
                tile.out_leap = TILE_ROWS * product->out_stride;
                down *= tile.repeats;
            }
            if (rows == TILE_ROWS && tile.bytes == PANEL_BYTES)
                run_whole_tiles(product, &tile);
            else
                run_panel(product, &tile);
        }
    }
}

/* It goes along a few words at a time, so that it reads long runs. */
static void add_dots(void *sums, const tarry__lines *first, const tarry__lines *second) {
    const tarry__lines a = *first, b = *second;
    const int64_t bytes = a.lanes * WORD_BYTES, most = a.lanes > TARRY__DOT_LANES ? 4 : a.depth;
    for (int64_t done = 0; done < a.depth; done += most) {
        const int64_t end = tarry__smaller(done + most, a.depth);
        for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
            vector *total = (vector *)((char *)sums + at), sum = *total;
            for (int64_t k = done; k < end; k++)
                sum = MULTIPLY_ADD((vector)load_up_to(a.data + k * a.stride + at, bytes - at),
                                   (vector)load_up_to(b.data + k * b.stride + at, bytes - at), sum);
            *total = settled(sum);
        }
    }
}

/* Only the first lane counts. A vector spares each source a second kind of multiply-add. */
TARRY__INLINE void dot_lines(word *sums, tarry__lines a, tarry__lines b, int64_t first,
                             int64_t count) {
    vector totals[SHORT_LINES];
    UNROLLED(i, count) totals[i] = (vector){0};
    for (int64_t at = 0; at < a.depth * WORD_BYTES; at += WORD_BYTES) {
        uintptr_t x = (uintptr_t)(a.data + first * a.stride + at);
        const char *y = b.data + first * b.stride + at;
        UNROLLED(i, count) {
            totals[i] = MULTIPLY_ADD(splat_at((const char *)line_at(&x, a.stride, i)),
                                     splat_at(y + i * b.stride), totals[i]);
        }
    }
    UNROLLED(i, count) sums[first + i] = settled(totals[i])[0];
}

static void short_dots(void *sums, const tarry__lines *first, const tarry__lines *second) {
    const tarry__lines a = *first, b = *second;
    int64_t line = 0;
    for (; b.stride == 0 && line + SHORT_LINES <= a.lanes; line += SHORT_LINES)
        dot_lines(sums, a, (tarry__lines){.data = b.data}, line, SHORT_LINES);
    for (; line + SHORT_LINES / 2 <= a.lanes; line += SHORT_LINES / 2)
        dot_lines(sums, a, b, line, SHORT_LINES / 2);
    for (; line < a.lanes; line++)
        dot_lines(sums, a, b, line, 1);
}

TARRY__INLINE void put_sums(char *to, const char *from, int64_t count, bool accumulates) {
    for (int64_t at = 0; at < count * WORD_BYTES; at += VECTOR_BYTES) {
        const int64_t bytes = count * WORD_BYTES - at;
        put_vector(to + at, (vector)load_up_to(from + at, bytes), bytes, accumulates);
    }
}

static void add(void *to, const void *from, int64_t count) {
    put_sums(to, from, count, true);
}

static void add_up(void *total, const void *sums, int64_t count) {
    const word *terms = sums;
    word sum = terms[0];
    for (int64_t i = 1; i < count; i++)
        sum += terms[i];
    *(word *)total = settled(SPLAT(sum))[0];
}

TARRY__INLINE word add_pairwise(vector *sums) {
    UNROLLED(round, __builtin_ctz(SPREAD_VECTORS)) {
        const int64_t half = SPREAD_VECTORS / 2 >> round;
        UNROLLED(i, half) sums[i] += sums[i + half];
    }
    UNROLLED(round, __builtin_ctz(LANES)) {
        sums[0] += (vector)second_bytes((bits)sums[0], VECTOR_BYTES / 2 >> round);
    }
    return settled(sums[0])[0];
}

/* The members of a tarry__multiplier that this template defines. */
#define TILE_KERNELS                                                                               \
    .lanes = LANES, .panel_columns = PANEL_COLUMNS, .multiply = multiply, .add_dots = add_dots,    \
    .short_dots = short_dots, .add = add, .add_up = add_up
