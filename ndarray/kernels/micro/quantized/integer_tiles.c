/* A vector source: products of 8-bit integers.
 *
 * The left side is made unsigned and the right side signed, and the zeros are taken out at the end.
 * A step is four terms, which a lane of a panel has for its column.
 *
 * Without a dot instruction, x86-64 multiplies bytes into 16-bit sums of two terms, which saturate.
 * So a panel takes that way only if no left side can make its weights do so. Its steps are then cut
 * into runs whose sums fit 16 bits too, as if 128 were taken from the left side. */
#include "ndarray/kernels/micro/quantized/integer_tiles.h"

#include "ndarray/kernels/micro/quantized/byte_dots.h"

enum {
    LANES = TARRY__F32_LANES,
    VECTORS = 2,
    COLUMNS = VECTORS * LANES,
    ROWS = REGISTERS == 32 ? 8 : 6,
    MIDDLE = 128,
    MOST_RUN_MAGNITUDE = INT16_MAX / MIDDLE,
    LEAST_MEAN_RUN = 3 /* shorter ones are no faster than wide terms */
};

typedef enum {
    BY_DOTS,
    BY_RUNS,
    BY_WIDE_TERMS
} tile_way;

#ifdef __aarch64__
#define DOT_SHIFT MIDDLE /* its dot instruction takes two signed sides */
#else
#define DOT_SHIFT 0
#endif

/* After its steps come the sums that each run starts from, and then the runs' lengths. */
typedef struct {
    _Alignas(LINE_BYTES) vector_u32 totals[VECTORS];
    tile_way way;
    _Alignas(LINE_BYTES) bits steps[][VECTORS];
} panel;

static bool has_dots(void) {
    return way_for(TARRY_SCHEME_INT8) == AT_ONCE;
}

static int64_t steps_in(int64_t depth) {
    return tarry__divide_up(depth, 4);
}

static int64_t most_runs(int64_t steps) {
#ifdef X86
    if (!has_dots())
        return tarry__divide_up(steps, LEAST_MEAN_RUN);
#endif
    (void)steps;
    return 0;
}

static int64_t whole_lines(int64_t bytes) {
    return tarry__divide_up(bytes, LINE_BYTES) * LINE_BYTES;
}

static int64_t panel_bytes(int64_t depth) {
    const int64_t steps = steps_in(depth), runs = most_runs(steps);
    return whole_lines((int64_t)sizeof(panel) + (steps + runs) * VECTORS * VECTOR_BYTES + runs);
}

/* The sums of neighbouring signed bytes. */
TARRY__INLINE vector_i16 add_bytes(bits bytes) {
    return ((vector_i16)((vector_u16)bytes << 8) >> 8) + ((vector_i16)bytes >> 8);
}

#ifdef X86

TARRY__INLINE bool exceeds(vector_i16 values, int16_t limit) {
#ifdef __AVX512F__
    return _mm512_cmpgt_epi16_mask((__m512i)values, _mm512_set1_epi16(limit));
#else
    return _mm256_movemask_epi8((__m256i)(values > limit));
#endif
}

TARRY__INLINE vector_i16 larger(vector_i16 a, vector_i16 b) {
    return (vector_i16)X86(max_epi16)((x86_vector)a, (x86_vector)b);
}

/* Gives false if a pair could saturate, or the runs are too many. */
static bool find_runs(panel *self, int64_t steps) {
    const int64_t room = most_runs(steps);
    bits(*starts)[VECTORS] = self->steps + steps;
    uint8_t *lengths = (uint8_t *)(starts + room);
    for (int64_t step = 0, run = 0; step < steps; run++) {
        vector_i16 magnitudes[VECTORS] = {0}, totals[VECTORS] = {0}, sums[VECTORS];
        int64_t length = 0;
        for (; step < steps && length < UINT8_MAX; step++, length++) {
            vector_i16 steepest = {0}, largest = {0};
            UNROLLED(i, VECTORS) {
                const vector_i16 both = (vector_i16)X86(maddubs_epi16)(
                    X86(abs_epi8)((x86_vector)self->steps[step][i]), X86(set1_epi8)(1));
                sums[i] = add_bytes(self->steps[step][i]);
                magnitudes[i] += both;
                steepest = larger(steepest, larger(sums[i], -sums[i]));
                largest = larger(largest, magnitudes[i]);
            }
            if (exceeds(steepest, INT16_MAX / UINT8_MAX))
                return false;
            if (exceeds(largest, MOST_RUN_MAGNITUDE))
                break;
            UNROLLED(i, VECTORS) totals[i] += sums[i];
        }
        if (length == 0 || run == room)
            return false;
        lengths[run] = (uint8_t)length;
        UNROLLED(i, VECTORS) starts[run][i] = (bits)(totals[i] * -MIDDLE);
    }
    return true;
}

