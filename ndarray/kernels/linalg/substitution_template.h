/* Defines SUBSTITUTE for the type NUMBER. */
static void SUBSTITUTE(const tarry__triangle *triangle, NUMBER *sides, int64_t count) {
    const int64_t n = triangle->size;
    for (int64_t step = 0; step < n; step++) {
        const int64_t j = triangle->is_upper ? n - 1 - step : step;
        const int64_t begin = triangle->is_upper ? 0 : j + 1, end = triangle->is_upper ? j : n;
        const int64_t pivot = triangle->pivots ? triangle->pivots[j] - 1 : j;
        const int64_t source = pivot > j && pivot < n ? pivot : j; /* a NaN may mislead a search */
        const NUMBER *column = (const NUMBER *)triangle->columns + j * triangle->pitch;
        for (NUMBER *side = sides; side < sides + count * n; side += n) {
            const NUMBER x = triangle->has_unit_diagonal ? side[source] : side[source] / column[j];
            side[source] = side[j];
            side[j] = x;
            for (int64_t i = begin; i < end; i++)
                side[i] -= x * column[i];
        }
    }
}

#undef NUMBER
#undef SUBSTITUTE
