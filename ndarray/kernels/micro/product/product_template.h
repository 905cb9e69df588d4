/* A template: product_loops.c includes it once for each element type, to define the function NAME
 * for one product of ELEMENTs. ADD_PRODUCT(sum, x, y) gives sum + x y. Both loops add in the same
 * order. */

static bool NAME(const tarry__product *product) {
    const tarry__matrix a = product->a, b = product->b;
    const int64_t columns = product->columns, depth = product->depth;
    for (int64_t row = 0; row < product->rows; row++) {
        ELEMENT *restrict sums = (ELEMENT *)product->out.data + row * product->out.row_stride;
        const ELEMENT *left = (const ELEMENT *)a.data + row * a.row_stride;
        if (b.column_stride == 1 && columns >= SHORTEST_VECTOR_ROW) {
            memset(sums, 0, (size_t)columns * sizeof *sums);
            for (int64_t step = 0; step < depth; step++) {
                const ELEMENT factor = left[step * a.column_stride];
                const ELEMENT *right = (const ELEMENT *)b.data + step * b.row_stride;
                for (int64_t column = 0; column < columns; column++)
                    sums[column] = (ELEMENT)ADD_PRODUCT(sums[column], factor, right[column]);
            }
            continue;
        }
        for (int64_t column = 0; column < columns; column++) {
            const ELEMENT *right = (const ELEMENT *)b.data + column * b.column_stride;
            ELEMENT sum = 0;
            for (int64_t step = 0; step < depth; step++)
                sum = (ELEMENT)ADD_PRODUCT(sum, left[step * a.column_stride],
                                           right[step * b.row_stride]);
            sums[column] = sum;
        }
    }
    return true;
}

#undef NAME
#undef ELEMENT