#endif

/* What lies outside `b` is 0. */
TARRY__INLINE bits read_step(const tarry__integer_product *product, int64_t term, int64_t column) {
    const tarry__byte_matrix b = product->b;
    const uint8_t flip = b.dtype == TARRY_U8 ? MIDDLE : 0;
    const int64_t terms = tarry__smaller(4, product->depth - term),
                  lanes = tarry__smaller(LANES, product->columns - column);
    if (terms == 4 && lanes == LANES && b.column_stride == 1) {
        vector_u32 words = {0};
        UNROLLED(i, 4) words |= load_widened(b.data + (term + i) * b.row_stride + column) << 8 * i;
        return (bits)((vector_u8)words ^ flip);
    }
    uint8_t bytes[VECTOR_BYTES] = {0};
    for (int64_t lane = 0; lane < lanes; lane++) {
        const char *from = b.data + term * b.row_stride + (column + lane) * b.column_stride;
        for (int64_t i = 0; i < terms; i++)
            bytes[4 * lane + i] = (uint8_t)from[i * b.row_stride] ^ flip;
    }
    return load_bits(bytes);
}

static void pack(char *to, const tarry__integer_product *given, int64_t column) {
    const tarry__integer_product product = *given;
    const int64_t steps = steps_in(product.depth);
    panel *self = (panel *)to;
    vector_u32 totals[VECTORS] = {0};
    for (int64_t step = 0; step < steps; step++) {
        UNROLLED(i, VECTORS) {
            self->steps[step][i] = read_step(&product, 4 * step, column + i * LANES);
            totals[i] += (vector_u32)add_halves((tarry__vi32)add_bytes(self->steps[step][i]));
        }
    }
    memcpy(self->totals, totals, sizeof totals);
    self->way = has_dots() ? BY_DOTS : BY_WIDE_TERMS;
#ifdef X86
    if (self->way != BY_DOTS && find_runs(self, steps))
        self->way = BY_RUNS;
#endif
}

/* A row of the left side in scratch memory. Its bytes are followed by the same as 16-bit terms:
 * first the even ones, and then the odd ones. */
typedef struct {
    uint32_t zero, total; /* the second without the first */
    _Alignas(LINE_BYTES) char bytes[];
} left_row;

static int64_t row_pitch(int64_t depth) {
    return ((int64_t)sizeof(left_row) + 3 * whole_lines(depth)) | LINE_BYTES;
}

static int64_t scratch_bytes(int64_t rows, int64_t depth) {
    return panel_bytes(depth) + rows * row_pitch(depth);
}

static uint32_t zero_at(const tarry__byte_matrix *zeros, int64_t offset) {
    const uint8_t byte = (uint8_t)zeros->data[offset];
    return zeros->dtype == TARRY_I8 ? (uint32_t)(byte ^ MIDDLE) - MIDDLE : byte;
}

static void read_rows(char *to, const tarry__integer_product *product) {
    const int64_t depth = product->depth;
    const uint8_t flip = product->a.dtype == TARRY_I8 ? MIDDLE : 0;
    const uint8_t shift = has_dots() * DOT_SHIFT;
    for (int64_t row = 0; row < product->rows; row++, to += row_pitch(depth)) {
        left_row *self = (left_row *)to;
        const char *from = product->a.data + row * product->a.row_stride;
        vector_u32 sums = {0};
        for (int64_t at = 0; at < depth; at += VECTOR_BYTES) {
            const vector_u8 bytes = (vector_u8)load_up_to(from + at, depth - at) ^ flip;
            *(vector_u8 *)(self->bytes + at) = bytes ^ shift;
            sums += (vector_u32)add_halves(
                (tarry__vi32)(((vector_u16)bytes & UINT8_MAX) + ((vector_u16)bytes >> 8)));
        }
        self->zero = zero_at(&product->a_zeros, row * product->a_zeros.row_stride) + flip;
        self->total =
            0 - self->zero * (uint32_t)depth - flip * (uint32_t)(-depth & (VECTOR_BYTES - 1));
        UNROLLED(lane, LANES) self->total += sums[lane];
    }
}

static void widen_rows(char *rows, const tarry__integer_product *product) {
    const int64_t length = whole_lines(product->depth);
    for (int64_t row = 0; row < product->rows; row++, rows += row_pitch(product->depth)) {
        char *bytes = ((left_row *)rows)->bytes;
        for (int64_t at = 0; at < product->depth; at += VECTOR_BYTES) {
            const vector_u16 pairs = (vector_u16)load_bits(bytes + at);
            *(vector_u16 *)(bytes + length + at) = pairs & UINT8_MAX;
            *(vector_u16 *)(bytes + 2 * length + at) = pairs >> 8;
        }
    }
}

