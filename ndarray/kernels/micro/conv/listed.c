/* A vector source: the product of listed.h, in blocks whose sums stay in registers. */
#include "ndarray/kernels/micro/conv/listed.h"

#include <math.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/simd/lanes.h"
#include "ndarray/kernels/simd/real.h"

/* The height of a full block: its sums, a line of b and an element of a fill the registers. */
#if defined(__AVX512F__) || defined(__aarch64__)
#define TALL(vectors) 8
#else
#define TALL(vectors) ((vectors) == 3 ? 4 : 6)
#endif

enum {
    MOST_ROWS = 8,
    MOST_VECTORS = 3,
    HEIGHTS = 4, /* 1, 2, 4 and the full one */
};

#define EACH_ROW _Pragma("GCC unroll 8") for (int row = 0; row < rows; row++)
#define EACH_VECTOR _Pragma("GCC unroll 3") for (int i = 0; i < vectors; i++)

typedef void (*block_fn)(const tarry__listed_product *product, int64_t top, int64_t left);

/* Each shape is a function of its own, so that it pays only for its own set-up. */
#define DEFINE_BLOCK(label, rows, vectors)                                                         \
    static void NAME(block_##label##_##vectors)(const tarry__listed_product *product, int64_t top, \
                                                int64_t left) {                                    \
        NAME(run_block)(product, top, left, rows, vectors);                                        \
    }
#define NAME_BLOCK(label, rows, vectors) NAME(block_##label##_##vectors),
#define EACH_HEIGHT(X, vectors)                                                                    \
    X(1, 1, vectors) X(2, 2, vectors) X(4, 4, vectors) X(tall, TALL(vectors), vectors)
#define EACH_SHAPE(X) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2) EACH_HEIGHT(X, 3)

#define TEMPLATE "ndarray/kernels/micro/conv/listed_template.h"
#include "ndarray/kernels/simd/each_real.h"

/* Computes these rows, for the columns that so many vectors hold. */
static inline void descend(const tarry__listed_product *product, const block_fn *blocks,
                           int64_t top, int64_t bottom, int64_t left, int64_t vectors) {
    const block_fn *by_height = blocks + (vectors - 1) * HEIGHTS;
    for (; bottom - top >= TALL(vectors); top += TALL(vectors))
        by_height[HEIGHTS - 1](product, top, left);
    for (int power = HEIGHTS - 1; power-- > 0;) {
        if ((bottom - top) >> power) {
            by_height[power](product, top, left);
            top += 1 << power;
        }
    }
}

void TARRY__ISA_NAME(tarry__multiply_listed)(const tarry__listed_product *product,
                                             tarry_dtype dtype) {
    const block_fn *blocks = dtype == TARRY_F32 ? blocks_f32 : blocks_f64;
    const int64_t lanes = dtype == TARRY_F32 ? TARRY__F32_LANES : TARRY__F64_LANES;
    const int64_t all = tarry__divide_up(product->columns, lanes);
    const int64_t band = product->goes_across ? MOST_ROWS : product->rows;
    for (int64_t top = 0; top < product->rows; top += band) {
        /* A block of one vector would wait on its loads, so the last two share. */
        for (int64_t done = 0, vectors; done < all; done += vectors) {
            vectors = all - done == MOST_VECTORS + 1 ? 2 : tarry__smaller(MOST_VECTORS, all - done);
            descend(product, blocks, top, tarry__smaller(top + band, product->rows), done * lanes,
                    vectors);
        }
    }
}
