/* For listed.c, by way of simd/each_real.h: the blocks for one type of float. */

#define SIZE ((int64_t)sizeof(REAL))
#define LANES (TARRY__VECTOR_BYTES / SIZE)

/* Stores the first `count` lanes of one vector of sums, and gives all of them. */
TARRY__INLINE VECTOR NAME(finish)(REAL *to, VECTOR sums, int64_t count, bool accumulates,
                                  const REAL *bias) {
    if (accumulates)
        sums += count < LANES ? (VECTOR)load_first_bytes(to, count * SIZE) : NAME(tarry__load)(to);
    if (bias)
        sums += *bias;
    if (count < LANES)
        store_first_bytes(to, (bits)sums, count * SIZE);
    else
        NAME(tarry__store)(to, sums);
    return sums;
}

__attribute__((noinline, cold)) static void NAME(settle_nans)(REAL *out, int64_t stride, int rows,
                                                              int64_t columns) {
    for (int row = 0; row < rows; row++, out += stride)
        for (int64_t i = 0; i < columns; i++)
            out[i] = isnan(out[i]) ? NAN : out[i];
}

TARRY__INLINE void NAME(run_block)(const tarry__listed_product *product, int64_t top, int64_t left,
                                   int rows, int vectors) {
    VECTOR sums[MOST_ROWS][MOST_VECTORS];
    const char *a[MOST_ROWS], *b = product->b + left * SIZE;
    const int64_t stride = product->out_stride;
    REAL *out = (REAL *)product->out + top * stride + left;
    EACH_ROW {
        a[row] = product->a + product->row_offsets[top + row];
        EACH_VECTOR sums[row][i] = (VECTOR){0};
        for (int64_t byte = 0; byte <= vectors * TARRY__VECTOR_BYTES; byte += 64)
            __builtin_prefetch((const char *)(out + row * stride) + byte);
    }
    const tarry__listed_term *term = product->terms, *end = term + product->depth;
    do {
        VECTOR line[MOST_VECTORS];
        EACH_VECTOR line[i] = NAME(tarry__load)((const REAL *)(b + term->b) + i * LANES);
        EACH_ROW {
            VECTOR factor = SPLAT(*(const REAL *)(a[row] + term->a));
            EACH_VECTOR sums[row][i] = FMA(factor, line[i], sums[row][i]);
        }
    } while (++term < end);

    const REAL *bias = product->bias;
    const bool accumulates = product->accumulates;
    const int64_t last = product->columns - left - (vectors - 1) * LANES;
    VECTOR probe = {0}; /* one addition costs less than settling each vector */
    EACH_ROW {
        EACH_VECTOR {
            sums[row][i] = NAME(finish)(out + row * stride + i * LANES, sums[row][i],
                                        i < vectors - 1 ? LANES : last, accumulates,
                                        bias ? bias + top + row : NULL);
            if (i > 0)
                sums[row][0] += sums[row][i];
        }
        probe += sums[row][0];
    }
    /* NOLINTNEXTLINE(misc-redundant-expression): the test for NaN */
    if (ANY(probe != probe))
        NAME(settle_nans)(out, stride, rows, (vectors - 1) * LANES + tarry__smaller(last, LANES));
}

EACH_SHAPE(DEFINE_BLOCK)

static const block_fn NAME(blocks)[MOST_VECTORS * HEIGHTS] = {EACH_SHAPE(NAME_BLOCK)};

#undef SIZE
#undef LANES