/* Some rows times a panel. */
typedef struct {
    const panel *right;
    const char *left;
    char *out;
    int64_t steps, left_pitch, wide_offset, out_pitch, out_bytes;
    uintptr_t ahead, pace; /* each step of each tile fetches a share of the next panel */
    bool is_plain;         /* the rows share a zero, and those of the panel are 0 */
    vector_u32 zeros[VECTORS];
} tile;

typedef vector_u32 tile_sums[ROWS][VECTORS];

TARRY__INLINE void sum_dots(tile_sums sums, const tile *self, const char *left, int64_t rows) {
    const int64_t pitch = self->left_pitch;
    const uintptr_t pace = self->pace;
    uintptr_t ahead = self->ahead;
    tarry__vi32 dots[ROWS][VECTORS];
    UNROLLED(row, rows) UNROLLED(i, VECTORS) dots[row][i] = (tarry__vi32){0};
    for (int64_t step = 0; step < self->steps; step++, left += 4) {
        prefetch_far(ahead += pace);
        UNROLLED(row, rows) {
            const bits x = (bits)splat_word(left + row * pitch);
            UNROLLED(i, VECTORS) {
                dots[row][i] = add_dots(AT_ONCE, dots[row][i], x, self->right->steps[step][i]);
            }
        }
    }
    UNROLLED(row, rows) UNROLLED(i, VECTORS) sums[row][i] = (vector_u32)dots[row][i];
}

#ifdef X86

/* The registers hold the sums of a run, so the others are told to stay in memory. */
TARRY__INLINE void sum_runs(tile_sums sums, const tile *self, const char *left, int64_t rows) {
    const int64_t pitch = self->left_pitch;
    const uintptr_t pace = self->pace;
    uintptr_t ahead = self->ahead;
    const bits(*weights)[VECTORS] = self->right->steps, (*end)[VECTORS] = weights + self->steps;
    const uint8_t *length = (const uint8_t *)(end + tarry__divide_up(self->steps, LEAST_MEAN_RUN));
    volatile vector_u32 stored[ROWS][VECTORS];
    UNROLLED(row, rows) UNROLLED(i, VECTORS) stored[row][i] = (vector_u32){0};
    for (const bits(*start)[VECTORS] = end; weights < end; start++, length++) {
        const bits(*stop)[VECTORS] = weights + *length;
        tarry__vi32 halves[ROWS][VECTORS];
        UNROLLED(row, rows) UNROLLED(i, VECTORS) halves[row][i] = (tarry__vi32)(*start)[i];
        do {
            prefetch_far(ahead += pace);
            const bits both[VECTORS] = {(*weights)[0], (*weights)[1]};
            UNROLLED(row, rows) {
                const bits x = (bits)splat_word(left + row * pitch);
                UNROLLED(i, VECTORS) {
                    /* With an intrinsic, gcc would copy each sum to another register. */
                    __asm__("vpaddw %1, %0, %0"
                            : "+v"(halves[row][i])
                            : "v"(X86(maddubs_epi16)((x86_vector)x, (x86_vector)both[i])));
                }
            }
            left += 4;
        } while (++weights != stop);
        UNROLLED(row, rows) {
            UNROLLED(i, VECTORS) stored[row][i] += (vector_u32)add_halves(halves[row][i]);
        }
    }
    UNROLLED(row, rows) UNROLLED(i, VECTORS) sums[row][i] = stored[row][i];
}

#endif

TARRY__INLINE vector_u32 multiply_wide(vector_i16 a, vector_i16 b) {
#ifdef X86
    return (vector_u32)X86(madd_epi16)((x86_vector)a, (x86_vector)b);
#else
    return (vector_u32)add_halves((tarry__vi32)(a * b));
#endif
}

TARRY__INLINE void sum_wide_terms(tile_sums sums, const tile *self, const char *left,
                                  int64_t rows) {
    const int64_t pitch = self->left_pitch;
    const uintptr_t pace = self->pace;
    uintptr_t ahead = self->ahead;
    UNROLLED(odd, 2) {
        const char *terms = left + (1 + odd) * self->wide_offset;
        for (int64_t step = 0; step < self->steps; step++, terms += 4) {
            if (odd)
                prefetch_far(ahead += pace);
            vector_i16 weights[VECTORS];
            UNROLLED(i, VECTORS) {
                const vector_u16 pairs = (vector_u16)self->right->steps[step][i];
                weights[i] = (vector_i16)(odd ? pairs : pairs << 8) >> 8;
            }
            UNROLLED(row, rows) {
                const vector_i16 x = (vector_i16)splat_word(terms + row * pitch);
                UNROLLED(i, VECTORS) {
                    sums[row][i] += multiply_wide(x, weights[i]);
                    KEEP_IN_ORDER(sums[row][i]);
                }
            }
        }
    }
}

