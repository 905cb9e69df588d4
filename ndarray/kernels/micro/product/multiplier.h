/* The microkernels of matrix products. All but one add in one order, so any may stand in for
 * another.
 *
 * A step is one term of a sum. The steps are cut into slices of TARRY__SLICE_DEPTH. Each slice is
 * summed from zero by one multiply-add after another, and the slices' sums are added in turn.
 *
 * A word is what one multiply-add takes from an operand, and is as large as a sum. It holds one
 * step, or two for the instruction that multiplies pairs of bfloat16; a missing second one is zero.
 * Strides here count bytes. */
#ifndef TARRY_KERNELS_MICRO_PRODUCT_MULTIPLIER_H
#define TARRY_KERNELS_MICRO_PRODUCT_MULTIPLIER_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/micro/product/block.h"
#include "ndarray/kernels/simd/isa_name.h"

enum {
    TARRY__SWEEP_ROWS = 24, /* the most that a stream of adjacent columns takes */
    TARRY__CROSS_ROWS = 12, /* and one of adjacent steps */
    TARRY__DOT_LANES = 16,  /* the most dot products that are packed at once */
};

/* Memory to prefetch in passing: `runs` runs that begin `pitch` apart, `rate` lines at a turn. The
 * addresses are numbers, because they may lie past the array. All zeros is nothing. */
typedef struct {
    uintptr_t at, end; /* in the current run */
    int64_t length, pitch, runs, rate;
} tarry__lookahead;

/* Runs that touch become one. */
static inline tarry__lookahead tarry__look_ahead(uintptr_t start, int64_t length, int64_t pitch,
                                                 int64_t runs, int64_t rate) {
    if (pitch >= 0 && pitch <= length) {
        length += (runs - 1) * pitch;
        runs = 1;
    }
    return (tarry__lookahead){start, start + (uintptr_t)length, length, pitch, runs, rate};
}

/* The bytes of a panel that a turn of a register tile's lookaheads stands for. */
#define TARRY__BYTES_PER_TURN 2048

/* One slice of `items` products whose operands are words. The columns of `b` and `out` follow one
 * another, except that `b` leaps at the end of each panel. */
typedef struct {
    const char *a, *b;
    char *out;
    int64_t rows, columns, words, items;
    int64_t a_row_stride, a_word_stride, b_word_stride, b_panel_stride, out_stride;
    int64_t a_item_stride, b_item_stride, out_item_stride;
    bool is_padded;          /* `b` can be read in whole vectors */
    bool accumulates;        /* the sums are added to the output, instead of replacing it */
    tarry__lookahead *ahead; /* two, or NULL */
    /* If it is not NULL, the whole panels of `b` are still to be filled, from these words whose
     * columns are adjacent. That takes one item, and at least a block of rows. */
    const char *unpacked;
    int64_t unpacked_stride;
} tarry__slice_product;

/* A few rows of dense words, times a matrix that is read once where it lies, for any depth. Either
 * its steps or its columns are adjacent, and `b_stride` is that of the others. */
typedef struct {
    const char *a, *b;
    char *out;
    int64_t rows, columns, depth;
    int64_t a_stride, b_stride, out_stride;
} tarry__stream_product;

/* `lanes` lines of `depth` steps, of which either the lanes or the steps are adjacent in memory. */
typedef struct {
    const char *data;
    int64_t stride; /* of the others */
    int64_t lanes, depth;
} tarry__lines;

/* Where packed words go. A panel has a row of `width` lanes for each word, and that is a whole
 * number of vectors. The last vector is filled with zeros or with copies. */
typedef struct {
    char *data;
    int64_t width, panel_stride;
} tarry__panels;

/* The kernels that read one dtype. The first of each pair is for adjacent lanes or columns, and the
 * second for adjacent steps. */
typedef struct {
    void (*pack[2])(const tarry__panels *to, const tarry__lines *from);
    void (*stream[2])(const tarry__stream_product *product);
    /* The dot product of each line of `a` with that of `b`, whose steps are adjacent. It alone has
     * an order of its own: the steps are dealt out to at least 16 sums, which are added pairwise.
     */
    void (*spread_dots)(void *sums, const tarry__lines *a, const tarry__lines *b);
} tarry__operand_reader;

/* The kernels for one kind of word. */
typedef struct {
    tarry_dtype sum_dtype, word_dtype;
    int64_t word_steps, lanes, panel_columns;
    void (*multiply)(const tarry__slice_product *product);
    /* Carries on a sum for each lane, in whole vectors, with words whose lanes are adjacent. */
    void (*add_dots)(void *sums, const tarry__lines *a, const tarry__lines *b);
    /* The dot product of each line of `a` with that of `b`, over at most a slice of adjacent words.
     * It takes one word at a time, which for a few is faster than transposing them. */
    void (*short_dots)(void *sums, const tarry__lines *a, const tarry__lines *b);
    void (*add)(void *to, const void *from, int64_t count);       /* to each of `count` sums */
    void (*add_up)(void *total, const void *sums, int64_t count); /* in turn */
    /* NULL unless the multiply-adds overflow without raising the processor's flag. */
    bool (*are_finite)(const void *sums, int64_t count);
    const tarry__operand_reader *readers[TARRY__DTYPE_COUNT]; /* NULL for most dtypes */
} tarry__multiplier;

extern const tarry__multiplier TARRY__ISA_NAME(tarry__multiplier_f32),
    TARRY__ISA_NAME(tarry__multiplier_f64), TARRY__ISA_NAME(tarry__multiplier_i32),
    TARRY__ISA_NAME(tarry__multiplier_i64);

/* The multiplier for pairs of bfloat16, or NULL if this set or this processor has none. */
const tarry__multiplier *TARRY__ISA_NAME(tarry__find_pair_multiplier)(void);

#endif
