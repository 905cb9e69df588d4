/* A vector source: quantised products of many rows.
 *
 * A run of some lines is unpacked into a panel, where each lane has four weights of one line. Tiles
 * of rows then go along it while it is in the cache. */
#include "ndarray/kernels/micro/quantized/affine_loops.h"
#include "ndarray/kernels/micro/quantized/byte_dots.h"
#include "ndarray/kernels/micro/quantized/quantized_loops.h"

enum {
    LANES = TARRY__F32_LANES,
    VECTORS = 2,
    COLUMNS = VECTORS * LANES,
    ROWS = REGISTERS == 32 ? 6 : 4
};

_Static_assert(TARRY__SUM_COLUMNS % COLUMNS == 0, "the sums have room for whole tiles");

typedef struct {
    bits words[TARRY__RUN_WEIGHTS / 4][VECTORS];
    bits scales[TARRY__RUN_SPANS][VECTORS], offsets[TARRY__RUN_SPANS][VECTORS];
    int64_t first, spans; /* where in the lines it begins, in weights */
} panel;

/* Takes `count` words from the same place in each of the lines. */
static void transpose(bits (*to)[VECTORS], int64_t vector, const tarry__unpacked *lines,
                      size_t place, int64_t count, uint8_t bias) {
    for (int64_t word = 0; word < count; word += LANES) {
        bits square[LANES];
        UNROLLED(lane, LANES) {
            square[lane] =
                (bits)((vector_u8)load_bits((const char *)&lines[lane] + place + 4 * word) + bias);
        }
        transpose_words(square, 4);
        UNROLLED(i, LANES) to[word + i][vector] = square[i];
    }
}

/* Lanes past the last column repeat it. */
static void pack(panel *to, const tarry__quantized_product *product, int64_t column, int64_t count,
                 uint8_t bias) {
    tarry__unpacked lines[LANES];
    tarry__groups line = product->weights;
    for (int64_t vector = 0; vector < VECTORS; vector++) {
        for (int64_t lane = 0; lane < LANES; lane++, column++) {
            const int64_t index = tarry__smaller(column, product->columns - 1);
            if (product->affine.values) {
                const tarry__affine affine = tarry__affine_from(product->affine, index);
                TARRY__ISA_NAME(tarry__unpack_affine)(&lines[lane], &affine, to->first, count);
            } else {
                line.data = product->weights.data + index * product->line_bytes;
                TARRY__ISA_NAME(tarry__unpack)(&lines[lane], &line, to->first, count);
            }
        }
        transpose(to->words, vector, lines, offsetof(tarry__unpacked, values), count / 4, bias);
        transpose(to->scales, vector, lines, offsetof(tarry__unpacked, scales), to->spans, 0);
        if (tarry__schemes[line.scheme].has_offsets)
            transpose(to->offsets, vector, lines, offsetof(tarry__unpacked, offsets), to->spans, 0);
    }
}

/* Carries on the sums of one tile by a panel. */
TARRY__INLINE void multiply_tile(float *sums, int64_t sums_pitch, tarry__rounded_rows x,
                                 const panel *from, const tarry__scheme_facts *facts, dot_way way) {
    const int64_t words = facts->span / 4;
    const char *values = x.data + from->first, *numbers = x.data + from->first / words;
    const bits(*weights)[VECTORS] = from->words;
    for (int64_t span = 0; span < from->spans; span++, numbers += 4) {
        tarry__vi32 dots[ROWS][VECTORS];
        UNROLLED(row, ROWS) {
            dots[row][0] = dots[row][1] =
                (tarry__vi32)splat_word(numbers + x.corrections + row * x.pitch);
        }
        for (int64_t word = 0; word < words; word += 4, values += 16, weights += 4) {
            UNROLLED(step, 4) {
                UNROLLED(row, ROWS) {
                    const bits left = (bits)splat_word(values + 4 * step + row * x.pitch);
                    UNROLLED(i, VECTORS) {
                        dots[row][i] = add_dots(way, dots[row][i], weights[step][i], left);
                        KEEP_IN_ORDER(dots[row][i]);
                    }
                }
            }
        }
        UNROLLED(row, ROWS) {
            const tarry__vf32 scale = (tarry__vf32)splat_word(numbers + x.scales + row * x.pitch);
            UNROLLED(i, VECTORS) {
                const tarry__vi32 dot = way == IN_HALVES ? add_halves(dots[row][i]) : dots[row][i];
                float *sum = sums + row * sums_pitch + i * LANES;
                tarry__store_f32(sum,
                                 tarry__multiply_add_f32(__builtin_convertvector(dot, tarry__vf32),
                                                         scale * (tarry__vf32)from->scales[span][i],
                                                         tarry__load_f32(sum)));
            }
        }
    }
}