/* What a row's sums lack, for its zero and for the shift that the way gave its terms. */
TARRY__INLINE vector_u32 lack_of(const tile *self, const left_row *row, int64_t vector) {
    const tile_way way = self->right->way;
    const uint32_t shift = way == BY_RUNS ? MIDDLE : (way == BY_DOTS) * DOT_SHIFT;
    return (shift - row->zero) * self->right->totals[vector];
}

TARRY__INLINE void store_plain(const tile *self, tile_sums sums, int64_t rows) {
    char *out = self->out;
    const int64_t pitch = self->out_pitch;
    vector_u32 lacks[VECTORS];
    UNROLLED(i, VECTORS) lacks[i] = lack_of(self, (const left_row *)self->left, i);
    UNROLLED(row, rows) {
        UNROLLED(i, VECTORS) {
            const vector_u32 result = sums[row][i] + lacks[i];
            memcpy(out + row * pitch + i * VECTOR_BYTES, &result, VECTOR_BYTES);
        }
    }
}

TARRY__INLINE void store_any(const tile *self, tile_sums sums, int64_t rows) {
    UNROLLED(row, rows) {
        const left_row *from = (const left_row *)(self->left + row * self->left_pitch);
        UNROLLED(i, VECTORS) {
            const int64_t at = i * VECTOR_BYTES;
            const vector_u32 result =
                sums[row][i] + lack_of(self, from, i) - from->total * self->zeros[i];
            if (at < self->out_bytes)
                store_up_to(self->out + row * self->out_pitch + at, (bits)result,
                            self->out_bytes - at);
        }
    }
}

/* Does that many rows, and moves on. */
TARRY__INLINE void multiply_tile(tile *self, int64_t rows) {
    const tile_way way = self->right->way;
    const char *left = ((const left_row *)self->left)->bytes;
    tile_sums sums;
    UNROLLED(row, rows) UNROLLED(i, VECTORS) sums[row][i] = (vector_u32){0};
    if (way == BY_DOTS)
        sum_dots(sums, self, left, rows);
#ifdef X86
    else if (way == BY_RUNS)
        sum_runs(sums, self, left, rows);
#endif
    else
        sum_wide_terms(sums, self, left, rows);
    if (self->is_plain)
        store_plain(self, sums, rows);
    else
        store_any(self, sums, rows);
    self->left += rows * self->left_pitch;
    self->out += rows * self->out_pitch;
    self->ahead += (uintptr_t)self->steps * self->pace;
}

static void multiply_panel(const tarry__integer_product *product, const char *left,
                           const panel *right, int64_t column) {
    const int64_t columns = tarry__smaller(COLUMNS, product->columns - column);
    const int64_t bytes = panel_bytes(product->depth),
                  turns = tarry__larger(1, steps_in(product->depth) *
                                               tarry__divide_up(product->rows, ROWS));
    tile self = {right,
                 left,
                 (char *)(product->out + column),
                 steps_in(product->depth),
                 row_pitch(product->depth),
                 whole_lines(product->depth),
                 4 * product->out_pitch,
                 4 * columns,
                 (uintptr_t)right + (uintptr_t)(product->panels ? bytes : 0),
                 (uintptr_t)(product->panels ? tarry__divide_up(bytes, turns) : 0),
                 product->a_zeros.row_stride == 0 && columns == COLUMNS,
                 {{0}}};
    const uint8_t flip = product->b.dtype == TARRY_U8 ? MIDDLE : 0;
    for (int64_t i = 0; i < columns; i++) {
        const uint32_t zero =
            zero_at(&product->b_zeros, (column + i) * product->b_zeros.column_stride) - flip;
        self.zeros[i / LANES][i % LANES] = zero;
        self.is_plain &= zero == 0;
    }
    int64_t rows = product->rows;
    for (; rows >= ROWS; rows -= ROWS)
        multiply_tile(&self, ROWS);
    if (rows & 4)
        multiply_tile(&self, 4);
    if (rows & 2)
        multiply_tile(&self, 2);
    if (rows & 1)
        multiply_tile(&self, 1);
}

static void multiply(const tarry__integer_product *product, char *scratch) {
    const int64_t bytes = panel_bytes(product->depth);
    char *left = scratch + bytes;
    bool is_widened = false;
    read_rows(left, product);
    for (int64_t column = 0; column < product->columns; column += COLUMNS) {
        if (!product->panels)
            pack(scratch, product, column);
        const panel *right =
            (const panel *)(product->panels ? product->panels + column / COLUMNS * bytes : scratch);
        if (right->way == BY_WIDE_TERMS && !is_widened) {
            widen_rows(left, product);
            is_widened = true;
        }
        multiply_panel(product, left, right, column);
    }
}

const tarry__integer_tiles TARRY__ISA_NAME(tarry__integer_products) = {
    ROWS, COLUMNS, panel_bytes, pack, scratch_bytes, multiply};