/* An offset multiplies the total of its span. */
static void add_offsets(float *sums, int64_t sums_pitch, tarry__rounded_rows x, const panel *from,
                        const tarry__scheme_facts *facts) {
    const char *totals = x.data + x.totals + from->first / facts->span * 4;
    tarry__vf32 terms[ROWS][VECTORS];
    UNROLLED(row, ROWS) {
        UNROLLED(i, VECTORS) terms[row][i] = tarry__load_f32(sums + row * sums_pitch + i * LANES);
    }
    for (int64_t span = 0; span < from->spans; span++, totals += 4) {
        UNROLLED(row, ROWS) {
            const tarry__vf32 total = (tarry__vf32)splat_word(totals + row * x.pitch);
            UNROLLED(i, VECTORS) {
                terms[row][i] = tarry__multiply_add_f32(total, (tarry__vf32)from->offsets[span][i],
                                                        terms[row][i]);
            }
        }
    }
    UNROLLED(row, ROWS) {
        UNROLLED(i, VECTORS) tarry__store_f32(sums + row * sums_pitch + i * LANES, terms[row][i]);
    }
}

/* The lines of the next panel are fetched a share at a time. */
static void multiply_panel(const tarry__quantized_product *product, const panel *from,
                           int64_t column, dot_way way) {
    const tarry__scheme_facts *facts = &tarry__schemes[product->weights.scheme];
    const int64_t pitch = product->sums_pitch, bytes = COLUMNS * product->line_bytes;
    const int64_t turns = tarry__divide_up(product->rows, ROWS);
    tarry__lookahead ahead = tarry__look_ahead(
        (uintptr_t)product->weights.data + (uintptr_t)((column + COLUMNS) * product->line_bytes),
        bytes, 0, from->first == 0, tarry__divide_up(bytes, LINE_BYTES * turns));
    tarry__rounded_rows x = product->x;
    for (int64_t row = 0; row < product->rows; row += ROWS, x.data += ROWS * x.pitch) {
        float *sums = product->sums + row * pitch + column;
        take_turn(&ahead);
        if (way == AT_ONCE)
            multiply_tile(sums, pitch, x, from, facts, AT_ONCE);
        else if (way == IN_HALVES)
            multiply_tile(sums, pitch, x, from, facts, IN_HALVES);
        else
            multiply_tile(sums, pitch, x, from, facts, IN_PAIRS);
        if (facts->has_offsets)
            add_offsets(sums, pitch, x, from, facts);
    }
}

void TARRY__ISA_NAME(tarry__multiply_tiled)(const tarry__quantized_product *product) {
    const tarry_scheme scheme = product->weights.scheme;
    const dot_way way = way_for(scheme);
    memset(product->sums, 0,
           (size_t)(tarry__divide_up(product->rows, ROWS) * ROWS * product->sums_pitch) *
               sizeof(float));
    panel packed;
    for (int64_t column = 0; column < product->columns; column += COLUMNS) {
        for (packed.first = 0; packed.first < product->x.depth;
             packed.first += TARRY__RUN_WEIGHTS) {
            const int64_t count =
                tarry__smaller(TARRY__RUN_WEIGHTS, product->x.depth - packed.first);
            packed.spans = count / tarry__schemes[scheme].span;
            pack(&packed, product, column, count, bias_for(way, scheme));
            multiply_panel(product, &packed, column, way);
        }
    }
}

const tarry__quantized_loops TARRY__ISA_NAME(tarry__quantized) = {
    ROWS,
    TARRY__ISA_NAME(tarry__expand),
    TARRY__ISA_NAME(tarry__round_group),
    TARRY__ISA_NAME(tarry__round_row),
    TARRY__ISA_NAME(tarry__find_extremes),
    TARRY__ISA_NAME(tarry__round_to_bytes),
    TARRY__ISA_NAME(tarry__multiply_streamed),
    TARRY__ISA_NAME(tarry__multiply_tiled)};
